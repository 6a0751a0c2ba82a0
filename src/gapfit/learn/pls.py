"""Partial least squares discriminant analysis, calibrated on held-out patients."""

from typing import Any, ClassVar, Self

import numpy as np

from gapfit.learn.base import Training
from gapfit.learn.design import scores
from gapfit.learn.scorer import FOLDS, Encoding, Link, Scorer, inner_folds
from gapfit.registry import Count

_EXHAUSTED = 1e-18
"""A component whose covariance with the outcome is this small, squared and per row, is rounding error."""


class PLS(Scorer):
    """A regression of the 0/1 outcome on the `components` mixtures of columns that covary with it most.

    Columns are standardised. Components beyond the table's rank add nothing.
    """

    complexity = 0
    search_space: ClassVar = {"components": [2, 1, 3, 4, 5, 6, 7, 8, 9, 10]}

    def __init__(self, *, components: Count = 2, tame: bool = True) -> None:
        self.components = components
        self.tame = tame

    @property
    def summary(self) -> str:
        return "Partial least squares discriminant analysis, calibrated on held-out patients."

    def settings_to_try(self, length: int | None, width: int) -> list[dict[str, Any]]:
        return [tried for tried in super().settings_to_try(None, width) if tried["components"] <= width][:length]

    def fit(self, training: Training, tuning: Any, seed: int) -> Self:
        self.encoding_, matrix = Encoding.learn(training, self.tame)
        event, fold = training.outcome.cases, inner_folds(training, seed)
        # No row is in the last fold, so the last fit has them all.
        seen = (fold != np.arange(FOLDS + 1)[:, None]).astype(float)
        coefficients = _regress(matrix, event, seen, min(self.components, matrix.shape[1] - 1))
        self.coefficients_ = coefficients[FOLDS].copy()
        self.link_ = Link.learn((matrix @ coefficients.T)[np.arange(len(fold)), fold], event)
        return self

    def raw_score(self, values: np.ndarray) -> np.ndarray:
        """The fitted 0/1 outcome, as R's `plsr` gives it."""
        return scores(self.encoding_.matrix(values), np.arange(len(values)), self.coefficients_)


def _regress(matrix: np.ndarray, event: np.ndarray, seen: np.ndarray, components: int) -> np.ndarray:
    """The coefficients of one fit for each 0/1 row of `seen`, all at once.

    With one outcome, k components are k conjugate-gradient steps towards least squares (Wold et al. 1984).
    """
    counts = seen.sum(axis=1, keepdims=True)
    means, rates = seen @ matrix / counts, (seen @ event)[:, None] / counts
    residuals = seen * (event - rates)
    coefficients, direction, previous = np.zeros_like(means), np.zeros_like(means), np.ones_like(counts)
    for _ in range(components):
        covariances = residuals @ matrix
        strength = np.square(covariances).sum(axis=1, keepdims=True)
        live = strength > _EXHAUSTED * counts**2
        direction = live * (covariances + strength / previous * direction)
        component = seen * (direction @ matrix.T - (direction * means).sum(axis=1, keepdims=True))
        step = strength / np.where(live, np.square(component).sum(axis=1, keepdims=True), np.inf)
        coefficients += step * direction
        residuals -= step * component
        previous = np.where(live, strength, 1.0)
    coefficients[:, :1] += rates - (coefficients * means).sum(axis=1, keepdims=True)
    return coefficients
