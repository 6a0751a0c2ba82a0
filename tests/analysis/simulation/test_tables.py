"""Each table of a real study, against the same number worked out another way."""

import re
from pathlib import Path

import numpy as np
import pytest
from analysis.simulation.small_studies import GAPS, cohort, every_arm, one, rows, run
from scipy import stats
from sklearn.metrics import roc_auc_score

from gapfit.analysis.simulation.catalogue import TOPICS

PLACE = {"cohort": "one", "learner": "logistic"}
CONDITION = {"mechanism": "mcar", "rate": 0.2}


@pytest.fixture(scope="module")
def study():
    return every_arm()


def pooled(study, **wanted):
    found = [each for _, each in study.stored.predictions(rows(study.records, arm="main", **wanted))]
    return np.concatenate([each.outcome.event for each in found]), np.concatenate([each.risk for each in found])


def test_every_table_is_declared_and_is_in_the_manual(study):
    declared = {name for topic in TOPICS.values() for name in topic.tables.split()}
    manual = (Path(__file__).parents[3] / "docs" / "analyses.md").read_text()
    assert set(study.tables) <= declared
    assert declared <= set(re.findall(r"`([\w*]+)`", manual))
    assert study.analysis.design.main == "main"


def test_a_cell_that_three_arms_ran_is_summarised_once(study):
    wanted = PLACE | CONDITION | {"strategy": "mice"}
    scores = rows(study.records, arm="main", **wanted)["brier"]
    found = one(study.tables["cells"], metric="brier", **wanted)
    assert (found["arm"], found["repeats"]) == ("main", 3)
    assert (found["low"], found["high"]) == pytest.approx(stats.t.interval(0.95, 2, scores.mean(), scores.sem()))


def test_learners_are_compared_on_the_strategies_they_share(study):
    from statsmodels.stats.anova import AnovaRM

    records = rows(study.records, arm="main", cohort="two").query("strategy in ['mean', 'median', 'mice']")
    two_way = AnovaRM(records, "auroc", "repeat", ["strategy", "learner"], aggregate_func="mean").fit().anova_table
    found = one(study.tables["anova_learners"], cohort="two", term="strategy:learner")
    assert [found[key] for key in ("f", "df1", "df2", "p_uncorrected")] == pytest.approx(
        list(two_way.loc["strategy:learner"])
    )


def test_pooled_auroc_calibration_and_net_benefit(study):
    wanted = PLACE | {"strategy": "mice"}
    event, risk = pooled(study, **wanted, **CONDITION)
    assert one(study.tables["pooled_auroc"], **wanted, **CONDITION)["pooled"] == pytest.approx(
        roc_auc_score(event, risk)
    )
    bins = rows(study.tables["calibration_curves"], **wanted, **CONDITION)
    assert np.average(bins["observed"], weights=bins["rows"]) == pytest.approx(event.mean())
    benefits = []
    for mechanism, rate in [(mechanism, rate) for mechanism in GAPS["mechanisms"] for rate in GAPS["rates"]]:
        event, risk = pooled(study, **wanted, mechanism=mechanism, rate=rate)
        benefits.append(np.mean((risk >= 0.4) * np.where(event, 1, -0.4 / 0.6)))
    found = one(study.tables["decision_curves"], **wanted, threshold=0.4)
    assert (found["net_benefit"], found["p90"]) == pytest.approx((np.mean(benefits), np.percentile(benefits, 90)))


def test_transfer_and_detectable_differences(study):
    records = rows(study.records, arm="main", learner="xgboost", **CONDITION)
    means = records.pivot_table("auroc", "strategy", "cohort").round(10)
    rho = one(study.tables["transfer"], learner="xgboost", **CONDITION)["rho"]
    assert rho == pytest.approx(stats.spearmanr(means["one"], means["two"]).statistic)
    wide = rows(records, cohort="one").pivot_table("auroc", "repeat", "strategy")
    found = one(
        study.tables["detectable_pairs"], cohort="one", learner="xgboost", strategy="mean", against="mice", **CONDITION
    )
    assert found["detectable"] == pytest.approx(2.801585 * (wide["mean"] - wide["mice"]).sem())


