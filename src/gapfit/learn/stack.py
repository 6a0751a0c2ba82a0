"""Base learners under a meta-learner (Wolpert 1992)."""

from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Interval

from gapfit.data.outcome import Binary, Outcome
from gapfit.errors import InputError
from gapfit.learn.average import WeightedAverage
from gapfit.learn.base import Learner, Training
from gapfit.learn.layers import CrossFitted, log_odds
from gapfit.learn.parsing import parse_learner
from gapfit.metrics import METRICS
from gapfit.options import split_list
from gapfit.registry import Count, check_settings
from gapfit.resample.search import Tuning

AVERAGE = "average"
"""The default meta-learner. It learns only from other learners' risks, so it is not in the registry."""


class Stack(Learner):
    """A meta-learner that learns from the log odds that base learners give to patients whom they did not see.

    Parameters
    ----------
    base : names such as "logistic,forest,svm", or a list of names and learners; by default a forest beside
        logistic or, in time, Cox regression
    meta : a name or a learner; "average" is a weighted mean, which small cohorts can support
    search : whether each part's own settings are searched, apart from any that it has away from their defaults
    tune_by, tune_length : the metric of that search, and how many settings it tries if not all
    tune_folds, tune_repeats : the cross-validation that all parts share
    """

    complexity = 2

    def __init__(
        self,
        *,
        base: Any = None,
        meta: Any = AVERAGE,
        search: bool = False,
        tune_by: str = "brier",
        tune_folds: Annotated[int, Interval(ge=2)] = 5,
        tune_repeats: Count = 1,
        tune_length: Count | None = None,
    ) -> None:
        self.base = base
        self.meta = meta
        self.search = search
        self.tune_by = tune_by
        self.tune_folds = tune_folds
        self.tune_repeats = tune_repeats
        self.tune_length = tune_length

    @property
    def summary(self) -> str:
        names = ", ".join(map(_name, self._given_base(Binary)))
        base = "a regression and a random forest" if self.base is None else names
        meta = "A weighted average" if isinstance(self._meta, WeightedAverage) else f"A {_name(self.meta)} model"
        return f"{meta} of the risks from {base}, learned on patients whom those did not see."

    @property
    def takes_gaps(self) -> bool:
        return all(learner.takes_gaps for learner in self._base(Binary))

    @property
    def holds_rows(self) -> bool:
        parts = [*self.base_, self.meta_] if hasattr(self, "meta_") else [*self._base(Binary), self._meta]
        return any(part.holds_rows for part in parts)

    def takes(self, kind: type) -> bool:
        return not self.objection(kind)

    def objection(self, kind: type[Outcome]) -> str | None:
        """Which of its parts or settings is not made for an outcome of this class, as a message for the user."""
        for given, part in zip([*self._given_base(kind), self.meta], [*self._base(kind), self._meta], strict=True):
            if not part.takes(kind):
                return f"The stack's part {_name(given)!r} cannot learn {kind.noun}. Put another learner in its place."
        if self.search and not issubclass(kind, METRICS[self._tuning.by].outcomes):
            return f"The stack's tune_by={self.tune_by!r} does not score {kind.noun}. Tune by another, such as 'brier'."
        return None

    def cross_fit(self, training: Training, seed: int) -> CrossFitted:
        """The half of tuning that the meta-learner has no part in."""
        return CrossFitted.learn(self._base(type(training.outcome)), training, self._tuning, self.search, seed)

    def tune(self, training: Training, seed: int) -> tuple[CrossFitted, Learner]:
        base = self.cross_fit(training, seed)
        tried = base.above.candidates(self._meta)
        return base, base.above.fit(base.above.choose(tried).candidate if len(tried) > 1 else tried[0])

    def fit(self, training: Training, tuning: tuple[CrossFitted, Learner], seed: int) -> Self:
        self.base_, self.meta_ = tuning[0].fit(training, seed), tuning[1]
        return self

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        return self.meta_.predict_risk(log_odds([learner.predict_risk(values) for learner in self.base_]))

    @property
    def _tuning(self) -> Tuning:
        return Tuning(self.tune_by, self.tune_folds, self.tune_repeats, self.tune_length)

    def _given_base(self, kind: type) -> list[Any]:
        if self.base is None:
            return ["logistic" if issubclass(kind, Binary) else "cox", "forest"]
        given = split_list([self.base]) if isinstance(self.base, str) else self.base
        if not isinstance(given, list | tuple) or not given:
            raise InputError(f"The stack was given base={self.base!r}. Name its learners, as in 'logistic,forest'.")
        return list(given)

    def _base(self, kind: type) -> list[Learner]:
        return [_part(given) for given in self._given_base(kind)]

    @property
    def _meta(self) -> Learner:
        return WeightedAverage() if _name(self.meta).strip().lower() == AVERAGE else _part(self.meta)


def _part(given: Any) -> Learner:
    learner = parse_learner(given)
    check_settings(learner)
    return learner


def _name(given: Any) -> str:
    return given if isinstance(given, str) else type(given).__name__
