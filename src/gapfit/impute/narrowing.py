"""Imputing part of a table, which may lack some of the levels and the range that the whole has."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from gapfit.data.schema import Layout
from gapfit.impute.base import Imputer


@dataclass(frozen=True)
class Narrowed:
    """The layout that these rows alone would have given. An imputer's fit relies on every level being there."""

    layout: Layout
    present: dict[int, np.ndarray]
    """The codes that occur in each category."""

    @classmethod
    def of(cls, values: np.ndarray, layout: Layout) -> "Narrowed":
        present = {int(j): np.unique(values[~np.isnan(values[:, j]), j]) for j in np.flatnonzero(layout.levels)}
        levels = np.array([len(present.get(j, ())) for j in range(values.shape[1])], dtype=np.int64)
        low = np.where(levels > 0, 0, np.nanmin(values, axis=0))
        high = np.where(levels > 0, levels - 1, np.nanmax(values, axis=0))
        return cls(Layout(levels, layout.nominal & (levels > 2), layout.whole, low, high), present)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """With the levels numbered anew. One that does not occur is NaN."""
        recoded = values.copy()
        for j, codes in self.present.items():
            recoded[:, j] = np.where(np.isin(values[:, j], codes), np.searchsorted(codes, values[:, j]), np.nan)
        return recoded

    def decode(self, completed: np.ndarray) -> np.ndarray:
        restored = completed.copy()
        for j, codes in self.present.items():
            restored[:, j] = codes[self.layout.possible(completed[:, j], j).astype(np.intp)]
        return restored


def impute_alone(
    imputer: Imputer,
    values: np.ndarray,
    layout: Layout,
    seed: int,
    ranking: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> list[np.ndarray]:
    """The draws of a copy of `imputer` that is fitted on these rows alone, in the codes of the wider `layout`.

    Every column has a value.
    """
    own, no_new_rows = Narrowed.of(values, layout), np.zeros(values.shape[1], dtype=bool)
    draws = clone(imputer).fit_matrix(own.encode(values), own.layout, seed, no_new_rows, ranking, groups)
    return [own.decode(draw) for draw in draws]
