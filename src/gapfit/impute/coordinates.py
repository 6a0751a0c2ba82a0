"""Mixed columns as coordinates of unit variance, and back."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gapfit.data.schema import Layout
from gapfit.impute.simple import level_counts
from gapfit.kernels.gaps import observed_moments
from gapfit.storable import Storable

_MOST_LEVELS = 30


@dataclass(frozen=True)
class Standardised(Storable):
    """A number, flag or ordered category in SDs. A constant has no coordinate."""

    mean: float
    spread: float

    @property
    def width(self) -> int:
        return int(self.spread > 0)


@dataclass(frozen=True)
class Contrasts(Storable):
    """An unordered category's indicators, rotated and scaled so that no level is the reference.

    These are the coordinates of multiple correspondence analysis. Levels after the 30 commonest share theirs.
    """

    shares: np.ndarray
    points: np.ndarray
    """Levels x coordinates."""

    @classmethod
    def learn(cls, counts: np.ndarray) -> "Contrasts":
        shares = counts / counts.sum()
        present = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
        group = np.minimum(np.arange(len(present)), _MOST_LEVELS)
        roots = np.sqrt(np.bincount(group, shares[present]))
        points = np.zeros((len(counts), len(roots) - 1))
        # The reflection that lays the first axis along `roots` takes the others to right angles with it.
        mirror = np.append(1 + roots[0], roots[1:])
        axes = np.eye(len(roots)) - mirror[:, None] * mirror / mirror[0]
        points[present] = (axes[:, 1:] / roots[:, None])[group]
        return cls(shares, points)

    @property
    def width(self) -> int:
        return self.points.shape[1]

    def encode(self, column: np.ndarray) -> np.ndarray:
        points = np.vstack([self.points, np.full(self.width, np.nan)])
        return points.take(np.fmin(column, len(self.points)).astype(np.intp), axis=0)

    def decode(self, coordinates: np.ndarray) -> np.ndarray:
        """The level whose indicator is highest."""
        # Term by term: a matrix product's rounding depends on the batch.
        lift = np.ones((len(coordinates), len(self.shares)))
        for theirs, own in zip(self.points.T, coordinates.T, strict=True):
            lift += own[:, None] * theirs
        return np.argmax(self.shares * lift, axis=1)


@dataclass(frozen=True)
class Coordinates(Storable):
    """Were the columns unrelated, the coordinates' covariance would be the identity. Gaps stay NaN."""

    codings: list[Standardised | Contrasts]

    @classmethod
    def learn(cls, values: np.ndarray, layout: Layout) -> "Coordinates":
        means, spreads = observed_moments(values)
        return cls(
            [
                Contrasts.learn(level_counts(values[:, j], layout.levels[j]))
                if layout.nominal[j]
                else Standardised(*own)
                for j, own in enumerate(zip(means.tolist(), spreads.tolist(), strict=True))
            ]
        )

    @property
    def owners(self) -> np.ndarray:
        """The column that each coordinate belongs to."""
        return np.repeat(np.arange(len(self.codings)), [coding.width for coding in self.codings])

    def encode(self, values: np.ndarray) -> np.ndarray:
        (means, spreads), owners = self._scales, self.owners
        coded = values.take(owners, axis=1)
        coded -= means[owners]
        coded /= spreads[owners]
        for j, contrasts, own in self._categories:
            coded[:, own] = contrasts.encode(values[:, j])
        return coded

    def complete(self, values: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        """A copy of `values` with its gaps taken from completed `coordinates`."""
        (means, spreads), gaps = self._scales, np.isnan(values)
        first = np.searchsorted(self.owners, np.arange(len(means)))
        decoded = means + spreads * coordinates.take(first, axis=1, mode="clip") if coordinates.size else means
        filled = np.where(gaps, decoded, values)
        for j, contrasts, own in self._categories:
            rows = np.flatnonzero(gaps[:, j])
            filled[rows, j] = contrasts.decode(coordinates[rows, own])
        return filled

    @property
    def _scales(self) -> np.ndarray:
        """The means, and below them the spreads."""
        return np.transpose(
            [(each.mean, each.spread) if isinstance(each, Standardised) else (0, 1.0) for each in self.codings]
        )

    @property
    def _categories(self) -> Iterator[tuple[int, Contrasts, slice]]:
        """Each unordered category's column, coding and coordinates."""
        start = 0
        for j, coding in enumerate(self.codings):
            if isinstance(coding, Contrasts):
                yield j, coding, slice(start, start + coding.width)
            start += coding.width
