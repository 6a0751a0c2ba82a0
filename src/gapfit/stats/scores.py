"""What the tests of repeated scores share: equality, ranks, and the reasons that no test is possible."""

import numpy as np

_ROUNDING = 1e-12


def untestable(scores: np.ndarray, fewest: int = 3) -> str | None:
    """Why no test can be made of scores with a repeat in each row, or None if one can.

    A missing score is never dropped: the repeats in which a method failed are not a random few.
    """
    if not np.isfinite(scores).all():
        return "a score is missing or infinite"
    if len(scores) < fewest:
        return f"it needs at least {fewest} repeats"
    return None


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    """The mean down each column, passing over NaN; NaN, with no warning, if nothing is left."""
    defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(defined, values, 0).sum(axis=0) / defined.sum(axis=0)


def rounding(scores: np.ndarray) -> float:
    """The largest gap between finite scores that is put down to arithmetic, as in 0.8 - 0.7 and 0.3 - 0.2."""
    return _ROUNDING * float(np.abs(scores).max(initial=1))


def midranks(scores: np.ndarray) -> np.ndarray:
    """Ranks of finite scores along the last axis, from 1 for the lowest. Ties share their mean rank."""
    rows = np.atleast_2d(scores)
    width = rows.shape[1]
    order = (np.argsort(rows, axis=1) + width * np.arange(len(rows))[:, None]).ravel()
    ascending = rows.ravel()[order]
    starts = np.ones(len(order) + 1, dtype=bool)
    starts[1:-1] = ascending[1:] - ascending[:-1] > rounding(ascending)
    starts[::width] = True
    (edges,) = starts.nonzero()
    sizes = edges[1:] - edges[:-1]
    ranks = np.empty(len(order))
    ranks[order] = np.repeat(edges[:-1] % width + (sizes + 1) / 2, sizes)
    return ranks.reshape(scores.shape)
