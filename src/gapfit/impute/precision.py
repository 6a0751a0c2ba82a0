"""Imputed numbers that look like their column's own: as many decimals, and within its bounds."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.data.schema import Layout
from gapfit.errors import InputError
from gapfit.storable import Storable

_MOST_DECIMALS = 12
_MOST_STEPS, _CELLS_A_STEP = 10, 5
_SHARE_THAT_FITS = 0.95
"""Of a column's distinct values. The rest may be an earlier imputation, or a float's stray digits."""


@dataclass(frozen=True)
class Precision(Storable):
    """One entry for each column."""

    scale: np.ndarray
    """Ten to the power of the decimals, or NaN where numbers are not rounded."""
    low: np.ndarray
    high: np.ndarray
    steps: list[np.ndarray]
    """The values of a short scale, such as 0, 0.5, 1 or the codes 3, 6, 7; empty for any other column."""

    @classmethod
    def learn(
        cls, values: np.ndarray, layout: Layout, clip: bool, bounds: Mapping[int, Any], names: Sequence[Hashable]
    ) -> "Precision":
        """With `clip`, an end that `bounds` leaves open is the observed one."""
        seen = [np.unique(cells[~np.isnan(cells)]) for cells in values.T]
        scale = np.array([_scale(distinct) for distinct in seen])
        closed = (layout.levels > 0) | clip
        low, high = np.where(closed, layout.low, -np.inf), np.where(closed, layout.high, np.inf)
        for j, ends in bounds.items():
            if layout.levels[j]:
                raise InputError(f"Column {names[j]!r} holds categories, which have no bounds. Leave them out.")
            low[j], high[j] = _ends(ends, low[j], high[j], names[j])
        # Inwards, so that a value held at a bound has the column's decimals too.
        inner_low = np.where(np.isnan(scale), low, np.ceil(np.round(low * scale, 6)) / scale)
        inner_high = np.where(np.isnan(scale), high, np.floor(np.round(high * scale, 6)) / scale)
        for j in np.flatnonzero(inner_low > inner_high).tolist():
            raise InputError(
                f"No value with the decimals of column {names[j]!r} lies between {low[j]:g} and {high[j]:g}. "
                "Give its lower bound first, and widen the two."
            )
        most = np.minimum(np.sum(~np.isnan(values), axis=0) // _CELLS_A_STEP, _MOST_STEPS) * (
            clip & (layout.levels == 0)
        )
        steps = [own[(own >= low[j]) & (own <= high[j]) & (len(own) <= most[j])] for j, own in enumerate(seen)]
        return cls(scale, inner_low, inner_high, steps)

    def apply(self, values: np.ndarray) -> np.ndarray:
        rounded = np.where(np.isnan(self.scale), values, np.rint(values * self.scale) / self.scale)
        # Adding zero turns -0.0 into 0.0.
        possible = np.clip(rounded, self.low, self.high) + 0.0
        for j, steps in enumerate(self.steps):
            if len(steps):
                possible[:, j] = steps[np.searchsorted((steps[:-1] + steps[1:]) / 2, values[:, j])]
        return possible


def _scale(distinct: np.ndarray) -> float:
    if np.abs(distinct).max() >= 2**53:
        return np.nan
    # Single-precision 0.1 widens to 0.10000000149.
    held = np.float32 if (distinct.astype(np.float32) == distinct).all() else np.float64
    for decimals in range(_MOST_DECIMALS + 1):
        if np.mean(np.round(distinct, decimals).astype(held) == distinct) >= _SHARE_THAT_FITS:
            return 10.0**decimals
    return np.nan


def _ends(ends: Any, low: float, high: float, name: Hashable) -> tuple[float, float]:
    try:
        low, high = (usual if end is None else float(end) for end, usual in zip(ends, (low, high), strict=True))
    except (TypeError, ValueError):
        low = np.nan
    if not (low < np.inf and high > -np.inf):
        raise InputError(f"Column {name!r} cannot have the bounds {ends!r}. Give two numbers, the lower first.")
    return low, high
