"""Nearest neighbours, on a distance that no change of unit can move."""

from typing import Any

import numpy as np

from gapfit.impute.base import Imputer
from gapfit.impute.neighbours import Neighbours, donor_pool
from gapfit.impute.simple import typical_values
from gapfit.kernels.gaps import observed_moments
from gapfit.registry import Count
from gapfit.threads import in_threads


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

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        self.typical_ = typical_values(values, self.layout_)
        spread = observed_moments(values)[1]
        unordered = self.layout_.nominal | (self.layout_.levels == 2)
        self.scale_ = np.where(unordered, 0.5, np.where(self.layout_.low < self.layout_.high, spread, np.inf))
        if not self.standardise:
            self.scale_ = np.ones(len(spread))
        self.caps_ = np.where(unordered, self.scale_**-2, np.inf).astype(np.float32)
        self.donors_ = donor_pool(values)
        return [self.fill(values, 0)]

    def fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        queries, donors = ((side - self.typical_) / self.scale_ for side in (values, self.donors_))
        neighbours = Neighbours.search(queries, donors, self.caps_, self.neighbours, squared=True)
        filled = np.where(np.isnan(values), self.typical_, values)

        def fill_column(j: int) -> None:
            rows, found = neighbours.of_column(j)
            real = found >= 0
            theirs = np.where(real, self.donors_[found, j], 0.0)
            if levels := self.layout_.levels[j]:
                ballots = levels * np.arange(len(rows))[:, None] + theirs.astype(np.intp)
                votes = np.bincount(ballots[real], minlength=levels * len(rows))
                filled[rows, j] = votes.reshape(-1, levels).argmax(axis=1)
            else:
                filled[rows, j] = theirs.sum(axis=1) / real.sum(axis=1)

        in_threads(fill_column, np.unique(neighbours.columns), values.size)
        return filled
