"""Naive Bayes, calibrated on held-out patients.

Each kind of evidence is learned for all folds at once. Its arrays have a fit for each fold left out, and then
one for all rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from gapfit.learn.base import Training
from gapfit.learn.scorer import FOLDS, Link, Positive, Scorer, inner_folds, learn_taming
from gapfit.resample.search import combinations
from gapfit.storable import Storable

_GRID = 48
_LAGS = np.abs(np.arange(_GRID) - np.arange(_GRID)[:, None])
_LEAST_VARIANCE = 0.02
"""Within a class, as a share of the column's variance."""
_STRAY_ROWS = 0.5
"""Spread evenly under each kernel density, so that a region with no rows proves little."""
_TEMPER = 3.0


@dataclass(frozen=True)
class _Cells:
    """Each row's fold and class."""

    fold: np.ndarray
    event: np.ndarray

    @cached_property
    def members(self) -> np.ndarray:
        return (2 * self.fold + self.event == np.arange(2 * FOLDS + 2)[:, None]).astype(float)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Fits x classes x columns: the sums of `values`."""
        return _without_each((self.members @ values).reshape(FOLDS + 1, 2, -1))

    def counts(self, positions: np.ndarray, size: int) -> np.ndarray:
        """Fits x classes x columns x `size`. A position between two whole numbers is shared between them."""
        width, below = positions.shape[1], np.minimum(positions.astype(np.intp), size - 2)
        slots = ((((2 * self.fold + self.event) * width)[:, None] + np.arange(width)) * size + below).ravel()
        above, length = (positions - below).ravel(), (FOLDS + 1) * 2 * width * size
        counts = np.bincount(slots, 1 - above, length) + np.bincount(slots + 1, above, length)
        return _without_each(counts.reshape(FOLDS + 1, 2, width, size))


def _without_each(by_fold: np.ndarray) -> np.ndarray:
    return by_fold.sum(axis=0) - by_fold


@dataclass(frozen=True)
class Normals(Storable):
    """A normal density for each class. Their log ratio is a parabola: `terms` is fits x 3 powers x columns."""

    columns: np.ndarray
    centre: np.ndarray
    terms: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, columns: np.ndarray, cells: _Cells) -> "Normals":
        centre, means, variances, _ = _moments(values.take(columns, axis=1), cells)
        terms = np.stack([-(means * means / variances + np.log(variances)) / 2, means / variances, -0.5 / variances], 2)
        return cls(columns, centre, terms[:, 1] - terms[:, 0])

    def held_out(self, values: np.ndarray, fold: np.ndarray) -> np.ndarray:
        x = values.take(self.columns, axis=1) - self.centre
        by_fit = self.terms[:, 0].sum(axis=1) + x @ self.terms[:, 1].T + np.square(x, out=x) @ self.terms[:, 2].T
        return by_fit[np.arange(len(fold)), fold]

    def evidence(self, values: np.ndarray) -> np.ndarray:
        x, (constant, linear, square) = values.take(self.columns, axis=1) - self.centre, self.terms[-1]
        return (constant + x * (linear + x * square)).sum(axis=1)

    def final(self) -> "Normals":
        return Normals(self.columns, self.centre, self.terms[-1:].copy())


@dataclass(frozen=True)
class Tables(Storable):
    """Log ratios at evenly spaced values, joined by straight lines: `ratios` is fits x columns x values."""

    columns: np.ndarray
    low: np.ndarray
    step: np.ndarray
    ratios: np.ndarray

    @classmethod
    def of_levels(
        cls, values: np.ndarray, columns: np.ndarray, cells: _Cells, levels: np.ndarray, laplace: float
    ) -> "Tables":
        counts = cells.counts(values.take(columns, axis=1), int(levels.max()))
        shares = (counts + laplace) / (counts.sum(axis=3, keepdims=True) + laplace * levels[:, None])
        # A level that no row has says nothing, though smoothing alone would favour the rarer class.
        ratios = np.log(shares[:, 1] / shares[:, 0]) * counts.any(axis=1)
        return cls(columns, np.zeros(len(columns)), np.ones(len(columns)), ratios)

    @classmethod
    def of_densities(cls, values: np.ndarray, columns: np.ndarray, cells: _Cells, bandwidth: float) -> "Tables":
        numbers = values.take(columns, axis=1)
        low, step = numbers.min(axis=0), np.ptp(numbers, axis=0) / (_GRID - 1)
        _, _, variances, rows = _moments(numbers, cells)
        widths = bandwidth * np.sqrt(variances[-1]) * (0.75 * rows[-1]) ** -0.2 / step  # Silverman's rule
        bumps = np.exp(-0.5 * np.minimum(np.square(_LAGS[0] / widths[..., None]), 100))
        bumps /= np.maximum(np.sqrt(2 * np.pi) * widths, 1)[..., None]
        smoother = bumps.take(_LAGS, axis=2)
        counts = cells.counts((numbers - low) / step, _GRID)
        smoothed = (counts.transpose(1, 2, 0, 3) @ smoother).transpose(2, 0, 1, 3)
        densities = smoothed / rows[..., None] + _STRAY_ROWS / _GRID / rows.min(axis=1)[:, None, None]
        return cls(columns, low, step, np.log(densities[:, 1] / densities[:, 0]))

    def held_out(self, values: np.ndarray, fold: np.ndarray) -> np.ndarray:
        _, width, size = self.ratios.shape
        positions = np.minimum(np.maximum((values.take(self.columns, axis=1) - self.low) / self.step, 0), size - 1)
        below = np.minimum(positions.astype(np.intp), size - 2)
        slots = (fold[:, None] * width + np.arange(width)) * size + below
        first = self.ratios.take(slots)
        return (first + (positions - below) * (self.ratios.take(slots + 1) - first)).sum(axis=1)

    def evidence(self, values: np.ndarray) -> np.ndarray:
        return self.held_out(values, np.full(len(values), len(self.ratios) - 1))

    def final(self) -> "Tables":
        return Tables(self.columns, self.low, self.step, self.ratios[-1:].copy())


def _moments(numbers: np.ndarray, cells: _Cells) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The columns' centres; then, by fit and class, their means about those, their variances, and the rows."""
    rows = len(numbers)
    centre = np.ones(rows) @ numbers / rows
    centred = numbers - centre
    sums, counts = cells.totals(centred), np.maximum(cells.totals(np.ones((rows, 1))), 1)
    squares = cells.totals(np.square(centred, out=centred))
    means, least = sums / counts, squares[-1].sum(axis=0) * (_LEAST_VARIANCE / rows)
    return centre, means, np.maximum(squares / counts - means * means, least), counts


