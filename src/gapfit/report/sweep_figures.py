"""The figures of a sweep of stacks, each from its tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gapfit.analysis.sweep.contenders import SINGLE, STACK
from gapfit.analysis.sweep.scores import SIDES
from gapfit.metrics import Metric
from gapfit.report.canvas import BLUE, GREY, GUIDE, INK, ORANGE, inches_wide, short_label
from gapfit.report.heatmap import paint
from gapfit.report.multiples import Multiples, Row, column, grouped, label_rows, styles, with_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_VIOLINS = 48

_COLOURS = dict(zip(SIDES, [ORANGE, BLUE], strict=True))
_BANDS: dict[str, Row] = {side: {"color": colour, "linewidth": 6, "alpha": 0.5} for side, colour in _COLOURS.items()}
_DOTS_AN_INCH = 200


def contenders(table: pd.DataFrame, metric: Metric) -> Figure:
    """Each contender's training score, and its validation score with the interval."""
    table = table[table["contender"] != SINGLE]
    names = list(table["contender"].unique())
    looks: dict[str, Row] = {
        "training": {"color": ORANGE, "marker": "o", "markerfacecolor": "white", "linestyle": ""},
        "validation": {"color": BLUE, "marker": "o", "linestyle": ""},
    }
    made = with_rows(grouped(table, "panel"), names, metric.label, legend=looks)
    for axes, rows in made.each():
        places = [names.index(row["contender"]) for row in rows]
        axes.axvline(next(row for row in rows if row["contender"] == STACK)[f"validation_{metric.name}"], **GUIDE)
        axes.hlines(places, column(rows, "low"), column(rows, "high"), color=BLUE, linewidth=1.3)
        for side, look in looks.items():
            axes.plot(column(rows, f"{side}_{metric.name}"), places, **look)
        axes.grid(axis="x")
        label_rows(axes, names)
    return made.figure


def optimism(stacks: pd.DataFrame, chosen: pd.DataFrame, metric: Metric) -> Figure:
    """Every stack's validation score against its training score."""
    x, y = (f"{side}_{metric.name}" for side in SIDES)
    looks: dict[str, Row] = {name: look | {"linestyle": ""} for name, look in styles(stacks["meta"]).items()}
    labels = f"{metric.label} in training, cross-validated", f"{metric.label} in validation"
    made = Multiples(grouped(stacks[["panel", "meta", x, y]], "panel"), *labels, height=3.0, legend=looks)
    # Thousands of marks are a picture within the drawing, or the page would be slow to open.
    made.figure.set_dpi(_DOTS_AN_INCH)
    for (panel,), axes in made.axes.items():
        for (name,), rows in grouped(made.panels[panel,], "meta").items():
            faint: Row = {"markersize": 2.5, "markeredgewidth": 0, "alpha": 0.55, "rasterized": True}
            axes.plot(column(rows, x), column(rows, y), **looks[name], **faint)
        best = chosen[chosen["panel"] == panel]
        axes.plot(best[x], best[y], "o", markersize=11, markerfacecolor="none", color=INK)
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
        axes.axline((0, 0), slope=1, **GUIDE)
        axes.grid()
    return made.figure


def heatmap(boxes: pd.DataFrame, metric: Metric) -> Figure:
    """Mean scores: meta-learners down, for each side; sizes across, for each subset of the features."""
    metas, sizes, subsets = list(boxes["meta"].unique()), sorted(set(boxes["size"])), sorted(set(boxes["features"]))
    down, across = len(metas) + 1, len(sizes) + 1
    means = np.full((down * len(SIDES), across * len(subsets) - 1), np.nan)
    for row in boxes.to_dict("records"):
        line = down * SIDES.index(row["side"]) + 1 + metas.index(row["meta"])
        means[line, across * subsets.index(row["features"]) + sizes.index(row["size"])] = row["mean"]
    left, title = 0.25 + max(map(inches_wide, [*metas, *SIDES])), (boxes["panel"].iloc[0],)
    made = Multiples({title: []}, height=0.2 * len(means), left=left, below=0.42, most_columns=1)
    axes, size = made.axes[title], min(8.0, 21 * (made.slot - left - 0.2) / means.shape[1])
    axes.set_axis_off()
    paint(axes, means, metric, 3, size)
    beside: Row = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center", "size": 9}
    for block, side in enumerate(SIDES):
        axes.text(-0.01, down * block + 0.55, side, style="italic", color=GREY, **beside)
        for line, meta in enumerate(metas, start=down * block + 1):
            axes.text(-0.01, line + 0.5, short_label(meta), **beside)
    for block, features in enumerate(subsets):
        for place, count in enumerate(sizes, start=across * block):
            axes.text(place + 0.5, len(means) + 0.8, str(count), ha="center", size=8.5, color=GREY)
        axes.text(across * block + len(sizes) / 2, len(means) + 1.7, f"{features} features", ha="center", size=9)
    axes.set(xlim=(0, means.shape[1]), ylim=(len(means), 0))
    return made.figure


def boxes(table: pd.DataFrame, beyond: pd.DataFrame, metric: Metric) -> Figure:
    """A panel for each meta-learner, with a box for each size and side. All share one scale."""
    made = Multiples(grouped(table, "meta"), "Base learners", metric.label, 1.7, most_columns=4, legend=_BANDS)
    scores = pd.concat([table["low"], table["high"], beyond["score"]])
    margin = 0.04 * (scores.max() - scores.min()) or 0.01
    for key, axes in made.axes.items():
        for (side,), rows in grouped(made.panels[key], "side").items():
            shift, colour = 0.4 * SIDES.index(side) - 0.2, _COLOURS[side]
            x, middle = np.array(column(rows, "size")) + shift, column(rows, "median")
            axes.vlines(x, column(rows, "low"), column(rows, "high"), color=colour, linewidth=0.7)
            axes.vlines(x, column(rows, "first_quartile"), column(rows, "third_quartile"), **_BANDS[side])
            axes.hlines(middle, x - 0.17, x + 0.17, color=colour, linewidth=1.4)
            axes.plot(x, column(rows, "mean"), "x", color=INK, markersize=2.5, markeredgewidth=0.6)
            far = beyond[(beyond["meta"] == key[0]) & (beyond["side"] == side)]
            axes.plot(far["size"].to_numpy(float) + shift, far["score"], ".", color=colour, markersize=2)
        axes.set(xticks=sorted(set(table["size"])), ylim=(scores.min() - margin, scores.max() + margin))
        axes.grid(axis="y")
    return made.figure


def violins(densities: pd.DataFrame) -> Figure:
    """Each number's distribution, with the training rows on the left and the validation rows on the right."""
    names = densities["column"]
    if densities["cohort"].nunique() > 1:
        names = densities["cohort"] + ": " + names
    panels = dict(list(grouped(densities.assign(name=names), "name").items())[:MOST_VIOLINS])
    made = Multiples(panels, height=0.95, below=0.05, most_columns=6, legend=_BANDS)
    for axes, rows in made.each():
        for (side,), own in grouped(rows, "side").items():
            reach = np.array(column(own, "density")) * (2 * SIDES.index(side) - 1)
            axes.fill_betweenx(column(own, "value"), reach, color=_COLOURS[side], alpha=0.5, linewidth=0)
        widest = 1.05 * max(column(rows, "density")) or 1
        axes.set(xlim=(-widest, widest), xticks=[])
        axes.locator_params(axis="y", nbins=3)
        axes.spines["bottom"].set_visible(False)
    return made.figure
