"""What is compared: one of gapfit's operations, its peers, the inputs, and how the answers are scored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.tables import TABLES


@dataclass(frozen=True)
class Score:
    """A number for an answer. gapfit's is flagged when it falls `tolerance` below the peer's."""

    name: str
    of: Callable[[Any, Any], float]
    """Takes the inputs and one side's answer."""
    tolerance: float = 0.02
    exact: bool = False
    """Whether both sides compute the same quantity, so that a difference in either direction is flagged."""

    def falls_short(self, ours, theirs):
        if self.exact:
            return not abs(ours - theirs) <= self.tolerance * max(1, abs(theirs))
        return not ours >= theirs - self.tolerance


def same(name="value", tolerance=1e-6):
    """For answers that are one number."""
    return Score(name, lambda inputs, answer: float(answer), tolerance, exact=True)


@dataclass(frozen=True)
class Contest:
    """Each side is a function of the inputs, or a program from `benchmarks.sides`.

    `name` is that in gapfit's registry, with any variant after a comma. `prepare` makes a case's inputs, off the
    clock. Put the peer that is likely to be fastest first, since those after it are stopped once they have lost.
    """

    name: str
    prepare: Callable[[Any], Any]
    ours: Any
    peers: Mapping[str, Any]
    score: Score
    cases: Sequence[Any] = TABLES

    @property
    def subject(self):
        return self.name.partition(",")[0]
