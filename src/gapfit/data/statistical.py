"""SPSS, Stata and SAS files, through pyreadstat."""

import datetime
import io
import re
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.cells import as_text, settled
from gapfit.data.limits import check_bytes, check_shape
from gapfit.data.names import cut
from gapfit.data.stored import Format, Stored, Variable, parsing
from gapfit.errors import DataWarning, InputError

# pyreadstat knows only the commonest date formats, and leaves the others as plain numbers.
_MOMENT = re.compile(r"%-?t[cC].*|(DATETIME|DATEAMPM|YMDHMS|NLDATM|(E|B|IS)8601D[TZ])[\d.]*")
_DAY = re.compile(
    r"%-?t?d.*|([AEJS]?DATE|MOYR|QYR|WKYR|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQ)[BCDNPS]?|MONYY|YYMON|JULIAN|NLDATE"
    r"|(WORD|WEEK)DAT[EX]|(E|B|IS)8601DA)[\d.]*"
)
_STATA_PERIOD = re.compile(r"%-?t([wmqh]).*")
_TRANSPORT_RECORD = 80
_LARGEST_STATA_LONG = 2_147_483_620


def read_statistical(data: bytes, kind: Format, reader: str, encoding: str | None) -> Stored:
    """Read with pyreadstat's function `reader`. Values that are declared missing stay, for `Variable.gaps` to tell."""
    import pyreadstat

    if reader == "read_xport" and len(data) % _TRANSPORT_RECORD:
        # The format does not say how many rows it has, so the library would return those that are left.
        raise InputError("This SAS file cannot be read (it is cut short). Copy or export it again.")
    read = getattr(pyreadstat, reader)
    with parsing(kind), warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        _, facts = read(io.BytesIO(data), metadataonly=True, encoding=encoding)
        rows = facts.number_rows or 0
        check_shape(rows, facts.number_columns)
        check_bytes(rows * sum(facts.variable_storage_width.values()))
        displays = {display for display in facts.original_variable_types.values() if display}
        frame, facts = read(
            io.BytesIO(data),
            encoding=encoding,
            extra_date_formats=list(filter(_DAY.fullmatch, displays)),
            extra_datetime_formats=list(filter(_MOMENT.fullmatch, displays)),
            **({} if kind == "SAS" else {"user_missing": True}),
        )
        check_shape(*frame.shape)
        columns, variables = {}, {}
        for name, cells in frame.items():
            columns[name], variables[name] = _described(cells, facts)
    return Stored(kind, columns, variables)


def _described(cells: pd.Series, facts: Any) -> tuple[pd.Series, Variable]:
    name = cells.name
    display, storage = facts.original_variable_types[name], facts.readstat_variable_types[name]
    gaps = [(span["lo"], span["hi"]) for span in facts.missing_ranges.get(name, [])]
    gaps += [(letter, letter) for letter in facts.missing_user_values.get(name, [])]
    if period := _STATA_PERIOD.fullmatch(display or ""):
        cells, display, gaps = _first_days(pd.to_numeric(cells, errors="coerce"), period[1]), None, []
    elif storage != "string" and gaps and isinstance(gaps[0][0], str):
        cells = cells.astype(object)
    labels = facts.variable_value_labels.get(name, {})
    label, measure = facts.column_names_to_labels.get(name), facts.variable_measure.get(name)
    return cells, Variable(label, labels, gaps, measure, display, storage == "float")


def _first_days(periods: pd.Series, unit: str) -> pd.Series:
    """Stata counts weeks, months, quarters and half-years from 1960."""
    years, within = np.divmod(periods.fillna(0).to_numpy(np.int64), {"w": 52, "m": 12, "q": 4, "h": 2}[unit])
    step = np.timedelta64(7, "D") if unit == "w" else np.timedelta64({"m": 1, "q": 3, "h": 6}[unit], "M")
    return pd.Series((np.datetime64("1960") + years + within * step).astype("datetime64[us]")).where(periods.notna())


def statistical_bytes(
    kind: Format, names: Sequence[str], columns: Sequence[pd.Series], variables: Sequence[Variable]
) -> bytes:
    """An SPSS or Stata file. The names must be valid there."""
    import pyreadstat

    frame = pd.DataFrame({name: _storable(*rest) for name, *rest in zip(names, columns, variables, strict=True)})
    described = dict(zip(names, variables, strict=True))
    longest = 80 if kind == "Stata" else 255
    settings: dict[str, Any] = {
        "column_labels": [each.label and cut(each.label, longest) for each in variables],
        "variable_value_labels": {name: _value_labels(kind, frame[name], each) for name, each in described.items()},
        "variable_format": {name: each.display for name, each in described.items()},
    }
    if kind == "Stata":
        settings["missing_user_values"] = {name: [low for low, _ in each.gaps] for name, each in described.items()}
    else:
        settings["missing_ranges"] = {
            name: [low if low == high else {"lo": low, "hi": high} for low, high in each.gaps]
            for name, each in described.items()
        }
        settings["variable_measure"] = {name: each.measure for name, each in described.items()}
    for key, values in settings.items():
        if isinstance(values, dict):
            settings[key] = {name: value for name, value in values.items() if value and value != "unknown"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        try:
            (pyreadstat.write_dta if kind == "Stata" else pyreadstat.write_sav)(frame, path, **settings)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise InputError(f"{kind} cannot hold this table ({error}). Write CSV or Parquet.") from None
        return path.read_bytes()


def _storable(cells: pd.Series, variable: Variable) -> pd.Series:
    """The cells in a type that pyreadstat writes without change."""
    if cells.dtype == object and set(map(type, cells.dropna())) == {datetime.time}:
        return cells
    if cells.dtype == object and variable.gaps:
        # Numbers beside Stata's letters must be of one type, or all become text.
        cells = pd.Series([float(cell) if type(cell) is int else cell for cell in cells], dtype=object)
        if any(isinstance(cell, str) for cell in cells):
            return cells
    cells = settled(cells)
    if cells.dtype.kind in "iub" and not cells.hasnans and (cells.astype(float).abs() <= _LARGEST_STATA_LONG).all():
        return cells.astype(np.int32)
    if cells.dtype.kind in "fiub":
        return pd.Series(cells.to_numpy(float, na_value=np.nan))
    if cells.dtype.kind == "M" and cells.dt.tz is None:
        is_days = not variable.display or _DAY.fullmatch(variable.display)
        return cells.dt.date if is_days and cells.dropna().eq(cells.dropna().dt.normalize()).all() else cells
    return pd.Series(as_text(cells).to_pylist(), dtype=object)


def _value_labels(kind: Format, cells: pd.Series, variable: Variable) -> dict[Any, str]:
    is_string = pd.api.types.infer_dtype(cells) == "string" and not (kind == "Stata" and variable.gaps)
    letters = {low for low, _ in variable.gaps} if kind == "Stata" else set()
    # The other text codes of a number label Stata's missing values, which are not being written.
    labels = {
        code: label
        for code, label in variable.value_labels.items()
        if isinstance(code, str) == is_string or code in letters
    }
    if kind == "SPSS":
        return {code: cut(label, 120) for code, label in labels.items()}
    if labels and (is_string or any(code % 1 or abs(code) > _LARGEST_STATA_LONG for code in labels.keys() - letters)):
        message = f"Stata labels only whole numbers, so column {cells.name!r} keeps its codes without their labels."
        warnings.warn(message, DataWarning, stacklevel=2)
        return {}
    return {code if code in letters else int(code): label for code, label in labels.items()}
