"""A joint normal distribution of the columns, which deals with the gaps among a column's predictors.

Chained equations fill those gaps partly from the very column that is being modelled, so that its training rows look
easier than its gaps are. A conditional mean under a joint distribution can leave that column out.
"""

from dataclasses import dataclass

import numpy as np

from gapfit.data.schema import Layout
from gapfit.kernels.gaussian import fill_normal
from gapfit.learn.expectation import NO_SPREAD, by_precision, expected_moments
from gapfit.learn.regressors.base import Fitted, Inputs, Regressor, Sample
from gapfit.learn.regressors.terms import Terms
from gapfit.storable import Storable

_MOST_STEPS = 30
_FOLD_STEPS = 3
_TOLERANCE = 2e-3
_SMALLEST_RIDGE = 1e-6


@dataclass(frozen=True)
class Normal(Storable):
    """The mean and covariance of `terms`."""

    terms: Terms
    mean: np.ndarray
    covariance: np.ndarray

    def take(self, terms: np.ndarray) -> "Normal":
        return Normal(self.terms.take(terms), self.mean[terms], self.covariance[np.ix_(terms, terms)])

    def condition(self, matrix: np.ndarray, outputs: int, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """The matrix with conditional means in its gaps and its last `outputs` terms, and the last one's variance."""
        table, variances = np.ascontiguousarray(matrix - self.mean), np.empty(len(matrix))
        table[:, -outputs:] = np.nan
        noise = np.where(np.arange(len(self.mean)) < len(self.mean) - outputs, ridge, 0.0)
        fill_normal(np.linalg.inv(self.covariance + np.diag(noise)), table, variances, NO_SPREAD)
        return table + self.mean, variances

    def improved(self, matrix: np.ndarray, steps: int) -> "Normal":
        """After up to `steps` steps of EM, under a prior that fades as rows outnumber terms."""
        mean, covariance = self.mean, self.covariance
        rows, size = matrix.shape
        # With more terms than rows and a weak prior, EM would learn each row by heart.
        crowding = size / rows
        ridge = np.eye(size) * max(0.01 * crowding + 0.2 * crowding**2, _SMALLEST_RIDGE)
        for _ in range(steps):
            mean, expected = expected_moments(matrix, mean, by_precision(np.linalg.inv(covariance)))
            before, covariance = covariance, expected + ridge
            if np.abs(covariance - before).max(initial=0) < _TOLERANCE:
                break
        return Normal(self.terms, mean, covariance)


def fit_normals(values: np.ndarray, layout: Layout, folds: np.ndarray, logarithms: bool) -> list[Normal]:
    """A fit without each fold in turn, and last the fit to all rows."""
    terms = Terms.learn(values, layout, logarithms)
    matrix = terms.matrix(values)
    start = Normal(terms, np.zeros(len(terms.source)), np.diag(np.nanvar(matrix, axis=0) + _SMALLEST_RIDGE))
    whole = start.improved(matrix, _MOST_STEPS)
    # Each step without a fold keeps only the missing share of what the fit still knows of it.
    others = (matrix[folds != fold] for fold in range(folds.max() + 1))
    return [*(whole.improved(rest, _FOLD_STEPS) if len(rest) else start for rest in others), whole]


@dataclass(frozen=True)
class Guess(Regressor, Fitted):
    """One of the inputs' conditional means. They come held out, so there is nothing to fit."""

    index: int

    def fit(self, sample: Sample, seed: int) -> Fitted:
        return self

    def cross_fit(self, sample: Sample, seed: int) -> tuple[Fitted, np.ndarray]:
        return self, self.predict(sample.inputs)

    def predict(self, inputs: Inputs) -> np.ndarray:
        return inputs.guesses[:, self.index]
