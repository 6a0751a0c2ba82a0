"""Several regressors of one column under a linear meta-learner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from gapfit.learn.regressors.base import Fitted, Inputs, Regressor, Sample
from gapfit.seeds import derive_seed
from gapfit.storable import Storable

_PULL = 20.0
"""The precision of each weight's prior, which gives it an SD of about a quarter."""
_STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Stack(Storable):
    """The column's mean, plus each member's weighted departure from it. A member without weight is None."""

    mean: np.ndarray
    members: list[Fitted | None]
    weights: np.ndarray

    @classmethod
    def fit(cls, regressors: Sequence[Regressor], sample: Sample, seed: int) -> "Stack":
        """Weigh the members by their predictions of rows that they did not see. A lone member needs no weighing."""
        mean, weights = sample.target.mean(axis=0), np.zeros(len(regressors))
        if not sample.inputs.features.size or np.ptp(sample.folds) == 0:
            return cls(mean, [None] * len(regressors), weights)
        if len(regressors) == 1:
            return cls(mean, [regressors[0].fit(sample, seed)], np.ones(1))
        fits = [regressor.cross_fit(sample, derive_seed(seed, place)) for place, regressor in enumerate(regressors)]
        held_out, target = np.array([predicted - mean for _, predicted in fits]), sample.target - mean
        kept = np.ones(len(fits), dtype=bool)
        for place, regressor in enumerate(regressors):
            if regressor.least_gain:
                errors = _errors(held_out[kept], target)
                kept[place] = False
                margins = (1 - regressor.least_gain) * _errors(held_out[kept], target) - errors
                kept[place] = margins.mean() > _STANDARD_ERRORS * margins.std() / len(margins) ** 0.5
        weights[kept] = blend_weights(held_out[kept], target)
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
    """Non-negative least squares of a centred target on members x rows x outputs, with a ridge penalty.

    The weights need not add up to 1: what they leave goes to the mean, which is the best guess of a column that
    nothing predicts. The penalty spreads weight over like members, and fades as the rows grow many or the
    best member grows exact.
    """
    members, wanted = held_out.reshape(len(held_out), -1).T, target.ravel()
    noise = np.square(members - wanted[:, None]).sum(axis=0).min() / len(target)
    pull = np.sqrt(_PULL * noise) * np.eye(len(held_out))
    return nnls(np.vstack([members, pull]), np.pad(wanted, (0, len(pull))), maxiter=1000)[0]


def _errors(held_out: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Each row's squared error under the blend of these members."""
    return np.square(np.tensordot(blend_weights(held_out, target), held_out, 1) - target).sum(axis=1)
