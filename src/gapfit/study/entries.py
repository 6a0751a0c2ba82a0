"""What an arm asks to be fitted: its grid of strategies, learners and settings, spelled out."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from gapfit.ampute import MECHANISMS, make_mechanism
from gapfit.data.frames import as_list
from gapfit.errors import InputError
from gapfit.impute import IMPUTERS, make_imputer
from gapfit.learn import LEARNERS, make_learner
from gapfit.model.method import Method, can_combine
from gapfit.model.strategy import Strategy, parse_strategy
from gapfit.resample.search import Tuning, combinations
from gapfit.study.spec import Arm, Study

AS_GIVEN = ("none", 0.0)
"""The condition in which no gap is made."""
REFERENCE = "complete"


@dataclass(frozen=True)
class Entry:
    """One method, under the names that its records carry."""

    arm: str
    strategy: str
    learner: str
    settings: str
    method: Method
    probes: tuple[str, ...]


@dataclass
class Catalogue:
    """Builds each imputer and learner once for each of its settings, so that arms can share their fits."""

    study: Study
    supplied: Mapping[tuple[str, str], Any] = field(default_factory=dict)
    """A caller's own objects, under ("strategy" or "learner", name)."""
    _built: dict[str, Any] = field(default_factory=dict)

    def entries(self, name: str) -> dict[tuple[str, float], list[Entry]]:
        """An arm's entries under each condition, a condition being a mechanism and a rate."""
        arm = self.study.arms[name]
        if bool(arm.mechanisms) != bool(arm.rates):
            raise InputError(f"Key 'arms.{name}' has mechanisms or rates, but not both. Give both, or neither.")
        if not arm.strategies and not arm.reference:
            raise InputError(f"Key 'arms.{name}.strategies' is empty. Name some, or set reference = true.")
        conditions = list(dict.fromkeys(itertools.product(arm.mechanisms, arm.rates))) or [AS_GIVEN]
        for mechanism, rate in itertools.product(arm.mechanisms, arm.rates):
            with at_key(f"arms.{name}.mechanisms"):
                make_mechanism(mechanism, rate=rate, **self.study.mechanism.get(mechanism, {}))
        with at_key(f"arms.{name}.strategies"):
            strategies = [pair for strategy in arm.strategies for pair in self._strategies(arm, strategy)]
        crossed = self._cross(name, strategies)
        found = {condition: list(crossed) for condition in conditions if crossed}
        if arm.reference:
            # Gaps that the cohort came with must still be filled, and the mean is the plainest way.
            reference = Strategy(REFERENCE, self._build(make_imputer, "mean", {}))
            found = {AS_GIVEN: self._cross(name, [(reference, {})]) + found.pop(AS_GIVEN, []), **found}
        return found

    def _cross(self, name: str, strategies: list[tuple[Strategy, dict[str, Any]]]) -> list[Entry]:
        arm, repair, entries = self.study.arms[name], self.study.arms[name].repair, {}
        with at_key(f"arms.{name}.learners"):
            learners = [(label, *pair) for label in arm.learners for pair in self._variants(arm, "learner", label)]
        repairs = combinations({"tune": repair.tune, "calibration": repair.calibration})
        for (strategy, own), (label, learner, theirs), how in itertools.product(strategies, learners, repairs):
            if can_combine(strategy, learner):
                with at_key(f"arms.{name}.repair"):
                    search = how["tune"] and repair.search.get(label, True)
                    calibration = None if how["calibration"] == "none" else how["calibration"]
                    method = Method(strategy, learner, search, Tuning(repair.tune_by), calibration)
                shown = how if len(repairs) > 1 or search or calibration else {}
                pairs = [*own.items(), *theirs.items(), *shown.items()]
                settings = " ".join(f"{key}={str(value).lower()}" for key, value in pairs)
                entries[strategy.name, label, settings] = method
        for strategy, _ in strategies:
            if not any(found == strategy.name for found, _, _ in entries):
                with at_key(f"arms.{name}.strategies"):
                    Method(strategy, learners[0][1])
        return [Entry(name, *names, method, tuple(arm.probes)) for names, method in entries.items()]

    def _strategies(self, arm: Arm, name: str) -> list[tuple[Strategy, dict[str, Any]]]:
        if ("strategy", name) in self.supplied:
            return [(self.supplied["strategy", name], {})]
        strategy = parse_strategy(name)
        if strategy.imputer is None:
            return [(strategy, {})]
        variants = self._variants(arm, "imputer", strategy.base)
        return [
            (Strategy(strategy.base, made, strategy.indicator, strategy.pooling), label) for made, label in variants
        ]

    def _variants(self, arm: Arm, kind: str, name: str) -> list[tuple[Any, dict[str, Any]]]:
        """The method under each of its settings, with those that tell it from the study's plain one."""
        if (kind, name) in self.supplied:
            return [(self.supplied[kind, name], {})]
        own = getattr(arm, kind).get(name, {})
        # Sorted, so that the order of keys in a file changes no label and no task.
        given = sorted((getattr(self.study, kind).get(name, {}) | own).items())
        space = {key: as_list(value) for key, value in given}
        shown = [key for key, values in space.items() if key in own or len(values) > 1]
        make = make_imputer if kind == "imputer" else make_learner
        return [
            (self._build(make, name, settings), {key: settings[key] for key in shown})
            for settings in combinations(space)
        ]

    def _build(self, make: Any, name: str, settings: dict[str, Any]) -> Any:
        made = make(name, **settings)
        return self._built.setdefault(f"{make.__name__} {name} {made.get_params()}", made)


@contextmanager
def at_key(key: str) -> Iterator[None]:
    """Say which key of the study an error is about."""
    try:
        yield
    except InputError as error:
        raise WrongKey(key, str(error)) from None


class WrongKey(InputError):
    """A study's key holds something that cannot be used."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"Key {self.key!r}: {self.problem}"


def with_defaults(study: Study) -> Study:
    """The study with every setting of its imputers, learners and mechanisms written out."""
    arms = study.arms.values()
    used: dict[str, tuple[Mapping[str, Any], set[str]]] = {
        "imputer": (IMPUTERS, {name.split("+")[0].strip().lower() for arm in arms for name in arm.strategies}),
        "learner": (LEARNERS, {name for arm in arms for name in arm.learners}),
        "mechanism": (MECHANISMS, {name for arm in arms for name in arm.mechanisms}),
    }

    def resolved(method: Any, given: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in (vars(method()) | given).items() if value is not None and key != "rate"}

    update = {
        kind: {name: resolved(registry[name], getattr(study, kind).get(name, {})) for name in registry if name in names}
        for kind, (registry, names) in used.items()
    }
    return study.model_copy(update=update)
