"""Names for what was scored: a record's settings are shared out between its strategy and its learner."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from gapfit.data.frames import as_list
from gapfit.study.manifest import Manifest

Condition = tuple[str, float]
"""A mechanism and a rate."""


class Variant(NamedTuple):
    """A strategy or a learner, with any settings that tell it from the study's plain one."""

    name: str
    settings: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.settings})" if self.settings else self.name

    @property
    def drops_patients(self) -> bool:
        """Whether it scores only some test patients, so that its scores compare with no other's."""
        return self.name.split("+")[0] == "complete-case"


class Series(NamedTuple):
    """What is scored once in every split. Arms that ask for the same series share its fits."""

    cohort: str
    condition: Condition
    strategy: Variant
    learner: Variant
    leaky: bool = False

    @property
    def labels(self) -> dict[str, object]:
        mechanism, rate = self.condition
        names = {"strategy": str(self.strategy), "learner": str(self.learner)}
        return {"cohort": self.cohort, "mechanism": mechanism, "rate": rate} | names


class Namer:
    """Finds the series of the rows of the records, or of a probe's table."""

    def __init__(self, manifest: Manifest) -> None:
        self.study = manifest.study
        outcomes = Counter(cohort.name for cohort in manifest.cohorts)
        self.cohorts = {
            (each.name, each.outcome): f"{each.name} ({each.outcome})" if outcomes[each.name] > 1 else each.name
            for each in manifest.cohorts
        }
        """A table that is studied under several outcomes counts as a cohort for each."""

    def cohort_of(self, table: pd.DataFrame) -> list[str]:
        return [self.cohorts[key] for key in zip(table["cohort"].tolist(), table["outcome"].tolist(), strict=True)]

    def splits(self, table: pd.DataFrame) -> Iterator[tuple[Series, int, int]]:
        """Each row's series, repeat and fold."""
        methods = list(zip(*(table[key].tolist() for key in ("arm", "strategy", "learner", "settings")), strict=True))
        variants = {method: self.variants(*method) for method in set(methods)}
        places = (table[key].tolist() for key in ("mechanism", "rate", "repeat", "fold"))
        for cohort, method, mechanism, rate, repeat, fold in zip(self.cohort_of(table), methods, *places, strict=True):
            yield Series(cohort, (mechanism, rate), *variants[method]), repeat, fold

    def variants(self, arm: str, strategy: str, learner: str, settings: str) -> tuple[Variant, Variant, bool]:
        """The strategy, the learner, and whether leaking columns were used."""
        plain, leaky, _ = f" {settings}".partition(" with=")
        pairs = re.split(r" (?=\w+=)", plain)[1:]
        # The imputer's come first. They are counted, because an imputer and a learner can share a key.
        base = strategy.split("+")[0]
        gridded = {key for key, value in self.study.imputer.get(base, {}).items() if len(as_list(value)) > 1}
        count = len(gridded | set(self.study.arms[arm].imputer.get(base, {})))
        own, theirs = pairs[:count], pairs[count:]
        if "tune=true" in theirs and self._searches_differ(learner):
            theirs.append(f"arm={arm}")
        return Variant(strategy, " ".join(own)), Variant(learner, " ".join(theirs)), bool(leaky)

    def _searches_differ(self, learner: str) -> bool:
        """Settings do not say what was searched, so two arms can give one label to different models."""
        tuned = [arm.repair for arm in self.study.enabled_arms.values() if learner in arm.learners]
        return len({(how.tune_by, str(how.search.get(learner))) for how in tuned if any(how.tune)}) > 1
