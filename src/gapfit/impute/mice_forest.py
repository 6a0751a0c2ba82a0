"""Multiple imputation by random forests."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.impute.chained import Target
from gapfit.impute.forests import ForestChain
from gapfit.impute.tables import BinnedTable
from gapfit.kernels.donors import group_by_leaf, match_leaves
from gapfit.learn.trees import Growth, Trees
from gapfit.registry import Count
from gapfit.storable import Storable


@dataclass(frozen=True)
class LeafMatching(Storable):
    """One column's observed values, grouped by leaf and sorted within it, unlinked from the other columns."""

    trees: Trees
    starts: np.ndarray
    distinct: np.ndarray
    donor_codes: np.ndarray

    def fill(self, table: BinnedTable, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        trees = self.trees
        places = match_leaves(trees.nodes, trees.roots, self.starts, table.bins, rows, uniforms)
        return self.distinct[self.donor_codes[places]]


class MICEForestImputer(ForestChain):
    """Chained equations that copy the value of a patient in the same leaf of a random tree (Doove et al. 2014)."""

    summary = "Multiple imputation that borrows real values from patients whom a random forest finds alike."

    def __init__(
        self,
        *,
        m: Count = 5,
        sweeps: Count = 5,
        trees: Count = 10,
        min_leaf: Count = 5,
        steady_risks: bool = True,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        self.m = m
        self.sweeps = sweeps
        self.trees = trees
        self.min_leaf = min_leaf
        self.steady_risks = steady_risks
        self.clip = clip
        self.random_state = random_state

    def _fit_column(self, table: BinnedTable, target: Target, previous: Any, rng: np.random.Generator) -> LeafMatching:
        trees = self._grow(table, target, Growth(self.trees, self.min_leaf), rng)
        distinct, codes = np.unique(table.columns[target.index].take(target.observed), return_inverse=True)
        codes = codes.astype(np.min_scalar_type(len(distinct)))
        order = codes.argsort(kind="stable")
        members, starts = group_by_leaf(trees.nodes, trees.roots, table.bins, target.observed[order])
        return LeafMatching(trees, starts, distinct, codes[order][members])
