"""Settings for a process that is gapfit's own: the command, or a worker. The library changes none in its host."""

import atexit
import gc


def collect_less() -> None:
    """Spare the second that the garbage collector spends walking imported libraries, at start and at exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
