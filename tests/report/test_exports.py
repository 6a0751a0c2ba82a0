"""What leaves a report for a paper: images, their colours, and the workbook."""

import io
import itertools
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from python_calamine import CalamineWorkbook

from gapfit.report import canvas, raster
from gapfit.report.multiples import styles
from gapfit.report.page import write_report

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protan": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deutan": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
    "tritan": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def seen(colour, vision):
    """In CIELAB, where a distance of about 2 can just be noticed."""
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = TO_XYZ @ np.clip(VISIONS[vision] @ linear, 0, 1) / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def nearest(colours, vision):
    return min(np.linalg.norm(seen(a, vision) - seen(b, vision)) for a, b in itertools.combinations(colours, 2))


@pytest.mark.parametrize("vision", VISIONS)
def test_colours_stay_apart_for_colour_blind_readers(vision):
    assert nearest([canvas.BLUE, canvas.ORANGE], vision) > 60
    assert nearest([canvas.BLUE, canvas.ORANGE, canvas.INK, canvas.GREY], vision) > 20
    assert nearest([look["color"] for look in styles("abcdefg").values()], vision) > 10


def test_the_simulation_would_catch_red_beside_green():
    assert nearest(["tab:red", "tab:green"], "normal") > 100
    assert nearest(["tab:red", "tab:green"], "deutan") < 10


def test_every_figure_is_also_a_png_at_300_dpi(report):
    figures = list(report("questions").folder.glob("figures/*.svg"))
    assert len(figures) == 4
    for figure in figures:
        points = [float(ElementTree.parse(figure).getroot().get(side)[:-2]) for side in ("width", "height")]
        with Image.open(figure.with_suffix(".png")) as image:
            assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
            assert image.size == pytest.approx([side / 72 * 300 for side in points], abs=1)
            assert (np.asarray(image) == np.rint(255 * np.array(to_rgb(canvas.BLUE)))).all(axis=2).any()


def test_the_png_has_matplotlibs_own_pixels():
    with canvas.report_style():
        figure, axes = canvas.plot_axes("x", "y")
        axes.plot([0, 1, 3], color=canvas.ORANGE)
        ours, theirs = raster.png_of(figure, 77), io.BytesIO()
        figure.savefig(theirs, dpi=77)
    Image.open(io.BytesIO(ours)).verify()
    np.testing.assert_array_equal(Image.open(io.BytesIO(ours)), Image.open(theirs).convert("RGB"))


def test_a_long_label_is_whole_where_only_matplotlibs_font_is_installed(monkeypatch):
    monkeypatch.setattr(raster, "_installed_fonts", lambda: ["DejaVu Sans"])
    with canvas.report_style():
        figure, axes = canvas.row_axes(["abdomen pounded and bound up on admission"], "x")
        raster.png_of(figure, 100)
    assert axes.texts[0].get_window_extent().x0 >= 0


def test_the_workbook_holds_every_table_and_no_formula(report, odd_names):
    folder = report("crowded").folder
    saved = {path.stem: path for path in folder.glob("tables/*.csv") if len(path.read_text("utf-8").splitlines()) > 1}
    workbook = CalamineWorkbook.from_path(folder / "tables.xlsx")
    assert set(workbook.sheet_names) == set(saved)
    header, *rows = workbook.get_sheet_by_name("strengths", load_merged_cells=False).to_python()
    assert set(odd_names[:4]) <= {row[0] for row in rows}
    expected = pd.read_csv(saved["strengths"])["auroc_values"]
    np.testing.assert_allclose(pd.DataFrame(rows, columns=header)["auroc_values"], expected)
    with zipfile.ZipFile(folder / "tables.xlsx") as parts:
        assert not any(b"<f>" in parts.read(name) for name in parts.namelist())


def test_a_text_too_long_for_excel_does_not_cost_the_report(tmp_path):
    write_report(tmp_path, "base.html", {"patterns": pd.DataFrame({"columns": ["gene; " * 7000]})}, {}, cohort="a")
    (cell,) = (
        CalamineWorkbook.from_path(tmp_path / "tables.xlsx")
        .get_sheet_by_name("patterns", load_merged_cells=False)
        .to_python()[1]
    )
    assert cell.endswith("…")
    assert (tmp_path / "tables" / "patterns.csv").read_text().count("gene") == 7000
