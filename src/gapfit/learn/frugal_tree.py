"""Fast-and-frugal trees, grown by the `ifan` algorithm (Phillips, Neth, Woike and Gaissmaier 2017)."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Interval

from gapfit.learn.base import Learner, Training
from gapfit.storable import Storable

_FEWEST_LEFT = 0.1
"""A tree ends at the cue after which a smaller share of the rows would remain."""
_FEWEST_SEEN = 0.1
"""A column observed in a smaller share of the rows is asked last: on a handful, noise is perfectly accurate."""


@dataclass(frozen=True)
class Cue(Storable):
    """A yes/no question about one column, put so that yes points to the event."""

    column: int
    accuracy: float
    """Its own balanced accuracy, on the training rows where it is observed."""
    threshold: float = np.nan
    above: bool = True
    """Whether yes is `value > threshold`, rather than `value <= threshold`."""
    levels: list[int] | None = None
    """For a category, the codes that answer yes."""

    def gives(self, answer: bool, values: np.ndarray) -> np.ndarray:
        """Which rows give this answer. A gap gives neither."""
        cells = values[:, self.column]
        yes = (cells > self.threshold) == self.above if self.levels is None else np.isin(cells, self.levels)
        return (yes == answer) & ~np.isnan(cells)


@dataclass(frozen=True)
class Tree(Storable):
    """Cues in order. At each but the last one answer leaves the tree; the other answer, or a gap, goes on.

    With k cues, exits 0 to k - 2 are those, k - 1 and k are yes and no at the last, and k + 1 is a gap there.
    """

    cues: list[Cue]
    leaving: list[bool]
    """The answer that leaves at each cue but the last."""
    commoner: bool
    """Whether most training rows had the event: the decision when the last cue is missing."""

    @property
    def questions(self) -> list[tuple[Cue, bool]]:
        """The cue and the answer that lead to each exit but the last."""
        return list(zip([*self.cues, *self.cues[-1:]], [*self.leaving, True, False], strict=False))

    @property
    def decisions(self) -> np.ndarray:
        """Whether each exit predicts the event."""
        return np.array([*(answer for _, answer in self.questions), self.commoner])

    def exits(self, values: np.ndarray) -> np.ndarray:
        """The exit by which each row leaves."""
        leaves = [cue.gives(answer, values) for cue, answer in self.questions]
        return np.argmax([*leaves, np.ones(len(values), dtype=bool)], axis=0)

    def decide(self, values: np.ndarray) -> np.ndarray:
        return self.decisions[self.exits(values)]


class FrugalTree(Learner):
    """At most `cues` questions, each of which can end the matter. A patient's risk is the event rate of their exit.

    Each column gets its best of `thresholds` cut points by balanced accuracy, and the best columns are asked in
    order. Of all the patterns of exits, the one with the best balanced accuracy on the training rows is kept.
    """

    complexity = 0
    search_space: ClassVar = {"cues": [1, 2, 3, 4, 5]}

    def __init__(
        self, *, cues: Annotated[int, Interval(ge=1, le=10)] = 4, thresholds: Annotated[int, Interval(ge=3)] = 10
    ) -> None:
        self.cues = cues
        self.thresholds = thresholds

    @property
    def summary(self) -> str:
        return f"A fast-and-frugal tree: yes/no questions, at most {self.cues}, each of which can settle the risk."

    @property
    def takes_gaps(self) -> bool:
        return True

    def fit(self, training: Training, tuning: None, seed: int) -> Self:
        values, event = training.values, training.outcome.cases
        trees = fan(rank_cues(training, self.thresholds)[: self.cues], values, bool(event.mean() > 0.5))
        self.tree_ = max(trees, key=lambda tree: (_accuracy(tree.decide(values), event), -len(tree.cues)))
        exits, count = self.tree_.exits(values), len(self.tree_.decisions)
        self.rows_, self.events_ = np.bincount(exits, minlength=count), np.bincount(exits[event], minlength=count)
        return self

    @property
    def risks(self) -> np.ndarray:
        """Each exit's event rate, but never none or all: that is taken as half an event from it.

        Those who lack the last cue, and any exit that no training row took, have the rate of all who got as far.
        """
        asked = np.minimum(np.arange(len(self.rows_)), max(len(self.tree_.cues) - 1, 0))
        own = (self.rows_ > 0) & (np.arange(len(self.rows_)) < len(self.rows_) - 1)
        rows, events = (np.where(own, each, each[::-1].cumsum()[::-1][asked]) for each in (self.rows_, self.events_))
        least = 0.5 / (rows + 1)
        return np.clip(events / rows, least, 1 - least)

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        return self.risks[self.tree_.exits(values)]


def rank_cues(training: Training, thresholds: int) -> list[Cue]:
    """Each column's best question, from the most accurate. A column that can tell no one apart has none."""
    cues, layout = [], training.layout
    for j, column in enumerate(training.values.T):
        seen = ~np.isnan(column)
        cells, event = column[seen], training.outcome.cases[seen]
        if event.all() or not event.any():
            continue
        distinct, codes = np.unique(cells, return_inverse=True)
        # Sensitivity + specificity - 1 is the sum of these over the values that answer yes. Whole numbers keep ties.
        cases, controls = (np.bincount(codes[rows], minlength=len(distinct)) for rows in (event, ~event))
        gains, scale = cases * controls.sum() - controls * cases.sum(), 2.0 * cases.sum() * controls.sum()
        if layout.nominal[j] or layout.levels[j] == 2:
            yes = gains > 0
            cues.append(Cue(j, float(0.5 + gains[yes].sum() / scale), levels=distinct[yes].astype(int).tolist()))
        else:
            cuts = np.rint(np.linspace(1, len(distinct), min(thresholds, len(distinct)))).astype(int) - 1
            below = gains.cumsum()
            best = cuts[np.abs(below[cuts]).argmax()]
            cues.append(Cue(j, float(0.5 + abs(below[best]) / scale), float(distinct[best]), bool(below[best] < 0)))
    is_sparse = (~np.isnan(training.values)).mean(axis=0) < _FEWEST_SEEN
    return sorted((cue for cue in cues if cue.accuracy > 0.5), key=lambda cue: (is_sparse[cue.column], -cue.accuracy))


def fan(cues: Sequence[Cue], values: np.ndarray, commoner: bool) -> Iterator[Tree]:
    """The tree of every pattern of exits. Patterns that end early can give the same tree."""
    for leaving in itertools.product([True, False], repeat=max(len(cues) - 1, 0)):
        left, depth = np.ones(len(values), dtype=bool), len(cues)
        for level, answer in enumerate(leaving):
            left &= ~cues[level].gives(answer, values)
            if left.sum() < _FEWEST_LEFT * len(values):
                depth = level + 1
                break
        yield Tree(list(cues[:depth]), list(leaving[: depth - 1]), commoner)


def _accuracy(decided: np.ndarray, event: np.ndarray) -> int:
    """Balanced accuracy, less a half, in units that keep it whole."""
    return int(decided[event].sum() * (~event).sum() - decided[~event].sum() * event.sum())
