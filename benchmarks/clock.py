"""The time and memory of a call. It needs only the standard library, so that another Python can use it."""

import re
import time
import timeit
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace


def least_time(work, first):
    """The least CPU time of a call, given that of the `first`. The quicker it is, the more often it is repeated."""
    if first > 1.5:
        return first
    timer = timeit.Timer(work, "gc.enable()", time.process_time)
    calls = 1
    # The clock may move only every few milliseconds.
    while (batch := timer.timeit(calls)) < 0.012:
        calls *= 3
    return min(first, batch) if calls == 1 and batch > 0.15 else min(timer.repeat(3, calls)) / calls


def status_megabytes(process="self"):
    lines = re.findall(r"(\w+):\s+(\d+) kB", Path(f"/proc/{process}/status").read_text())
    return {name: int(size) * 1024 / 1e6 for name, size in lines}


@contextmanager
def memory():
    """Afterwards `megabytes` is how far resident memory rose, less the libraries' code that was read in."""
    Path("/proc/self/clear_refs").write_text("5")
    before, used = status_megabytes(), SimpleNamespace()
    yield used
    after = status_megabytes()
    used.megabytes = max(after["VmHWM"] - before["VmRSS"] - (after["RssFile"] - before["RssFile"]), 0)
