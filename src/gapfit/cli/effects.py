"""`gapfit effects`."""

from typing import Annotated, Any

import typer

from gapfit.cli import common as option
from gapfit.cli.common import Items
from gapfit.options import split_list


@option.takes_cohort
def effects(
    context: typer.Context,
    data: option.Data,
    outcome: option.Outcome,
    *,
    cohort: option.Cohort,
    terms: Annotated[
        Items, option.listed("COL,..", "The model's columns, if not all. The rest help to fill gaps.")
    ] = None,
    reference: Annotated[
        Items, option.listed("COL=V,..", "Reference levels. A number given one becomes a category.")
    ] = None,
    per: Annotated[Items, option.listed("COL=N,..", "The units that a ratio is for, as in age=10.")] = None,
    method: Annotated[str, typer.Option(metavar="S", help="mice, pmm or mice-forest.")] = "mice",
    m: Annotated[
        int | None, typer.Option("-m", metavar="N", min=2, help="Imputations. By default, a pilot chooses 20 to 200.")
    ] = None,
    delta: Annotated[
        Items,
        option.listed("COL[=D,..]", "Shift a column's imputed values by these amounts, or by up to two SDs each way."),
    ] = None,
    seed: option.Seed = 0,
    out: option.Folder = None,
) -> None:
    """Estimate odds or hazard ratios by multiple imputation.

    With --time they are hazard ratios. These need no --horizon; if one is given, follow-up is cut there.
    """
    from gapfit.api import effects as api

    model: dict[str, Any] = {"reference": option.pairs("reference", reference), "per": option.pairs("per", per)}
    model |= {"terms": split_list(terms), "delta": _grids(delta), "method": method, "m": m, "seed": seed}
    with option.asking(context):
        result = api.effects(data, outcome, **model, **cohort)
    print(result, end="\n\n")
    print(f"Report: {result.save(out) / 'report.html'}")


def _grids(texts: list[str] | None) -> dict[str, list[str]]:
    """`a=-1,1,b` shifts a by -1 and 1, and b over its default grid."""
    grids: dict[str, list[str]] = {}
    for text in texts or []:
        grid = None
        for item in split_list([text]):
            column, equals, amount = (part.strip() for part in item.partition("="))
            if equals:
                grid = grids.setdefault(column, [])
                grid.append(amount)
            elif grid is not None and item.lstrip("+-.")[:1].isdigit():
                grid.append(item)
            else:
                grids.setdefault(item, [])
                grid = None
    return grids
