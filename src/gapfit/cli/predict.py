"""`gapfit predict`."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from gapfit.cli import common as option


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `compare` or `fit`.", readable=False)],
    data: option.Data,
    id: Annotated[str | None, option.listed("COL", "A column to carry through, if not the model's own ID.")] = None,
    out: Annotated[Path | None, option.listed("FILE", "The CSV file to write. By default, stdout.")] = None,
) -> None:
    """Give each new patient a risk, or the reason for withholding it."""
    from gapfit.api.prediction import assess_file
    from gapfit.data.writing import csv_text, write_csv

    option.refuse_overwriting(out, data, model)
    table = assess_file(model, data, id)
    if out is None:
        sys.stdout.write(csv_text(table))
    else:
        write_csv(table, out)
    if withheld := int(table.iloc[:, -2].isna().sum()):
        logging.getLogger("gapfit").info("No risk for %d of %d rows; their notes say why.", withheld, len(table))
