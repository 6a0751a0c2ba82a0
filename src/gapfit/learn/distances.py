"""Squared distances to stored training rows, for nearest neighbours and support vectors."""

from collections.abc import Iterator

import numpy as np

from gapfit.kernels.machines import write_distances

_BLOCK_CELLS = 2**18
_FARTHEST = 1e6
"""In SDs. Its square still fits single precision."""


def as_points(design: np.ndarray) -> np.ndarray:
    """A design matrix less its intercept, in single precision."""
    return np.minimum(np.maximum(design[:, 1:], -_FARTHEST), _FARTHEST).astype(np.float32, order="C")


def squared_distances(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Queries x points. A query's distances do not depend on the other queries, even in the last bit."""
    distances = np.zeros((len(queries), len(points)), dtype=np.float32)
    write_distances(queries, np.ascontiguousarray(points.T), distances)
    return distances


def distance_blocks(queries: np.ndarray, points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """The same for a few queries at a time, so that memory stays small: which queries, and their distances."""
    points, size = np.asfortranarray(points), max(_BLOCK_CELLS // max(len(points), 1), 1)
    for first in range(0, len(queries), size):
        block = slice(first, first + size)
        yield block, squared_distances(queries[block], points)
