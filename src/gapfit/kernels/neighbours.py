"""Nearest neighbours among rows with gaps, in blocks that stay in the processor's cache."""

import numpy as np
from numpy import uint64

from gapfit.kernels.compile import helper, kernel
from gapfit.kernels.shapes import agree

_DONOR_BLOCK = 512
_QUERY_BLOCK = 128
_BUCKETS = 128


@helper
def _insert(distances: np.ndarray, found: np.ndarray, gap: int, distance: float, donor: int) -> None:
    place = distances.shape[1] - 1
    while place > 0 and distances[gap, place - 1] > distance:
        distances[gap, place], found[gap, place] = distances[gap, place - 1], found[gap, place - 1]
        place -= 1
    distances[gap, place], found[gap, place] = distance, donor


@helper
def _roughly_sort(distances: np.ndarray, size: int, buckets: np.ndarray, starts: np.ndarray, order: np.ndarray) -> None:
    """List the first `size` places in `order`, the nearest about first. Equal distances keep their order."""
    total = 0.0
    for t in range(size):
        total += distances[t] if distances[t] < np.inf else 0.0
    for bucket in range(len(starts)):
        starts[bucket] = 0
    scale = _BUCKETS * size / total
    for t in range(size):
        share = distances[t] * scale
        buckets[t] = np.int64(share) if 0 <= share < _BUCKETS else _BUCKETS
        starts[uint64(buckets[t] + 1)] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for t in range(size):
        order[uint64(starts[uint64(buckets[t])])] = t
        starts[uint64(buckets[t])] += 1


@kernel
def nearest_donors(
    queries: np.ndarray,
    donors: np.ndarray,
    caps: np.ndarray,
    squared: bool,
    gap_starts: np.ndarray,
    gap_columns: np.ndarray,
    distances: np.ndarray,
    found: np.ndarray,
) -> None:
    """Write into found[gap] the nearest donors that have that gap's column, nearest first.

    `queries` is rows x columns and `donors` columns x rows, with NaN for gaps; they, `caps` and `distances` have
    one precision. Query i has the gaps gap_starts[i] to gap_starts[i + 1] - 1. Distance is the mean, over the
    columns that both rows have, of the squared or absolute difference held to that column's cap. `distances` comes
    filled with inf, and `found` keeps its filling where donors run out. Each distance is summed in column order,
    not by a matrix product, whose rounding would let the other queries decide between tied donors.
    """
    agree(queries.shape[1] == len(donors) == len(caps) and distances.shape[1] > 0)
    sums, shared = np.empty(_DONOR_BLOCK, caps.dtype), np.empty(_DONOR_BLOCK, caps.dtype)
    buckets, order = np.empty(_DONOR_BLOCK, np.int64), np.empty(_DONOR_BLOCK, np.int64)
    starts = np.empty(_BUCKETS + 2, np.int64)
    zero, one = np.float32(0), np.float32(1)
    for first_query in range(0, len(queries), _QUERY_BLOCK):
        for first in range(0, donors.shape[1], _DONOR_BLOCK):
            size = uint64(min(_DONOR_BLOCK, donors.shape[1] - first))
            for query in range(first_query, min(first_query + _QUERY_BLOCK, len(queries))):
                gaps = range(gap_starts[query], gap_starts[query + 1])
                if len(gaps) == 0:
                    continue
                for t in range(size):
                    sums[t], shared[t] = zero, zero
                for column in range(queries.shape[1]):
                    value, cap = queries[query, column], caps[column]
                    if value == value:
                        for t in range(size):
                            difference = donors[uint64(column), uint64(first) + t] - value
                            term = difference * difference if squared else abs(difference)
                            sums[t] += (cap if term > cap else term) if term == term else zero
                            shared[t] += one if term == term else zero
                for t in range(size):
                    sums[t] /= shared[t]
                # At first every donor is among the nearest so far, and would be moved many times.
                if first == 0:
                    _roughly_sort(sums, size, buckets, starts, order)
                worst = np.float32(np.inf)
                for place in range(size):
                    near = uint64(order[place] if first == 0 else np.int64(place))
                    if sums[near] < worst:
                        donor, worst = first + np.int64(near), zero
                        for gap in gaps:
                            wanted = donors[gap_columns[gap], donor]
                            if (sums[near] < distances[gap, -1]) & (wanted == wanted):
                                _insert(distances, found, gap, sums[near], donor)
                            worst = max(worst, distances[gap, -1])
