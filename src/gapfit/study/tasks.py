"""A study, cut into the units that are scheduled and stored."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gapfit.resample.folds import stratified_folds, stratified_holdout
from gapfit.seeds import derive_seed
from gapfit.study.cohorts import CohortData
from gapfit.study.entries import Catalogue, Entry
from gapfit.study.spec import Settings, Splits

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

    def held_out(self, data: CohortData, splits: Splits, seed: int) -> np.ndarray:
        """Which rows are test rows. That depends on the seed and the repeat alone, so conditions are paired."""
        stream = derive_seed(seed, "split", self.repeat)
        if splits.method == "kfold":
            return stratified_folds(data.outcome.strata, data.groups, splits.folds, stream) == self.fold
        stream = seed + self.repeat if splits.scikit_learn_seeds else stream % 2**32
        return stratified_holdout(data.outcome.strata, data.groups, splits.test_share, stream)

    def random_state(self, seed: int) -> int:
        """The `random_state` of a RiskModel that gives this cell's risks."""
        return derive_seed(seed, "model", self.repeat, self.fold) % 2**31


@dataclass(frozen=True)
class Task:
    """Some or all of a cell's entries, with all that is needed to run them on the cell's cohort."""

    cell: Cell
    part: int
    entries: list[Entry]
    splits: Splits
    mechanisms: Settings
    seed: int

    @property
    def name(self) -> str:
        cell = self.cell
        cohort = f"c{cell.cohort}{'-leaks' * cell.with_leaks}"
        return f"{cohort}_r{cell.repeat}_f{cell.fold}_{cell.mechanism}-{cell.rate}_p{self.part}"


def by_imputer(entries: list[Entry]) -> list[list[Entry]]:
    """Entries that can share one imputation."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.method.strategy.imputer].append(entry)
    return list(groups.values())


def plan_tasks(catalogue: Catalogue, cohorts: list[CohortData]) -> Iterator[Task]:
    """Every task, a repeat at a time, so that a run cut short has whole repeats."""
    study = catalogue.study
    wanted: dict[tuple[int, bool, str, float], list[Entry]] = defaultdict(list)
    for (name, arm), (index, data) in itertools.product(study.enabled_arms.items(), enumerate(cohorts)):
        if (arm.cohorts and data.name not in arm.cohorts) or (arm.leaks and not data.leaks):
            continue
        for with_leaks, (condition, entries) in itertools.product({False, arm.leaks}, catalogue.entries(name).items()):
            wanted[index, with_leaks, *condition] += entries

    for repeat, fold in itertools.product(range(study.splits.repeats), range(study.splits.per_repeat)):
        for (index, with_leaks, mechanism, rate), entries in wanted.items():
            cell = Cell(index, with_leaks, repeat, fold, mechanism, rate)
            parts = by_imputer(entries) if cohorts[index].predictors.size > _LARGE_TABLE else [entries]
            # The slowest first, so that no worker is left alone with one at the end.
            parts.sort(key=lambda part: -max(entry.method.complexity for entry in part)[0])
            for number, part in enumerate(parts):
                yield Task(cell, number, part, study.splits, study.mechanism, study.seed)
