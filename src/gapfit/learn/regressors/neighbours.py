"""One column from the rows most like each row."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gapfit.kernels.pairwise import root_distances
from gapfit.learn.regressors.base import Fitted, Inputs, Regressor, Sample

MOST_DONORS = 5000
_FILLED_TRUST = 0.1
_BLOCK_ROWS = 500


@dataclass(frozen=True)
class Donors(Fitted):
    holds_rows: ClassVar[bool] = True

    features: np.ndarray
    trust: np.ndarray
    """Features x rows, as `features` is."""
    relevance: np.ndarray
    target: np.ndarray
    count: int
    power: float

    def predict(self, inputs: Inputs, groups: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
        """With the `groups` of the rows and of the donors, no row takes from its own."""
        queries, trust = inputs.features.astype(np.float32), _trust(inputs, self.relevance)
        predicted = np.zeros((len(queries), self.target.shape[1]))
        for start in range(0, len(queries), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            distances = root_distances(queries[rows], trust[rows], self.features, self.trust)
            if groups is not None:
                distances[groups[0][rows, None] == groups[1]] = np.inf
            nearest = np.argpartition(distances, self.count - 1, axis=1)[:, : self.count]
            found = np.take_along_axis(distances, nearest, axis=1).astype(float)
            weights = np.where(np.isinf(found), 0, (found + 1e-3) ** -self.power)
            total = np.full((len(weights), 1), 1e-300)
            for weight, donor in zip(weights.T, nearest.T, strict=True):
                predicted[rows] += weight[:, None] * self.target[donor]
                total += weight[:, None]
            predicted[rows] /= total
        return predicted


@dataclass(frozen=True)
class Neighbours(Regressor):
    """The mean of the `count` nearest rows, weighted by distance to the minus `power`.

    Differences enter by their square roots, so exact agreement counts for much, as between a patient's visits.
    Relevant features count for more, and filled cells for little.
    """

    count: int = 10
    power: float = 6.0

    def fit(self, sample: Sample, seed: int) -> Donors:
        sample = sample.limited(MOST_DONORS)
        relevance = sample.relevance + 1e-6
        features, trust = sample.inputs.features.astype(np.float32), _trust(sample.inputs, relevance)
        return Donors(
            features.T.copy(), trust.T.copy(), relevance, sample.target, min(self.count, len(trust)), self.power
        )

    def cross_fit(self, sample: Sample, seed: int) -> tuple[Fitted, np.ndarray]:
        donors = self.fit(sample, seed)
        return donors, donors.predict(sample.inputs, (sample.groups, sample.limited(MOST_DONORS).groups))


class NeighboursIfNeeded(Neighbours):
    """Keeping patients' rows has a price, which a small gain does not pay."""

    least_gain = 0.05


def _trust(inputs: Inputs, relevance: np.ndarray) -> np.ndarray:
    return (np.where(inputs.observed, 1.0, _FILLED_TRUST) * relevance).astype(np.float32, order="C")
