"""Small multiples: a page-wide figure with a panel for each cohort and learner."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from gapfit.report.canvas import BLUE, GREY, INK, ORANGE, WIDTH, inches_wide, short_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Row = dict[str, Any]
Panels = Mapping[tuple[str, ...], list[Row]]
"""Each panel's rows, under the parts of its title. Panels with the same first part can share a scale."""

PAGE = 2 * WIDTH

# Okabe and Ito's palette. The lengths differ, so that no two of 56 lines look alike.
_COLOURS = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK]
_MARKERS = "os^DvPX*"
_TITLE, _LEGEND_LINE = 0.36, 0.22


def grouped(rows: pd.DataFrame | Iterable[Row], *keys: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return dict(groups)


def column(rows: Iterable[Row], key: str) -> list[Any]:
    return [row[key] for row in rows]


def styles(names: Iterable[str]) -> dict[str, Row]:
    """A colour and a marker for each name, in order."""
    return {
        name: {"color": _COLOURS[place % len(_COLOURS)], "marker": _MARKERS[place % len(_MARKERS)]}
        for place, name in enumerate(dict.fromkeys(names))
    }


@dataclass
class Multiples:
    """Sizes are in inches: `height` of a panel's plot, `left` and `below` of the room for its labels."""

    panels: Panels
    x_label: str = ""
    y_label: str = ""
    height: float = 1.65
    left: float = 0.56
    below: float = 0.3
    most_columns: int = 3
    legend: Mapping[str, Row] | None = None

    def __post_init__(self) -> None:
        from matplotlib.figure import Figure

        per_group = max(Counter(key[0] for key in self.panels).values())
        self.columns = min(self.most_columns, max(2, per_group if per_group > 1 else len(self.panels)))
        if per_group == 4 and self.columns == 3:
            # Two lines of two keep each cohort's panels together.
            self.columns = 2
        legend_lines = math.ceil(len(self.legend) / self._legend_columns()) if self.legend else 0
        top, bottom, side = _LEGEND_LINE * legend_lines, 0.26 * bool(self.x_label), 0.22 * bool(self.y_label)
        step, self.slot = _TITLE + self.height + self.below, (PAGE - side) / self.columns
        total = top + step * math.ceil(len(self.panels) / self.columns) + bottom
        self.figure: Figure = Figure((PAGE, total))
        self.axes: dict[tuple[str, ...], Axes] = {}
        for place, key in enumerate(self.panels):
            line, across = divmod(place, self.columns)
            x, y = side + across * self.slot, total - top - line * step - _TITLE
            box = (x + self.left, y - self.height, self.slot - self.left - 0.2, self.height)
            axes = self.axes[key] = self.figure.add_axes((box[0] / PAGE, box[1] / total, box[2] / PAGE, box[3] / total))
            # Fixed places spare matplotlib from measuring every tick label to find them.
            axes.set_title("", y=1)
            axes.xaxis.set_label_coords(0, 0)
            axes.yaxis.set_label_coords(0, 0)
            axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
            start = min(self.left, 0.56)
            title = " \N{MIDDLE DOT} ".join(fitted(part, (self.slot - start) / 1.2 / len(key), key) for part in key)
            self.figure.text((x + start) / PAGE, (y + 0.09) / total, title, weight="bold", size=9.5)
        middle = (side + min(len(self.panels), self.columns) * self.slot / 2 + self.left / 2) / PAGE
        self.figure.text(middle, 0.07 / total, self.x_label, ha="center")
        self.figure.text(0.03 / PAGE, (total - top + bottom) / 2 / total, self.y_label, rotation=90, va="center")
        if self.legend:
            self._add_legend(self.legend)

    def each(self) -> list[tuple[Axes, list[Row]]]:
        return [(self.axes[key], rows) for key, rows in self.panels.items()]

    def share(self, axis: str) -> Figure:
        """Give the panels of a cohort one scale, so that a small difference does not look like a large one."""
        for group in {key[0] for key in self.axes}:
            members = [axes for key, axes in self.axes.items() if key[0] == group]
            lows, highs = zip(*(getattr(axes, f"get_{axis}lim")() for axes in members), strict=True)
            for axes in members:
                getattr(axes, f"set_{axis}lim")(min(lows), max(highs))
        return self.figure

    def _legend_columns(self) -> int:
        return max(1, int((PAGE - 0.4) / (0.6 + max(inches_wide(name) for name in self.legend or ()))))

    def _add_legend(self, legend: Mapping[str, Row]) -> None:
        from matplotlib.lines import Line2D

        handles, names = [Line2D([], [], **style) for style in legend.values()], map(short_label, legend)
        self.figure.legend(handles, list(names), loc="upper right", ncols=self._legend_columns(), borderaxespad=0)


def fitted(name: str, inches: float, beside: Sequence[str] = ()) -> str:
    """A name cut to its room, which grows by whatever the names `beside` it leave of theirs."""
    spare = sum(max(inches - inches_wide(other), 0) for other in beside if other is not name)
    return short_label(name, max(5, (inches + spare) / inches_wide("a")))


def with_rows(panels: Panels, names: Sequence[str], x_label: str, extra: float = 0, **layout: Any) -> Multiples:
    """Panels with room for a row for each name, and for `extra` rows above them."""
    left = 0.2 + max(map(inches_wide, names))
    lines = len(names) + extra
    made = Multiples(panels, x_label, height=0.22 * (lines + 0.3), left=left, most_columns=2 + (left < 1.4), **layout)
    for axes in made.axes.values():
        axes.set(ylim=(len(names) - 0.35, -0.65 - extra), yticks=[])
        axes.spines["left"].set_visible(False)
    return made


def label_rows(axes: Axes, names: Iterable[str]) -> None:
    for row, name in enumerate(names):
        place = axes.get_yaxis_transform()
        axes.text(-0.03, row, short_label(name), transform=place, ha="right", va="center", size=9)


def label_places(axes: Axes, names: Sequence[str], inches: float) -> None:
    """Name the places 0, 1, ... along the bottom of a panel that is this wide."""
    axes.set_xticks(range(len(names)), [fitted(name, inches / len(names)) for name in names], color=GREY)
    axes.set_xlim(-0.45, len(names) - 0.55)
