"""Columns that are no predictors: identifiers, free text, dates, constants."""

import re

import numpy as np
import pandas as pd

from gapfit.audit.dates import DATE, numeric_date_form
from gapfit.audit.result import Finding, FindingKind
from gapfit.data.column_meanings import (
    is_identifier_name,
    names_a_date,
    names_a_measurement,
    names_an_index,
    names_something_shared,
)
from gapfit.data.columns import Column, learn_column, read_numbers
from gapfit.data.labels import TRUTHS, label_key
from gapfit.data.notation import are_codes

_MOST_LEVELS = 100
_FEW_LEVELS = 10
_PADDED_OR_LONG = re.compile(r"0\d|\d{16}")
_TICKS = ("", "x", "checked", "present", "positive")


def examine(cells: pd.Series, kept: bool) -> tuple[pd.Series, Column | None, Finding | None]:
    """The cells as a model would take them, their description, and any reason to set them aside.

    The description is None when the column is set aside. If the user `kept` it, that happens only
    where no model could use it.
    """
    doubt = _doubt(cells)
    if doubt is None:
        column = learn_column(cells)
        doubt = _doubt_once_learned(cells, column)
        if doubt is None:
            return cells, column, None
    kind, fact = doubt
    lead = f"Column {cells.name!r} {fact}"
    if not kept:
        return cells, None, Finding(kind, cells.name, f"{lead}, and was left out.")
    if kind == "date" and cells.dtype.kind in "OM":
        dates = pd.to_datetime(cells, errors="coerce", format="ISO8601", utc=cells.dtype.kind != "M")
        if dates.count() < cells.count():
            return cells, None, Finding(kind, cells.name, f"{lead}, and was left out.")
        cells = dates
    column = learn_column(cells)
    if column.kind in ("text", "empty"):
        return cells, None, Finding(kind, cells.name, f"{lead}. No model can use it, even with --keep.")
    return cells, column, Finding("kept", cells.name, f"{lead}, but was kept as asked.")


def examine_predictor(cells: pd.Series, kept: bool) -> tuple[Column | None, Finding | None]:
    """As `examine`, for a risk model, which can use no date."""
    _, column, finding = examine(cells, kept)
    if kept and ((column and column.kind == "date") or (finding and finding.kind == "date")):
        message = (
            f"Column {cells.name!r} holds dates, which no model can use, even with --keep. "
            "Put a number in its place, such as an age or the days since diagnosis."
        )
        return None, Finding("date", cells.name, message)
    return column, finding


def is_constant_with_gaps(cells: pd.Series) -> bool:
    """Whether its one value may fill its gaps. Not in a column of ticks, where a blank more likely means no."""
    seen = cells.dropna()
    if not 1 < len(seen) < len(cells) or seen.dtype.kind in "mM" or not (seen == seen.iloc[0]).all():
        return False
    key = label_key(seen.iloc[0])
    return not TRUTHS.get(key) and key not in _TICKS


def padded_numbers(cells: pd.Series) -> pd.Series | None:
    """The numbers in a column of text such as 01 to 17, if it may be a measurement.

    A few such values are safe as categories, whatever they mean.
    """
    if cells.dtype.kind != "O" or isinstance(cells.dtype, pd.CategoricalDtype) or is_identifier_name(cells.name):
        return None
    if not any(_PADDED_OR_LONG.search(str(value)) for value in cells.unique()):
        return None
    counts = cells.dropna().astype(str).str.strip().value_counts()
    if not are_codes(counts.index.tolist(), counts.to_numpy(int)):
        return None
    numbers, unreadable = read_numbers(cells)
    if unreadable.any():
        return None
    if not names_a_measurement(cells.name):
        is_label = learn_column(cells).kind == "text" and not np.nansum(numbers % 1)
        if len(counts) <= _FEW_LEVELS or is_label or names_something_shared(cells.name) or np.nanmax(numbers) >= 1e15:
            return None
    return pd.Series(numbers, index=cells.index, name=cells.name)


