"""Nearest neighbours, on a distance that no change of unit can move."""

from typing import Any

import numpy as np

from gapfit.impute.base import Imputer
from gapfit.impute.neighbours import Neighbours, donor_pool
from gapfit.impute.simple import typical_values
from gapfit.kernels.gaps import observed_moments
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
        neighbours.fill(filled, self.donors_, self.neighbours, self.layout_.levels, _mean, _lowest_mode)
        return filled


def _mean(theirs: np.ndarray) -> np.ndarray:
    return np.nanmean(theirs, axis=1)


def _lowest_mode(theirs: np.ndarray) -> np.ndarray:
    """The level with the longest run in each sorted row."""
    ascending, places = np.sort(theirs, axis=1), np.arange(theirs.shape[1])
    run_starts = np.maximum.accumulate(places * (np.diff(ascending, prepend=np.nan) != 0), axis=1)
    return ascending[np.arange(len(theirs)), (places - run_starts).argmax(axis=1)]
