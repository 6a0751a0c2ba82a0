"""A normal distribution conditioned on each row's observed cells."""

import math

import numpy as np
from numpy import uint64

from gapfit.kernels.compile import helper, kernel
from gapfit.kernels.gaps import list_gaps
from gapfit.kernels.linear import inner
from gapfit.kernels.shapes import agree


@helper
def _solve_gaps(precision: np.ndarray, table: np.ndarray, row: int, gaps: np.ndarray, factor: np.ndarray) -> int:
    """Fill the row's gaps, list them in `gaps`, and put the Cholesky factor of their precision in `factor`."""
    count, pulls = list_gaps(table, row, gaps), len(gaps)
    for a in range(count):
        table[row, uint64(gaps[a])] = 0.0
    for a in range(count):
        pull = 0.0
        for column in range(table.shape[1]):
            pull -= precision[uint64(gaps[a]), column] * table[row, column]
        for b in range(a + 1):
            entry = precision[uint64(gaps[a]), uint64(gaps[b])]
            for c in range(b):
                entry -= factor[a, c] * factor[b, c]
            if b < a:
                factor[a, b] = entry / factor[b, b]
                pull -= factor[a, b] * factor[pulls, b]
            else:
                factor[a, a] = math.sqrt(entry)
        factor[pulls, a] = pull / factor[a, a]
    for a in range(count - 1, -1, -1):
        mean = factor[pulls, a] / factor[a, a]
        table[row, gaps[a]] = mean
        for b in range(a):
            factor[pulls, b] -= factor[a, b] * mean
    return count


@kernel
def fill_normal(precision: np.ndarray, table: np.ndarray, variances: np.ndarray, spread: np.ndarray) -> None:
    """Replace each NaN in `table` by its conditional mean under a centred normal distribution.

    variances[row] becomes the conditional variance of the row's last gap. Unless `spread` is empty, its lower
    triangle gains every row's conditional covariance, as the E step of EM needs.
    """
    size = table.shape[1]
    agree(len(precision) == precision.shape[1] == size and len(variances) == len(table))
    gaps, factor, inverse = np.empty(size, np.int64), np.empty((size + 1, size)), np.empty((size, size))
    for row in range(len(table)):
        count = _solve_gaps(precision, table, row, gaps, factor)
        variances[row] = factor[count - 1, count - 1] ** -2 if count else 0.0
        for a in range(count if len(spread) else 0):
            # inverse[a] is column a of the factor's inverse, from its diagonal down.
            for b in range(a, count):
                entry = 1.0 if b == a else 0.0
                for c in range(uint64(a), uint64(b)):
                    entry -= factor[b, c] * inverse[a, c]
                inverse[a, b] = entry / factor[b, b]
            for b in range(a + 1):
                entry = 0.0
                for c in range(uint64(a), uint64(count)):
                    entry += inverse[a, c] * inverse[b, c]
                spread[uint64(gaps[a]), uint64(gaps[b])] += entry


@kernel
def fill_low_rank(axes: np.ndarray, noise: float, table: np.ndarray, spread: np.ndarray) -> None:
    """As `fill_normal` with the precision (I - axes.T @ axes) / noise, in the rows that have more gaps than axes.

    By Woodbury's identity such a row needs a Cholesky factor only as large as the number of axes. `factor`
    holds it, with its diagonal inverted, and `solved` its inverse times the axes' entries at the gaps.
    """
    rank, size = axes.shape
    agree(size == table.shape[1])
    gaps, factor, scores = np.empty(size, np.int64), np.empty((rank, rank)), np.empty(rank)
    own, solved, line = np.empty((rank, size)), np.empty((rank, size)), np.empty(size)
    for row in range(len(table)):
        count = uint64(list_gaps(table, row, gaps))
        if count <= rank:
            continue
        for i in range(count):
            table[row, uint64(gaps[i])] = line[i] = 0.0
        for a in range(rank):
            score = inner(axes, a, table, row)
            for i in range(count):
                own[a, i] = solved[a, i] = axes[a, uint64(gaps[i])]
            for b in range(a + 1):
                entry = 1.0 if a == b else 0.0
                for i in range(count):
                    entry -= own[a, i] * own[b, i]
                for c in range(b):
                    entry -= factor[a, c] * factor[b, c]
                factor[a, b] = entry * factor[b, b] if b < a else 1 / math.sqrt(entry)
            for b in range(a):
                entry = factor[a, b]
                score -= entry * scores[b]
                for i in range(count):
                    solved[a, i] -= entry * solved[b, i]
            entry = factor[a, a]
            scores[a] = score = score * entry
            for i in range(count):
                solved[a, i] *= entry
                line[i] += score * solved[a, i]
        for i in range(count):
            table[row, uint64(gaps[i])] = line[i]
        for i in range(count if len(spread) else uint64(0)):
            gap = uint64(gaps[i])
            for j in range(i + uint64(1)):
                entry = 0.0
                for a in range(uint64(rank)):
                    entry += solved[a, i] * solved[a, j]
                spread[gap, uint64(gaps[j])] += noise * entry
            spread[gap, gap] += noise
