"""Finding the table in delimited text: its delimiter, its header and its rows."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from gapfit.data.cells import MISSING, is_number
from gapfit.data.writing import unescaped
from gapfit.errors import InputError, listing

ROW_LABEL = "row_id"
"""The name given to a first column that has none."""

# A tie goes to the earlier one, since commas also occur in names and numbers.
_DELIMITERS = "\t;|,"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^\w\n"])"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_CELL_WITH_DECIMAL_COMMA = re.compile(r"(?<![^\t;|\n]) *[<>+-]?[\d.]+,\d+ *(?![^\t;|\n])")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_SAMPLED_ROWS = 100
_TOO_MANY_FOR_CHANCE = 20


@dataclass(frozen=True)
class Grid:
    """A table whose cells are still text."""

    names: list[str]
    cells: np.ndarray
    """Rows x columns."""
    lines: list[int]
    """The line of the file on which each row starts."""
    delimiter: str


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def is_empty(self) -> bool:
        return not any(cell.strip() for cell in self.cells)


def find_grid(text: str) -> Grid:
    """Split text into names and rows, leaving out titles, padding and row numbers."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if declared := _DECLARED_DELIMITER.match(text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = _likeliest_delimiter(text)
    # With no delimiter in use, any that the text lacks keeps each line whole.
    rows = _split(text, delimiter or _DELIMITERS[0])
    start = _header_position(rows)
    header = rows[start]
    body = _data_rows(header, rows[start + 1 :])
    names, cells = _named_columns(header, body)
    lines = [row.line for row in body]
    _check_names(names, cells, header.line)
    _check_rows_are_patients(cells, lines)
    return Grid(names, cells, lines, delimiter or ",")


def _likeliest_delimiter(text: str) -> str | None:
    """The delimiter that most lines use, if any does."""
    sample = _QUOTED.sub("_", "".join(islice(io.StringIO(text), _SAMPLED_ROWS)))
    lines = _CELL_WITH_DECIMAL_COMMA.sub("_", sample).split("\n")
    uses = {delimiter: sum(delimiter in line for line in lines) for delimiter in _DELIMITERS}
    return max(uses, key=uses.__getitem__) if any(uses.values()) else None


def _split(text: str, delimiter: str) -> list[_Row]:
    # Strict parsing refuses a quote left open, which would swallow rows, but also padding after a quote.
    text = re.sub(rf'" +(?={re.escape(delimiter)}|\n|$)', '"', text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(_Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} cannot be split into cells ({error}). Close or remove its quotation mark, "
            "and double any that stands inside a quoted cell."
        ) from None
    return rows


def _header_position(rows: list[_Row]) -> int:
    """The first row that is over half as full as the fullest: titles and notes fill only a cell or two."""
    filled = {}
    for position, row in islice(((p, r) for p, r in enumerate(rows) if not r.is_empty), _SAMPLED_ROWS):
        has_text = [bool(cell.strip()) for cell in row.cells]
        # R and pandas leave the first name blank.
        filled[position] = len(has_text) if all(has_text[1:]) else sum(has_text)
    if not filled:
        raise InputError("The file is empty. Save the table again, with a header and a row per patient.")
    fullest = max(filled.values())
    return next(position for position, count in filled.items() if count > fullest / 2)


def _data_rows(header: _Row, rows: list[_Row]) -> list[_Row]:
    """The rows under the header, all of one width.

    A row of empty cells may be a patient with nothing observed, and dropping it would shift the rest, so
    it stays. Only blank lines go, and a run of empty rows at the end, which is a spreadsheet's padding.
    """
    if len(header.cells) > 1:
        rows = [row for row in rows if len(row.cells) > 1 or not row.is_empty]
    while rows and not rows[-1].cells:
        rows = rows[:-1]
    if not rows:
        raise InputError(f"There are no rows under the header on line {header.line}. Add a row per patient.")
    end = next((end for end in range(len(rows), 0, -1) if not rows[end - 1].is_empty), len(rows))
    if len(rows) - end > 1:
        rows = rows[:end]
    widths = Counter(len(row.cells) for row in rows if not row.is_empty)
    width = max(widths, key=lambda w: (widths[w], w == len(header.cells)), default=len(header.cells))
    for row in rows:
        if len(row.cells) != width and not row.is_empty:
            raise _ragged(row, f"other rows have {width}")
    return [row if len(row.cells) == width else _Row(row.line, [""] * width) for row in rows]


def _ragged(row: _Row, expected: str) -> InputError:
    return InputError(
        f"Line {row.line} has {len(row.cells)} cell{'s' * (len(row.cells) != 1)}, but {expected}. Give every "
        "column a name and every row a cell for each column, and quote any cell that holds the delimiter."
    )


