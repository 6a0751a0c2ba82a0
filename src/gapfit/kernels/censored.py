"""Loops over follow-up. `cause` is 0 for censoring, 1 for the event and 2 for a competing one.

`order` lists the rows by rising time, and `group` holds integers in [0, n_groups). Where they tie, events come
before censorings. `ends` are the ascending ends of periods of follow-up, the last of which is the horizon.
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
def censoring_trend(
    time: np.ndarray,
    cause: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
    group: np.ndarray,
    n_groups: int,
    score: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Groups x periods: the log-rank statistic for a trend of censoring with `score`, and its variance."""
    trend, variance = np.zeros((n_groups, len(ends))), np.zeros((n_groups, len(ends)))
    lost, rows, total, squares = np.zeros(n_groups), np.zeros(n_groups), np.zeros(n_groups), np.zeros(n_groups)
    # From the longest follow-up back, so that rows only ever join those at risk.
    stop, period = len(order), len(ends) - 1
    while stop > 0:
        start = stop - 1
        while start > 0 and time[order[start - 1]] == time[order[start]]:
            start -= 1
        while period > 0 and time[order[start]] <= ends[period - 1]:
            period -= 1
        for censored in (True, False):
            for k in range(start, stop):
                i, g = order[k], group[order[k]]
                if lost[g] and not censored:
                    mean = total[g] / rows[g]
                    trend[g, period] -= lost[g] * mean
                    ties = (rows[g] - lost[g]) / max(rows[g] - 1.0, 1.0)
                    variance[g, period] += lost[g] * ties * (squares[g] / rows[g] - mean * mean)
                    lost[g] = 0.0
                if (cause[i] == 0) == censored:
                    rows[g] += 1.0
                    total[g] += score[i]
                    squares[g] += score[i] * score[i]
                    if censored and time[i] <= ends[-1]:
                        lost[g] += 1.0
                        trend[g, period] += score[i]
        stop = start
    return trend, variance


@kernel
def inverse_censoring(
    time: np.ndarray,
    cause: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
    group: np.ndarray,
    band: np.ndarray,
    odds: np.ndarray,
) -> np.ndarray:
    """How many rows of its group each row stands for. Those censored at or before the horizon get zero.

    A censored row hands its weight on to those still followed, in proportion to their weight times
    odds[group, period, band], their relative odds of being censored. Equal odds give Kaplan-Meier's weights.
    """
    weight, lost = np.zeros(len(time)), np.zeros(len(odds))
    followed, current = np.zeros((len(odds), odds.shape[2])), np.zeros((len(odds), odds.shape[2]))
    for i in range(len(time)):
        followed[group[i], band[i]] += 1.0
        current[group[i], band[i]] = 1.0
    start = period = 0
    while start < len(order) and time[order[start]] <= ends[-1]:
        stop = _end_of_moment(time, order, start)
        while time[order[start]] > ends[period]:
            period += 1
        for k in range(start, stop):
            i, g = order[k], group[order[k]]
            followed[g, band[i]] -= 1.0
            if cause[i] == 0:
                lost[g] += current[g, band[i]]
            else:
                weight[i] = current[g, band[i]]
        for k in range(start, stop):
            g, claims = group[order[k]], 0.0
            if lost[g]:
                for b in range(odds.shape[2]):
                    claims += followed[g, b] * current[g, b] * odds[g, period, b]
                for b in range(odds.shape[2]):
                    current[g, b] *= 1.0 + odds[g, period, b] * lost[g] / claims
                lost[g] = 0.0
        start = stop
    for k in range(start, len(order)):
        weight[order[k]] = current[group[order[k]], band[order[k]]]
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
