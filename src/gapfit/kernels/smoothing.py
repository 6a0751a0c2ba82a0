"""Locally weighted straight lines (Cleveland 1979), with no robustness iterations."""

import numpy as np

from gapfit.kernels.compile import kernel, summing_helper


@summing_helper
def _local_line(
    x: np.ndarray, y: np.ndarray, counts: np.ndarray, at: float, radius: float, least_spread: float
) -> float:
    """The value at `at` of a tricube-weighted line; the weighted mean if x spreads too little for a slope."""
    total = sum_x = sum_xx = sum_y = sum_xy = 0.0
    scale = 1.0 / radius if radius > 1e-300 else 0.0
    for i in range(len(x)):
        offset = x[i] - at
        distance = abs(offset) * scale
        weight = 1.0 - distance * distance * distance
        weight = weight * weight * weight
        # R rounds the weights at both ends like this, which shows in the ninth decimal.
        weight = counts[i] * (1.0 if distance <= 0.001 else 0.0 if distance > 0.999 else weight)
        total += weight
        sum_x += weight * offset
        sum_xx += weight * offset * offset
        sum_y += weight * y[i]
        sum_xy += weight * y[i] * offset
    mean_x, mean_y = sum_x / total, sum_y / total
    variance = sum_xx / total - mean_x * mean_x
    if variance <= least_spread * least_spread:
        return mean_y
    return mean_y - mean_x * (sum_xy / total - mean_x * mean_y) / variance


@kernel
def lowess(x: np.ndarray, y: np.ndarray, counts: np.ndarray, span: float) -> np.ndarray:
    """The smooth of y at each x, from the nearest `span` of the points; x is ascending, finite and not empty.

    A point counts `counts` times in a line, which is NaN where no near point counts at all.
    Lines are fitted at points about 1% of the range apart and joined, so the time is linear in the rows.
    """
    n = len(x)
    neighbours = min(n, max(2, int(span * n + 1e-7)))
    extent = x[n - 1] - x[0]
    smooth = np.empty(n)
    left = anchor = done = 0
    while done < n:
        at = x[anchor]
        while left + neighbours < n and x[left + neighbours] - at < at - x[left]:
            left += 1
        right = left + neighbours
        radius = max(at - x[left], x[right - 1] - at)
        past_ties = anchor + 1
        while past_ties < n and x[past_ties] == at:
            past_ties += 1
        right = max(right, past_ties)
        value = _local_line(x[left:right], y[left:right], counts[left:right], at, radius, 0.001 * extent)
        for i in range(done, past_ties):
            if x[i] == at:
                smooth[i] = value
            else:
                share = (x[i] - x[done - 1]) / (at - x[done - 1])
                smooth[i] = share * value + (1.0 - share) * smooth[done - 1]
        anchor = done = past_ties
        while anchor + 1 < n and x[anchor + 1] <= at + 0.01 * extent:
            anchor += 1
    return smooth
