"""Running gapfit's commands, in this process or in one of their own."""

import contextlib
import io
import shlex
import subprocess
import sys
from types import SimpleNamespace

from gapfit.cli import main


def gapfit(*arguments):
    """The exit code and output of a command, given as words or as one line that starts with `gapfit`."""
    if len(arguments) == 1 and str(arguments[0]).startswith("gapfit "):
        arguments = shlex.split(arguments[0])[1:]
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return SimpleNamespace(code=stop.code, out=out.getvalue(), err=err.getvalue())
    raise AssertionError("the command did not exit")


def start(*arguments, **options):
    command = [sys.executable, "-m", "gapfit", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
