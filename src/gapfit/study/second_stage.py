"""What is fitted once a candidate has been chosen: its model of each fold under stress, and refits of that model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gapfit.study.cohorts import CohortData
from gapfit.study.held_out import Candidate
from gapfit.study.store import Stored
from gapfit.study.tasks import Task, is_large

_REFITS_A_FOLD = {(False, False): 8, (False, True): 3, (True, False): 2, (True, True): 1}
"""By whether the table is large, and whether the candidate is slow. A clock would make results vary."""
_FOLDS_OF_THE_SLOWEST = 3
"""On a large table, an imputer such as missforest costs nearly as much as all other candidates together."""


@dataclass(frozen=True, eq=False)
class Refits:
    """What the second stage stored. Its folds are some or all of the first repeat's."""

    stress: pd.DataFrame
    """`fold`, and the rows of `study.stress`. Empty if every fit failed."""
    risks: np.ndarray
    """Refits x rows: each row's risk from a bootstrap sample of its fold's training rows; NaN where that failed."""
    folds: list[int]
    """The folds whose rows those are, in the order of `HeldOut`."""


def plan_second_stage(first_stage: list[Task], data: CohortData, names: tuple[str, str], number: int) -> list[Task]:
    """The tasks of the candidate with these names. They carry its `number`, since more repeats may choose another."""
    stressed, refitted = [], []
    for task in first_stage:
        entries = [entry for entry in task.entries if (entry.strategy, entry.learner) == names]
        if task.cell.kind != "fold" or task.cell.repeat or not entries:
            continue
        entry = replace(entries[0], probes=())
        is_slowest = is_large(data) and entry.plan.imputer is not None and entry.plan.imputer.complexity > 1
        if is_slowest and task.cell.fold >= _FOLDS_OF_THE_SLOWEST:
            continue
        stressed.append((task, entry, replace(task.cell, kind="stress")))
        count = _REFITS_A_FOLD[is_large(data), entry.complexity[0] > 0]
        refitted += [(task, entry, replace(task.cell, kind="refit", resample=each + 1)) for each in range(count)]
    return [
        replace(task, cell=cell, part=number, entries=[entry], opens_split=False, scope=cell)
        for task, entry, cell in [*stressed, *refitted]
    ]


def gather_refits(stored: Stored, chosen: Candidate) -> Refits | None:
    """None for a folder that holds no second stage of this candidate."""
    stress, by_fold = [], dict[int, list]()
    for result in map(stored.task, stored.manifest.second_stage):
        (record,) = result.records
        if (record["strategy"], record["learner"]) != (chosen.strategy, chosen.learner):
            return None
        stress += result.probes.get("stress", [])
        if "-refit" in result.name:
            by_fold.setdefault(record["fold"], []).append(result)
    if not by_fold:
        return None
    rows = np.concatenate([results[0].rows for results in by_fold.values()])
    risks = np.hstack([[result.risks[0] for result in results] for results in by_fold.values()])
    return Refits(pd.DataFrame(stress), risks[:, rows.argsort()], list(by_fold))
