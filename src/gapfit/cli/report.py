"""`gapfit report`."""

from pathlib import Path
from typing import Annotated

import typer

from gapfit.cli.run import show_result


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder from `compare` or `run`.")],
) -> None:
    """Redo a folder's analyses and report, without refitting."""
    from gapfit.api.studies import report_again

    show_result(report_again(folder))
