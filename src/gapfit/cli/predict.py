"""`gapfit predict`."""

from pathlib import Path
from typing import Annotated

import typer

from gapfit.cli import common as option

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `compare` or `fit`.", readable=False)]
_EXPLAIN = "Add the risk's 90% range once the gaps are measured, what to measure next, and what drove the risk."


def predict(
    model: Model,
    data: option.Data,
    explain: Annotated[bool, typer.Option("--explain", help=_EXPLAIN)] = False,
    threshold: Annotated[
        float | None, option.listed("RISK", "Explain, and add the chance that measuring would cross this, such as 0.2.")
    ] = None,
    id: Annotated[str | None, option.listed("COL", "A column to carry through, if not the model's own ID.")] = None,
    sheet: option.Sheet = None,
    encoding: option.Encoding = None,
    out: option.TableOut = None,
) -> None:
    """Give each new patient a risk, or the reason for withholding it."""
    from gapfit.data.packing import ReadAhead

    option.refuse_overwriting(out, data, model)
    file = ReadAhead(model)
    from gapfit.api.prediction import predict_file

    predict_file(file, data, out, id_column=id, explain=explain, threshold=threshold, sheet=sheet, encoding=encoding)
