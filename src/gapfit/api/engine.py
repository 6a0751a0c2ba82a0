"""From a study to its result: audit, run what is not yet stored, and analyse."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Literal

import pandas as pd
from threadpoolctl import threadpool_limits

from gapfit.api.progress import log, tracked
from gapfit.api.refitting import refit, simplest_rule
from gapfit.api.results import Comparison, Result
from gapfit.api.simulation import Simulation
from gapfit.api.sweep import SweepResult
from gapfit.errors import InputError
from gapfit.report.canvas import load_libraries
from gapfit.study.checks import check_outcomes
from gapfit.study.cluster import run_on_cluster
from gapfit.study.cohorts import Prepared, prepare_cohorts
from gapfit.study.entries import Catalogue
from gapfit.study.folder import MANIFEST, free_folder, locked, obstacle, refuse_overwriting
from gapfit.study.manifest import Manifest
from gapfit.study.runner import run_locally, workers_for
from gapfit.study.second_stage import plan_second_stage
from gapfit.study.store import Store, Stored
from gapfit.study.tasks import Task, plan_tasks
from gapfit.threads import one_blas_thread
from gapfit.workers import lending

Out = str | os.PathLike[str] | Literal[True] | None
"""A folder; True for one named after the study; None to keep everything in memory."""


def result_of(stored: Stored) -> Result:
    if any(arm.sweep for arm in stored.study.enabled_arms.values()):
        return SweepResult(stored)
    return Comparison(stored) if stored.study.goal == "recommend" else Simulation(stored)


def execute(
    catalogue: Catalogue,
    frames: Sequence[pd.DataFrame],
    out: Out,
    workers: int,
    scheduler: str | None = None,
    store_rows: bool = False,
) -> Result:
    """Run a checked study on its cohorts' tables."""
    study = catalogue.study
    with _on_cores(workers):
        cohorts = prepare_cohorts(study, frames)
        check_outcomes(catalogue, [cohort.data for cohort in cohorts])
        tasks = list(plan_tasks(catalogue, [cohort.data for cohort in cohorts]))
        if not tasks:
            raise InputError("No enabled arm applies to these cohorts. Check the arms' 'cohorts' and 'leaks' keys.")
        manifest = Manifest.of(catalogue, cohorts, tasks)
    if out is True:
        out = free_folder(study.name, lambda each: obstacle(each, manifest))
    folder = None if out is None else Path(out)
    if folder:
        refuse_overwriting(folder, study.data_files)

    with locked(folder, lambda: obstacle(folder, manifest)) if folder else nullcontext():
        if folder:
            _begin(folder, manifest)
        store = Store(folder and folder / MANIFEST.parent)
        running = _run_missing(tasks, cohorts, store, workers, scheduler, "Fitting")
        with lending(running if folder else 1, load_libraries):
            result = result_of(Stored(manifest, store))
            if isinstance(result, Comparison):
                with _on_cores(workers):
                    recommended = result.verdict.strategy, result.verdict.learner
                number = [candidate[:2] for candidate in manifest.candidates].index(recommended)
                later = plan_second_stage(tasks, cohorts[0].data, recommended, number)
                _run_missing(later, cohorts, store, workers, scheduler, "Refitting the choice")
                manifest.second_stage = [task.name for task in later]
                with _on_cores(workers):
                    result.refitted, result.store_rows = refit(catalogue, cohorts[0], recommended), store_rows
                    manifest.rule = simplest_rule(catalogue, cohorts[0], result)
            if folder:
                manifest.write(folder)
                with _on_cores(workers):
                    result.write_outputs(folder)
    return result


@contextmanager
def _on_cores(count: int) -> Iterator[None]:
    """Give this process's own steps that many cores, but BLAS one: on a busy machine its threads only spin."""
    with threadpool_limits(count), one_blas_thread():
        yield


def _begin(folder: Path, manifest: Manifest) -> None:
    """Mark a new folder as this study's. One that is already marked stays readable until this run has ended."""
    if not (folder / MANIFEST).exists():
        manifest.write(folder)
    elif (earlier := Manifest.read(folder).versions) != manifest.versions:
        log.warning("The stored predictions came from other versions, so new ones may differ slightly: %s.", earlier)
        manifest.versions = {
            name: ", ".join(dict.fromkeys([*earlier.get(name, now).split(", "), now]))
            for name, now in manifest.versions.items()
        }


def _run_missing(
    tasks: list[Task], cohorts: list[Prepared], store: Store, workers: int, scheduler: str | None, doing: str
) -> int:
    """Run and store the tasks that are not yet done. Returns how many local workers did so; 1 is this process."""
    # A failure may have been the machine's, such as a lack of memory, so it gets another try.
    todo = [task for task in tasks if (done := store.get(task.name)) is None or done.failures]
    if len(todo) < len(tasks):
        log.info("Reusing %d of %d tasks that were finished earlier.", len(tasks) - len(todo), len(tasks))
    if not todo:
        return 1
    workers = 1 if scheduler else workers_for(todo, workers)
    data, told = [cohort.data for cohort in cohorts], set[str]()
    results = run_on_cluster(todo, data, scheduler) if scheduler else run_locally(todo, data, workers)
    with closing(results):
        for result in tracked(results, len(todo), doing):
            store.put(result)
            for failure in set(result.failures) - told:
                log.warning("Failed: %s", failure)
                told.add(failure)
    return workers
