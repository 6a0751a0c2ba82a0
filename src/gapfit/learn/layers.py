"""The two layers of a stack. The learner `stack` and a study's sweep of stacks are both built from these."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gapfit.data.schema import Layout
from gapfit.errors import InputError
from gapfit.learn.base import Learner, Training
from gapfit.learn.log_odds import floored_log_odds
from gapfit.resample.search import Choice, Tuning

_FLOOR = 1e-4
"""Keeps the log odds of a base learner that is certain finite, and all others in their order."""


def log_odds(risks: Sequence[np.ndarray]) -> np.ndarray:
    """What a meta-learner sees of each base learner's risks: rows x learners."""
    return floored_log_odds(np.column_stack(risks), _FLOOR)


@dataclass(frozen=True)
class Layer:
    """The rows that a layer's learners learn from, and the folds that they all share."""

    training: Training
    folds: np.ndarray
    tuning: Tuning
    search: bool
    seed: int

    def candidates(self, learner: Learner) -> list[Learner]:
        return learner.candidates(self.tuning.length, self.training.values.shape[1]) if self.search else [learner]

    def choose(self, candidates: Sequence[Learner]) -> Choice[Learner]:
        """The best of one learner's candidates, with its held-out risks."""

        def predict(seen: np.ndarray, held: np.ndarray) -> list[np.ndarray]:
            inner, new = self.training.take(seen), self.training.values[held]
            if not (inner.outcome.cases.any() and inner.outcome.controls.any()):
                raise InputError("A stack needs at least two patients with the event and two without. Add patients.")
            return [self._fit_on(inner, learner).predict_risk(new) for learner in candidates]

        return self.tuning.choose(candidates, predict, self.training.outcome, self.folds)

    def fit(self, learner: Learner) -> Learner:
        return self._fit_on(self.training, learner)

    def take_columns(self, columns: np.ndarray) -> "Layer":
        return replace(self, training=self.training.take_columns(columns))

    def above(self, choices: Sequence[Choice[Learner]]) -> "Layer":
        """The meta-learner's rows: a column of held-out log odds for each of this layer's learners."""
        # With a row for each repeat, a patient would stand on both sides of the meta-learner's folds.
        values = log_odds([choice.risks.mean(axis=0) for choice in choices])
        layout = Layout.of_numbers(values.min(axis=0), values.max(axis=0))
        return replace(self, training=replace(self.training, values=values, layout=layout))

    def _fit_on(self, training: Training, learner: Learner) -> Learner:
        return copy(learner).fit(training, learner.tune(training, self.seed), self.seed)


@dataclass(frozen=True)
class CrossFitted:
    """Base learners before their final fit. Nothing about one depends on which others are there."""

    layer: Layer
    choices: list[Choice[Learner]]
    tunings: list[Any]

    @classmethod
    def learn(
        cls, learners: Sequence[Learner], training: Training, tuning: Tuning, search: bool, seed: int
    ) -> "CrossFitted":
        layer = Layer(training, tuning.split(training.outcome, training.groups, seed), tuning, search, seed)
        choices = [layer.choose(layer.candidates(learner)) for learner in learners]
        return cls(layer, choices, [each.candidate.tune(training, seed) for each in choices])

    @cached_property
    def above(self) -> Layer:
        return self.layer.above(self.choices)

    def fit(self, training: Training, seed: int) -> list[Learner]:
        """Each base learner as it would be fitted alone."""
        pairs = zip(self.choices, self.tunings, strict=True)
        return [copy(choice.candidate).fit(training, tuning, seed) for choice, tuning in pairs]
