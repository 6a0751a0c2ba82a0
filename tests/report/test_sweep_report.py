"""A small run of the recipe, from the command to the page."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from cohorts import table
from matplotlib.cbook import boxplot_stats
from report.conftest import MARKUP
from report.test_browser import TEXT_OUTSIDE_FIGURE
from report.test_browser import test_the_page_stands_alone_and_fits_desktop_and_phone as check_page
from scipy.stats import pearsonr
from sklearn.metrics import roc_auc_score

from gapfit import InputError, RiskModel, open_results, run
from gapfit.analysis.sweep.summaries import boxes
from gapfit.api.studies import adjusted_study
from gapfit.api.sweep import SweepResult
from gapfit.learn import SDA, Logistic, Stack
from gapfit.study.entries import AS_GIVEN, Catalogue
from gapfit.study.tasks import Cell

FRAME = table(400, gaps=0.04).rename(columns={"age": MARKUP})
FRAME = FRAME.assign(ward=FRAME["ward"].fillna("day"), lactate=FRAME["sbp"].where(FRAME.index % 2 == 0) % 7)
FRAME = FRAME.assign(stroke=(np.random.default_rng(5).random(400) < FRAME["sbp"].fillna(135) / 100 - 1).astype(int))
FRAME.loc[6, "albumin"] = 6.9


def recipe(base=("logistic", "sda", "pls"), meta=("logistic", "sda"), **changes):
    study = adjusted_study("stacked-ensembles", None, None, None).model_dump()
    study["arms"]["sweep"]["sweep"] = {"base": list(base), "meta": list(meta)}
    study["imputer"]["best"] |= {"candidates": "mean,knn", "repeats": 2}
    return study | {"select": study["select"] | {"features": [20, 40]}} | changes


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    result = run(recipe(), FRAME, outcome=["died", "stroke"], keep_all=True, jobs=1, out=folder)
    return SimpleNamespace(result=result, tables=result.tables, folder=folder, page=folder / "report.html")


def risks_of(result, **labels):
    records = result.records[(result.records[list(labels)] == pd.Series(labels)).all(axis=1)]
    ((_, found),) = result.stored.predictions(records)
    return found


def test_the_recipe_has_the_papers_1976_stacks_for_each_outcome_and_subset():
    entries = Catalogue(adjusted_study("stacked-ensembles", None, None, None)).entries("sweep")[AS_GIVEN]
    stacked = [entry.sweep for entry in entries if entry.is_stacked]
    assert [(len(each.learners), each.sizes, each.search) for each in stacked] == [(8, [*range(2, 9)], True)] * 8


def test_a_swept_record_is_a_risk_model_that_can_be_saved():
    study = recipe(impute_test="replay", select={}, screen={})
    del study["arms"]["tree"]
    result = run(study, FRAME, outcome="died", keep_all=True, jobs=1)
    found = risks_of(result, settings="meta=logistic base=logistic,sda")
    glm, seed = Logistic(penalty=0.0, tame=False), Cell(0, False, 0, 0, *AS_GIVEN).random_state(0)
    stack = Stack(base=[glm, SDA()], meta=glm, search=True, tune_by="kappa", tune_length=3)
    imputer = Catalogue(result.study).entries("sweep")[AS_GIVEN][0].plan
    train = FRAME.drop(index=found.rows)
    model = RiskModel(imputer, stack, random_state=seed).fit(train.drop(columns="died"), train["died"])
    np.testing.assert_array_equal(model.predict_risk(FRAME.loc[found.rows]), found.risk)


def test_the_stack_is_chosen_in_training_and_its_interval_is_delongs(swept):
    stacks = swept.tables["stacks"].query("panel == 'died'")
    best = stacks.loc[stacks["training_auroc"].idxmax()]
    shown = swept.tables["contenders"].set_index(["panel", "contender"]).loc["died"]
    assert len(stacks) == 4 * 2 * 2
    assert shown.loc["chosen stack", "training_auroc"] == best["training_auroc"]

    def placements(row):
        found = risks_of(swept.result, outcome="died", learner=row["learner"], settings=row["settings"])
        cases, controls = found.risk[found.outcome.event], found.risk[~found.outcome.event]
        return np.sign(cases[:, None] - controls) / 2 + 0.5

    def delong(wins):
        error = np.sqrt(sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)))
        return wins.mean() + 1.96 * error * np.array([0, -1, 1])

    trees = swept.tables["alone"].query("panel == 'died' and learner == 'frugal-tree'")
    stack, tree = placements(best), placements(trees.loc[trees["training_auroc"].idxmax()])
    found = shown.loc["chosen stack", ["validation_auroc", "low", "high"]]
    assert list(found) == pytest.approx(delong(stack), abs=0.015)
    assert list(shown.loc["frugal-tree", ["lead", "lead_low", "lead_high"]]) == pytest.approx(
        delong(stack - tree), abs=0.015
    )


def test_the_summaries_follow_from_the_records(swept):
    records = swept.result.records.query("outcome == 'stroke' and learner == 'stack'")
    own = records[records["settings"].str.contains("meta=sda") & (records["features"] == 5)]["kappa"]
    fifth = 0.2 * np.ptp(records["kappa"])
    (row,) = (
        swept.tables["by_meta"]
        .query("panel == 'stroke' and meta == 'sda' and features == 5 and metric == 'kappa' and side == 'validation'")
        .to_dict("records")
    )
    expected = [own.mean(), own.median(), np.ptp(own)]
    expected += [(own >= records["kappa"].max() - fifth).mean(), (own <= records["kappa"].min() + fifth).mean()]
    assert [row[key] for key in ("mean", "median", "range", "top_fifth", "bottom_fifth")] == pytest.approx(expected)

    pairs = swept.tables["stacks"].query("panel == 'stroke' and size == 2")
    (r,) = swept.tables["correlations"].query("panel == 'stroke' and group == '2' and metric == 'auroc'")["r"]
    assert r == pytest.approx(pearsonr(pairs["training_auroc"], pairs["validation_auroc"]).statistic)
    with_pls = swept.tables["by_base"].query("panel == 'stroke' and base == 'pls' and metric == 'brier'")
    (mean,) = with_pls.query("features == 'all' and side == 'validation'")["mean"]
    assert mean == pytest.approx(records[records["settings"].str.contains("pls")]["brier"].mean())


def test_boxes_are_matplotlibs():
    scores = np.random.default_rng(0).standard_t(2, 70)
    labels = dict.fromkeys(["panel", "metric", "side", "features", "meta", "size", "base"], 1)
    found, beyond = boxes(pd.DataFrame({"score": scores, **labels}))
    (theirs,) = boxplot_stats(scores)
    ours = found.loc[0, ["low", "first_quartile", "median", "third_quartile", "high"]]
    assert list(ours) == pytest.approx([theirs[key] for key in ("whislo", "q1", "med", "q3", "whishi")])
    assert sorted(beyond["score"]) == sorted(theirs["fliers"]) != []


def test_the_trees_own_decisions_are_scored_on_the_validation_rows(swept):
    exits = swept.tables["rules"].query("panel == 'died'")
    (tree,) = swept.tables["choices"].query("panel == 'died' and contender == 'frugal-tree'")["settings"]
    found = risks_of(swept.result, outcome="died", learner="frugal-tree", settings=tree)
    decided = pd.Series(found.risk).map(exits.set_index("risk")["predicts_event"])
    (accuracy,) = swept.tables["rule_decisions"].query("panel == 'died'")["balanced_accuracy"]
    assert accuracy == pytest.approx(roc_auc_score(found.outcome.event, decided))
    assert exits["rows"].sum() == 280


def test_the_protocol_is_on_record(swept):
    tables = swept.tables
    assert set(tables["dropped_columns"]["column"]) == {"smoker", "lactate"}
    assert ("albumin", 7) in set(zip(tables["outliers"]["column"], tables["outliers"]["row"], strict=True))
    assert sorted(tables["imputer_choice"]["imputer"]) == ["knn", "mean"]
    assert tables["feature_ranking"].query("outcome == 'stroke' and rank == 1")["column"].item() == "sbp"
    assert set(tables["balance"]["side"]) == set(tables["densities"]["side"]) == {"training", "validation"}


def test_a_lost_task_is_made_again_alone_with_the_same_result(swept, tmp_path, monkeypatch):
    folder = shutil.copytree(swept.folder, tmp_path / "copy")
    max(folder.glob("predictions/*.npz")).unlink()
    monkeypatch.setattr(SweepResult, "_write_report", lambda *_: None)
    run(recipe(), FRAME, outcome=["died", "stroke"], keep_all=True, jobs=1, out=folder)
    pd.testing.assert_frame_equal(open_results(folder).records, swept.result.records, check_exact=True)
    assert (folder / "summary.json").read_text() == (swept.folder / "summary.json").read_text()


def test_the_page_stands_alone_and_keeps_names_as_text(tab, swept, tmp_path):
    check_page(tab, swept, tmp_path)
    assert tab.locator(".injected").count() == 0
    assert MARKUP in tab.locator("#rules").text_content()
    shown = swept.tables["contenders"].query("panel == 'died' and contender == 'chosen stack'")["validation_auroc"]
    assert tab.locator(".facts .value").first.text_content() == f"{shown.item():.3f}"
    assert json.loads((swept.folder / "summary.json").read_text())["findings"] == swept.result.findings
    for figure in swept.folder.glob("figures/*.svg"):
        tab.goto(figure.as_uri())
        assert tab.evaluate(TEXT_OUTSIDE_FIGURE) == [], figure.name


def test_a_time_to_event_is_swept_over_several_splits(tmp_path):
    rng = np.random.default_rng(0)
    frame = table(200).assign(years=lambda frame: rng.exponential(np.where(frame["died"], 1, 3)).round(2) + 0.01)
    arm = {"strategies": ["mean"], "sweep": {"base": ["cox", "logistic"], "meta": ["logistic"]}}
    study = {"splits": {"folds": 2, "repeats": 1}, "arms": {"main": arm}}
    result = run(study, frame, outcome="died", time="years", horizon=2, jobs=1, out=tmp_path)
    stack = result.tables["contenders"].iloc[0]
    assert stack["validation_auroc"] == pytest.approx(result.records.query("learner == 'stack'")["auroc"].mean())
    assert stack["low"] < stack["validation_auroc"] < stack["high"]
    assert "as a mean over 2 splits" in str(result)


def test_a_cluster_whose_threads_share_the_learners_gives_the_local_records(swept):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=3, processes=False, **options) as cluster:
        result = run(recipe(), FRAME, outcome=["died", "stroke"], keep_all=True, scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(result.records, swept.result.records, check_exact=True)
    pd.testing.assert_frame_equal(result.stored.probes["training"], swept.result.stored.probes["training"])


def test_no_validation_row_has_a_say_in_any_training_score_or_choice():
    study = recipe(meta=["sda"], splits={"method": "holdout", "repeats": 1})
    first = run(study, FRAME, outcome="died", keep_all=True, jobs=1)
    ((_, found),) = first.stored.predictions(first.records[:1])
    rows, numbers = found.rows, [MARKUP, "sbp", "albumin"]
    changed = FRAME.copy()
    changed.loc[rows, numbers] = FRAME.loc[rows[::-1], numbers].to_numpy() * 1.1
    second = run(study, changed, outcome="died", keep_all=True, jobs=1)
    pd.testing.assert_frame_equal(first.stored.probes["training"], second.stored.probes["training"], check_exact=True)
    chosen = [each.tables["choices"].filter(regex="^(?!validation)") for each in (first, second)]
    pd.testing.assert_frame_equal(*chosen)
    assert second.records["auroc"].max() < first.records["auroc"].median()


def test_outcomes_known_for_different_patients_each_show_their_own_split():
    frame = FRAME.assign(stroke=FRAME["stroke"].where(FRAME.index < 300))
    tables = run(recipe(meta=["sda"], select={}), frame, outcome=["died", "stroke"], keep_all=True, jobs=1).tables
    sides = tables["balance"].query("side == 'validation' and level == 'event'")
    assert sides[["column", "observed"]].to_numpy().tolist() == [["died", 120], ["stroke", 90]]
    assert list(tables["imputer_choice"].query("chosen")["cohort"]) == list(sides["cohort"])
    assert not tables["outliers"].duplicated(["column", "row"]).any()


def test_the_chosen_strategy_is_named_where_there_are_several():
    study = recipe(meta=["sda"], select={})
    study["arms"]["sweep"]["strategies"] = ["mean", "knn"]
    result = run(study, FRAME, outcome="died", keep_all=True, jobs=1)
    stacks = result.tables["stacks"]
    assert f"imputed by {stacks['strategy'][stacks['training_auroc'].idxmax()]}. Its AUROC" in str(result)


def test_a_learner_that_fails_is_named_in_the_findings(monkeypatch):
    monkeypatch.setattr(SDA, "fit", lambda *_: 1 / 0)
    result = run(recipe(select={}), FRAME, outcome="died", keep_all=True, jobs=1)
    assert result.tables["stacks"][["meta", "base"]].to_numpy().tolist() == [["logistic", "logistic,pls"]]
    assert "base learner 'sda', after ZeroDivisionError" in result.findings[-1]
    with pytest.raises(InputError, match=r"Every stack failed.*ZeroDivisionError"):
        str(run(recipe(meta=["sda"], select={}), FRAME, outcome="died", keep_all=True, jobs=1))


def test_a_handful_of_validation_events_gives_no_interval_and_no_winner():
    result = run(recipe(meta=["sda"], select={}), FRAME[:60], outcome="died", keep_all=True, jobs=1)
    assert result.tables["contenders"][["low", "lead_low"]].isna().all(axis=None)
    assert result.findings[0] == "The chosen stack did not clearly beat a single learner."
    assert "fewer than 10 validation patients" in str(result)
