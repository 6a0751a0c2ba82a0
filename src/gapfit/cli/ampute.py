"""`gapfit ampute`."""

import logging
from typing import Annotated

from gapfit.cli import common as option
from gapfit.cli.common import Items
from gapfit.options import split_list


def ampute(
    data: option.Data,
    mechanism: Annotated[str, option.listed("M", "mcar, mar, mnar, correlated, extremes or panel.")],
    rate: Annotated[float, option.listed("R", "The share of observed cells to hide, such as 0.3.")],
    columns: Annotated[
        Items, option.listed("COL,..", "The columns to mask. By default, the numeric measurements.")
    ] = None,
    driver: Annotated[
        str | None,
        option.listed(
            "COL", "What mar and extremes depend on. By default, the first column to mask; for extremes, age."
        ),
    ] = None,
    seed: option.Seed = 0,
    out: option.TableOut = None,
    sheet: option.Sheet = None,
    encoding: option.Encoding = None,
) -> None:
    """Make gaps in a table on purpose, by a known mechanism."""
    from gapfit.api import amputation
    from gapfit.data.output import check_output

    option.refuse_overwriting(out, data)
    check_output(out)
    result = amputation.ampute(data, mechanism, rate, split_list(columns), driver, seed, sheet=sheet, encoding=encoding)
    result.write(out)
    logging.getLogger("gapfit").info("%s", result)
