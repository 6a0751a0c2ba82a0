"""Choosing the observed value that stands in for a missing one.

Each recipient's choice depends on its own entry of `uniforms`, and on no other recipient.
"""

import numpy as np

from gapfit.kernels.compile import helper, kernel
from gapfit.kernels.gaps import list_gaps
from gapfit.kernels.random import another_below
from gapfit.kernels.shapes import agree
from gapfit.kernels.trees import find_leaf, find_leaves


@helper
def _count_below(ascending: np.ndarray, value: float, inclusive: bool) -> int:
    low, size = 0, len(ascending) + 1
    while size > 1:
        half = size >> 1
        probe = ascending[np.uint64(low + half - 1)]
        low += half * ((probe < value) | (inclusive & (probe == value)))
        size -= half
    return low


@kernel
def match_means(donor_means: np.ndarray, means: np.ndarray, k: int, uniforms: np.ndarray) -> np.ndarray:
    """For each of `means`, the index of one of the k nearest `donor_means`.

    `donor_means` ascends, and 1 <= k <= its length. Ties are broken anew for each recipient, or a binary
    predictor would reuse the same few donors.
    """
    agree(1 <= k <= len(donor_means) and len(means) == len(uniforms))
    chosen = np.empty(len(means), np.int64)
    last = len(donor_means) - 1
    for i in range(len(means)):
        mean = means[i]
        above = _count_below(donor_means, mean, False)
        below, donor = above - 1, 0
        for _ in range(1 + int(uniforms[i] * k)):
            if above > last or (below >= 0 and mean - donor_means[below] < donor_means[above] - mean):
                donor, below = below, below - 1
            else:
                donor, above = above, above + 1
        matched = donor_means[donor]
        if (donor > 0 and donor_means[donor - 1] == matched) or (donor < last and donor_means[donor + 1] == matched):
            first = _count_below(donor_means, matched, False)
            donor = first + another_below(uniforms[i], _count_below(donor_means, matched, True) - first)
        chosen[i] = donor
    return chosen


@kernel
def group_by_leaf(
    nodes: np.ndarray, roots: np.ndarray, bins: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`members` and `starts`, such that members[starts[leaf]:starts[leaf + 1]] index the `rows` in a leaf."""
    leaves = np.empty((len(roots), len(rows)), np.int64)
    starts = np.zeros(len(nodes) + 2, np.int32)
    members = np.empty(leaves.size, np.int64)
    for tree in range(len(roots)):
        find_leaves(nodes, roots[tree], bins, rows, leaves[tree], members)
        for i in range(len(rows)):
            starts[leaves[tree, i] + 2] += 1
    for node in range(2, len(starts)):
        starts[node] += starts[node - 1]
    for tree in range(len(roots)):
        for i in range(len(rows)):
            members[starts[leaves[tree, i] + 1]] = i
            starts[leaves[tree, i] + 1] += 1
    return members, starts[:-1]


@kernel
def match_leaves(
    nodes: np.ndarray,
    roots: np.ndarray,
    starts: np.ndarray,
    bins: np.ndarray,
    rows: np.ndarray,
    uniforms: np.ndarray,
) -> np.ndarray:
    """For each row, the place in `members` of a random donor from the row's leaf in a random tree."""
    agree(len(starts) == len(nodes) + 1 and len(rows) == len(uniforms))
    chosen = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        leaf = find_leaf(nodes, roots[another_below(uniforms[i], len(roots))], bins, rows[i])
        chosen[i] = starts[leaf] + int(uniforms[i] * (starts[leaf + 1] - starts[leaf]))
    return chosen


@kernel
def copy_preceding(donors: np.ndarray, order: np.ndarray, filled: np.ndarray) -> int:
    """Fill gaps from the last donor in `order` that has the value, or else the first after; count those left.

    `order` lists rows of `donors`, and rows of `filled` numbered on from those. Each gap looks back only as far
    as its column's last gap, so a seldom observed column costs no more than one pass.
    """
    count, width = donors.shape
    agree(width == filled.shape[1])
    deck, dealt = np.empty(len(order) + 1, np.int64), 0
    takers, places, waiting = np.empty(len(order) + 1, np.int64), np.empty(len(order) + 1, np.int64), 0
    for row in order:
        deck[dealt], takers[waiting], places[waiting] = row, row - count, dealt
        dealt, waiting = dealt + (row < count), waiting + (row >= count)
    offered, searched, gaps = np.empty(width), np.empty(width, np.int64), np.empty(width, np.int64)
    for j in range(width):
        offered[j], searched[j] = np.nan, 0
        while searched[j] < dealt and offered[j] != offered[j]:
            offered[j] = donors[deck[searched[j]], j]
            searched[j] += 1
    left = 0
    for taker in range(waiting):
        row, place = np.uint64(takers[taker]), places[taker]
        for gap in range(list_gaps(filled, row, gaps)):
            column, back = np.uint64(gaps[gap]), place - 1
            while back >= searched[column]:
                value = donors[np.uint64(deck[np.uint64(back)]), column]
                if value == value:
                    offered[column] = value
                    break
                back -= 1
            searched[column], filled[row, column] = max(place, searched[column]), offered[column]
            left += offered[column] != offered[column]
    return left
