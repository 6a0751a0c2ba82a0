"""From cells to typed columns, for every format: which cells are gaps, which are numbers, and in what notation."""

import datetime
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.stored import Place
from gapfit.data.writing import unescaped
from gapfit.errors import InputError

# Spelled out by case, because "Na" and "Nan" are words.
MISSING = frozenset(
    {"", ".", "?", "NA", "na", "<NA>", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "NULL", "Null", "null"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)
EXACT_BELOW = 1e15
"""A whole number with more digits is a code, which a float would round."""

_MISSING = pa.array(sorted(MISSING))
_MINUS = "\N{MINUS SIGN}"
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_PADDED = r"0[0-9]+(\.[0-9]+)?"
_HUNDREDS_OR_MORE = r"-?(\d{3}|\d{2,3},\d{3})"
"""Signs that a comma groups thousands. 3,250 alone could be a birth weight in grams or in kilograms."""
_MOST_STRAYS = 3
_FEWEST_AROUND_A_STRAY = 4
_FEW_VALUES = 10
_SAMPLED_CELLS = 200


def matching(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells are wholly of this pattern."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


class _Notation:
    """A way to write numbers, known by its decimal mark."""

    def __init__(self, decimal: str, thousands: str) -> None:
        grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACERS}]\d{{3}})+"
        self.pattern = rf"[+{_MINUS}-]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"
        self.matches = re.compile(self.pattern, re.ASCII).fullmatch
        self._decimal, self._grouping = decimal, f"[{thousands}{_SPACERS}]"

    def respell(self, values: pa.Array) -> pa.Array:
        ungrouped = pc.replace_substring_regex(values, self._grouping, "")
        return pc.replace_substring(pc.replace_substring(ungrouped, self._decimal, "."), _MINUS, "-")


_POINT, _COMMA = _Notation(".", ","), _Notation(",", ".")


def is_number(cell: str) -> bool:
    """Whether a cell is a number in either notation."""
    return bool(_POINT.matches(cell.strip()) or _COMMA.matches(cell.strip()))


def are_codes(values: Sequence[str] | pa.Array, counts: np.ndarray) -> bool:
    """Whether a column's distinct `values` would stop being the same codes if they were read as numbers.

    That is so with more digits than a float holds, and with leading zeros, unless those are rare slips.
    """
    text = pa.array(values, pa.string())
    if matching(text, r"\d{16,}").any():
        return True
    padded = counts[matching(text, _PADDED)]
    others = counts.sum() - padded.sum()
    rare = len(padded) <= _MOST_STRAYS and padded.sum() <= max(1, others / 20)
    return len(padded) > 0 and not (rare and others >= _FEWEST_AROUND_A_STRAY)


def unpadded(value: str) -> str:
    """'007' gives '7'. Other text stays as it is."""
    return re.sub(r"^0+(?=\d)", "", value) if re.fullmatch(_PADDED, value) else value


def tidy(text: str) -> str:
    """Text without padding, in composed letters, and without the guard that gapfit puts before a formula."""
    return unescaped(unicodedata.normalize("NFC", text.strip()))


