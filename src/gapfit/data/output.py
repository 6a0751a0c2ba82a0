"""Writing a table of patients in the format that its name asks for, with the cells that were read unchanged."""

import gzip
import io
import os
import re
import sys
import warnings
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.cells import EXACT_BELOW, as_series, as_text, is_text, matching, settled
from gapfit.data.labels import codes_of
from gapfit.data.names import valid_names
from gapfit.data.reading import STDIN, Source
from gapfit.data.statistical import statistical_bytes
from gapfit.data.stored import Format, Variable
from gapfit.data.workbook_writing import MOST_SHEET_COLUMNS, MOST_SHEET_ROWS, write_workbook
from gapfit.data.writing import COMMA_NUMBER, PLAIN_NUMBER, delimited_text, write_atomically
from gapfit.errors import DataWarning, InputError

Out = str | os.PathLike[str] | None
"""A file; None or "-" for CSV on stdout."""

_TYPED: dict[str, Format] = {".xlsx": "Excel", ".parquet": "Parquet", ".sav": "SPSS", ".dta": "Stata"}
_TEXT = re.compile(r"|\.(csv|tsv|txt|gz)")
_CODED = ("SPSS", "Stata")
_SIGNED_WORDS = r"[+-][\pL ]+"
"""Such as +ve, which can call nothing and refer to no cell. A CSV that had it bare gets it back so."""
_NOT_A_SPACER = "NA"
"""Starts a row in which nothing is observed, since a row of empty cells is read as a spacer."""


def check_output(out: Out, names: Iterable[Hashable] = (), rows: int = 0) -> list[str]:
    """Refuse, before any work, a table that `out` cannot hold. Give the names there, and tell of any change."""
    kind, given = _format_of(out), [str(name) for name in names]
    if out is not None and Path(out).is_dir():
        raise InputError(f"{str(out)!r} is a folder. Name a file, such as {str(Path(out, 'table.csv'))!r}.")
    if kind == "Excel" and (rows > MOST_SHEET_ROWS or len(given) > MOST_SHEET_COLUMNS):
        raise InputError(
            f"The table would have {rows:,} rows and {len(given):,} columns, and Excel holds {MOST_SHEET_ROWS:,} "
            f"and {MOST_SHEET_COLUMNS:,}. Write CSV or Parquet."
        )
    valid = valid_names(given, kind)
    if changes := [f"{old!r} as {new!r}" for old, new in zip(given, valid, strict=True) if old != new]:
        message = f"{kind} cannot hold some of the names, so these columns are written anew: {', '.join(changes)}."
        # From this line whoever calls, so that Python shows it once.
        warnings.warn(message, DataWarning, stacklevel=1)
    return valid


def _format_of(out: Out) -> Format:
    suffixes = [suffix.lower() for suffix in Path(out or "").suffixes[-2:]] or [""]
    if suffixes[-1] in _TYPED:
        return _TYPED[suffixes[-1]]
    if not _TEXT.fullmatch(suffixes[-1]) or (suffixes[-1] == ".gz" and suffixes[0] in _TYPED):
        raise InputError(
            f"gapfit cannot write {str(out)!r}. End the name in .csv, .tsv, .csv.gz, .xlsx, .parquet, .sav or .dta."
        )
    return "text"


def write_table(
    frame: pd.DataFrame, out: Out, like: Source | None = None, gap: str | None = None, local: bool = False
) -> None:
    """Write a frame as CSV, TSV, Excel, Parquet, SPSS or Stata, by the extension of `out`.

    `like` is the file that the frame came from, whose row numbers its index still holds. Each cell that has not
    changed is then written as that file had it, and each column with its labels. In CSV, `gap` is the mark for
    every gap, whatever the file had: R needs "NA". With `local`, a text file keeps its delimiter, its
    decimal commas and its unnamed row numbers.
    """
    kind, names = _format_of(out), check_output(out, frame.columns, len(frame))
    repeated = frame.columns.duplicated()
    columns = (_Column(cells, None if repeated[j] else like) for j, (_, cells) in enumerate(frame.items()))
    if out is None or kind == "text":
        _write_text(out, names, columns, gap, frame.index, like if local else None)
        return
    typed = [column.typed(kind) for column in columns]
    values = [cells for cells, _ in typed]
    if kind in _CODED:
        # A name that had to change lives on as the label.
        variables = [
            replace(variable, label=variable.label or (None if str(old) == new else str(old)))
            for (_, variable), old, new in zip(typed, frame.columns, names, strict=True)
        ]
        write_atomically(out, statistical_bytes(kind, names, values, variables))
    elif kind == "Excel":
        table = pd.concat(values, axis=1, keys=range(len(names)))
        table[0] = table[0].astype(object).mask(table.isna().all(axis=1), _NOT_A_SPACER)
        write_workbook({"data": table.set_axis(names, axis=1)}, out)
    else:
        from gapfit.data.parquet import parquet_bytes

        write_atomically(out, parquet_bytes(names, values))


