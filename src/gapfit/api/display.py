"""How a result shows in a notebook: its report's sentences and main tables, and any of its figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from gapfit.errors import InputError, suggestion
from gapfit.report.page import Drawings, render
from gapfit.report.raster import to_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 40


class Shown(NamedTuple):
    sentences: Sequence[str]
    tables: Mapping[str, pd.DataFrame]
    """The few that are worth seeing at once, by their captions. Empty ones are passed over."""


class Displayed:
    """Gives a result its tables in a notebook, and `plot`."""

    def _shown(self) -> Shown:
        raise NotImplementedError

    def _drawings(self) -> Drawings:
        raise NotImplementedError

    @property
    def figures(self) -> list[str]:
        """The names that `plot` takes, which are those of the report's files in figures/."""
        return [name for name, draw in self._drawings().items() if draw]

    def plot(self, name: str | None = None) -> Figure:
        """One of the report's `figures`, by default the first, as a new matplotlib figure."""
        drawings = {key: draw for key, draw in self._drawings().items() if draw}
        if not drawings:
            raise InputError("This result has nothing to draw. See its tables instead.")
        if name is not None and name not in drawings:
            raise InputError(f"This result has no figure {name!r}. {suggestion(name, drawings)}")
        return to_figure(drawings[name or next(iter(drawings))])

    def _repr_html_(self) -> str:
        sentences, tables = self._shown()
        shown = [(caption, _as_html(table), len(table)) for caption, table in tables.items() if len(table)]
        return render("notebook.html", sentences=sentences, tables=shown, most=_MOST_ROWS, names=self.figures)


def _as_html(table: pd.DataFrame) -> str:
    def number(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:z.4g}"

    return table.head(_MOST_ROWS).to_html(index=False, border=0, float_format=number, na_rep="\N{EN DASH}")
