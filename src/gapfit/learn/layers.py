"""The two layers of a stack. The learner `stack` and a study's sweep of stacks are both built from these."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import clone

from gapfit.data.schema import Layout
from gapfit.errors import InputError
from gapfit.learn.base import Learner, Training
from gapfit.resample.search import Choice, Tuning

_FLOOR = 1e-4
"""Keeps the log odds of a base learner that is certain finite, and all others in their order."""


def candidates(learner: Learner, tries: int | None, width: int) -> list[Learner]:
    """The learner under up to `tries` of its own settings. One that its user has set stays as it is."""
    if tries is None or (tried := learner.settings_to_try(tries, width)) == [{}]:
        return [learner]
    given, plain = learner.get_params(), type(learner)().get_params()
    free = [{name: value for name, value in each.items() if given[name] == plain[name]} for each in tried]
    return [clone(learner).set_params(**each) for place, each in enumerate(free) if each not in free[:place]]


def fit_copy(learner: Learner, training: Training, seed: int) -> Learner:
    return copy(learner).fit(training, learner.tune(training, seed), seed)


@dataclass(frozen=True)
class HeldOutRisks:
    """Training rows with their folds, on which a layer's learners are chosen."""

    training: Training
    tuning: Tuning
    folds: np.ndarray
    seed: int

    def choose(self, learners: Sequence[Learner]) -> Choice[Learner]:
        """The best of one learner's candidates, with its held-out risks."""

        def predict(seen: np.ndarray, held: np.ndarray) -> list[np.ndarray]:
            inner, new = self.training.take(seen), self.training.values[held]
            if not (inner.outcome.cases.any() and inner.outcome.controls.any()):
                raise InputError("A stack needs at least two patients with the event and two without. Add patients.")
            return [fit_copy(learner, inner, self.seed).predict_risk(new) for learner in learners]

        return self.tuning.choose(learners, predict, self.training.outcome, self.folds)

    def take_columns(self, columns: np.ndarray) -> "HeldOutRisks":
        return replace(self, training=self.training.take_columns(columns))


@dataclass(frozen=True)
class CrossFitted:
    """What the base layer learns before its final fit."""

    learners: list[Learner]
    """Unfitted, under their chosen settings."""
    tunings: list[Any]
    risks: list[np.ndarray]
    """Each learner's held-out risks, repeats x rows."""
    for_meta: HeldOutRisks
    """A column for each learner. Repeats are averaged, or a patient would be on both sides of a fold."""


class BaseLayer(Learner):
    """Base learners side by side, on the same folds. Nothing about one depends on which others are there."""

    def __init__(self, learners: list[Learner], tuning: Tuning) -> None:
        self.learners = learners
        self.tuning = tuning

    @property
    def takes_gaps(self) -> bool:
        return all(learner.takes_gaps for learner in self.learners)

    def takes(self, kind: type) -> bool:
        return all(learner.takes(kind) for learner in self.learners)

    def tune(self, training: Training, seed: int) -> CrossFitted:
        rows = HeldOutRisks(training, self.tuning, self.tuning.split(training.outcome, training.groups, seed), seed)
        width = training.values.shape[1]
        choices = [rows.choose(candidates(learner, self.tuning.length, width)) for learner in self.learners]
        values = log_odds([choice.risks.mean(axis=0) for choice in choices])
        layout = Layout.of_numbers(values.min(axis=0), values.max(axis=0))
        return CrossFitted(
            [choice.candidate for choice in choices],
            [choice.candidate.tune(training, seed) for choice in choices],
            [choice.risks for choice in choices],
            replace(rows, training=replace(training, values=values, layout=layout)),
        )

    def fit(self, training: Training, tuning: CrossFitted, seed: int) -> Self:
        pairs = zip(tuning.learners, tuning.tunings, strict=True)
        self.fitted_ = [copy(learner).fit(training, own, seed) for learner, own in pairs]
        self.cross_fitted_ = tuning
        return self


def log_odds(risks: Sequence[np.ndarray]) -> np.ndarray:
    """What a meta-learner sees of each base learner's risks: rows x learners."""
    return logit((np.column_stack(risks) + _FLOOR) / (1 + 2 * _FLOOR))
