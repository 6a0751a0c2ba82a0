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

    @classmethod
    def by_t(cls, estimate: float, error: float, freedom: float) -> "Difference":
        """From its standard error and Student's distribution."""
        if error == 0:
            return cls(estimate, estimate, estimate, float(estimate == 0))
        reach = float(stdtrit(freedom, 0.975)) * error
        return cls(estimate, estimate - reach, estimate + reach, 2 * float(stdtr(freedom, -abs(estimate) / error)))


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
    return Difference.by_t(estimate, error, splits - 1)


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values raised so that rejecting those under 0.05 makes any false claim at most 5% of the time.

    A test that could not be made stays NaN, and is no part of the family.
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
