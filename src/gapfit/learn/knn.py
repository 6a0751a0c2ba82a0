"""Nearest neighbours, calibrated on patients left out one at a time."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit

from gapfit.learn.base import Training
from gapfit.learn.distances import as_points, distance_blocks
from gapfit.learn.scorer import Encoding, Link, Scorer, limited_rows, rows_per_patient, thinned
from gapfit.registry import Count

_MOST_ROWS = 20_000
"""Each new row is measured against all that are kept."""
_MOST_CALIBRATION_ROWS = 1000
_TIED = np.float32(1 + 1e-5)
"""Distances that differ by rounding alone are equal."""
_OWN = np.float32(1e30)
"""The distance to a patient's own rows."""


class KNN(Scorer):
    """The share of events among the nearest training rows, in SDs of each column.

    Every row as near as the last neighbour counts too, so the order of the rows decides nothing. By default
    `neighbours` is the number of patients to the power 2/3. A large cohort gives way to a sample of 20,000 rows.
    """

    search_space: ClassVar = {"neighbours": [None, 15, 51, 9, 35, 75, 5, 21, 101, 201]}

    def __init__(self, *, neighbours: Count | None = None, tame: bool = True) -> None:
        self.neighbours = neighbours
        self.tame = tame

    @property
    def summary(self) -> str:
        return "The event rate among the most similar patients, recalibrated on patients left out in turn."

    @property
    def holds_rows(self) -> bool:
        return True

    def fit(self, training: Training, tuning: Any, seed: int) -> Self:
        # Shuffled within each outcome, so that an even spread of them keeps the share of events.
        shuffled = np.lexsort((np.random.default_rng(seed).random(len(training.groups)), ~training.outcome.cases))
        training = training.take(np.sort(thinned(shuffled, _MOST_ROWS)))
        self.encoding_, matrix = Encoding.learn(training, self.tame)
        event = training.outcome.cases
        # With the events first, they are counted by a slice.
        order = np.argsort(~event, kind="stable")
        points, groups = as_points(matrix), training.groups
        self.points_, self.events_ = points[order], int(np.count_nonzero(event))
        wanted = self.neighbours or round(len(event) ** (2 / 3) * rows_per_patient(training) ** (1 / 3))
        self.neighbours_ = int(min(wanted, len(event)))
        rows = limited_rows(event, _MOST_CALIBRATION_ROWS, seed)
        held_out = np.empty(len(rows))
        for block, distances in distance_blocks(points[rows], self.points_):
            distances[groups[rows[block], None] == groups[order]] = _OWN
            held_out[block] = self._vote(distances)
        self.link_ = Link.learn(held_out, event, rows)
        return self

    def raw_score(self, values: np.ndarray) -> np.ndarray:
        """The log-odds of the event among the neighbours and one more patient, of average risk."""
        votes = np.empty(len(values))
        for block, distances in distance_blocks(as_points(self.encoding_.matrix(values)), self.points_):
            votes[block] = self._vote(distances)
        return votes

    def _vote(self, distances: np.ndarray) -> np.ndarray:
        last = self.neighbours_ - 1
        near = distances <= np.minimum(np.partition(distances, last, axis=1)[:, last, None] * _TIED, _OWN / 2)
        events, others = (part.sum(axis=1, dtype=np.int32) for part in np.hsplit(near, [self.events_]))
        return logit((events + (self.events_ + 0.5) / (len(self.points_) + 1)) / (events + others + 1))
