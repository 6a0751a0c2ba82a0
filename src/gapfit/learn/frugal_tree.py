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
        cells = values[:, self.column].copy()
        if self.levels is None:
            return cells > self.threshold if answer == self.above else cells <= self.threshold
        yes = np.zeros(len(cells), dtype=bool)
        for level in self.levels:
            yes |= cells == level
        return yes if answer else ~(yes | np.isnan(cells))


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
        staying, passed = np.ones(len(values), dtype=bool), np.zeros(len(values), dtype=np.uint8)
        for cue, answer in self.questions:
            staying &= ~cue.gives(answer, values)
            passed += staying
        return passed.astype(np.intp)


class FrugalTree(Learner):
    """At most `cues` questions, each of which can end the matter. A patient's risk is the event rate of their exit.

    Each column gets its best of `thresholds` cut points by balanced accuracy, and the best columns are asked in
    order. Of all the patterns of exits, the one with the best balanced accuracy on the training rows is kept.
    """

    complexity = 0
    skips_gaps = True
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
        trees = fan(rank_cues(training, self.thresholds, self.cues), values, event)
        self.tree_ = max(trees, key=lambda found: (found[1], -len(found[0].cues)))[0]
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


def rank_cues(training: Training, thresholds: int, most: int | None = None) -> list[Cue]:
    """The `most` best columns' questions, from the most accurate. A column that can tell no one apart has none."""
    layout = training.layout
    distinct, starts, rows, cases = _tally(training.values, training.outcome.cases)
    sizes = starts[1:] - starts[:-1]
    seen, events = (np.add.reduceat(each, starts[:-1]) for each in (rows, cases))
    # Sensitivity + specificity - 1 is the sum of these over the values that answer yes. Whole numbers keep ties.
    gains = cases * seen.repeat(sizes) - rows * events.repeat(sizes)
    # Each column's gains sum to zero, so one running sum serves them all.
    below, count = gains.cumsum(), np.clip(sizes - 1, 1, thresholds)[:, None]
    steps = np.minimum(np.arange(count.max(initial=1)), count - 1)
    cuts = starts[:-1, None] + np.rint(steps * (np.maximum(sizes - 2, 0)[:, None] / np.maximum(count - 1, 1)) + 1) - 1
    cuts = cuts.astype(np.intp)
    best = cuts[np.arange(len(cuts)), np.abs(below[cuts]).argmax(axis=1)]
    by_level = layout.nominal | (layout.levels == 2)
    gain = np.where(by_level, np.add.reduceat(np.maximum(gains, 0), starts[:-1]), np.abs(below[best]))
    accuracy = 0.5 + gain / np.maximum(2.0 * events * (seen - events), 1)

    def cue(j: int) -> Cue:
        if not by_level[j]:
            return Cue(j, float(accuracy[j]), float(distinct[best[j]]), bool(below[best[j]] < 0))
        own = slice(starts[j], starts[j + 1])
        return Cue(j, float(accuracy[j]), levels=distinct[own][gains[own] > 0].astype(int).tolist())

    order = np.lexsort((-accuracy, seen / len(training.values) < _FEWEST_SEEN))
    return [cue(j) for j in order[accuracy[order] > 0.5][:most].tolist()]


def _tally(values: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """All columns' distinct values, end to end; where each column's start; and each value's rows and events.

    A column's values ascend, and end with an entry that has no rows.
    """
    columns = np.full((values.shape[1], len(values) + 1), np.inf)
    np.fmin(values.T, np.inf, out=columns[:, :-1])
    of_cases = columns.take(np.flatnonzero(event), axis=1)
    columns.sort()
    of_cases.sort()
    is_first = np.ones(columns.shape, dtype=bool)
    np.not_equal(columns[:, 1:], columns[:, :-1], out=is_first[:, 1:])
    firsts = np.flatnonzero(is_first)
    distinct, starts = columns.ravel()[firsts], firsts.searchsorted(np.arange(len(columns) + 1) * columns.shape[1])
    spans = zip(of_cases, starts.tolist(), starts[1:].tolist(), strict=False)
    cases_before = np.concatenate([own.searchsorted(distinct[start:stop]) for own, start, stop in spans])
    rows, cases = (np.append(each[1:] - each[:-1], 0) * (distinct < np.inf) for each in (firsts, cases_before))
    return distinct, starts, rows, cases


def fan(cues: Sequence[Cue], values: np.ndarray, event: np.ndarray) -> Iterator[tuple[Tree, int]]:
    """The tree of every pattern of exits, with its balanced accuracy less a half, in units that keep it whole.

    Patterns that end early can give the same tree. A set of rows is held as the bits of one integer.
    """
    answers = [{answer: _bits(cue.gives(answer, values)) for answer in (True, False)} for cue in cues]
    rows, cases = len(values), _bits(event)
    everyone, events = _bits(np.ones(rows, dtype=bool)), cases.bit_count()
    commoner = 2 * events > rows
    for leaving in itertools.product([True, False], repeat=max(len(cues) - 1, 0)):
        left, flagged, depth = everyone, 0, len(cues)
        for level, answer in enumerate(leaving):
            staying = left & ~answers[level][answer]
            if staying.bit_count() < _FEWEST_LEFT * rows:
                depth = level + 1
                break
            left, flagged = staying, flagged | (left ^ staying) * answer
        if cues:
            left &= ~answers[depth - 1][False] if commoner else answers[depth - 1][True]
        flagged |= left
        accuracy = (flagged & cases).bit_count() * rows - flagged.bit_count() * events
        yield Tree(list(cues[:depth]), list(leaving[: depth - 1]), commoner), accuracy


def _bits(rows: np.ndarray) -> int:
    return int.from_bytes(np.packbits(rows).tobytes())