def spell(cell: Any) -> str:
    """One cell of a typed file as text, with "" for a gap."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None or cell is pd.NaT or cell is pd.NA else str(cell).removesuffix(" 00:00:00")


def as_series(text: pa.Array) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(text))


def is_text(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.StringDtype) or cells.dtype == pd.ArrowDtype(pa.string())


def as_text(cells: pd.Series) -> pa.Array:
    """Any column as text, with "" for a gap. Numbers take their shortest exact spelling."""
    if cells.dtype.kind == "M":
        # All with a time of day or none, since R drops every time if one is lacking.
        cells = cells.astype(str).where(cells.notna()).astype("string")
    if not is_text(cells) and cells.dtype.kind not in "fiu":
        return pa.array([spell(cell) for cell in cells.to_numpy(object)], pa.string())
    values = pa.array(cells)
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    text = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        # Arrow would write a long record number with an exponent.
        whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**53))
        text = pc.if_else(whole, pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string()), text)
    return text.fill_null("")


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


class _TextColumn:
    """A column's distinct values, and the notations that each could be in."""

    def __init__(self, cells: pa.Array) -> None:
        encoded = cells.dictionary_encode()
        self.positions = encoded.indices.to_numpy()
        self.values = pc.utf8_trim_whitespace(encoded.dictionary)
        if (odd := ~matching(self.values, "[ -&(-~][ -~]*|")).any():
            tidied = pa.array(map(tidy, self.values.filter(odd).to_pylist()), pa.string())
            self.values = pc.replace_with_mask(self.values, pa.array(odd), tidied)
        self.missing = pc.is_in(self.values, _MISSING).to_numpy(zero_copy_only=False)
        self.counts = np.bincount(self.positions)
        self.fits = {notation: matching(self.values, notation.pattern) for notation in (_POINT, _COMMA)}
        numbers = self.fits[_POINT] | self.fits[_COMMA]
        if numbers.any() and are_codes(self.values, self.counts * ~self.missing):
            numbers[:] = self.fits[_POINT][:] = self.fits[_COMMA][:] = False
        self.mostly_numbers = self.counts[numbers].sum() >= self.counts[~self.missing].sum() / 2

    def only(self, notation: _Notation) -> np.ndarray:
        """The values that are numbers in this notation alone."""
        return self.fits[notation] & ~(self.fits[_POINT] & self.fits[_COMMA])

    @cached_property
    def own_notation(self) -> _Notation | None:
        """The notation that the column's own values call for, if they do."""
        points, commas = (self.counts[self.only(notation)].sum() for notation in (_POINT, _COMMA))
        return None if points == commas == 0 else _POINT if points >= commas else _COMMA

    def first_ambiguous(self) -> int | None:
        """The first value, such as 1,234, that is a different number in each notation."""
        both = self.fits[_POINT] & self.fits[_COMMA]
        return next(iter(np.flatnonzero(both & matching(self.values, ".*[.,].*")).tolist()), None)

    def typed(self, notation: _Notation) -> pd.Series:
        fits = self.fits[notation]
        values = pc.if_else(fits, notation.respell(self.values), self.values) if fits.any() else self.values
        values = pc.if_else(self.missing, None, values)
        if not (fits | self.missing).all():
            return _strings(values.take(self.positions))
        return _numbers(values.cast(pa.float64()).to_numpy(zero_copy_only=False)[self.positions])


def _strings(text: pa.Array) -> pd.Series:
    return text.to_pandas().fillna(np.nan) if text.null_count < len(text) else pd.Series(np.full(len(text), np.nan))


def _numbers(numbers: np.ndarray) -> pd.Series:
    whole = (numbers == np.rint(numbers)).all() and (np.abs(numbers) < EXACT_BELOW).all()
    return pd.Series(numbers.astype(np.int64) if whole else numbers, copy=False)


def _plain_numbers(text: pa.Array) -> tuple[pd.Series, bool] | None:
    """A column of plain numbers, and whether it shows that the decimal mark is a point.

    It gives what `_TextColumn` would, in a fraction of the time, or None at the least doubt.
    """
    sample = [cell for cell in text[:_SAMPLED_CELLS].to_pylist() if cell not in MISSING]
    shows_point = any("." in cell and not _COMMA.matches(cell) for cell in sample)
    if not _POINT.matches(sample[0] if sample else "0"):
        return None
    gaps = pc.is_in(text, _MISSING)
    try:
        numbers = pc.if_else(gaps, None, text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    known = ~gaps.to_numpy(zero_copy_only=False)
    if not (np.abs(numbers[known]) < EXACT_BELOW).all():
        return None
    starts = np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)
    letters = np.frombuffer(text.buffers()[2], np.uint8)
    long = starts[:-1][np.diff(starts) > 1]
    if (letters[long[letters[long] == ord("0")] + 1] != ord(".")).any():
        return None
    if not shows_point and (letters[starts[0] : starts[-1]] == ord(".")).any():
        return None
    return _numbers(numbers), shows_point


