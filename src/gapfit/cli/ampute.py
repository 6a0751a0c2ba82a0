"""`gapfit ampute`."""

import logging
import sys
from pathlib import Path
from typing import Annotated

from gapfit.cli import common as option
from gapfit.options import split_list


def ampute(
    data: option.Data,
    mechanism: Annotated[str, option.listed("M", "mcar, mar, mnar, correlated, extremes or panel.")],
    rate: Annotated[float, option.listed("R", "The share of observed cells to hide, such as 0.3.")],
    columns: Annotated[
        list[str] | None, option.listed("COL,..", "The columns to mask. By default, the numeric measurements.")
    ] = None,
    driver: Annotated[
        str | None,
        option.listed(
            "COL", "What mar and extremes depend on. By default, the first column to mask; for extremes, age."
        ),
    ] = None,
    seed: option.Seed = 0,
    out: Annotated[Path | None, option.listed("FILE", "The CSV file to write. By default, stdout.")] = None,
) -> None:
    """Make gaps in a table on purpose, by a known mechanism."""
    from gapfit.api import amputation
    from gapfit.data.writing import csv_text, write_csv

    option.refuse_overwriting(out, data)
    result = amputation.ampute(data, mechanism, rate, split_list(columns), driver, seed)
    if out is None:
        sys.stdout.write(csv_text(result.spelled))
    else:
        write_csv(result.spelled, out)
    logging.getLogger("gapfit").info("%s", result)
