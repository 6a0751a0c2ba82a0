"""The tables and figures of sites and subgroups."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gapfit.analysis.comparison.assembly import ComparisonAnalysis
from gapfit.analysis.comparison.groups import miscalibration
from gapfit.report import canvas
from gapfit.report.canvas import BLUE, GREY, GUIDE
from gapfit.report.page import MOST_ROWS, Drawings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AXES = {"auroc": "AUROC", "oe_ratio": "Observed / expected events"}


def group_drawings(analysis: ComparisonAnalysis) -> Drawings:
    tables, drawings = analysis.tables(), {}
    for kind in ("sites", "subgroups"):
        table = tables.get(kind)
        for metric in _AXES:
            drawn = table is not None and table[metric].notna().any()
            whole = analysis.performance.set_index("metric")["uncorrected"]["auroc"] if metric == "auroc" else 1.0
            drawings[f"{kind}_{metric}"] = partial(_forest, table, metric, whole, kind == "sites") if drawn else None
    return drawings


def _forest(table: pd.DataFrame, metric: str, guide: float, of_sites: bool) -> Figure:
    if len(table) > MOST_ROWS:
        fault = -table[metric] if metric == "auroc" else miscalibration(table[metric])
        order = pd.DataFrame({"judged": table[f"{metric}_low"].notna(), "fault": fault})
        table = table.loc[order.sort_values(["judged", "fault"], ascending=False).index[:MOST_ROWS]]
    labels = table["group"] if of_sites else table["column"] + ": " + table["group"]
    figure, axes = canvas.row_axes(labels.tolist(), _AXES[metric])
    rows, judged = np.arange(len(table)), table[f"{metric}_low"].notna().to_numpy()
    axes.axvline(guide, label="All patients" if metric == "auroc" else "Ideal", **GUIDE)
    axes.hlines(rows[judged], *(table[f"{metric}_{end}"][judged] for end in ("low", "high")), color=BLUE, linewidth=1.4)
    axes.plot(table[metric][judged], rows[judged], "o", color=BLUE)
    if (small := ~judged & table[metric].notna().to_numpy()).any():
        axes.plot(table[metric][small], rows[small], "o", color=GREY, markerfacecolor="white", label="Cannot be judged")
    canvas.add_legend(figure, axes)
    return figure
