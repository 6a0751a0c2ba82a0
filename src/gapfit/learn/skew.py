"""Taming skewed laboratory values, so that a few extreme patients cannot steer a regression."""

from dataclasses import dataclass

import numpy as np

from gapfit.data.schema import Layout
from gapfit.kernels.skew import log_shifts
from gapfit.storable import Storable

_OUTWARDS = np.array([[-1.0], [1.0]])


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
        ascending, tail = np.sort(values.T), round(0.01 * len(values))
        bulk = ascending[:, tail : len(values) - tail].astype(float, copy=False)
        ends = np.array([bulk[:, 0], bulk[:, -1]])
        tamed = (layout.levels == 0) & (ends[0] < ends[1])
        positive = tamed & (layout.low >= 0)
        shifts = np.zeros(len(bulk))
        shifts[positive] = log_shifts(np.ascontiguousarray(bulk[positive]))
        logged = shifts.nonzero()[0]
        ends[:, logged] = np.log(ends[:, logged] + shifts[logged])
        ends += _OUTWARDS * (ends[1] - ends[0]) / 4
        ends[:, logged] = np.maximum(np.exp(ends[:, logged]) - shifts[logged], 0)
        low, high = np.where(tamed, np.minimum(np.maximum(ends, ascending[:, 0]), ascending[:, -1]), _OUTWARDS * np.inf)
        return cls(low, high, logged, shifts[logged])

    def apply(self, values: np.ndarray) -> np.ndarray:
        tamed = np.maximum(values, self.low)
        shifted = np.minimum(tamed, self.high, out=tamed).take(self.logged, axis=1)
        shifted += self.shifts
        tamed[:, self.logged] = np.log(shifted, out=shifted)
        return tamed
