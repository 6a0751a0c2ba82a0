"""Multiple imputation by random forests."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gapfit.impute.chained import ColumnModel, Target
from gapfit.impute.forests import ForestChain, within_limit
from gapfit.impute.pmm import Matching
from gapfit.impute.tables import BinnedTable
from gapfit.kernels.donors import group_by_leaf, match_leaves
from gapfit.learn.trees import Growth, Trees
from gapfit.registry import Count, Draws, Sweeps, TreeCount
from gapfit.storable import Storable, require, require_indices


@dataclass(frozen=True)
class LeafMatching(Storable):
    """One column's observed values, grouped by leaf and sorted within it, unlinked from the other columns."""

    trees: Trees
    starts: np.ndarray
    distinct: np.ndarray
    donor_codes: np.ndarray

    def check_loaded(self) -> None:
        require(isinstance(self.trees, Trees) and np.isfinite(self.distinct).all())
        require_indices(self.donor_codes, 0, len(self.distinct))
        require_indices(self.starts, 0, len(self.donor_codes) + 1)
        require((self.starts[1:] > self.starts[:-1])[self.trees.nodes[:, 0] == -1].all())

    def fill(self, table: BinnedTable, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        trees = self.trees
        require(len(table.bins) >= trees.width)
        places = match_leaves(trees.nodes, trees.roots, self.starts, table.bins, rows, uniforms)
        return self.distinct[self.donor_codes[places]]


@dataclass(frozen=True)
class ForestMeanMatching(Matching):
    """Matching on a forest's prediction, which for the donors is out of bag."""

    trees: Trees

    def fill(self, table: BinnedTable, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        return self.matched(self.trees.predict(table.bins, rows), uniforms)


class MICEForestImputer(ForestChain):
    """Chained equations that copy the value of a patient in the same leaf of a random tree (Doove et al. 2014).

    With `donors`, they copy from one of that many patients whose predicted value is nearest. Donors are predicted
    by the trees that did not see them, or each would be matched on its own value and the draws would be too
    narrow. Unordered categories have no mean, and are still drawn from the leaves. With `screen`, each forest takes
    mostly the columns that seem related to its own, so that associations survive to be estimated.
    """

    donors: int | None = None

    @property
    def summary(self) -> str:  # type: ignore[override]
        alike = "whom a random forest finds alike" if self.donors is None else "with a similar random-forest prediction"
        return f"Multiple imputation that borrows real values from patients {alike}."

    def __init__(
        self,
        *,
        m: Draws = 5,
        sweeps: Sweeps = 5,
        trees: TreeCount = 10,
        min_leaf: Count = 5,
        donors: Count | None = None,
        screen: bool = False,
        steady_risks: bool = True,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        self.m = m
        self.sweeps = sweeps
        self.trees = trees
        self.min_leaf = min_leaf
        self.donors = donors
        self.screen = screen
        self.steady_risks = steady_risks
        self.clip = clip
        self.random_state = random_state

    def _fit_column(self, table: BinnedTable, target: Target, previous: Any, rng: np.random.Generator) -> ColumnModel:
        target = within_limit(target, rng)
        growth, values = Growth(self.trees, self.min_leaf), table.columns[target.index].take(target.observed)
        if self.donors is not None and not self.layout_.nominal[target.index]:
            trees, means = self._grow(table, replace(target, levels=0), growth, rng, out_of_bag=True)
            # A row that every tree saw has no prediction, and sorts last.
            if len(order := means.argsort()[: np.count_nonzero(~np.isnan(means))]):
                return ForestMeanMatching(means[order], values[order], min(int(self.donors), len(order)), trees)
        trees, _ = self._grow(table, target, growth, rng)
        distinct, codes = np.unique(values, return_inverse=True)
        codes = codes.astype(np.min_scalar_type(len(distinct)))
        order = codes.argsort(kind="stable")
        members, starts = group_by_leaf(trees.nodes, trees.roots, table.bins, target.observed[order])
        return LeafMatching(trees, starts, distinct, codes[order][members])
