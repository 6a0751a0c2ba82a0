"""Finding the table among the cells of a text file or a sheet: its header, its columns and its rows."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.cells import letters_of, tidy
from gapfit.data.gap_marks import MISSING
from gapfit.data.notation import is_number
from gapfit.data.stored import Place
from gapfit.errors import InputError, counted, listing

ROW_LABEL = "row_id"
"""The name given to a first column that has none."""
SAMPLED_ROWS = 100

_SUMMARY = re.compile(
    r"(?i)((grand )?(totals?|sum|mean|median|average|avg)|(standard|st|std)[. ]*dev(iation)?|mittelwert|summe|moyenne)"
    r"[.: ]*([(±/].*|\+/?-.*)?"
)
_SHORT_SUMMARY = re.compile(r"(?i)(s\.?d|se|sem|std|iqr|min(imum)?|max(imum)?|range|variance|count|n|%)[.: ]*")
"""These are also names and categories, so they need other evidence."""
_FOOT_ROWS = 10
_TOO_MANY_FOR_CHANCE = 20
_WORDS_IN_A_NOTE = 3


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def is_empty(self) -> bool:
        return not "".join(self.cells).strip()


@dataclass(frozen=True, eq=False)
class Grid:
    """Which of the columns and rows under a header make up the table."""

    positions: dict[str, int]
    rows: np.ndarray
    place: Place
    is_counted: bool
    """Whether the first column was left out because it has no name and only counts the rows."""

    def take(self, column: Any) -> Any:
        return column if len(column) == len(self.rows) else column.take(self.rows)


def find_header(rows: Iterable[Row]) -> Row:
    """The first row that is over half as full as the fullest: titles and notes fill only a cell or two."""
    filled = []
    for row in islice((row for row in rows if not row.is_empty), SAMPLED_ROWS):
        has_text = list(map(bool, map(str.strip, row.cells)))
        # R and pandas leave the first name blank.
        filled.append((row, len(has_text) if all(has_text[1:]) else sum(has_text)))
    if not filled:
        raise InputError("The file is empty. Save the table again, with a header and a row per patient.")
    fullest = max(count for _, count in filled)
    return next(row for row, count in filled if count > fullest / 2)


def find_grid(
    header: Row, columns: Sequence[pa.Array], line_of: Callable[[int], int], unit: str, keep_empty_rows: bool
) -> Grid:
    """Pair the header with the trimmed text under it, leaving out padding and row numbers.

    `line_of` gives a row's number in the file, where it is called a `unit`.
    """
    heading = f"{unit} {header.line}"
    filled, used = np.zeros(len(columns[0]), dtype=bool), []
    fullest = 0
    for column in columns:
        letters, starts = letters_of(column)
        used.append(len(letters) > 0)
        if fullest < len(filled):
            has_text = starts[1:] > starts[:-1]
            filled |= has_text
            fullest = max(fullest, int(np.count_nonzero(has_text)))
    # A patient would have something in a column that all the others fill, such as the ID.
    could_be_patients = fullest < filled.sum() or len(header.cells) == 1
    rows = _patient_rows(filled, keep_empty_rows or could_be_patients)
    if not len(rows):
        raise InputError(f"There are no rows under the header on {heading}. Add a row per patient.")

    def place(row: int) -> str:
        return f"{unit} {line_of(int(rows[row]))}"

    @cache
    def sample(position: int) -> list[str]:
        return columns[position].take(rows[: SAMPLED_ROWS + 1]).to_pylist()

    names = _aligned_names(header, columns[0], used, heading, place)
    kept = [position for position, name in enumerate(names) if name]
    _check_header_is_not_data([names[j] for j in kept], map(sample, kept), heading)
    unnamed = [position for position, name in enumerate(names) if not name and used[position]]
    if unnamed[:1] == [0] and kept:
        unnamed = unnamed[1:]
        if not counts_the_rows(columns[0]):
            names[0], kept = row_label(names), [0, *kept]
    if unnamed:
        raise InputError(
            f"Column {listing(position + 1 for position in unnamed)} has values but no name on {heading}. "
            "Name it or delete it, and keep the header to one row."
        )
    check_unique([names[j] for j in kept], f" on {heading}")
    # Text above numbers is a name, whatever the other columns hold.
    is_named = any(names[j] not in MISSING and _mostly_numbers(sample(j)) for j in kept)
    most_recur = not is_named and sum(names[j] in sample(j) for j in kept) > len(kept) / 2
    if len(kept) > 1 and (most_recur or all(pc.index(columns[j], names[j]).as_py() >= 0 for j in kept)):
        raise InputError(
            f"The names on {heading} occur again as values. If there is no header, add one; "
            "if files were joined, delete the repeated headers."
        )
    if filled.sum() > 1:
        _check_first_row(map(sample, kept), place)
        foot = np.flatnonzero(filled)[-_FOOT_ROWS:].tolist()
        _check_foot([columns[j] for j in kept], foot, lambda row: f"{unit} {line_of(row)}".capitalize())
    if skipped := len(filled) - len(rows):
        logging.getLogger("gapfit").info("Skipped %s.", counted(skipped, "empty row"))
    return Grid({names[j]: j for j in kept}, rows, place, is_counted=used[0] and 0 not in kept)


def _patient_rows(filled: np.ndarray, keep_empty: bool) -> np.ndarray:
    """Where empty rows are kept, a run of them at the end still goes: it is a spreadsheet's padding."""
    rows = np.flatnonzero(filled)
    if not keep_empty:
        return rows
    return np.arange(rows[-1] + 1 if len(rows) and len(filled) - rows[-1] > 2 else len(filled))


