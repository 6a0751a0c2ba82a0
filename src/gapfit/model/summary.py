"""Each predictor's distribution in the training rows, as a coarse histogram that holds no row."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from gapfit.data.schema import Layout
from gapfit.storable import Storable

FEWEST_IN_BAND = 5
_CUT_AT = ndtr(np.linspace(-2.6, 2.6, 27))
"""Shares below each cut: finer in the tails, where a skewed value moves a risk most."""


@dataclass(frozen=True)
class Tally(Storable):
    """How many of a cohort's rows fall in each band of a `Summary`."""

    rows: int
    counts: np.ndarray


@dataclass(frozen=True)
class Summary(Storable):
    """Each column in bands: one for each level of a category, or up to 28 for a number.

    The arrays have an entry per band, for all columns end to end. A number's bands are cut between observed values.
    """

    starts: np.ndarray
    """Column j has the bands starts[j] to starts[j + 1] - 1."""
    tops: np.ndarray
    """The largest value that falls in the band; infinite for a column's last."""
    lows: np.ndarray
    highs: np.ndarray
    means: np.ndarray
    sds: np.ndarray
    """One for each column."""
    tally: Tally

    @classmethod
    def learn(cls, values: np.ndarray, layout: Layout) -> "Summary":
        seen = [column[~np.isnan(column)] for column in np.sort(values.T, axis=1)]
        bands = [_levels(each, k) if k else _bands(each) for each, k in zip(seen, layout.levels, strict=True)]
        tops, lows, highs, means, counts = np.hstack(bands)
        starts, sds = np.cumsum([0, *(each.shape[1] for each in bands)]), np.array([each.std() for each in seen])
        return cls(starts, tops, lows, highs, means, sds, Tally(len(values), counts.astype(np.int64)))

    def bands(self, column: int) -> slice:
        return slice(self.starts[column], self.starts[column + 1])

    def shares(self, column: int) -> np.ndarray:
        """Of the column's observed training values, by band."""
        counts = self.tally.counts[self.bands(column)]
        return counts / counts.sum()

    def locate(self, values: np.ndarray) -> np.ndarray:
        """Each cell's band, or -1 for a gap."""
        found = [self.starts[j] + self.tops[self.bands(j)].searchsorted(column) for j, column in enumerate(values.T)]
        return np.where(np.isnan(values), -1, np.transpose(found))

    def count(self, values: np.ndarray) -> Tally:
        """Another cohort, in the same bands."""
        bands = self.locate(values)
        return Tally(len(values), np.bincount(bands[bands >= 0], minlength=len(self.tops)))

    def within(self, bands: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """A value in each band, on a power curve with the band's own mean, so that one outlier cannot stretch it."""
        low, width = self.lows[bands], self.highs[bands] - self.lows[bands]
        place = np.clip((self.means[bands] - low) / np.where(width > 0, width, 1), 1e-6, 1)
        return low + width * uniforms ** (1 / place - 1)

    def quantiles(self, column: int, shares: np.ndarray) -> np.ndarray:
        """Approximate quantiles of a column's training values."""
        band, place = pick(np.tile(self.shares(column), (len(shares), 1)), shares)
        return self.within(self.starts[column] + band, place)


def pick(chances: np.ndarray, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The band in which each row's uniform falls, given that row's chances, and how far along the band it lies."""
    below, rows = chances.cumsum(axis=1) - chances, np.arange(len(uniforms))
    band = (below <= uniforms[:, None]).sum(axis=1) - 1
    return band, np.minimum((uniforms - below[rows, band]) / chances[rows, band], 1)


def _levels(seen: np.ndarray, levels: int) -> np.ndarray:
    codes = np.arange(levels, dtype=float)
    counts = np.bincount(seen.astype(np.intp), minlength=levels)
    return np.array([np.append(codes[:-1], np.inf), codes, codes, codes, counts])


def _bands(ascending: np.ndarray) -> np.ndarray:
    size = len(ascending)
    # Both ends of the run of ties at each quantile, so that a common value, such as zero, has a band to itself.
    at = ascending[(_CUT_AT * size).astype(np.intp)]
    before, after = ascending.searchsorted(at), ascending.searchsorted(at, "right")
    cuts = [0]
    for cut in np.unique([*before, *after[after - before >= FEWEST_IN_BAND]]).tolist():
        if min(cut - cuts[-1], size - cut) >= FEWEST_IN_BAND:
            cuts.append(cut)
    counts, first, last = np.diff([*cuts, size]), ascending[cuts], ascending[np.array([*cuts[1:], size]) - 1]
    between = last[:-1] / 2 + first[1:] / 2
    lows = np.where(first == last, first, np.append(first[0], between))
    highs = np.where(first == last, last, np.append(between, last[-1]))
    return np.array([np.append(between, np.inf), lows, highs, np.add.reduceat(ascending, cuts) / counts, counts])