class NaiveBayes(Scorer):
    """The sum of each column's evidence, as if the columns were independent within each outcome.

    A number has a normal density in each class or, with `kernel`, a kernel density whose width is `bandwidth` times
    Silverman's. A category's levels each gain `laplace` rows in each class. Correlated columns count the same
    evidence twice, which calibration on held-out patients corrects.
    """

    search_space: ClassVar = {
        "laplace": [1.0, 5.0],
        "kernel": [False, True],
        "bandwidth": [1.0, 2.0, 1.5, 3.0, 0.75, 2.5, 1.25, 4.0, 0.5],
    }

    def __init__(
        self, *, kernel: bool = False, laplace: Positive = 1.0, bandwidth: Positive = 1.0, tame: bool = True
    ) -> None:
        self.kernel = kernel
        self.laplace = laplace
        self.bandwidth = bandwidth
        self.tame = tame

    @property
    def summary(self) -> str:
        return f"Naive Bayes with {'kernel' if self.kernel else 'normal'} densities, calibrated on held-out patients."

    def settings_to_try(self, length: int | None, width: int) -> list[dict[str, Any]]:
        """Normal densities have no bandwidth. `laplace` changes last, since it does nothing to a table of numbers."""
        grid = combinations(self.search_space)
        return [tried for tried in grid if tried["kernel"] or tried["bandwidth"] == 1][:length]

    def fit(self, training: Training, tuning: Any, seed: int) -> Self:
        self.taming_ = learn_taming(training) if self.tame else None
        values, levels = self._tamed(training.values), training.layout.levels
        cells, varies = _Cells(inner_folds(training, seed), training.outcome.cases), (values != values[0]).any(axis=0)
        numbers, categories = np.flatnonzero(varies & (levels == 0)), np.flatnonzero(varies & (levels > 0))
        parts: list[Normals | Tables] = []
        if len(numbers) and self.kernel:
            parts.append(Tables.of_densities(values, numbers, cells, self.bandwidth))
        elif len(numbers):
            parts.append(Normals.learn(values, numbers, cells))
        if len(categories):
            parts.append(Tables.of_levels(values, categories, cells, levels[categories], self.laplace))
        self.parts_ = [part.final() for part in parts]
        held_out = sum((part.held_out(values, cells.fold) for part in parts), np.zeros(len(values)))
        self.link_ = Link.learn(_tempered(held_out), cells.event)
        return self

    def evidence(self, values: np.ndarray) -> np.ndarray:
        """Each row's log likelihood ratio in favour of the event."""
        tamed = self._tamed(values)
        return sum((part.evidence(tamed) for part in self.parts_), np.zeros(len(values)))

    def raw_score(self, values: np.ndarray) -> np.ndarray:
        return _tempered(self.evidence(values))

    def _tamed(self, values: np.ndarray) -> np.ndarray:
        return self.taming_.apply(values) if self.taming_ else values


def _tempered(evidence: np.ndarray) -> np.ndarray:
    """Log ratios have long tails, where the densities are least believable; a few would steer the calibration."""
    return np.arcsinh(evidence / _TEMPER)
