"""Accuracy by column, observed against imputed values, and the traces of chains."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gapfit.report import canvas
from gapfit.report.canvas import BLUE, GREY, ORANGE, PALE_BLUE
from gapfit.report.multiples import Multiples, Panels, Row, column, grouped
from gapfit.report.page import MOST_ROWS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 24
_MOST_TRACED, _MOST_CHAINS = 6, 10
_LOWEST_SCORE = -0.5
_OBSERVED = "#9cc7e4"


def accuracy(table: pd.DataFrame) -> Figure:
    shown = table[:MOST_ROWS]
    figure, axes = canvas.row_axes(shown["column"].tolist(), "Score: 0 is the mean or mode, 1 is exact", top=0.1)
    rows, poor = np.arange(len(shown)), (shown["verdict"] == "poor").to_numpy()
    score, lowest, highest = (shown[name].clip(lower=_LOWEST_SCORE) for name in ("score", "lowest", "highest"))
    axes.axvline(0, **canvas.GUIDE)
    axes.hlines(rows, lowest, highest, color=PALE_BLUE, linewidth=5)
    axes.plot(score[~poor], rows[~poor], "o", color=BLUE)
    axes.plot(score[poor], rows[poor], "s", color=ORANGE)
    axes.set_xlim(min(lowest.min(), 0) - 0.04, 1.02)
    return figure


def distributions(table: pd.DataFrame) -> Figure:
    columns = list(grouped(table, "column").items())[:MOST_PANELS]
    legend: dict[str, Row] = {"Observed": {"color": _OBSERVED, "linewidth": 7}, "Imputed": {"color": ORANGE}}
    panels: Panels = {(str(name),): rows for (name,), rows in columns}
    made = Multiples(panels, y_label="Share of cells", height=1.1, below=0.42, legend=legend)
    for axes, rows in made.each():
        if pd.isna(rows[0]["level"]):
            edges = [*column(rows, "low"), rows[-1]["high"]]
            axes.stairs(np.nan_to_num(column(rows, "observed")), edges, fill=True, color=_OBSERVED)
            axes.stairs(column(rows, "imputed"), edges, color=ORANGE, linewidth=1.5)
            axes.locator_params(axis="x", integer=rows[0]["high"] - rows[0]["low"] >= 1)
        else:
            _levels(axes, rows, made.slot - 0.8)
        canvas.as_percent([axes.yaxis])
    return made.figure


def _levels(axes: Axes, rows: list[Row], inches: float) -> None:
    places = np.arange(len(rows))
    axes.bar(places, np.nan_to_num(column(rows, "observed")), 0.7, color=_OBSERVED)
    axes.bar(places, column(rows, "imputed"), 0.7, fill=False, edgecolor=ORANGE, linewidth=1.5)
    # On two lines, a label has the room of two bars.
    staggered = max(canvas.inches_wide(row["level"]) for row in rows) > inches / len(rows)
    letters = max(3, (1 + staggered) * inches / len(rows) / canvas.inches_wide("a") - 1)
    labels = ["\n" * (staggered * (k % 2)) + canvas.short_label(row["level"], letters) for k, row in enumerate(rows)]
    axes.set_xticks(places, labels, color=GREY)


def traces(table: pd.DataFrame, r_hat: pd.DataFrame) -> Figure:
    """Two panels, of the mean and the SD, for each of the least settled columns."""
    by_column, drawn = grouped(table[table["chain"] <= _MOST_CHAINS], "column"), []
    panels: dict[tuple[str, ...], list[Row]] = {}
    for row in r_hat[:_MOST_TRACED].to_dict("records"):
        for name, label in [("mean", "mean"), ("sd", "SD")]:
            settling = row[f"r_hat_{name}"]
            title = label if math.isnan(settling) else f"{label}, R-hat {settling:.2f}"
            panels[str(row["column"]), title] = by_column[(row["column"],)]
            drawn.append(name)
    made = Multiples(panels, x_label="Sweep", height=0.9, left=0.7)
    for (axes, rows), name in zip(made.each(), drawn, strict=True):
        for chain in grouped(rows, "chain").values():
            axes.plot(column(chain, "sweep"), column(chain, name), color=BLUE, linewidth=0.9, alpha=0.6)
        axes.locator_params(axis="x", integer=True)
        axes.ticklabel_format(axis="y", useOffset=False)
    return made.figure
