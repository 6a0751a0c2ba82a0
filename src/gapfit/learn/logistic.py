"""Ridge logistic regression."""

from typing import ClassVar, Self

import numpy as np
from scipy.special import expit, logit

from gapfit.data.outcome import Binary, Timed
from gapfit.learn.base import Training
from gapfit.learn.cox import states_at_horizon
from gapfit.learn.pseudo_outcomes import fit_states
from gapfit.learn.regression import Regression, design_effect, favoured_penalty
from gapfit.registry import Amount

_NEGLIGIBLE_PENALTY = 1e-10
"""Per row. It shares a coefficient evenly among collinear columns, where rounding error would otherwise decide."""


class Logistic(Regression):
    """Logistic regression on standardised numbers and dummies, with skewed columns logged and tails bounded.

    `penalty` is the ridge's strength, 1/C in scikit-learn's terms. By default it is the one under which the
    training rows are most probable (empirical Bayes), which varies less in small cohorts than one chosen by
    cross-validation. A time to event is learned as the state at the horizon; see `pseudo_outcomes`.
    """

    outcomes: ClassVar = (Binary, Timed)

    def __init__(self, *, penalty: Amount | None = None, standardise: bool = True, tame: bool = True) -> None:
        self.penalty = penalty
        self.standardise = standardise
        self.tame = tame

    @property
    def summary(self) -> str:
        kind = "Unpenalised" if self.penalty == 0 else "Ridge"
        return f"{kind} logistic regression" + ", with skewed measurements on a log scale" * self.tame + "."

    def tune(self, training: Training, seed: int) -> float:
        if self.penalty is not None:
            return float(self.penalty)
        matrix = self._learn_design(training, self.standardise)[2]
        states, offset = states_at_horizon(training), np.zeros(len(matrix))
        coefficients = _start(matrix, states)

        def refit(penalty: float) -> tuple[np.ndarray, float, float]:
            freedom = fit_states(matrix, states, offset, penalty, 0.01, coefficients)
            residuals = states - expit(matrix @ coefficients)
            return coefficients[1:], freedom, design_effect(matrix, residuals, training.groups)

        return favoured_penalty(refit)

    def fit(self, training: Training, tuning: float, seed: int) -> Self:
        # With no penalty the units change no risk, and standard ones converge whatever the table's are.
        self.taming_, self.design_, matrix = self._learn_design(training, self.standardise or tuning == 0)
        states, penalty = states_at_horizon(training), tuning or _NEGLIGIBLE_PENALTY * len(matrix)
        self.penalty_, self.coefficients_ = tuning, _start(matrix, states)
        fit_states(matrix, states, np.zeros(len(matrix)), penalty, 1e-8, self.coefficients_)
        return self

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        return expit(self._scores(values, self.coefficients_)[0])


def _start(matrix: np.ndarray, states: np.ndarray) -> np.ndarray:
    coefficients = np.zeros(matrix.shape[1])
    coefficients[0] = logit(min(max(states.mean(), 1e-9), 1 - 1e-9))
    return coefficients
