"""Searching a box of settings within a budget of evaluations: by particle swarm, or at random."""

import itertools
import math
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

_INERTIA = 0.4
_OWN_PULL = 1.5
_SWARM_PULL = 1.5
_PROGRESS = 1e-3
"""The share by which the loss must fall for an iteration to count as progress."""


@dataclass(frozen=True)
class Range:
    """The values of one setting. With integer ends they are integers."""

    low: float
    high: float
    logarithmic: bool = False

    def at(self, position: float) -> float:
        """The value at a position from 0 to 1."""
        if self.logarithmic:
            value = self.low * (self.high / self.low) ** position
        else:
            value = self.low + (self.high - self.low) * position
        return round(value) if isinstance(self.low, int) else float(f"{value:.3g}")


@dataclass(frozen=True)
class Trial:
    """One evaluation."""

    iteration: int
    settings: dict[str, Any]
    loss: float


Proposals = Generator[np.ndarray, np.ndarray, None]
"""Yields particles x settings positions in the unit cube, and is sent their losses."""


def swarm(particles: int, size: int, rng: np.random.Generator) -> Proposals:
    """Particles drawn to their own best place and to the swarm's (Kennedy and Eberhart 1995).

    They start on a Latin hypercube. Inertia is lower than usual, since a budget allows few iterations.
    """
    positions = (rng.random((particles, size)).argsort(axis=0) + rng.random((particles, size))) / particles
    velocities = rng.random((particles, size)) - positions
    best, best_losses = positions.copy(), np.full(particles, np.inf)
    while True:
        losses = yield positions
        better = losses < best_losses
        best[better], best_losses[better] = positions[better], losses[better]
        own, shared = rng.random((2, particles, size))
        velocities = (
            _INERTIA * velocities
            + _OWN_PULL * own * (best - positions)
            + _SWARM_PULL * shared * (best[best_losses.argmin()] - positions)
        )
        free = positions + velocities
        positions = np.clip(free, 0, 1)
        # A particle that stopped dead at a wall would stay there.
        velocities[free != positions] *= -0.5


def scatter(particles: int, size: int, rng: np.random.Generator) -> Proposals:
    """Independent uniform draws: random search."""
    while True:
        yield rng.random((particles, size))


def minimise(
    loss: Callable[[dict[str, Any]], float],
    space: Mapping[str, Range],
    proposals: Proposals,
    evaluations: int,
    patience: int | None = None,
) -> list[Trial]:
    """Every evaluation in order: at most `evaluations`, and none twice.

    It stops sooner after `patience` iterations in a row without progress. Losses are 0 or more.
    """
    trials: dict[tuple[float, ...], Trial] = {}
    positions, record, last_progress = next(proposals), math.inf, 0
    for iteration in itertools.count():
        losses = []
        for position in positions:
            settings = {name: span.at(float(at)) for (name, span), at in zip(space.items(), position, strict=True)}
            key = tuple(settings.values())
            if key not in trials:
                if len(trials) == evaluations:
                    return list(trials.values())
                trials[key] = Trial(iteration, settings, loss(settings))
            losses.append(trials[key].loss)
        if min(losses) < record * (1 - _PROGRESS):
            record, last_progress = min(losses), iteration
        if iteration - last_progress >= (patience or evaluations):
            break
        positions = proposals.send(np.array(losses))
    return list(trials.values())
