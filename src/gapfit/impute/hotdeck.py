"""A sequential hot deck."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from gapfit.data.schema import Layout
from gapfit.impute.base import Imputer
from gapfit.impute.coordinates import Coordinates
from gapfit.impute.noise import Noise, noise_by_content, noise_by_number
from gapfit.kernels.donors import copy_preceding
from gapfit.registry import Count, Draws
from gapfit.seeds import derive_seed
from gapfit.threads import in_threads

Ranks = Callable[[int], np.ndarray]
"""For a column, the rank of each donor and then of each row to fill: from 1, alike if equal, and 0 for a gap."""


class HotDeckImputer(Imputer):
    """Sort the training rows, ties at random, and copy from the nearest preceding row that has the value.

    With `m=1` it sorts on the first `sort_columns` columns together; otherwise draw j sorts on column j. Numbers
    come before categories, each from the most important: by the ranking given, or else by how closely they are
    related to the other columns. A row is placed by the sort columns that it has, or by another that it has,
    if possible one that no other draw uses. With more draws than columns, the columns are used again in the other
    direction. The fitted imputer keeps the training rows.
    """

    has_single_form = True
    uses_ranking = True
    _clips_itself = True
    stride_ = 1
    """How far on a row's next sort column is. Were it the next draw's, the two would copy from the same donor."""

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

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        layout = self.layout_
        ranking = _by_association(values, layout) if self.ranking_ is None else self.ranking_
        varying = [int(j) for j in ranking if layout.low[j] < layout.high[j]]
        self.keys_ = sorted(varying, key=lambda j: bool(layout.levels[j]))
        self.seed_, self.donors_, self.stride_ = seed, values.copy(), int(self.m)
        numbers, ranks = np.arange(len(values)), _ranker(values, None)

        def deal(draw: int) -> np.ndarray:
            return self._deal(values, draw, noise_by_number(numbers, derive_seed(seed, "training", draw)), ranks)

        return in_threads(deal, range(self.m), values.size)

    def fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        noise = noise_by_content(values, derive_seed(self.seed_, "new", draw))
        return self._deal(values, draw, noise, _ranker(self.donors_, values))

    def _deal(self, values: np.ndarray, draw: int, noise: Noise, ranks: Ranks) -> np.ndarray:
        """The rows to fill are numbered on from the donors, and sorted among them."""
        filled, count = np.array(values, dtype=float, order="C"), len(self.donors_)
        rounds, lead = divmod(draw, max(len(self.keys_), 1))
        keys, direction = self.keys_[lead:] + self.keys_[:lead], (-1) ** rounds
        keys = [keys[place] for place in sorted(range(len(keys)), key=lambda place: place % self.stride_)]
        donor_ties = np.random.default_rng(derive_seed(self.seed_, "ties", draw)).random(count)
        shuffled = np.concatenate([donor_ties, noise(np.arange(len(values)), 0)]).argsort()
        for own, takers in _by_sort_columns(values, keys, self.sort_columns if self.m == 1 else 1):
            present = np.zeros(len(shuffled), dtype=bool)
            present[count + takers] = True
            # A value that was never observed together with the leading sort column falls to the next, then to chance.
            for first in range(len(own) + 1):
                present[:count] = ranks(own[first])[:count] != 0 if own[first:] else True
                order = shuffled.compress(present.take(shuffled))
                for key in reversed(own[first:]):
                    order = _sorted_by(order, ranks(key), direction)
                if not copy_preceding(self.donors_, order, filled):
                    break
        return filled


def _ranker(donors: np.ndarray, new: np.ndarray | None) -> Ranks:
    """Without `new` rows, the donors themselves are to be filled."""

    @cache
    def ranks(column: int) -> np.ndarray:
        cells = donors[:, column] if new is None else np.concatenate([donors[:, column], new[:, column]])
        # As NaN, gaps would slow the sort severalfold.
        order = (cells := np.fmax(cells, -np.inf)).argsort()
        ascending, found = np.concatenate([[-np.inf], cells.take(order)]), np.empty(len(cells), dtype=np.int32)
        found[order] = (ascending[1:] != ascending[:-1]).cumsum()
        return np.concatenate([found, found]) if new is None else found

    return ranks


def _sorted_by(rows: np.ndarray, ranks: np.ndarray, direction: int) -> np.ndarray:
    """A stable sort, with gaps last. Whole numbers that carry their own place sort fastest."""
    keys = (direction * ranks.take(rows) - 1) & (2**31 - 1)
    return rows.take(np.sort(keys.astype(np.int64) << 32 | np.arange(len(rows))) & (2**32 - 1))


def _by_sort_columns(values: np.ndarray, keys: list[int], together: int) -> Iterator[tuple[list[int], np.ndarray]]:
    """Rows that share a sort, and its columns: those of the first `together` keys that they have, or else the next."""
    waiting: list[tuple[int, list[int], np.ndarray]] = [(0, [], np.arange(len(values)))]
    while waiting:
        place, own, rows = waiting.pop()
        if place == len(keys) or (own and place >= together):
            yield own, rows
            continue
        lacks = np.isnan(values[:, keys[place]][rows])
        parts = (own, rows.compress(lacks)), ([*own, keys[place]], rows.compress(~lacks))
        waiting += [(place + 1, *part) for part in parts if len(part[1])]


def _by_association(values: np.ndarray, layout: Layout) -> np.ndarray:
    """Columns by their mean squared correlation with the others. Gaps count as the mean, and so against them."""
    coordinates = Coordinates.learn(values, layout)
    coded, owners = coordinates.encode(values), coordinates.owners
    coded = np.where(np.isnan(coded), 0.0, coded)
    strength = np.sum(np.square(coded.T @ coded) * (owners[:, None] != owners), axis=1)
    widths = np.bincount(owners, minlength=values.shape[1])
    return np.argsort(-np.bincount(owners, strength, len(widths)) / np.maximum(widths, 1), kind="stable")
