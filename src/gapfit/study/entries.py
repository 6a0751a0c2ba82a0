"""What an arm asks to be fitted: its grid of strategies, learners and settings, spelled out."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from gapfit.ampute import MECHANISMS, make_mechanism
from gapfit.data.frames import as_list
from gapfit.errors import InputError
from gapfit.impute import IMPUTERS, make_imputer
from gapfit.learn import LEARNERS, Learner, make_learner
from gapfit.model.method import Method, can_combine
from gapfit.model.strategy import Strategy, parse_strategy
from gapfit.resample.search import Tuning, combinations
from gapfit.study.spec import Arm, Study, Sweep

AS_GIVEN = ("none", 0.0)
"""The condition in which no gap is made."""
REFERENCE = "complete"
NO_LEARNER = "none"


@dataclass(frozen=True)
class Subsets:
    """The base learners of a sweep, by name, and how many of them a stack may have."""

    learners: dict[str, Learner]
    sizes: list[int]
    """Empty stands for each base learner alone."""
    search: bool


@dataclass(frozen=True)
class Entry:
    """One method, under the names that its records carry."""

    arm: str
    strategy: str
    learner: str
    settings: str
    own_settings: str
    """The part of `settings` that is the imputer's."""
    plan: Strategy
    imputation: int
    """Entries with the same number have the same imputer."""
    method: Method | None
    """None in an arm that only imputes."""
    probes: tuple[str, ...]
    sweep: Subsets | None = None
    """If set, the entry stands for all of these stacks, and its method's learner is their meta-learner."""
    features: int | None = None

    @property
    def complexity(self) -> tuple[int, int]:
        return self.method.complexity if self.method else (0, 0)

    def with_features(self, count: int | None, shown: bool) -> "Entry":
        return replace(
            self, features=count, settings=f"{self.settings} features={count}".strip() if shown else self.settings
        )

    @property
    def is_stacked(self) -> bool:
        return bool(self.sweep and self.sweep.sizes)

    def as_swept(self, names: tuple[str, ...]) -> "Entry":
        """One of a sweep's stacks, or one of its base learners alone."""
        if self.is_stacked:
            return replace(self, settings=f"{self.settings} base={','.join(names)}")
        return replace(self, learner=names[0])


