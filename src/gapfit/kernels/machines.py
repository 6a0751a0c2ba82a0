"""Distances between complete rows, and the support vector machine's quadratic programme."""

import numpy as np
from numpy import uint64

from gapfit.kernels.compile import kernel
from gapfit.kernels.shapes import agree

_BLOCK = 256
_STEPS_PER_ROW = 200


@kernel
def write_distances(queries: np.ndarray, stored: np.ndarray, out: np.ndarray) -> None:
    """Add to out[i, j] the squared distance from queries[i] to stored[:, j]. All are float32.

    Each is summed in column order, not by a matrix product, whose rounding depends on the other queries.
    """
    agree(queries.shape[1] == len(stored))
    for first in range(0, stored.shape[1], _BLOCK):
        size = uint64(min(_BLOCK, stored.shape[1] - first))
        for i in range(uint64(len(queries))):
            for column in range(uint64(len(stored))):
                value = queries[i, column]
                for t in range(size):
                    difference = stored[column, uint64(first) + t] - value
                    out[i, uint64(first) + t] += difference * difference


@kernel
def solve_margin(similarity: np.ndarray, bounds: np.ndarray, tolerance: float, weights: np.ndarray) -> float:
    """Write the dual solution into `weights`, which comes as zeros, and return the intercept.

    `similarity` is a float32 kernel matrix with ones on its diagonal. weights[i] lies between 0 and bounds[i],
    which is the row's cost: positive for an event and negative otherwise. Each step moves the pair of rows that
    promises most (Fan, Chen and Lin 2005), until no pair breaks the optimum's conditions by `tolerance`.
    """
    rows = uint64(len(bounds))
    residual, gains = np.empty(len(bounds)), np.empty(len(bounds))
    # Adding an infinity rules out a row that is at its bound, with no branch for the processor to guess.
    no_rise, no_fall = np.empty(len(bounds)), np.empty(len(bounds))
    for t in range(rows):
        residual[t], no_rise[t], no_fall[t] = (1.0, 0.0, np.inf) if bounds[t] > 0 else (-1.0, np.inf, 0.0)
    highest, lowest = 0.0, 0.0
    for _ in range(_STEPS_PER_ROW * len(bounds)):
        highest, lowest, i = -np.inf, np.inf, uint64(0)
        for t in range(rows):
            if residual[t] - no_rise[t] > highest:
                highest, i = residual[t], uint64(t)
            lowest = min(lowest, residual[t] + no_fall[t])
        if highest - lowest < tolerance:
            break
        for t in range(rows):
            gap = max(highest - residual[t] - no_fall[t], 0.0)
            gains[t] = gap * gap / (1.000001 - similarity[i, t])
        best, j = 0.0, uint64(0)
        for t in range(rows):
            if gains[t] > best:
                best, j = gains[t], uint64(t)
        room = min(max(bounds[i], 0.0) - weights[i], weights[j] - min(bounds[j], 0.0))
        step = min(room, (highest - residual[j]) / (2.000002 - 2.0 * similarity[i, j]))
        weights[i] += step
        weights[j] -= step
        no_rise[i], no_fall[i] = np.inf if weights[i] > max(bounds[i], 0.0) - 1e-12 else 0.0, 0.0
        no_rise[j], no_fall[j] = 0.0, np.inf if weights[j] < min(bounds[j], 0.0) + 1e-12 else 0.0
        for t in range(rows):
            residual[t] -= step * (np.float64(similarity[i, t]) - similarity[j, t])
    # Rows of one class leave one side unbounded.
    return lowest if highest == -np.inf else highest if lowest == np.inf else (highest + lowest) / 2
