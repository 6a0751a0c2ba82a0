"""Running tasks on this machine's cores. Where a task runs changes none of its results."""

import itertools
import warnings
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from numbers import Integral

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from gapfit.errors import InputError
from gapfit.study.cells import run_tasks
from gapfit.study.cohorts import CohortData
from gapfit.study.memo import forget
from gapfit.study.recorder import TaskResult
from gapfit.study.tasks import Task, bundles
from gapfit.workers import in_workers

_REHEARSAL_ROWS = 60


def count_workers(jobs: int | None) -> int:
    """None or -1 is every core."""
    if jobs is not None and (not isinstance(jobs, Integral) or (jobs < 1 and jobs != -1)):
        raise InputError(f"--jobs is {jobs!r}. Give a whole number of 1 or more, or leave it out to use every core.")
    return joblib.cpu_count() if jobs in (None, -1) else int(jobs or 1)


def workers_for(tasks: list[Task], workers: int) -> int:
    """As many of them as these tasks can keep busy."""
    return max(min(workers, len(bundles(tasks))), 1)


def run_locally(tasks: list[Task], cohorts: list[CohortData], workers: int) -> Generator[TaskResult, None, None]:
    """Yield each task's result as it ends."""
    jobs = [(bundle, [cohorts[task.cell.cohort] for task in bundle]) for bundle in bundles(tasks)]
    try:
        with threadpool_limits(1):
            if any("timings" in entry.probes for entry in tasks[0].entries):
                _rehearse(tasks, cohorts)
            with in_workers(run_tasks, jobs, workers) as results:
                yield from itertools.chain.from_iterable(results)
    finally:
        forget()


def _rehearse(tasks: list[Task], cohorts: list[CohortData]) -> None:
    """Run each strategy and learner on a few rows, so that no timing includes the compiling of a kernel."""
    first = max(tasks, key=lambda task: task.cell.rate)
    data = cohorts[first.cell.cohort]
    entries = [entry for task in tasks if task.cell.repeat == first.cell.repeat for entry in task.entries]
    simple = {name: entry for entry in entries if not entry.is_stacked for name in (entry.plan.base, entry.learner)}
    strata = np.unique(data.strata)
    each = max(_REHEARSAL_ROWS // len(strata), 10)
    few = data.take(np.concatenate([np.flatnonzero(data.strata == stratum)[:each] for stratum in strata]))
    cell = replace(first.cell, kind="fold", fold=0, resample=0)
    with warnings.catch_warnings(action="ignore"), suppress(InputError):
        run_tasks([replace(first, cell=cell, entries=list(simple.values()), run=f"{first.run} rehearsal")], [few])
    forget()
