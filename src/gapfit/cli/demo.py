"""`gapfit demo`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from gapfit.data.bundled import HEART, PBC

_ZEROS = "--missing chol=0 --missing trestbps=0"
_COHORTS = {
    # `dataset` names the four hospitals.
    "heart": (HEART, f"--outcome num --event 1,2,3,4 --id id --site dataset --subgroups sex,age {_ZEROS}"),
    "pbc": (PBC, "--time time --outcome status --event 2 --horizon 1825 --id id"),
}
_HELP = (
    "heart: coronary disease in 920 patients at four hospitals. "
    "pbc: death within five years in 418, with censoring and transplants."
)


def demo(
    context: typer.Context,
    cohort: Annotated[Literal["heart", "pbc"], typer.Option(help=_HELP)] = "heart",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write.", show_default=False)] = None,
) -> None:
    """Run `compare` on a bundled cohort."""
    path, options = _COHORTS[cohort]
    arguments = ["compare", str(path), *options.split(), *(["--out", str(out)] if out else [])]
    print(f"The demo runs this command:\n\n{shlex.join(['gapfit', *arguments])}\n", flush=True)
    context.find_root().command.main(arguments, prog_name="gapfit")
