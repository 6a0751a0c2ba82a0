"""Wilcoxon's signed-rank test of paired differences."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from gapfit.stats.scores import midranks, rounding, untestable

_EXACT_BELOW = 50
_ALWAYS_EXACT_BELOW = 10


class Wilcoxon(NamedTuple):
    """The test's result. Where a number is NaN, `reason` says why."""

    statistic: float
    """The sum of the ranks of the positive differences."""
    p_value: float
    exact: bool = False
    reason: str | None = None


def wilcoxon(differences: np.ndarray) -> Wilcoxon:
    """Two-sided test of whether differences, one for each repeat, are centred on zero.

    It is exact for fewer than 50 differences without ties or zeros, and then cannot go below 2 / 2^n: five
    repeats never reach 0.05. Zeros are dropped. With ties or zeros it stays exact below 10 differences, and
    from there takes the normal approximation, corrected for ties and continuity.
    Differences that are all zero give p = 1.
    """
    differences = np.asarray(differences, dtype=float)
    if reason := untestable(differences):
        return Wilcoxon(math.nan, math.nan, reason=reason)
    signed = differences[np.abs(differences) > rounding(differences)]
    count = len(signed)
    if not count:
        return Wilcoxon(0.0, 1.0)
    ranks = midranks(np.abs(signed))
    positive, total, squares = float(ranks[signed > 0].sum()), count * (count + 1) / 2, float(ranks @ ranks)
    untied = squares == total * (2 * count + 1) / 3
    if count < _ALWAYS_EXACT_BELOW or (untied and count == len(differences) < _EXACT_BELOW):
        # Doubled, midranks are whole numbers.
        doubled = tuple(sorted((2 * ranks).astype(int).tolist()))
        tail = float(_rank_sum_cdf(doubled)[int(2 * min(positive, total - positive))])
        return Wilcoxon(positive, min(2 * tail, 1.0), exact=True)
    distance = max(abs(positive - total / 2) - 0.5, 0)
    return Wilcoxon(positive, 2 * float(ndtr(-distance / math.sqrt(squares / 4))))


@cache
def _rank_sum_cdf(ranks: tuple[int, ...]) -> np.ndarray:
    """The chance of each sum or less, when each of `ranks` joins it on the toss of a coin."""
    ways = np.zeros(sum(ranks) + 1)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] = ways[rank:] + ways[:-rank]
    return np.cumsum(ways) / 2 ** len(ranks)
