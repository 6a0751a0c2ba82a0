"""The report of a validation, and the figure of patients' ranges."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gapfit.analysis.validation.assembly import ValidationAnalysis
from gapfit.metrics import METRICS
from gapfit.report import canvas
from gapfit.report import comparison_figures as draw
from gapfit.report.canvas import BLUE, GREY, GUIDE, INK, ORANGE
from gapfit.report.page import MOST_ROWS, Drawings, write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def validation_drawings(analysis: ValidationAnalysis) -> Drawings:
    tables = analysis.tables
    shift = tables.get("shift")
    gapped = None if shift is None else shift[shift["missing_training"] + shift["missing_new"] > 0]
    return {
        "calibration": partial(draw.calibration, tables["calibration_curve"], tables["calibration_bins"]),
        "decision_curve": partial(draw.decision_curve, tables["decision_curve"]),
        "roc": partial(draw.roc, tables["roc"]),
        "risk_spread": partial(draw.risk_spread, tables["risk_histogram"]),
        "value_shift": None if shift is None else partial(_value_shift, shift),
        "missingness_shift": None if gapped is None or gapped.empty else partial(_missingness_shift, gapped),
    }


def write_validation_report(folder: Path, analysis: ValidationAnalysis, **context: Any) -> Path:
    """Write report.html, tables/ and figures/; return the page's path."""
    context |= {"verdict": analysis.verdict, "facts": analysis.facts, "has_shift": "shift" in analysis.tables}
    drawings = validation_drawings(analysis)
    return write_report(folder, "validation.html", analysis.tables, drawings, metrics=METRICS, **context)


def _value_shift(shift: pd.DataFrame) -> Figure:
    shown = shift.sort_values("distance", ascending=False, kind="stable").head(MOST_ROWS)
    figure, axes = canvas.row_axes(shown["column"].tolist(), "Distance from the training distribution")
    rows, shifted = np.arange(len(shown)), shown["shifted"].to_numpy()
    for marked, label, style in [(shifted, "Differs", "s"), (~shifted, "Small, or may be chance", "o")]:
        if marked.any():
            colour = ORANGE if style == "s" else GREY
            axes.hlines(rows[marked], 0, shown["distance"][marked], color=colour, linewidth=1.2)
            axes.plot(shown["distance"][marked], rows[marked], style, color=colour, label=label, clip_on=False)
    axes.set_xlim(0, max(axes.get_xlim()[1], 0.2))
    canvas.as_percent([axes.xaxis])
    canvas.add_legend(figure, axes)
    return figure


def _missingness_shift(shift: pd.DataFrame) -> Figure:
    change = (shift["missing_new"] - shift["missing_training"]).abs()
    shown = shift.iloc[np.argsort(-change.to_numpy(), kind="stable")[:MOST_ROWS]]
    figure, axes = canvas.row_axes(shown["column"].tolist(), "Rows in which it is missing")
    rows, before, after = np.arange(len(shown)), shown["missing_training"], shown["missing_new"]
    axes.hlines(rows, before, after, color=GREY, linewidth=1.2)
    axes.plot(before, rows, "o", color=GREY, markerfacecolor="white", label="Training", clip_on=False)
    axes.plot(after, rows, "D", color=BLUE, label="This cohort", clip_on=False)
    axes.set_xlim(0, min(axes.get_xlim()[1], 1))
    canvas.as_percent([axes.xaxis])
    canvas.add_legend(figure, axes)
    return figure


def draw_ranges(labels: list[str], ranges: np.ndarray, threshold: float | None) -> Figure:
    """`ranges` has each patient's risk, low and high."""
    figure, axes = canvas.row_axes(labels, "Risk")
    rows, (risk, low, high) = np.arange(len(labels)), ranges.T
    axes.hlines(rows, low, high, color=BLUE, linewidth=3, label="Once measured (90%)")
    axes.plot(risk, rows, "o", color=INK, label="Now", clip_on=False)
    if threshold is not None:
        axes.axvline(threshold, label="Threshold", **GUIDE)
    axes.set_xlim(0, min(axes.get_xlim()[1], 1))
    canvas.as_percent([axes.xaxis])
    canvas.add_legend(figure, axes)
    return figure
