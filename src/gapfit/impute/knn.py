"""Nearest neighbours, on a distance that no change of unit can move."""

from typing import Any

import numpy as np

from gapfit.impute.base import Imputer
from gapfit.impute.simple import typical_values
from gapfit.kernels.neighbours import nearest_donors
from gapfit.registry import Count


class KNNImputer(Imputer):
    """Fill a gap with the mean, or commonest level, of the nearest training rows that have the value.

    Numbers are compared in SDs, over the columns that both rows have. Two different levels lie as far apart as
    the two values of a balanced flag. With `standardise=False` numbers keep their units, and levels lie 1
    apart. The fitted imputer keeps the training rows.
    """

    summary = "Fills each gap from the most similar training patients (k nearest neighbours)."

    def __init__(
        self, *, neighbours: Count = 10, standardise: bool = True, clip: bool = True, random_state: Any = None
    ) -> None:
        self.neighbours = neighbours
        self.standardise = standardise
        self.clip = clip
        self.random_state = random_state

    @property
    def holds_rows(self) -> bool:
        return True

    def _fit(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        self.typical_ = typical_values(values, self.layout_)
        spread = np.nanstd(values, axis=0)
        unordered = self.layout_.nominal | (self.layout_.levels == 2)
        self.scale_ = np.where(unordered, 0.5, np.where(self.layout_.low < self.layout_.high, spread, np.inf))
        if not self.standardise:
            self.scale_ = np.ones(len(spread))
        self.caps_ = np.where(unordered, self.scale_**-2, np.inf).astype(np.float32)
        # Ties go to the earlier donor, and files are often sorted by outcome or site.
        self.donors_ = values[np.random.default_rng(0).permutation(len(values))]
        return [self._fill(values, 0)]

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.typical_) / self.scale_).astype(np.float32, order="C")

    def _fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        gaps = np.isnan(values)
        rows, columns = np.nonzero(gaps)
        starts = np.concatenate([[0], np.cumsum(gaps.sum(axis=1))])
        found = np.full((len(rows), self.neighbours), -1)
        distances = np.full(found.shape, np.inf, dtype=np.float32)
        donors = np.array(self._scaled(self.donors_).T, order="C")
        nearest_donors(self._scaled(values), donors, self.caps_, starts, columns.copy(), distances, found)

        filled = np.where(gaps, self.typical_, values)
        for j in np.unique(columns):
            cells = np.flatnonzero((columns == j) & (found[:, 0] >= 0))
            real = found[cells] >= 0
            theirs = np.where(real, self.donors_[found[cells], j], 0.0)
            if self.layout_.levels[j]:
                votes = np.zeros((len(cells), self.layout_.levels[j]))
                np.add.at(votes, (np.arange(len(cells))[:, None], theirs.astype(np.intp)), real)
                filled[rows[cells], j] = votes.argmax(axis=1)
            else:
                filled[rows[cells], j] = theirs.sum(axis=1) / real.sum(axis=1)
        return filled
