"""What the two principal-component imputers share: the EM fit, and its replay on new rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.impute.base import Imputer
from gapfit.impute.coordinates import Coordinates
from gapfit.kernels.gaussian import fill_low_rank
from gapfit.learn.expectation import NO_SPREAD, block_rows, by_precision, expected_moments
from gapfit.registry import Count
from gapfit.storable import Storable, require
from gapfit.threads import in_blocks

_PRIOR_ROWS = 1.0
"""Rows of unrelated columns that are added, so that collinear or seldom observed ones cannot be fitted exactly."""
_MOST_STEPS = 200

ROUGHLY = 1e-2
"""A tolerance for a fit that only guides another."""

Variances = Callable[[np.ndarray, float], tuple[np.ndarray, float]]
"""From descending eigenvalues and the noise so far, the variances along the kept components, and the new noise."""


@dataclass(frozen=True)
class Components(Storable):
    """A normal distribution whose covariance is that of `count` components, plus equal noise in every direction."""

    mean: np.ndarray
    precision: np.ndarray
    count: int
    noise: float
    axes: np.ndarray | None = None
    """Components x coordinates, such that the precision is (I - axes.T @ axes) / noise."""

    def check_loaded(self) -> None:
        # Trial rows have so many gaps that they may never read `precision`.
        if self.axes is not None:
            require(np.allclose(self.noise * self.precision, np.eye(len(self.mean)) - self.axes.T @ self.axes))

    @classmethod
    def none(cls, size: int) -> "Components":
        return cls(np.zeros(size), np.eye(size), 0, 1.0, np.empty((0, size)))

    def expect(self, coded: np.ndarray) -> np.ndarray:
        """The rows, with each gap at its expectation given the rest of its row."""
        centred = coded - self.mean
        in_blocks(lambda rows: self._fill(centred[rows], NO_SPREAD), len(coded), block_rows(len(self.mean)))
        return np.add(centred, self.mean, out=centred)

    def _fill(self, centred: np.ndarray, spread: np.ndarray) -> None:
        if self.axes is not None:
            fill_low_rank(self.axes, self.noise, centred, spread)
        by_precision(self.precision)(centred, spread)

    def refitted(self, coded: np.ndarray, variances: Variances, tolerance: float = 1e-3) -> "Components":
        """Take EM steps from here, until no covariance moves by `tolerance`.

        Only the gaps count as latent, so each step finds the best components at once: the eigenvectors of the
        covariance that the completed rows are expected to have.
        """
        model, identity, covariance = self, np.eye(len(self.mean)), np.inf
        for _ in range(_MOST_STEPS):
            mean, expected = expected_moments(coded, model.mean, model._fill)
            expected = (len(coded) * expected + _PRIOR_ROWS * identity) / (len(coded) + _PRIOR_ROWS)
            eigenvalues, directions = np.linalg.eigh(expected)
            kept, noise = variances(eigenvalues[::-1], model.noise)
            leading = np.array(directions.T[::-1][: len(kept)], order="C")
            axes = np.sqrt(np.maximum(1 - noise / kept, 0))[:, None] * leading
            model = Components(mean, (identity - axes.T @ axes) / noise, len(kept), noise, axes)
            before, covariance = covariance, identity * noise + axes.T * kept @ axes
            if np.abs(covariance - before).max() < tolerance:
                break
        return model


def most_likely(count: int) -> Variances:
    """The maximum-likelihood variances of `count` components, which is fewer than the coordinates."""
    return lambda eigenvalues, noise: (eigenvalues[:count], float(eigenvalues[count:].mean()))


def most_components(coded: np.ndarray) -> int:
    """As many as leave three observed values to each parameter. With more, the noise can be fitted away."""
    counts = np.arange(coded.shape[1])
    parameters = counts * (len(counts) - (counts - 1) / 2)
    return int(counts[3 * parameters <= np.count_nonzero(~np.isnan(coded))].max())


class ComponentImputer(Imputer):
    """Fits principal components to standardised rows, and fills each gap with its conditional expectation."""

    complexity = 1

    def __init__(self, *, components: Count | None = None, clip: bool = True, random_state: Any = None) -> None:
        self.components = components
        self.clip = clip
        self.random_state = random_state

    @property
    def n_components_(self) -> int:
        """How many components the fit kept."""
        return self.model_.count

    def _fit_components(self, coded: np.ndarray) -> Components:
        """`coded` has two or more coordinates."""
        raise NotImplementedError

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        self.coordinates_ = Coordinates.learn(values, self.layout_)
        coded = self.coordinates_.encode(values)
        self.model_ = self._fit_components(coded) if coded.shape[1] > 1 else Components.none(coded.shape[1])
        return [self._completed_from(values, coded)]

    def fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        return self._completed_from(values, self.coordinates_.encode(values))

    def _completed_from(self, values: np.ndarray, coded: np.ndarray) -> np.ndarray:
        filled = self.coordinates_.complete(values, self.model_.expect(coded))
        # A level is whole even where numbers are not clipped.
        for j in [] if self.clip else np.flatnonzero(self.layout_.levels).tolist():
            filled[:, j] = self.layout_.possible(filled[:, j], j)
        return filled
