"""Excel workbooks in which text is stored as text, so that none of it is a formula or a link."""

import datetime
import io
import math
import os
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import pandas as pd

from gapfit.data.cells import spell
from gapfit.data.writing import write_atomically
from gapfit.errors import InputError

MOST_SHEET_ROWS, MOST_SHEET_COLUMNS = 1_048_575, 16_384

_LONGEST_TEXT = 32_767
_LONGEST_TITLE = 31
_FIRST_DAY = datetime.date(1900, 3, 1)
_SHOWN = {datetime.date: "yyyy-mm-dd", datetime.datetime: "yyyy-mm-dd hh:mm:ss", datetime.time: "hh:mm:ss"}


class _Exact(float):
    """XlsxWriter keeps 16 digits of a number, where a float can need 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).removesuffix(".0")


def write_workbook(tables: Mapping[str, pd.DataFrame], path: str | os.PathLike[str]) -> None:
    """A sheet for each table, and further ones if it is too long. The same tables give the same bytes."""
    import xlsxwriter

    file, titles = io.BytesIO(), set[str]()
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as workbook:
        workbook.set_properties({"created": datetime.datetime(2000, 1, 1)})
        formats = {kind: workbook.add_format({"num_format": code}) for kind, code in _SHOWN.items()}
        bold = workbook.add_format({"bold": True})
        for name, table in tables.items():
            for start in range(0, max(len(table), 1), MOST_SHEET_ROWS):
                sheet = workbook.add_worksheet(_free_title(name, titles))
                sheet.set_row(0, None, bold)
                _fill(sheet, table.iloc[start : start + MOST_SHEET_ROWS], formats)
    write_atomically(path, file.getvalue())


def _free_title(name: str, taken: set[str]) -> str:
    stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "_", name) or "table"
    title, number = stem[:_LONGEST_TITLE], 1
    while title.lower() in taken | {"history"}:
        number += 1
        title = f"{stem[: _LONGEST_TITLE - len(str(number)) - 1]} {number}"
    taken.add(title.lower())
    return title


def _fill(sheet: Any, table: pd.DataFrame, formats: dict[type, Any]) -> None:
    names = [str(name) for name in table.columns]
    columns = [cells.astype(object).where(cells.notna(), None).tolist() for _, cells in table.items()]
    sheet.freeze_panes(1, 0)
    for position, (name, cells) in enumerate(zip(names, columns, strict=True)):
        lengths = [len(spell(cell)) for cell in [name, *cells[:100]] if not isinstance(cell, float)]
        sheet.set_column(position, position, min(max(9, *lengths) + 2, 50))
        _write_cell(sheet, 0, position, name, formats)
    for row, cells in enumerate(zip(*columns, strict=True), 1):
        for position, cell in enumerate(cells):
            if isinstance(cell, str) and len(cell) > _LONGEST_TEXT:
                raise InputError(
                    f"Column {names[position]!r} has a text of {len(cell):,} characters in data row {row}, "
                    f"and Excel holds {_LONGEST_TEXT:,}. Write CSV or Parquet."
                )
            if cell is not None:
                _write_cell(sheet, row, position, cell, formats)


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: dict[type, Any]) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, float | Real) and math.isfinite(cell) and float(cell) == cell:
        sheet.write_number(row, column, _Exact(cell))
    elif isinstance(cell, datetime.datetime) and cell.tzinfo is None and cell.date() >= _FIRST_DAY:
        kind = datetime.date if cell.time() == datetime.time() else datetime.datetime
        sheet.write_datetime(row, column, cell, formats[kind])
    elif type(cell) is datetime.time or (type(cell) is datetime.date and cell >= _FIRST_DAY):
        sheet.write_datetime(row, column, cell, formats[type(cell)])
    elif (text := cell if isinstance(cell, str) else spell(cell)).startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and leave it unescaped.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    elif text:
        sheet.write_string(row, column, text)
