"""Every command reads through the one reader, from a file or from stdin."""

import io
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
from commands import gapfit
from pandas.testing import assert_frame_equal

from gapfit.data.output import write_table
from gapfit.data.reading import read_table
from gapfit.data.workbook_writing import write_workbook

QUICK = ["--outcome=died", "--strategies=mean", "--learners=logistic", "--repeats=1", "--jobs=1"]


@pytest.fixture
def cohort(here):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"mrn": [f"{k:04}" for k in range(80)], "lab": rng.normal(9, 1, 80).round(2)})
    frame = frame.assign(город=rng.choice(["Тверь", "Пермь"], 80), died=(frame.lab + rng.normal(size=80) > 9) * 1)
    frame.loc[::9, "lab"] = np.nan
    write_workbook({"other": frame[:30], "cohort": frame}, "book.xlsx")
    write_table(frame, "clean.csv")
    (here / "cyrillic.csv").write_bytes((here / "clean.csv").read_bytes().decode().encode("cp1251"))
    return frame


@pytest.mark.parametrize(
    "command",
    [
        ["ampute", "--mechanism=mcar", "--rate=0.2"],
        ["impute", "--method=mean"],
        ["predict", "model"],
        ["profile", "--outcome=died", "--out=out"],
        ["effects", "--outcome=died", "-m", "2", "--out=out"],
    ],
    ids=lambda command: command[0],
)
def test_a_sheet_or_an_encoding_on_stdin_gives_the_clean_result(cohort, here, monkeypatch, command):
    # The reports are tested elsewhere, and drawing them is slow.
    for result in ("profiling.Profile", "effects.Effects"):
        monkeypatch.setattr(f"gapfit.api.{result}.save", lambda *_: here)
    assert gapfit("gapfit fit clean.csv --outcome died --strategy mean --learner logistic --out model").code == 0
    (here / "clean.csv").rename("cohort.csv")
    clean = gapfit(*command, "cohort.csv")
    assert clean.code == 0
    for file, option in [("book.xlsx", "--sheet=cohort"), ("cyrillic.csv", "--encoding=cp1251")]:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((here / file).read_bytes())))
        assert gapfit(*command, "-", option).out == clean.out


def test_a_resolved_study_reruns_on_the_same_sheet(cohort, here, monkeypatch):
    monkeypatch.setattr("gapfit.api.results.Comparison.write_outputs", lambda *_: None)
    first = gapfit("compare", "book.xlsx", "--sheet=cohort", *QUICK, "--out=a")
    assert tomllib.loads((here / "a" / "study.toml").read_text())["cohorts"][0]["sheet"] == "cohort"
    for more in (["--out=b"], ["--out=c", "--data=book.xlsx", "--sheet=2"]):
        again = gapfit("run", "a/study.toml", "--jobs=1", *more)
        assert (again.code, again.out.partition("Report")[0]) == (0, first.out.partition("Report")[0])
    assert "30 rows" in gapfit("run", "a/study.toml", "--jobs=1", "--sheet=other", "--out=d").err


@pytest.mark.parametrize("command", [["impute", "--method=mean"], ["predict", "model"]], ids=lambda words: words[0])
def test_a_table_is_written_in_the_format_of_its_extension(cohort, here, command):
    gapfit("gapfit fit clean.csv --outcome died --strategy mean --learner logistic --out model")
    for extension in ("csv", "xlsx", "parquet", "sav", "dta"):
        assert gapfit(*command, "clean.csv", f"--out=out.{extension}").code == 0
        assert_frame_equal(read_table(f"out.{extension}"), read_table("out.csv"), check_exact=True)
    assert (here / "out.sav").read_bytes().startswith(b"$FL2")
    refused = gapfit(*command, "absent.csv", "--out=out.rds")
    assert (refused.code, "End the name in" in refused.err) == (2, True)
