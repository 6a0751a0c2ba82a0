"""Ridge logistic regression."""

from typing import ClassVar, Self

import numpy as np
from scipy.special import expit, logit

from gapfit.kernels.linear import fit_logistic
from gapfit.learn.base import Learner, Training
from gapfit.learn.design import Design, scores
from gapfit.learn.skew import Taming
from gapfit.registry import Amount

_MOST_UPDATES = 25
_PRIOR_TERMS, _PRIOR_SQUARES = 1.0, 0.05
"""As if one more coefficient had been seen, of this squared size: a weak signal is shrunk, never erased."""


class Logistic(Learner):
    """Logistic regression on standardised numbers and dummies, with skewed columns logged and tails bounded.

    `penalty` is the ridge's strength, 1/C in scikit-learn's terms. By default it is the one under which the
    training rows are most probable (empirical Bayes), which varies less in small cohorts than one chosen by
    cross-validation.
    """

    complexity = 0
    search_space: ClassVar = {"penalty": [0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0]}

    def __init__(self, *, penalty: Amount | None = None, standardise: bool = True, tame: bool = True) -> None:
        self.penalty = penalty
        self.standardise = standardise
        self.tame = tame

    @property
    def summary(self) -> str:
        return "Ridge logistic regression" + ", with skewed measurements on a log scale" * self.tame + "."

    def _learn_design(self, training: Training) -> tuple[Taming | None, Design, np.ndarray]:
        taming = Taming.learn(training.values, training.layout) if self.tame else None
        values = taming.apply(training.values) if taming else training.values
        design = Design.learn(values, training.layout, self.standardise)
        return taming, design, design.matrix(values)

    def tune(self, training: Training, seed: int) -> float:
        if self.penalty is not None:
            return float(self.penalty)
        matrix, event = self._learn_design(training)[2], training.outcome.event
        coefficients, penalty = _start(matrix, event), 10.0
        for _ in range(_MOST_UPDATES):
            freedom = _refine(matrix, event, penalty, coefficients, tolerance=0.01)
            precision = (freedom + _PRIOR_TERMS) / (coefficients[1:] @ coefficients[1:] + _PRIOR_SQUARES)
            penalty, last = float(precision * _design_effect(matrix, coefficients, training)), penalty
            if abs(penalty - last) < 0.02 * last:
                break
        return penalty

    def fit(self, training: Training, tuning: float, seed: int) -> Self:
        self.taming_, self.design_, matrix = self._learn_design(training)
        self.penalty_ = tuning
        self.coefficients_ = _start(matrix, training.outcome.event)
        _refine(matrix, training.outcome.event, tuning, self.coefficients_, tolerance=1e-8)
        return self

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        matrix = self.design_.matrix(self.taming_.apply(values) if self.taming_ else values)
        return expit(scores(matrix, np.arange(len(matrix)), self.coefficients_))


def _start(matrix: np.ndarray, event: np.ndarray) -> np.ndarray:
    coefficients = np.zeros(matrix.shape[1])
    coefficients[0] = logit(event.mean())
    return coefficients


def _refine(matrix: np.ndarray, event: np.ndarray, penalty: float, coefficients: np.ndarray, tolerance: float) -> float:
    rows, size = matrix.shape
    return fit_logistic(matrix, event, np.zeros(rows), penalty, tolerance, np.zeros(size), coefficients)[1]


def _design_effect(matrix: np.ndarray, coefficients: np.ndarray, training: Training) -> float:
    """How many rows carry one row's information: 1 if they are independent, k if each is there k times."""
    patients, patient = np.unique(training.groups, return_inverse=True)
    if len(patients) == len(matrix):
        return 1.0
    gradients = matrix * (training.outcome.event - expit(matrix @ coefficients))[:, None]
    summed = np.array([np.bincount(patient, column) for column in gradients.T])
    return max(float(np.square(summed).sum() / np.square(gradients).sum()), 1.0)
