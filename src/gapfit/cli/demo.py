"""`gapfit demo`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from gapfit.data.bundled import HEART, PBC

_COHORTS = {
    # `id` follows the order of the hospitals and `dataset` names them, so neither says anything about a new patient.
    "heart": (HEART, "--outcome num --event 1,2,3,4 --id id --drop dataset --missing chol=0 --missing trestbps=0"),
    "pbc": (PBC, "--time time --outcome status --event 2 --horizon 1825 --id id"),
}
_HELP = "heart: coronary disease in 920 patients. pbc: death within five years in 418, with censoring and transplants."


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
