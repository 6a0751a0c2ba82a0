"""`gapfit validate`."""

from typing import Annotated

from gapfit.cli import common as option
from gapfit.cli.common import Items
from gapfit.cli.predict import Model
from gapfit.options import split_list


def validate(
    model: Model,
    data: option.Data,
    recalibrate: Annotated[
        str | None, option.listed("HOW", "Save a corrected model: intercept, or slope for intercept and slope.")
    ] = None,
    outcome: Annotated[str | None, option.listed("COL", "The outcome, if not named as in training.")] = None,
    event: Annotated[Items, option.listed("V,..", "The event's values, if not as in training.")] = None,
    time: Annotated[str | None, option.listed("COL", "The length of follow-up, if not named as in training.")] = None,
    horizon: Annotated[float | None, option.listed("T", "The model's horizon, if this table has another unit.")] = None,
    censored: Annotated[Items, option.listed("V,..", "Censoring's values, if not as in training.")] = None,
    missing: Annotated[Items, option.listed("COL=V,..", "A column's missing codes, if its own.")] = None,
    id: Annotated[str | None, option.listed("COL", "The patient's ID, if not the model's own.")] = None,
    sheet: option.Sheet = None,
    encoding: option.Encoding = None,
    seed: option.Seed = 0,
    store_rows: option.StoreRows = False,
    out: option.Folder = None,
) -> None:
    """Score a saved model on another cohort."""
    from gapfit.api import validation

    result = validation.validate(
        model,
        data,
        recalibrate=recalibrate,
        seed=seed,
        outcome=outcome,
        event=split_list(event),
        time=time,
        horizon=horizon,
        censored=split_list(censored),
        missing=option.missing_codes(missing),
        id=id,
        sheet=sheet,
        encoding=encoding,
    )
    folder = result.save(out, store_rows=store_rows)
    print(f"{result}\n\nReport: {folder / 'report.html'}")
    if result.recalibrated:
        print(f"Model: {folder / validation.RECALIBRATED}")
