"""Loops over follow-up. `cause` is 0 for censoring, 1 for the event and 2 for a competing one.

`order` lists the rows by rising time, and `group` holds integers in [0, n_groups). Where they tie, events come
before censorings.
"""

import numpy as np

from gapfit.kernels.compile import helper, kernel


@helper
def _end_of_moment(time: np.ndarray, order: np.ndarray, start: int) -> int:
    stop = start + 1
    while stop < len(order) and time[order[stop]] == time[order[start]]:
        stop += 1
    return stop


@kernel
def inverse_censoring(
    time: np.ndarray, cause: np.ndarray, order: np.ndarray, horizon: float, group: np.ndarray, n_groups: int
) -> np.ndarray:
    """One over each row's Kaplan-Meier chance, in its group, of being followed until its state was known.

    Rows censored at or before the horizon get zero.
    """
    weight, at_risk, current = np.zeros(len(time)), np.zeros(n_groups), np.zeros(n_groups)
    for i in range(len(time)):
        at_risk[group[i]] += 1.0
        current[group[i]] = 1.0
    start = 0
    while start < len(order) and time[order[start]] <= horizon:
        stop = _end_of_moment(time, order, start)
        for k in range(start, stop):
            i = order[k]
            if cause[i] != 0:
                weight[i] = current[group[i]]
                at_risk[group[i]] -= 1.0
        for k in range(start, stop):
            i = order[k]
            if cause[i] == 0:
                current[group[i]] *= at_risk[group[i]] / (at_risk[group[i]] - 1.0)
                at_risk[group[i]] -= 1.0
        start = stop
    for k in range(start, len(order)):
        weight[order[k]] = current[group[order[k]]]
    return weight


@helper
def _add(tree: np.ndarray, base: int, size: int, rank: int, amount: float) -> None:
    """Add at `rank`, from 1, of the Fenwick tree in tree[base + 1 : base + size + 1]."""
    while rank <= size:
        tree[base + rank] += amount
        rank += rank & -rank


@helper
def _up_to(tree: np.ndarray, base: int, rank: int) -> float:
    total = 0.0
    while rank > 0:
        total += tree[base + rank]
        rank -= rank & -rank
    return total


@kernel
def timed_concordance(
    time: np.ndarray,
    cause: np.ndarray,
    order: np.ndarray,
    horizon: float,
    scores: np.ndarray,
    weight: np.ndarray,
    group: np.ndarray,
    n_groups: int,
) -> float:
    """Weighted share of a group's comparable pairs in which the event scores higher; NaN with no pair.

    `scores` ascend. An event by the horizon pairs with each row still followed, at its own weight squared, and
    with each competing event so far, at the product of their weights.
    """
    rank, size = np.zeros(len(time), np.int64), np.zeros(n_groups, np.int64)
    base, latest = np.zeros(n_groups, np.int64), np.zeros(n_groups)
    for i in range(len(time)):
        if size[group[i]] == 0 or scores[i] != latest[group[i]]:
            size[group[i]] += 1
            latest[group[i]] = scores[i]
        rank[i] = size[group[i]]
    for g in range(1, n_groups):
        base[g] = base[g - 1] + size[g - 1]

    followed, competed = np.zeros(len(time) + 1), np.zeros(len(time) + 1)
    for i in range(len(time)):
        _add(followed, base[group[i]], size[group[i]], rank[i], 1.0)
    twice_won = pairs = 0.0
    start = 0
    while start < len(order) and time[order[start]] <= horizon:
        stop = _end_of_moment(time, order, start)
        for k in range(start, stop):
            i, g = order[k], group[order[k]]
            if cause[i] != 0:
                _add(followed, base[g], size[g], rank[i], -1.0)
            if cause[i] == 2:
                _add(competed, base[g], size[g], rank[i], weight[i])
        for k in range(start, stop):
            i, g = order[k], group[order[k]]
            if cause[i] == 1:
                for tree, pair in ((followed, weight[i] * weight[i]), (competed, weight[i])):
                    twice_won += pair * (_up_to(tree, base[g], rank[i] - 1) + _up_to(tree, base[g], rank[i]))
                    pairs += pair * _up_to(tree, base[g], size[g])
        for k in range(start, stop):
            i, g = order[k], group[order[k]]
            if cause[i] == 0:
                _add(followed, base[g], size[g], rank[i], -1.0)
        start = stop
    return twice_won / (2.0 * pairs)
