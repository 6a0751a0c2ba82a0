"""Ridge regression, on the features themselves or on a radial basis."""

from dataclasses import dataclass

import numpy as np

from gapfit.kernels.gaussian import row_products
from gapfit.learn.regressors.base import Fitted, Inputs, Regressor, Sample
from gapfit.storable import Storable

_PENALTIES = np.array([0.03, 0.3, 3.0, 30.0])


@dataclass(frozen=True)
class RadialBasis(Storable):
    """exp(-squared distance) from each of some centres, after each feature is multiplied by its weight."""

    weights: np.ndarray
    centres: np.ndarray
    """Features x centres, already weighted."""

    def at(self, features: np.ndarray) -> np.ndarray:
        points = features * self.weights
        lengths = row_products(points * points, np.ones((len(self.weights), 1)))
        return np.exp(2 * row_products(points, self.centres) - lengths - np.square(self.centres).sum(axis=0))


@dataclass(frozen=True)
class FittedKernelRidge(Fitted):
    basis: RadialBasis
    coefficients: np.ndarray

    def predict(self, inputs: Inputs) -> np.ndarray:
        return inputs.guesses[:, 0] + row_products(self.basis.at(inputs.features), self.coefficients)


@dataclass(frozen=True)
class KernelRidge(Regressor):
    """Kernel ridge regression of what the first guess leaves, on a basis of fixed size (Nyström's method).

    Relevant features count for more in the distance. The centres are random mixtures of all rows, so that the fit
    keeps no patient. The folds choose the penalty.
    """

    centres: int = 96
    sharpness: float = 0.25
    power: float = 1.0

    def cross_fit(self, sample: Sample, seed: int) -> tuple[Fitted, np.ndarray]:
        features, guess = sample.inputs.features, sample.inputs.guesses[:, 0]
        importance = sample.relevance**self.power
        weights = np.sqrt(self.sharpness * importance / (importance @ features.var(axis=0) + 1e-12))
        mixtures = np.random.default_rng(seed).standard_normal((len(features), self.centres)) / len(features) ** 0.5
        centres = (features * weights).T @ mixtures
        basis = RadialBasis(weights, centres)
        metric = RadialBasis(np.ones(len(weights)), centres).at(centres.T) + 1e-6 * np.eye(self.centres)
        design = basis.at(features)
        trust = sample.inputs.doubt**-0.5
        trust = (trust / trust.mean())[:, None]
        rows, wanted = design * trust, (sample.target - guess) * trust

        folds = [sample.folds == fold for fold in np.unique(sample.folds)]
        grams = np.array([rows[held].T @ rows[held] for held in folds])
        moments = np.array([rows[held].T @ wanted[held] for held in folds])
        gram, moment = grams.sum(axis=0), moments.sum(axis=0)
        held_out = np.empty((len(_PENALTIES), *guess.shape))
        for held, own_gram, own_moment in zip(folds, grams, moments, strict=True):
            solved = np.linalg.solve(gram - own_gram + _PENALTIES[:, None, None] * metric, (moment - own_moment)[None])
            held_out[:, held] = guess[held] + design[held] @ solved
        best = np.square(held_out - sample.target).sum(axis=(1, 2)).argmin()
        return FittedKernelRidge(basis, np.linalg.solve(gram + _PENALTIES[best] * metric, moment)), held_out[best]
