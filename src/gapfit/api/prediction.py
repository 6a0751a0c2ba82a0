"""A saved model applied to new patients."""

import logging
import os
from collections.abc import Hashable
from pathlib import Path

from gapfit.data.frames import as_list
from gapfit.data.labels import find_columns, resolve_column
from gapfit.data.output import check_output, write_table
from gapfit.data.reading import open_table
from gapfit.errors import InputError
from gapfit.model import RiskModel, load

log = logging.getLogger("gapfit")


def open_model(model: RiskModel | str | os.PathLike[str]) -> RiskModel:
    """A fitted model, or the one in a file."""
    found = load(model) if isinstance(model, str | os.PathLike) else model
    if isinstance(found, RiskModel) and hasattr(found, "ensemble_"):
        return found
    what = "This is no fitted RiskModel" if found is model else f"{str(model)!r} holds an imputer, which gives no risks"
    raise InputError(f"{what}. Give a model from `compare` or `fit`.")


def predict_file(
    model_path: os.PathLike[str],
    data: Path,
    out: Path | None,
    *,
    id_column: str | None = None,
    explain: bool = False,
    threshold: float | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> None:
    """Write each row's risk, led by its ID columns exactly as they were typed. A `threshold` implies `explain`.

    The IDs are `id_column`, or else the model's own, or else the first non-predictor that is named like one.
    """
    check_output(out)
    model = open_model(model_path)
    log.info("Risk of %s.", model.target_)
    known = as_list(id_column or model.id_columns)
    source = open_table(data, known, sheet=sheet, encoding=encoding, keep_empty_rows=True)
    columns = list(source.frame.columns)
    if id_column:
        ids = [resolve_column(id_column, columns, "the patient's ID")]
    elif not (ids := [columns[place] for place in find_columns(known, columns) if place is not None]):
        predictors = find_columns(model.schema_.names, columns)
        ids = _first_identifier([name for place, name in enumerate(columns) if place not in predictors])
    carried = source.verbatim(ids)
    check_output(out, [*ids, "risk", "note"], len(source.frame))
    model, frame = model.set_params(id_columns=ids), source.frame.assign(**carried.frame)
    if explain or threshold is not None:
        from gapfit.model.explanation import explain_risks

        table = explain_risks(model, frame, threshold).table
    else:
        table = model.assess(frame)
    write_table(table, out, like=carried)
    if withheld := int(table.iloc[:, len(ids)].isna().sum()):
        log.info("No risk for %d of %d rows; their notes say why.", withheld, len(table))


def _first_identifier(names: list[Hashable]) -> list[Hashable]:
    if not names:
        return []
    from gapfit.data.column_meanings import is_identifier_name

    return list(filter(is_identifier_name, names))[:1]
