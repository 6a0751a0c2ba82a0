"""XGBoost's boosters for a binary outcome or one cause's hazard, and their cross-validated stopping."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gapfit.data.outcome import EVENT, Binary
from gapfit.kernels.cox_fit import RiskSets
from gapfit.learn.base import Training

_STRIDE = 10


@dataclass(frozen=True)
class Target:
    """What one booster learns: whether the event came, or with a `time`, its hazard."""

    training: Training
    event: np.ndarray
    time: np.ndarray | None

    @classmethod
    def of(cls, training: Training, cause: int = EVENT) -> Self:
        outcome = training.outcome
        if isinstance(outcome, Binary):
            return cls(training, outcome.event, None)
        return cls(training, outcome.cause == cause, outcome.time)

    def take(self, rows: np.ndarray) -> "Target":
        return Target(self.training.take(rows), self.event[rows], None if self.time is None else self.time[rows])

    def matrix(self) -> Any:
        from gapfit.learn.booster_types import Matrix

        nominal, labels = self.training.layout.nominal, self.event
        if self.time is not None:
            # XGBoost takes tied rows in their order, which in a sorted table would pass for an effect. So ties
            # are broken at random, events first. A negative label is censored, so ranks count from one.
            chance = np.random.default_rng(0).random(len(self.time))
            labels = (np.lexsort((chance, ~self.event, self.time)).argsort() + 1) * np.where(self.event, 1, -1)
        kinds = np.where(nominal, "c", "q").tolist() if nominal.any() else None
        return Matrix(self.training.values, labels, feature_types=kinds, enable_categorical=True, nthread=1)

    def booster(self, settings: dict[str, Any], matrices: list[Any], seed: int) -> Any:
        """A booster with no trees yet."""
        from gapfit.learn.booster_types import Booster

        binary = self.time is None
        fixed = {
            "objective": "binary:logistic" if binary else "survival:cox",
            "base_score": (self.event.sum() + 0.5) / (len(self.event) + 1) if binary else 1.0,
            "max_cat_to_onehot": 2**16,
            "nthread": 1,
            "seed": seed % 2**31,
            # XGBoost's generator is shared by a thread's boosters, and these take turns.
            "seed_per_iteration": True,
        }
        return Booster(settings | fixed, matrices)

    def boost(self, settings: dict[str, Any], rounds: int, seed: int) -> Any:
        matrix = self.matrix()
        booster = self.booster(settings, [matrix], seed)
        for iteration in range(rounds):
            booster.update(matrix, iteration)
        return booster


@dataclass(frozen=True)
class Trial:
    """The best number of rounds under some settings."""

    loss: float
    rounds: int
    margins: np.ndarray
    """Each row's, from the booster that did not see it."""
    seen_margins: list[np.ndarray]
    """For a hazard, whose baseline needs them: each fold's booster's, of the rows that it saw."""


def best_rounds(
    target: Target, settings: dict[str, Any], folds: np.ndarray, patience: int, most: int, seed: int
) -> Trial:
    """Boost all folds in step, until the held-out loss has not fallen for `patience` rounds. Folds count from 0."""
    inner = []
    for fold in range(folds.max() + 1):
        held = folds == fold
        seen = target.take(~held)
        matrices = [seen.matrix(), target.take(held).matrix()]
        inner.append((seen.booster(settings, matrices, seed), *matrices, held))

    loss_of, done = _held_out_loss(target, folds), 0
    lowest, rounds, best = np.inf, 0, np.zeros(len(folds))
    while done < min(most, rounds + patience):
        stride, margins = range(done, min(done + _STRIDE, most)), np.empty(len(folds))
        for booster, seen_matrix, held_matrix, held in inner:
            for iteration in stride:
                booster.update(seen_matrix, iteration)
            margins[held] = booster.predict(held_matrix, output_margin=True, validate_features=False)
        done, loss = stride.stop, loss_of(margins)
        if loss < lowest * (1 - 1e-4):
            lowest, rounds, best = loss, done, margins

    hazards = [] if target.time is None else inner
    own = [booster.predict(rows, output_margin=True, iteration_range=(0, rounds)) for booster, rows, _, _ in hazards]
    return Trial(lowest, rounds, best, [each.astype(float) for each in own])


def _held_out_loss(target: Target, folds: np.ndarray) -> Callable[[np.ndarray], float]:
    if target.time is None:
        return lambda margins: float(np.logaddexp(0, np.where(target.event, -margins, margins)).mean())
    held = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    each = [(rows, RiskSets.of(target.time[rows], target.event[rows])) for rows in held]
    return lambda margins: -sum(risk_sets.residuals(margins[rows[risk_sets.order]])[0] for rows, risk_sets in each)
