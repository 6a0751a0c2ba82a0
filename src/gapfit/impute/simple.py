"""One constant for each column."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gapfit.data.schema import Layout
from gapfit.impute.base import Imputer


def typical_values(values: np.ndarray, layout: Layout, centre: Callable[..., Any] = np.mean) -> np.ndarray:
    """Each number's `centre`, and each category's commonest level."""
    typical = np.empty(values.shape[1])
    for j, column in enumerate(values.T):
        seen = column[~np.isnan(column)]
        typical[j] = np.bincount(seen.astype(np.intp)).argmax() if layout.levels[j] else centre(seen)
    return typical


class MeanImputer(Imputer):
    """Fill numbers with their training mean, and categories with their commonest level."""

    summary = "Fills each gap with the column's mean, or its commonest category."
    complexity = 0
    _centre: Any = staticmethod(np.mean)

    def __init__(self, *, clip: bool = True, random_state: Any = None) -> None:
        self.clip = clip
        self.random_state = random_state

    def _fit(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        self.typical_ = typical_values(values, self.layout_, self._centre)
        return [self._fill(values, 0)]

    def _fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        return np.where(np.isnan(values), self.typical_, values)


class MedianImputer(MeanImputer):
    """Fill numbers with their training median, and categories with their commonest level."""

    summary = "Fills each gap with the column's median, or its commonest category."
    _centre = staticmethod(np.median)
