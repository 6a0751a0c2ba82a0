"""From cells of text to typed columns: which cells are gaps, which are numbers, and in what notation."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from gapfit.data.writing import unescaped
from gapfit.errors import InputError

# Spelled out by case, because "Na" and "Nan" are words.
MISSING = frozenset(
    {"", ".", "?", "NA", "na", "<NA>", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "NULL", "Null", "null"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)

_MINUS = "\N{MINUS SIGN}"
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_PADDED = re.compile(r"0\d+(\.\d+)?")
_TOO_LONG = re.compile(r"\d{16,}")
_MOST_STRAYS = 3
_FEWEST_AROUND_A_STRAY = 4
_FEW_VALUES = 10


class _Notation:
    """A way to write numbers, known by its decimal mark."""

    def __init__(self, decimal: str, thousands: str) -> None:
        grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACERS}]\d{{3}})+"
        self.matches = re.compile(
            rf"[+{_MINUS}-]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"
        ).fullmatch
        self._plain = str.maketrans(decimal + _MINUS, ".-", thousands + _SPACERS)

    def respell(self, value: str) -> str:
        return value.translate(self._plain)


_POINT, _COMMA = _Notation(".", ","), _Notation(",", ".")


def is_number(cell: str) -> bool:
    """Whether a cell is a number in either notation."""
    return bool(_POINT.matches(cell.strip()) or _COMMA.matches(cell.strip()))


def are_codes(values: Sequence[str], counts: np.ndarray) -> bool:
    """Whether a column's distinct `values` would stop being the same codes if they were read as numbers.

    That is so with more digits than a float holds, and with leading zeros, unless those are rare slips.
    """
    if any(map(_TOO_LONG.fullmatch, values)):
        return True
    padded = counts[np.array([bool(_PADDED.fullmatch(value)) for value in values], dtype=bool)]
    others = counts.sum() - padded.sum()
    rare = len(padded) <= _MOST_STRAYS and padded.sum() <= max(1, others / 20)
    return len(padded) > 0 and not (rare and others >= _FEWEST_AROUND_A_STRAY)


def unpadded(value: str) -> str:
    """'007' gives '7'. Other text stays as it is."""
    return re.sub(r"^0+(?=\d)", "", value) if _PADDED.fullmatch(value) else value


class _TextColumn:
    """A column's distinct values, and the notations that each could be in."""

    def __init__(self, cells: np.ndarray, verbatim: bool) -> None:
        self.positions, distinct = pd.factorize(cells)
        values = [value.strip() for value in distinct]
        self.values = values if verbatim else [unescaped(value) for value in values]
        self.missing = np.array([value == "" if verbatim else value in MISSING for value in values])
        self.counts = np.bincount(self.positions)
        as_typed = verbatim or are_codes(values, self.counts * ~self.missing)
        self.fits = {
            notation: np.array([not as_typed and bool(notation.matches(value)) for value in values])
            for notation in (_POINT, _COMMA)
        }
        numbers = self.counts[self.fits[_POINT] | self.fits[_COMMA]].sum()
        self.mostly_numbers = numbers >= self.counts[~self.missing].sum() / 2

    def only(self, notation: _Notation) -> np.ndarray:
        """The values that are numbers in this notation alone."""
        return self.fits[notation] & ~(self.fits[_POINT] & self.fits[_COMMA])

    def own_notation(self) -> _Notation | None:
        """The notation that the column's own values call for, if they do."""
        points, commas = (self.counts[self.only(notation)].sum() for notation in (_POINT, _COMMA))
        return None if points == commas == 0 else _POINT if points >= commas else _COMMA

    def first_ambiguous(self) -> int | None:
        """The first value, such as 1,234, that is a different number in each notation."""
        both = np.flatnonzero(self.fits[_POINT] & self.fits[_COMMA])
        return next((int(k) for k in both if "," in self.values[k] or "." in self.values[k]), None)

    def typed(self, notation: _Notation) -> pd.Series:
        fits = self.fits[notation]
        values = [notation.respell(v) if fit else v for v, fit in zip(self.values, fits, strict=True)]
        cells = np.array(values, dtype=object)
        cells[self.missing] = np.nan
        if not (fits | self.missing).all():
            return pd.Series(cells[self.positions])
        whole = all(value.lstrip("+-").isdecimal() and len(value) < 17 for value in values)
        return pd.Series(cells.astype(np.int64 if whole else float)[self.positions])


def type_columns(
    names: Sequence[str], cells: np.ndarray, lines: Sequence[int], delimiter: str, verbatim: Collection[int]
) -> pd.DataFrame:
    """Type each column of `cells`; those at the positions in `verbatim` stay text.

    A column's own values settle its decimal mark, or else the other columns do.
    """
    columns = [_TextColumn(column, position in verbatim) for position, column in enumerate(cells.T)]
    notations = [column.own_notation() for column in columns]
    in_file = {own for own, column in zip(notations, columns, strict=True) if own and column.mostly_numbers}
    typed = {}
    for name, column, notation in zip(names, columns, notations, strict=True):
        if notation is _COMMA and _POINT in in_file and column.only(_COMMA).sum() <= _FEW_VALUES:
            # Among decimal points, a few values such as "1,3" may list ticked answers: leave them text.
            notation = _POINT
        if notation is None and (ambiguous := column.first_ambiguous()) is not None:
            value = column.values[ambiguous]
            possible = in_file | {_POINT} if delimiter == "," and "." in value else in_file
            if len(possible) == 1:
                (notation,) = possible
            elif column.mostly_numbers:
                raise _ambiguous(name, value, lines[int(np.argmax(column.positions == ambiguous))])
            else:
                column.fits[_POINT][:] = False
        typed[name] = column.typed(notation or _POINT)
    return pd.DataFrame(typed)


def _ambiguous(name: str, value: str, line: int) -> InputError:
    return InputError(
        f"Column {name!r} has {value!r} on line {line}, which could be {_POINT.respell(value)} or "
        f"{_COMMA.respell(value)}, and the rest of the file does not settle it. Save the column without "
        f"thousands separators or, if these are decimals, write one with a further digit ({value}0)."
    )
