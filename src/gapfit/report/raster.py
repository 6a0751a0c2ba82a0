"""A drawn figure as pixels: for a journal, and for a notebook."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from gapfit.report.canvas import FONTS, report_style

if TYPE_CHECKING:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

PRINT_DPI = 300

_SCREEN_DPI = 130
_METRES_AN_INCH = 0.0254
_OTHER_SCRIPTS = ["Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Noto Sans CJK JP"]


def png_of(figure: Figure, dpi: int = PRINT_DPI) -> bytes:
    """The figure as an RGB image that records its resolution. Call it under `report_style`.

    Pillow's encoder tries several filters on every line, which takes three times as long and saves nothing on a plot.
    """
    from PIL import Image

    pixels = _painted(figure, dpi).buffer_rgba()
    height, width, _ = pixels.shape
    image = Image.frombuffer("RGBA", (width, height), pixels, "raw", "RGBA", 0, 1)
    # Each line starts with a zero for "no filter": the padding at the end of the line before.
    lines = memoryview(image.tobytes("raw", "RGB", 3 * width + 1))
    packer, density = zlib.compressobj(1), round(dpi / _METRES_AN_INCH)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"pHYs" + struct.pack(">IIB", density, density, 1),
        b"IDAT" + packer.compress(b"\0") + packer.compress(lines[:-1]) + packer.flush(),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def to_figure(draw: Callable[[], Figure]) -> Figure:
    """A figure that keeps the report's looks under the caller's settings, and shows in a notebook without pyplot."""
    with report_style():
        figure = draw()
        _painted(figure, _SCREEN_DPI)
    vars(figure)["_repr_png_"] = partial(_on_screen, figure)
    return figure


def _on_screen(figure: Figure) -> bytes:
    with report_style():
        return png_of(figure, _SCREEN_DPI)


def _painted(figure: Figure, dpi: int) -> FigureCanvasAgg:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.text import Text

    figure.set_dpi(dpi)
    canvas = FigureCanvasAgg(figure)
    for text in figure.findobj(Text):
        text.set_fontfamily(_installed_fonts())
    # Margins are made for Arial. Where only a wider font is installed, a label must shrink rather than be cut.
    labels = [text for axes in figure.axes for text in axes.texts if text.get_horizontalalignment() == "right"]
    for text in [*figure.texts, *labels]:
        box, ends = text.get_window_extent(), 1 + (text.get_horizontalalignment() == "center")
        if (cut := max(-box.x0, box.x1 - figure.bbox.width)) > 0 and cut < box.width / 4:
            text.set_fontsize(text.get_fontproperties().get_size() * (1 - ends * cut / box.width) - 0.1)
    canvas.draw()
    return canvas


@cache
def _installed_fonts() -> list[str]:
    """In the order in which they are asked for a letter. An SVG leaves that to its viewer."""
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    return [name for name in [*FONTS, *_OTHER_SCRIPTS] if name in installed]
