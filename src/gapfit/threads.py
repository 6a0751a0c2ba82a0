"""Sharing large jobs among the cores, with results that do not depend on how many there are.

It uses as many threads as BLAS may, so `threadpoolctl.threadpool_limits`, OMP_NUM_THREADS and joblib's workers all
limit it. BLAS is meanwhile held to one thread, since its rounding depends on their number.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event, Lock, Semaphore
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

MANY_CELLS = 30_000
"""In a smaller table, a step is so short that threads would mostly wait for the interpreter."""
_MOST_CELLS_AT_ONCE = 60_000_000
_MOST_THREADS = 16
_BLOCK_ROWS = 8_000

_interrupted: ContextVar[Event | None] = ContextVar("interrupted", default=None)


@cache
def _libraries() -> tuple[Any, int]:
    """The thread pools of numerical libraries, and the number of cores. Finding them takes milliseconds."""
    import joblib
    import scipy.linalg  # noqa: F401  # Kernels call its BLAS, which is not numpy's.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController(), joblib.cpu_count()


class _Cores:
    """One for the process, as BLAS's limit is: the first to enter takes BLAS's threads, and the last returns them."""

    def __init__(self) -> None:
        self._lock, self._users = Lock(), 0

    @contextmanager
    def taken(self) -> Iterator[Semaphore]:
        with self._lock:
            if not self._users:
                pools, cores = _libraries()
                self._idle = Semaphore(min([cores, *(pool.num_threads or cores for pool in pools.lib_controllers)]) - 1)
                self._limit = pools.limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield self._idle
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


one_blas_thread = _Cores().taken
"""Within this context BLAS has one thread, and `in_threads` has those that BLAS had."""


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], cells: int = MANY_CELLS) -> list[Result]:
    """`[work(item) for item in items]`, with the help of any idle cores.

    Each item works on a table of so many `cells`: a small one gets no help, and of huge ones few are in memory at
    once. An inner call gets the cores that the outer leaves idle. Of the items that fail, the earliest raises.
    """
    interrupted = _interrupted.get()
    if interrupted and interrupted.is_set():
        raise KeyboardInterrupt
    if cells < MANY_CELLS:
        return [work(item) for item in items]
    with one_blas_thread() as idle:
        return _Job(work, items, idle, interrupted or Event()).run(min(_MOST_CELLS_AT_ONCE // cells, _MOST_THREADS))


def in_blocks(work: Callable[[slice], Result], rows: int, size: int = _BLOCK_ROWS) -> list[Result]:
    """`work` on each of some even slices of the rows. They follow from `rows` and `size` alone, never the cores."""
    if rows <= size:
        return in_threads(work, [slice(0, rows)], cells=0)
    count = -(-rows // size)
    return in_threads(work, [slice(rows * block // count, rows * (block + 1) // count) for block in range(count)])


def joined(work: Callable[[slice], np.ndarray], rows: int, size: int = _BLOCK_ROWS) -> np.ndarray:
    """The arrays of `in_blocks`, end to end."""
    blocks = in_blocks(work, rows, size)
    return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]


class _Job:
    """The caller works through the items, and before each starts a helper if a core is idle."""

    def __init__(self, work: Callable[[Any], Any], items: Iterable[Any], idle: Semaphore, interrupted: Event) -> None:
        self._work, self._items, self._idle, self._interrupted = work, enumerate(items), idle, interrupted
        self._lock = Lock()
        self._results: dict[int, Any] = {}
        self._errors: dict[int, Exception] = {}

    def run(self, at_once: int) -> list[Any]:
        helpers: list[Any] = []
        with ThreadPoolExecutor(_MOST_THREADS) as pool:
            try:
                while entry := self._next():
                    while len(helpers) + 1 < at_once and self._idle.acquire(blocking=False):
                        helpers.append(pool.submit(copy_context().run, self._help))
                    self._do(*entry)
                if helpers:
                    self._await(helpers)
            except KeyboardInterrupt:
                self._interrupted.set()
                raise
        if self._errors:
            raise self._errors[min(self._errors)]
        return [self._results[place] for place in range(len(self._results))]

    def _await(self, helpers: list[Any]) -> None:
        """Meanwhile this thread's core is idle, and theirs to use."""
        self._idle.release()
        try:
            for helper in helpers:
                helper.result()
        finally:
            self._idle.acquire()

    def _help(self) -> None:
        _interrupted.set(self._interrupted)
        try:
            # Some builds of BLAS keep a limit for each thread.
            _libraries()[0].limit(limits=1, user_api="blas")
            while entry := self._next():
                self._do(*entry)
        finally:
            self._idle.release()

    def _next(self) -> tuple[int, Any] | None:
        if self._interrupted.is_set():
            raise KeyboardInterrupt
        with self._lock:
            return None if self._errors else next(self._items, None)

    def _do(self, place: int, item: Any) -> None:
        try:
            self._results[place] = self._work(item)
        except Exception as error:
            self._errors[place] = error