def test_another_mechanism_meets_the_main_design_at_the_same_rate(study):
    found = one(study.tables["other_mechanism_means"], **PLACE, strategy="mice")
    means = [
        rows(study.records, arm=arm, rate=0.4, strategy="mice", **PLACE)["auroc"].mean() for arm in ("main", "together")
    ]
    assert [found["main"], found["mean"]] == pytest.approx(means)


def test_a_leak_is_shown_beside_the_reference_and_never_in_it(study):
    without, leaky = rows(study.tables["leak_means"], metric="auroc")["mean"]
    assert leaky > without + 0.05
    assert one(study.tables["reference"], metric="auroc", **PLACE)["mean"] == without
    assert list(study.tables["cohorts"]["predictors"]) == [4, 4]


def test_complete_cases_are_counted_and_never_ranked(study):
    table = study.tables["complete_cases"]
    few, none = one(table, cohort="one", rate=0.2), one(table, cohort="one", rate=0.8)
    assert few["train_complete"] / few["train_rows"] == pytest.approx(0.8**4, abs=0.1)
    assert (few["ok"], none["untrainable"], none["repeats"]) == (3, 3, 0)
    assert "complete-case" not in set(study.tables["strategy_means"]["strategy"])
    assert study.summary["statuses"]["untrainable"] == len(rows(study.tables["failures"], status="untrainable"))


def test_grids_traces_and_achieved_rates(study):
    records = rows(study.records, arm="draws", cohort="two").groupby("settings")["auroc"].mean()
    found = one(study.tables["grid_tests"], arm="draws", cohort="two", metric="auroc")
    assert found["difference"] == pytest.approx(records["m=4"] - records["m=2"])
    last = rows(study.stored.probes["traces"], cohort="two", sweep=3)["change"].mean()
    assert one(study.tables["traces"], cohort="two", sweep=3)["change"] == pytest.approx(last)
    assert list(study.tables["achieved_rates"]["mean"]) == pytest.approx(
        list(study.tables["achieved_rates"]["rate"]), abs=0.05
    )


def test_shap_ranks_are_set_against_the_reference_of_the_same_split(study):
    probe = rows(study.stored.probes["shap"], cohort="two")
    usual, own = rows(probe, strategy="complete"), rows(probe, strategy="mice", **CONDITION)
    rhos = [stats.spearmanr(*(rows(each, repeat=k)["importance"] for each in (usual, own))).statistic for k in range(3)]
    assert one(study.tables["shap_stability"], cohort="two", strategy="mice", **CONDITION)["mean"] == pytest.approx(
        np.mean(rhos)
    )


def test_folds_are_averaged_and_outcomes_kept_apart():
    frame = cohort().assign(admitted=cohort(3)["died"])
    cohorts = [{"name": "one", "drop": ["admitted"]}, {"name": "one", "outcome": "admitted", "drop": ["died"]}]
    arm = GAPS | {"strategies": ["mean"], "learners": ["logistic"]}
    study = run({"main": arm}, cohorts, data=[frame], splits={"method": "kfold", "folds": 3})
    by_repeat = rows(study.records, outcome="admitted", **CONDITION).groupby("repeat")["auroc"].mean()
    found = one(study.tables["cells"], cohort="one (admitted)", metric="auroc", **CONDITION)
    assert (found["repeats"], found["mean"], found["sd"]) == pytest.approx((3, by_repeat.mean(), by_repeat.std()))


def test_a_setting_that_imputer_and_learner_both_have_goes_to_its_owner():
    grids = {"imputer": {"missforest": {"trees": [2, 3]}}, "learner": {"forest": {"trees": [4, 5]}}}
    study = run({"main": {"strategies": ["mean", "missforest"], "learners": ["forest"], **grids}}, repeats=1)
    table = study.tables["strategy_means"]
    assert list(table["strategy"].unique()) == ["mean", "missforest (trees=2)", "missforest (trees=3)"]
    assert list(table["learner"].unique()) == ["forest (trees=4)", "forest (trees=5)"]
