"""From a table to a design matrix. terms[c] is design column c's level (-1 for a number), centre and multiplier."""

import numpy as np
from numpy import uint64

from gapfit.kernels.compile import helper, kernel
from gapfit.kernels.shapes import agree


@helper
def _coded(value: float, terms: np.ndarray, c: int) -> float:
    return ((value if terms[c, 0] < 0 else 1.0 * (value == terms[c, 0])) - terms[c, 1]) * terms[c, 2]


@kernel
def code_rows(values: np.ndarray, starts: np.ndarray, terms: np.ndarray, design: np.ndarray) -> None:
    """Write ones into design[:, 0], and column j of `values` into design[:, starts[j] : starts[j + 1]]."""
    agree(len(starts) == values.shape[1] + 1 and len(terms) == design.shape[1] > 0 and terms.shape[1] == 3)
    for j in range(len(starts)):
        agree(0 <= starts[j] <= len(terms))
    for i in range(uint64(len(values))):
        design[i, 0] = 1.0
        for j in range(values.shape[1]):
            value = values[i, uint64(j)]
            for c in range(uint64(starts[uint64(j)]), uint64(starts[uint64(j + 1)])):
                design[i, c] = _coded(value, terms, c)


@kernel
def write_design(
    design: np.ndarray,
    gram: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    terms: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Code one column's `values` into design[rows, start:stop], keeping `gram` true unless it is empty."""
    agree(start >= 0 and stop <= len(terms) == design.shape[1] and terms.shape[1] == 3 and len(values) == len(rows))
    for c in range(uint64(start), uint64(stop)):
        for i in range(len(rows)):
            row, new = uint64(rows[i]), _coded(values[i], terms, c)
            change = new - design[row, c]
            if len(gram) and change != 0:
                for other in range(uint64(len(gram))):
                    gram[c, other] += change * design[row, other]
                gram[c, c] += change * new
            design[row, c] = new
        for other in range(len(gram)):
            gram[other, c] = gram[c, other]
