"""Little's test of whether values are missing completely at random.

Reference: Little (1988), Journal of the American Statistical Association 83, 1198-1202.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtrc

_MOST_COLUMNS = 100
_SPARE_ROWS = 10
_RIDGE = 1e-8
_REDUNDANT = 1e-4
"""A column is left out when the others explain all but this share of its variance."""
_TOLERANCE = 3e-6
"""EM stops when a step gains less log-likelihood than this for each mean that the test compares."""
_MOST_STEPS = 300


@dataclass(frozen=True)
class LittleTest:
    """The test's result or, with `reason` set, why there is none.

    A small `p` says that the means of observed values differ between patterns of gaps. No result
    tells missing at random from missing not at random, and a large `p` proves nothing.
    """

    statistic: float | None = None
    df: int | None = None
    p: float | None = None
    patterns: int | None = None
    used: list[int] = field(default_factory=list)
    """Positions of the columns tested. Constant, redundant and barely observed ones are left out."""
    reason: str | None = None


def little_test(values: np.ndarray) -> LittleTest:
    """Test a matrix with NaN for gaps, comparing each pattern's means with those estimated by EM."""
    values = np.asarray(values, dtype=float)
    if not np.isnan(values).any():
        return LittleTest(reason="no value is missing")
    used = _testable(values)
    if len(used) > _MOST_COLUMNS or len(values) < 2 * len(used) + _SPARE_ROWS:
        return LittleTest(reason=f"{len(used):,} columns are too many for {len(values):,} rows")
    while len(used) > 1 and np.isnan(values[:, used]).any():
        table = _Patterns(values[:, used])
        mean, covariance, unfit = table.estimate()
        if unfit:
            used = np.delete(used, unfit)
            continue
        df = int(table.seen.sum()) - len(used)
        if df == 0:
            return LittleTest(reason="no column is observed in more than one pattern of gaps")
        statistic = table.distance(mean, covariance)
        return LittleTest(statistic, df, float(chdtrc(df, statistic)), len(table.seen), sorted(used.tolist()))
    return LittleTest(reason="it needs two varying, well observed numeric columns, one of them with gaps")


def _testable(values: np.ndarray) -> np.ndarray:
    """Columns that vary and have enough rows for a regression on the rest, the best observed first."""
    observed = (~np.isnan(values)).sum(axis=0)
    varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
    order = np.argsort(-observed, kind="stable")
    order = order[varies[order]]
    if len(values) < 2 * len(order) + _SPARE_ROWS:
        return order
    return order[observed[order] >= 2 * np.arange(len(order)) + _SPARE_ROWS]


class _Patterns:
    """A standardised table, with its patterns of gaps batched by size so that numpy inverts them at once."""

    def __init__(self, values: np.ndarray) -> None:
        values = values[~np.isnan(values).all(axis=1)]
        self.gaps = np.isnan(values)
        self.values = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
        packed = np.packbits(self.gaps, axis=1)
        _, first, pattern, self.counts = np.unique(
            packed, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        self.pattern, self.seen = pattern.ravel(), ~self.gaps[first]
        sizes = (~self.seen).sum(axis=1)
        self.batches = []
        for size in np.unique(sizes[sizes > 0]):
            members = np.flatnonzero(sizes == size)
            holes = np.nonzero(~self.seen[members])[1].reshape(-1, size)
            rows = np.flatnonzero(sizes[self.pattern] == size)
            self.batches.append((members, holes, rows, np.searchsorted(members, self.pattern[rows])))

    def _completed(self, mean: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Centred rows with gaps at their expectations, the gaps' summed covariance, and the likelihood."""
        width = len(mean)
        precision = np.linalg.inv(covariance)
        centred = np.where(self.gaps, 0.0, self.values - mean)
        pull = centred @ precision
        unexplained = np.zeros(width * width)
        log_volume = len(centred) * np.linalg.slogdet(covariance)[1]
        for members, holes, rows, member in self.batches:
            cells = holes[:, :, None] * width + holes[:, None, :]
            blocks, counts = precision.ravel()[cells], self.counts[members]
            spread = np.linalg.inv(blocks)
            at = rows[:, None], holes[member]
            centred[at] = -np.einsum("rij,rj->ri", spread[member], pull[at])
            unexplained += np.bincount(cells.ravel(), (spread * counts[:, None, None]).ravel(), width * width)
            log_volume += counts @ np.linalg.slogdet(blocks)[1]
        return centred, unexplained.reshape(width, width), -(log_volume + np.vdot(centred, pull)) / 2

    def estimate(self) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """The normal model's mean and covariance, valid only if no columns are listed as unfit."""
        count, width = self.values.shape
        mean, covariance, best = np.zeros(width), np.eye(width), -np.inf
        for _ in range(_MOST_STEPS):
            centred, unexplained, likelihood = self._completed(mean, covariance)
            if likelihood - best < _TOLERANCE * self.seen.sum():
                return mean, covariance, []
            shift, best = centred.mean(axis=0), likelihood
            mean = mean + shift
            covariance = (centred.T @ centred + unexplained) / count - np.outer(shift, shift)
            covariance += _RIDGE * np.eye(width)
            redundant = np.diag(np.linalg.cholesky(covariance)) ** 2 < _REDUNDANT
            if redundant.any():
                return mean, covariance, [int(redundant.argmax())]
        # EM crawls where most is missing, and the worst observed columns stand last.
        return mean, covariance, list(range(width * 2 // 3, width))

    def distance(self, mean: np.ndarray, covariance: np.ndarray) -> float:
        """Each pattern's squared Mahalanobis distance from the mean, weighted by its rows."""
        # A row completed by its expectations lies exactly as far from the mean as its observed part does.
        sums = np.zeros(self.seen.shape)
        np.add.at(sums, self.pattern, self._completed(mean, covariance)[0])
        return float((np.linalg.solve(covariance, sums.T) * sums.T).sum(axis=0) @ (1 / self.counts))
