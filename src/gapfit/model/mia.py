"""Gaps that go to trees with no imputer: as they are, or as attributes (Twala, Jones and Hand 2008)."""

from dataclasses import dataclass, replace

import numpy as np

from gapfit.data.schema import Layout
from gapfit.impute.simple import typical_values
from gapfit.storable import Storable

_FEWEST_GAPS = 10
"""With fewer, the side that a split gives them is arbitrary, and a blank can double a risk."""


@dataclass(frozen=True)
class Attributes(Storable):
    """Recodes gaps so that a tree can send them either way at any split.

    An unordered category gains a level. Any other column comes twice, with its gaps below all its values and
    then above. Where training had too few gaps to learn from, a gap takes the median or mode.
    """

    doubled: np.ndarray
    fills: np.ndarray
    """What a gap becomes in each column, and then in each copy."""
    layout: Layout

    @classmethod
    def native(cls, values: np.ndarray, layout: Layout) -> "Attributes":
        """For trees that take gaps themselves: those that they can learn from stay as they are."""
        typical = layout.possible(typical_values(values, layout, median=True))
        return cls(np.arange(0), np.where(np.isnan(values).sum(axis=0) < _FEWEST_GAPS, typical, np.nan), layout)

    @classmethod
    def learn(cls, values: np.ndarray, layout: Layout) -> "Attributes":
        fills, width = cls.native(values, layout).fills, values.shape[1]
        gapped, beyond = np.isnan(fills), np.maximum(layout.high - layout.low, 1)
        fills = np.where(gapped, np.where(layout.nominal, layout.levels, layout.low - beyond), fills)

        doubled = np.flatnonzero(gapped & ~layout.nominal)
        fills = np.concatenate([fills, (layout.high + beyond)[doubled]])
        sources = np.concatenate([np.arange(width), doubled])
        wide = layout.take(sources)
        levels = np.where(gapped[sources], np.where(wide.nominal, wide.levels + 1, 0), wide.levels)
        low, high = np.minimum(wide.low, fills), np.maximum(wide.high, fills)
        return cls(doubled, fills, replace(wide, levels=levels, low=low, high=high))

    def apply(self, values: np.ndarray) -> np.ndarray:
        wide = np.hstack([values, values[:, self.doubled]])
        return np.where(np.isnan(wide), self.fills, wide)
