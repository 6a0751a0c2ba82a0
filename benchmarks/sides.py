"""How one side of a contest is measured: in a process of its own, on one thread, up to a limit. Linux only."""

import compileall
import ctypes
import math
import multiprocessing
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

import gapfit
from benchmarks import THREADS
from benchmarks.clock import least_time, memory, status_megabytes

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Measured:
    """`status` is `ok`, `stopped` (the times are then lower bounds), `not installed`, or `failed` and why."""

    status: str
    cpu: float = math.nan
    megabytes: float = math.nan
    answer: Any = None
    wall: float = math.nan


@dataclass(frozen=True)
class Call:
    """A Python function, in a fork of this process after a warm-up. Memory is what the call adds at its peak."""

    function: Callable[[Any], Any]

    def version(self):
        return ""

    def measure(self, inputs, limit, warm_up):
        with suppress(Exception):  # The run that counts reports any failure.
            _warm(self, warm_up)
        receiver, sender = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(target=self._run, args=(inputs, limit, sender))
        child.start()
        sender.close()
        try:
            return receiver.recv()
        except EOFError:
            child.join()
            return Measured("stopped", limit) if child.exitcode == -signal.SIGPROF else Measured("failed: it crashed")
        finally:
            child.join()

    def _run(self, inputs, limit, sender):
        from numba.core import event

        def once():
            # Memory that was freed earlier goes back to the system, or the call could use it unseen.
            ctypes.CDLL(None).malloc_trim(0)
            signal.setitimer(signal.ITIMER_PROF, limit or 0)
            with event.install_recorder("numba:compiler_lock") as loads, memory() as used:
                start = time.process_time()
                answer = self.function(inputs)
                seconds = time.process_time() - start
            signal.setitimer(signal.ITIMER_PROF, 0)
            return once() if loads.buffer else (seconds, used.megabytes, answer)

        try:
            seconds, megabytes, answer = once()
            sender.send(Measured("ok", least_time(lambda: self.function(inputs), seconds), megabytes, answer))
        except Exception as error:
            sender.send(Measured(f"failed: {error!r}"))


@cache
def _warm(call, warm_up):
    call.function(warm_up())


@dataclass(frozen=True)
class Foreign:
    """Code for another interpreter, which times itself as `Call` does and gets each input that the code names."""

    code: str
    packages: str
    """With spaces between them."""

    def measure(self, inputs, limit, warm_up):
        if self.version() is None:
            return Measured("not installed")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for word in set(re.findall(r"\w+", self.code)) & set(vars(inputs)):
                value = getattr(inputs, word)
                kind = "frame" if isinstance(value, pd.DataFrame) else "array"
                table = value if kind == "frame" else pd.DataFrame(np.atleast_1d(value).astype(float))
                table.to_csv(folder / f"{word}.{kind}", index=False)
            (folder / "code").write_text(self.code)
            ended = run_program([*self.runner(), *self.packages.split()], folder, limit, folder / "started")
            if ended.status != "ok":
                return ended
            answer = pd.read_csv(folder / "answer")
            answer = answer if answer.shape[1] > 1 else answer.iloc[:, 0].to_numpy().squeeze()
            return Measured("ok", *map(float, (folder / "cost").read_text().split()), answer)


class InR(Foreign):
    """Run by the Rscript on the PATH."""

    def runner(self):
        return ["Rscript", str(HERE / "runner.R")]

    def version(self):
        found = [_r_packages().get(name) for name in ["base", *self.packages.split()]]
        return " ".join(found) if all(found) else None


class InMiceforest(Foreign):
    """Run by the Python that MICEFOREST_PYTHON names, since miceforest needs an old LightGBM."""

    def runner(self):
        return [os.environ["MICEFOREST_PYTHON"], str(HERE / "runner.py")]

    def version(self):
        python = os.environ.get("MICEFOREST_PYTHON")
        return python and _output(python, "-c", "from importlib.metadata import version; print(version('miceforest'))")


