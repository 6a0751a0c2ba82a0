"""The mean of paired differences: whether it is zero, whether it is negligible, and what could be detected.

These take repeats to be independent, as the seeds of a simulation are given its cohort. For a claim about
other patients from splits of one cohort, see `paired.corrected_t`.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from gapfit.stats.paired import Difference
from gapfit.stats.scores import rounding, untestable


class PairedT(NamedTuple):
    """A mean difference, its 95% interval and its two-sided test. Where these are NaN, `reason` says why."""

    estimate: float
    low: float
    high: float
    statistic: float
    p_value: float
    reason: str | None = None


class Equivalence(NamedTuple):
    """Two one-sided tests. `p_value` is below 0.05 just when the 90% interval lies within the margins."""

    estimate: float
    low: float
    high: float
    p_lower: float
    """Against a true difference of minus the margin, or less."""
    p_upper: float
    """Against a true difference of the margin, or more."""
    p_value: float
    reason: str | None = None


def paired_t(differences: np.ndarray) -> PairedT:
    """Student's test of whether differences, one for each repeat, have a mean of zero."""
    mean, error, df, reason = _summarise(differences)
    _, low, high, p_value = Difference.by_t(mean, error, df)
    return PairedT(mean, low, high, mean / error, p_value, reason)


def tost(differences: np.ndarray, margin: float) -> Equivalence:
    """Test whether the mean difference lies within `margin` of zero: a small p-value says that it does.

    Reference: Schuirmann (1987), Journal of Pharmacokinetics and Biopharmaceutics 15, 657-680.
    """
    mean, error, df, reason = _summarise(differences)
    reach = float(stdtrit(df, 0.95)) * error
    lower, upper = float(stdtr(df, -(mean + margin) / error)), float(stdtr(df, (mean - margin) / error))
    return Equivalence(mean, mean - reach, mean + reach, lower, upper, max(lower, upper), reason)


def minimum_detectable_difference(differences: np.ndarray, alpha: float = 0.05, power: float = 0.8) -> float:
    """The true difference that a two-sided test of as many repeats would detect with probability `power`.

    This is the normal approximation, (z[1 - alpha/2] + z[power]) s / sqrt(n). With ten repeats it is 11%
    below what a t test needs. It is NaN wherever `paired_t` gives a reason.
    """
    return float(ndtri(1 - alpha / 2) + ndtri(power)) * _summarise(differences)[1]


def _summarise(differences: np.ndarray) -> tuple[float, float, int, str | None]:
    """The mean, its standard error and degrees of freedom, and why the error is NaN if it is."""
    differences = np.asarray(differences, dtype=float)
    count, reason = len(differences), untestable(differences)
    mean = float(differences.mean()) if count and np.isfinite(differences).all() else math.nan
    if reason is None and np.ptp(differences) <= rounding(differences):
        reason = "the difference is the same in every repeat"
    error = math.nan if reason else float(differences.std(ddof=1)) / math.sqrt(count)
    return mean, error, max(count - 1, 1), reason
