"""A frugal tree as sentences and as a drawing, from the table that `rule_table` makes."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import pandas as pd

from gapfit.analysis.printed import percent
from gapfit.report.canvas import BLUE, GREY, INK, ORANGE, WIDTH, short_label
from gapfit.report.multiples import Row, grouped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LINE, _LETTERS, _MOST_LINES = 0.16, 26, 5
_QUESTION_WIDTH, _EXIT_WIDTH, _EXIT_HEIGHT, _GAP = 1.95, 1.1, 0.62, 0.36


def tree_sentences(rule: pd.DataFrame) -> list[str]:
    """A sentence for each exit, to be read in order, and one on missing values."""
    exits = rule.to_dict("records")
    if not exits[0]["step"]:
        return [f"No column tells patients apart, so everyone has a risk of {_rate(exits[0])}."]
    steps = [
        f"{'Otherwise, if' if place else 'If'} {exit['condition']}: {_side(exit).lower()}, {_rate(exit)}."
        for place, exit in enumerate(exits)
    ]
    return [*steps, _on_gaps(exits[0]["strategy"])]


def _side(exit: Row) -> str:
    return "Undecided" if exit["answer"] == "missing" else "Higher risk" if exit["predicts_event"] else "Lower risk"


def _rate(exit: Row) -> str:
    if exit["answer"] == "missing" or not exit["rows"]:
        return f"{percent(exit['risk'])} (the rate of all who reached this question)"
    return f"{percent(exit['risk'])} ({exit['events']:,} of {exit['rows']:,} in training)"


def _on_gaps(strategy: str) -> str:
    base = strategy.partition("+")[0]
    return {
        "native": "A patient who lacks a value goes on to the next question.",
        "complete-case": "A patient who lacks any predictor gets no risk.",
    }.get(base, f"A missing value is first filled in by the strategy {base}.")


def draw_tree(rule: pd.DataFrame) -> Figure:
    """Questions down the middle, with lower risks leaving to the left and higher to the right."""
    from matplotlib.figure import Figure

    steps = list(grouped(rule, "step").values())
    texts = [_wrapped(exits[0]["question"] + "?" if exits[0]["step"] else "Everyone") for exits in steps]
    heights = [max(_LINE * (text.count("\n") + 1) + 0.24, _EXIT_HEIGHT - 0.2) for text in texts]
    below = [exit for exit in steps[-1] if exit["answer"] not in ("yes", "no")]
    total = sum(heights) + _GAP * (len(steps) - 1) + 0.3 + (_GAP + _EXIT_HEIGHT - 0.1) * len(below)
    figure = Figure((WIDTH, total))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-WIDTH / 2, WIDTH / 2), ylim=(total, 0))
    axes.set_axis_off()
    top, gaps_pass = 0.15, rule["strategy"].iloc[0].startswith("native")
    for exits, text, height in zip(steps, texts, heights, strict=True):
        middle, bottom = top + height / 2, top + height
        _box(axes, 0, middle, _QUESTION_WIDTH, height, INK, 0.04)
        axes.text(0, middle, text, ha="center", va="center", size=9)
        for exit in (exit for exit in exits if exit not in below):
            side = 1 if exit["answer"] == "yes" else -1
            start, end = side * _QUESTION_WIDTH / 2, side * (WIDTH / 2 - 0.04 - _EXIT_WIDTH)
            _arrow(axes, (start, middle), (end, middle))
            axes.text((start + end) / 2, middle - 0.07, exit["answer"], ha="center", size=8, color=GREY)
            _exit(axes, end + side * _EXIT_WIDTH / 2, middle, exit)
        if exits is not steps[-1] or below:
            onward = ("no" if exits[0]["answer"] == "yes" else "yes") + ", or missing" * gaps_pass
            _arrow(axes, (0, bottom), (0, bottom + _GAP))
            label = below[0]["answer"] if exits is steps[-1] else onward
            axes.text(0.08, bottom + _GAP / 2, label, va="center", size=8, color=GREY)
        top = bottom + _GAP
    for exit in below:
        _exit(axes, 0, top + _EXIT_HEIGHT / 2, exit)
    return figure


def _wrapped(question: str) -> str:
    """A long question loses its middle, since the cut point is at its end."""
    return "\n".join(textwrap.wrap(short_label(question, _LETTERS * (_MOST_LINES - 1)), _LETTERS))


def _exit(axes: Axes, x: float, y: float, exit: Row) -> None:
    settled = exit["answer"] in ("yes", "no")
    colour = GREY if not settled else ORANGE if exit["predicts_event"] else BLUE
    _box(axes, x, y, _EXIT_WIDTH, _EXIT_HEIGHT, colour, 0.1)
    axes.text(x, y - 0.15, _side(exit) if exit["step"] else "Risk", ha="center", size=8, color=colour)
    axes.text(x, y + 0.07, percent(exit["risk"]), ha="center", size=12, weight="bold")
    own = exit["rows"] and exit["answer"] != "missing"
    counts = f"{exit['events']:,} of {exit['rows']:,}" if own else "all who got this far"
    axes.text(x, y + 0.23, counts, ha="center", size=8, color=GREY)


def _box(axes: Axes, x: float, y: float, width: float, height: float, colour: str, tint: float) -> None:
    from matplotlib.patches import FancyBboxPatch

    corner, shape = (x - width / 2, y - height / 2), "round,pad=0,rounding_size=0.06"
    axes.add_patch(FancyBboxPatch(corner, width, height, shape, facecolor=(colour, tint), edgecolor=colour, lw=0.9))


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    style = {"arrowstyle": "-|>", "color": GREY, "linewidth": 0.9, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", end, start, arrowprops=style)