@dataclass(frozen=True)
class Command:
    """Arguments for Python, run in a copy of the inputs' `folder`, or of the one that the command `after` left."""

    words: str
    answer: str | None = None
    """The CSV file that it writes."""
    after: "Command | None" = None
    whole: bool = False
    """Whether it has every core, and no limit."""
    times: int = 1
    """How many such runs the whole work takes."""

    def version(self):
        return [Path(word).read_text() for word in self._arguments() if word.endswith(".py")]

    def measure(self, inputs, limit, warm_up):
        if self.after and (self.after, inputs.folder) not in _LEFT:
            self.after.measure(inputs, None, warm_up)
        _byte_compile()
        runs = []
        for _ in range(3):
            folder = new_folder()
            shutil.copytree(_LEFT.get((self.after, inputs.folder), inputs.folder), folder, True, dirs_exist_ok=True)
            environment = {name: value for name, value in os.environ.items() if not self.whole or name not in THREADS}
            run = run_program(self._arguments(), folder, None if self.whole else limit, environment=environment)
            if run.status != "ok":
                return run
            # A run that compiled kernels does not count.
            runs += [run] * ("Compiling" not in (folder / "log").read_text())
            if runs and run.cpu > 1.5:
                break
        runs = runs or [run]
        _LEFT[self, inputs.folder] = folder
        cpu, wall = (self.times * min(getattr(run, clock) for run in runs) for clock in ("cpu", "wall"))
        megabytes = max(run.megabytes for run in runs)
        return Measured("ok", cpu, megabytes, self.answer and pd.read_csv(folder / self.answer), wall)

    def _arguments(self):
        return [sys.executable, *(word.format(stock=HERE / "stock") for word in self.words.split())]


_LEFT = {}


@cache
def _byte_compile():
    """As an installation does."""
    compileall.compile_dir(Path(gapfit.__file__).parent, quiet=1)


def new_folder():
    """It lasts until the benchmarks end."""
    return Path(tempfile.mkdtemp(dir=_scratch().name))


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="gapfit-benchmarks-")


@cache
def _output(*words):
    return subprocess.run(words, capture_output=True, text=True).stdout.strip() or None


def _r_packages():
    code = "write.table(installed.packages()[, 'Version'], quote = FALSE, col.names = FALSE)"
    return dict(map(str.split, _output("Rscript", "-e", code).splitlines())) if shutil.which("Rscript") else {}


def run_program(words, folder, limit=None, started=None, environment=None):
    """Wall and CPU time, and the sum of the peak memory of the program and its workers.

    The limit on CPU time holds only while the file `started` exists, if one is named.
    """
    with (folder / "log").open("w+") as log:
        start, peaks, before = time.perf_counter(), {}, None if started else 0.0
        process = psutil.Popen(words, cwd=folder, stdout=log, stderr=log, env=environment)
        ended, stopped = os.pidfd_open(process.pid), 0.0
        # Ever more seldom, since each look takes time from the program.
        while not select.select([ended], [], [], min(0.01 + (time.perf_counter() - start) / 30, 0.5))[0]:
            with suppress(psutil.NoSuchProcess, OSError, KeyError):
                for each in [process, *process.children(recursive=True)]:
                    peaks[each.pid] = status_megabytes(each.pid)["VmHWM"]
            cpu = sum(process.cpu_times()[:2])
            if started:
                before = (before or cpu) if started.exists() else None
            if limit and before is not None and cpu - before > limit:
                stopped = cpu - before
                process.kill()
        wall = time.perf_counter() - start
        _, code, usage = os.wait4(process.pid, 0)
        os.close(ended)
        cpu = usage.ru_utime + usage.ru_stime
        if stopped:
            return Measured("stopped", stopped, wall=math.nan if started else wall)
        if code:
            log.seek(0)
            return Measured(f"failed: {shlex.join(words[:4])}: {' '.join(log.read().split())[-300:]}")
        return Measured("ok", cpu, sum(peaks.values()), wall=wall)
