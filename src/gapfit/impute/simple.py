"""One constant for each column."""

from typing import Any

import numpy as np

from gapfit.data.schema import Layout
from gapfit.impute.base import Imputer
from gapfit.kernels.gaps import observed_moments


def typical_values(values: np.ndarray, layout: Layout, median: bool = False) -> np.ndarray:
    """Each number's mean or median, and each category's commonest level."""
    typical, numbers = np.empty(values.shape[1]), layout.levels == 0
    typical[numbers] = row_medians(values.T[numbers]) if median else observed_moments(values)[0][numbers]
    for j in np.flatnonzero(layout.levels):
        typical[j] = level_counts(values[:, j], layout.levels[j]).argmax()
    return typical


def level_counts(codes: np.ndarray, levels: int) -> np.ndarray:
    """How often each level is observed."""
    return np.bincount(np.fmin(codes, levels).astype(np.intp), minlength=levels)[:levels]


def row_medians(table: np.ndarray) -> np.ndarray:
    """As `np.nanmedian` of each row, which takes several times as long."""
    ascending, rows, count = np.sort(table, axis=1), np.arange(len(table)), np.sum(~np.isnan(table), axis=1)
    return ascending[rows, (count - 1) // 2] / 2 + ascending[rows, count // 2] / 2


class MeanImputer(Imputer):
    """Fill numbers with their training mean, and categories with their commonest level."""

    summary = "Fills each gap with the column's mean, or its commonest category."
    complexity = 0
    _clips_itself = True
    _median = False

    def __init__(self, *, clip: bool = True, random_state: Any = None) -> None:
        self.clip = clip
        self.random_state = random_state

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        self.typical_ = typical_values(values, self.layout_, self._median)
        return [self.fill(values, 0)]

    def fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        return np.where(np.isnan(values), self.layout_.possible(self.typical_) if self.clip else self.typical_, values)


class MedianImputer(MeanImputer):
    """Fill numbers with their training median, and categories with their commonest level."""

    summary = "Fills each gap with the column's median, or its commonest category."
    _median = True
