"""A neural network with one hidden layer, calibrated on held-out patients."""

from typing import Any, ClassVar, Self

import numpy as np

from gapfit.kernels.network import fit_network
from gapfit.learn.base import Training
from gapfit.learn.design import scores
from gapfit.learn.scorer import Encoding, Link, Scorer, inner_folds, rows_per_patient
from gapfit.registry import Amount, Count

_NETWORKS = 3
_TOLERANCE_PER_ROW = 1e-5


class MLP(Scorer):
    """The mean log-odds of three networks of `size` tanh units, each fitted without a third of the patients.

    `decay` is the ridge penalty on the weights, in units of the pull that pure noise would have on them: the
    square root of rows x inputs x the outcome's variance. One value thus suits cohorts of any size. `steps` limits
    the passes over the rows.
    """

    search_space: ClassVar = {"size": [5, 2, 10], "decay": [0.3, 0.1, 0.8, 0.03]}

    def __init__(self, *, size: Count = 5, decay: Amount = 0.3, steps: Count = 150, tame: bool = True) -> None:
        self.size = size
        self.decay = decay
        self.steps = steps
        self.tame = tame

    @property
    def summary(self) -> str:
        return f"A neural network with {self.size} hidden units, calibrated on held-out patients."

    def fit(self, training: Training, tuning: Any, seed: int) -> Self:
        self.encoding_, matrix = Encoding.learn(training, self.tame)
        event, fold = training.outcome.cases, inner_folds(training, seed, _NETWORKS)
        signs, width, rate = np.where(event, 1.0, -1.0), matrix.shape[1], np.count_nonzero(event) / len(event)
        rows = len(event) * (1 - 1 / _NETWORKS)
        self.penalty_ = float(self.decay * (rows * width * rate * (1 - rate) * rows_per_patient(training)) ** 0.5)
        # The kernel's layout: each network's input weights, output weights and intercept.
        parameters = np.random.default_rng(seed).normal(size=(_NETWORKS, 1, self.size * (width + 1) + 1))
        inputs = [each[0, : self.size * width].reshape(self.size, width) for each in parameters]
        outputs, intercepts = parameters[:, 0, self.size * width : -1], parameters[:, 0, -1]
        parameters *= 0.7 / np.sqrt(width)
        held_out = np.empty(len(event))
        for network in range(_NETWORKS):
            held = fold == network
            seen = matrix[~held]
            fit_network(
                seen,
                np.ascontiguousarray(seen.T),
                signs[~held],
                self.penalty_,
                _TOLERANCE_PER_ROW * len(seen),
                int(self.steps),
                parameters[network],
                inputs[network],
            )
            held_out[held] = np.tanh(matrix[held] @ inputs[network].T) @ outputs[network] + intercepts[network]
        # The mean of the networks is one wider network.
        self.inputs_, self.outputs_ = np.vstack(inputs), outputs.ravel() / _NETWORKS
        self.intercept_ = float(intercepts.sum()) / _NETWORKS
        self.link_ = Link.learn(held_out, event)
        return self

    def raw_score(self, values: np.ndarray) -> np.ndarray:
        """The networks' mean log-odds."""
        matrix, rows = self.encoding_.matrix(values), np.arange(len(values))
        hidden = np.column_stack([scores(matrix, rows, weights) for weights in self.inputs_])
        return scores(np.tanh(hidden), rows, self.outputs_) + self.intercept_