def _write_text(
    out: Out, names: list[str], columns: Iterable["_Column"], gap: str | None, rows: pd.Index, local: Source | None
) -> None:
    suffixes = Path(Path(out or "").name.lower()).suffixes[-2:]
    delimiter = (local and local.stored.delimiter) or ","
    # A name that says which delimiter to expect must not lie.
    if ".tsv" in suffixes or (".csv" in suffixes and delimiter != ";"):
        delimiter = "\t" if ".tsv" in suffixes else ","
    if local and local.stored.counter is not None and rows.equals(local.frame.index):
        names, columns = ["", *names], chain([_Column(local.stored.counter, None)], columns)
    blocks = _text(names, columns, delimiter, gap, local is not None and _has_decimal_commas(local))
    if out is None or str(out) == STDIN:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        sys.stdout.writelines(blocks)
    else:
        data = b"".join(map(str.encode, blocks))
        write_atomically(out, gzip.compress(data, 6, mtime=0) if suffixes[-1:] == [".gz"] else data)


def _has_decimal_commas(like: Source) -> bool:
    if like.stored.format != "text":
        return False
    numbers = like.frame.select_dtypes("float")
    return any(_commas_are_decimal(as_text(like.stored.columns[str(name)]), cells) for name, cells in numbers.items())


def _commas_are_decimal(typed: pa.Array, numbers: pd.Series) -> bool:
    """Whether some cell such as 1,250 was read as a fraction, and not as thousands."""
    return bool((matching(typed, COMMA_NUMBER) & _spells(_with_points(typed), numbers)).any())


def _with_points(typed: pa.Array) -> pa.Array:
    pointed = pc.replace_substring(pc.replace_substring(typed, ".", ""), ",", ".")
    return pc.if_else(matching(typed, COMMA_NUMBER), pointed, typed)


def _spells(typed: pa.Array, numbers: pd.Series) -> np.ndarray:
    """Which cells of text are plainly these numbers."""
    plain = pc.if_else(matching(typed, PLAIN_NUMBER), typed, None).cast(pa.float64())
    return plain.to_numpy(zero_copy_only=False) == numbers.to_numpy(float, na_value=np.nan)


def _text(
    names: list[str], columns: Iterable["_Column"], delimiter: str, gap: str | None, commas: bool
) -> Iterator[str]:
    text, unguarded = [], []
    for column in columns:
        unguarded += column.signed_words()
        cells = column.text_with_commas() if commas else column.text()
        text.append(cells if gap is None else pc.if_else(column.cells.isna().to_numpy(), gap, cells))
    filled = np.zeros(len(text[0]), dtype=bool)
    for cells in text:
        filled |= pc.binary_length(cells).to_numpy() > 0
    return delimited_text(names, [pc.if_else(filled, text[0], _NOT_A_SPACER), *text[1:]], delimiter, unguarded)


def _decimals(numbers: pa.Array) -> pa.Array:
    point = pc.find_substring(numbers, ".")
    return pc.if_else(pc.less(point, 0), 0, pc.subtract(pc.subtract(pc.binary_length(numbers), point), 1))


def _with_decimals(numbers: pa.Array, fewest: int) -> pa.Array:
    """Pad with zeros, so that a new 1.5 is written 1.50 among 2.25 and 3.00."""
    if not fewest:
        return numbers
    decimals = _decimals(numbers)
    zeros = pc.binary_repeat("0", pc.max_element_wise(pc.subtract(fewest, decimals), 0))
    padded = pc.binary_join_element_wise(numbers, pc.if_else(pc.equal(decimals, 0), ".", ""), zeros, "")
    return pc.if_else(matching(numbers, r"-?[\d.]+"), padded, numbers)


def _as_typed(cells: pd.Series, read: pd.Series, stored: pd.Series) -> pd.Series:
    """Text in which what was read as a number, such as the ticked answers "1,3", has the file's spelling again."""
    if not (isinstance(cells.dtype, pd.StringDtype) or cells.dtype == object) or codes_of(read):
        return cells
    typed = as_text(stored)
    commas = matching(typed, COMMA_NUMBER)
    spellings = dict(zip(read[commas], typed.filter(commas).to_pylist(), strict=True))
    return cells.map(spellings).fillna(cells) if spellings else cells


