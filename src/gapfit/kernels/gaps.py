"""A row's gaps, and the moments of each column's observed cells: numpy's take several times as long."""

import numpy as np

from gapfit.kernels.compile import helper, kernel

_ROUNDING = 1e-17


@helper
def list_gaps(table: np.ndarray, row: int, gaps: np.ndarray) -> int:
    """Write the columns in which the row is NaN into `gaps`, and return their number."""
    count = 0
    for column in range(table.shape[1]):
        gaps[np.uint64(count)] = column
        count += table[row, column] != table[row, column]
    return count


@kernel
def observed_sums(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each column, over its cells that are not NaN: their count, and the sums of (cell - centre) and its square."""
    sums = np.zeros((3, values.shape[1]))
    counts, totals, squares = sums[0], sums[1], sums[2]
    for row in range(len(values)):
        for j in range(values.shape[1]):
            apart = values[row, j] - centres[j]
            seen = apart == apart
            apart = apart if seen else 0.0
            counts[j] += 1.0 if seen else 0.0
            totals[j] += apart
            squares[j] += apart * apart
    return sums


def observed_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and SD. The SD of a constant is exactly zero, and an empty column has zeros for both."""
    values = np.require(values, float, ["C", "W"])
    counts, totals, _ = observed_sums(values, np.zeros(values.shape[1]))
    counts = np.maximum(counts, 1)
    rough = totals / counts
    # A second pass takes out the first one's rounding.
    _, left, squares = observed_sums(values, rough) / counts
    means, spreads = rough + left, np.sqrt(np.maximum(squares - left * left, 0))
    return means, spreads * (spreads > _ROUNDING * np.abs(means))
