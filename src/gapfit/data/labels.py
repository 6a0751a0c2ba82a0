"""When two spellings mean the same column or the same category."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from numbers import Real

import numpy as np
import pandas as pd

from gapfit.errors import InputError, listing, suggestion

TRUTHS = {
    "1": True,
    "true": True,
    "yes": True,
    "y": True,
    "0": False,
    "false": False,
    "no": False,
    "n": False,
}


@lru_cache(maxsize=4096, typed=True)
def label_key(value: Hashable) -> str:
    """One spelling for a value: 'Male ' and 'male' share a key, and so do 2, 2.0 and '2.0'."""
    if isinstance(value, Real) and not isinstance(value, bool):
        value = float(value)
    text = " ".join(str(value).split()).casefold()
    whole, point, decimals = text.partition(".")
    if point and whole.lstrip("-").isdecimal() and decimals.isdecimal():
        return f"{whole}.{decimals.rstrip('0')}".removesuffix(".")
    return text


def find_columns(wanted: Iterable[Hashable], columns: Sequence[Hashable]) -> list[int | None]:
    """Position of each wanted name: its exact spelling, else the one that differs only in case or spaces."""
    exact = {name: position for position, name in enumerate(columns)}
    if len(exact) < len(columns):
        repeated = [name for position, name in enumerate(columns) if exact[name] != position]
        raise InputError(f"More than one column is named {listing(set(repeated))}. Give each its own name.")
    wanted = list(wanted)

    def loosely(name: Hashable) -> int | None:
        alike = [other for other in columns if label_key(other) == label_key(name) and other not in wanted]
        return exact[alike[0]] if len(alike) == 1 else None

    return [exact[name] if name in exact else loosely(name) for name in wanted]


def resolve_column(name: Hashable, columns: Sequence[Hashable], role: str) -> Hashable:
    """The table's own spelling of a column that the user named for `role`, such as 'the outcome'."""
    (position,) = find_columns([name], columns)
    if position is None:
        raise InputError(f"The table has no column {name!r} (named as {role}). {suggestion(name, columns)}")
    return columns[position]


def is_among(column: pd.Series, values: Iterable[Hashable]) -> np.ndarray:
    """Which cells hold one of `values`, in any spelling."""
    keys = {label_key(value) for value in values}
    codes, distinct = pd.factorize(column)
    return np.array([*(label_key(value) in keys for value in distinct), False])[codes]


def blank_codes(frame: pd.DataFrame, codes: Mapping[Hashable, Iterable[Hashable]]) -> pd.DataFrame:
    """A copy in which each column's codes for "missing" are gaps. Columns that it lacks are skipped."""
    frame = frame.copy(deep=False)
    for position, values in zip(find_columns(codes, list(frame.columns)), codes.values(), strict=True):
        if position is not None:
            column = frame.iloc[:, position]
            frame.isetitem(position, column.mask(is_among(column, values)))
    return frame
