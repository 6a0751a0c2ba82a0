"""Gains over the baseline in a censored study with two outcomes, against the same numbers worked out another way."""

import numpy as np
import pandas as pd
import pytest
from analysis.simulation.small_studies import GAPS, censored, cohort, one, planted, rows, run, said
from scipy import stats

from gapfit.study.entries import Catalogue
from gapfit.study.files import read_study

REPEATS = 4
DEATH = {"cohort": "ward (status=1)"}


@pytest.fixture(scope="module")
def study():
    return censored()


def by_split(records, metric):
    return records.pivot_table(metric, "repeat", "strategy")


def test_changes_are_paired_and_the_baseline_shows_its_score(study):
    wide = by_split(rows(study.records, outcome="status=1", learner="cox", rate=0.3), "grouped_error")
    found = rows(study.tables["changes"], **DEATH, learner="cox", rate=0.3, metric="grouped_error")
    assert one(found, strategy="mean")["median"] == pytest.approx(wide["mean"].median())
    change = one(found, strategy="mice")
    expected = (wide["mice"] - wide["mean"]).quantile([0.25, 0.5, 0.75])
    assert [change["q1"], change["median"], change["q3"]] == pytest.approx(list(expected))


@pytest.mark.parametrize(("strategy", "learners"), [("mice", ["cox", "xgboost"]), ("mia", ["xgboost"])])
def test_the_pooled_gain_is_over_the_learners_that_ran_the_strategy(study, strategy, learners):
    wide = by_split(study.records[study.records["learner"].isin(learners)], "scaled_brier")
    gains = wide[strategy] - wide["mean"]
    found = one(study.tables["posterior"], learner="pooled", metric="scaled_brier", strategy=strategy)
    error = np.sqrt(1 / REPEATS + 0.3 / 0.7) * gains.std()
    expected = stats.t.interval(0.95, REPEATS - 1, gains.mean(), error)
    assert (found["corrected_low"], found["corrected_high"]) == pytest.approx(expected)
    assert found["mean"] == pytest.approx(gains.mean(), abs=0.05 * found["sd"])
    assert one(study.tables["strategy_summary"], strategy=strategy)["difference"] == pytest.approx(gains.mean())


@pytest.mark.parametrize(("metric", "verdict"), [("scaled_brier", "better"), ("grouped_error", "worse")])
def test_a_planted_rise_is_a_gain_or_a_loss_as_the_metric_has_it(study, metric, verdict):
    noise = np.random.default_rng(0).normal(0, 0.001, len(study.records))
    analysis = planted(study, **{metric: 0.2 + noise + 0.05 * (study.records["strategy"] == "mice")})
    found = one(analysis.tables["posterior"], learner="pooled", metric=metric, strategy="mice")
    assert (found["verdict"], round(found["probability_better"], 3)) == (verdict, verdict == "better")
    assert f"mice was {verdict}" in said(analysis, "posterior")
    # Where mice loses, the best is mia, which Cox regression cannot take.
    (own,) = [each for each in said(analysis, "posterior").split("In ward, ") if f"mice was {verdict}" in each]
    assert ("judged with fewer learners" in own) == (verdict == "worse")


def test_split_noise_alone_is_no_verdict():
    result = run({"main": GAPS | {"strategies": ["mean", "median"], "learners": ["logistic"]}}, repeats=12)
    records = result.records
    gain = (records["strategy"] == "median") * (0.01 + 0.01 * (-1) ** records["repeat"])
    found = one(planted(result, auroc=0.7 + gain).tables["posterior"], metric="auroc")
    assert found["probability_better"] > 0.999
    assert (found["verdict"], found["corrected_low"] < 0) == ("inconclusive", True)


