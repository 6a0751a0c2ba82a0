"""Settings for a process that is gapfit's own: the command, or a worker. The library changes none in its host."""

import atexit
import gc

_OBJECTS_IMPORTED = 450_000
"""About as many as the libraries make, none of which is worth collecting."""
_OBJECTS_BETWEEN = 50_000
"""Few enough that drawn figures, which only the collector frees, do not pile up."""


def collect_less() -> None:
    """Spare the second that the garbage collector spends walking imported libraries, at start and at exit."""
    gc.set_threshold(_OBJECTS_IMPORTED)
    gc.callbacks.append(lambda *_: gc.set_threshold(_OBJECTS_BETWEEN))
    atexit.register(gc.freeze)
