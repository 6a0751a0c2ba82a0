"""A study, cut into the units that are scheduled and stored."""

import itertools
import uuid
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from gapfit.data.schema import Schema
from gapfit.seeds import derive_seed
from gapfit.study.cohorts import APART, CohortData
from gapfit.study.entries import AS_GIVEN, Catalogue, Entry
from gapfit.study.sites import SITE_ARM
from gapfit.study.spec import Study
from gapfit.study.splits import balanced_attempt

_LARGE_TABLE = 50_000
"""Cells of a table past which each imputer is a task of its own, so that a few folds can keep many cores busy."""


@dataclass(frozen=True)
class Cell:
    """One cohort, split and condition."""

    cohort: int
    with_leaks: bool
    repeat: int
    fold: int
    mechanism: str
    rate: float
    attempt: int = 0
    """Which draw of the split was the first to be balanced."""
    kind: Literal["fold", "site", "stress", "refit"] = "fold"
    """With "site", `fold` numbers the held-out site. The last two are the second stage of a comparison."""
    resample: int = 0
    """From 1: which bootstrap sample of the training rows a refit learns from."""

    def random_state(self, seed: int) -> int:
        """The `random_state` of a RiskModel that gives this cell's risks."""
        return derive_seed(seed, "model", self.repeat, self.fold, *[self.resample] * bool(self.resample)) % 2**31


@dataclass(frozen=True)
class Task:
    """Some or all of a cell's entries, with all that is needed to run them on the cell's cohort."""

    cell: Cell
    part: int
    entries: list[Entry]
    study: Study
    opens_split: bool
    """Whether it is the first task of its cohort and split, and so reports which columns were chosen."""
    run: str
    """Unique to one run, so that a worker takes nothing from another's."""
    scope: Hashable
    """A worker keeps imputations for as long as its tasks have the same scope."""

    @property
    def name(self) -> str:
        cell = self.cell
        cohort = f"c{cell.cohort}{'-leaks' * cell.with_leaks}"
        kind = "" if cell.kind == "fold" else f"-{cell.kind}{cell.resample or ''}"
        return f"{cohort}{kind}_r{cell.repeat}_f{cell.fold}_{cell.mechanism}-{cell.rate}_p{self.part}"


def by_imputer(entries: list[Entry]) -> list[list[Entry]]:
    """Entries that can share one imputation."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.imputation].append(entry)
    return list(groups.values())


def bundles(tasks: list[Task]) -> list[list[Task]]:
    """Tasks that one worker runs in a row: those of a table's several outcomes, which can share imputations."""
    groups = defaultdict(list)
    for task in tasks:
        groups[task.name if task.entries[0].sweep else (task.scope, task.part)].append(task)
    return list(groups.values())


def plan_tasks(catalogue: Catalogue, cohorts: list[CohortData]) -> Iterator[Task]:
    """Every task, a repeat at a time, so that a run cut short has whole repeats."""
    study, run = catalogue.study, uuid.uuid4().hex
    wanted: dict[tuple[int, bool, str, float], list[Entry]] = defaultdict(list)
    sizes = [subset_sizes(study, data) for data in cohorts]
    for (name, arm), (index, data) in itertools.product(study.enabled_arms.items(), enumerate(cohorts)):
        if (arm.cohorts and data.name.removesuffix(APART) not in arm.cohorts) or (arm.leaks and not data.leaks):
            continue
        for with_leaks, (condition, entries) in itertools.product({False, arm.leaks}, catalogue.entries(name).items()):
            wanted[index, with_leaks, *condition] += [
                entry.with_features(size, shown=len(sizes[index]) > 1) for size in sizes[index] for entry in entries
            ]

    def tasks_of(cell: Cell, entries: list[Entry], opens_split: bool) -> Iterator[Task]:
        data = cohorts[cell.cohort]
        for number, part in enumerate(_parts(entries, is_large(data))):
            scope = (replace(cell, cohort=data.family), part[0].imputation if is_large(data) else None)
            yield Task(cell, number, part, study, opens_split and not number, run, scope)

    attempt = cache(lambda family, repeat: balanced_attempt(study, cohorts[family], repeat))
    for repeat, fold in itertools.product(range(study.splits.repeats), range(study.splits.per_repeat)):
        opened: set[tuple[int, bool]] = set()
        for (index, with_leaks, mechanism, rate), entries in wanted.items():
            family = cohorts[index].family
            cell = Cell(index, with_leaks, repeat, fold, mechanism, rate, attempt(family, repeat))
            yield from tasks_of(cell, entries, opens_split=(index, with_leaks) not in opened)
            opened.add((index, with_leaks))
    for (index, *_), entries in wanted.items():
        for fold, label in enumerate(sites.labels if (sites := cohorts[index].sites) else []):
            named = [replace(each, arm=SITE_ARM, settings=f"{each.settings} site={label}".strip()) for each in entries]
            yield from tasks_of(Cell(index, False, 0, fold, *AS_GIVEN, kind="site"), named, opens_split=False)


def is_large(data: CohortData) -> bool:
    return data.predictors.size > _LARGE_TABLE


def _parts(entries: list[Entry], by_imputers: bool) -> list[list[Entry]]:
    plain = [entry for entry in entries if not entry.sweep]
    parts = by_imputer(plain) if by_imputers else [plain] * bool(plain)
    # The slowest first, so that no worker is left alone with one at the end.
    parts.sort(key=lambda part: -max(entry.complexity for entry in part)[0])
    return [*parts, *([entry] for entry in entries if entry.sweep)]


def subset_sizes(study: Study, data: CohortData) -> list[int | None]:
    """How many predictors are kept. If the cohort has too few for the largest size, all shrink in proportion."""
    if not (sizes := study.select.features):
        return [None]
    predictors = data.predictors.drop(columns=data.leaks)
    schema = Schema.learn(predictors)
    available = len(study.selection().screen(schema.encode(predictors).values, schema.layout))
    if len(sizes) == 1 or max(sizes) <= available:
        return list(dict.fromkeys(sizes))
    return list(dict.fromkeys(np.ceil(np.array(sizes) * available / max(sizes)).astype(int).tolist()))
