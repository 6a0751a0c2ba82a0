"""The one reader of every command: a file as people save it becomes a frame, or a clear refusal."""

import gzip
import io
import os
import re
import sys
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gapfit.data.column_types import type_columns
from gapfit.data.delimited import read_delimited
from gapfit.data.frames import as_list, frame_of
from gapfit.data.labels import find_columns
from gapfit.data.limits import check_bytes, check_unpacked
from gapfit.data.statistical import read_statistical
from gapfit.data.stored import Format, Stored, parsing
from gapfit.data.value_labels import with_labels, without_gaps
from gapfit.data.workbooks import read_workbook
from gapfit.errors import InputError

STDIN = "-"

# A format is told by its first bytes, since stdin has no extension and files often have the wrong one.
_GZIP = b"\x1f\x8b"
_EXCEL = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = re.compile(rb"PAR1[\x00-\x1f]")
_STATISTICAL: dict[bytes, tuple[Format, str]] = {
    rb"\$FL[23]": ("SPSS", "read_sav"),
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": ("Stata", "read_dta"),
    rb"\x00{12}\xc2\xea\x81\x60": ("SAS", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": ("SAS", "read_xport"),
}
_BLOCK_BYTES = 1 << 24
_REDCAP_LAYOUT = ("redcap_repeat_instrument", "redcap_repeat_instance", "redcap_event_name")
_REDCAP_LABELS = ("Repeat Instrument", "Repeat Instance", "Event Name")
"""The same columns in an export of labels."""


@dataclass(frozen=True, eq=False)
class Source:
    """A file that has been read, which a pipe can be only once."""

    frame: pd.DataFrame
    stored: Stored
    """The cells as the file holds them, for writing them back unchanged."""

    def verbatim(self, names: Sequence[Any]) -> "Source":
        """These columns alone, as `text` would have given them."""
        variables = {name: each for name, each in self.stored.variables.items() if name in names}
        part = replace(self.stored, columns={name: self.stored.columns[name] for name in names}, variables=variables)
        return Source(_typed(part, names) if names else self.frame[[]], part)


def read_table(
    path: str | os.PathLike[str],
    text: Iterable[Hashable] = (),
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, Excel, Parquet, SPSS, Stata or SAS file with one row per patient, or stdin for "-".

    A column of nothing but numbers and gaps is numeric, and one with value labels is categorical. Columns named
    in `text`, such as identifiers, stay as they were typed; names that the file lacks are ignored. `sheet` is a
    workbook's sheet, by name or counted from 1. docs/files.md lists what is accepted and refused.
    """
    return open_table(path, text, sheet=sheet, encoding=encoding).frame


def open_table(
    path: str | os.PathLike[str],
    text: Iterable[Hashable] = (),
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    keep_empty_rows: bool = False,
) -> Source:
    """As `read_table`, keeping what `write_table` needs to give cells and labels back as they were."""
    try:
        stored = _parse(_unpacked(_contents(path)), sheet, encoding, keep_empty_rows)
        frame = _typed(stored, as_list(text))
        _check_redcap(frame, stored)
    except InputError as error:
        raise InputError(f"{'stdin' if str(path) == STDIN else path}: {error}") from None
    # Arrow would keep the parser's scratch space, which is as large as the table.
    pa.default_memory_pool().release_unused()
    return Source(frame, stored)


def table_name(path: str | os.PathLike[str]) -> str:
    """What a file's cohort is called."""
    return "cohort" if str(path) == STDIN else Path(re.sub(r"(?i)\.gz$", "", str(path))).stem


def _contents(path: str | os.PathLike[str]) -> bytes:
    if str(path) == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped in. Pipe a table into the command, or name its file in place of -.")
        return _to_the_end(sys.stdin.buffer)
    if Path(path).is_dir():
        raise InputError("This is a folder. Name the table's file inside it.")
    try:
        check_bytes(Path(path).stat().st_size)
        with Path(path).open("rb") as file:
            return file.read() if Path(path).is_file() else _to_the_end(file)
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path, and that you may read the file.") from None


def _to_the_end(stream: IO[bytes]) -> bytes:
    data = io.BytesIO()
    while data.write(stream.read(_BLOCK_BYTES)):
        check_bytes(data.tell())
    return data.getvalue()


def _unpacked(data: bytes) -> bytes:
    if not data.startswith(_GZIP):
        return data
    with parsing("gzip"), gzip.open(io.BytesIO(data)) as stream:
        # Measured first and kept nowhere, so that a refusal costs no memory.
        while stream.read(_BLOCK_BYTES):
            check_unpacked(stream.tell(), len(data))
        size = stream.tell()
        stream.seek(0)
        return stream.read(size)


def _parse(data: bytes, sheet: str | int | None, encoding: str | None, keep_empty_rows: bool) -> Stored:
    if data.startswith(_EXCEL):
        return read_workbook(data, sheet, keep_empty_rows)
    if sheet is not None:
        raise InputError(f"This is no Excel workbook, so it has no sheet {sheet!r}. Leave out --sheet.")
    if _PARQUET.match(data):
        from gapfit.data.parquet import read_parquet

        return read_parquet(data)
    for start, (kind, reader) in _STATISTICAL.items():
        if re.match(start, data):
            return read_statistical(data, kind, reader, encoding)
    return read_delimited(data, encoding, keep_empty_rows)


def _typed(stored: Stored, text: Sequence[Hashable]) -> pd.DataFrame:
    names, columns = list(stored.columns), dict(stored.columns)
    if not names or not len(columns[names[0]]):
        raise InputError("The table is empty. Save it again, with a row per patient.")
    as_typed = {names[position] for position in find_columns(text, names) if position is not None}
    for name, variable in stored.variables.items():
        columns[name] = without_gaps(columns[name], variable)
        if name not in as_typed:
            columns[name] = with_labels(name, columns[name], variable)
    return frame_of(type_columns(columns, as_typed, stored.place, stored.delimiter))


def _check_redcap(frame: pd.DataFrame, stored: Stored) -> None:
    """REDCap gives each form or event its own row, so most blanks are the layout's and no missing answers."""
    layout = [name for name in frame if name in _REDCAP_LAYOUT + _REDCAP_LABELS]
    varying = [name for name in layout if frame[name].nunique(dropna=False) > 1]
    if varying and (again := np.flatnonzero(frame.iloc[:, 0].duplicated())).size:
        raise InputError(
            f"This is a REDCap export with repeating rows: {stored.place(int(again[0]))} has the same "
            f"{frame.columns[0]!r} as an earlier one, and column {varying[0]!r} tells them apart. Its blanks come from "
            "that layout, and are no missing answers. Reshape it to one row per patient or, if each row is a whole "
            f"visit, delete {' and '.join(map(repr, varying))}."
        )
