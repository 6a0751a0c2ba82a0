"""This machine's worker processes, which run a study's tasks and then draw its figures."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from gapfit.process import collect_less

Result = TypeVar("Result")

lent: ContextVar[int] = ContextVar("lent", default=1)
"""How many workers are up and idle. Only then do they repay being asked to draw."""


@contextmanager
def lending(workers: int, get_ready: Callable[[], None]) -> Iterator[None]:
    """Within this they are `lent`. They `get_ready` at once, while this process is busy with other things."""
    token = lent.set(workers)
    try:
        with in_workers(get_ready, [()] * workers * (workers > 1), workers) as ready:
            yield
            list(ready)
    finally:
        lent.reset(token)


@contextmanager
def in_workers(
    work: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], workers: int
) -> Iterator[Iterator[Result]]:
    """Start `work(*job)` for each job, and give the results as they end. Leaving early stops the rest.

    Workers have one thread each, and stay up for the next call. With one, the work is done here, when asked for.
    """
    if workers == 1:
        yield (work(*job) for job in jobs)
        return
    import joblib

    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_follow, initargs=(os.getpid(),)):
        parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        results: Generator[Result, None, None] = parallel(joblib.delayed(work)(*job) for job in jobs)
    try:
        yield results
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
