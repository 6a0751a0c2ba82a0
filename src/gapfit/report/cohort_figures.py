"""Figures of a cohort before any fitting: its gaps, and each predictor's strength alone."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gapfit.report import canvas
from gapfit.report.canvas import BLUE, GREY, INK, ORANGE, RULE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def missing_by_column(table: pd.DataFrame) -> Figure:
    figure, axes = canvas.row_axes(table["column"].tolist(), "Share of rows in which it is missing")
    axes.barh(np.arange(len(table)), table["share"], height=0.62, color=BLUE)
    axes.set_xlim(0, min(1.0, 1.08 * table["share"].max()))
    canvas.as_percent([axes.xaxis])
    return figure


def missing_by_outcome(table: pd.DataFrame) -> Figure:
    figure, axes = canvas.row_axes(table["column"].tolist(), "Share of the group in which it is missing")
    rows, events, others = np.arange(len(table)), table["share_events"], table["share_non_events"]
    axes.hlines(rows, events, others, color=GREY, linewidth=1)
    axes.plot(events, rows, "s", color=ORANGE, markersize=6, label="With the event", clip_on=False)
    axes.plot(others, rows, "o", color=BLUE, label="Without it", clip_on=False, zorder=3)
    axes.set_xlim(0, min(1.0, 1.08 * max(events.max(), others.max())))
    canvas.as_percent([axes.xaxis])
    canvas.add_legend(figure, axes)
    return figure


def missing_patterns(patterns: pd.DataFrame, columns: Sequence[Hashable], others: bool) -> Figure:
    """An UpSet plot. With `others`, a last row stands for every column that is not in `columns`."""
    missing = [[name in pattern for pattern in patterns["columns"]] for name in columns]
    if others:
        missing.append([not set(pattern) <= set(columns) for pattern in patterns["columns"]])
    marked, places = np.array(missing), np.arange(len(patterns))
    bars_height = 1.25
    labels = [*columns, *["(any other column)"] * others]
    figure, dots = canvas.row_axes(labels, "Patterns of gaps, commonest first", bars_height + 0.1, bottom=0.28)
    for mask, colour in ((~marked, RULE), (marked, INK)):
        dots.plot(*np.nonzero(mask)[::-1], "o", color=colour, markersize=7, markeredgewidth=0)
    spans = [(place, *np.flatnonzero(marked[:, place])[[0, -1]]) for place in places[marked.any(axis=0)]]
    dots.vlines(*np.reshape(spans, (-1, 3)).T, color=INK, linewidth=1.3, zorder=3)
    dots.set(xlim=(-0.6, len(patterns) - 0.4), xticks=[])
    dots.spines["bottom"].set_visible(False)

    box = dots.get_position()
    bars = figure.add_axes((box.x0, box.y1, box.width, bars_height / figure.get_figheight()))
    drawn = bars.bar(places, patterns["rows"], width=0.62, color=np.where(marked.any(axis=0), BLUE, GREY))
    counts = [f"{rows:,}" for rows in patterns["rows"]]
    crowded = 0.06 * len(counts[0]) > box.width * canvas.WIDTH / len(patterns)
    bars.bar_label(drawn, counts, padding=2, fontsize=8, rotation=90 * crowded)
    bars.set(xlim=dots.get_xlim(), ylim=(0, (1.6 if crowded else 1.2) * patterns["rows"].max()))
    bars.set(xticks=[], yticks=[])
    bars.spines["left"].set_visible(False)
    bars.text(-0.025, 0.04, "Rows", transform=bars.transAxes, ha="right", color=GREY, size=9)
    return figure


def strengths(table: pd.DataFrame) -> Figure:
    figure, axes = canvas.row_axes(table["column"].tolist(), "AUROC alone (0.5 is chance)")
    rows, areas = np.arange(len(table)), table[["auroc_values", "auroc_missingness"]]
    axes.axvline(0.5, **canvas.GUIDE)
    axes.hlines(rows, 0.5, areas.max(axis=1), color=RULE, linewidth=2.5, zorder=1)
    if table["auroc_missingness"].notna().any():
        label = "Whether it is missing"
        axes.plot(table["auroc_missingness"], rows, "s", color=ORANGE, label=label, clip_on=False)
    axes.plot(table["auroc_values"], rows, "o", color=BLUE, label="Its values", clip_on=False, zorder=3)
    axes.set_xlim(min(0.5, areas.min().min()) - 0.02, 1)
    axes.locator_params(axis="x", nbins=6)
    canvas.add_legend(figure, axes)
    return figure
