"""When two spellings mean the same column or the same category."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.frames import as_list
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
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}


@lru_cache(maxsize=4096, typed=True)
def label_key(value: Hashable) -> str:
    """One spelling for a value: 'Male ', 'male' and 'Male.' share a key, and so do 2, 2.0 and '2.0'."""
    if isinstance(value, Real) and not isinstance(value, bool):
        value = float(value)
    text = " ".join(str(value).translate(_FULL_WIDTH).split()).casefold()
    if text.endswith(".") and text[-2:-1].isalpha():
        return text[:-1]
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
    alike: dict[str, list[int]] = {}
    if set(wanted) - exact.keys():
        for name in exact.keys() - set(wanted):
            alike.setdefault(label_key(name).replace(" ", ""), []).append(exact[name])

    def loosely(name: Hashable) -> int | None:
        found = alike.get(label_key(name).replace(" ", ""), [])
        return found[0] if len(found) == 1 else None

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


class Labelled(str):
    """A category of SPSS or Stata: its label, which remembers its code wherever the column goes."""

    code: Any


def codes_of(cells: pd.Series) -> dict[str, Any]:
    """Each category's code, if the column has value labels."""
    categories = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else []
    return {str(label): label.code for label in categories if isinstance(label, Labelled)}


def values_named(cells: pd.Series, values: Iterable[Any]) -> list[Any]:
    """The user's `values` as the column spells them: where it has value labels, a code gives its label."""
    codes = codes_of(cells)
    by_label = {label_key(label): label for label in codes}
    by_code = {label_key(code): label for label, code in codes.items()}
    told = {f"label:{key}": label for key, label in by_label.items()}
    told |= {f"code:{key}": label for key, label in by_code.items()}
    named = []
    for value in values:
        key = label_key(value)
        if key in by_label and key in by_code and by_label[key] != by_code[key]:
            raise InputError(
                f"In column {cells.name!r}, {value!r} is both the code of {by_code[key]!r} and the label of code "
                f"{codes[by_label[key]]}. Say which you mean: code:{key} or label:{key}."
            )
        named.append(by_label.get(key) or by_code.get(key) or told.get(key) or value)
    return named


def with_codes(cells: pd.Series, values: Sequence[Any]) -> list[Any]:
    """`values`, and the label or code that each also goes by, since a later file may have only one of them."""
    codes = codes_of(cells)
    if {label_key(label) for label in codes} & {label_key(code) for label, code in codes.items() if label != str(code)}:
        return list(values)
    labels = [label for label in values_named(cells, values) if label in codes]
    return [*values, *(each for label in labels for each in (label, codes[label]) if each not in values)]


def blank_codes(frame: pd.DataFrame, codes: Mapping[Any, Any]) -> pd.DataFrame:
    """A copy in which each column's code or codes for "missing" are gaps. Columns that it lacks are skipped."""
    frame = frame.copy(deep=False)
    for position, values in zip(find_columns(codes, list(frame.columns)), codes.values(), strict=True):
        if position is not None:
            column = frame.iloc[:, position]
            frame.isetitem(position, column.mask(is_among(column, values_named(column, as_list(values)))))
    return frame