@dataclass
class Catalogue:
    """Builds each imputer and learner once for each of its settings, so that arms can share their fits."""

    study: Study
    supplied: Mapping[tuple[str, str], Any] = field(default_factory=dict)
    """A caller's own objects, under ("strategy" or "learner", name)."""
    _built: dict[str, Any] = field(default_factory=dict)
    _imputations: dict[Any, int] = field(default_factory=dict)

    def entries(self, name: str) -> dict[tuple[str, float], list[Entry]]:
        """An arm's entries under each condition, a condition being a mechanism and a rate."""
        arm = self.study.arms[name]
        if bool(arm.mechanisms) != bool(arm.rates):
            raise InputError(f"Key 'arms.{name}' has mechanisms or rates, but not both. Give both, or neither.")
        if not arm.strategies and not arm.reference:
            raise InputError(f"Key 'arms.{name}.strategies' is empty. Name some, or set reference = true.")
        if not arm.named_learners and (arm.reference or not any(arm.rates)):
            raise InputError(
                f"Key 'arms.{name}.learners' is empty. Name some or, to score the imputations alone, give "
                "mechanisms and rates and no reference."
            )
        conditions = list(dict.fromkeys(itertools.product(arm.mechanisms, arm.rates))) or [AS_GIVEN]
        for mechanism, rate in itertools.product(arm.mechanisms, arm.rates):
            with at_key(f"arms.{name}.mechanisms"):
                make_mechanism(mechanism, rate=rate or 0.1, **self.study.mechanism.get(mechanism, {}))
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
        arm = self.study.arms[name]
        entries: dict[tuple[str, str, str], Entry] = {}
        with at_key(f"arms.{name}.learners"):
            learners = [(label, *pair) for label in arm.learners for pair in self._variants(arm, "learner", label)]
        repairs = combinations({"tune": arm.repair.tune, "calibration": arm.repair.calibration})
        for strategy, own in strategies:
            imputation = self._imputations.setdefault(strategy.imputer, len(self._imputations))
            plain = Entry(
                name, strategy.name, NO_LEARNER, _text(own), _text(own), strategy, imputation, None, tuple(arm.probes)
            )
            found = [] if arm.named_learners else [plain]
            for (label, learner, theirs), how in itertools.product(learners, repairs):
                if can_combine(strategy, learner):
                    method = self._method(name, strategy, label, learner, how)
                    shown = how if len(repairs) > 1 or method.search or method.calibration else {}
                    found.append(replace(plain, learner=label, settings=_text(own, theirs, shown), method=method))
            if arm.sweep:
                found += self._sweeps(name, arm.sweep, plain)
            with at_key(f"arms.{name}.strategies"):
                if not found:
                    Method(strategy, learners[0][1])
                if strategy.imputer is None and not arm.named_learners:
                    raise InputError(f"{strategy.name!r} imputes nothing, and the arm has no learner. Name some.")
            entries |= {(entry.strategy, entry.learner, entry.settings): entry for entry in found}
        return list(entries.values())

    def _method(self, name: str, strategy: Strategy, label: str, learner: Learner, how: dict[str, Any]) -> Method:
        repair = self.study.arms[name].repair
        with at_key(f"arms.{name}.repair"):
            tuning = Tuning(repair.tune_by, repair.tune_folds, repair.tune_repeats, repair.tune_length)
            search = how["tune"] and repair.search.get(label, bool(learner.search_space))
            calibration = None if how["calibration"] == "none" else how["calibration"]
            return Method(strategy, learner, search, tuning, calibration, self.study.pool_by)

    def _sweeps(self, name: str, sweep: Sweep, plain: Entry) -> list[Entry]:
        """An entry for the base learners alone, and one for each meta-learner."""
        arm, learners = self.study.arms[name], {}
        with at_key(f"arms.{name}.sweep"):
            for label in [*sweep.base, *sweep.meta]:
                (learners[label], _), *others = self._variants(arm, "learner", label)
                if others:
                    raise InputError(f"The learner {label!r} has a grid of settings. In a sweep, give one value each.")
            if len(arm.repair.tune) > 1 or arm.repair.calibration != ["none"] or arm.repair.search:
                raise InputError("A sweep takes one value of repair.tune, and no repair.calibration or repair.search.")
            if plain.plan.imputer is None or plain.plan.members > 1:
                raise InputError(
                    f"A sweep needs one completed table, which {plain.strategy!r} does not give. "
                    "Use a single imputer, or +single."
                )
            base = {label: learners[label] for label in sweep.base}
            if max(sweep.sizes, default=2) > len(base):
                raise InputError(
                    f"It has {len(base)} base learners, too few for its sizes. Add some, or list smaller sizes."
                )
        subsets = Subsets(base, sorted(set(sweep.sizes)) or list(range(2, len(base) + 1)), arm.repair.tune[0])
        how = {"tune": subsets.search, "calibration": "none"}

        def entry(settings: str, meta: str, swept: Subsets) -> Entry:
            method = self._method(name, plain.plan, meta, learners[meta], how)
            settings = f"{plain.settings} {settings}".strip()
            return replace(plain, learner="stack", settings=settings, method=method, sweep=swept)

        alone = entry("role=base", sweep.base[0], replace(subsets, sizes=[]))
        return [alone, *(entry(f"meta={label}", label, subsets) for label in sweep.meta)]

    def _strategies(self, arm: Arm, name: str) -> list[tuple[Strategy, dict[str, Any]]]:
        if ("strategy", name) in self.supplied:
            return [(self.supplied["strategy", name], {})]
        strategy = parse_strategy(name)
        if strategy.imputer is None:
            return [(strategy, {})]
        variants = self._variants(arm, "imputer", strategy.base, {"m": 1} if strategy.is_own_single_form else None)
        return [(replace(strategy, imputer=made), label) for made, label in variants]

    def _variants(
        self, arm: Arm, kind: str, name: str, fixed: dict[str, Any] | None = None
    ) -> list[tuple[Any, dict[str, Any]]]:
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
            (self._build(make, name, settings | (fixed or {})), {key: settings[key] for key in shown})
            for settings in combinations(space)
        ]

    def _build(self, make: Any, name: str, settings: dict[str, Any]) -> Any:
        made = make(name, **settings)
        return self._built.setdefault(f"{make.__name__} {name} {made.get_params()}", made)


def _text(*settings: dict[str, Any]) -> str:
    return " ".join(f"{key}={str(value).lower()}" for each in settings for key, value in each.items())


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
        "learner": (LEARNERS, {name for arm in arms for name in arm.named_learners}),
        "mechanism": (MECHANISMS, {name for arm in arms for name in arm.mechanisms}),
    }

    def resolved(method: Any, given: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in (vars(method()) | given).items() if value is not None and key != "rate"}

    update = {
        kind: {name: resolved(registry[name], getattr(study, kind).get(name, {})) for name in registry if name in names}
        for kind, (registry, names) in used.items()
    }
    return study.model_copy(update=update)
