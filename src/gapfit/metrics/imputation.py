"""How near imputed values come to those that were hidden on purpose."""

from dataclasses import dataclass

import numpy as np

from gapfit.data.schema import Layout


@dataclass(frozen=True)
class CellErrors:
    """Sums over each column's hidden cells, averaged over the draws."""

    cells: np.ndarray
    loss: np.ndarray
    """Squared error for a number; the count of wrong levels for a category."""
    absolute: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, hidden: np.ndarray, draws: list[np.ndarray], layout: Layout) -> "CellErrors":
        """`truth` matters only where `hidden`; there, NaN stands for a level that training never saw."""
        loss, absolute = np.zeros((2, truth.shape[1]))
        for draw in draws:
            error = np.where(hidden, np.abs(draw - truth), 0)
            error = np.where(layout.levels > 0, ~(error < 0.5), error)
            loss, absolute = loss + np.square(error).sum(axis=0), absolute + error.sum(axis=0)
        return cls(hidden.sum(axis=0), loss / len(draws), absolute / len(draws))

    def scores(self, baseline: "CellErrors") -> np.ndarray:
        """Each column's 1 - loss / the baseline's loss: 1 is exact, and 0 no better. NaN where that is undefined."""
        return 1 - self.loss / np.where(baseline.loss > 0, baseline.loss, np.nan)
