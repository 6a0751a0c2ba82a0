"""A random forest of one column."""

from dataclasses import dataclass

import numpy as np

from gapfit.data.schema import Layout
from gapfit.learn.regressors.base import Fitted, Inputs, Regressor, Sample
from gapfit.learn.trees import Binning, Growth, Trees, grow_trees

_MOST_LEAVES = 6000
"""Leaves grow with large tables, or the forests of all columns would not fit in memory."""


@dataclass(frozen=True)
class FittedForest(Fitted):
    binning: Binning
    trees: Trees
    outputs: int
    guided: bool

    def predict(self, inputs: Inputs) -> np.ndarray:
        bins = self.binning.bins(inputs.columns(self.guided))
        rows = np.arange(bins.shape[1])
        if self.outputs > 1:
            return self.trees.shares(bins, rows)[:, : self.outputs]
        return self.trees.predict(bins, rows)[:, None] + _start(inputs, self.guided)


@dataclass(frozen=True)
class Forest(Regressor):
    """A `guided` forest also splits on the first guess, and predicts a number's departure from it."""

    trees: int = 100
    min_leaf: int = 5
    column_share: float = 0.33
    guided: bool = False

    def fit(self, sample: Sample, seed: int) -> Fitted:
        return self._grow(sample, seed, out_of_bag=False)[0]

    def cross_fit(self, sample: Sample, seed: int) -> tuple[Fitted, np.ndarray]:
        forest, held_out = self._grow(sample, seed, out_of_bag=True)
        held_out = held_out.reshape(len(held_out), -1)[:, : forest.outputs] + _start(sample.inputs, self.guided)
        return forest, np.where(np.isnan(held_out), sample.target.mean(axis=0), held_out)

    def _grow(self, sample: Sample, seed: int, out_of_bag: bool) -> tuple[FittedForest, np.ndarray]:
        columns = sample.inputs.columns(self.guided)
        binning = Binning.learn(columns, Layout.of_numbers(columns.min(axis=0), columns.max(axis=0)))
        outputs = sample.target.shape[1]
        if outputs > 1:
            # One more class takes the levels too rare for a dummy.
            target = np.where(sample.target.any(axis=1), sample.target.argmax(axis=1), outputs).astype(float)
        else:
            target = (sample.target - _start(sample.inputs, self.guided))[:, 0]
        trees, held_out = grow_trees(
            binning.bins(columns),
            binning.nominal,
            np.arange(columns.shape[1]),
            np.arange(len(columns)),
            target,
            Growth(self.trees, max(self.min_leaf, len(columns) // _MOST_LEAVES), column_share=self.column_share),
            seed,
            levels=outputs + 1 if outputs > 1 else 0,
            groups=sample.groups,
            out_of_bag=out_of_bag,
        )
        return FittedForest(binning, trees, outputs, self.guided), held_out


def _start(inputs: Inputs, guided: bool) -> np.ndarray:
    """Trees vote for a category's levels, so they cannot start from a guess there."""
    return inputs.start(guided and inputs.guesses.shape[2] == 1)
