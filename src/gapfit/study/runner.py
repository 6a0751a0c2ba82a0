"""Running tasks on this machine's cores or on a Dask cluster. Where a task runs changes none of its results."""

import itertools
import os
import signal
import threading
import time
import warnings
from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from gapfit.errors import InputError
from gapfit.process import collect_less
from gapfit.study.cells import TaskResult, run_tasks
from gapfit.study.cohorts import CohortData
from gapfit.study.memo import forget
from gapfit.study.tasks import Task, bundles

_REHEARSAL_ROWS = 60
_TASKS_PER_THREAD = 3


def count_workers(jobs: int | None) -> int:
    """None or -1 is every core."""
    if jobs is not None and (not isinstance(jobs, Integral) or (jobs < 1 and jobs != -1)):
        raise InputError(f"--jobs is {jobs!r}. Give a whole number of 1 or more, or leave it out to use every core.")
    return joblib.cpu_count() if jobs in (None, -1) else int(jobs or 1)


def run_locally(tasks: list[Task], cohorts: list[CohortData], workers: int) -> Generator[TaskResult, None, None]:
    """Yield each task's result as it ends."""
    jobs = [(bundle, [cohorts[task.cell.cohort] for task in bundle]) for bundle in bundles(tasks)]
    if min(workers, len(jobs)) <= 1:
        try:
            with threadpool_limits(1):
                if any("timings" in entry.probes for entry in tasks[0].entries):
                    _rehearse(tasks, cohorts)
                yield from itertools.chain.from_iterable(itertools.starmap(run_tasks, jobs))
        finally:
            forget()
        return
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_follow, initargs=(os.getpid(),)):
        parallel = joblib.Parallel(
            min(workers, len(jobs)), return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        _rehearse(tasks, cohorts)
        results = parallel(joblib.delayed(run_tasks)(*job) for job in jobs)
    try:
        for bundle in results:
            yield from bundle
    finally:
        with warnings.catch_warnings(action="ignore"):
            results.close()


def _follow(parent: int) -> None:
    """Have a worker leave Ctrl-C to its parent, and end when the parent does, even by `kill -9`."""

    def watch() -> None:
        while os.getppid() == first_parent:
            time.sleep(0.5)
        os._exit(1)

    # A Windows launcher stands between the two, so there the first parent seen is the one to follow.
    first_parent = parent if os.name == "posix" else os.getppid()
    collect_less()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _rehearse(tasks: list[Task], cohorts: list[CohortData]) -> None:
    """Run each strategy and learner on a few rows, so that kernels are compiled once, not once per worker."""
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


def run_on_cluster(tasks: list[Task], cohorts: list[CohortData], address: str) -> Generator[TaskResult, None, None]:
    """Yield each task's result as it ends. Cohorts travel once, and results come back over the connection."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install gapfit with its extra, as in pip install '.[dask]'."
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answered at {address!r} ({error}). Start one with `dask scheduler`, and give the "
            "address that it prints."
        ) from None
    with client, _losing(address):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # Not scattered: the scheduler keeps a task's input, so a cohort outlives any worker that held it.
            sent = [client.submit(_same, _Opaque(cohort), pure=False) for cohort in cohorts]
        waiting, running = iter(bundles(tasks)), as_completed(loop=client.loop)
        while True:
            room = _TASKS_PER_THREAD * max(sum(client.nthreads().values()), 4) - running.count()
            for bundle in itertools.islice(waiting, max(room, 0)):
                own = [sent[task.cell.cohort] for task in bundle]
                running.add(client.submit(_run_remotely, _Opaque(bundle), *own, pure=False))
            if running.is_empty():
                return
            yield from next(running).result()


@contextmanager
def _losing(address: str) -> Generator[None, None, None]:
    from distributed import KilledWorker

    try:
        yield
    except (CancelledError, OSError, KilledWorker) as error:
        raise InputError(
            f"The cluster at {address!r} stopped before the study was done ({type(error).__name__}). "
            "Finished tasks are kept; the same command goes on from them."
        ) from None


class _Opaque:
    """Keeps Dask from taking a dataclass apart in search of its own objects."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _same(cohort: _Opaque) -> _Opaque:
    return cohort


def _run_remotely(bundle: _Opaque, *cohorts: _Opaque) -> list[TaskResult]:
    # Never restored: the worker's other threads may be in the middle of a task.
    threadpool_limits(1)
    return run_tasks(bundle.content, [cohort.content for cohort in cohorts])
