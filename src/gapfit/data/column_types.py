"""From cells to typed columns, for every format: which cells are gaps, and which are numbers."""

from collections.abc import Collection, Mapping
from itertools import compress, count, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.cells import EXACT_BELOW, as_text, holds_only_strings, is_text, letters_of, settled, trimmed
from gapfit.data.gap_marks import MISSING
from gapfit.data.notation import COMMA, POINT
from gapfit.data.stored import Place
from gapfit.data.text_column import MISSING_CELLS, TextColumn
from gapfit.threads import in_threads

Cells = Any
"""A typed column: an array where possible, since a Series takes longer to make than a short column to read."""

_SAMPLED_CELLS = 200
_FLOAT = pa.float64()


def type_columns(
    columns: Mapping[str, pd.Series | pa.Array], as_typed: Collection[str], place: Place, delimiter: str | None
) -> dict[str, Cells]:
    """Type each column; those named in `as_typed` stay text.

    A column's own values settle its decimal mark, or else the other columns do.
    """

    def sort_cells(name: str) -> tuple[Cells, TextColumn | None, bool]:
        """Those that have a type, those that need a notation, and whether the former show a decimal point."""
        known, text = (verbatim(columns[name]), None) if name in as_typed else _parts(columns[name])
        if text is None:
            return known, None, False
        if known is None and (plain := _plain_numbers(text)):
            return plain[0], None, plain[1]
        return known, TextColumn(name, text, place, known), False

    parts = in_threads(sort_cells, columns, cells=max(map(len, columns.values())))
    in_file = {POINT for _, _, shows_point in parts if shows_point}
    in_file |= {text.own_notation for _, text, _ in parts if text and text.own_notation and text.mostly_numbers}
    typed = {}
    for name, (known, text, _) in zip(columns, parts, strict=True):
        if text:
            read = text.read(in_file, delimiter)
            rest = _numbers(read) if isinstance(read, np.ndarray) else _strings(read)
            known = rest if known is None else _joined(known, pd.Series(rest))
        typed[name] = known
    return typed


def verbatim(cells: pd.Series | pa.Array) -> Cells:
    """A column as the text that was typed, in which only a blank is missing."""
    text = trimmed(as_text(cells))
    return _strings(pc.if_else(pc.equal(text, ""), None, text))


def _strings(text: pa.Array) -> Cells:
    if text.null_count == len(text):
        return np.full(len(text), np.nan)
    cells = text.to_pandas()
    return cells.fillna(np.nan) if cells.dtype == object else cells.array


def _numbers(numbers: np.ndarray) -> np.ndarray:
    # Most columns show within their first rows that they are not whole.
    whole = all((part == np.rint(part)).all() for part in (numbers[:_SAMPLED_CELLS], numbers))
    return numbers.astype(np.int64) if whole and (np.abs(numbers) < EXACT_BELOW).all() else numbers


def _plain_numbers(text: pa.Array) -> tuple[np.ndarray, bool] | None:
    """A column of plain numbers, and whether it shows that the decimal mark is a point.

    It gives what `TextColumn` would, in a fraction of the time, or None at the least doubt.
    """
    letters, starts = letters_of(text)
    if not len(letters):
        return None
    lengths = starts[1:] - starts[:-1]
    filled = lengths > 0
    # Every number ends in a digit, and no mark for a gap does.
    is_number = filled & (letters.take(starts[1:] - 1, mode="clip") - ord("0") < 10)
    if not is_number.any():
        return None
    if (others := filled ^ is_number).any() and not pc.all(pc.is_in(text.filter(others), MISSING_CELLS)).as_py():
        return None
    zeros = np.flatnonzero((letters.take(starts[:-1], mode="clip") == ord("0")) & (lengths > 1))
    if (letters.take(starts.take(zeros) + 1) != ord(".")).any():
        return None
    sample = (text[row].as_py() for row in islice(compress(count(), is_number), _SAMPLED_CELLS))
    shows_point = bool((letters == ord(".")).any())
    if shows_point and not any("." in cell and not COMMA.matches(cell) for cell in sample):
        return None
    valid = pa.py_buffer(np.packbits(is_number, bitorder="little"))
    try:
        cast = pa.StringArray.from_buffers(len(text), pa.py_buffer(starts), pa.py_buffer(letters), valid).cast(_FLOAT)
    except pa.ArrowInvalid:
        return None
    numbers = cast.to_numpy(zero_copy_only=False, writable=True)
    if max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) >= EXACT_BELOW:
        return None
    return _numbers(numbers), shows_point


def _already_typed(cells: pd.Series) -> Cells:
    """Numbers, truths, dates or ordered categories, in the types that the same table would have from text."""
    if cells.dtype.kind in "iu" and (cells.astype(float).abs() >= EXACT_BELOW).any():
        return verbatim(cells)
    if cells.dtype == np.float32:
        # By its shortest spelling, so that Stata's 0.1 is 0.1 and not 0.10000000149.
        return _numbers(pa.array(cells).cast(pa.string()).cast(pa.float64()).to_numpy(False, writable=True))
    return _numbers(cells.to_numpy(float, na_value=np.nan, copy=True)) if cells.dtype.kind in "fiu" else cells.copy()


def _parts(cells: pd.Series | pa.Array) -> tuple[Cells, pa.Array | None]:
    """A column's cells that have a type, and those that are text. A sheet can hold both in one column."""
    if isinstance(cells, pa.Array) or holds_only_strings(cells):
        return None, as_text(cells)
    if cells.dtype == object:
        cells = settled(cells.mask([isinstance(cell, str) and cell.strip() in MISSING for cell in cells]))
    if cells.dtype == object:
        numeric = np.array([type(cell) in (int, float) and cell == cell for cell in cells])
        return cells.where(numeric).astype(float) if numeric.any() else None, as_text(cells.mask(numeric))
    return (None, as_text(cells)) if is_text(cells) else (_already_typed(cells), None)


def _joined(numbers: pd.Series, rest: pd.Series) -> Cells:
    return (
        _numbers(numbers.fillna(rest).to_numpy())
        if rest.dtype.kind in "fi"
        else rest.fillna(pd.Series(verbatim(numbers)))
    )
