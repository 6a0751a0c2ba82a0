"""Random forests on binned columns, for learners and imputers alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gapfit.data.limits import MOST_LEVELS
from gapfit.data.schema import Layout
from gapfit.errors import InputError
from gapfit.kernels.trees import MOST_COLUMNS, MOST_EDGES, grow_forest, tally_leaves, write_bins
from gapfit.seeds import derive_seed
from gapfit.storable import Storable, require, require_indices
from gapfit.threads import in_blocks, in_threads

MOST_NODES = 1_000_000_000
_MOST_BATCHES, _CELLS_FOR_BATCHES = 16, 15_000
_ROWS_A_BATCH = 10_000
"""Summed over its trees: some milliseconds' work."""
_ROWS_A_WALK = 2_000


@dataclass(frozen=True)
class Binning(Storable):
    """Cut points that turn each column into one byte. They lie between observed values, never on them."""

    edges: np.ndarray
    nominal: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, layout: Layout) -> "Binning":
        if values.shape[1] > MOST_COLUMNS:
            raise InputError(f"Forests take up to {MOST_COLUMNS:,} columns, not {values.shape[1]:,}. Drop some.")
        edges = np.full((values.shape[1], MOST_EDGES), np.inf)
        for j, column in enumerate(np.sort(values.T, axis=1)):
            # Steps are where the sorted values rise; gaps sort last and never rise.
            steps = np.flatnonzero(column[1:] > column[:-1])
            if len(steps) > MOST_EDGES:
                quantiles = np.linspace(0, steps[-1], MOST_EDGES + 2)[1:-1]
                keep = slice(MOST_EDGES) if layout.nominal[j] else np.unique(np.searchsorted(steps, quantiles))
                steps = steps[keep]
            edges[j, : len(steps)] = column[steps] / 2 + column[steps + 1] / 2
        return cls(edges, layout.nominal)

    def bins(self, values: np.ndarray) -> np.ndarray:
        """Complete rows as bytes, columns x rows."""
        bins, rows = np.empty(values.shape[::-1], dtype=np.uint8), np.arange(len(values))
        for j, column in enumerate(np.array(values.T, order="C")):
            write_bins(column, self.edges[j], rows, bins[j])
        return bins


@dataclass(frozen=True)
class Growth:
    """How a forest is grown."""

    trees: int
    min_leaf: int = 1
    max_depth: int | None = None
    column_share: float | None = None
    """The share of columns tried at each split; None is the square root of their number."""
    persists: bool = True
    """Whether more are tried if none of those varies, as in scikit-learn. In R the node becomes a leaf."""


