"""A radial support vector machine, calibrated on held-out patients."""

from typing import Any, ClassVar, Self

import numpy as np

from gapfit.kernels.machines import solve_margin
from gapfit.learn.base import Training
from gapfit.learn.distances import as_points, distance_blocks, squared_distances
from gapfit.learn.scorer import (
    FOLDS,
    Encoding,
    Link,
    Positive,
    Scorer,
    inner_folds,
    limited_rows,
    rows_per_patient,
    thinned,
)
from gapfit.registry import Share

_MOST_MACHINE_ROWS = 2000
_MOST_CALIBRATION_ROWS = 3000
_SIGMA_ROWS = 100
_TOLERANCE = 0.01


class SVM(Scorer):
    """The mean of five machines with the kernel exp(-sigma x squared distance), each without a fifth of the patients.

    Unless given, `sigma` is one over the `reach` quantile of the squared distances between training rows.
    `event_weight` is the cost of an event on the wrong side, relative to another row's; by default both outcomes
    weigh the same in all. A machine's time grows with the square of its rows, so in a large cohort each takes
    fewer fifths, and never over 2,000 rows.
    """

    search_space: ClassVar = {
        "event_weight": [None, 1.0],
        "reach": [0.9, 0.5, 0.1],
        "cost": [0.5, 2.0, 0.125, 8.0],
    }

    def __init__(
        self,
        *,
        cost: Positive = 0.5,
        sigma: Positive | None = None,
        reach: Share = 0.9,
        event_weight: Positive | None = None,
        tame: bool = True,
    ) -> None:
        self.cost = cost
        self.sigma = sigma
        self.reach = reach
        self.event_weight = event_weight
        self.tame = tame

    @property
    def summary(self) -> str:
        return "A radial support vector machine, calibrated on held-out patients."

    @property
    def holds_rows(self) -> bool:
        return True

    def fit(self, training: Training, tuning: Any, seed: int) -> Self:
        self.encoding_, matrix = Encoding.learn(training, self.tame)
        points, event, fold = as_points(matrix), training.outcome.cases, inner_folds(training, seed)
        self.sigma_ = float(self.sigma or _sigma(points, self.reach))
        fifths = min(max(FOLDS * _MOST_MACHINE_ROWS // len(event), 1), FOLDS - 1)
        seen = (fold - np.arange(FOLDS)[:, None]) % FOLDS < fifths
        weights, intercepts = np.zeros((len(event), FOLDS), dtype=np.float32), np.zeros(FOLDS)
        cost = self.cost / rows_per_patient(training)
        for machine in range(FOLDS):
            rows = np.flatnonzero(seen[machine])
            rows = rows[limited_rows(event[rows], _MOST_MACHINE_ROWS, seed)]
            similarity, found = self._similarity(squared_distances(points[rows], points[rows])), np.zeros(len(rows))
            intercepts[machine] = solve_margin(similarity, cost * self._class_weights(event[rows]), _TOLERANCE, found)
            weights[rows, machine] = found

        support = weights.any(axis=1)
        self.points_, weights = points[support], weights[support]
        self.weights_, self.intercept_ = weights.sum(axis=1) / FOLDS, float(intercepts.sum()) / FOLDS
        rows = limited_rows(event, _MOST_CALIBRATION_ROWS, seed)
        margins = np.empty((len(rows), FOLDS))
        for block, distances in distance_blocks(points[rows], self.points_):
            margins[block] = self._similarity(distances) @ weights + intercepts
        self.link_ = Link.learn((margins * ~seen.T[rows]).sum(axis=1) / (FOLDS - fifths), event, rows)
        return self

    def raw_score(self, values: np.ndarray) -> np.ndarray:
        """The machines' mean decision value."""
        margins = np.empty(len(values))
        for block, distances in distance_blocks(as_points(self.encoding_.matrix(values)), self.points_):
            margins[block] = (self._similarity(distances) * self.weights_).sum(axis=1)
        return margins + self.intercept_

    def _similarity(self, distances: np.ndarray) -> np.ndarray:
        distances *= np.float32(-self.sigma_)
        return np.exp(distances, out=distances)

    def _class_weights(self, event: np.ndarray) -> np.ndarray:
        """Each row's weight, negative unless it is an event. Their sizes average one."""
        events = int(np.count_nonzero(event))
        others = len(event) - events
        ratio = self.event_weight or max(others, 1) / max(events, 1)
        return np.where(event, ratio, -1.0) * (len(event) / max(ratio * events + others, 1e-9))


def _sigma(points: np.ndarray, reach: float) -> float:
    """One over a quantile of the squared distances between unequal rows, among a sample spread over the table."""
    sample = thinned(points, _SIGMA_ROWS)
    distances = squared_distances(sample, sample)
    distances = distances[distances > 0]
    if not len(distances):
        return 1.0
    place = int(reach * (len(distances) - 1))
    return 1 / max(float(np.partition(distances, place)[place]), 1e-6)
