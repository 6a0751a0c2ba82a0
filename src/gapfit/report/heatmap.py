"""A study's cell means as a coloured table: strategies down, under their learner, and conditions across."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gapfit.analysis.printed import fixed
from gapfit.metrics import Metric
from gapfit.report.canvas import BLUE, GREY, ORANGE, inches_wide, short_label
from gapfit.report.multiples import PAGE, Multiples, Row, column, grouped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CELL_WIDTH, _CELL_HEIGHT = 0.4, 0.2
_DEEPEST = 0.7
"""Of the full colour, so that dark numbers can be read on every cell."""


def heatmap(cells: pd.DataFrame, metric: Metric | None = None, decimals: int = 3) -> Figure:
    """Darker is better within a cohort, or higher if no metric is given; an ideal that lies mid-scale is white."""
    panels = grouped(cells, "cohort")
    conditions = list(grouped(cells, "mechanism", "rate"))
    left = 0.25 + max(map(inches_wide, set(cells["strategy"])))
    lines = max(len(grouped(rows, "learner")) + len(grouped(rows, "learner", "strategy")) for rows in panels.values())
    fits_half = left + _CELL_WIDTH * len(conditions) + 0.2 < PAGE / 2
    made = Multiples(panels, height=_CELL_HEIGHT * lines, left=left, below=0.42, most_columns=1 + fits_half)
    # Numbers shrink with their cells, down to what can still be read.
    size = min(8.0, 8 * (made.slot - left - 0.2) / len(conditions) / _CELL_WIDTH)
    for axes, rows in made.each():
        axes.set_axis_off()
        means = np.full((lines, len(conditions)), np.nan)
        line = 0
        for (learner,), own in grouped(rows, "learner").items():
            axes.text(0, line + 0.6, short_label(learner, 60), va="center", size=8.5, style="italic", color=GREY)
            for (strategy,), found in grouped(own, "strategy").items():
                line += 1
                beside = axes.get_yaxis_transform()
                axes.text(-0.015, line + 0.5, short_label(strategy), transform=beside, ha="right", va="center", size=9)
                for row in found:
                    means[line, conditions.index((row["mechanism"], row["rate"]))] = row["mean"]
            line += 1
        paint(axes, means, metric, decimals, size)
        _label_conditions(axes, conditions, line, size)
        axes.set(xlim=(0, len(conditions)), ylim=(lines, 0))
    return made.figure


def paint(axes: Axes, means: np.ndarray, metric: Metric | None, decimals: int, size: float) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    known = np.isfinite(means)
    if not known.any():
        return
    if metric and metric.direction == "nearer":
        depth = (means - metric.ideal).clip(-1, 1)
    else:
        merit = -means if metric and metric.direction == "lower" else means
        depth = 0.06 + 0.94 * (merit - merit[known].min()) / (np.ptp(merit[known]) or 1)
    colours = LinearSegmentedColormap.from_list("depth", [ORANGE, "white", BLUE])
    axes.pcolormesh(
        np.ma.masked_invalid(_DEEPEST * depth), cmap=colours, vmin=-1, vmax=1, edgecolors="white", linewidth=0.8
    )
    for line, place in np.argwhere(known) if size >= 5 else ():
        # A baseline needs no measuring, unlike a centre.
        axes.text(place + 0.5, line + 0.7, fixed(means[line, place], decimals), ha="center", size=size)


def _label_conditions(axes: Axes, conditions: list[tuple[str, float]], line: int, size: float) -> None:
    places: list[Row] = [
        {"mechanism": mechanism, "rate": rate, "x": place + 0.5} for place, (mechanism, rate) in enumerate(conditions)
    ]
    for (mechanism,), found in grouped(places, "mechanism").items():
        for row in found:
            rate = f"{100 * row['rate']:g}%" if row["rate"] else "as given"
            axes.text(row["x"], line + 0.8, rate, ha="center", size=size, color=GREY)
        if found[-1]["rate"]:
            axes.text(float(np.mean(column(found, "x"))), line + 1.65, mechanism, ha="center", size=9)
        if edge := found[0]["x"] - 0.5:
            axes.plot([edge, edge], [0, line], color="white", linewidth=3.5, zorder=2)
