"""Cells as text, whatever the format that they came from."""

import datetime
import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

EXACT_BELOW = 1e15
"""A whole number with more digits is a code, which a float would round."""
_GUARD = re.compile(r"^'(?=\s*[=+\-@])")
_TEXT = pd.ArrowDtype(pa.string())


def matching(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells are wholly of this pattern."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def letters_of(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of all cells end to end, and where each cell starts, with one more entry for the end."""
    _, offsets, letters = text.buffers()
    starts = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    return np.frombuffer(letters or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0] if starts[0] else starts


def trimmed(text: pa.Array) -> pa.Array:
    """The cells without padding. Most columns have no space at all, which is quicker to see."""
    letters, _ = letters_of(text)
    return text if letters.view(np.int8).min(initial=127) > ord(" ") else pc.utf8_trim_whitespace(text)


def in_one_piece(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(cells, pa.Array):
        return cells
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def tidy(text: str) -> str:
    """Text without padding, in composed letters, and without the guard that gapfit puts before a formula."""
    return _GUARD.sub("", unicodedata.normalize("NFC", text.strip()))


def spell(cell: Any) -> str:
    """One cell of a typed file as text, with "" for a gap."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None or cell is pd.NaT or cell is pd.NA else str(cell).removesuffix(" 00:00:00")


def as_series(text: pa.Array) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(text), copy=False)


def is_text(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.StringDtype) or cells.dtype == _TEXT


def holds_only_strings(cells: pd.Series) -> bool:
    """Whether a column of objects has nothing else, gaps aside."""
    return cells.dtype == object and pd.api.types.infer_dtype(cells) == "string"


def as_text(cells: pd.Series | pa.Array) -> pa.Array:
    """Any column as text, with "" for a gap. Numbers take their shortest exact spelling."""
    if isinstance(cells, pa.Array):
        return cells
    if cells.dtype.kind == "M":
        # All with a time of day or none, since R drops every time if one is lacking.
        cells = cells.astype(str).where(cells.notna()).astype("string")
    if holds_only_strings(cells):
        return trimmed(pa.array(cells.to_numpy(na_value=""), pa.string()))
    if not is_text(cells) and cells.dtype.kind not in "fiu":
        return pa.array([spell(cell) for cell in cells.to_numpy(object)], pa.string())
    values = in_one_piece(pa.array(cells.array if is_text(cells) else cells))
    text = values if values.type == pa.string() else values.cast(pa.string())
    # Arrow would write a long record number with an exponent, and zero with a sign.
    if pa.types.is_floating(values.type) and np.isin(letters_of(text)[0], list(b"e-")).any():
        whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**53))
        text = pc.if_else(whole, pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string()), text)
    return text.fill_null("") if text.null_count else text


def settled(cells: pd.Series) -> pd.Series:
    """A column of objects as numbers, truths, dates or text, if all its cells are of one such kind."""
    if cells.dtype != object:
        return cells
    kinds = set(map(type, cells.dropna()))
    if kinds <= {int, float, Decimal}:
        return cells.astype(float) if kinds != {Decimal} else as_series(as_text(cells))
    if kinds <= {datetime.date, datetime.datetime}:
        return pd.Series(cells.to_numpy(na_value=None).astype("datetime64[us]"))
    return cells.astype("boolean") if kinds == {bool} else cells
