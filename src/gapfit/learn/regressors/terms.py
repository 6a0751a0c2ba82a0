"""A table with gaps as centred numbers and dummies, in the units given or on a logarithmic scale."""

from dataclasses import dataclass, replace

import numpy as np

from gapfit.data.schema import Layout
from gapfit.storable import Storable

_MOST_LEVELS = 50
_TOLERABLE_SKEW = 0.5


@dataclass(frozen=True)
class Terms(Storable):
    """Each array has an entry per term.

    A number or flag is one term. A category has a dummy for each of its commonest levels, and an ordered one a
    term for its order too. A constant column has none. Numbers have unit SD; flags and dummies are doubled, which
    gives a balanced one unit SD without magnifying a rare one.
    """

    source: np.ndarray
    level: np.ndarray
    """The level that a dummy stands for, or -1."""
    low: np.ndarray
    span: np.ndarray
    shift: np.ndarray
    """Where above 0, the term is log(shift + its value on 0-1)."""
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, layout: Layout, logarithms: bool) -> "Terms":
        found = []
        for j, column in enumerate(values.T):
            seen, levels = column[~np.isnan(column)], layout.levels[j]
            low, span = seen.min(), np.ptp(seen)
            if span and not layout.nominal[j]:
                shift = _shift((seen - low) / span, low / span) if logarithms and not levels else 0.0
                found.append((j, -1, low, span, shift))
            if span and (levels > 2 or layout.nominal[j]):
                codes, counts = np.unique(seen, return_counts=True)
                found += [(j, code, 0, 1, 0) for code in codes[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]]
        source, level, lows, spans, shifts = np.array(found, dtype=float).reshape(-1, 5).T.copy()
        source = source.astype(np.int64)
        plain = cls(source, level, lows, spans, shifts, np.zeros(len(found)), np.ones(len(found)))
        matrix = plain.matrix(values)
        is_flag = (level >= 0) | (layout.levels[source] == 2)
        return replace(
            plain, centre=np.nanmean(matrix, axis=0), scale=np.where(is_flag, 0.5, np.nanstd(matrix, axis=0))
        )

    def take(self, terms: np.ndarray) -> "Terms":
        return Terms(*(entries[terms] for entries in vars(self).values()))

    def outputs(self, column: int) -> np.ndarray:
        """The terms that stand for a column when it is the target."""
        own = self.source == column
        dummies = own & (self.level >= 0)
        return np.flatnonzero(dummies if dummies.any() else own)

    def shares(self, values: np.ndarray) -> np.ndarray:
        """Each term on 0-1, before any logarithm."""
        cells = values[:, self.source]
        dummies = (self.level >= 0) & ~np.isnan(cells)
        return np.ascontiguousarray(np.where(dummies, cells == self.level, (cells - self.low) / self.span))

    def matrix(self, values: np.ndarray) -> np.ndarray:
        matrix, logged = self.shares(values), self.shift > 0
        # A new row may lie below the training range, and even below zero.
        matrix[:, logged] = np.log(np.maximum(matrix[:, logged], -self.shift[logged] / 2) + self.shift[logged])
        return (matrix - self.centre) / self.scale

    def expected_shares(self, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """The expected values on 0-1 of terms that are normal with these means, and each row's variance."""
        expected = means * self.scale + self.centre
        if self.shift.any():
            expected = np.exp(np.minimum(expected + variances[:, None] * self.scale**2 / 2, 700)) - self.shift
        return np.clip(expected, 0, 1)

    def decode(self, shares: np.ndarray) -> np.ndarray:
        """One column's values, from the shares of its outputs."""
        if self.level[0] >= 0:
            return self.level[shares.argmax(axis=1)]
        return self.low[0] + self.span[0] * shares[:, 0]


def _skew(values: np.ndarray) -> float:
    standard = (values - values.mean()) / values.std()
    return float((standard * standard) @ standard) / len(values)


def _shift(shares: np.ndarray, above_zero: float) -> float:
    """The shift of a logarithm that leaves the column no more skewed, or 0 if there is none.

    The plain logarithm comes first, since it turns ratios such as BMI into sums.
    """
    skew = _skew(shares)
    if 1e-6 < above_zero < 1e3 and abs(_skew(np.log(shares + above_zero))) < max(skew, _TOLERABLE_SKEW):
        return above_zero
    return float(np.median(shares[shares > 0])) / 2 if skew > 2 * _TOLERABLE_SKEW else 0.0
