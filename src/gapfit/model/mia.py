"""Missingness incorporated as an attribute (Twala, Jones and Hand 2008)."""

from dataclasses import dataclass, replace

import numpy as np

from gapfit.data.schema import Layout
from gapfit.impute import MedianImputer
from gapfit.storable import Storable


@dataclass(frozen=True)
class Attributes(Storable):
    """Recodes gaps so that a tree can send them either way at any split.

    An unordered category gains a level. Any other column comes twice, with its gaps below all its values and
    then above. Where training had no gap, there was nothing to learn, and a gap takes the median or mode.
    """

    doubled: np.ndarray
    fills: np.ndarray
    """What a gap becomes in each column, and then in each copy."""
    layout: Layout

    @classmethod
    def learn(cls, values: np.ndarray, layout: Layout) -> "Attributes":
        gapped, width = np.isnan(values).any(axis=0), values.shape[1]
        typical = MedianImputer()
        typical.fit_matrix(values, layout, seed=0)
        fills = typical.fill_matrix(np.full((1, width), np.nan))[0][0]
        beyond = np.maximum(layout.high - layout.low, 1)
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
