"""Taming skewed laboratory values, so that a few extreme patients cannot steer a regression."""

from dataclasses import dataclass

import numpy as np

from gapfit.data.schema import Layout
from gapfit.storable import Storable

_TOLERABLE_SKEW = 0.75
_SHIFTS = (3.0, 1.0, 0.3, 0.1, 0.01)
"""In medians of the positive values, from the mildest logarithm to the strongest."""
_SHIFTS_WITH_ZEROS = _SHIFTS[:3]


@dataclass(frozen=True)
class Taming(Storable):
    """Each column is held within bounds; those in `logged` then become log(value + shift)."""

    low: np.ndarray
    high: np.ndarray
    logged: np.ndarray
    shifts: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, layout: Layout) -> "Taming":
        """Take the mildest logarithm that makes a positive, right-skewed column roughly symmetric.

        On the resulting scale the bounds lie a quarter of the central 98% beyond it, which is 3.5 SD for a
        normal column, and never outside the training values.
        """
        low, high = np.full(values.shape[1], -np.inf), np.full(values.shape[1], np.inf)
        shifts = np.zeros(values.shape[1])
        tail = round(0.01 * len(values))
        for j in np.flatnonzero(layout.levels == 0):
            column = np.sort(values[:, j])
            bulk = column[tail : len(column) - tail]
            if bulk[0] == bulk[-1]:
                continue
            shifts[j] = _shift(bulk) if layout.low[j] >= 0 else 0.0
            ends = np.log(bulk[[0, -1]] + shifts[j]) if shifts[j] else bulk[[0, -1]]
            ends += np.array([-0.25, 0.25]) * (ends[1] - ends[0])
            low[j], high[j] = np.clip(np.exp(ends) - shifts[j] if shifts[j] else ends, column[0], column[-1])
        logged = np.flatnonzero(shifts)
        low[logged] = np.maximum(low[logged], 0)
        return cls(low, high, logged, shifts[logged])

    def apply(self, values: np.ndarray) -> np.ndarray:
        tamed = np.minimum(np.maximum(values, self.low), self.high)
        tamed[:, self.logged] = np.log(tamed[:, self.logged] + self.shifts)
        return tamed


def _skew(values: np.ndarray) -> float:
    standard = (values - values.mean()) / values.std()
    return float((standard * standard) @ standard) / len(values)


def _shift(ascending: np.ndarray) -> float:
    """The shift of the logarithm to take, or 0 for none."""
    if ascending[0] < 0 or _skew(ascending) <= _TOLERABLE_SKEW:
        return 0.0
    typical = float(np.median(ascending[ascending > 0]))
    # A strong logarithm would set zeros so far off that the column became a flag.
    for share in _SHIFTS if ascending[0] > 0 else _SHIFTS_WITH_ZEROS:
        if _skew(np.log(ascending + share * typical)) <= _TOLERABLE_SKEW / 2:
            break
    return share * typical
