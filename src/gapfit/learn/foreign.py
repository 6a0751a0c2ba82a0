"""Another library's classifier, behind gapfit's interface."""

from typing import Any, Self

import numpy as np
from sklearn.utils import get_tags

from gapfit.data.archive import may_hold_rows
from gapfit.learn.base import Learner, Training
from gapfit.seeds import seeded_clone


class ForeignLearner(Learner):
    """Any scikit-learn classifier with `predict_proba`. It sees an unordered category as a flag per level."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @property
    def summary(self) -> str:
        return f"The classifier {type(self.estimator).__name__}, supplied by the analyst."

    @property
    def takes_gaps(self) -> bool:
        return get_tags(self.estimator).input_tags.allow_nan

    @property
    def holds_rows(self) -> bool:
        return may_hold_rows(self.estimator)

    def set_params(self, **settings: Any) -> Self:
        """Settings are the classifier's own, so a search can name them as it does."""
        self.estimator.set_params(**settings)
        return self

    def _with_dummies(self, values: np.ndarray) -> np.ndarray:
        blocks = [
            np.where(np.isnan(column), np.nan, column == np.arange(levels)) if levels else column
            for column, levels in zip(values.T[:, :, None], self.levels_, strict=True)
        ]
        return np.hstack(blocks)

    def fit(self, training: Training, tuning: None, seed: int) -> Self:
        self.levels_ = training.layout.levels * training.layout.nominal
        self.estimator_ = seeded_clone(self.estimator, seed)
        self.estimator_.fit(self._with_dummies(training.values), training.outcome.strata)
        return self

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        return self.estimator_.predict_proba(self._with_dummies(values))[:, 1].astype(float)
