"""The E step of EM, for a normal distribution of rows with gaps."""

from collections.abc import Callable

import numpy as np

from gapfit.kernels.gaussian import fill_normal
from gapfit.threads import in_blocks

_CELLS_A_BLOCK = 60_000

Fill = Callable[[np.ndarray, np.ndarray], None]
"""Fills centred rows in place, and adds their conditional covariances to a lower triangle unless that is empty."""
NO_SPREAD = np.empty((0, 0))


def by_precision(precision: np.ndarray) -> Fill:
    return lambda centred, spread: fill_normal(precision, centred, np.empty(len(centred)), spread)


def block_rows(columns: int) -> int:
    """Few enough to stay in the processor's cache, yet so many that a block's products weigh less than it does."""
    return max(_CELLS_A_BLOCK // max(columns, 1), 4 * columns)


def expected_moments(matrix: np.ndarray, mean: np.ndarray, fill: Fill) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance that the rows are expected to have, if a normal distribution about `mean` holds."""

    def sums(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        centred, spread = np.subtract(matrix[rows], mean, order="C"), np.zeros((len(mean), len(mean)))
        fill(centred, spread)
        return np.ones(len(centred)) @ centred, centred.T @ centred + spread

    totals, products = zip(*in_blocks(sums, len(matrix), block_rows(len(mean))), strict=True)
    move, lower = np.sum(totals, axis=0) / len(matrix), np.tril(sum(products)) / len(matrix)
    return mean + move, lower + np.tril(lower, -1).T - np.outer(move, move)
