"""Choosing the logarithm that makes a column symmetric."""

import math

import numpy as np

from gapfit.kernels.compile import helper, kernel

_TOLERABLE_SKEW = 0.75
_SHIFTS = (3.0, 1.0, 0.3, 0.1, 0.01)
"""In medians of the positive values, from the mildest logarithm to the strongest."""
_SHIFTS_WITH_ZEROS = 3
"""A stronger logarithm would set zeros so far off that the column became a flag."""


@helper
def _skew(values: np.ndarray) -> float:
    mean, squares, cubes = 0.0, 0.0, 0.0
    for value in values:
        mean += value / len(values)
    for value in values:
        square = (value - mean) * (value - mean)
        squares, cubes = squares + square, cubes + square * (value - mean)
    return cubes / (squares * math.sqrt(squares / len(values)))


@kernel
def log_shifts(ascending: np.ndarray) -> np.ndarray:
    """For each sorted row that varies, the shift of the mildest logarithm that will do, or 0 for none."""
    length = ascending.shape[1]
    shifts, logs = np.zeros(len(ascending)), np.empty(length)
    for j in range(len(ascending)):
        values = ascending[j]
        if values[0] < 0 or not _skew(values) > _TOLERABLE_SKEW:
            continue
        zeros = 0
        while zeros < length - 1 and values[zeros] == 0:
            zeros += 1
        typical = (values[(zeros + length - 1) // 2] + values[(zeros + length) // 2]) / 2
        for attempt in range(_SHIFTS_WITH_ZEROS if zeros else len(_SHIFTS)):
            shifts[j] = _SHIFTS[attempt] * typical
            for i in range(length):
                logs[i] = math.log(values[i] + shifts[j])
            if _skew(logs) <= _TOLERABLE_SKEW / 2:
                break
    return shifts
