"""From templates, tables and figures to the files of a report."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import accumulate, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gapfit.analysis.printed import fixed, percent
from gapfit.data.workbook_writing import write_workbook
from gapfit.data.writing import write_atomically, write_csv
from gapfit.errors import counted
from gapfit.report.canvas import report_style, short_label, svg_of
from gapfit.report.raster import png_of
from gapfit.workers import in_workers, lent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawings = Mapping[str, "Callable[[], Figure] | None"]
"""How to draw each figure, by name; None where this cohort gives it nothing to show.

A drawing may be sent to a worker, so it should hold its own tables and not the whole analysis.
"""

MOST_ROWS = 20
"""How many of a cohort's columns a figure shows. The tables hold them all."""

_LONGEST_CELL = 30_000


class _Rows:
    """Each table as rows, made when a template asks, since many are only saved."""

    def __init__(self, tables: Mapping[str, pd.DataFrame]) -> None:
        self._rows = cache(lambda name: tables[name].to_dict("records"))

    def __getitem__(self, name: str) -> list[dict[str, Any]]:
        return self._rows(name)


def write_report(
    folder: str | os.PathLike[str],
    template: str,
    tables: Mapping[str, pd.DataFrame],
    drawings: Drawings,
    **context: Any,
) -> Path:
    """Write tables/, tables.xlsx, figures/ and report.html, and return the last. Templates get each table as rows."""
    folder = Path(folder)
    figures, wanted = {}, [(name, draw) for name, draw in drawings.items() if draw]
    with in_workers(_images, wanted, lent.get()) as drawn:
        for name, table in tables.items():
            write_csv(table, folder / "tables" / f"{name}.csv")
        sheets = {name: _for_excel(table) for name, table in tables.items() if len(table)}
        write_workbook(sheets, folder / "tables.xlsx")
        for name, svg, png in drawn:
            write_atomically(folder / "figures" / f"{name}.svg", svg)
            write_atomically(folder / "figures" / f"{name}.png", png)
            figures[name] = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    for name, suffix in product(drawings.keys() - figures.keys(), ("svg", "png")):
        # One left by an earlier run would pass for this run's.
        (folder / "figures" / f"{name}.{suffix}").unlink(missing_ok=True)
    page = folder / "report.html"
    write_atomically(page, render(template, tables=_Rows(tables), figures=figures, **context).encode())
    return page


def _images(name: str, draw: Callable[[], Figure]) -> tuple[str, bytes, bytes]:
    with report_style():
        figure = draw()
        return name, svg_of(figure), png_of(figure)


def _for_excel(table: pd.DataFrame) -> pd.DataFrame:
    """A list of thousands of columns overflows a cell, which must not cost the report. The CSV file has it whole."""

    def cut(cell: object) -> object:
        return f"{cell[:_LONGEST_CELL]}…" if isinstance(cell, str) and len(cell) > _LONGEST_CELL else cell

    return table.apply(lambda cells: cells.astype(object).map(cut) if cells.dtype.kind == "O" else cells)


def render(template: str, figures: Mapping[str, str] | None = None, **context: Any) -> str:
    """A template as HTML, with all text escaped."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("gapfit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"fixed": fixed, "percent": percent, "counted": counted}
    environment.filters |= {"short": short_label, "first_few": first_few}
    environment.globals |= {"figures": figures or {}, "most_rows": MOST_ROWS}
    return environment.get_template(template).render(**context)


def first_few(names: Sequence[object], letters: int) -> Sequence[object]:
    """The names that fit in about this many letters once shortened and spaced, and at least one."""
    used = accumulate(len(short_label(name)) + 3 for name in names)
    return names[: max(1, sum(total <= letters for total in used))]
