"""Inference in which the site, not the patient, is the unit."""

import math

import numpy as np
from scipy.special import stdtrit

from gapfit.stats.paired import Difference


def site_t(differences: np.ndarray, rows: np.ndarray) -> Difference:
    """Summarise one difference per held-out site, each counting in proportion to its `rows`.

    With sites of one size this is `corrected_t`. Otherwise Kish's effective number of sites takes the place of
    their count, so that a few tiny sites beside a large one cannot narrow the interval.
    """
    share = rows / rows.sum()
    sites, estimate = 1 / (share @ share), float(share @ differences)
    variance = share @ (differences - estimate) ** 2 * sites / (sites - 1)
    error = math.sqrt((1 / sites + 1 / (len(rows) - 1)) * variance)
    return Difference.by_t(estimate, error, max(sites - 1, 1))


def prediction_interval(values: np.ndarray) -> np.ndarray:
    """Where the value at one more site would fall 95% of the time, if sites' values are normal. NaN under three."""
    if (sites := len(values)) < 3:
        return np.full(2, np.nan)
    reach = stdtrit(sites - 1, 0.975) * values.std(ddof=1) * math.sqrt(1 + 1 / sites)
    return values.mean() + np.array([-reach, reach])
