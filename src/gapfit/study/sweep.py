"""Every subset of some base learners under a meta-learner, with each base learner fitted once for them all."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from gapfit.errors import listing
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


class Incomplete(Exception):
    """A part failed. It is raised last, so that every stack which does without that part is kept."""


class _Base(Learner):
    """A stack's one base learner, so that a strategy trains it exactly as it would train any stack that has it."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack

    def takes(self, kind: type) -> bool:
        return self.stack.takes(kind)

    def tune(self, training: Training, seed: int) -> CrossFitted:
        return self.stack.cross_fit(training, seed)

    def fit(self, training: Training, tuning: CrossFitted, seed: int) -> Self:
        self.layer_, (self.choice_,), (self.learner_,) = tuning.layer, tuning.choices, tuning.fit(training, seed)
        return self


@dataclass(frozen=True)
class Sweep:
    """Base learners, tuned and fitted on one completed table of the training rows."""

    fitted: dict[str, _Base]
    failed: dict[str, Exception]
    ensemble: Ensemble
    """Any one of theirs, since all see the same table."""

    @classmethod
    def fit(
        cls, trainer: Trainer, strategy: Strategy, base: Mapping[str, Learner], tuning: Tuning, search: bool
    ) -> "Sweep":
        settings = {f"tune_{name}": value for name, value in vars(tuning).items()}
        fitted, failed = {}, {}
        for name, learner in base.items():
            try:
                ensemble = trainer.fit(Method(strategy, _Base(Stack(base=[learner], search=search, **settings))))
                fitted[name] = cast("_Base", ensemble.members[0])
            except Exception as error:
                failed[name] = error
        if not fitted:
            raise next(iter(failed.values()))
        return cls(fitted, failed, ensemble)

    def stacks(self, meta: Learner, sizes: Iterable[int], new: Imputed) -> Iterator[Swept]:
        """The stack of each subset of these sizes. Its risks are those of the learner `Stack` with the same parts."""
        names, parts, inputs = list(self.fitted), list(self.fitted.values()), log_odds(self._base_risks(new))
        above, failed = parts[0].layer_.above([part.choice_ for part in parts]), {}
        for size in sizes:
            for subset in itertools.combinations(range(len(names)), size):
                layer, own = above.take_columns(np.array(subset)), tuple(names[place] for place in subset)
                try:
                    choice = layer.choose(layer.candidates(meta))
                    risks = layer.fit(choice.candidate).predict_risk(inputs.take(subset, axis=1))
                except Exception as error:
                    failed[",".join(own)] = error
                else:
                    yield Swept(own, risks, choice.risks)
        _own_up("the meta-learner over", failed)
        _own_up("every stack with", self.failed)

    def alone(self, new: Imputed) -> Iterator[Swept]:
        """Each base learner by itself, under the settings that it has in the stacks."""
        for (name, part), risks in zip(self.fitted.items(), self._base_risks(new), strict=True):
            yield Swept((name,), risks, part.choice_.risks)
        _own_up("the base learner", self.failed)

    def _base_risks(self, new: Imputed) -> list[np.ndarray]:
        (table,) = self.ensemble.tables(new)
        return [part.learner_.predict_risk(table) for part in self.fitted.values()]


def _own_up(what: str, failed: Mapping[str, Exception]) -> None:
    if failed:
        first = next(iter(failed.values()))
        raise Incomplete(f"Left out {what} {listing(failed, 3)}, after {type(first).__name__}: {first}") from first
