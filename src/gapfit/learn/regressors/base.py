"""What a column's regressors see, and what they give.

A target is a matrix: a number on 0-1 or a flag in one column, or a category as a 0/1 column per level. A regressor
of those is a classifier, and its predictions are the levels' shares.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gapfit.seeds import derive_seed
from gapfit.storable import Storable


@dataclass(frozen=True)
class Inputs:
    """Rows as a column's regressors see them. Nothing here depends on a row's own value of that column."""

    features: np.ndarray
    """The other columns in SDs, with their gaps filled from each other."""
    observed: np.ndarray
    guesses: np.ndarray
    """Rows x guesses x outputs: the target's conditional means under normal distributions."""
    doubt: np.ndarray
    """The variance left about those guesses, which grows with a row's gaps."""

    def columns(self, guided: bool) -> np.ndarray:
        """The features, and if `guided` the first guess after them."""
        return np.hstack([self.features, self.guesses[:, 0]]) if guided else self.features

    def start(self, guided: bool) -> np.ndarray:
        """What a regressor adds its prediction to: the first guess if it is `guided`, and otherwise 0."""
        return self.guesses[:, 0] * guided

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(*(entries[rows] for entries in vars(self).values()))


@dataclass(frozen=True)
class Sample:
    """Rows in which the column is observed."""

    inputs: Inputs
    target: np.ndarray
    groups: np.ndarray
    """Each row's patient. Patients are numbered in random order."""
    folds: np.ndarray
    relevance: np.ndarray
    """How much each feature seems to say about the target, from 0 up."""

    @property
    def trust(self) -> np.ndarray:
        """Each row's weight in a least-squares fit, around 1: low where its gaps leave the target in doubt."""
        precision = 1 / self.inputs.doubt
        return precision / precision.mean()

    def limited(self, rows: int) -> "Sample":
        """At most so many rows, of random groups."""
        return self.take(np.argsort(self.groups, kind="stable")[:rows])

    def take(self, rows: np.ndarray) -> "Sample":
        kept = {name: getattr(self, name)[rows] for name in ("target", "groups", "folds")}
        return replace(self, inputs=self.inputs.take(rows), **kept)


class Fitted(Storable):
    """A fitted regressor."""

    holds_rows: ClassVar[bool] = False

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Rows x outputs, with each row's result independent of the others to the last bit."""
        raise NotImplementedError


class Regressor:
    """A way to fit a column, with its settings."""

    least_gain: ClassVar[float] = 0.0
    """The share of a stack's error that it must clearly remove to be let in."""

    def fit(self, sample: Sample, seed: int) -> Fitted:
        raise NotImplementedError

    def cross_fit(self, sample: Sample, seed: int) -> tuple[Fitted, np.ndarray]:
        """The fit to all rows, and each row's prediction by a fit that did not see its group."""
        held_out = np.empty(sample.target.shape)
        for fold in np.unique(sample.folds):
            held = sample.folds == fold
            held_out[held] = self.fit(sample.take(~held), derive_seed(seed, fold)).predict(sample.inputs.take(held))
        return self.fit(sample, seed), held_out
