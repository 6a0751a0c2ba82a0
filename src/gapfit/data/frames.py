"""Whatever table a caller passes, as a frame."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gapfit.errors import InputError

_FEW_COLUMNS = 60


def as_frame(table: Any, names: list[Hashable] | None = None, owner: str = "gapfit") -> pd.DataFrame:
    """A frame as it is, one patient's dict or Series as one row, or a 2-D array.

    `names` are the columns that `owner` was trained on. They label an array's columns by position.
    """
    if isinstance(table, pd.Series) and table.index.inferred_type == "string":
        table = table.to_dict()
    if isinstance(table, Mapping) and not hasattr(table, "shape"):
        is_one_row = not any(np.ndim(value) for value in table.values())
        return pd.DataFrame([table] if is_one_row else table)
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "to_pandas") and hasattr(table, "columns"):
        return table.to_pandas()
    if isinstance(table, np.ndarray) and table.dtype.names:
        return pd.DataFrame(table)
    if isinstance(table, np.ma.MaskedArray):
        # scikit-learn would drop the mask, and take what lies under it for values.
        table = pd.DataFrame(table).to_numpy()
    if hasattr(table, "columns"):
        # Another library's frame: taking it as an array would match its columns by position.
        return pd.DataFrame({name: list(table[name]) for name in table.columns})
    if isinstance(table, list) and table and isinstance(table[0], Mapping):
        return pd.DataFrame(table)

    from sklearn.utils import check_array

    array = check_array(table, dtype=None, ensure_all_finite=False)
    if names is not None and array.shape[1] != len(names):
        raise InputError(
            f"X has {array.shape[1]} features, but {owner} is expecting {len(names)} features as input. "
            "Give the training columns in their order, or a DataFrame with their names."
        )
    return pd.DataFrame(array, columns=names)


def frame_of(columns: Mapping[Any, Any], index: pd.Index | None = None) -> pd.DataFrame:
    """A frame of columns that nothing else holds, and so need no copy."""
    # pandas warns of any change to a wide frame whose columns were not copied into one block.
    return pd.DataFrame(columns, index, copy=len(columns) > _FEW_COLUMNS)


def frame_like(frame: pd.DataFrame, columns: Iterable[Any]) -> pd.DataFrame:
    """New columns under the labels and attributes of `frame`, whose names may repeat."""
    # A frame would take an array of objects for text.
    kept = (
        pd.Series(each, frame.index, object, copy=False) if each.dtype.name == "object" else each for each in columns
    )
    rebuilt = frame_of(dict(enumerate(kept)), frame.index)
    rebuilt.columns, rebuilt.attrs = frame.columns, frame.attrs
    return rebuilt


def as_given(frame: pd.DataFrame, table: Any) -> Any:
    """`frame` in the type of the caller's `table`: a polars frame, a pandas frame or an array."""
    if type(table).__module__.startswith("polars."):
        return type(table)(frame.rename(columns=str))
    return frame if hasattr(table, "keys") or hasattr(table, "columns") else frame.to_numpy(copy=True)


def record_columns(estimator: Any, frame: pd.DataFrame) -> None:
    """Note the training columns on an estimator, for `as_frame` and in scikit-learn's attributes."""
    if frame.empty:
        raise InputError(f"The table has {len(frame)} rows and {frame.shape[1]} columns. Give it some of each.")
    estimator.columns_ = frame.columns.tolist()
    estimator.n_features_in_ = frame.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    if all(isinstance(name, str) for name in estimator.columns_):
        estimator.feature_names_in_ = np.array(estimator.columns_, dtype=object)


def as_list(values: Any) -> list[Any]:
    """Where a list is expected, a single value or None will do."""
    if values is None:
        return []
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)
    return list(values) if several else [values]
