"""A saved model applied to a file of new patients."""

from pathlib import Path

import pandas as pd

from gapfit.api.progress import log
from gapfit.audit.names import is_identifier_name
from gapfit.data.frames import as_list
from gapfit.data.labels import find_columns, resolve_column
from gapfit.data.reading import read_table
from gapfit.errors import InputError
from gapfit.model import RiskModel, load


def assess_file(model_path: Path, data: Path, id_column: str | None = None) -> pd.DataFrame:
    """`RiskModel.assess` on a file, led by its ID columns exactly as they were typed.

    Those are `id_column`, or else the model's own, or else the first non-predictor that is named like one.
    """
    model = load(model_path)
    if not isinstance(model, RiskModel):
        raise InputError(
            f"{str(model_path)!r} holds an imputer, which gives no risks. Give a model from `compare` or `fit`."
        )
    log.info("Risk of %s.", model.target_)
    known = as_list(id_column or model.id_columns)
    frame = read_table(data, text=known)
    columns = list(frame.columns)
    if id_column:
        ids = [resolve_column(id_column, columns, "the patient's ID")]
    elif not (ids := [columns[place] for place in find_columns(known, columns) if place is not None]):
        predictors = find_columns(model.schema_.names, columns)
        ids = [name for place, name in enumerate(columns) if place not in predictors and is_identifier_name(name)][:1]
        frame = read_table(data, text=ids) if ids and data.is_file() else frame
    return model.set_params(id_columns=ids).assess(frame)
