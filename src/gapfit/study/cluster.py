"""Running tasks on a Dask cluster."""

import itertools
import warnings
from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from gapfit.errors import InputError
from gapfit.study.cells import run_tasks
from gapfit.study.cohorts import CohortData
from gapfit.study.recorder import TaskResult
from gapfit.study.tasks import Task, bundles

_TASKS_PER_THREAD = 3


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
