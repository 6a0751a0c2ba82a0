"""The figures of a simulation study, each from its tables."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gapfit.report.canvas import BLUE, GREY, GUIDE, INK, ORANGE, PALE_BLUE, RULE, as_percent
from gapfit.report.multiples import Multiples, Panels, Row, column, grouped, label_places, label_rows, styles, with_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Looks = Mapping[str, Row]
"""The colour and marker of each strategy, which are the same in every figure."""

_THIN: Row = {"linewidth": 1.3, "markersize": 4}


def _panels(table: pd.DataFrame) -> Panels:
    return grouped(table, "cohort", "learner")


def lines(
    panels: Panels, by: str, looks: Looks, x: str, y: str, x_label: str, y_label: str, **guides: Row
) -> Multiples:
    """A line for each value of `by`. An `x` that is text is spaced evenly."""
    every = [row for rows in panels.values() for row in rows]
    legend = {name: looks[name] | _THIN for name in column(every, by)} | guides
    made = Multiples(panels, x_label, y_label, legend=legend)
    names = list(dict.fromkeys(column(every, x))) if isinstance(every[0][x], str) else []
    for axes, rows in made.each():
        for (name,), found in grouped(rows, by).items():
            places = [names.index(row[x]) for row in found] if names else column(found, x)
            axes.plot(places, column(found, y), **legend[name])
        axes.grid(axis="y")
        if names:
            label_places(axes, names, made.slot - made.left - 0.2)
    return made


def by_rate(table: pd.DataFrame, reference: pd.DataFrame, label: str) -> Figure:
    looks, rates = styles(table["mechanism"]), sorted(set(table["rate"]))
    # Mechanisms are set a little apart, so that their bars do not hide one another.
    step = 0.08 * np.diff(rates).min()
    shifts = {name: step * (place - (len(looks) - 1) / 2) for place, name in enumerate(looks)}
    panels = _panels(table.assign(x=table["rate"] + table["mechanism"].map(shifts)))
    levels = _panels(reference)
    guides = {"complete data": GUIDE} if levels else {}
    made = lines(panels, "mechanism", looks, "x", "mean", "Share of observed cells hidden", label, **guides)
    for key, axes in made.axes.items():
        for (name,), rows in grouped(panels[key], "mechanism").items():
            x, mean, sd = (np.array(column(rows, each)) for each in ("x", "mean", "sd"))
            axes.plot(*_segments(x, x, mean - sd, mean + sd), color=looks[name]["color"], linewidth=0.7)
        for row in levels.get(key, []):
            axes.axhline(row["mean"], **GUIDE)
        axes.set_xticks(rates[:: math.ceil(len(rates) / 6)])
        as_percent([axes.xaxis])
    return made.share("y")


def _segments(*ends: Sequence[float] | np.ndarray) -> list[np.ndarray]:
    """From x1, x2, y1 and y2, the points of one broken line, which draws far faster than a line for each."""
    gap = np.full(len(ends[0]), np.nan)
    return [np.column_stack([*pair, gap]).ravel() for pair in (ends[:2], ends[2:])]


def by_mechanism(table: pd.DataFrame, looks: Looks, label: str) -> Figure:
    return lines(_panels(table), "strategy", looks, "mechanism", "mean", "", label).share("y")


def other_mechanisms(table: pd.DataFrame, looks: Looks, label: str) -> Figure:
    usual = table.drop_duplicates(["cohort", "learner", "strategy"])
    return by_mechanism(pd.concat([usual.assign(mechanism="main design", mean=usual["main"]), table]), looks, label)


def transfer_ranks(table: pd.DataFrame, looks: Looks) -> Figure:
    made = lines(grouped(table, "learner"), "strategy", looks, "cohort", "mean_rank", "", "Mean rank")
    for axes, rows in made.each():
        axes.set_ylim(len(set(column(rows, "strategy"))) + 0.2, 0.8)
        axes.locator_params(axis="y", nbins=6, integer=True)
    return made.figure


def calibration(table: pd.DataFrame, looks: Looks) -> Figure:
    panels = _panels(table)
    made = lines(panels, "strategy", looks, "predicted", "observed", "Predicted risk", "Observed risk", ideal=GUIDE)
    for axes, rows in made.each():
        end = min(1.02, 1.1 * max(*column(rows, "predicted"), *column(rows, "observed"), 0.001))
        axes.plot([0, end], [0, end], **GUIDE)
        axes.set(xlim=(0, end), ylim=(0, end))
        as_percent([axes.xaxis, axes.yaxis])
    return made.figure


def net_benefit(table: pd.DataFrame, by: str, looks: Looks, label: str) -> Figure:
    """Decision curves, or the differences between them."""
    dashes = zip(dict.fromkeys(table[by]), cycle(["-", "--", ":"]))
    plain = {name: looks[name] | {"marker": "", "linestyle": style} for name, style in dashes}
    guides = {"treat all": GUIDE} if "treat_all" in table else {}
    made = lines(_panels(table), by, plain, "threshold", "net_benefit", "Risk threshold", label, **guides)
    for axes, rows in made.each():
        for (name,), found in grouped(rows, by).items():
            x, low, high = (column(found, key) for key in ("threshold", "p10", "p90"))
            axes.fill_between(x, low, high, color=looks[name]["color"], alpha=0.13, linewidth=0)
        axes.axhline(0, color=INK, linewidth=0.6)
        if guides:
            # Treating all falls far below zero, and must not set the scale.
            axes.plot(column(found, "threshold"), column(found, "treat_all"), scaley=False, **GUIDE)
            top = max(*column(rows, "p90"), *column(rows, "treat_all"))
            axes.set_ylim(min(*column(rows, "p10"), 0) - 0.05 * top, 1.08 * top)
        as_percent([axes.xaxis])
    return made.share("y")


def traces(table: pd.DataFrame) -> Figure:
    panels, looks = grouped(table, "cohort", "strategy"), styles(table["condition"])
    made = lines(panels, "condition", looks, "sweep", "change", "Sweep", "Change, in SDs")
    for axes in made.axes.values():
        axes.set_ylim(0, 1.1 * table["change"].max() or 1)
        axes.locator_params(axis="x", nbins=7, integer=True)
    return made.figure


def dots(panels: Panels, by: str, value: str, label: str, guide: float | None = None, margin: float = 0) -> Figure:
    """A row for each value of `by`, with a bar from `low` to `high` where the rows have them."""
    names = list(dict.fromkeys(row[by] for rows in panels.values() for row in rows))
    made = with_rows(panels, names, label)
    for axes, rows in made.each():
        present = column(rows, by)
        label_rows(axes, [name if name in present else "" for name in names])
        lines = [names.index(name) for name in present]
        if margin:
            axes.axvspan(-margin, margin, color=PALE_BLUE, linewidth=0, zorder=0)
        if guide is not None:
            axes.axvline(guide, **GUIDE)
        if "low" in rows[0]:
            axes.plot(*_segments(column(rows, "low"), column(rows, "high"), lines, lines), color=INK, linewidth=1)
        for line, row in zip(lines, rows, strict=True):
            colour = {"better": BLUE, "worse": ORANGE}.get(row.get("verdict", "better").split(",")[0])
            axes.plot(row[value], line, "o", color=colour or INK, markerfacecolor=colour or "white")
        axes.locator_params(axis="x", nbins=3)
        axes.grid(axis="x")
    return made.share("x")


def critical_differences(table: pd.DataFrame) -> Figure:
    """Demsar's diagram, with the strategies listed from the best."""
    panels = {key: sorted(rows, key=lambda row: row["mean_rank"]) for key, rows in _panels(table).items()}
    joined = {key: _joined(rows) for key, rows in panels.items()}
    above = 1.2 + 0.4 * max(map(len, joined.values()))
    made = with_rows(panels, list(dict.fromkeys(table["strategy"])), "Mean rank, where 1 is best", extra=above)
    for key, axes in made.axes.items():
        ranks, count, reach = column(panels[key], "mean_rank"), len(panels[key]), panels[key][0]["critical_difference"]
        label_rows(axes, column(panels[key], "strategy"))
        lines = list(range(count))
        axes.plot(*_segments([0] * count, ranks, lines, lines), color=RULE, linewidth=0.9)
        axes.plot(*_segments(ranks, ranks, lines, [1 - above] * count), color=GREY, linewidth=0.7)
        axes.plot(ranks, lines, "o", color=BLUE)
        for place, (low, high) in enumerate(joined[key]):
            axes.plot([low - 0.05, high + 0.05], [1.2 - above + 0.4 * place - 0.2] * 2, color=INK, linewidth=2.6)
        axes.plot([1, 1 + reach], [0.1 - above] * 2, "|-", color=ORANGE, linewidth=1.1)
        axes.text(1 + reach / 2, -0.15 - above, f"{reach:.2f}", ha="center", size=8, color=ORANGE)
        axes.set_xlim(0.8, max(count, 1 + reach) + 0.2)
        axes.set_xticks(range(1, count + 1, math.ceil(count / 8)))
    return made.figure


def _joined(rows: list[Row]) -> list[tuple[float, float]]:
    """The ends of each longest run of ranks that were not told apart."""
    ranks = column(rows, "mean_rank")
    reach = rows[0]["critical_difference"] if rows[0]["rejected"] else math.inf
    runs: list[tuple[float, float]] = []
    for place, low in enumerate(ranks):
        near = [rank for rank in ranks[place + 1 :] if rank - low <= reach]
        if near and (not runs or near[-1] > runs[-1][1]):
            runs.append((low, near[-1]))
    return runs
