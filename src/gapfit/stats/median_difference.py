"""The median of paired differences, with a bootstrap interval."""

import math
from typing import NamedTuple

import numpy as np

from gapfit.stats.scores import untestable

_FEWEST = 5
"""Even the whole range of four differences holds the true median only seven times in eight."""


class MedianDifference(NamedTuple):
    """A sample median and its 95% interval. Where these are NaN, `reason` says why."""

    estimate: float
    low: float
    high: float
    reason: str | None = None


def median_difference(differences: np.ndarray, seed: int, resamples: int = 10_000) -> MedianDifference:
    """The median of differences, one for each repeat, and its percentile interval over resampled repeats.

    This is the plain median, not the Hodges-Lehmann estimate, so the interval may disagree with `wilcoxon`.
    """
    ordered = np.sort(np.asarray(differences, dtype=float))
    count = len(ordered)
    usable = count and np.isfinite(ordered).all()
    estimate = float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2 if usable else math.nan
    if reason := untestable(ordered, _FEWEST):
        return MedianDifference(estimate, math.nan, math.nan, reason)
    lower, upper = _middle_positions(count, resamples, np.random.default_rng(seed))
    low, high = np.quantile((ordered[lower] + ordered[upper]) / 2, [0.025, 0.975]).tolist()
    return MedianDifference(estimate, low, high)


def _middle_positions(count: int, resamples: int, rng: np.random.Generator) -> np.ndarray:
    """Where in the sorted sample the two middle values of each resample stand; for an odd count they agree.

    A resample is `count` uniform numbers, scaled to positions. Only its middle matters, and that is drawn
    directly: the k-th smallest uniform is Beta(k, count - k + 1), and the next is the least of the rest.
    """
    rank = (count + 1) // 2
    lower = upper = rng.beta(rank, count - rank + 1, resamples)
    if count % 2 == 0:
        upper = 1 - (1 - lower) * np.exp(-rng.standard_exponential(resamples) / (count - rank))
    return np.minimum((np.stack([lower, upper]) * count).astype(np.intp), count - 1)
