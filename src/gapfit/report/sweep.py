"""The report of a sweep of stacks."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gapfit.analysis.sweep.assembly import SweepAnalysis
from gapfit.analysis.sweep.contenders import SINGLE, STACK
from gapfit.metrics import METRICS
from gapfit.report import sweep_figures as draw
from gapfit.report.page import Drawings, write_report
from gapfit.report.sweep_tables import views
from gapfit.report.tree import draw_tree, tree_sentences

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_sweep_report(folder: str | os.PathLike[str], analysis: SweepAnalysis) -> Path:
    """Write report.html, tables/ and figures/ about a sweep; return the page's path."""
    tables, manifest = analysis.tables, analysis.manifest
    return write_report(
        folder,
        "sweep.html",
        tables,
        sweep_drawings(analysis),
        cohort=", ".join(dict.fromkeys(facts.name for facts in manifest.cohorts)),
        analysis=analysis,
        manifest=manifest,
        study=manifest.study,
        metric=METRICS[analysis.metrics[0]],
        metrics={name: METRICS[name] for name in analysis.metrics},
        show=views(analysis).get,
        chosen={"stack": STACK, "single": SINGLE},
        subsets={panel: own["features"].unique().tolist() for panel, own in tables["boxes"].groupby("panel")},
        rules={panel: tree_sentences(own) for panel, own in tables["rules"].groupby("panel")},
        most_violins=draw.MOST_VIOLINS,
    )


def sweep_drawings(analysis: SweepAnalysis) -> Drawings:
    """A panel's own figures are numbered by its place among the panels."""
    tables, metric = analysis.tables, METRICS[analysis.metrics[0]]

    def rows(name: str, **wanted: object) -> pd.DataFrame:
        return tables[name][(tables[name][list(wanted)] == pd.Series(wanted, dtype=object)).all(axis=1)]

    figures: dict[str, tuple[Callable[[pd.DataFrame], Figure], pd.DataFrame]] = {
        "contenders": (partial(draw.contenders, metric=metric), tables["contenders"]),
        "optimism": (
            partial(draw.optimism, chosen=rows("contenders", contender=STACK), metric=metric),
            tables["stacks"],
        ),
        "violins": (draw.violins, tables["densities"]),
    }
    for place, verdict in enumerate(analysis.verdicts, start=1):
        boxes = rows("boxes", panel=verdict.panel)
        figures[f"heatmap_{place}"] = partial(draw.heatmap, metric=metric), boxes
        figures[f"tree_{place}"] = draw_tree, rows("rules", panel=verdict.panel)
        for features, own in boxes.groupby("features"):
            beyond = rows("beyond_whiskers", panel=verdict.panel, features=features)
            figures[f"boxes_{place}_{features}"] = partial(draw.boxes, beyond=beyond, metric=metric), own
    return {name: partial(drawing, table) if len(table) else None for name, (drawing, table) in figures.items()}
