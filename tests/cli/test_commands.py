import io
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import table
from commands import gapfit

import gapfit as library

QUICK = "--strategies mean,mean+indicator --learners logistic --repeats 1 --jobs 1"
FIT = "gapfit fit cohort.csv --outcome died --strategy mice --learner logistic"


@pytest.fixture
def cohort(here):
    frame = table(300).assign(mrn=[f"{number:05}" for number in range(300)])
    frame.to_csv("cohort.csv", index=False)
    return frame


def printed_command(text):
    (line,) = [line for line in text.splitlines() if line.startswith("gapfit ")]
    return line


def test_the_demo_runs_the_command_that_it_prints(here):
    demo = gapfit("demo", "--out", "demo")
    summary = json.loads(Path("demo/summary.json").read_text())
    assert demo.code == 0
    assert (summary["rows"], summary["events"], len(summary["ranking"])) == (920, 509, 21)
    assert 0.84 < summary["performance"]["auroc"]["estimate"] < 0.89
    assert summary["rests_on"] == "held-out sites"
    assert "Missingness alone identifies the site" in summary["verdict"]
    assert [(row["site"], row["column"], row["auroc_values"]) for row in summary["leaks_by_site"]] == [
        ("Hungary", "id", 1)
    ]
    assert len(pd.read_csv("demo/records.csv")) == 21 * (15 + 4)
    model = library.load("demo/model.gapfit")
    assert not {"id", "dataset"} & set(model.feature_names_in_)
    assert "chol" in model.missing
    again = gapfit(printed_command(demo.out))
    assert again.code == 0
    assert demo.out.endswith(again.out)


def test_questions_come_at_once_with_a_command_that_goes_on(cohort):
    awkward = {
        "death, cause of": np.where(cohort.died, np.resize(["cardiac", "other"], 300), None),
        "it's $(sbp)": cohort.sbp.fillna(-999),
    }
    cohort.drop(columns="sbp").assign(**awkward).to_csv("my cohort.csv", index=False)
    stopped = gapfit(f"gapfit compare 'my cohort.csv' --outcome died --drop ward {QUICK} --out out")
    assert (stopped.code, stopped.out) == (2, "")
    assert "2 questions" in stopped.err
    assert not Path("out").exists()
    assert gapfit(printed_command(stopped.err)).code == 0
    model = library.load("out/model.gapfit")
    assert set(model.feature_names_in_) == {"age", "crp", "albumin", "smoker", "it's $(sbp)"}
    assert model.missing == {"it's $(sbp)": ["-999"]}


def test_a_file_saved_another_way_gives_the_same_ranking(cohort):
    cohort.to_csv("other.csv", index=False, sep=";", decimal=",", na_rep="NA", encoding="utf-16")
    first, second = (gapfit(f"gapfit compare {name}.csv --outcome died {QUICK}") for name in ("cohort", "other"))
    assert first.code == 0
    assert first.out.replace("gapfit-cohort", "gapfit-other") == second.out


def test_by_default_another_study_gets_a_folder_of_its_own(cohort):
    for options in ("", "--drop age", ""):
        gapfit(f"gapfit compare cohort.csv --outcome died {QUICK} {options}")
    assert sorted(path.name for path in Path().glob("gapfit-*")) == ["gapfit-cohort", "gapfit-cohort-2"]


def test_predict_matches_columns_by_name_and_carries_the_id(cohort):
    assert gapfit(f"{FIT} --out m.gapfit").code == 0
    Path("new.csv").write_text(
        "WARD,albumin,mrn,smoker,crp,sbp,age,comment\nday,3.5,007,No,12,,70,hello\nday,35,008,no,12,140,70,\n,,009,,,,,\n"
    )
    done = gapfit("predict", "m.gapfit", "new.csv")
    scored = pd.read_csv(io.StringIO(done.out), dtype={"mrn": str})
    patient = {"age": 70, "sbp": None, "crp": 12, "albumin": 3.5, "smoker": "no", "ward": "day"}
    assert done.code == 0
    assert list(scored) == ["mrn", "risk", "note"]
    assert scored.mrn.tolist() == ["007", "008", "009"]
    assert scored.risk[0] == pytest.approx(library.load("m.gapfit").predict_risk(patient)[0])
    assert scored.risk[1:].isna().all()
    assert "unit" in scored.note[1]
    assert "2 of 3" in done.err


def test_profile_reports_questions_without_stopping(cohort):
    cohort.assign(sbp=cohort.sbp.fillna(-999)).to_csv("cohort.csv", index=False)
    done = gapfit("gapfit profile cohort.csv --outcome died --out out")
    assert done.code == 0
    assert "--missing sbp=-999" in done.out
    assert "Little" in done.out
    assert Path("out/figures/missing_patterns.svg").exists()


@pytest.mark.parametrize(
    "command",
    [
        f"{FIT} --out cohort.csv",
        f"{FIT} --out link.csv",
        "gapfit predict m.gapfit cohort.csv --out ./cohort.csv",
        "gapfit predict m.gapfit cohort.csv --out m.gapfit",
        "gapfit ampute cohort.csv --mechanism mcar --rate 0.2 --out cohort.csv",
        f"gapfit compare cohort.csv --outcome died {QUICK} --out cohort.csv",
        f"gapfit compare records.csv --outcome died {QUICK} --out .",
        f"gapfit compare cohort.csv --outcome died {QUICK} --out .",
    ],
)
def test_no_command_overwrites_its_input_or_a_strangers_file(command, cohort):
    gapfit(f"{FIT} --out m.gapfit")
    Path("link.csv").symlink_to("cohort.csv")
    shutil.copy("cohort.csv", "records.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert gapfit(command).code == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare nowhere.csv --outcome died", "nowhere.csv"),
        ("compare cohort.csv --outcome dead", "Did you mean 'died'"),
        ("compare cohort.csv --outcome ward", "'acute', 'day', 'general'"),
        ("compare cohort.csv --outcome died --missing sbp", "--missing chol=0"),
        ("compare cohort.csv --outcome died --strategies mise", "Did you mean 'mice'"),
        ("fit cohort.csv --outcome died --strategy knn --learner logistic --out m.gapfit", "--store-rows"),
        ("predict cohort.csv cohort.csv", "not a gapfit model"),
        ("run factorail", "Did you mean 'factorial'"),
        ("run factorial", "UCI Machine Learning Repository"),
        ("run factorial --data cohort.csv", "add --outcome"),
        ("report .", "no stored predictions"),
    ],
)
def test_bad_input_exits_2_with_the_next_step(command, message, cohort):
    refused = gapfit(f"gapfit {command}")
    assert (refused.code, refused.out) == (2, "")
    assert message in refused.err


def test_show_prints_the_study_as_the_options_make_it():
    assert "# Side arms" in gapfit("gapfit run factorial --show").out
    shown = tomllib.loads(gapfit("gapfit run factorial --arms leak --repeats 2 --show").out)
    assert (shown["arms"]["leak"]["enabled"], shown["splits"]["repeats"]) == (True, 2)


def test_the_wheel_holds_everything_that_a_run_needs(cohort, here):
    from hatchling.builders.wheel import WheelBuilder

    (wheel,) = WheelBuilder(str(Path(__file__).parents[2])).build(directory=str(here))
    shutil.unpack_archive(wheel, "site", "zip")
    code = (
        "import gapfit; from gapfit.data.bundled import HEART; from gapfit.study.files import read_study;"
        "gapfit.profile(HEART, out='out'); print(read_study('factorial').name, HEART)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(here / "site")})
    assert printed.decode().startswith(f"factorial {here / 'site'}")
    assert Path("out/report.html").exists()