def _doubt(cells: pd.Series) -> tuple[FindingKind, str] | None:
    """What can be told without reading the cells as numbers, which an ID such as 'A12' would fail."""
    distinct = cells.unique()
    distinct = distinct[~pd.isna(distinct)]
    if len(distinct) == 0:
        return "empty", "has no value"
    if names_an_index(cells.name) or (len(distinct) > 2 and is_identifier_name(cells.name)):
        return "identifier", "is named like an identifier"
    if cells.dtype.kind == "M" or (cells.dtype.kind == "O" and _mostly(distinct, DATE)):
        return "date", "holds dates"
    if len(distinct) > _FEW_LEVELS and cells.dtype.kind in "fiu" and names_a_date(cells.name):
        return "date", "is named like a date"
    if len(distinct) > _FEW_LEVELS and cells.dtype.kind in "fiu" and (form := numeric_date_form(cells.name, distinct)):
        return "date", f"seems to hold dates as {form}"
    return None


def _doubt_once_learned(cells: pd.Series, column: Column) -> tuple[FindingKind, str] | None:
    if column.low == column.high and column.kind != "text":
        hint = " (if an empty cell means no, write that in)" if cells.hasnans else ""
        return "constant", f"has only one value{hint}"
    if column.kind == "integer" and is_running_number(read_numbers(cells)[0]):
        return "identifier", "numbers the rows"
    if column.kind not in ("text", "nominal", "binary") or cells.dtype.kind != "O":
        return None
    tally = cells.value_counts()
    used = tally.to_numpy(int) > 0
    distinct, counts = tally.index.to_numpy(object)[used], tally.to_numpy(int)[used]
    unrepeated = (counts == 1).mean()
    if unrepeated > 0.5 and _mostly(distinct, r"\S+(?:\s+\S+){3,}", share=0.5):
        return "free_text", "is free text"
    if column.kind == "text" or (unrepeated == 1 and len(counts) < len(cells) / 2):
        return "identifier", "has a different text in nearly every filled cell"
    levels = len(column.levels)
    scattered = levels > _FEW_LEVELS and counts.mean() <= _FEW_LEVELS
    if scattered and not names_something_shared(cells.name) and _are_serial_labels(distinct):
        return "identifier", "holds serial labels"
    if levels > _MOST_LEVELS or scattered:
        return "many_levels", f"has {levels:,} different texts, too many to learn from or to store in a model"
    return None


def _mostly(distinct: np.ndarray, pattern: str, share: float = 0.8) -> bool:
    # Not by pandas, which would have Arrow compile the long pattern for dates again for every column.
    found = [bool(re.fullmatch(pattern, str(text).strip(), re.IGNORECASE)) for text in distinct[:200]]
    return bool(np.mean(found) >= share)


def _are_serial_labels(distinct: np.ndarray) -> bool:
    """'P001', 'P002', ...: one stem and a number, or else long hexadecimal keys."""
    stems = pd.Series(distinct).astype(str).str.replace(r"\d+\s*$", "#", regex=True)
    one_stem = stems.nunique() == 1 and stems.iloc[0].endswith("#") and stems.iloc[0].strip() != "#"
    return one_stem or _mostly(distinct, r"[0-9a-f-]{8,}")


def is_running_number(numbers: np.ndarray) -> bool:
    """Whether whole numbers avoid repeats as no measurement would, packed as closely as these are."""
    numbers = numbers[~np.isnan(numbers)]
    count = len(numbers)
    if count < _FEW_LEVELS or len(np.unique(numbers)) < count:
        return False
    span, steps = np.ptp(numbers) + 1, np.diff(numbers)
    # The birthday problem: a measurement spread evenly over the span would have this many ties.
    ties = count * (count - 1) / (2 * span)
    in_order = bool((steps > 0).all() or (steps < 0).all())
    return bool(np.ptp(steps) == 0 or span == count or (ties >= 10 and (in_order or span <= 2 * count)))
