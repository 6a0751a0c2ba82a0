"""Which columns are masked, and which drives the masking."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from gapfit.data.frames import as_list
from gapfit.data.labels import resolve_column
from gapfit.data.schema import Schema
from gapfit.errors import InputError


def choose_columns(
    schema: Schema, columns: Iterable[Hashable] | None = None, driver: Hashable | None = None
) -> tuple[list[int], int | None]:
    """Positions in the schema's matrix of the columns to mask, in the order given, and of the driver.

    With no columns named, they are the numeric measurements or, in a table without any, the categories.
    With no driver named, its position is None, and a mechanism that needs one takes `default_driver`.
    """
    positions = [_position(schema, name, "a column to mask") for name in as_list(columns)]
    positions = list(dict.fromkeys(positions)) or _default_columns(schema)
    if driver is None:
        return positions, None
    position = _position(schema, driver, "the driver")
    if schema.columns[position].low == schema.columns[position].high:
        raise InputError(f"The driver {driver!r} has only one value. Name a column that varies.")
    return positions, position


def default_driver(values: np.ndarray, columns: Sequence[int]) -> int:
    """The first of `columns` that can drive."""
    for column in columns:
        if can_drive(values[:, column]):
            return column
    raise InputError(
        "None of the columns to mask can be the driver: each is constant or more than half missing. Name a driver."
    )


def can_drive(values: np.ndarray) -> bool:
    """Whether a column varies, and is observed in at least half of the rows."""
    return varies(values) and bool(np.isnan(values).mean() <= 0.5)


def varies(values: np.ndarray) -> bool:
    """Whether a column has two different observed values."""
    return bool(np.fmax.reduce(values) > np.fmin.reduce(values))


def _position(schema: Schema, name: Hashable, role: str) -> int:
    unused = {column.name: column.kind for column in schema.unused}
    found = resolve_column(name, [*schema.names, *unused], role)
    if found in unused:
        fact = {"empty": "has no value", "date": "holds dates"}.get(unused[found], "is an ID or free text")
        raise InputError(f"Column {found!r} (named as {role}) {fact}. Name a number or a category.")
    return schema.names.index(found)


def _default_columns(schema: Schema) -> list[int]:
    for kinds in (("continuous", "integer"), ("binary", "ordinal", "nominal")):
        if positions := [j for j, column in enumerate(schema.columns) if column.kind in kinds]:
            return positions
    raise InputError("The table has no measurement or category to mask. Name the columns to mask.")
