"""How every kernel is compiled and cached."""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Helpers allocate nothing, so they can do without reference counts, which would double the time of a small node.
_HELPER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code on disk where a cache folder is writable."""
    # numba names its cache files after the function and misses edits to callees in other files.
    function.__qualname__ += f"_{_edition(function.__module__.rpartition('.')[2])}"
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return njit(**_OPTIONS)(function)


@cache
def _edition(module: str) -> str:
    """A digest of a file of kernels and of those that it imports."""
    source = (Path(__file__).parent / f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from gapfit\.kernels\.(\w+) import", source, re.MULTILINE)
    return hashlib.blake2b("".join([source, *map(_edition, imported)]).encode(), digest_size=4).hexdigest()


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only kernels call: it needs no Python wrapper, and so compiles sooner."""
    return njit(**_HELPER_OPTIONS)(function)


class _Announcer(event.Listener):
    """Says once why the first run is slow. numba sends no event for code that it finds in its cache."""

    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and str(started.data["dispatcher"].py_func.__module__).startswith("gapfit."):
            self.announced = True
            logging.getLogger("gapfit").info("Compiling the numerical kernels. Later runs will start faster.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
