"""Riley's criteria. The expected sizes are those in the tests of the R package pmsampsize, by Ensor and colleagues."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from statsmodels.duration.hazard_regression import PHReg

from gapfit.data.outcome import Binary, Timed
from gapfit.stats import sample_size as riley


@pytest.mark.parametrize(
    ("r2", "parameters", "share", "sizes"),
    [
        (0.288, 24, 0.174, [623, 662, 221]),
        (0.55, 24, 0.174, [255, 532, 221]),
        (0.288, 36, 0.174, [934, 992, 221]),
        (0.288, 24, 0.25, [623, 590, 289]),
    ],
)
def test_binary_sizes_are_pmsampsizes(r2, parameters, share, sizes):
    optimism = riley.for_optimism(parameters, r2, riley.largest_r2(share))
    assert [riley.for_shrinkage(parameters, r2), optimism, riley.for_overall_risk(share)] == sizes


@pytest.mark.parametrize(
    ("r2", "parameters", "rate", "follow_up", "sizes"),
    [
        (0.051, 25, 0.065, 2.07, [4286, 866]),
        (0.065, 25, 0.065, 2.07, [3335, 859]),
        (0.051, 50, 0.065, 2.07, [8572, 1731]),
        (0.051, 25, 0.1, 2.07, [4286, 731]),
        (0.051, 25, 0.065, 4, [4286, 679]),
        (0.06, 40, 0.08, 5, [5798, 969]),
        (0.03, 10, 0.09, 3, [2950, 272]),
        (0.3, 80, 0.03, 5, [1974, 2272]),
    ],
)
def test_time_to_event_sizes_are_pmsampsizes(r2, parameters, rate, follow_up, sizes):
    # It rounds the events up to a whole number in 10,000 patients.
    largest = riley.largest_r2(np.ceil(rate * (follow_up * 10_000)) / 10_000, timed=True)
    assert [riley.for_shrinkage(parameters, r2), riley.for_optimism(parameters, r2, largest)] == sizes


@pytest.mark.parametrize(("rate", "censoring"), [(0.1, 0.0001), (0.3, 0.5)])
def test_at_that_size_the_risk_by_the_horizon_is_within_the_margin_95_times_in_100(rate, censoring):
    horizon, rng = 2.0, np.random.default_rng(0)
    follow_up = -np.expm1(-(rate + censoring) * horizon) / (rate + censoring)
    shape = (3000, riley.for_overall_risk_in_time(rate, horizon, follow_up))
    event, end = rng.exponential(1 / rate, shape), np.minimum(rng.exponential(1 / censoring, shape), horizon)
    estimated = (event <= end).sum(axis=1) / np.minimum(event, end).sum(axis=1)
    error = np.exp(-estimated * horizon) - np.exp(-rate * horizon)
    assert 0.94 < (abs(error) <= 0.05).mean() < 0.975


def test_the_binary_r2_is_that_of_the_likelihood_ratio():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    event = rng.random(300) < expit(x - 1)
    fit = sm.Logit(event, sm.add_constant(x)).fit(disp=0)
    assert riley.cox_snell_r2(Binary(event), fit.predict()) == pytest.approx(1 - np.exp(-fit.llr / 300))
    assert riley.cox_snell_r2(Binary(event), 1 - fit.predict()) < 0
    assert riley.cox_snell_r2(Binary(event), event) == pytest.approx(riley.largest_r2(event.mean()), abs=1e-3)


def test_the_r2_in_time_is_that_of_coxs_likelihood_up_to_the_horizon():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    time, cause = np.ceil(10 * rng.exponential(np.exp(-0.5 * x))), rng.choice(3, 300, p=[0.2, 0.7, 0.1])
    model = PHReg(np.minimum(time, 8), x[:, None], (cause == 1) & (time <= 8), ties="efron")
    ratio = 2 * (model.loglike(np.array([0.5])) - model.loglike(np.zeros(1)))
    risk = 1 - np.exp(-0.4 * np.exp(0.5 * x))
    assert riley.cox_snell_r2(Timed(time, cause, 8), risk) == pytest.approx(1 - np.exp(-ratio / 300))


@given(st.integers(1, 500), st.floats(0.001, 0.999), st.floats(0.01, 1), st.booleans())
def test_more_parameters_or_a_weaker_model_never_need_fewer_patients(parameters, share, strength, timed):
    largest = riley.largest_r2(share, timed)
    r2 = strength * largest
    for needed in (riley.for_shrinkage, lambda count, r2: riley.for_optimism(count, r2, largest)):
        assert parameters < needed(parameters, r2) <= min(needed(parameters + 1, r2), needed(parameters, r2 / 2))