def verbatim(cells: pd.Series) -> pd.Series:
    """A column as the text that was typed, in which only a blank is missing."""
    text = pc.utf8_trim_whitespace(as_text(cells))
    return _strings(pc.if_else(pc.equal(text, ""), None, text))


def _already_typed(cells: pd.Series) -> pd.Series:
    """Numbers, truths, dates or ordered categories, in the types that the same table would have from text."""
    if cells.dtype.kind in "iu" and (cells.astype(float).abs() >= EXACT_BELOW).any():
        return verbatim(cells)
    if cells.dtype == np.float32:
        # By its shortest spelling, so that Stata's 0.1 is 0.1 and not 0.10000000149.
        return _numbers(pa.array(cells).cast(pa.string()).cast(pa.float64()).to_numpy(zero_copy_only=False))
    return _numbers(cells.to_numpy(float, na_value=np.nan)) if cells.dtype.kind in "fiu" else cells


def _parts(cells: pd.Series) -> tuple[pd.Series | None, pa.Array | None]:
    """A column's cells that have a type, and those that are text. A sheet can hold both in one column."""
    if cells.dtype == object:
        cells = settled(cells.mask([isinstance(cell, str) and cell.strip() in MISSING for cell in cells]))
    if cells.dtype == object:
        numeric = np.array([type(cell) in (int, float) and cell == cell for cell in cells])
        return cells.where(numeric).astype(float) if numeric.any() else None, as_text(cells.mask(numeric))
    return (None, as_text(cells)) if is_text(cells) else (_already_typed(cells), None)


def _joined(numbers: pd.Series, rest: pd.Series) -> pd.Series:
    return _numbers(numbers.fillna(rest).to_numpy()) if rest.dtype.kind in "fi" else rest.fillna(verbatim(numbers))


def type_columns(
    columns: Mapping[str, pd.Series], as_typed: Collection[str], place: Place, delimiter: str | None
) -> dict[str, pd.Series]:
    """Type each column; those named in `as_typed` stay text.

    A column's own values settle its decimal mark, or else the other columns do.
    """
    typed, texts, in_file = {}, {}, set()
    for name, cells in columns.items():
        known, text = (verbatim(cells), None) if name in as_typed else _parts(cells)
        if known is not None:
            typed[name] = known
        if text is None:
            continue
        if known is None and (plain := _plain_numbers(text)):
            typed[name] = plain[0]
            in_file |= {_POINT} if plain[1] else set()
        else:
            texts[name] = _TextColumn(text)
    in_file |= {column.own_notation for column in texts.values() if column.own_notation and column.mostly_numbers}
    for name, column in texts.items():
        read = column.typed(_notation_of(name, column, in_file, place, delimiter))
        typed[name] = _joined(typed[name], read) if name in typed else read
    return {name: typed[name] for name in columns}


def _notation_of(
    name: str, column: _TextColumn, in_file: set[_Notation], place: Place, delimiter: str | None
) -> _Notation:
    if column.own_notation is _COMMA and _POINT in in_file and column.only(_COMMA).sum() <= _FEW_VALUES:
        # Among decimal points, a few values such as "1,3" may list ticked answers: leave them text.
        return _POINT
    if column.own_notation or (ambiguous := column.first_ambiguous()) is None:
        return column.own_notation or _POINT
    value = column.values[ambiguous].as_py()
    has_points = delimiter == "," and ("." in value or matching(column.values, _HUNDREDS_OR_MORE).any())
    possible = in_file | {_POINT} if has_points else in_file
    if len(possible) == 1:
        return next(iter(possible))
    if column.mostly_numbers:
        point, comma = (notation.respell(pa.array([value]))[0] for notation in (_POINT, _COMMA))
        raise InputError(
            f"Column {name!r} has {value!r} on {place(int(np.argmax(column.positions == ambiguous)))}, which could "
            f"be {point} or {comma}, and the rest of the file does not settle it. Save the column without "
            f"thousands separators or, if these are decimals, write one with a further digit ({value}0)."
        )
    column.fits[_POINT][:] = False
    return _POINT
