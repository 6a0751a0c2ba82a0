"""A regression and two kinds of trees, averaged with fixed weights."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from gapfit.data.outcome import Binary, Outcome, Timed
from gapfit.learn.base import Learner, Training
from gapfit.learn.boosting import XGBoost
from gapfit.learn.cox import Cox
from gapfit.learn.forest import Forest
from gapfit.learn.log_odds import clipped_log_odds
from gapfit.learn.logistic import Logistic

_WEIGHTS = (0.5, 0.25, 0.25)
"""Half for the regression and half for the trees, whose errors are more like each other's than like its."""


class Blend(Learner):
    """The mean log odds of logistic or Cox regression, a forest and XGBoost, each with its default settings.

    A small cohort cannot tell which of the three suits it, nor learn weights for them, as `Stack` would.
    Each part is fitted exactly as it would be alone, so a study that also has those learners fits nothing more.
    """

    outcomes: ClassVar = (Binary, Timed)

    @property
    def summary(self) -> str:
        return (
            "A blend of three learners, which averages the log odds of a ridge regression with weight 1/2 and of "
            "a random forest and gradient-boosted trees with 1/4 each."
        )

    @staticmethod
    def parts(outcome: Outcome) -> list[Learner]:
        """Unfitted."""
        return [Cox() if isinstance(outcome, Timed) else Logistic(), Forest(), XGBoost()]

    @classmethod
    def of(cls, fitted: Sequence[Learner]) -> Self:
        """The blend whose `parts` have already been fitted."""
        return cls()._holding(fitted)

    def tune(self, training: Training, seed: int) -> list[Any]:
        return [part.tune(training, seed) for part in self.parts(training.outcome)]

    def fit(self, training: Training, tuning: list[Any], seed: int) -> Self:
        pairs = zip(self.parts(training.outcome), tuning, strict=True)
        return self._holding([part.fit(training, own, seed) for part, own in pairs])

    def _holding(self, fitted: Sequence[Learner]) -> Self:
        self.parts_, self.weights_ = list(fitted), list(_WEIGHTS)
        return self

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        weighted = zip(self.weights_, self.parts_, strict=True)
        return expit(sum(weight * clipped_log_odds(part.predict_risk(values)) for weight, part in weighted))
