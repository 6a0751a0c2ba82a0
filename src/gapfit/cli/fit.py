"""`gapfit fit`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gapfit.cli import common as option
from gapfit.errors import InputError

if TYPE_CHECKING:
    from gapfit.model import RiskModel


@option.takes_cohort
def fit(
    context: typer.Context,
    data: option.Data,
    outcome: option.Outcome,
    strategy: Annotated[str, option.listed("S", "Such as mice or mean+indicator.")],
    learner: Annotated[str, option.listed("L", "Such as logistic, xgboost, frugal-tree or, with --time, cox.")],
    out: Annotated[Path, option.listed("MODEL", "The model file to write.")],
    *,
    cohort: option.Cohort,
    seed: option.Seed = 0,
    store_rows: option.StoreRows = False,
) -> None:
    """Fit one strategy and learner on all rows, and save the model."""
    from gapfit.api import fitting
    from gapfit.learn import FrugalTree

    drawing = Path(f"{out}.svg")
    option.refuse_overwriting(out, data)
    option.refuse_overwriting(drawing, data)
    with option.asking(context):
        model = fitting.fit(data, outcome, strategy=strategy, learner=learner, seed=seed, **cohort)
    model.save(out, store_rows=store_rows)
    print(f"Model: {out}")
    if isinstance(model.ensemble_.members[0], FrugalTree):
        _show_rule(model, drawing)


def _show_rule(model: "RiskModel", drawing: Path) -> None:
    from gapfit.api.rule import rule

    try:
        found = rule(model)
    except InputError as several:
        logging.getLogger("gapfit").info("Note: %s", several)
        return
    found.save(drawing)
    print(f"Tree: {drawing}\n\n{found}")
