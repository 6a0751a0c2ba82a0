"""`gapfit impute` as a user meets it."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import table
from commands import gapfit

from gapfit import complete, load
from gapfit.data.reading import read_table

TEXT_FILES = (".html", ".json", ".csv", ".svg")


def cells(text, delimiter=","):
    header, *rows = csv.reader(io.StringIO(text), delimiter=delimiter)
    return pd.DataFrame(rows, columns=header)


@pytest.fixture
def typed(here):
    """An export's cells, as text."""
    frame, rows = table(150), np.arange(150)
    text = pd.DataFrame(
        {
            "mrn": [f"{7 * row:06d}" for row in rows],
            "seen": [f"{1 + row % 28:02d}/03/2021" if row % 9 else "" for row in rows],
            "age": frame["age"].map("{:.0f}".format, na_action="ignore"),
            "sbp": frame["sbp"].map("{:.1f}".format, na_action="ignore"),
            "albumin": frame["albumin"].map("{:.2f}".format, na_action="ignore"),
            "smoker": frame["smoker"].map({"yes": "TRUE", "no": "FALSE"}),
            "ward": frame["ward"].replace({"day": "None"}),
            "remark": [f"Seen again, after {row} days at home" if row % 3 else "NA" for row in rows],
            "country": ["NO" if row % 5 else "" for row in rows],
            "unused": "",
        }
    ).fillna("")
    text.to_csv("export.csv", index=False)
    return text


def test_only_the_gaps_change_and_they_look_like_their_column(typed):
    done = gapfit("gapfit impute export.csv --mask mask.csv")
    out, mask = cells(done.out), pd.read_csv("mask.csv").astype(bool)
    patterns = {"age": r"\d+", "sbp": r"\d+\.\d", "albumin": r"\d\.\d\d", "smoker": "TRUE|FALSE"}
    patterns |= {"ward": "None|general|acute", "country": "NO"}
    assert list(out) == list(mask) == list(typed)
    for name in typed:
        assert (mask[name] == ((typed[name] == "") & (name in patterns))).all()
        assert (out[name] == typed[name])[~mask[name]].all()
        assert name not in patterns or out[name].str.fullmatch(patterns[name]).all()
    assert "Passed through (an identifier): 'mrn'" in done.err
    assert "Still empty" in done.err


def test_decimal_commas_stay(typed):
    local = typed[["age", "sbp", "albumin"]].apply(lambda column: column.str.replace(".", ","))
    local["albumin"] = local["albumin"].str.replace(r"^(?=\d)", "-", regex=True)
    local.assign(row=range(150)).to_csv("local.csv", sep=";", index=False)
    text = gapfit("gapfit impute local.csv --method knn").out
    out = cells(text, ";")[list(local)]
    assert '"' not in text
    assert ((out == local) | (local == "")).all(axis=None)
    assert out["albumin"].str.fullmatch(r"-\d,\d\d").all()
    long = cells(gapfit("gapfit impute local.csv -m 2").out)
    assert long["albumin"][150:].astype(float).between(-6, -2).all()


@pytest.mark.parametrize("extension", ["xlsx", "parquet", "sav", "dta"])
def test_other_formats_give_the_same_table(typed, extension):
    assert gapfit(f"gapfit impute export.csv --method mean --out filled.{extension}").code == 0
    assert gapfit("gapfit impute export.csv --method mean --out filled.csv").code == 0
    filled = ["age", "sbp", "albumin", "ward"]
    assert read_table(f"filled.{extension}")[filled].equals(read_table("filled.csv")[filled])


def test_the_long_format_is_mices(typed):
    done = gapfit("gapfit impute export.csv -m 3")
    long = cells(done.out)
    assert list(long) == [".imp", ".id", *typed]
    assert long[".imp"].tolist() == list("0" * 150 + "1" * 150 + "2" * 150 + "3" * 150)
    assert long[".id"].tolist() == [str(row + 1) for row in range(150)] * 4
    # R would take an empty cell of text for a category.
    assert long["ward"][:150].tolist() == typed["ward"].replace("", "NA").tolist()
    assert long["mrn"].tolist() == typed["mrn"].tolist() * 4
    draws = long["sbp"][150:].astype(float).to_numpy().reshape(3, 150)
    assert not np.ptp(draws[:, typed["sbp"] != ""], axis=0).any()
    assert np.ptp(draws[:, typed["sbp"] == ""], axis=0).mean() > 10
    assert (
        gapfit("gapfit impute export.csv -m 3").out == done.out != gapfit("gapfit impute export.csv -m 3 --seed 1").out
    )


