import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gapfit.kernels.cox_fit import RiskSets, baseline_hazard, fit_cox


def dummies(frame):
    return np.column_stack([frame.x1, frame.x2, frame.x3, frame.grade == "b", frame.grade == "c"]).astype(float)


@pytest.fixture(scope="module")
def cohort(oracle_folder):
    frame = pd.read_csv(oracle_folder / "survival.csv")
    return dummies(frame), frame.time.to_numpy(float), frame.status.to_numpy() == 1


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_fit_and_baselines_match_r(cohort, oracle, oracle_folder, ties):
    design, time, event = cohort
    expected, fit = oracle["cox"][ties], fit_cox(*cohort, ties=ties)
    assert_allclose(fit.coefficients, list(expected["coef"].values()), atol=1e-7)
    assert_allclose(np.sqrt(np.diag(fit.covariance)), list(expected["se"].values()), atol=1e-7)
    assert fit.log_likelihood == pytest.approx(expected["loglik"], abs=1e-6)
    assert fit_cox(design[:, :0], time, event, ties=ties).log_likelihood == pytest.approx(expected["loglik_null"])
    assert not (fit.aliased | fit.unbounded).any()
    ratios = np.exp(dummies(pd.read_csv(oracle_folder / "new_rows.csv")) @ fit.coefficients)
    for baseline in ("efron", "breslow"):
        times, hazard = baseline_hazard(design @ fit.coefficients, time, event, ties=baseline)
        risk = 1 - np.exp(-hazard[times <= 24][-1] * ratios)
        assert_allclose(risk, expected[f"risk24_{baseline}_baseline"], atol=1e-7)


def test_repeated_and_constant_columns_are_named_and_change_nothing(cohort):
    design, time, event = cohort
    plain = fit_cox(*cohort)
    fit = fit_cox(np.column_stack([design, design[:, 0] - 3 * design[:, 1], np.full(len(time), 0.1)]), time, event)
    assert fit.aliased.tolist() == [False] * 5 + [True] * 2
    assert_allclose(fit.coefficients, [*plain.coefficients, 0, 0], atol=1e-9)
    assert_allclose(fit.covariance[:5, :5], plain.covariance, atol=1e-9)


def test_a_flag_without_events_is_named_and_leaves_the_fit_of_the_other_rows(cohort):
    design, time, event = cohort
    flag = ~event & (np.arange(len(time)) % 9 == 0)
    fit = fit_cox(np.column_stack([design, flag]), time, event)
    assert fit.unbounded.tolist() == [False] * 5 + [True]
    assert_allclose(fit.coefficients[:5], fit_cox(design[~flag], time[~flag], event[~flag]).coefficients, atol=1e-6)


def test_a_column_that_orders_every_death_overflows_nothing():
    time = np.arange(1.0, 501.0)
    fit = fit_cox(-time[:, None], time, np.ones(500, dtype=bool))
    assert fit.unbounded.all()
    assert -1e-3 < fit.log_likelihood <= 0


def test_units_and_a_bad_start_change_nothing(cohort):
    design, time, event = cohort
    units, plain = np.array([1e-6, 1, 1e6, 1, 1]), fit_cox(*cohort)
    rescaled = fit_cox(design * units + 1e3 * units, time, event)
    assert_allclose(rescaled.coefficients * units, plain.coefficients, atol=1e-7)
    assert_allclose(rescaled.covariance * np.outer(units, units), plain.covariance, atol=1e-7)
    assert_allclose(fit_cox(*cohort, start=np.array([-4, 4, 4, -4, 4])).coefficients, plain.coefficients, atol=1e-6)


def test_no_events_give_no_effects(cohort):
    design, time, event = cohort
    assert not fit_cox(design, time, event & False).coefficients.any()
    assert len(baseline_hazard(design[:, 0], time, event & False)[0]) == 0


def plain_likelihood(scores, time, event, efron):
    total = scores[event].sum()
    for moment in np.unique(time[event]):
        tied = np.exp(scores[event & (time == moment)])
        gone = efron * np.arange(len(tied)) / len(tied)
        total -= np.log(np.exp(scores[time >= moment]).sum() - gone * tied.sum()).sum()
    return total


@given(st.integers(0, 10**6), st.integers(2, 40), st.sampled_from(["efron", "breslow"]))
def test_the_ridge_fit_is_the_peak_of_the_textbook_likelihood(seed, rows, ties):
    rng = np.random.default_rng(seed)
    design, time, event = rng.normal(size=(rows, 3)), rng.integers(0, 6, rows) * 1.0, rng.random(rows) < 0.6
    fit = fit_cox(design, time, event, ties=ties, penalty=0.5)

    def objective(coefficients):
        return plain_likelihood(design @ coefficients, time, event, ties == "efron") - coefficients @ coefficients / 4

    nudge = 1e-3 * rng.normal(size=3)
    peak, up, down = (objective(fit.coefficients + sign * nudge) for sign in (0, 1, -1))
    assert peak == pytest.approx(fit.log_likelihood - fit.coefficients @ fit.coefficients / 4)
    assert up == pytest.approx(down, abs=1e-6)
    assert 2 * peak - up - down == pytest.approx(nudge @ fit.information @ nudge, rel=1e-3)
    assert RiskSets.of(time, event, ties).residuals(design[:, 0])[1].sum() == pytest.approx(0, abs=1e-9)