def ragged(place: str, cells: int, expected: str) -> InputError:
    return InputError(
        f"{place.capitalize()} has {counted(cells, 'cell')}, but {expected}. Give every "
        "column a name and every row a cell for each column, and quote any cell that holds the delimiter."
    )


def _aligned_names(header: Row, first: pa.Array, used: list[bool], heading: str, place: Place) -> list[str]:
    """A name, perhaps empty, for each column."""
    names, width = [tidy(name) for name in header.cells], len(used)
    if width == len(names) + 1 and names[0] and _are_row_numbers(first):
        if names[-1] and not used[-1]:
            raise InputError(
                f"The rows have one more cell than the header on {heading}: either the first is a "
                "row number or the last is spare. Add a name at the start of the header, or at its end."
            )
        names = ["", *names]
    if any(names[width:]) or any(used[len(names) :]):
        raise ragged(place(0), width, f"the header on {heading} has {len(names)}")
    return names[:width]


def row_label(names: Sequence[str]) -> str:
    """A name for the unnamed first column that none of the others has."""
    name = ROW_LABEL
    while name in names:
        name += "_"
    return name


def _whole_numbers(cells: pa.Array) -> np.ndarray | None:
    filled = cells.filter(pc.not_equal(cells, ""))
    are_whole = pc.all(pc.match_substring_regex(filled, r"^(0|[1-9]\d{0,8})$")).as_py()
    return filled.cast(pa.int64()).to_numpy() if are_whole else None


def counts_the_rows(cells: pa.Array) -> bool:
    """Whether a column of text counts from 0 or 1, and so says nothing. Any other may be the patients' IDs."""
    numbers = _whole_numbers(cells)
    return numbers is not None and bool(numbers[0] <= 1 and (np.diff(numbers) == 1).all())


def _are_row_numbers(cells: pa.Array) -> bool:
    """Whether a column that the header may have skipped is R's row numbers, and not a measurement."""
    if (numbers := _whole_numbers(cells)) is None:
        return False
    if len(numbers) >= _TOO_MANY_FOR_CHANCE:
        return len(np.unique(numbers)) == len(numbers)
    return bool((np.diff(numbers) == 1).all() if len(numbers) > 1 else numbers[0] == 1)


def _mostly_numbers(cells: list[str]) -> bool:
    seen = [cell for cell in cells if cell not in MISSING]
    return sum(map(is_number, seen)) > len(seen) / 2


def _check_header_is_not_data(names: list[str], sample: Iterable[list[str]], heading: str) -> None:
    if not any(map(is_number, names)):
        return
    numeric = [name for name, cells in zip(names, sample, strict=True) if _mostly_numbers(cells)]
    if sum(map(is_number, numeric)) > sum(name not in MISSING for name in numeric) / 2:
        raise InputError(
            f"There is no header: {heading} holds values ({listing(names, 4)}). Add a first line that "
            "names the columns. If these are the names, start each with a letter."
        )


def check_unique(names: Sequence[str], where: str = "") -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        places = [position + 1 for position, name in enumerate(names) if name == repeated[0]]
        raise InputError(
            f"More than one column is named {listing(repeated)}{where} (columns {listing(places)}). "
            "Give each its own name."
        )


def _check_first_row(sample: Iterable[list[str]], place: Place) -> None:
    first = []
    for cells in sample:
        if cells[0] not in MISSING and _mostly_numbers(cells[1:]):
            if is_number(cells[0].lstrip("<>=")):
                return
            first.append(cells[0])
    if len(first) > 1:
        raise InputError(
            f"{place(0).capitalize()} holds text ({listing(first, 4)}) above columns of numbers, like units or a "
            "second header. Keep the header to one row."
        )


def _check_foot(columns: list[pa.Array], foot: list[int], place: Place) -> None:
    """Refuse a footnote, or a row of totals or the like, among the last filled rows."""
    label = columns[0][foot[-1]].as_py()
    is_phrase = len(label.split()) >= _WORDS_IN_A_NOTE
    if is_phrase and len(columns) > 1 and not any(column[foot[-1]].as_py() for column in columns[1:]):
        earlier = columns[0][: min(foot[-1], SAMPLED_ROWS)].to_pylist()
        if sum(" " in cell for cell in earlier) < len(earlier) / 2:
            raise InputError(f"{place(foot[-1])} holds only {label!r}: a footnote, not a patient. Delete it.")
    found = []
    for row in foot:
        column = next((column for column in columns if column[row].as_py()), columns[0])
        label = column[row].as_py()
        if (_SUMMARY.fullmatch(label) or _SHORT_SUMMARY.fullmatch(label)) and pc.equal(column, label).true_count == 1:
            found.append((row, label, column))
    for row, label, column in found:
        is_plain = _SUMMARY.fullmatch(label) and (row == foot[-1] or len(found) > 1)
        if is_plain or _mostly_numbers(column[: min(row, SAMPLED_ROWS)].to_pylist()):
            raise InputError(
                f"{place(row)} starts with {label!r}: a summary, not a patient. Delete it, and any others like it."
            )
