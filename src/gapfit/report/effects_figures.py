"""The forest plot of pooled ratios, and how a shift of imputed values moves them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gapfit.report import canvas
from gapfit.report.canvas import BLUE, INK, ORANGE, PALE_BLUE

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_MOST_PANELS, _ACROSS = 9, 3
_PANEL_HEIGHT = 1.45


def term_labels(table: pd.DataFrame) -> list[str]:
    """A number's term has the units that its ratio is for, as in "age, per 10"."""
    return [
        row["term"] if pd.isna(row["per"]) else f"{row['term']}, {row['contrast']}" for row in table.to_dict("records")
    ]


def forest(table: pd.DataFrame, measure: str, complete_cases: bool) -> Figure:
    labels = term_labels(table)
    figure, axes = canvas.row_axes(labels, f"{measure.capitalize()} and 95% interval", 0.26, 0.36)
    figure.set_figheight(1.4 * figure.get_figheight())
    axes.axvline(0, **canvas.GUIDE)
    series = [("", BLUE, "o", "Pooled", -0.17), ("cc_", ORANGE, "s", "Complete cases", 0.17)]
    for prefix, colour, marker, label, offset in series[: 1 + complete_cases]:
        rows = np.arange(len(table)) + offset * complete_cases
        ratio, low, high = (np.log(table[prefix + name]) for name in ("ratio", "low", "high"))
        axes.hlines(rows, low, high, color=colour, linewidth=1.4)
        axes.plot(ratio, rows, marker, color=colour, markersize=4.5, label=label)
    _as_ratios(axes.xaxis, 6)
    if complete_cases:
        canvas.add_legend(figure, axes)
    return figure


def shifted(paths: pd.DataFrame, tips: pd.DataFrame, measure: str, labels: dict[str, str]) -> Figure:
    """A panel for the shifted column's own term, those that tip, and those that move most for their precision."""
    from matplotlib.figure import Figure

    column, tipped = paths["shifted"].iloc[0], tips.dropna(subset="tips_at")
    by_term = dict(iter(paths.groupby("term", sort=False)))

    def interest(term: object) -> tuple[bool, bool, float]:
        path = by_term[term]
        return term == str(column), term in set(tipped["term"]), np.ptp(path["estimate"]) / path["se"].min()

    shown = sorted(by_term, key=interest, reverse=True)[:_MOST_PANELS]
    across, down = min(len(shown), _ACROSS), math.ceil(len(shown) / _ACROSS)
    height = down * _PANEL_HEIGHT + 0.45
    figure = Figure((1.3 * canvas.WIDTH, height))
    grid = figure.add_gridspec(
        down, across, left=0.13, right=0.98, bottom=0.55 / height, top=1 - 0.28 / height, wspace=0.42, hspace=0.6
    )
    for place, term in enumerate(shown):
        axes, path = figure.add_subplot(grid[place]), by_term[term]
        axes.fill_between(path["delta"], np.log(path["low"]), np.log(path["high"]), color=PALE_BLUE)
        axes.plot(path["delta"], path["estimate"], color=BLUE)
        axes.plot(0, path["estimate"][path["delta"] == 0], "o", color=INK, markersize=4)
        axes.axhline(0, **canvas.GUIDE)
        for delta in tipped["tips_at"][tipped["term"] == term]:
            axes.axvline(delta, color=ORANGE, linewidth=1.2)
        axes.set_title(canvas.short_label(labels[term], 24), size=9, loc="left", pad=4)
        axes.locator_params(axis="x", nbins=3)
        _as_ratios(axes.yaxis, 4)
    figure.supxlabel(f"Added to the imputed values of {canvas.short_label(column)}", y=0.04 / height, fontsize="medium")
    figure.supylabel(measure.capitalize() if down > 1 else "Ratio", x=0.005, fontsize="medium")
    return figure


def _as_ratios(axis: Axis, most: int) -> None:
    """Label an axis of logarithms with at most about `most` round ratios."""
    from matplotlib.ticker import MaxNLocator

    low, high = axis.get_view_interval()
    if high - low < math.log(6):
        ratios = np.array(MaxNLocator(most - 1, steps=[1, 2, 5, 10]).tick_values(math.exp(low), math.exp(high)))
        ticks = np.log(ratios[ratios > 0])
    else:
        base = math.log(2 if high - low < most * math.log(2) else 10)
        step = base * math.ceil((high - low) / base / most)
        ticks = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
        if base > 1 and len(ticks) < 3:
            ticks = np.concatenate([ticks, ticks + math.log(3), ticks[:1] + math.log(0.3)])
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    axis.set_ticks(ticks, [f"{math.exp(tick):.9g}" for tick in ticks])
