"""Every subset of some base learners under a meta-learner, with each base learner fitted once for them all."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from gapfit.learn import Learner, Stack, Training
from gapfit.learn.layers import CrossFitted, log_odds
from gapfit.model.ensemble import Ensemble, Imputed, Trainer
from gapfit.model.method import Method
from gapfit.model.strategy import Strategy
from gapfit.resample.search import Tuning


@dataclass(frozen=True)
class Swept:
    """One stack's risks, or one base learner's."""

    names: tuple[str, ...]
    """Its base learners."""
    risks: np.ndarray
    """Of the new rows."""
    training_risks: np.ndarray
    """Repeats x training rows, each from the fold that held it out."""


class _Base(Learner):
    """A stack's lower layer alone, so that a strategy trains it exactly as it would train the stack."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack

    @property
    def takes_gaps(self) -> bool:
        return self.stack.takes_gaps

    def takes(self, kind: type) -> bool:
        return self.stack.takes(kind)

    def tune(self, training: Training, seed: int) -> CrossFitted:
        return self.stack.cross_fit(training, seed)

    def fit(self, training: Training, tuning: CrossFitted, seed: int) -> Self:
        self.cross_fitted_, self.learners_ = tuning, tuning.fit(training, seed)
        return self


@dataclass(frozen=True)
class Sweep:
    """Base learners, tuned and fitted on one imputation of the training rows."""

    base: Mapping[str, Learner]
    ensemble: Ensemble

    @classmethod
    def fit(
        cls, trainer: Trainer, strategy: Strategy, base: Mapping[str, Learner], tuning: Tuning, search: bool
    ) -> "Sweep":
        settings = {f"tune_{name}": value for name, value in vars(tuning).items()}
        lower = _Base(Stack(base=list(base.values()), search=search, **settings))
        return cls(base, trainer.fit(Method(strategy, lower)))

    def stacks(self, meta: Learner, sizes: Iterable[int], new: Imputed) -> Iterator[Swept]:
        """The stack of each subset of these sizes, in the order of `itertools.combinations`."""
        names, above = list(self.base), self._members[0].cross_fitted_.above
        scored, risks = self._predict(new)
        inputs = [log_odds(each) for each in risks]
        for size in sizes:
            for subset in itertools.combinations(range(len(names)), size):
                layer = above.take_columns(np.array(subset))
                choice = layer.choose(layer.candidates(meta))
                fitted = layer.fit(choice.candidate)
                pooled = _pooled([fitted.predict_risk(each.take(subset, axis=1)) for each in inputs], scored)
                yield Swept(tuple(names[place] for place in subset), pooled, choice.risks)

    def alone(self, new: Imputed) -> Iterator[Swept]:
        """Each base learner by itself, under the settings that it has in the stacks."""
        scored, risks = self._predict(new)
        for name, choice, *own in zip(self.base, self._members[0].cross_fitted_.choices, *risks, strict=True):
            yield Swept((name,), _pooled(own, scored), choice.risks)

    def stack(self, names: Sequence[str], meta: Learner) -> Stack:
        """The ordinary learner that gives the risks of this swept stack."""
        return copy(self._members[0].stack).set_params(base=[self.base[name] for name in names], meta=meta)

    @property
    def _members(self) -> list[_Base]:
        return cast("list[_Base]", self.ensemble.members)

    def _predict(self, new: Imputed) -> tuple[np.ndarray, list[list[np.ndarray]]]:
        """Which rows can be scored, and their risks from each member's base learners."""
        scored = ~(np.isnan(new.values).any(axis=1) & self.ensemble.complete_only)
        pairs = zip(self._members, self.ensemble.tables(new.take(scored)), strict=True)
        return scored, [[learner.predict_risk(table) for learner in member.learners_] for member, table in pairs]


def _pooled(members: Sequence[np.ndarray], scored: np.ndarray) -> np.ndarray:
    risks = np.full(len(scored), np.nan)
    risks[scored] = sum(members) / len(members)
    return risks