def test_accuracy_follows_the_chosen_score_for_numbers_alone(study):
    probe = rows(study.stored.probes["imputation"], outcome="status=1", strategy="mice", rows="test")
    for choice, column in [("mse", "score"), ("rmse", "score_rmse")]:
        table = planted(study, {"numeric_score": choice}).tables["imputation_accuracy"]
        found = one(table, **DEATH, strategy="mice", rows="test", kind="numeric")
        assert found["median"] == pytest.approx(rows(probe, kind="numeric")[column].median())
    assert (rows(table, strategy="mean")["median"].dropna() == 0).all()
    assert "mia" not in set(table["strategy"])


def test_the_summary_has_the_measured_times(study):
    probe = rows(study.stored.probes["timings"], strategy="mice")
    medians = probe.groupby(["outcome", "rate", "learner"])["learner_seconds"].median()
    assert one(study.tables["strategy_summary"], strategy="mice")["learner_seconds"] == pytest.approx(medians.mean())


def test_columns_dropped_and_selected(study):
    assert one(study.tables["screened"], **DEATH)["column"] == "rare"
    selected = rows(study.tables["selected"], **DEATH).set_index("column")["share_selected"]
    assert (selected["a"], selected.sum(), len(selected)) == (1, 4, 5)
    assert one(study.tables["cohorts"], **DEATH)["most_features"] == 4


def test_only_the_metrics_of_the_outcome_are_listed(study):
    cells = study.tables["cells"]
    assert {"harrell_c", "uno_c"} < set(cells["metric"])
    assert cells.groupby("metric")["mean"].count().all()
    binary = run({"main": {"strategies": ["mean", "median"], "learners": ["logistic"]}}, repeats=1)
    assert not {"harrell_c", "kappa", "f1"} & {*binary.tables["cells"]["metric"], *binary.tables["paired"]["metric"]}
    assert "kappa" in set(planted(binary, {"metric": "kappa"}).tables["cells"]["metric"])


def test_the_risk_of_a_cohort_allows_for_censoring(study):
    found = one(study.tables["cohorts"], **DEATH)
    assert found["event_rate"] > 1.1 * found["events"] / found["rows"]


def test_a_rate_of_zero_counts_once_under_two_mechanisms():
    result = run({"main": GAPS | {"rates": [0, 0.3], "strategies": ["mean", "mice"], "learners": ["logistic"]}})
    assert len(result.tables["friedman"]) == len(rows(result.tables["changes"], metric="auroc", strategy="mice")) == 3


def test_the_recipe_has_the_papers_23_algorithms():
    conditions = Catalogue(read_study("registry")).entries("main")
    assert [rate for _, rate in conditions] == [0, 0.15, 0.3]
    for entries in conditions.values():
        table = pd.DataFrame([(each.strategy, each.learner, each.plan.members) for each in entries])
        assert (len(table), table[0].nunique(), list(table[table[0] == "mia"][1])) == (23, 12, ["xgboost"])
        assert table.drop_duplicates(0)[2].value_counts().to_dict() == {1: 7, 10: 4, 5: 1}


def test_leaks_and_subsets_do_not_blur_the_selection_or_the_accuracy(tmp_path):
    frame = cohort().assign(days=lambda rows: rows["c"] - 5 * rows["died"])
    plain = {"strategies": ["mean", "knn"], "learners": ["logistic"]}
    arms = {"main": plain, "side": plain | {"mechanisms": ["mcar"], "rates": [0.3], "leaks": True}}
    settings = {"select": {"features": [2, 3], "by": "roc"}, "ampute_test": False, "impute_test": "self"}
    result = run(arms, [{"name": "one", "leaks": ["days"]}], data=[frame], out=tmp_path, **settings)
    selected = result.tables["selected"]
    assert "days" not in set(selected["column"])
    assert selected.groupby("features")["share_selected"].sum().to_dict() == pytest.approx({2: 2, 3: 3})
    assert set(result.tables["imputation_accuracy"]["rows"]) == {"training"}
    assert "imputed from themselves" in str(result)
    assert "training rows alone" in str(result)