def test_a_saved_imputer_keeps_its_options(typed):
    typed.assign(sbp=typed["sbp"].replace("", "-1")).to_csv("train.csv", index=False)
    options = "--missing sbp=-1 --bounds sbp=150:160 --leave albumin --column-method smoker=mean"
    assert gapfit(f"gapfit impute train.csv --method mice {options} --save imputer.gapfit").code == 0
    Path("new.csv").write_text("ward,smoker,albumin,sbp,age,extra,country\nacute,,,-1,,x,\nacute,TRUE,3.1,,-999,,NO\n")
    done = gapfit("gapfit impute new.csv --imputer imputer.gapfit")
    out = cells(done.out)
    assert out["sbp"].astype(float).between(150, 160).all()
    assert out[["smoker", "albumin", "extra"]].to_numpy().tolist() == [["FALSE", "", "x"], ["TRUE", "3.1", ""]]
    assert out["age"][0].isdecimal()
    assert out["age"][1] == "-999"
    assert "--missing age=-999" in done.err
    assert "takes no 'method'" in gapfit("gapfit impute new.csv --imputer imputer.gapfit --method knn").err


def test_saving_rows_needs_consent_and_nothing_is_written_without_it(typed, here):
    command = "gapfit impute export.csv --method mean --column-method age=knn --save i.gapfit --out o.csv"
    done = gapfit(command)
    assert (done.code, [path.name for path in here.iterdir()]) == (2, ["export.csv"])
    assert "--store-rows" in done.err
    assert gapfit(f"{command} --store-rows").code == 0


def test_the_default_method_is_saved_without_rows_even_where_neighbours_would_help(here):
    rng = np.random.default_rng(0)
    copies = pd.DataFrame(np.repeat(rng.normal(size=(40, 6)), 5, axis=0).round(2)).add_prefix("lab")
    copies.mask(rng.random(copies.shape) < 0.15).to_csv("copies.csv", index=False)
    for consent in ["", "--store-rows"]:
        assert gapfit(f"gapfit impute copies.csv --save i.gapfit {consent}").code == 0
        assert load("i.gapfit").holds_rows == bool(consent)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--out export.csv", "--out is the input"),
        ("--mask ./export.csv", "--mask is the input"),
        ("--save export.csv", "--save is the input"),
        ("--out a.csv --mask a.csv", "are both"),
        ("--out r/tables/a.csv --report r", "another folder with --report"),
        ("-m 5 --method missforest", "no proper multiple imputer"),
        ("-m 5 --column-method age=gower", "no proper multiple imputer"),
        ("--method mise", "Did you mean 'mice'"),
        ("--column-method mrn=mean", "passed through (an identifier)"),
        ("--bounds ward=0:1", "holds categories"),
        ("--bounds age=70:60", "lower bound first"),
        ("--bounds age=60.2:60.8", "No value with the decimals"),
        ("--bounds age=low:", "Give two numbers"),
        ("--bounds age=60", "LOW:HIGH"),
        ("--leave agee", "Did you mean 'age'"),
        ("--imputer export.csv", "not a gapfit model"),
    ],
)
def test_refusals_give_the_reason_and_change_nothing(typed, here, options, reason):
    before = Path("export.csv").read_bytes()
    done = gapfit(f"gapfit impute export.csv {options}")
    assert (done.code, done.out) == (2, "")
    assert reason in done.err
    assert [path.read_bytes() for path in here.iterdir()] == [before]


def test_the_report_has_its_checks_and_no_patient(typed):
    assert gapfit("gapfit impute export.csv -m 3 --method mice,pmm --repeats 2 --report r").code == 0
    page, summary = Path("r/report.html").read_text(), json.loads(Path("r/summary.json").read_text())
    assert re.findall(r'id="figure-(\w+)"', page) == ["accuracy", "distributions", "traces"]
    assert {row["column"] for row in summary["r_hat"]} == {"age", "sbp", "albumin", "smoker", "ward"}
    assert summary["ranking"][0]["method"] == summary["method"]
    shares = pd.read_csv("r/tables/distributions.csv").groupby("column")[["observed", "imputed"]].sum()
    np.testing.assert_allclose(shares, 1)
    everything = "".join(path.read_text() for path in Path("r").rglob("*") if path.suffix in TEXT_FILES)
    assert not re.search(r"Seen again|/03/2021|\b000700\b", everything)

    assert gapfit("gapfit impute export.csv --method mean --repeats 1 --report r").code == 0
    assert not Path("r/figures/traces.svg").exists()


def test_a_constant_is_filled_but_a_column_of_ticks_is_not():
    frame = table(60).assign(dose=[5.0, 5.0, None] * 20, diabetes=["yes", "yes", None] * 20)
    completed = complete(frame, method="mean").table
    assert (completed.dose == 5).all()
    assert completed.diabetes.isna().sum() == 20
