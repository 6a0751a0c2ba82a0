"""Planted effects are found and true nulls are not, in the words that a reader gets."""

import numpy as np
import pandas as pd
import pytest
from analysis.simulation.small_studies import GAPS, one, planted, rows, run, said
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import wilcoxon


@pytest.fixture(scope="module")
def study():
    main = GAPS | {"strategies": ["mean", "median", "mice"], "learners": ["logistic", "forest"]}
    return run({"main": main, "controls": main | {"strategies": ["mice+single", "mean+bagged"]}}, repeats=10)


def noise(study, sd, seed=0):
    """Every score of a repeat shares that split's luck."""
    rng, records = np.random.default_rng(seed), study.records
    return 0.7 + rng.normal(0, 0.03, 10)[records["repeat"]] + rng.normal(0, sd, len(records))


def cells(study, **wanted):
    return study.records.index.isin(rows(study.records, **wanted).index)


def test_a_gain_with_one_learner_is_reported_for_that_learner_alone(study):
    analysis = planted(study, auroc=noise(study, 0.004) + 0.04 * cells(study, strategy="mice", learner="forest"))
    assert (
        analysis.title == "On these patients, the strategy changed the AUROC in 1 of 2 pairings of cohort and learner"
    )
    assert "Strategies differed in AUROC for forest in one, with mice ranked first." in said(analysis, "ranks")
    assert "mice was better for forest in one" in said(analysis, "paired")
    assert "equivalent within 0.01 for logistic in one" in said(analysis, "paired")
    assert said(analysis, "learners").startswith("The differences between strategies depended on the learner in one.")
    shown = abs(one(analysis.tables["learner_contrasts"], metric="auroc")["median"])
    assert f"more favourable with forest than with logistic (by a median of {shown:.4f})" in said(analysis, "contrasts")
    assert "came from mice with forest in one" in said(analysis, "means")


def test_a_gain_that_bagging_matches_is_not_credited_to_the_draws(study):
    ensembles = study.records["strategy"].isin(["mice", "mean+bagged"])
    analysis = planted(study, auroc=noise(study, 0.004) + 0.04 * ensembles)
    table = rows(analysis.tables["decomposition"], metric="auroc")
    shown = rows(table, against="mice+single")["median"]
    assert f"(by a median of {shown.min():.4f} to {shown.max():.4f})" in said(analysis, "decomposition")
    assert set(rows(table, against="mice+single")["verdict"]) == {"better"}
    assert rows(table, against="mean+bagged")["verdict"].str.contains("equivalent|within margin").all()


def test_noise_is_called_neither_a_difference_nor_equivalence(study):
    analysis = planted(study, auroc=noise(study, 0.08))
    assert analysis.title == "No difference in AUROC between strategies was detected"
    assert set(rows(analysis.tables["paired"], metric="auroc")["verdict"]) == {"inconclusive"}
    assert "does not show that there is none" in said(analysis, "ranks")


def test_conditions_are_not_counted_as_replicates(study):
    """A strategy's luck in a split recurs in every condition, and four copies of it are no more evidence than one."""
    luck = np.array([5, 4, 3, 2, 6, 1, -1.5, -2.5, -3.5, 0.5]) / 100
    analysis = planted(study, auroc=0.7 + luck[study.records["repeat"]] * cells(study, strategy="mice"))
    found = one(analysis.tables["paired"], metric="auroc", learner="forest", against="mean")

    assert (found["repeats"], found["p"], found["verdict"]) == (
        10,
        pytest.approx(wilcoxon(luck).pvalue),
        "inconclusive",
    )


def test_an_interaction_with_the_mechanism_is_not_taken_for_one_with_the_rate(study):
    analysis = planted(study, auroc=noise(study, 0.004) + 0.04 * cells(study, strategy="median", mechanism="mnar"))
    assert "strategies depended on the mechanism for logistic and forest in one." in said(analysis, "anova")
    assert "did not show that the differences between strategies depended on the rate" in said(analysis, "anova")


def test_the_cost_of_a_higher_rate_has_its_sign(study):
    analysis = planted(study, {"metric": "brier"}, brier=noise(study, 0) + 0.05 * cells(study, rate=0.4))
    assert "from 20% to 40% changed the mean Brier score by +0.050" in said(analysis, "profiles")


def test_a_slope_is_judged_by_its_distance_from_one(study):
    # mice misses by 0.5 on both sides, so its mean slope is the ideal one.
    miss = np.where(cells(study, strategy="mice"), np.where(cells(study, rate=0.2), 0.5, -0.5), 0.1)
    slope = 1 + miss + np.random.default_rng(0).normal(0, 0.01, len(miss))
    tables = planted(study, {"metric": "slope"}, slope=slope).tables
    found = one(tables["paired"], metric="slope", learner="forest", against="mean")
    assert (found["difference"], found["verdict"]) == (pytest.approx(0.4, abs=0.01), "worse")
    assert set(rows(tables["mean_ranks"], strategy="mice")["mean_rank"]) == {3}


def test_a_missing_score_costs_its_whole_repeat_and_is_reported(study):
    lost = cells(study, strategy="mice", learner="forest", repeat=2, mechanism="mcar", rate=0.2)
    analysis = planted(study, auroc=np.where(lost, np.nan, noise(study, 0.01)))
    assert list(analysis.tables["friedman_overall"]["repeats"]) == [10, 9]
    assert sorted(analysis.tables["friedman"]["repeats"]) == [9] + [10] * 7
    assert "1 of the tests with 9 of 10 repeats" in said(analysis, "ranks")
    assert one(analysis.tables["failures"], repeat=2)["status"] == "undefined"
    assert analysis.headlines[-1].topic == "failures"


def test_a_strategy_that_never_scores_does_not_silence_the_rest(study):
    analysis = planted(study, auroc=np.where(cells(study, strategy="median"), np.nan, noise(study, 0.01)))
    found = one(analysis.tables["friedman_overall"], learner="forest")
    assert (found["strategies"], found["repeats"]) == (2, 10)
    assert "median had no whole repeat" in said(analysis, "failures")
    assert set(rows(analysis.tables["paired"], metric="auroc", against="median")["verdict"]) == {"untested"}


def test_two_repeats_are_described_and_never_tested(study):
    auroc = 0.7 + 0.03 * cells(study, strategy="mice")
    analysis = planted(study, auroc=np.where(study.records["repeat"] < 2, auroc, np.nan))
    assert "no test between strategies" in analysis.title
    assert "mice minus mean, was +0.0300. Too few repeats" in said(analysis, "paired")


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([0, 0.02, 0.5, 1]))
def test_mirroring_the_metric_changes_no_conclusion(study, seed, missing):
    rng = np.random.default_rng(seed)
    auroc = noise(study, 0.01, seed) + rng.normal(0, 0.01) * cells(study, strategy="mice")
    auroc[rng.random(len(auroc)) < missing] = np.nan
    up, down = (
        planted(study, {"metric": name}, **{name: x}).tables for name, x in (("auroc", auroc), ("brier", 1 - auroc))
    )
    for name in ("friedman", "friedman_overall"):
        pd.testing.assert_frame_equal(up[name], down[name])
    assert list(rows(up["paired"], metric="auroc")["verdict"]) == list(rows(down["paired"], metric="brier")["verdict"])
