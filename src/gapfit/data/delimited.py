"""CSV and its relatives: from bytes to a header and columns of text."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gapfit.data.cells import as_series
from gapfit.data.grid import SAMPLED_ROWS, Row, find_grid, find_header, ragged
from gapfit.data.limits import MOST_COLUMNS, check_shape
from gapfit.data.stored import Stored
from gapfit.errors import InputError

# A tie goes to the earlier one, since commas also occur in names and numbers.
_DELIMITERS = "\t;|,"
_DECLARED_DELIMITER = re.compile(rb'"?sep=([^\w\n"\x80-\xff])"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_CELL_WITH_DECIMAL_COMMA = re.compile(r"(?<![^\t;|\n]) *[<>+-]?[\d.]+,\d+ *(?![^\t;|\n])")
_SAMPLED_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 24
_BLOCK_CELLS = 200_000


def read_delimited(data: bytes, encoding: str | None, keep_empty_rows: bool) -> Stored:
    data = _in_utf8(data, encoding)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.endswith(b"\n\n"):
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
    columns = text.regular_columns() or text.columns()
    grid = find_grid(text.header, columns, text.line_of, "line", keep_empty_rows)
    cells = {name: as_series(grid.take(columns[position])) for name, position in grid.positions.items()}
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
    return None if decoded is None else str(decoded)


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
    lines = _CELL_WITH_DECIMAL_COMMA.sub("_", _QUOTED.sub("_", sample)).split("\n")
    uses = {delimiter: sum(delimiter in line for line in lines) for delimiter in _DELIMITERS}
    return max(uses, key=uses.__getitem__) if any(uses.values()) else None


class _Text:
    """Delimited text, with the header and the width of a row as its first rows show them."""

    def __init__(self, data: bytes, delimiter: str) -> None:
        self.data, self.delimiter = data, delimiter
        self.header = find_header(self._rows())
        filled = islice((row for row in self._body() if not row.is_empty), SAMPLED_ROWS)
        widths, named = Counter(len(row.cells) for row in filled), len(self.header.cells)
        self.width = max(widths, key=lambda width: (widths[width], width == named), default=named)

    def line_of(self, row: int) -> int:
        """The line on which a row starts. Only messages need it, so it is found by reading again."""
        return next(islice(self._body(), row, None)).line

    def columns(self) -> list[pa.Array]:
        """The body's cells, row by row. This forgives padding, and names the line of any fault."""
        rows, blocks = self._body(), []
        while block := list(islice(rows, _BLOCK_CELLS // self.width)):
            for row in block:
                if len(row.cells) != self.width and not row.is_empty:
                    raise ragged(f"line {row.line}", len(row.cells), f"other rows have {self.width}")
            cells = chain.from_iterable(r.cells if len(r.cells) == self.width else [""] * self.width for r in block)
            flat = pa.array(list(cells), pa.string())
            blocks.append([flat[position :: self.width] for position in range(self.width)])
        return [_trimmed(pa.chunked_array([b[j] for b in blocks], pa.string())) for j in range(self.width)]

    def regular_columns(self) -> list[pa.Array] | None:
        """The same cells several times faster, if each row is as wide as the rest and each quote is in its place."""
        first = next(self._body(), None)
        if first is None or len(self.header.cells) == 1 or self.width == 1:
            return None
        start = sum(map(len, islice(io.BytesIO(self.data), first.line - 1)))
        body, has_quotes = pa.py_buffer(self.data)[start:], self.data.find(b'"', start) >= 0
        if has_quotes and not self._quotes_are_regular(body):
            return None
        names = [str(position) for position in range(self.width)]
        try:
            columns = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=has_quotes),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            ).columns
        except pa.ArrowInvalid:
            return None
        # Each is let go as soon as its copy is made.
        return [_trimmed(columns.pop(0)) for _ in names]

    def _quotes_are_regular(self, body: pa.Buffer) -> bool:
        """Arrow would let a quote that is left open swallow the rows after it."""
        ends = rf"\x{ord(self.delimiter):02x}\n"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}]*)'
        whole = pa.Array.from_buffers(pa.binary(), 1, [None, pa.array([0, len(body)], pa.int32()).buffers()[1], body])
        return pc.match_substring_regex(whole, rf"^(?:{cell}[{ends}])*{cell}$")[0].as_py()

    def _body(self) -> Iterator[Row]:
        """The rows under the header. A blank line is none, except between the values of a single column."""
        blanks: list[int] = []
        for row in self._rows():
            if row.line <= self.header.line:
                continue
            if len(self.header.cells) > 1:
                if len(row.cells) > 1 or not row.is_empty:
                    yield row
            elif row.cells:
                yield from (Row(line, []) for line in blanks)
                yield row
                blanks.clear()
            else:
                blanks.append(row.line)

    def _rows(self) -> Iterator[Row]:
        reader = csv.reader(self._lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"Line {line} cannot be split into cells ({error}). Close or remove its quotation mark, "
                "and double any that stands inside a quoted cell."
            ) from None

    def _lines(self) -> Iterator[str]:
        # Strict parsing refuses a quote left open, which would swallow rows, but also padding after a quote.
        padding = re.compile(rf'" +(?={re.escape(self.delimiter)}|$)')
        for line in map(bytes.decode, io.BytesIO(self.data)):
            if len(line) >= MOST_COLUMNS:
                check_shape(1, _QUOTED.sub("", line).count(self.delimiter) + 1)
            yield padding.sub('"', line) if '" ' in line else line


def _trimmed(column: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim_whitespace(column.combine_chunks())
