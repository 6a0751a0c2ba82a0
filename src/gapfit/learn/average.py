"""A weighted mean of log odds: the default meta-learner of a stack."""

from typing import ClassVar, Self

import numpy as np
from scipy.special import expit, softmax

from gapfit.data.outcome import Binary, Timed
from gapfit.learn.base import Learner, Training
from gapfit.learn.design import scores
from gapfit.metrics import censoring_weights

_PULL = 2.0
"""Towards equal weights: a Dirichlet prior's count for each column. Small cohorts say little about weights."""


class WeightedAverage(Learner):
    """Positive weights that sum to one, chosen by likelihood, with censoring weights for a time to event.

    Base learners' log odds are so alike that a free regression on them is noisy, and they are already calibrated.
    """

    complexity = 0
    outcomes: ClassVar = (Binary, Timed)

    def fit(self, training: Training, tuning: None, seed: int) -> Self:
        from scipy.optimize import minimize

        values, event, counts = training.values, training.outcome.cases, censoring_weights(training.outcome)
        counts = counts * len(np.unique(training.groups)) / len(values)

        def loss(free: np.ndarray) -> tuple[float, np.ndarray]:
            weights = softmax(free)
            mean = values @ weights
            value = counts @ np.logaddexp(0, np.where(event, -mean, mean)) - _PULL * np.log(weights).sum()
            slopes = weights * ((counts * (expit(mean) - event)) @ values) - _PULL
            return value, slopes - weights * slopes.sum()

        self.weights_ = softmax(minimize(loss, np.zeros(values.shape[1]), jac=True).x)
        return self

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        return expit(scores(np.ascontiguousarray(values), np.arange(len(values)), self.weights_))
