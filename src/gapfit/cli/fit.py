"""`gapfit fit`."""

from pathlib import Path
from typing import Annotated

import typer

from gapfit.cli import common as option


@option.takes_cohort
def fit(
    context: typer.Context,
    data: option.Data,
    outcome: option.Outcome,
    strategy: Annotated[str, option.listed("S", "Such as mice or mean+indicator.")],
    learner: Annotated[str, option.listed("L", "Such as logistic or xgboost or, with --time, cox.")],
    out: Annotated[Path, option.listed("MODEL", "The model file to write.")],
    *,
    cohort: option.Cohort,
    seed: option.Seed = 0,
    store_rows: option.StoreRows = False,
) -> None:
    """Fit one strategy and learner on all rows, and save the model."""
    from gapfit.api import fitting

    option.refuse_overwriting(out, data)
    with option.asking(context):
        model = fitting.fit(data, outcome, strategy=strategy, learner=learner, seed=seed, **cohort)
    model.save(out, store_rows=store_rows)
    print(f"Model: {out}")
