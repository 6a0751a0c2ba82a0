"""Paired differences between candidates that shared their folds."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit


class Difference(NamedTuple):
    """A mean difference, its 95% interval, and the two-sided p-value for its being zero."""

    estimate: float
    low: float
    high: float
    p_value: float


def corrected_t(differences: np.ndarray, test_rows: np.ndarray, total_rows: int) -> Difference:
    """Summarise one difference per split of a single cohort, allowing for the overlap of training rows.

    Over J splits the variance of the mean is taken as (1/J + test rows / training rows) s^2, on J - 1
    degrees of freedom (Nadeau and Bengio 2003), so more repeats cannot shrink the interval to nothing.
    Splits count in proportion to their `test_rows`, which makes the estimate the difference over all rows.
    """
    splits = len(differences)
    estimate = float(np.average(differences, weights=test_rows))
    if splits < 2:
        return Difference(estimate, math.nan, math.nan, math.nan)
    variance = np.average((differences - estimate) ** 2, weights=test_rows) * splits / (splits - 1)
    held_out = test_rows.mean()
    error = math.sqrt((1 / splits + held_out / (total_rows - held_out)) * variance)
    if error == 0:
        return Difference(estimate, estimate, estimate, float(estimate == 0))
    reach = float(stdtrit(splits - 1, 0.975)) * error
    p_value = 2 * float(stdtr(splits - 1, -abs(estimate) / error))
    return Difference(estimate, estimate - reach, estimate + reach, p_value)


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values raised so that rejecting those under 0.05 makes any false claim at most 5% of the time."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
