"""The metrics agree with R, scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from gapfit import metrics
from gapfit.data.outcome import Binary


@pytest.fixture(scope="module")
def cohort(oracle_folder):
    table = pd.read_csv(oracle_folder / "binary.csv")
    return table["y"], table["p"]


def simulate(rows, decimals=12, seed=0):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-1, 1.3, rows)
    return rng.random(rows) < expit(0.7 * log_odds), expit(log_odds).round(decimals).clip(0.01, 0.99)


def test_score_matches_r_in_the_order_of_the_records(cohort, oracle):
    event, risk = cohort
    r = oracle["binary"]
    scores = metrics.score(Binary(event.to_numpy(bool)), risk)
    order = "auroc auprc brier scaled_brier slope intercept intercept_joint oe_ratio binned_error ici"
    assert list(scores) == [*order.split(), "grouped_error", "kappa", "f1", "balanced_accuracy"]
    for name, expected, tolerance in [
        ("auroc", r["auroc"]["estimate"], 1e-9),
        ("brier", r["brier"], 1e-9),
        ("scaled_brier", r["scaled_brier"], 1e-9),
        ("slope", r["calibration_joint"]["slope"], 1e-6),
        ("intercept", r["calibration_in_the_large"]["estimate"], 1e-6),
        ("intercept_joint", r["calibration_joint"]["intercept"], 1e-6),
        ("oe_ratio", r["oe_ratio"], 1e-9),
        ("ici", r["ici_lowess"]["ici"], 1e-8),
        *((name, r["at_half_ge"][name], 1e-9) for name in ("kappa", "f1", "balanced_accuracy")),
    ]:
        assert scores[name] == pytest.approx(expected, abs=tolerance), name
        assert getattr(metrics, name)(event, risk) == pytest.approx(expected, abs=tolerance), name


def test_smooth_curve_matches_r_along_its_length(cohort, oracle):
    predicted, observed = metrics.smooth_calibration(*cohort)
    expected = [oracle["binary"]["ici_lowess"][key] for key in ("e50", "e90", "emax")]
    assert_allclose(np.quantile(abs(predicted - observed), [0.5, 0.9, 1]), expected, rtol=0, atol=1e-8)


def test_net_benefit_matches_r(cohort, oracle):
    expected = pd.DataFrame(oracle["binary"]["net_benefit"])
    benefit = metrics.net_benefit(*cohort, expected["threshold"])
    assert_allclose(benefit.model, expected["model"], rtol=0, atol=1e-9)
    assert_allclose(benefit.treat_all, expected["treat_all"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize("rows", [30, 2000])
def test_scores_match_scikit_learn_with_and_without_ties(rows, decimals):
    event, risk = simulate(rows, decimals)
    assert metrics.auroc(event, risk) == pytest.approx(sk.roc_auc_score(event, risk))
    assert metrics.auprc(event, risk) == pytest.approx(sk.average_precision_score(event, risk))
    assert metrics.brier(event, risk) == pytest.approx(sk.brier_score_loss(event, risk))
    assert_allclose(metrics.roc_curve(event, risk), sk.roc_curve(event, risk, drop_intermediate=False)[:2])


def test_bins_match_scikit_learn_without_ties():
    event, risk = simulate(500)
    observed, predicted = calibration_curve(event, risk, n_bins=5, strategy="quantile")
    assert_allclose(metrics.binned_calibration(event, risk), [predicted, observed, [100] * 5])
    assert metrics.binned_error(event, risk) == pytest.approx(abs(observed - predicted).mean())


@pytest.mark.parametrize("rows", [20, 75, 3000])
def test_smooth_curve_matches_statsmodels_where_points_are_skipped(rows):
    event, risk = simulate(rows)
    expected = sm.nonparametric.lowess(event, risk, it=0, delta=0.01 * np.ptp(risk))
    assert_allclose(metrics.smooth_calibration(event, risk), expected.T, atol=1e-6)


@pytest.mark.parametrize(("stretch", "shift"), [(1, 0), (3, 0), (0.01, -6), (-1, 4)])
def test_recalibration_matches_statsmodels_however_wrong_the_risks(stretch, shift):
    event, risk = simulate(400)
    log_odds = stretch * logit(risk) + shift
    joint = sm.Logit(event, sm.add_constant(log_odds)).fit(disp=0).params
    wrong = expit(log_odds)
    assert_allclose([metrics.intercept_joint(event, wrong), metrics.slope(event, wrong)], joint, rtol=1e-6)
    assert expit(log_odds + metrics.intercept(event, wrong)).mean() == pytest.approx(event.mean())


@given(st.lists(st.sampled_from([0, 1e-7, 0.01, 0.5, 0.999, 1]), min_size=2, max_size=40), st.integers(1, 39))
@example([0.999] * 20, 1)
@example([0] * 12 + [1] * 8, 19)
def test_the_intercept_is_found_however_certain_the_risks(risk, events):
    event = np.arange(len(risk)) < min(events, len(risk) - 1)
    log_odds = logit(np.clip(risk, 1e-8, 1 - 1e-8))
    assert expit(log_odds + metrics.intercept(event, risk)).mean() == pytest.approx(event.mean())


def test_the_intercept_of_risks_that_are_certain_and_right_balances_their_clipping():
    for events in range(1, 200):
        event = np.arange(200) < events
        assert metrics.intercept(event, 1.0 * event) == pytest.approx(logit(events / 200) / 2, abs=1e-5)


def test_auroc_within_folds_weights_each_fold_by_its_pairs():
    event, risk = simulate(300, decimals=1)
    fold = np.random.default_rng(1).choice(3, 300, p=[0.6, 0.3, 0.1])
    parts = [fold == k for k in range(3)]
    expected = np.average(
        [sk.roc_auc_score(event[part], risk[part]) for part in parts],
        weights=[event[part].sum() * (~event[part]).sum() for part in parts],
    )
    assert metrics.auroc(event, risk + 10 * fold, within=fold) == pytest.approx(expected)
