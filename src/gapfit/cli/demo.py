"""`gapfit demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from gapfit.data.bundled import HEART

# `id` follows the order of the hospitals and `dataset` names them, so neither says anything about a new patient.
_OPTIONS = "--outcome num --event 1,2,3,4 --id id --drop dataset --missing chol=0 --missing trestbps=0"


def demo(
    context: typer.Context,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write.", show_default=False)] = None,
) -> None:
    """Run `compare` on the bundled cohort of 920 heart patients."""
    arguments = ["compare", str(HEART), *_OPTIONS.split(), *(["--out", str(out)] if out else [])]
    print(f"The demo runs this command:\n\n{shlex.join(['gapfit', *arguments])}\n", flush=True)
    context.find_root().command.main(arguments, prog_name="gapfit")
