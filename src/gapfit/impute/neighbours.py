"""The search that the two neighbour imputers share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gapfit.kernels.neighbours import nearest_donors
from gapfit.threads import in_blocks

MOST_DONORS = 20_000
_FEWEST_FOR_A_COLUMN = 1_000
_TERMS_A_BLOCK = 50_000_000
"""Differences between a query's cell and a donor's: some milliseconds' work."""

Summary = Callable[[np.ndarray], np.ndarray]
"""One value from each row of neighbours' values, which ends in NaN where they run out."""


@dataclass(frozen=True)
class Neighbours:
    """For each gap, row by row, the nearest donors that have its column."""

    rows: np.ndarray
    columns: np.ndarray
    found: np.ndarray
    """Gaps x neighbours: the donors' rows, nearest first, and -1 where they run out."""
    distances: np.ndarray

    @classmethod
    def search(
        cls, queries: np.ndarray, donors: np.ndarray, caps: np.ndarray, count: int, squared: bool
    ) -> "Neighbours":
        """`queries` and `donors` are scaled rows, in the precision of `caps`, which limit each column's term."""
        gaps = np.isnan(queries)
        rows, columns = np.divmod(np.flatnonzero(gaps), gaps.shape[1])
        starts = np.concatenate([[0], np.cumsum(gaps.sum(axis=1))])
        found = np.full((len(rows), min(count, len(donors))), -1)
        distances = np.full(found.shape, np.inf, dtype=caps.dtype)
        queries, donors = (np.array(side, dtype=caps.dtype, order="C") for side in (queries, donors.T))

        def compare(block: slice) -> None:
            nearest_donors(queries[block], donors, caps, squared, starts[block.start :], columns, distances, found)

        in_blocks(compare, len(queries), max(_TERMS_A_BLOCK // donors.size, 128))
        return cls(rows, columns, found, distances)

    def fill(
        self, filled: np.ndarray, donors: np.ndarray, count: int, levels: np.ndarray, average: Summary, vote: Summary
    ) -> None:
        """Give each gap that has a donor the `average` of the nearest `count` or, in a category, their `vote`."""

        def fill_block(block: slice) -> None:
            rows, columns, found = self.rows[block], self.columns[block], self.found[block, :count]
            theirs = np.where(found >= 0, donors.take(found * donors.shape[1] + columns[:, None]), np.nan)
            for summary, own in (average, levels[columns] == 0), (vote, levels[columns] > 0):
                if len(gaps := np.flatnonzero(own & (found[:, 0] >= 0))):
                    filled[rows[gaps], columns[gaps]] = summary(theirs.take(gaps, axis=0))

        in_blocks(fill_block, len(self.rows))


def donor_pool(values: np.ndarray) -> np.ndarray:
    """Rows to serve as donors, shuffled: ties go to the earlier donor, and files are often sorted by outcome or site.

    Every row is compared with every donor, so a large table gives a sample, topped up for seldom observed columns.
    """
    order = np.random.default_rng(0).permutation(len(values))
    kept = np.arange(len(values)) < MOST_DONORS
    for seen in ~np.isnan(values).T if len(values) > MOST_DONORS else []:
        kept[np.flatnonzero(seen[order])[:_FEWEST_FOR_A_COLUMN]] = True
    return values[order[kept]]


def commonest(levels: np.ndarray) -> np.ndarray:
    """The commonest in each row, where NaN has no vote. A tie goes to the earlier, so that no level is favoured."""
    votes = sum(levels == voter[:, None] for voter in levels.T)
    return levels[np.arange(len(levels)), np.argmax(votes, axis=1)]
