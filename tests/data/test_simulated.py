import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

from gapfit import metrics
from gapfit.data.simulated import simulate_registry
from gapfit.errors import InputError


def test_the_default_is_the_size_of_the_registry_and_has_its_rates():
    registry = simulate_registry()
    assert registry.predictors.shape == (14_738, 50)
    shares = np.bincount(registry.status[registry.time <= 180]) / 14_738
    assert shares == pytest.approx([0.067, 0.129, 0.072], abs=0.01)
    gaps = registry.predictors.isna()
    assert not gaps["age"].any()
    assert not registry.complete.isna().any(axis=None)
    assert gaps["albumin"].corr(gaps["edema"]) > 0.15
    assert gaps.sum(axis=1).corr(registry.complete["age"]) > 0.1
    lost = (registry.status == 0) & (registry.time <= 180)
    assert registry.complete["age"][lost].mean() < 55


@pytest.mark.parametrize("competing", [True, False])
@pytest.mark.parametrize(("event", "horizon"), [(1, 180), (2, 180), (1, 700)])
def test_the_true_risk_is_how_often_the_event_comes(event, horizon, competing):
    registry = simulate_registry(40_000, 12, seed=1, competing=competing, censoring=0)
    truth, came = registry.true_risk(event, horizon), (registry.status == event) & (registry.time <= horizon)
    for rows in np.array_split(np.argsort(truth), 4):
        assert abs(came[rows].mean() - truth[rows].mean()) <= 4 * np.sqrt(truth[rows].mean() / len(rows))


def test_the_true_risk_is_the_integral_of_the_hazards():
    registry = simulate_registry(5, 10)
    for (death, transplant), risk in zip(registry.hazards, registry.true_risk(1, 360), strict=True):
        expected = quad(lambda t, a=death, b=transplant: 0.6 * a * t**-0.4 * np.exp(-a * t**0.6 - b * t**1.3), 0, 2)
        assert risk == pytest.approx(expected[0], abs=1e-6)


def test_a_seed_gives_one_cohort_whose_outcome_is_ready_to_score():
    first = simulate_registry(3000, 20, seed=3)
    pd.testing.assert_frame_equal(first.frame, simulate_registry(3000, 20, seed=3).frame)
    assert not first.frame.equals(simulate_registry(3000, 20, seed=4).frame)
    assert metrics.auroc(first.outcome(), first.true_risk()) > 0.7


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="10 columns"):
        simulate_registry(100, 3)
    with pytest.raises(InputError, match="no event 0"):
        simulate_registry(100, 10).true_risk(event=0)