def _named_columns(header: _Row, body: list[_Row]) -> tuple[list[str], np.ndarray]:
    """Pair names with columns, dropping row numbers and columns that have neither name nor value."""
    names = [unescaped(name.strip()) for name in header.cells]
    cells = np.array([row.cells for row in body], dtype=object)
    width = cells.shape[1]

    def has_values(position: int) -> bool:
        return any(cell.strip() for cell in cells[:, position])

    if width == len(names) + 1 and names[0] and _are_row_numbers(cells[:, 0]):
        if names[-1] and not has_values(-1):
            raise InputError(
                f"The rows have one more cell than the header on line {header.line}: either the first is a "
                "row number or the last is spare. Add a name at the start of the header, or at its end."
            )
        names = ["", *names]
    if any(names[width:]) or any(has_values(position) for position in range(len(names), width)):
        raise _ragged(body[0], f"the header on line {header.line} has {len(names)}")
    unnamed = [position for position, name in enumerate(names[:width]) if not name and has_values(position)]
    kept = [position for position, name in enumerate(names) if name]
    _check_header_is_not_data([names[position] for position in kept], cells[:_SAMPLED_ROWS, kept], header.line)
    if unnamed[:1] == [0] and kept:
        unnamed = unnamed[1:]
        if not _counts_the_rows(cells[:, 0]):
            names[0], kept = ROW_LABEL, [0, *kept]
            while names[0] in names[1:]:
                names[0] += "_"
    if unnamed:
        raise InputError(
            f"Column {listing(position + 1 for position in unnamed)} has values but no name on line "
            f"{header.line}. Name it or delete it, and keep the header to one row."
        )
    return [names[position] for position in kept], cells[:, kept]


def _counts_the_rows(cells: np.ndarray) -> bool:
    """Whether a column counts from 0 or 1, and so says nothing. Any other may be the patients' IDs."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    return any(filled == [str(start + row) for row in range(len(filled))] for start in (0, 1))


def _are_row_numbers(cells: np.ndarray) -> bool:
    """Whether a column that the header may have skipped is R's row numbers, and not a measurement."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    if not filled or not all(cell.isdecimal() and len(cell) < 10 for cell in filled):
        return False
    numbers = np.array([int(cell) for cell in filled])
    if len(numbers) >= _TOO_MANY_FOR_CHANCE:
        return len(np.unique(numbers)) == len(numbers)
    return bool((np.diff(numbers) == 1).all() if len(numbers) > 1 else numbers[0] == 1)


def _numeric_columns(cells: np.ndarray) -> list[int]:
    """Positions of the columns whose first values are mostly numbers."""
    values = ([cell for cell in column if cell.strip() not in MISSING] for column in cells[:_SAMPLED_ROWS].T)
    return [position for position, seen in enumerate(values) if sum(map(is_number, seen)) > len(seen) / 2]


def _check_header_is_not_data(names: list[str], cells: np.ndarray, line: int) -> None:
    numeric = [names[position] for position in _numeric_columns(cells)]
    if sum(map(is_number, numeric)) > sum(name not in MISSING for name in numeric) / 2:
        raise InputError(
            f"There is no header: line {line} holds values ({listing(names, 4)}). Add a first line that "
            "names the columns. If these are the names, start each with a letter."
        )


def _check_names(names: list[str], cells: np.ndarray, line: int) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {listing(repeated)} on line {line}. Give each its own name.")
    if len(names) > 1 and all((column == name).any() for name, column in zip(names, cells.T, strict=True)):
        raise InputError(
            f"Every name on line {line} occurs again as a value. If there is no header, add one; "
            "if files were joined, delete the repeated headers."
        )


def _check_rows_are_patients(cells: np.ndarray, lines: list[int]) -> None:
    filled = (row for row in range(len(cells) - 1, 0, -1) if any(cell.strip() for cell in cells[row]))
    if (last := next(filled, None)) is None:
        return
    first = [cell.strip() for cell in cells[0, _numeric_columns(cells[1:])] if cell.strip() not in MISSING]
    if len(first) > 1 and not any(is_number(cell.lstrip("<>=")) for cell in first):
        raise InputError(
            f"Line {lines[0]} holds text ({listing(first, 4)}) above columns of numbers, like units or a "
            "second header. Keep the header to one row."
        )
    position, label = next((position, cell) for position, cell in enumerate(cells[last]) if cell.strip())
    if _SUMMARY.fullmatch(label.strip()) and label not in cells[:last, position]:
        raise InputError(f"Line {lines[last]} starts with {label!r}: a summary, not a patient. Delete it.")
