"""The drafts for a paper say what was run, and nothing else."""

import hashlib
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, table
from commands import gapfit as command

import gapfit
from gapfit.data.bundled import PBC

QUICK = {"repeats": 1, "jobs": 1}


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("binary"), table(400).assign(late=np.arange(400) % 7)
    frame.loc[:4, "died"], frame.loc[10:29, "sbp"] = np.nan, -999
    frame.to_csv(folder / "cohort.csv", index=False)
    options = {"drop": "late", "missing": {"sbp": -999}, "strategies": ["mean", "mice"], "learners": "logistic"}
    return gapfit.compare(folder / "cohort.csv", "died", seed=41, repeats=2, jobs=1, out=folder / "out", **options)


@pytest.fixture(scope="module")
def timed():
    options = {"time": "time", "event": [2], "horizon": 1825, "id": "id"}
    return gapfit.compare(pd.read_csv(PBC), "status", strategies="mean+indicator", learners="cox", **options, **QUICK)


@pytest.fixture(scope="module")
def by_site():
    frame = table(450).assign(hospital=np.repeat(["North", "South", "West"], 150))
    options = {"site": "hospital", "subgroups": ["smoker"], "strategies": ["mean", "median"], "learners": "logistic"}
    return gapfit.compare(frame, "died", **options, **QUICK)


def says(text, *phrases):
    return [phrase for phrase in phrases if phrase in text] == list(phrases)


def test_the_methods_are_those_of_the_run(binary):
    text, checksum = binary.manuscript.methods, hashlib.sha256((binary.folder.parent / "cohort.csv").read_bytes())
    assert says(text, checksum.hexdigest(), "seed 41", f"numpy {np.__version__}", f"gapfit {gapfit.__version__}")
    assert says(text, "repeated 2 times", "-999 in sbp", "excluded late", "5 imputations", "ridge logistic regression")
    assert not re.search("forest|[Cc]ensor|Cox regression|site|subgroup|indicator|tuned|competing", text)


def test_the_results_are_those_of_the_data_and_the_tables(binary):
    text, frame = binary.manuscript.results, pd.read_csv(binary.folder.parent / "cohort.csv", na_values=[-999])
    used, auroc = frame.dropna(subset="died"), binary.performance.set_index("metric").loc["auroc"]
    assert says(
        text,
        "Of 400 records, we excluded 5",
        f"395 patients, of whom {used['died'].sum():.0f} ({used['died'].mean():.1%})",
        f"{len(used.dropna())} patients ({len(used.dropna()) / 395:.1%}) had complete data",
        "the AUROC was {estimate:.3f} (95% CI {low:.3f} to {high:.3f})".format(**auroc),
        f"With 7 candidate parameters, there were {used['died'].sum() / 7:.1f} events per parameter",
    )


def test_the_held_out_r2_is_near_that_of_the_true_risks():
    frame, died, risk = cohort(2500, gaps=0.01)
    result = gapfit.compare(frame.assign(died=died), "died", strategies="mean", learners="logistic", **QUICK)
    gain = np.log(np.where(died, risk / died.mean(), (1 - risk) / (1 - died.mean()))).mean()
    assert result.size.table["cox_snell_r2"][0] == pytest.approx(1 - np.exp(-2 * gain), abs=0.015)
    assert result.size.answer.startswith("Yes")


def test_a_time_to_event_is_worded_as_one(timed):
    drafts = timed.manuscript
    assert says(drafts.methods, "within 1825", "competing risks", "Kaplan-Meier", "cause-specific", "data table")
    assert says(drafts.results, "115 had the event", "17 had a competing event", "89 were censored", "Harrell's C")
    assert "select" not in drafts.methods + drafts.results
    assert timed.size.parameters == 17 + 12
    assert set(drafts.equation.terms["score"]) == {"event", "competing"}


