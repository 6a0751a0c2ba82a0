"""Whether methods that were scored on the same repeats differ in rank, and which of them do.

References: Friedman (1937), Journal of the American Statistical Association 32, 675-701;
Demsar (2006), Journal of Machine Learning Research 7, 1-30.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from gapfit.stats.scores import midranks, untestable

_REACH, _STEP, _NUDGE = 6.5, 0.5, 1e-5


class Friedman(NamedTuple):
    """The test's result. Where a number is NaN, `reason` says why."""

    statistic: float
    df: int
    p_value: float
    mean_ranks: np.ndarray
    """One for each method; rank 1 is the highest score."""
    reason: str | None = None


class Nemenyi(NamedTuple):
    """Comparisons of every pair of methods, already adjusted for their number."""

    p_values: np.ndarray
    """Methods by methods, with ones on the diagonal."""
    critical_difference: float
    """Two methods differ at the level `alpha` when their mean ranks lie further apart than this."""
    reason: str | None = None


def friedman(scores: np.ndarray) -> Friedman:
    """Test a repeats x methods array for any difference, by the chi-square approximation corrected for ties.

    Negate scores of which less is better, or rank 1 will be the worst.
    """
    scores = np.asarray(scores, dtype=float)
    repeats, methods = scores.shape
    reason = untestable(scores) if methods > 1 else "it needs at least 2 methods"
    if not scores.size or not np.isfinite(scores).all():
        return Friedman(math.nan, methods - 1, math.nan, np.full(methods, np.nan), reason)
    ranks, middle = midranks(-scores), (methods + 1) / 2
    mean_ranks = ranks.mean(axis=0)
    spread = float(np.square(ranks - middle).sum())
    if reason or not spread:
        return Friedman(math.nan, methods - 1, math.nan, mean_ranks, reason or "all methods tie in every repeat")
    statistic = (methods - 1) * repeats**2 * float(np.square(mean_ranks - middle).sum()) / spread
    return Friedman(statistic, methods - 1, float(chdtrc(methods - 1, statistic)), mean_ranks)


def nemenyi(scores: np.ndarray, alpha: float = 0.05) -> Nemenyi:
    """Compare the mean ranks in a repeats x methods array. Ties are not corrected for, which is cautious."""
    repeats, methods = np.shape(scores)
    omnibus = friedman(scores)
    if omnibus.reason:
        return Nemenyi(np.full((methods, methods), np.nan), math.nan, omnibus.reason)
    error = math.sqrt(methods * (methods + 1) / (12 * repeats))
    # Rank sums are multiples of a half, so the same few ranges recur.
    doubled = np.rint(2 * repeats * omnibus.mean_ranks)
    gaps, places = np.unique(np.abs(doubled[:, None] - doubled).ravel(), return_inverse=True)
    p_values = _range_tails(gaps / (2 * repeats * error), methods)[places]
    return Nemenyi(p_values.reshape(methods, methods), _critical_range(alpha, methods) * error)


def _range_tails(widths: np.ndarray, count: int) -> np.ndarray:
    """The chance that `count` standard normal values span more than each width: the studentised range."""
    # Integrates over the largest value: given that the rest lie below it, one lies a width below.
    step = _STEP / math.sqrt(1 + math.log(count))
    largest = np.arange(-_REACH, _REACH + min(widths.max() / 2, 30), step)
    below = ndtr(largest)
    density = count * step / math.sqrt(2 * math.pi) * np.exp(-(largest**2) / 2) * below ** (count - 1)
    largest, below, density = (each[(density > 1e-17) | (largest > 0)] for each in (largest, below, density))
    with np.errstate(divide="ignore"):
        any_far = -np.expm1((count - 1) * np.log1p(-np.minimum(ndtr(largest - widths[:, None]) / below, 1)))
    return np.where(widths > 0, np.minimum(any_far @ density, 1), 1.0)


@cache
def _critical_range(alpha: float, count: int) -> float:
    # By Newton's method from Bonferroni's limit. The log of the tail is concave, so no step overshoots.
    width, step = -math.sqrt(2) * float(ndtri(alpha / (count * (count - 1)))), math.inf
    while abs(step) > _NUDGE:
        before, after = np.log(_range_tails(np.array([width - _NUDGE, width + _NUDGE]), count) / alpha)
        middle, slope = (after + before) / 2, (after - before) / (2 * _NUDGE)
        step = float(middle / slope)
        width -= step
    return width
