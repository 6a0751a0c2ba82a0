"""Progress on stderr: a bar at a terminal, and otherwise a line in gapfit's log for every tenth."""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")

_ENOUGH_TO_ESTIMATE = 3

log = logging.getLogger("gapfit")


def tracked(items: Iterable[Item], total: int, doing: str = "Fitting") -> Iterator[Item]:
    """Pass `items` on, showing how many are done and how long the rest should take."""
    console, start = Console(stderr=True), time.monotonic()
    columns = (
        progress.TextColumn(doing),
        progress.BarColumn(),
        progress.TextColumn("{task.description}"),
    )
    hidden = not (console.is_terminal or console.is_jupyter)
    with progress.Progress(*columns, console=console, disable=hidden, transient=True) as bar:
        task = bar.add_task(f"0/{total}", total=total)
        for done, item in enumerate(items, start=1):
            yield item
            # The wait for the first result includes starting up, which will not recur.
            start = time.monotonic() if done == 1 else start
            left = timedelta(seconds=round((time.monotonic() - start) * (total - done) / max(done - 1, 1)))
            status = f"{done}/{total}" + (f", {left} left" if done >= min(_ENOUGH_TO_ESTIMATE, total) else "")
            bar.update(task, completed=done, description=status)
            if hidden and 10 * done // total > 10 * (done - 1) // total:
                log.info("%s [%-10s] %s", doing, "#" * (10 * done // total), status)
