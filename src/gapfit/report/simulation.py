"""The report of a simulation study."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gapfit.analysis.simulation.catalogue import TOPICS, SimulationAnalysis
from gapfit.analysis.simulation.phrases import condition_name, tested_name
from gapfit.analysis.sweep.protocol import protocol_tables
from gapfit.metrics import METRICS
from gapfit.report import simulation_figures as draw
from gapfit.report import simulation_gains, sweep_figures
from gapfit.report.cohort import cohort_drawings
from gapfit.report.heatmap import heatmap
from gapfit.report.multiples import grouped, styles
from gapfit.report.page import Drawings, write_report
from gapfit.report.simulation_tables import VIEWS, show
from gapfit.report.simulation_views import views
from gapfit.report.sweep_tables import protocol_views
from gapfit.study.cohorts import APART
from gapfit.study.entries import REFERENCE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_simulation_report(folder: str | os.PathLike[str], analysis: SimulationAnalysis) -> Path:
    """Write report.html, tables/ and figures/ about a simulation study; return the page's path."""
    names = [name for topic in TOPICS.values() for name in topic.tables.split()]
    for path in [path for name in names for path in Path(folder, "tables").glob(f"{name}.csv")]:
        # One left by an earlier analysis would pass for this one's.
        if path.stem not in analysis.tables:
            path.unlink()
    design = analysis.design
    reviewed = {} if "review" in analysis.left_out else protocol_tables(design.stored)
    written = views(analysis) | (protocol_views(reviewed) if reviewed else {})
    described = {name: facts.overview for name, facts in design.facts.items() if not facts.name.endswith(APART)}
    patterns = {
        f"missing_patterns_{place}": cohort_drawings(overview)["missing_patterns"]
        for place, overview in enumerate(described.values(), start=1)
    }
    return write_report(
        folder,
        "simulation.html",
        analysis.tables,
        {**simulation_drawings(analysis), **patterns},
        cohort=design.study.name,
        analysis=analysis,
        design=design,
        topics=TOPICS,
        show=lambda name: show(name, analysis) if name in VIEWS else written.get(name),
        described=described,
        reviewed={name: table.to_dict("records") for name, table in reviewed.items()},
        most_violins=sweep_figures.MOST_VIOLINS,
        scales={name: tested_name(name) for name in design.change_metrics},
        metric=METRICS[design.metric],
        scale=tested_name(design.metric),
        calibrated_under=condition_name(*_one_condition(analysis)),
    )


def _one_condition(analysis: SimulationAnalysis) -> tuple[str, float]:
    """The last mechanism at the middle rate, chosen by design so that no result picks it."""
    mechanisms, rates = analysis.design.panels[0].levels if analysis.design.panels else ([""], [0.0])
    return mechanisms[-1], rates[len(rates) // 2]


def simulation_drawings(analysis: SimulationAnalysis) -> Drawings:
    design = analysis.design
    metric, scale = METRICS[design.metric], tested_name(design.metric)
    focus, baseline, margin = str(design.focus), str(design.baseline), design.margin

    def rows(name: str, **wanted: object) -> pd.DataFrame:
        table = analysis.tables.get(name, pd.DataFrame(columns=list(wanted)))
        for key, value in wanted.items():
            table = table[table[key].isin(value if isinstance(value, list) else [value])]
        return table

    def cells(name: str) -> pd.DataFrame:
        found = rows("cells", arm=design.main, metric=name, with_leaks=False, strategy=main)
        return found if len(found) and found["mean"].notna().any() else found[:0]

    def dots(table: pd.DataFrame, by: str, value: str, label: str, **guides: float) -> Figure:
        return draw.dots(grouped(table, "cohort", "learner"), by, value, label, **guides)

    def named(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(condition=list(map(condition_name, table["mechanism"], table["rate"])))

    def transfer(table: pd.DataFrame) -> Figure:
        panels = grouped(named(table).assign(pair=table["cohort"] + " and " + table["other"]), "pair", "learner")
        return draw.dots(panels, "condition", "rho", "Rank correlation of the strategies' order", guide=0)

    def decomposition(table: pd.DataFrame) -> Figure:
        table = table.assign(low=table["median_low"], high=table["median_high"])
        return dots(table, "against", "median", f"Median difference in {scale}", guide=0, margin=margin)

    main = [str(strategy) for strategy in design.strategies]
    every = [str(series.strategy) for series in design.scores if series.strategy.name != REFERENCE]
    controls = list(rows("decomposition", metric=design.metric).get("against", []))
    bagged = [name for name in controls if "+bagged" in name]
    looks = styles([*main, *bagged, *every])
    mechanism, rate = _one_condition(analysis)
    reference = rows("reference", metric=design.metric)
    paired = partial(dots, value="difference", label=f"Mean difference in {scale}", guide=0, margin=margin)
    arms = partial(dots, by="strategy", value="mean")
    ridges = partial(
        simulation_gains.posteriors, densities=rows("posterior_densities"), label=f"Difference from {baseline}"
    )
    figures: dict[str, tuple[Callable[[pd.DataFrame], Figure], pd.DataFrame]] = {
        "posterior": (partial(ridges, by="metric"), rows("posterior", overall=True)),
        "posterior_by_learner": (partial(ridges, by="learner"), rows("posterior", overall=False, metric=design.metric)),
        "imputers": (simulation_gains.imputers, rows("imputers")),
        "searches": (simulation_gains.searches, rows("searches")),
        "violins": (sweep_figures.violins, rows("densities")),
        "heatmap": (partial(heatmap, metric=metric), cells(design.metric)),
        "heatmap_slope": (
            partial(heatmap, metric=METRICS["slope"], decimals=2),
            cells("slope" if design.metric != "slope" else ""),
        ),
        "critical_differences": (draw.critical_differences, rows("mean_ranks")),
        "paired": (partial(paired, by="against"), rows("paired", metric=design.metric)),
        "by_rate": (partial(draw.by_rate, reference=reference, label=metric.label), rows("by_rate")),
        "by_mechanism": (partial(draw.by_mechanism, looks=looks, label=metric.label), rows("by_mechanism")),
        "decomposition": (decomposition, rows("decomposition", metric=design.metric)),
        "decomposition_means": (partial(arms, label=metric.label), rows("decomposition_means", metric=design.metric)),
        "decomposition_slope": (
            partial(arms, label=METRICS["slope"].label, guide=1),
            rows("decomposition_means", metric="slope" if design.metric != "slope" else ""),
        ),
        "calibration": (
            partial(draw.calibration, looks=looks),
            rows("calibration_curves", mechanism=mechanism, rate=rate, strategy=main),
        ),
        "decision_curves": (
            partial(draw.net_benefit, by="strategy", looks=looks, label="Net benefit"),
            rows("decision_curves", strategy=[focus, baseline, *bagged]),
        ),
        "decision_margins": (
            partial(draw.net_benefit, by="against", looks=looks, label="Difference in net benefit"),
            rows("decision_margins", against=[baseline, *bagged]),
        ),
        "transfer": (transfer, rows("transfer")),
        "transfer_ranks": (partial(draw.transfer_ranks, looks=looks), rows("transfer_ranks")),
        "other_mechanisms": (
            partial(draw.other_mechanisms, looks=looks, label=scale[0].upper() + scale[1:]),
            rows("other_mechanism_means"),
        ),
        "traces": (lambda table: draw.traces(named(table)), rows("traces")),
        "shap_stability": (partial(heatmap, decimals=2), rows("shap_stability")),
    }
    return {name: partial(drawing, table) if len(table) else None for name, (drawing, table) in figures.items()}