def test_sites_and_subgroups_are_reported_when_they_were_run(by_site):
    drafts, lowest = by_site.manuscript, by_site.sites.sort_values("auroc").iloc[0]
    assert says(drafts.methods, "each of the 3 sites was held out", "subgroups by smoker", "t intervals over sites")
    assert "Nadeau" not in drafts.methods
    assert "from {auroc:.2f} ({auroc_low:.2f} to {auroc_high:.2f}) for {group}".format(**lowest) in drafts.results
    assert says(drafts.results, "In held-out sites", "Among the 3 subgroups")
    assert drafts.tripod.set_index("item").loc[["12d", "14", "23b"], "draft"].all()


def test_the_checklist_has_every_item_and_drafts_only_what_is_known(binary):
    drafts = binary.manuscript.tripod.set_index("item")["draft"]
    assert len(drafts) == 52
    assert drafts[["7", "10", "11", "12c", "12e", "13", "20b", "22", "23a", "26", "27a"]].all()
    assert not drafts[["1", "5a", "12d", "14", "17", "18a", "23b"]].any()


def test_no_draft_has_a_hole(binary, timed, by_site):
    for result in (binary, timed, by_site):
        text = " ".join(
            [result.manuscript.methods, result.manuscript.results, *filter(None, result.manuscript.tripod["draft"])]
        )
        assert not re.search(r"\b(nan|None|inf)\b|  |\.\.|\(\)| [,.]", text)


def test_a_useless_model_is_not_written_up_as_a_result():
    result = gapfit.compare(table(120, signal=0), "died", strategies=["mean", "median"], learners="logistic", **QUICK)
    assert "none is proposed for use" in result.manuscript.results
    assert "refitted on all" not in result.manuscript.methods
    assert result.manuscript.equation is None
    assert list(result.size.needed) == ["convention"]


def test_a_study_files_own_steps_reach_the_methods():
    arm = {"strategies": ["mean"], "learners": ["logistic"], "repair": {"tune": [True], "calibration": ["platt"]}}
    study = {"goal": "recommend", "splits": {"repeats": 1, "folds": 3}, "select": {"features": [4]}}
    text = gapfit.run(study | {"arms": {"main": arm}}, data=table(200), outcome="died", jobs=1).manuscript.methods
    assert says(text, "by 3-fold cross-validation, stratified", "were tuned", "Platt", "The 4 most important")


def test_the_equation_in_the_folder_gives_the_models_risks(binary):
    terms = pd.read_csv(binary.folder / "tables" / "equation_terms.csv")
    patient = {"age": 60, "sbp": 130, "crp": 9.0, "albumin": 3.9, "smoker": "yes", "ward": "day"}
    value = {
        "intercept": lambda term: 1,
        "number": lambda term: patient[term.column],
        "log": lambda term: np.log(patient[term.column] + term.shift),
        "level": lambda term: patient[term.column] == term.level,
    }
    parts = pd.Series([term.coefficient * value[term.kind](term) for term in terms.itertuples()])
    risks = 1 / (1 + np.exp(-parts.groupby(terms["equation"]).sum()))
    assert risks.mean() == pytest.approx(binary.model.predict_risk(patient)[0])


def test_report_redoes_the_files_without_the_data_and_keeps_what_an_author_wrote(binary, tmp_path):
    shutil.copytree(binary.folder, folder := tmp_path / "copy")
    drafts = folder / "manuscript"
    before = {path.name: path.read_bytes() for path in drafts.glob("[!.]*")}
    assert set(before) == {"methods.txt", "results.txt", "table_1.csv", "tripod_ai.csv", "equation.txt"}
    (drafts / "results.txt").unlink()
    (drafts / "methods.txt").write_text("A week's work.")
    assert command("report", folder).code == 0
    after = {path.name: path.read_bytes() for path in drafts.glob("[!.]*")}
    assert after == before | {"methods-edited-1.txt": b"A week's work."}


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_text("not a model")])
def test_report_needs_no_model_and_leaves_its_equation(binary, tmp_path, lose):
    shutil.copytree(binary.folder, folder := tmp_path / "copy")
    lose(folder / "model.gapfit")
    assert command("report", folder).code == 0
    assert (folder / "manuscript" / "equation.txt").read_text() == f"{binary.manuscript.equation}\n"
