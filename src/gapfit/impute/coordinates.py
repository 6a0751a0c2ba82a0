"""Mixed columns as coordinates of unit variance, and back."""

from dataclasses import dataclass

import numpy as np

from gapfit.data.schema import Layout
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

    def encode(self, column: np.ndarray) -> np.ndarray:
        return (column[:, None][:, : self.width] - self.mean) / self.spread

    def decode(self, coordinates: np.ndarray) -> np.ndarray:
        return self.mean + self.spread * coordinates.sum(axis=1)


@dataclass(frozen=True)
class Contrasts(Storable):
    """An unordered category's indicators, rotated and scaled so that no level is the reference.

    These are the coordinates of multiple correspondence analysis. Levels after the 30 commonest share theirs.
    """

    shares: np.ndarray
    points: np.ndarray
    """Levels x coordinates."""

    @classmethod
    def learn(cls, seen: np.ndarray, levels: int) -> "Contrasts":
        from scipy.linalg import null_space

        shares = np.bincount(seen.astype(np.intp), minlength=levels) / len(seen)
        present = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
        group = np.minimum(np.arange(len(present)), _MOST_LEVELS)
        roots = np.sqrt(np.bincount(group, shares[present]))
        points = np.zeros((levels, len(roots) - 1))
        points[present] = (null_space(roots[None]) / roots[:, None])[group]
        return cls(shares, points)

    @property
    def width(self) -> int:
        return self.points.shape[1]

    def encode(self, column: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(column)[:, None], np.nan, self.points[np.nan_to_num(column).astype(np.intp)])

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
        codings: list[Standardised | Contrasts] = []
        for j, column in enumerate(values.T):
            seen = column[~np.isnan(column)]
            if layout.nominal[j]:
                codings.append(Contrasts.learn(seen, layout.levels[j]))
            elif seen.min() < seen.max():
                codings.append(Standardised(float(seen.mean()), float(seen.std())))
            else:
                codings.append(Standardised(float(seen[0]), 0.0))
        return cls(codings)

    @property
    def owners(self) -> np.ndarray:
        """The column that each coordinate belongs to."""
        return np.repeat(np.arange(len(self.codings)), [coding.width for coding in self.codings])

    def encode(self, values: np.ndarray) -> np.ndarray:
        parts = [coding.encode(column) for coding, column in zip(self.codings, values.T, strict=True)]
        return np.array(np.hstack(parts), order="C")

    def complete(self, values: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        """A copy of `values` with its gaps taken from completed `coordinates`."""
        filled, gaps, owners = values.copy(), np.isnan(values), self.owners
        for j in np.flatnonzero(gaps.any(axis=0)):
            filled[gaps[:, j], j] = self.codings[j].decode(coordinates[np.ix_(gaps[:, j], owners == j)])
        return filled