class _Column:
    """A column to write, beside what its file held in the same rows."""

    def __init__(self, cells: pd.Series, like: Source | None) -> None:
        self.cells, self.variable = cells.reset_index(drop=True), Variable()
        self.stored, self.origin, self.same, self.codes = self.cells, None, np.zeros(len(cells), bool), codes_of(cells)
        if (
            like is None
            or cells.name not in like.frame
            or (rows := like.frame.index.get_indexer(cells.index)).min() < 0
        ):
            return
        read = like.frame[cells.name].take(rows)
        if read.dtype.kind == cells.dtype.kind == "O" and is_text(like.stored.cells(cells.name)):
            self.cells = _as_typed(self.cells, like.frame[cells.name], like.stored.cells(cells.name))
        self.stored, self.origin = like.stored.cells(cells.name).take(rows).reset_index(drop=True), like.stored.format
        self.variable = like.stored.variables.get(cells.name, self.variable)
        self.codes = codes_of(read) or self.codes
        are_numbers = read.dtype.kind in "fi" and cells.dtype.kind in "fiu"
        new, old = (
            each.to_numpy(float, na_value=np.nan) if are_numbers else each.to_numpy(object, na_value=None)
            for each in (cells, read)
        )
        self.same = (new == old) | (cells.isna().to_numpy() & read.isna().to_numpy())

    def signed_words(self) -> list[str]:
        if self.origin != "text" or self.cells.dtype.kind != "O":
            return []
        typed = as_text(self.stored).unique()
        return typed.filter(matching(typed, _SIGNED_WORDS)).to_pylist()

    def text(self) -> pa.Array:
        """For CSV: 63 stays 63, and the code 250.10 stays so. Only local notations are respelled."""
        text = as_text(self.cells)
        if self.codes or self.variable.gaps or not (is_text(self.stored) or self.stored.dtype == object):
            return text
        typed = as_text(self.stored)
        usable = (self.cells.isna().to_numpy() | (self.cells.dtype.kind == "O")) & (self.origin == "text")
        if self.cells.dtype.kind in "fiu":
            as_typed = _spells(typed, self.cells)
            usable |= as_typed
            text = _with_decimals(text, pc.min(_decimals(typed.filter(as_typed & self.same))).as_py() or 0)
        return pc.if_else(self.same & usable, typed, text)

    def text_with_commas(self) -> pa.Array:
        """For CSV with decimal commas: each unchanged cell as it was typed, and a new 1.5 as 1,50 among 2,25."""
        typed, text = as_text(self.stored), as_text(self.cells)
        numbers = typed.filter(self.same & matching(typed, f"{COMMA_NUMBER}|{PLAIN_NUMBER}"))
        text = _with_decimals(text, pc.min(_decimals(_with_points(numbers))).as_py() or 0)
        # A column may have points of its own in such a file.
        has_points = self.cells.dtype.kind == "f" and (matching(typed, r".*\..*") & _spells(typed, self.cells)).any()
        if not has_points:
            text = pc.if_else(matching(text, PLAIN_NUMBER), pc.replace_substring(text, ".", ","), text)
        return pc.if_else(self.same, typed, text)

    def typed(self, kind: Format) -> tuple[pd.Series, Variable]:
        """For a format with types: the cells, and as much of their description as is still true."""
        if kind == self.origin and self.same.all():
            return self.stored, self.variable
        cells = self._values(kind)
        labels = self.variable.value_labels or {code: label for label, code in self.codes.items()}
        if cells.dtype.kind == "b":
            labels = {0: "False", 1: "True"}
        variable = Variable(self.variable.label, labels, measure=self.variable.measure)
        if kind != self.origin or kind == "Parquet":
            return cells, variable
        if kind == "Excel" or ((self.variable.value_labels or self.variable.gaps) and cells.dtype.kind != "M"):
            cells = pd.Series(np.where(self.same, self.stored.astype(object), cells.astype(object)), dtype=object)
            variable = replace(variable, gaps=self.variable.gaps)
        return cells, variable if is_text(self.stored) else replace(variable, display=self.variable.display)

    def _values(self, kind: Format) -> pd.Series:
        cells, stored = self.cells, settled(self.stored)
        if self.codes and kind in _CODED:
            cells = settled(cells.astype(object).map(lambda label: self.codes.get(label, label)).astype(object))
        elif self.codes:
            return as_series(as_text(cells)).where(cells.notna())
        if self.origin in (None, "text"):
            return cells
        if is_text(self.stored):
            # Codes such as "250.10" are read as numbers, but their column is one of text.
            kept = self.same & cells.notna().to_numpy()
            return as_series(pc.if_else(kept, as_text(self.stored), as_text(cells))).where(cells.notna())
        if stored.dtype.kind in "fiu" and cells.dtype.kind == "O" and self.same.all():
            # An ID was read as text, but is a number here.
            return stored.where(cells.notna()) if not (stored.astype(float).abs() >= EXACT_BELOW).any() else cells
        if (self.variable.single or stored.dtype == np.float32) and cells.dtype.kind in "fiu" and kind != "Excel":
            return cells.astype(np.float32)
        return cells.convert_dtypes() if stored.dtype.kind in "iu" and kind == "Parquet" else cells
