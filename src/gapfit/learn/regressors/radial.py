"""Kernel ridge and support vector regression of one column, both on radial basis functions."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gapfit.kernels.pairwise import row_products
from gapfit.learn.regressors.base import Fitted, Inputs, Regressor, Sample
from gapfit.storable import Storable

_CENTRES = 96
_SHARPNESS = 0.5
_PENALTIES = np.array([0.03, 0.3, 3.0, 30.0])
_MOST_SUPPORT_ROWS = 1500


@dataclass(frozen=True)
class RadialBasis(Storable):
    """exp(-squared distance) from each of some centres, after each feature is multiplied by its weight."""

    weights: np.ndarray
    centres: np.ndarray
    """Features x centres, already weighted."""

    def at(self, features: np.ndarray) -> np.ndarray:
        points = np.ascontiguousarray(features * self.weights)
        lengths = row_products(points * points, np.ones((len(self.weights), 1)))
        return np.exp(2 * row_products(points, self.centres) - lengths - np.square(self.centres).sum(axis=0))


def _weights(sample: Sample, sharpness: float, power: float) -> np.ndarray:
    """Weights that grow with relevance, and put two rows 2 x `sharpness` apart in mean squared distance."""
    importance = sample.relevance**power
    return np.sqrt(sharpness * importance / (importance @ sample.inputs.features.var(axis=0) + 1e-12))


@dataclass(frozen=True)
class FittedRadial(Fitted):
    basis: RadialBasis
    coefficients: np.ndarray
    intercept: np.ndarray
    guided: bool

    def predict(self, inputs: Inputs) -> np.ndarray:
        start = self.intercept + inputs.start(self.guided)
        return start + row_products(self.basis.at(inputs.features), self.coefficients)


class SupportVectors(FittedRadial):
    holds_rows: ClassVar[bool] = True


class KernelRidge(Regressor):
    """Kernel ridge regression of what the first guess leaves, on a basis of fixed size (Nyström's method).

    The centres are drawn from a normal distribution like the features', so the fit keeps no patient. The folds
    choose the penalty, so there is no fit without them.
    """

    def cross_fit(self, sample: Sample, seed: int) -> tuple[Fitted, np.ndarray]:
        features, guess = sample.inputs.features, sample.inputs.guesses[:, 0]
        weights = _weights(sample, _SHARPNESS, power=2)
        root = np.linalg.cholesky(features.T @ features / len(features) + 1e-6 * np.eye(len(weights)))
        centres = root @ np.random.default_rng(seed).standard_normal((len(weights), _CENTRES))
        basis = RadialBasis(weights, weights[:, None] * centres)
        metric = RadialBasis(np.ones(len(weights)), basis.centres).at(basis.centres.T) + 1e-6 * np.eye(_CENTRES)
        design, trust = basis.at(features), np.sqrt(sample.trust)[:, None]
        rows, wanted = design * trust, (sample.target - guess) * trust

        gram, moment = rows.T @ rows, rows.T @ wanted
        held_out = np.empty((len(_PENALTIES), *guess.shape))
        for fold in np.unique(sample.folds):
            held = sample.folds == fold
            own = rows[held]
            systems = gram - own.T @ own + _PENALTIES[:, None, None] * metric
            solved = np.linalg.solve(systems, (moment - own.T @ wanted[held])[None])
            held_out[:, held] = guess[held] + design[held] @ solved
        best = np.square(held_out - sample.target).sum(axis=(1, 2)).argmin()
        coefficients = np.linalg.solve(gram + _PENALTIES[best] * metric, moment)
        return FittedRadial(basis, coefficients, np.zeros(guess.shape[1]), guided=True), held_out[best]


@dataclass(frozen=True)
class SupportVector(Regressor):
    """scikit-learn's SVR, on a limited number of rows. `cost` and `margin` are in SDs of what it predicts."""

    cost: float = 1.0
    margin: float = 0.1
    sharpness: float = 0.2
    guided: bool = False

    def fit(self, sample: Sample, seed: int) -> Fitted:
        from sklearn.svm import SVR

        sample = sample.limited(_MOST_SUPPORT_ROWS)
        weights = _weights(sample, self.sharpness, power=1)
        points = sample.inputs.features * weights
        lengths = np.square(points).sum(axis=1)
        similarity = np.exp(2 * points @ points.T - lengths - lengths[:, None])
        wanted = sample.target - sample.inputs.start(self.guided)
        coefficients, intercept = np.zeros(wanted.shape), np.zeros(wanted.shape[1])
        for output, column in enumerate(wanted.T):
            spread = column.std() or 1.0
            fitted = SVR(kernel="precomputed", C=self.cost, epsilon=self.margin, tol=0.01)
            fitted.fit(similarity, column / spread)
            coefficients[fitted.support_, output] = fitted.dual_coef_[0] * spread
            intercept[output] = fitted.intercept_[0] * spread
        support = coefficients.any(axis=1)
        basis = RadialBasis(weights, points[support].T.copy())
        return SupportVectors(basis, coefficients[support], intercept, self.guided)
