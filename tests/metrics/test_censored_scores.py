"""Censored metrics find what complete follow-up would have shown, and cope with follow-up that shows nothing."""

import math
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn import metrics as sk

from gapfit import TimeToEvent, metrics
from gapfit.data.outcome import Binary, Timed
from gapfit.errors import InputError
from gapfit.metrics.censoring import FollowUp

pytestmark = pytest.mark.filterwarnings("error")

ROWS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2), st.sampled_from([0, 0.2, 0.5, 0.7, 1])), max_size=25)


def unzip(rows):
    time, cause, risk = np.array(rows, dtype=float).reshape(-1, 3).T
    return Timed(time, cause.astype(int), 3), risk


def simulate(rows, dependence=0.0):
    """A censored outcome, the same with full follow-up, risks that are too high and too extreme, and a covariate."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    event, rival, lost = rng.exponential(size=(3, rows)) / [0.4 * np.exp(x), 0.3 + 0 * x, 0.6 * np.exp(dependence * x)]
    full = Timed(np.minimum(event, rival), np.where(event < rival, 1, 2), 1.0)
    return Timed(np.minimum(full.time, lost), full.cause * (full.time < lost), 1.0), full, expit(1.5 * x - 0.5), x


def test_weighting_recovers_the_scores_of_full_follow_up():
    outcome, full, risk, _ = simulate(60_000)
    found, truth = metrics.score(outcome, risk), metrics.score(full, risk)
    assert found.pop("harrell_c") > truth.pop("harrell_c") + 0.003
    assert found == pytest.approx(truth, rel=0.03, abs=0.002)
    assert found["uno_c"] == pytest.approx(truth["uno_c"], abs=0.003)
    assert_allclose(*(metrics.net_benefit(each, risk, [0.1, 0.5]) for each in (outcome, full)), atol=0.006)


def test_cox_weights_mend_censoring_that_depends_on_risk():
    outcome, full, risk, x = simulate(40_000, dependence=0.7)
    weighted = replace(outcome, weights=metrics.cox_weights(outcome, x[:, None]))
    truth = metrics.oe_ratio(full, risk)
    assert abs(metrics.oe_ratio(outcome, risk) - truth) > 0.04
    assert metrics.oe_ratio(weighted, risk) == pytest.approx(truth, abs=0.015)


def test_risk_bands_mend_it_in_every_score_and_part_of_the_cohort():
    outcome, full, risk, x = simulate(40_000, dependence=0.7)
    banded, some = metrics.with_risk_bands(outcome, x), np.flatnonzero(x > -0.5)
    assert metrics.censoring_weights(banded.take(some)).mean() == pytest.approx(1)
    for metric in (metrics.auroc, metrics.brier, metrics.scaled_brier, metrics.oe_ratio):
        assert metric(banded, risk) == pytest.approx(metric(full, risk), abs=0.012)
    truth, plain, found = (metrics.observed_risk(each.take(some)) for each in (full, outcome, banded))
    assert abs(found - truth) < abs(plain - truth) / 2
    truth, plain, found = (metrics.net_benefit(each, risk, 0.1).model for each in (full, outcome, banded))
    assert abs(found - truth) < abs(plain - truth) / 2


def test_risk_bands_are_kept_only_on_the_evidence_of_a_log_rank_test():
    outcome, _, _, x = simulate(300)
    rng = np.random.default_rng(0)
    kept = [metrics.with_risk_bands(outcome, rng.permutation(x)).bands is not None for _ in range(300)]
    assert 0.02 < np.mean(kept) < 0.08
    bands, lost = np.where(x > 0, 15, 3), (outcome.cause == 0) & (outcome.time <= outcome.horizon)
    trend, variance = FollowUp(outcome).trend(bands)
    assert trend.sum() ** 2 / variance.sum() == pytest.approx(sm.duration.survdiff(outcome.time, lost, bands)[0])


def test_weighted_scores_match_the_libraries():
    outcome, _, risk, _ = simulate(500)
    risk = risk.round(2).clip(0.01, 0.99)
    event, weight = outcome.cases, metrics.censoring_weights(outcome)
    assert metrics.auprc(outcome, risk) == pytest.approx(sk.average_precision_score(event, risk, sample_weight=weight))
    assert metrics.kappa(outcome, risk) == pytest.approx(sk.cohen_kappa_score(event, risk >= 0.5, sample_weight=weight))
    assert np.trapezoid(*metrics.roc_curve(outcome, risk)[::-1]) == pytest.approx(metrics.auroc(outcome, risk))
    fit = sm.GLM(event, sm.add_constant(logit(risk)), sm.families.Binomial(), freq_weights=weight).fit()
    assert_allclose([metrics.intercept_joint(outcome, risk), metrics.slope(outcome, risk)], fit.params, rtol=1e-6)


@pytest.mark.parametrize("shift", [0, -3, 14])
def test_the_intercept_of_a_large_cohort_is_that_of_a_weighted_glm(shift):
    outcome, _, _, x = simulate(3000)
    risk, weight = expit(x - shift).clip(1e-8), metrics.censoring_weights(outcome)
    model = sm.GLM(outcome.cases, np.ones(3000), sm.families.Binomial(), offset=logit(risk), freq_weights=weight)
    assert metrics.intercept(outcome, risk) == pytest.approx(model.fit().params[0], abs=1e-7)


def test_nelson_aalen_sums_the_hazard_of_the_event_alone():
    outcome = Timed(np.array([1.0, 2, 2, 2, 3, 4]), np.array([1, 1, 2, 0, 0, 1]), 3)
    _, hazard, se = metrics.nelson_aalen(outcome, [0.5, 1, 2.5, 9])
    assert_allclose(hazard, [0, 1 / 6, 1 / 6 + 1 / 5, 1 / 6 + 1 / 5 + 1])
    assert se[2] == pytest.approx(math.sqrt(1 / 36 + 1 / 25))


@given(ROWS, st.integers(1, 3))
def test_concordance_is_the_share_of_pairs_counted_one_by_one(rows, folds):
    outcome, risk = unzip(rows)
    time, cause, fold = outcome.time, outcome.cause, np.arange(len(rows)) % folds
    for function, weight in (
        (metrics.harrell_c, np.ones(len(rows))),
        (metrics.uno_c, metrics.censoring_weights(outcome)),
    ):
        won = pairs = 0
        for i, j in permutations(range(len(rows)), 2):
            if outcome.cases[i] and fold[i] == fold[j]:
                later = time[j] > time[i] or (time[j] == time[i] and cause[j] == 0)
                pair = weight[i] * (weight[i] if later else weight[j] * (cause[j] == 2))
                won, pairs = won + pair * (1 + np.sign(risk[i] - risk[j])) / 2, pairs + pair
        assert function(outcome, risk, fold) == pytest.approx(won / pairs if pairs else math.nan, nan_ok=True)


@given(ROWS, st.randoms(use_true_random=False))
def test_scores_ignore_row_order_and_stay_in_range(rows, random):
    outcome, risk = unzip(rows)
    scores = metrics.score(outcome, risk)
    shuffled = metrics.score(*unzip(random.sample(rows, len(rows))))
    assert shuffled == pytest.approx(scores, rel=1e-6, abs=1e-6, nan_ok=True)
    for name, value in scores.items():
        lowest, highest = metrics.METRICS[name].bounds
        assert math.isnan(value) or lowest - 1e-12 <= value <= highest + 1e-12
    if rows:
        assert metrics.observed_risk(outcome) == pytest.approx(metrics.aalen_johansen(outcome, 3).value[0])
    assert not metrics.gnd_test(outcome, risk).statistic < 0


@given(ROWS)
def test_with_no_early_censoring_the_scores_are_those_of_a_binary_outcome(rows):
    outcome, risk = unzip([row for row in rows if row[1] or row[0] > 3])
    timed, binary = metrics.score(outcome, risk), metrics.score(Binary(outcome.cases), risk)
    for name in timed.keys() & binary.keys():
        assert timed[name] == pytest.approx(binary[name], nan_ok=True), name
    assert metrics.uno_c(outcome.cases, risk) == pytest.approx(binary["auroc"], nan_ok=True)


def test_follow_up_that_stops_short_of_the_horizon_gives_no_scores_at_it():
    outcome, _, risk, _ = simulate(200)
    short = Timed(outcome.time.clip(max=0.5), outcome.cause * (outcome.time < 0.5), 1.0)
    defined = {name for name, value in metrics.score(short, risk).items() if not math.isnan(value)}
    assert defined == {"harrell_c"}
    assert np.isnan(metrics.net_benefit(short, risk, [0.2])).all()


def test_the_null_model_can_be_that_of_other_rows():
    outcome, _, risk, _ = simulate(200)
    expected = 1 - metrics.brier(outcome, risk) / metrics.brier(outcome, np.full(200, 0.5))
    assert metrics.scaled_brier(outcome, risk, null_risk=0.5) == pytest.approx(expected)


def test_the_gnd_test_merges_groups_with_few_events():
    outcome, _, risk, _ = simulate(100)
    assert 1 <= metrics.gnd_test(outcome, risk).df < outcome.cases.sum() / 5


@pytest.mark.parametrize("censored", [0, 1, 3, 40])
def test_cox_weights_survive_few_censorings_and_many_or_repeated_columns(censored):
    _, full, _, x = simulate(100)
    outcome = Timed(full.time, np.where(np.arange(100) < censored, 0, full.cause), 2.0)
    noise = np.random.default_rng(1).normal(size=(100, 10))
    plain = metrics.cox_weights(outcome, x[:, None])
    assert_allclose(metrics.cox_weights(outcome, np.column_stack([x, 1e6 * x, np.full(100, 0.1)])), plain)
    assert_allclose(metrics.cox_weights(outcome, noise, ridge=1e9), metrics.cox_weights(outcome, noise[:, :0]), 1e-5)
    for weights in (plain, metrics.cox_weights(outcome, np.column_stack([noise, outcome.cause == 0]))):
        assert ((weights >= 1) == (outcome.cases | outcome.controls)).all()
        assert weights.max() < 10


def test_bad_covariates_and_weights_are_explained():
    outcome, _, risk, x = simulate(20)
    with pytest.raises(InputError, match="without gaps"):
        metrics.cox_weights(outcome, np.where(x > 0, x, np.nan)[:, None])
    with pytest.raises(InputError, match="ridge"):
        metrics.cox_weights(outcome, x[:, None], ridge=-1)
    with pytest.raises(InputError, match="zero or more"):
        metrics.brier(replace(outcome, weights=x), risk)


def test_cox_weights_with_events_first_recover_the_risk_from_whole_years():
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    time, lost = np.ceil(rng.exponential(4, 20_000)), np.ceil(rng.exponential(4, 20_000))
    outcome = Timed(np.minimum(time, lost), (time <= lost).astype(np.int64), 3.0)
    weights = metrics.cox_weights(outcome, x[:, None], events_first=True)
    assert_allclose(weights.mean(), 1, atol=0.002)
    assert_allclose((weights * outcome.cases).mean(), -np.expm1(-0.75), atol=0.01)
    assert metrics.cox_weights(outcome, x[:, None]).mean() < 0.95


def test_a_horizon_past_a_users_follow_up_is_refused_by_name():
    outcome = TimeToEvent([1, 2, 3, 4], [1, 0, 1, 0], horizon=365)
    with pytest.raises(InputError, match="Nobody was followed past the horizon 365"):
        metrics.brier(outcome, [0.5] * 4)
    with pytest.raises(InputError, match="unit of the times"):
        metrics.observed_risk(outcome)


@given(ROWS, st.lists(st.sampled_from([-1, 0, 1.5, 3, 9]), max_size=3))
def test_an_estimate_at_some_times_is_the_whole_curves(rows, times):
    time, cause, _ = np.reshape(rows, (-1, 3)).T
    outcome = Timed(time, cause.astype(int), 3)
    for estimator, start in [(metrics.kaplan_meier, 1), (metrics.aalen_johansen, 0), (metrics.nelson_aalen, 0)]:
        whole, part = estimator(outcome), estimator(outcome, times)
        steps = whole.time.searchsorted(times, "right")
        assert_allclose([part.value, part.se], [np.append(start, whole.value)[steps], np.append(0, whole.se)[steps]])