@dataclass(frozen=True)
class Trees(Storable):
    """A fitted forest. With more than two classes its trees vote; otherwise their means are averaged."""

    nodes: np.ndarray
    roots: np.ndarray
    classes: int
    low: float
    span: float
    width: int = 0
    """How many columns its splits reach. Only a loaded forest needs to know."""

    def check_loaded(self) -> None:
        require(self.nodes.dtype == np.int32 and self.nodes.shape[1:] == (2,) and len(self.roots))
        require(self.classes == 0 or 2 < self.classes <= MOST_LEVELS + 1)
        require_indices(self.roots, 0, len(self.nodes))
        rules, children = self.nodes.T
        splits, leaves = np.flatnonzero(rules != -1), children[rules == -1].view(np.float32)
        # Children follow their parent, so every walk ends.
        require(rules.min() >= -1 and ((children[splits] > splits) & (children[splits] < len(rules) - 1)).all())
        require(((leaves >= 0) & (leaves < (self.classes or 2))).all())
        object.__setattr__(self, "width", int(rules.max() >> 16) + 1)

    def predict(self, bins: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, the mean of the target, or the class with most votes."""
        shares = self.shares(bins, rows)
        return shares.argmax(axis=1).astype(float) if self.classes else self.low + self.span * shares[:, 0]

    def shares(self, bins: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Rows x classes: each class's share of the votes. Without classes, one column: the mean from 0 to 1."""
        require(len(bins) >= self.width)
        tally = np.zeros((len(rows), max(self.classes, 1)))
        in_blocks(
            lambda own: tally_leaves(self.nodes, self.roots, bins, rows[own], tally[own]), len(rows), _ROWS_A_WALK
        )
        return tally / len(self.roots)


def grow_trees(
    bins: np.ndarray,
    nominal: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    target: np.ndarray,
    growth: Growth,
    seed: int,
    *,
    levels: int = 0,
    groups: np.ndarray | None = None,
    out_of_bag: bool = False,
) -> tuple[Trees, np.ndarray]:
    """Grow a forest for target[rows] from `columns`. `levels` is 0 for a number.

    With `groups`, whole groups enter or leave each bootstrap sample. With `out_of_bag`, the second result is
    each row's prediction by the trees that did not see it (NaN if all did); without, it is empty. With more than
    two levels, a row's prediction is each class's share of the votes.
    """
    classes = int(levels) if levels > 2 else 0
    seen = target[rows]
    low, span = (0.0, 1.0) if classes else (float(seen.min()), float(np.ptp(seen)) or 1.0)
    depth = len(rows) if growth.max_depth is None else growth.max_depth
    units = np.arange(len(rows)) if groups is None else np.unique(groups, return_inverse=True)[1]
    # Room for the largest trees possible: pages that stay unwritten cost nothing.
    heaviest = len(rows) if groups is None else int(units.max() + 1) * int(np.bincount(units).max())
    room = 2 * min(len(rows), heaviest // int(growth.min_leaf) + 1, 2 ** min(int(depth), 31))
    if int(growth.trees) * room > MOST_NODES:
        raise InputError(
            f"{growth.trees:,} trees on {len(rows):,} rows could have over {MOST_NODES:,} nodes, the most that "
            "gapfit grows. Ask for fewer trees, or a larger min_leaf."
        )
    tried = max(1, int(len(columns) * growth.column_share if growth.column_share else len(columns) ** 0.5))
    given = bins, nominal, columns, rows, units, (target - low) / span, bool(classes)
    limits = tried, len(columns) if growth.persists else tried, int(growth.min_leaf), int(depth)

    def grow(batch: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        trees, own_seed = batch
        nodes, roots = np.empty((trees * room, 2), dtype=np.int32), np.empty(trees, dtype=np.int64)
        unseen = np.zeros((len(rows) if out_of_bag else 0, max(classes, 1) + 1))
        used = grow_forest(*given, *limits, own_seed, nodes, roots, unseen)
        return nodes[:used], roots, unseen

    batches = _batches(int(growth.trees), len(rows), len(columns), seed)
    nodes, roots, tallies = zip(*in_threads(grow, batches), strict=True)
    unseen = sum(tallies[1:], tallies[0])
    with np.errstate(invalid="ignore"):
        held_out = unseen[:, :-1] / unseen[:, -1:] if classes else low + span * unseen[:, 0] / unseen[:, 1]
    return Trees(*_end_to_end(nodes, roots), classes, low, span), held_out


def _batches(trees: int, rows: int, columns: int, seed: int) -> list[tuple[int, int]]:
    """The number of trees and the seed of each part of a forest that a thread can grow alone."""
    count = min(trees, trees * rows // _ROWS_A_BATCH, _MOST_BATCHES) // 2 * 2
    if not count or rows * columns < _CELLS_FOR_BATCHES:
        return [(trees, seed)]
    return [((trees + batch) // count, derive_seed(seed, batch)) for batch in range(count)]


def _end_to_end(nodes: Sequence[np.ndarray], roots: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Several forests' nodes and roots as one's."""
    start = 0
    for before, own, own_roots in zip(nodes, nodes[1:], roots[1:], strict=False):
        start += len(before)
        own[:, 1] += (own[:, 0] != -1) * np.int32(start)
        own_roots += start
    return np.concatenate(nodes), np.concatenate(roots)
