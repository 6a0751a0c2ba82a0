"""The figures of posteriors against the baseline, and of imputers on their own."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.design import sign
from gapfit.analysis.simulation.phrases import chance, condition_name
from gapfit.metrics import METRICS
from gapfit.report.canvas import BLUE, GUIDE, INK, PALE_BLUE
from gapfit.report.multiples import Row, column, grouped, label_rows, styles, with_rows
from gapfit.report.simulation_figures import lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEASURES = {"rmse": "RMSE", "mae": "MAE", "r2": "R\N{SUPERSCRIPT TWO}", "seconds": "CPU seconds"}
_RIDGE_HEIGHT = 0.62
_ROOM_FOR_CHANCES = 0.36
"""Of the range of the values."""


def posteriors(table: pd.DataFrame, densities: pd.DataFrame, by: str, label: str) -> Figure:
    """A panel for each cohort and value of `by`, and in it a ridge for each strategy over its corrected interval."""
    curves = grouped(densities, "cohort", "learner", "metric", "strategy")
    table = table.assign(title=[METRICS[name].label for name in table[by]] if by == "metric" else table[by])
    panels = grouped(table, "cohort", "title")
    names = list(dict.fromkeys(table["strategy"]))
    made = with_rows(panels, names, label, extra=0.9)
    for axes, rows in made.each():
        present, ends = column(rows, "strategy"), [0.0]
        label_rows(axes, [name if name in present else "" for name in names])
        axes.axvline(0, **GUIDE)
        beside: Row = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center", "size": 8.5}
        axes.text(1, -1.1, f"P({'>' if sign(rows[0]['metric']) > 0 else '<'} 0)", **beside)
        for row in rows:
            line = names.index(row["strategy"])
            curve = curves[row["cohort"], row["learner"], row["metric"], row["strategy"]]
            x, density = column(curve, "value"), np.array(column(curve, "density"))
            top = line + 0.2 - _RIDGE_HEIGHT * density / density.max()
            axes.fill_between(x, line + 0.2, top, facecolor=PALE_BLUE, edgecolor=BLUE, linewidth=0.7)
            axes.plot(
                [row["corrected_low"], row["corrected_high"]],
                [line + 0.2] * 2,
                "|-",
                color=INK,
                linewidth=1,
                markersize=4,
            )
            axes.text(1, line, chance(row["probability_better"]), **beside)
            ends += [x[0], x[-1], row["corrected_low"], row["corrected_high"]]
        width = np.ptp(ends)
        axes.set_xlim(min(ends) - 0.03 * width, max(ends) + _ROOM_FOR_CHANCES * width)
        axes.locator_params(axis="x", nbins=4)
    return made.figure


def imputers(table: pd.DataFrame) -> Figure:
    """A panel for each cohort and measure."""
    table = table.assign(condition=list(map(condition_name, table["mechanism"], table["rate"])))
    long = table.melt(["cohort", "condition", "strategy"], list(_MEASURES), "measure").dropna()
    panels = grouped(long.assign(measure=long["measure"].map(_MEASURES)), "cohort", "measure")
    cohorts = list(dict.fromkeys(table["cohort"]))
    panels = dict(sorted(panels.items(), key=lambda pair: cohorts.index(pair[0][0])))
    return lines(panels, "strategy", styles(table["strategy"]), "condition", "value", "", "").figure


def searches(table: pd.DataFrame) -> Figure:
    looks = styles(table["learner"])
    made = lines(
        grouped(table, "cohort", "arm"), "learner", looks, "evaluation", "lowest_error", "Trial", "Lowest error so far"
    )
    for axes in made.axes.values():
        axes.locator_params(axis="x", nbins=6, integer=True)
    return made.figure
