"""What the two forest imputers share."""

from dataclasses import replace

import numpy as np

from gapfit.impute.chained import ChainedImputer, Target
from gapfit.impute.screening import draw_columns
from gapfit.impute.tables import BinnedTable
from gapfit.learn.trees import Binning, Growth, Trees, grow_trees

MOST_FOREST_ROWS = 100_000
_FEWEST_TRIED = 4


def within_limit(target: Target, rng: np.random.Generator) -> Target:
    """The target with a sample of its observed rows, if the forests of all would not fit in memory."""
    if len(target.observed) <= MOST_FOREST_ROWS:
        return target
    return replace(target, observed=np.sort(rng.choice(target.observed, MOST_FOREST_ROWS, replace=False)))


class ForestChain(ChainedImputer):
    """Chained equations whose column models are random forests."""

    screen = False

    def _learn_coding(self, values: np.ndarray) -> Binning:
        return Binning.learn(values, self.layout_)

    def _table(self, values: np.ndarray, training: bool) -> BinnedTable:
        return BinnedTable(values, self.coding_)

    def _grow(
        self, table: BinnedTable, target: Target, growth: Growth, rng: np.random.Generator, out_of_bag: bool = False
    ) -> tuple[Trees, np.ndarray]:
        """The forest and, if asked for, each observed row's prediction by the trees that did not see its patient."""
        others = np.array([j for j in sorted(self.order_) if j != target.index], dtype=np.int64)
        if self.screen and len(others):
            tried = max(len(others) ** 0.5, _FEWEST_TRIED)
            seen = table.bins.take(target.observed, axis=1)
            others = draw_columns(seen, table.binning.nominal, target.index, others, rng)
            growth = replace(growth, column_share=min(tried / len(others), 1))
        return grow_trees(
            table.bins,
            table.binning.nominal,
            others,
            target.observed,
            table.columns[target.index],
            growth,
            int(rng.integers(2**62)),
            levels=target.levels,
            groups=self._groups[target.observed] if out_of_bag else None,
            out_of_bag=out_of_bag,
        )
