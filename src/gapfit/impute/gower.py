"""Neighbours by Gower's distance."""

from typing import Any

import numpy as np

from gapfit.errors import InputError
from gapfit.impute.base import Imputer
from gapfit.impute.neighbours import Neighbours, commonest, donor_pool
from gapfit.impute.simple import row_medians, typical_values
from gapfit.registry import Count, Draws
from gapfit.storable import require


class GowerImputer(Imputer):
    """Fill a gap with the median, or commonest level, of the nearest training rows that have the value.

    Gower's (1971) distance is the mean, over the columns that both rows have, of the difference as a share of
    the training range, or of 1 for different unordered levels. With `m=1` it takes `neighbours` rows. Otherwise
    each draw takes another number, spread evenly from `fewest` to `most`: the draws are several best guesses,
    and understate the uncertainty of a value. The fitted imputer keeps the training rows.
    """

    has_single_form = True

    def __init__(
        self,
        *,
        m: Draws = 5,
        neighbours: Count = 10,
        fewest: Count = 2,
        most: Count = 20,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        self.m = m
        self.neighbours = neighbours
        self.fewest = fewest
        self.most = most
        self.clip = clip
        self.random_state = random_state

    @property
    def summary(self) -> str:  # type: ignore[override]
        count = self.neighbours if self.m == 1 else f"{self.fewest} to {self.most}"
        lead = f"Fills each gap with the median, or commonest category, of the {count} most similar training patients"
        return f"{lead} by Gower's distance{'' if self.m == 1 else ', taking another number for each draw'}."

    @property
    def holds_rows(self) -> bool:
        return True

    def check_loaded(self) -> None:
        require(min(getattr(self, "counts_", [1])) >= 1)
        super().check_loaded()

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        if self.fewest > self.most:
            raise InputError(f"GowerImputer was given fewest={self.fewest}, above most={self.most}. Swap them.")
        spread = np.rint(np.linspace(self.fewest, self.most, self.m))
        self.counts_ = [int(count) for count in (spread if self.m > 1 else [self.neighbours])]
        self.typical_ = typical_values(values, self.layout_, median=True)
        span = self.layout_.high - self.layout_.low
        self.scale_ = np.where(self.layout_.nominal, 1.0, np.where(span > 0, span, np.inf))
        self.donors_ = donor_pool(values)
        return self._fill_from(values, self.counts_)

    def fill_matrix(self, values: np.ndarray, draws: int | None = None, steady: bool = False) -> list[np.ndarray]:
        # One search serves every draw.
        return [self._finish(values, filled) for filled in self._fill_from(values, self.counts_[:draws])]

    def nearest(self, values: np.ndarray, count: int) -> Neighbours:
        """The `count` rows of `donors_` that are nearest for each gap of a matrix, and their distances."""
        queries, donors = ((side - self.layout_.low) / self.scale_ for side in (values, self.donors_))
        return Neighbours.search(queries, donors, np.ones(len(self.scale_)), count, squared=False)

    def _fill_from(self, values: np.ndarray, counts: list[int]) -> list[np.ndarray]:
        draws = [np.where(np.isnan(values), self.typical_, values) for _ in counts]
        neighbours = self.nearest(values, max(counts))
        for filled, count in zip(draws, counts, strict=True):
            neighbours.fill(filled, self.donors_, count, self.layout_.levels, row_medians, commonest)
        return draws
