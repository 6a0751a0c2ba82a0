"""How every kernel is compiled: on its first call, and once for all the threads and processes that need it."""

import atexit
import hashlib
import logging
import multiprocessing
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import register_jitable

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Helpers allocate nothing, so they can do without reference counts, which would double the time of a small node.
_HELPER_OPTIONS: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False}
_SCRATCH = "GAPFIT_SCRATCH_CACHE"
"""The environment variable through which workers find their parent's temporary cache."""
_MOST_SECONDS_WAITED = 60
_SECONDS_MARKED = 300


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code on disk. Each mix of argument types is compiled anew."""
    # numba names its cache files after the function and misses edits to callees in other files.
    function.__qualname__ += f"_{_edition(function.__module__.rpartition('.')[2])}"
    compiled = njit(**_OPTIONS)(function)
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return compiled
    # With nowhere at all to write, each process compiles for itself.
    with suppress(OSError, RuntimeError):
        compiled._cache = stored = _writable_cache(function)
        compiled.compile = partial(stored.in_turn, compiled.compile)
    return compiled


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only kernels call. Unlike one under `njit`, it is not compiled again for each constant."""
    return register_jitable(**_HELPER_OPTIONS)(function)


def summing_helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper whose sums may be taken in any order, which lets the processor add several terms at once."""
    return register_jitable(**_HELPER_OPTIONS, fastmath={"reassoc"})(function)


@cache
def _edition(module: str) -> str:
    """A digest of a file of kernels and of those that it imports."""
    source = (Path(__file__).parent / f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from gapfit\.kernels\.(\w+) import", source, re.MULTILINE)
    return hashlib.blake2b("".join([source, *map(_edition, imported)]).encode(), digest_size=4).hexdigest()


class _Cache(FunctionCache):
    """numba's cache of one kernel, in which processes wait for the one that is compiling it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._lock_path, self._turn = Path(self.cache_path, f"{function.__name__}.lock"), ExitStack()

    def in_turn(self, load_or_compile: Callable[[Any], Any], signature: Any) -> Any:
        # numba's own lock comes first, since a thread that holds it may need this kernel for another.
        with global_compiler_lock, self._turn:
            return load_or_compile(signature)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if found := self._stored(sig, target_context):
            return found
        from filelock import FileLock

        # A holder that is suspended, or a file system without locks, only costs a second compilation.
        with suppress(OSError, NotImplementedError):
            self._turn.enter_context(FileLock(self._lock_path, timeout=_MOST_SECONDS_WAITED))
        return self._stored(sig, target_context)

    def _stored(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, though stored code needs only the runtime.
        context.refresh = partial(rtsys.initialize, context)
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh


def _writable_cache(function: Callable[..., Any]) -> _Cache:
    """In one of numba's own places or, if none can be written, in a folder that lasts as long as this run."""
    with suppress(RuntimeError):
        return _Cache(function)
    if _SCRATCH not in os.environ:
        os.environ[_SCRATCH] = tempfile.mkdtemp(prefix="gapfit-")
        atexit.register(shutil.rmtree, os.environ[_SCRATCH], ignore_errors=True)
    settings = vars(config)
    usual, settings["CACHE_DIR"] = settings["CACHE_DIR"], os.environ[_SCRATCH]
    try:
        return _Cache(function)
    finally:
        settings["CACHE_DIR"] = usual


class _Announcer(event.Listener):
    """Says once why a run is slow. numba sends no event for code that it finds in its cache."""

    announced = False

    def on_start(self, started: event.Event) -> None:
        compiled = started.data["dispatcher"]
        if self.announced or not str(compiled.py_func.__module__).startswith("gapfit."):
            return
        self.announced, folder = True, compiled.stats.cache_path
        if folder and not _is_first_of_its_run(folder):
            return
        is_kept = folder and _SCRATCH not in os.environ
        later = "Later runs will start faster." if is_kept else "To keep them, set NUMBA_CACHE_DIR to a folder."
        # A warning, since Python shows nothing less where logging has not been set up.
        logging.getLogger("gapfit").warning("Compiling the numerical kernels. %s", later)

    def on_end(self, ended: event.Event) -> None:
        pass


def _is_first_of_its_run(folder: str) -> bool:
    """Of a parent and its workers, only one gets to leave this mark."""
    parent = multiprocessing.parent_process() or multiprocessing.current_process()
    mark = Path(folder, f"announced-{parent.pid}")
    # A container gives each run the same process number.
    with suppress(OSError):
        if time.time() - mark.stat().st_mtime > _SECONDS_MARKED:
            mark.unlink()
    try:
        mark.touch(exist_ok=False)
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True


event.register("numba:compile", _Announcer())
