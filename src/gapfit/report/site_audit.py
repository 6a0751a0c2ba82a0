"""The tables and figure of the audit within sites."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from gapfit.audit.grouping import BySite
from gapfit.report import canvas
from gapfit.report.canvas import BLUE, INK
from gapfit.report.page import MOST_ROWS, Drawings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SITES = 8


def site_tables(by_site: BySite | None) -> dict[str, pd.DataFrame]:
    if by_site is None:
        return {}
    return {"rows_by_site": by_site.counts, "missing_by_site": by_site.missing, "leaks_by_site": by_site.leaks}


def site_drawings(by_site: BySite | None) -> Drawings:
    return {"missing_by_site": partial(_missing_by_site, by_site) if by_site and len(by_site.missing) else None}


def _missing_by_site(by_site: BySite) -> Figure:
    from matplotlib.colors import LinearSegmentedColormap

    described = by_site.counts[by_site.counts["site"].isin(by_site.missing["site"])]
    sites = described.nlargest(MOST_SITES, "rows").sort_index()["site"].tolist()
    columns = by_site.missing["column"].unique()[:MOST_ROWS].tolist()
    shares = by_site.missing.pivot(index="column", columns="site", values="share").loc[columns, sites].to_numpy()
    upright = len(sites) > 4
    top = 1.05 if upright else 0.25
    figure, axes = canvas.row_axes(columns, "Share of the site's rows that lack the value", top, bottom=0.25)
    colours = LinearSegmentedColormap.from_list("gaps", ["white", BLUE])
    edges = [[place - 0.5 for place in range(len(labels) + 1)] for labels in (sites, columns)]
    axes.pcolormesh(*edges, shares, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=0.8)
    axes.set(xticks=[], xlim=(-0.5, len(sites) - 0.5))
    axes.spines["bottom"].set_visible(False)
    for place, site in enumerate(sites):
        axes.text(place, -0.7, canvas.short_label(site, 15), rotation=90 * upright, ha="center", va="bottom", size=8)
        for row, share in enumerate(shares[:, place]):
            text = "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
            axes.text(place, row + 0.2, text, ha="center", size=8, color="white" if share > 0.7 else INK)
    return figure
