import numpy as np
from numpy.testing import assert_allclose
from statsmodels.stats.proportion import proportion_confint

from gapfit.stats.proportion import wilson_interval


def test_wilson_interval_matches_statsmodels():
    events, patients = np.array([0, 3, 50, 12]), np.array([10, 40, 100, 12])
    expected = proportion_confint(events, patients, method="wilson")
    assert_allclose(wilson_interval(events / patients, patients), expected, atol=1e-12)
