"""What the learners share that compute a score first, and turn it into a risk afterwards."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

from gapfit.errors import InputError
from gapfit.learn.base import Learner, Training
from gapfit.learn.calibration import Recalibration
from gapfit.learn.design import Design
from gapfit.learn.skew import Taming
from gapfit.resample.folds import stratified_folds
from gapfit.resample.search import combinations
from gapfit.storable import Storable

Positive = Annotated[float, Interval(gt=0)]

FOLDS = 5
_MOST_TAMING_ROWS = 2000
_SLOPE_PRIOR_SD = 1.5
"""Around one unit of log-odds for each SD of the score, which is an AUROC near 0.75."""
_NO_SIGNAL_SLOPE = 0.1
"""Keeps the order of the scores, and every risk near the event rate."""
_LEAST_EVENTS = 0.1
"""No risk is nearer to 0 or 1 than this many events in the whole cohort."""


@dataclass(frozen=True)
class Encoding(Storable):
    """From a table to a design matrix, whose first column is ones."""

    taming: Taming | None
    design: Design

    @classmethod
    def learn(cls, training: Training, tame: bool, standardise: bool = True) -> tuple["Encoding", np.ndarray]:
        """The encoding, and the training rows' matrix."""
        taming = learn_taming(training) if tame else None
        values = taming.apply(training.values) if taming else training.values
        design = Design.learn(values, training.layout, standardise)
        return cls(taming, design), design.matrix(values)

    def matrix(self, values: np.ndarray) -> np.ndarray:
        return self.design.matrix(self.taming.apply(values) if self.taming else values)


@dataclass(frozen=True)
class Link(Storable):
    """From a score to a risk: a rising line on the log-odds scale, held away from 0 and 1."""

    line: Recalibration
    floor: float

    @classmethod
    def of_log_odds(cls, rows: int) -> "Link":
        return cls(Recalibration(), _LEAST_EVENTS / rows)

    @classmethod
    def learn(cls, held_out: np.ndarray, event: np.ndarray, rows: np.ndarray | slice = slice(None)) -> "Link":
        """Platt scaling of the held-out scores of `rows`, which may favour one outcome. Any scale of score will do."""
        sampled, centre = event[rows], float(held_out.sum()) / len(held_out)
        centred = held_out - centre
        spread = math.sqrt(centred @ centred / len(centred))
        scale, base = 1 / spread if spread > 1e-9 else 0.0, _log_odds(sampled)
        if centred @ sampled > 0:
            line = Recalibration.learn(base + scale * centred, sampled, _SLOPE_PRIOR_SD)
        else:  # Scores that run against the outcome show only that leaving an event out lowers its own score.
            line = Recalibration((1 - _NO_SIGNAL_SLOPE) * base, _NO_SIGNAL_SLOPE)
        intercept = line.intercept + line.slope * (base - scale * centre) + _log_odds(event) - base
        return cls(Recalibration(intercept, line.slope * scale), _LEAST_EVENTS / len(event))

    def risk(self, score: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(self.line.risk(score), self.floor), 1 - self.floor)


class Scorer(Learner):
    """A learner whose `fit` leaves a `link_`. Each list in its search space starts with the default."""

    link_: Link

    def raw_score(self, values: np.ndarray) -> np.ndarray:
        """Each row's score before calibration. It rises with the risk of the event."""
        raise NotImplementedError

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        return self.link_.risk(self.raw_score(values))

    def settings_to_try(self, length: int | None, width: int) -> list[dict[str, Any]]:
        """The defaults, then the settings whose values come earliest in their lists."""
        space = self.search_space
        ranked = sorted(combinations(space), key=lambda tried: sum(space[name].index(tried[name]) for name in space))
        return ranked[:length]


def learn_taming(training: Training) -> Taming:
    """In a large cohort, a sample shows the columns' shapes well enough."""
    return Taming.learn(thinned(training.values, _MOST_TAMING_ROWS), training.layout)


def thinned(values: np.ndarray, most: int) -> np.ndarray:
    """At most `most` rows, spread evenly over the table."""
    return values if len(values) <= most else values[np.arange(most) * len(values) // most]


def inner_folds(training: Training, seed: int, folds: int = FOLDS) -> np.ndarray:
    """The fold that holds each row out for calibration. A patient's rows share one."""
    if (training.groups == training.groups[0]).all():
        raise InputError("All training rows belong to one patient, so none can be held out. More patients are needed.")
    return stratified_folds(training.outcome.strata, training.groups, folds, seed)


def rows_per_patient(training: Training) -> float:
    return len(training.groups) / len(np.unique(training.groups))


def limited_rows(event: np.ndarray, most: int, seed: int) -> np.ndarray:
    """At most `most` rows, in order. The commoner outcome gives way first, so that a rare one is not thinned."""
    if len(event) <= most:
        return np.arange(len(event))
    rng = np.random.default_rng(seed)
    rare, common = sorted((np.flatnonzero(event), np.flatnonzero(~event)), key=len)
    rare = rng.permutation(rare)[: most // 2]
    return np.sort(np.concatenate([rare, rng.permutation(common)[: most - len(rare)]]))


def _log_odds(event: np.ndarray) -> float:
    events = int(np.count_nonzero(event))
    return math.log(max(events, 0.5) / max(len(event) - events, 0.5))
