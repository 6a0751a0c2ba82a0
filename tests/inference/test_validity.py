"""Pooled estimates against a known truth."""

import numpy as np
import pandas as pd
import pytest
from simulated_effects import STRONG, cohort_with_truth, linear_validity, strong_hazards

from gapfit.data.outcome import Timed
from gapfit.data.schema import Schema
from gapfit.inference.compatible import CoxSampler
from gapfit.inference.estimates import estimate_effects
from gapfit.inference.imputation import outcome_columns
from gapfit.inference.options import ModelOptions
from gapfit.inference.terms import Term


def within_bands(found, peer):
    bias, coverage = found
    return abs(bias) <= abs(peer["bias"]) + 0.026, coverage >= peer["coverage"] - 0.065


def estimate(predictors, outcome, groups=None, **options):
    groups = np.arange(len(outcome)) if groups is None else groups
    return estimate_effects(predictors, outcome, groups, ModelOptions(**options))


@pytest.mark.parametrize(("method", "peer"), [("mice", "norm"), ("pmm", "pmm"), ("mice-forest", "rf")])
def test_bias_and_coverage_are_as_good_as_in_r(oracle, method, peer):
    assert within_bands(linear_validity(method), oracle["mi_validity"]["methods"][peer]) == (True, True)


def test_without_the_outcome_both_bands_are_missed(oracle):
    found = linear_validity("mice", 60, with_outcome=False)
    assert within_bands(found, oracle["mi_validity"]["methods"]["norm"]) == (False, False)


@pytest.mark.parametrize("timed", [False, True])
def test_imputation_removes_a_bias_of_the_complete_cases(timed):
    predictors, outcome, _ = cohort_with_truth(15_000, 0, timed=timed)
    table = estimate(predictors, outcome, m=3).table
    assert table["estimate"].to_numpy() == pytest.approx(0.5, abs=0.06)
    assert table["cc_estimate"][1] < 0.38


def test_strong_hazard_ratios_keep_their_size():
    """Chained equations alone leave that of x a sixth too small."""
    options = {"terms": ["x", "z", "ward"], "reference": {"ward": "a"}, "m": 3}
    alone, helped = (estimate(*strong_hazards(8000, 0, each), **options).table for each in (False, True))
    for table in (alone, helped):
        assert dict(zip(table["term"], table["estimate"], strict=True)) == pytest.approx(STRONG, abs=0.1)
        assert table["estimate"][0] == pytest.approx(1, abs=0.05)


def test_hazard_ratios_from_chained_equations_alone_come_with_a_caution():
    predictors, outcome, _ = cohort_with_truth(400, 0, timed=True)
    for options, cautioned in [({}, False), ({"method": "pmm"}, True), ({"groups": np.arange(400) // 2}, True)]:
        result = estimate(predictors, outcome, m=2, **options)
        assert any("Chained equations alone" in each for each in result.cautions) == cautioned
        assert bool(result.compatible_sweeps) != cautioned


def test_the_sampler_draws_a_gap_from_its_true_distribution_whatever_the_start():
    """Where it does, the drawn values relate to the outcome and the auxiliaries as the hidden ones did."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=8000)
    outcome = Timed(rng.exponential(np.exp(-x)), np.ones(8000, dtype=np.int64), np.inf)
    full, hidden = pd.DataFrame({"x": x, "proxy": x + rng.normal(size=8000)}), np.arange(8000) < 3000
    schema, values, start = Schema.learn(full), full.to_numpy(copy=True), full.to_numpy(copy=True)
    values[hidden, 0], start[hidden, 0] = np.nan, rng.normal(size=3000)
    outcomes = outcome_columns(outcome, values[:, :1])
    drawn = CoxSampler([Term("x", 0, per=1.0)], values, schema.layout, outcome, outcomes).redraw(start, 0)[:, 0]
    assert (drawn[~hidden] == x[~hidden]).all()
    found, true = (np.cov(np.array([each, full["proxy"], np.log(outcome.time)])[:, hidden])[0] for each in (drawn, x))
    assert found == pytest.approx(true, abs=0.08)


@pytest.mark.parametrize("method", ["mice", "mice-forest"])
def test_unrelated_columns_do_not_pull_the_ratio_towards_one(method):
    def loss(seed):
        predictors, outcome, _ = cohort_with_truth(300, seed, noise=15)
        lean, cluttered = (
            estimate(table, outcome, terms=["x", "z"], method=method, m=4, seed=seed)
            for table in (predictors[["x", "z"]], predictors)
        )
        return lean.table["estimate"][0] - cluttered.table["estimate"][0]

    assert abs(np.mean([loss(seed) for seed in range(24)])) < 0.045


@pytest.mark.parametrize("timed", [False, True])
def test_repeated_rows_leave_the_standard_errors_as_they_were(timed):
    predictors, outcome, _ = cohort_with_truth(400, 1, timed=timed)
    rows = np.repeat(np.arange(400), 4)
    visits = predictors.iloc[rows] + np.random.default_rng(0).normal(scale=0.01, size=(1600, 2))
    once, repeated = estimate(predictors, outcome, m=100).table, estimate(visits, outcome.take(rows), rows, m=100).table
    assert (repeated["se"] / once["se"]).between(0.92, 1.2).all()
    assert (repeated["cc_se"] / once["cc_se"]).between(0.95, 1.2).all()
    assert repeated["fmi"][0] == pytest.approx(once["fmi"][0], abs=0.13)


@pytest.mark.parametrize("method", ["mice", "pmm", "mice-forest"])
def test_a_rare_level_survives_the_sampling_of_patients(method):
    predictors, outcome, x = cohort_with_truth(200, 2)
    ward = pd.Series(["rare", *np.where(x > 0, "a", "b")[1:]]).mask(np.arange(200) % 7 == 1)
    result = estimate(predictors.assign(ward=ward), outcome, np.arange(200) // 4, terms=["x", "z"], method=method, m=4)
    assert result.auxiliaries == ["ward"]
    assert np.isfinite(result.table["se"]).all()


def test_each_cause_brings_its_indicator_and_hazard():
    outcome = Timed(np.array([1.0, 2, 2, 3, 4]), np.array([2, 1, 1, 0, 3]), np.inf)
    columns = outcome_columns(outcome, np.full((5, 1), np.nan))
    expected = [[0, 1, 1, 0, 0], [0, 0.5, 0.5, 0.5, 0.5], [1, 0, 0, 0, 0], [0.2] * 5, [0, 0, 0, 0, 1], [0, 0, 0, 0, 1]]
    np.testing.assert_allclose(columns.T, expected)


def test_the_right_shift_undoes_gaps_that_are_not_at_random():
    """Those who lack x really had 3 more of it, beyond the range of every donor."""
    rng = np.random.default_rng(0)
    hidden = rng.random(6000) < 0.3
    x = rng.uniform(size=6000) + 3 * hidden
    outcome = Timed(rng.exponential(np.exp(-0.15 * x)), np.ones(6000, dtype=np.int64), np.inf)
    predictors = pd.DataFrame({"x": np.where(hidden, np.nan, x)})
    paths = estimate(predictors, outcome, method="pmm", m=3, delta={"x": [-3, 3]}).sensitivity.set_index("delta")
    assert paths["estimate"][3] == pytest.approx(0.15, abs=0.025)
    assert paths["high"][-3] < 1
