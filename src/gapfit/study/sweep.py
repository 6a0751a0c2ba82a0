"""Every subset of some base learners under a meta-learner, with each base learner fitted once for them all."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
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

    def takes(self, kind: type) -> bool:
        return self.stack.takes(kind)

    def tune(self, training: Training, seed: int) -> CrossFitted:
        return self.stack.cross_fit(training, seed)

    def fit(self, training: Training, tuning: CrossFitted, seed: int) -> Self:
        self.cross_fitted_, self.learners_ = tuning, tuning.fit(training, seed)
        return self


@dataclass(frozen=True)
class Sweep:
    """Base learners, tuned and fitted on one completed table of the training rows."""

    names: list[str]
    lower: _Base
    ensemble: Ensemble

    @classmethod
    def fit(
        cls, trainer: Trainer, strategy: Strategy, base: Mapping[str, Learner], tuning: Tuning, search: bool
    ) -> "Sweep":
        settings = {f"tune_{name}": value for name, value in vars(tuning).items()}
        ensemble = trainer.fit(Method(strategy, _Base(Stack(base=list(base.values()), search=search, **settings))))
        (lower,) = ensemble.members
        return cls(list(base), cast("_Base", lower), ensemble)

    def stacks(self, meta: Learner, sizes: Iterable[int], new: Imputed) -> Iterator[Swept]:
        """The stack of each subset of these sizes. Its risks are those of the learner `Stack` with the same parts."""
        inputs = log_odds(self._base_risks(new))
        for size in sizes:
            for subset in itertools.combinations(range(len(self.names)), size):
                layer = self.lower.cross_fitted_.above.take_columns(np.array(subset))
                choice = layer.choose(layer.candidates(meta))
                risks = layer.fit(choice.candidate).predict_risk(inputs.take(subset, axis=1))
                yield Swept(tuple(self.names[place] for place in subset), risks, choice.risks)

    def alone(self, new: Imputed) -> Iterator[Swept]:
        """Each base learner by itself, under the settings that it has in the stacks."""
        for name, risks, choice in zip(
            self.names, self._base_risks(new), self.lower.cross_fitted_.choices, strict=True
        ):
            yield Swept((name,), risks, choice.risks)

    def _base_risks(self, new: Imputed) -> list[np.ndarray]:
        (table,) = self.ensemble.tables(new)
        return [learner.predict_risk(table) for learner in self.lower.learners_]
