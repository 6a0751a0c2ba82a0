"""Figures of a comparison: how candidates differ, and how the chosen one's risks behave."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gapfit.analysis.comparison.choice import MARGIN
from gapfit.report import canvas
from gapfit.report.canvas import BLUE, GREY, GUIDE, INK, ORANGE, PALE_BLUE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKS: dict[str, tuple[str, dict[str, Any]]] = {
    "recommended": ("Reference", {"marker": "D", "color": INK}),
    "better": ("Better", {"marker": "^", "color": BLUE, "markersize": 6}),
    "same": ("Same", {"marker": "o", "color": BLUE}),
    "unclear": ("Unclear", {"marker": "o", "color": GREY, "markerfacecolor": "white"}),
    "worse": ("Worse", {"marker": "s", "color": ORANGE}),
}


def ranking(table: pd.DataFrame) -> Figure:
    labels = [f"{row.strategy} with {row.learner}" for row in table.itertuples()]
    figure, axes = canvas.row_axes(labels, "Scaled Brier score minus the reference's (right is better)")
    axes.texts[int(np.argmax(table["recommended"]))].set_fontweight("bold")
    _intervals(figure, axes, table, np.arange(len(table)))
    return figure


def contrasts(table: pd.DataFrame) -> Figure:
    labels: list[str] = []
    headings, rows = [], np.empty(len(table))
    table = table.reset_index(drop=True)
    for reference, group in table.groupby("reference", sort=False):
        headings.append(len(labels))
        labels.append(f"Against {reference}")
        group = group.sort_values("learner", kind="stable")
        rows[group.index] = len(labels) + np.arange(len(group))
        labels += [f"{row.strategy} with {row.learner}" for row in group.itertuples()]
        labels.append("")
    figure, axes = canvas.row_axes(labels[:-1], "Gain in scaled Brier score with the same learner")
    for heading in headings:
        axes.texts[heading].set_fontweight("bold")
    _intervals(figure, axes, table, rows)
    return figure


def _intervals(figure: Figure, axes: Axes, table: pd.DataFrame, rows: np.ndarray) -> None:
    axes.axvspan(-MARGIN, MARGIN, color=PALE_BLUE, linewidth=0, zorder=0)
    axes.axvline(0, **GUIDE)
    axes.use_sticky_edges = False
    for standing, (label, mark) in _MARKS.items():
        if (marked := (table["standing"] == standing).to_numpy()).any():
            part = table[marked]
            axes.hlines(rows[marked], part["low"], part["high"], color=mark["color"], linewidth=1.4)
            axes.plot(part["difference"], rows[marked], linestyle="", label=label, **mark)
    canvas.add_legend(figure, axes)


def calibration(curve: pd.DataFrame, bins: pd.DataFrame) -> Figure:
    figure, axes = canvas.plot_axes("Predicted risk", "Observed event rate")
    reach = np.concatenate([curve["predicted"], curve["observed"], bins["predicted"], bins["high"]])
    end = min(1.0, 1.08 * np.nanmax(reach))
    axes.plot([0, end], [0, end], label="Ideal", **GUIDE)
    if len(curve):
        axes.plot(curve["predicted"], curve["observed"], color=BLUE, label="Smoothed", clip_on=False)
    axes.vlines(bins["predicted"], bins["low"], bins["high"], color=INK, linewidth=0.9)
    axes.plot(bins["predicted"], bins["observed"], "o", color=INK, label="Groups of patients", clip_on=False)
    axes.set(xlim=(0, end), ylim=(0, end))
    canvas.as_percent([axes.xaxis, axes.yaxis])
    canvas.add_legend(figure, axes)
    return figure


def roc(table: pd.DataFrame) -> Figure:
    figure, axes = canvas.plot_axes("False positive rate (1 \N{MINUS SIGN} specificity)", "Sensitivity")
    axes.plot([0, 1], [0, 1], label="Chance", **GUIDE)
    axes.plot(table["false_positive_rate"], table["sensitivity"], color=BLUE, label="Model", clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    canvas.as_percent([axes.xaxis, axes.yaxis])
    canvas.add_legend(figure, axes)
    return figure


def decision_curve(table: pd.DataFrame) -> Figure:
    figure, axes = canvas.plot_axes("Risk at which you would act", "Net benefit")
    thresholds = table["threshold"]
    axes.plot(thresholds, table["treat_none"], label="Treat no one", **GUIDE)
    axes.plot(thresholds, table["treat_all"], "-.", color=ORANGE, linewidth=1.3, label="Treat everyone")
    axes.plot(thresholds, table["model"], color=BLUE, label="Model")
    # Treating everyone falls without bound, and would flatten the part that matters.
    top = max(table["model"].max(), table["treat_all"].max(), thresholds.min())
    axes.set(xlim=(0, thresholds.max()), ylim=(-0.2 * top, 1.1 * top))
    canvas.as_percent([axes.xaxis])
    canvas.add_legend(figure, axes)
    return figure


def risk_spread(table: pd.DataFrame) -> Figure:
    figure, axes = canvas.plot_axes("Predicted risk", "Share of the group")
    edges = [*table["low"], table["high"].iloc[-1]]
    axes.stairs(table["with_event"], edges, fill=True, color=ORANGE, label="With the event (above)")
    axes.stairs(-table["without_event"], edges, fill=True, color=BLUE, label="Without it (below)")
    axes.vlines(edges[1:-1], 0, 1, transform=axes.get_xaxis_transform(), color="white", linewidth=0.8)
    axes.axhline(0, color="white", linewidth=1)
    axes.grid(False, axis="x")
    reach = 1.08 * table[["with_event", "without_event"]].to_numpy().max()
    axes.set(xlim=(0, edges[-1]), ylim=(-reach, reach))
    canvas.as_percent([axes.xaxis])
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * abs(share):.4g}%")
    canvas.add_legend(figure, axes)
    return figure
