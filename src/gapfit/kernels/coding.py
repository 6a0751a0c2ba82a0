"""From a table to a design matrix."""

import numpy as np
from numpy import uint64

from gapfit.kernels.compile import kernel
from gapfit.kernels.shapes import agree


@kernel
def code_rows(values: np.ndarray, starts: np.ndarray, terms: np.ndarray, design: np.ndarray) -> None:
    """Write ones into design[:, 0], and column j of `values` into design[:, starts[j] : starts[j + 1]].

    terms[c] is design column c's level (-1 for a number), centre and multiplier.
    """
    agree(len(starts) == values.shape[1] + 1 and len(terms) == design.shape[1] > 0 and terms.shape[1] == 3)
    for j in range(len(starts)):
        agree(0 <= starts[j] <= len(terms))
    for i in range(uint64(len(values))):
        design[i, 0] = 1.0
        for j in range(values.shape[1]):
            value = values[i, uint64(j)]
            for c in range(uint64(starts[uint64(j)]), uint64(starts[uint64(j + 1)])):
                design[i, c] = ((value if terms[c, 0] < 0 else 1.0 * (value == terms[c, 0])) - terms[c, 1]) * terms[
                    c, 2
                ]
