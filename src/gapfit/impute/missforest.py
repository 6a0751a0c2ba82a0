"""Best guesses from random forests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.impute.chained import Models, Target
from gapfit.impute.forests import ForestChain, within_limit
from gapfit.impute.simple import typical_values
from gapfit.impute.tables import BinnedTable, Table
from gapfit.learn.trees import Growth, Trees
from gapfit.registry import Count, Share, Sweeps, TreeCount
from gapfit.storable import Storable


@dataclass(frozen=True)
class ForestGuess(Storable):
    """A forest's mean for a number, or its likeliest level for a category."""

    trees: Trees
    is_category: bool

    def fill(self, table: BinnedTable, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        guess = self.trees.predict(table.bins, rows)
        return np.rint(guess) if self.is_category else guess


class MissForestImputer(ForestChain):
    """Start from means and modes, and refill each column from a forest (Stekhoven and Bühlmann 2012).

    It stops after `sweeps` sweeps, or sooner once neither numbers nor categories change less than in the
    sweep before, which is then the one kept. Changes are measured in SDs, so units do not matter.
    `min_leaf` is for numbers; a category's trees grow until they are pure. Each split tries `column_share` of
    the other columns, by default the square root of their number. As in R, a node in which none of them varies
    is a leaf.
    """

    summary = "Fills each gap with a random forest's best guess from the other columns."

    def __init__(
        self,
        *,
        trees: TreeCount = 100,
        sweeps: Sweeps = 5,
        stop_early: bool = True,
        min_leaf: Count = 5,
        column_share: Share | None = None,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        self.trees = trees
        self.sweeps = sweeps
        self.stop_early = stop_early
        self.min_leaf = min_leaf
        self.column_share = column_share
        self.clip = clip
        self.random_state = random_state

    def _learn_starts(self, values: np.ndarray) -> np.ndarray:
        return typical_values(values, self.layout_)[None]

    def _fit_column(self, table: BinnedTable, target: Target, previous: Any, rng: np.random.Generator) -> ForestGuess:
        # Persisting would split on noise in the numbers once the categories are used up.
        growth = Growth(self.trees, 1 if target.levels else self.min_leaf, None, self.column_share, persists=False)
        return ForestGuess(self._grow(table, within_limit(target, rng), growth, rng)[0], target.levels > 0)

    def _run(self, table: Table, models: Models, sweeps: Iterator[None]) -> tuple[Table, Models, int]:
        if not self.stop_early:
            return super()._run(table, models, sweeps)
        categories = self.layout_.levels > 0
        numbers = ~categories & (self.layout_.low < self.layout_.high)
        spread = table.columns[numbers].std(axis=1, keepdims=True)
        kept, kept_models, last_change = table.columns.copy(), models.copy(), np.full(2, np.inf)
        for done, _ in enumerate(sweeps):
            moved = table.columns - kept
            change = np.array([np.square(moved[numbers] / spread).sum(), np.count_nonzero(moved[categories])])
            if not (change < last_change).any():
                # New rows can have gaps in many columns at once, even where training rows had none.
                return self._table(kept.T, training=True), kept_models, max(done, 2)
            kept, kept_models, last_change = table.columns.copy(), models.copy(), change
        return table, models, self.sweeps
