"""CSV and its relatives: from bytes to a header and columns of text."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gapfit.data.cells import as_series, in_one_piece, trimmed
from gapfit.data.grid import SAMPLED_ROWS, Row, find_grid, find_header, ragged
from gapfit.data.limits import check_shape
from gapfit.data.stored import Stored
from gapfit.errors import InputError

# A tie goes to the earlier one, since commas also occur in names and numbers.
_DELIMITERS = "\t;|,"
_DECLARED_DELIMITER = re.compile(rb'"?sep=([^\w\n"\x80-\xff])"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_CELL_WITH_DECIMAL_COMMA = re.compile(r"([\t;|\n]) *[<>+-]?[\d.]+,\d+ *(?![^\t;|\n])")
_SAMPLED_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 20
_BLOCK_BYTES_A_COLUMN = 1 << 13
_BLOCKS_FOR_THREADS = 4


def read_delimited(data: bytes, encoding: str | None, keep_empty_rows: bool) -> Stored:
    data = _in_utf8(data, encoding)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.endswith(b"\n\n") or not data.endswith(b"\n"):
        data = data.rstrip(b"\n") + b"\n"
    lines = data.count(b"\n")
    check_shape(lines - 1, 1)
    if declared := _DECLARED_DELIMITER.match(data):
        delimiter, data = declared[1].decode(), data[declared.end() :]
    else:
        delimiter = _likeliest_delimiter(data)
    # With no delimiter in use, any that the text lacks keeps each line whole.
    text = _Text(data, delimiter or _DELIMITERS[0])
    check_shape(lines - 1, text.width)
    columns = text.columns()
    grid = find_grid(text.header, columns, text.line_of, "line", keep_empty_rows)
    cells = {name: grid.take(columns[position]) for name, position in grid.positions.items()}
    counter = as_series(grid.take(columns[0])) if grid.is_counted else None
    return Stored("text", cells, place=grid.place, delimiter=delimiter or ",", counter=counter)


def _in_utf8(data: bytes, encoding: str | None) -> bytes:
    if encoding is None and data.isascii() and b"\0" not in data:
        return data
    text = _guess_text(data) if encoding is None else _decode(data, encoding)
    if text is None or "\0" in text:
        raise InputError(
            f"This is neither text in {encoding or 'UTF-8, UTF-16 or Windows-1252'} nor an Excel, Parquet, SPSS, Stata "
            "or SAS file. Name its encoding with --encoding, or open it in the program that made it and save it as CSV."
        )
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff")).encode(errors="replace")


def _guess_text(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    # The whole file must still decode, but only one character is judged as prose: a table full of
    # symbols looks like noise, for which valid UTF-8 would be passed over.
    decoded = from_bytes(data, steps=1, chunk_size=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is not None and decoded.encoding == "cp1252":
        _check_unmixed(data)
    return None if decoded is None else str(decoded)


def _check_unmixed(data: bytes) -> None:
    """Joined files may each keep their encoding. Windows-1252 does not spell its own letters in UTF-8 by chance."""
    if letter := re.search(rb"[\x80-\xff]", data.decode(errors="ignore").encode("cp1252", errors="ignore")):
        raise InputError(
            f"The file mixes two encodings: some lines have {letter[0].decode('cp1252')!r} in UTF-8, and others are "
            "not UTF-8. Save each part as UTF-8 and join them again or, if all is Windows-1252, give --encoding cp1252."
        )


def _decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} is not text in {encoding}. Give another --encoding.") from None
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {encoding!r}. Give a name such as cp1250, gbk or shift_jis.") from None


def _likeliest_delimiter(data: bytes) -> str | None:
    """The delimiter that most lines use, if any does."""
    sample = b"".join(islice(io.BytesIO(data[:_SAMPLED_BYTES]), SAMPLED_ROWS)).decode(errors="ignore")
    lines = _CELL_WITH_DECIMAL_COMMA.sub(r"\1_", _QUOTED.sub("_", "\n" + sample)).split("\n")
    uses = {delimiter: sum(delimiter in line for line in lines) for delimiter in _DELIMITERS}
    return max(uses, key=uses.__getitem__) if any(uses.values()) else None


class _Text:
    """Delimited text that ends a line, with the header and the width of a row as its first rows show them.

    Arrow reads every cell. It knows no titles, padding or line numbers, so those come from the rows' outlines.
    """

    def __init__(self, data: bytes, delimiter: str) -> None:
        self.data, self.delimiter = data, delimiter
        mark, pad = re.escape(delimiter), "" if delimiter == " " else " *+"
        # Atomic groups, since Python before 3.11.5 matches a group with a possessive quantifier wrongly.
        quoted = r'"[^"]*+(?>(?:""[^"]*+)*)"'
        cell = rf'{pad}(?:{quoted}{pad}|(?!")[^{mark}\n]*+)'
        self._row = re.compile(rf'[^"\n]*+\n|(?>(?:{cell}{mark})*){cell}\n'.encode())
        self._quoted_cell = re.compile(rf"(?<![^{mark}\n]){pad}({quoted}){pad}".encode())
        self.has_quotes = b'"' in data
        if self.has_quotes and not self._quotes_are_regular():
            self.data = b"".join(self._quoted_cell.sub(rb"\1", text) for _, text in self._rows())

        line, outline = find_header(self._outline(*row) for row in self._rows())
        self._body_start = 0
        for start, text in self._rows():
            self._body_start += len(text)
            if start == line:
                self.header = Row(line, [cells[0].as_py() for cells in self._parse(text, len(outline), len(text))])
                break
        filled = islice((row for row, _ in self._body() if not row.is_empty), SAMPLED_ROWS)
        widths, named = Counter(len(row.cells) for row in filled), len(outline)
        self.width = max(widths, key=lambda width: (widths[width], width == named), default=named)

    def line_of(self, row: int) -> int:
        """The line on which a row starts. Only messages need it, so it is found by reading again."""
        return next(islice(self._body(), row, None))[0].line

    def columns(self) -> list[pa.Array]:
        """The body's cells, without padding."""
        if min(self.width, len(self.header.cells)) > 1:
            with suppress(pa.ArrowInvalid):
                block = max(_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN * self.width)
                return self._parse(memoryview(self.data)[self._body_start :], self.width, block)
        even = b"".join(self._even_rows())
        return self._parse(even, self.width, len(even)) if even else [pa.array([], pa.string())] * self.width

    def _parse(self, text: bytes | memoryview, width: int, block: int) -> list[pa.Array]:
        names = [str(position) for position in range(width)]
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=len(text) > _BLOCKS_FOR_THREADS * block, block_size=block
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=self.has_quotes),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ).columns
        # Each is let go as soon as its copy is made.
        return [trimmed(in_one_piece(columns.pop(0))) for _ in names]

    def _quotes_are_regular(self) -> bool:
        """Whether each one opens or closes a cell, or is doubled. Arrow lets one that is left open swallow rows."""
        letters, seen = np.frombuffer(self.data, np.uint8), 0
        may_touch = np.isin(np.arange(256), list(f'"\n{self.delimiter}'.encode()))
        for start in range(0, len(letters), _BLOCK_BYTES):
            quotes = start + np.flatnonzero(letters[start : start + _BLOCK_BYTES] == ord('"'))
            opening, closing = quotes[seen % 2 :: 2], quotes[1 - seen % 2 :: 2]
            if not (may_touch[letters[opening - 1]].all() and may_touch[letters[closing + 1]].all()):
                return False
            seen += len(quotes)
        return seen % 2 == 0

    def _even_rows(self) -> Iterator[bytes]:
        """The body's rows, with each empty one as wide as the rest. Any other of the wrong width is a fault."""
        empty = f'""{self.delimiter * (self.width - 1)}\n'.encode()
        for row, text in self._body():
            if len(row.cells) != self.width and not row.is_empty:
                raise ragged(f"line {row.line}", len(row.cells), f"other rows have {self.width}")
            yield empty if row.is_empty else text

    def _body(self) -> Iterator[tuple[Row, bytes]]:
        """The rows under the header. A blank line is none, except between the values of a single column."""
        for line, text in self._rows():
            if line > self.header.line:
                row = self._outline(line, text)
                if len(self.header.cells) == 1 or len(row.cells) > 1 or not row.is_empty:
                    yield row, text

    def _rows(self) -> Iterator[tuple[int, bytes]]:
        """Each row's first line, and its text."""
        line, start = 1, 0
        while start < len(self.data):
            if not (row := self._row.match(self.data, start)):
                raise InputError(
                    f"Line {line} cannot be split into cells. Close or remove its quotation mark, "
                    "and double any that stands inside a quoted cell."
                )
            yield line, row[0]
            line, start = line + row[0].count(b"\n"), row.end()

    def _outline(self, line: int, text: bytes) -> Row:
        """A row whose quoted cells show only whether they hold anything."""
        if b'"' in text:
            text = self._quoted_cell.sub(lambda cell: b"_" if cell[1][1:-1].strip() else b"", text)
        check_shape(1, text.count(self.delimiter.encode()) + 1)
        return Row(line, text[:-1].decode().split(self.delimiter))
