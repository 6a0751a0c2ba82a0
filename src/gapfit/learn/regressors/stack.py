"""Several regressors of one column under a linear meta-learner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from gapfit.learn.regressors.base import Fitted, Inputs, Regressor, Sample
from gapfit.seeds import derive_seed
from gapfit.storable import Storable

_PRIOR_ROWS = 30
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Stack(Storable):
    """The column's mean, plus each member's weighted departure from it. A member without weight is None."""

    mean: np.ndarray
    members: list[Fitted | None]
    weights: np.ndarray

    @classmethod
    def fit(cls, regressors: Sequence[Regressor], sample: Sample, seed: int) -> "Stack":
        """Weigh the members by their predictions of rows that they did not see."""
        mean = sample.target.mean(axis=0)
        if not sample.inputs.features.size or np.ptp(sample.folds) == 0:
            return cls(mean, [None] * len(regressors), np.zeros(len(regressors)))
        fits = [regressor.cross_fit(sample, derive_seed(seed, place)) for place, regressor in enumerate(regressors)]
        weights = blend_weights(np.array([held_out - mean for _, held_out in fits]), sample.target - mean)
        return cls(mean, [fit if weight else None for (fit, _), weight in zip(fits, weights, strict=True)], weights)

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members if member is not None)

    def predict(self, inputs: Inputs) -> np.ndarray:
        blend = np.tile(self.mean, (len(inputs.doubt), 1))
        for member, weight in zip(self.members, self.weights, strict=True):
            if member is not None:
                blend += weight * (member.predict(inputs) - self.mean)
        return blend


def blend_weights(held_out: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Non-negative least squares of a centred target on members x rows x outputs, shrunk towards equal weights."""
    members, wanted = held_out.reshape(len(held_out), -1).T, target.ravel()
    noise = np.square(members - wanted[:, None]).sum(axis=0).min() / len(target)
    pull = np.sqrt(_PRIOR_ROWS * 0.2 * noise) * np.eye(len(held_out))
    weights = nnls(np.vstack([members, pull]), np.concatenate([wanted, pull.mean(axis=1)]), maxiter=1000)[0]
    return weights
