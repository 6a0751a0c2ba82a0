"""Sharing large jobs among the cores, with results that do not depend on how many there are.

It uses as many threads as BLAS may, so `threadpoolctl.threadpool_limits`, OMP_NUM_THREADS and joblib's workers all
limit it. BLAS is meanwhile held to one thread, since its rounding depends on their number.
"""

from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event, Lock, Semaphore
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

_MANY_CELLS = 60_000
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
    def taken(self) -> Iterator["_Cores"]:
        with self._lock:
            if not self._users:
                pools, cores = _libraries()
                self.idle = Semaphore(min([cores, *(pool.num_threads or cores for pool in pools.lib_controllers)]) - 1)
                self._limit = pools.limit(limits=1, user_api="blas")
                self.pool = ThreadPoolExecutor(cores + _MOST_THREADS)
            self._users += 1
        try:
            yield self
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self.pool.shutdown(wait=False)
                    self._limit.restore_original_limits()


one_blas_thread = _Cores().taken
"""Within this context BLAS has one thread, and `in_threads` has those that BLAS had."""


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], cells: int = _MANY_CELLS) -> list[Result]:
    """`[work(item) for item in items]`, with the help of any idle cores.

    Each item works on a table of so many `cells`: a small one gets no help, and of huge ones few are in memory at
    once. An inner call gets the cores that the outer leaves idle. Of the items that fail, the earliest raises.
    """
    interrupted = _interrupted.get()
    if interrupted and interrupted.is_set():
        raise KeyboardInterrupt
    if cells < _MANY_CELLS or (isinstance(items, Sized) and len(items) < 2):
        return [work(item) for item in items]
    with one_blas_thread() as cores:
        return _Job(work, items, cores, interrupted or Event()).run(min(_MOST_CELLS_AT_ONCE // cells, _MOST_THREADS))


def in_blocks(work: Callable[[slice], Result], rows: int, size: int = _BLOCK_ROWS) -> list[Result]:
    """`work` on each of some even slices of the rows. They follow from `rows` and `size` alone, never the cores."""
    if rows <= size:
        return in_threads(work, [slice(0, rows)], cells=0)
    count = -(-rows // size)
    return in_threads(work, [slice(rows * block // count, rows * (block + 1) // count) for block in range(count)])


def joined(work: Callable[[slice], np.ndarray], rows: int, size: int = _BLOCK_ROWS) -> np.ndarray:
    """The arrays of `in_blocks`, end to end."""
    return work(slice(0, rows)) if rows <= size else np.concatenate(in_blocks(work, rows, size))


class _Job:
    """The caller works through the items, and before each starts a helper if a core is idle."""

    def __init__(self, work: Callable[[Any], Any], items: Iterable[Any], cores: _Cores, interrupted: Event) -> None:
        self._work, self._items, self._interrupted = work, enumerate(items), interrupted
        self._idle, self._pool, self._lock = cores.idle, cores.pool, Lock()
        self._results: dict[int, Any] = {}
        self._errors: dict[int, Exception] = {}

    def run(self, at_once: int) -> list[Any]:
        helpers: list[Future[None]] = []
        try:
            while entry := self._next():
                while len(helpers) + 1 < at_once and self._idle.acquire(blocking=False):
                    helpers.append(self._pool.submit(copy_context().run, self._help))
                self._do(*entry)
            self._await(helpers)
        except KeyboardInterrupt:
            self._interrupted.set()
            wait([helper for helper in helpers if not helper.cancelled()])
            raise
        if self._errors:
            raise self._errors[min(self._errors)]
        return [self._results[place] for place in range(len(self._results))]

    def _await(self, helpers: list[Future[None]]) -> None:
        for helper in helpers:
            if helper.cancel():
                self._idle.release()
                continue
            if not helper.done():
                # Meanwhile this thread's core is the helper's to use. Ctrl-C must not wait to get it back.
                self._idle.release()
                wait([helper])
                self._idle.acquire()
            helper.result()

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
