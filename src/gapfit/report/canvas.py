"""What every figure shares: size, colours, type, and the way to SVG.

Margins are fixed, because matplotlib's layout engines cost more than the drawing does.
"""

from __future__ import annotations

import io
import threading
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# Blue and orange are from Okabe and Ito's palette. Shape or dashes repeat whatever colour says.
BLUE, ORANGE = "#0072b2", "#d55e00"
INK, GREY, RULE, PALE_BLUE = "#1c2733", "#66727f", "#e4e8ec", "#dcecf6"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": (0, (4, 3))}

WIDTH = 5.0
"""Inches: half of a desktop page, and still legible on a phone."""
ROW = 0.215
FONTS = ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"]

_LONGEST_LABEL = 34
_INCHES_A_LETTER = 0.064
_STYLE = {
    # Text stays text, so that the viewer's fonts supply any script, and "$" is never mathematics.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "gapfit",
    "font.sans-serif": FONTS,
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.labelpad": 6,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.7,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1.3,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
}
_SETTINGS_IN_USE = threading.RLock()


@contextmanager
def report_style() -> Iterator[None]:
    """Draw in the report's style, whatever the caller's matplotlib settings, and restore those."""
    from matplotlib import style

    with _SETTINGS_IN_USE, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def load_libraries() -> None:
    """Draw a trifle, so that matplotlib and its fonts are loaded before the first real figure."""
    to_svg(lambda: plot_axes("", "")[0])


def to_svg(draw: Callable[[], Figure]) -> bytes:
    with report_style():
        return svg_of(draw())


def svg_of(figure: Figure) -> bytes:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return svg.getvalue()


def plot_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    """A figure for curves."""
    figure, axes = _framed(left=0.74, height=3.0, top=0.36, bottom=0.5)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.yaxis.set_label_coords(-0.135, 0.5)
    axes.grid()
    return figure, axes


def row_axes(labels: Sequence[object], x_label: str, top: float = 0.36, bottom: float = 0.5) -> tuple[Figure, Axes]:
    """A figure with a row for each label; the first is at y = 0, at the top. `axes.texts` are the labels."""
    names = [short_label(label) for label in labels]
    left = 0.25 + _INCHES_A_LETTER * max(_letters_wide(name) for name in names)
    figure, axes = _framed(left, ROW * (len(names) + 0.4), top, bottom)
    axes.set(ylim=(len(names) - 0.3, -0.7), yticks=[])
    # Centred under the plot, unless long names have left it too narrow for that.
    middle = min(axes.get_position().intervalx.mean(), 0.99 - _INCHES_A_LETTER * _letters_wide(x_label) / WIDTH / 2)
    figure.supxlabel(x_label, x=middle, y=0.04 / figure.get_figheight(), fontsize="medium")
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    axes.locator_params(axis="x", nbins=5)
    beside = -0.1 / (WIDTH - left)
    for row, name in enumerate(names):
        axes.text(beside, row, name, transform=axes.get_yaxis_transform(), ha="right", va="center", size=9)
    return figure, axes


def _framed(left: float, height: float, top: float, bottom: float) -> tuple[Figure, Axes]:
    from matplotlib.figure import Figure

    total = top + height + bottom
    figure = Figure((WIDTH, total))
    return figure, figure.add_axes((left / WIDTH, bottom / total, 0.96 - left / WIDTH, height / total))


def add_legend(figure: Figure, axes: Axes) -> None:
    """One line above the plot, where it can cover no data."""
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="upper right", ncols=len(labels), borderaxespad=0.3, handlelength=1.6)


def as_percent(axes: Iterable[Axis]) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda share, _: f"{100 * share:z.4g}%")


def short_label(name: object, letters: float = _LONGEST_LABEL) -> str:
    """A name that fits a margin. Long names often differ only at the end, so the middle is what goes."""
    # XML cannot hold control characters.
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in str(name)).split())
    label, kept = text, min(len(text), int(letters))
    while _letters_wide(label) > letters:
        kept -= 1
        label = f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"
    return label


def inches_wide(name: object) -> float:
    """The room that a name takes as a short label."""
    return _INCHES_A_LETTER * _letters_wide(short_label(name))


def _letters_wide(text: str) -> float:
    """Roughly, since the font is the viewer's."""

    def width(letter: str) -> float:
        if unicodedata.east_asian_width(letter) in "WF" or letter in "MW@%…":
            return 1.85
        return 1.5 if letter.isupper() or letter in "mw" else 0.6 if letter in "fijlrt ." else 1.05

    return sum(map(width, text))
