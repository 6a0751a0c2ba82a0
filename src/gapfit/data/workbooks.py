"""Excel workbooks, read with calamine: which sheet holds the data, and its cells."""

import io
import logging
import re
import zipfile
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gapfit.data.cells import spell
from gapfit.data.grid import SAMPLED_ROWS, Row, find_grid, find_header
from gapfit.data.labels import find_columns
from gapfit.data.limits import check_shape, check_unpacked
from gapfit.data.notation import is_number
from gapfit.data.stored import Stored, parsing
from gapfit.errors import InputError, listing, suggestion

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s(?:[^>]*\s)?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_SMALL_SHEET = 2_000_000
_MOST_CELLS_PER_VALUE = 50


def read_workbook(data: bytes, sheet: str | int | None, keep_empty_rows: bool) -> Stored:
    from python_calamine import CalamineWorkbook

    with parsing("Excel"):
        if data.startswith(b"PK"):
            _check_size(data)
        chosen = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), sheet)
        cells = np.array(chosen.to_python(), dtype=object)
    top, left = chosen.start or (0, 0)
    for (first, column), (last, other) in chosen.merged_cell_ranges if cells.size else []:
        # A value merged down over several patients is each one's, though only the first cell holds it.
        if column == other and 0 <= first - top < len(cells) and 0 <= column - left < cells.shape[1]:
            cells[first - top : last - top + 1, column - left] = cells[first - top, column - left]
    header = find_header(Row(line, [spell(cell) for cell in row]) for line, row in enumerate(cells, top + 1))
    body = cells[header.line - top :]
    text = [pa.array(list(map(spell, column.tolist())), pa.string()) for column in body.T]
    grid = find_grid(header, text, lambda row: header.line + 1 + row, "row", keep_empty_rows)
    body[body == ""] = None
    columns = {name: pd.Series(grid.take(body[:, j]), dtype=object) for name, j in grid.positions.items()}
    return Stored("Excel", columns, place=grid.place)


def _check_size(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("This is a zip archive, but no .xlsx workbook. Unpack it, or save it as .xlsx or CSV.")
        check_unpacked(sum(part.file_size for part in archive.infolist()), len(data))
        for part in archive.infolist():
            # Reading to the end also proves that the part is no larger than it says.
            with archive.open(part) as content:
                _check_cells(content)


def _check_cells(xml: IO[bytes]) -> None:
    """calamine sets aside memory for the whole rectangle around a sheet's values, and aborts if there is none."""
    values, rows, letters, rest = 0, set(), set(), b""
    while block := xml.read(1 << 22):
        whole, _, rest = (rest[-1000:] + block).rpartition(b">")
        whole += b">"
        if b"</f>" in whole and (formula := _UNCALCULATED.search(whole)):
            raise InputError(
                f"Cell {formula[1].decode()} of a sheet holds a formula that was never calculated, and would be "
                "read as missing. Open the workbook in a spreadsheet and save it."
            )
        found = _FILLED_CELL.findall(whole)
        values += len(found)
        letters |= {column for column, _ in found}
        rows |= {row for _, row in found}
    if not values:
        return
    height, last = max(map(int, rows)), max(letters, key=lambda column: (len(column), column))
    width = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(last)))
    if height * width > max(_SMALL_SHEET, _MOST_CELLS_PER_VALUE * values):
        raise InputError(
            f"A sheet reaches to column {last.decode()} and row {height:,}, but holds only {values:,} values. "
            "Delete the stray cells far from the table."
        )
    check_shape(height, width)


def _choose_sheet(workbook: Any, wanted: str | int | None) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        (position,) = find_columns([str(wanted)], names)
        if position is None and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            position = int(wanted) - 1
        if position is None:
            raise InputError(f"The workbook has no sheet {wanted!r}. {suggestion(wanted, names)}")
        return workbook.get_sheet_by_name(names[position], load_merged_cells=True)
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    shown = [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in visible]
    filled = [sheet for sheet in shown if sheet.start is not None]
    tables = [sheet for sheet in filled if _could_be_the_data(sheet)] or filled or shown[:1]
    if len(tables) != 1:
        sizes = ", ".join(f"{sheet.name!r} ({sheet.height:,} rows)" for sheet in tables) or listing(names)
        raise InputError(f"Several sheets could be the data: {sizes}. Name one with --sheet (in Python, sheet=...).")
    if len(filled) > 1:
        logging.getLogger("gapfit").info("Reading sheet %r, the only one that holds a table.", tables[0].name)
    return tables[0]


def _could_be_the_data(sheet: Any) -> bool:
    """Notes and lists of variables are a few narrow rows of text."""
    rows = [[text for text in map(spell, row) if text] for row in sheet.to_python(nrows=SAMPLED_ROWS)]
    wide = [row for row in rows if len(row) > 1]
    has_numbers = sum(any(map(is_number, row)) for row in wide) > (len(wide) - 1) / 2
    return sheet.height > SAMPLED_ROWS or (len(wide) > 1 and (has_numbers or max(map(len, wide)) > 3))
