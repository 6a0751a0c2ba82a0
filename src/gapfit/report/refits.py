"""The figures of the chosen model under stress, and of its refits."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gapfit.analysis.comparison.refits import RefitAnalysis
from gapfit.report import canvas
from gapfit.report.canvas import BLUE, GUIDE, PALE_BLUE
from gapfit.report.page import MOST_ROWS, Drawings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def refit_drawings(refits: RefitAnalysis) -> Drawings:
    in_use, unstable = refits.in_use, refits.instability
    return {
        "unmeasured": partial(_losses, in_use.unmeasured, "never measured") if in_use else None,
        "importance": partial(_losses, in_use.importance, "shuffled") if in_use else None,
        "instability": partial(_instability, unstable.instability) if unstable else None,
    }


def _losses(table: pd.DataFrame, change: str) -> Figure:
    table = table[:MOST_ROWS]
    figure, axes = canvas.row_axes(table["column"].tolist(), f"Scaled Brier score lost when {change}", top=0.1)
    axes.axvline(0, **GUIDE)
    axes.hlines(np.arange(len(table)), table["low"], table["high"], color=BLUE, linewidth=1.4)
    axes.plot(table["loss"], np.arange(len(table)), "o", color=BLUE)
    return figure


def _instability(table: pd.DataFrame) -> Figure:
    figure, axes = canvas.plot_axes("Risk from the model", "Risk from its refits")
    end = min(1.0, 1.08 * table["high"].max()) or 1.0
    axes.fill_between(table["risk"], table["low"], table["high"], color=PALE_BLUE, label="95% of refits")
    quartiles = table["lower_quartile"], table["upper_quartile"]
    axes.fill_between(table["risk"], *quartiles, color=BLUE, alpha=0.55, linewidth=0, label="Half of them")
    axes.plot([0, end], [0, end], label="No change", **GUIDE)
    axes.set(xlim=(0, end), ylim=(0, end))
    canvas.as_percent([axes.xaxis, axes.yaxis])
    canvas.add_legend(figure, axes)
    return figure
