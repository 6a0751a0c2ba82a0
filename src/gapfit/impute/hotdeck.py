"""A sequential hot deck."""

from typing import Any

import numpy as np

from gapfit.data.schema import Layout
from gapfit.impute.base import Imputer
from gapfit.impute.coordinates import Coordinates
from gapfit.impute.noise import Noise, noise_by_content, noise_by_number
from gapfit.registry import Count, Draws
from gapfit.seeds import derive_seed


class HotDeckImputer(Imputer):
    """Sort the training rows, ties at random, and copy from the nearest preceding row that has the value.

    With `m=1` it sorts on the first `sort_columns` columns together; otherwise draw j sorts on column j. Numbers
    come before categories, each from the most important: by the ranking given, or else by how closely they are
    related to the other columns. A row is placed by the sort columns that it has, or by the next one that it
    has. With more draws than columns, the columns are used again in the other direction. The fitted imputer
    keeps the training rows.
    """

    has_single_form = True
    uses_ranking = True

    def __init__(self, *, m: Draws = 5, sort_columns: Count = 5, clip: bool = True, random_state: Any = None) -> None:
        self.m = m
        self.sort_columns = sort_columns
        self.clip = clip
        self.random_state = random_state

    @property
    def summary(self) -> str:  # type: ignore[override]
        keys = f"up to {self.sort_columns} important columns" if self.m == 1 else "another important column each draw"
        return (
            f"Sorts the training patients on {keys}, and copies each missing value from the patient before (hot deck)."
        )

    @property
    def holds_rows(self) -> bool:
        return True

    def _fit(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        layout = self.layout_
        ranking = _by_association(values, layout) if self.ranking_ is None else self.ranking_
        varying = [int(j) for j in ranking if layout.low[j] < layout.high[j]]
        self.keys_ = sorted(varying, key=lambda j: bool(layout.levels[j]))
        self.seed_, self.donors_ = seed, values.copy()
        noises = (
            noise_by_number(np.arange(len(values)), derive_seed(seed, "training", draw)) for draw in range(self.m)
        )
        return [self._deal(values, draw, noise) for draw, noise in enumerate(noises)]

    def _fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        return self._deal(values, draw, noise_by_content(values, derive_seed(self.seed_, "new", draw)))

    def _deal(self, values: np.ndarray, draw: int, noise: Noise) -> np.ndarray:
        filled, gaps = values.copy(), np.isnan(values)
        keys = np.roll(np.array(self.keys_, dtype=np.intp), -draw)
        direction = (-1) ** (draw // max(len(keys), 1))
        rows = np.flatnonzero(gaps.any(axis=1))
        has = ~gaps[np.ix_(rows, keys)]
        used = has & (has.cumsum(axis=1) == 1)
        if self.m == 1:
            used[:, : self.sort_columns] = has[:, : self.sort_columns]
        donor_ties = np.random.default_rng(derive_seed(self.seed_, "ties", draw)).random(len(self.donors_))

        # Rows with the same sort columns share one sort. The ones keep a row's bytes from being empty.
        patterns = np.packbits(np.c_[used, np.ones(len(rows), dtype=bool)], axis=1).copy(order="C")
        _, examples, alike = np.unique(
            patterns.view(f"V{patterns.shape[1]}")[:, 0], return_index=True, return_inverse=True
        )
        for pattern, example in enumerate(examples):
            own, takers = keys[used[example]], rows[alike == pattern]
            ties = np.concatenate([donor_ties, noise(takers, 0)])
            # A value that was never observed together with the leading sort column falls to the next, then to chance.
            for first in range(len(own) + 1):
                if np.isnan(filled[takers]).any():
                    filled[takers] = _copy_preceding(self.donors_, filled[takers], own[first:], direction, ties)
        return filled


def _copy_preceding(
    donors: np.ndarray, takers: np.ndarray, keys: np.ndarray, direction: int, ties: np.ndarray
) -> np.ndarray:
    """`takers`, filled from the last donor before each that has the value and the first key, or the first after."""
    sorted_on = direction * np.vstack([donors[:, keys], takers[:, keys]])
    order = np.lexsort((ties, *sorted_on.T[::-1]))
    is_donor = order < len(donors)
    donors_before = np.empty(len(takers), dtype=np.intp)
    donors_before[order[~is_donor] - len(donors)] = is_donor.cumsum()[~is_donor]
    deck = order[is_donor]
    deck = deck[~np.isnan(sorted_on[deck, :1]).any(axis=1)]

    filled, gaps = takers.copy(), np.isnan(takers)
    for j in np.flatnonzero(gaps.any(axis=0)):
        offered = donors[:, j].take(deck)
        if len(places := np.flatnonzero(~np.isnan(offered))):
            preceding = np.searchsorted(places, donors_before[gaps[:, j]]) - 1
            filled[gaps[:, j], j] = offered[places[np.maximum(preceding, 0)]]
    return filled


def _by_association(values: np.ndarray, layout: Layout) -> np.ndarray:
    """Columns by their mean squared correlation with the others. Gaps count as the mean, and so against them."""
    coordinates = Coordinates.learn(values, layout)
    coded, owners = np.nan_to_num(coordinates.encode(values)), coordinates.owners
    strength = np.sum(np.square(coded.T @ coded) * (owners[:, None] != owners), axis=1)
    widths = np.bincount(owners, minlength=values.shape[1])
    return np.argsort(-np.bincount(owners, strength, len(widths)) / np.maximum(widths, 1), kind="stable")
