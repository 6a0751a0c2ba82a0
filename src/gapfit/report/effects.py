"""Pooled odds or hazard ratios as a page, and as text."""

import math
import textwrap
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from gapfit.analysis.printed import p_value
from gapfit.analysis.wording import with_interval
from gapfit.errors import counted, listing
from gapfit.inference.estimates import Estimates
from gapfit.report import effects_figures as draw
from gapfit.report.page import Drawings, write_report

_TIMED_OUTCOME = (
    "each cause's event indicator, its Nelson-Aalen cumulative hazard and its cumulative hazard given any terms "
    "that have no gap"
)


@dataclass(frozen=True)
class EffectsCohort:
    """Whom the ratios are about."""

    name: str
    event: str
    """As in "status = 2"."""
    time: Hashable | None
    horizon: float | None
    rows: int
    patients: int
    events: int
    findings: list[str]


def write_effects_report(folder: Path, estimates: Estimates, cohort: EffectsCohort) -> Path:
    """Write report.html, tables/ and figures/; return the page's path."""
    sensitivity, tipping = estimates.sensitivity, estimates.tipping
    tables = {
        "effects": estimates.table,
        "joint_tests": estimates.joint,
        "proportional_hazards": estimates.proportionality,
    }
    tables |= {"sensitivity": sensitivity, "tipping_points": tipping}
    earlier = dict.fromkeys(path.stem for path in folder.glob("figures/shift_*.svg"))
    shifts = []
    for column, paths in sensitivity.groupby("shifted", sort=False):
        tips = tipping[tipping["shifted"] == column]
        shifts.append(
            {"column": column, "sentences": _tipping_sentences(paths, tips), **_ends(paths, _labels(estimates))}
        )
    return write_report(
        folder,
        "effects.html",
        tables,
        {**earlier, **effects_drawings(estimates)},
        cohort=cohort.name,
        facts=cohort,
        estimates=estimates,
        title=effects_title(estimates, cohort),
        methods=_methods(estimates, cohort),
        shifts=shifts,
        beside=_has_complete_cases(estimates),
        ratio=_ratio,
        p_value=p_value,
    )


def effects_drawings(estimates: Estimates) -> Drawings:
    drawings = {"forest": partial(draw.forest, estimates.table, estimates.measure, _has_complete_cases(estimates))}
    for number, (column, paths) in enumerate(estimates.sensitivity.groupby("shifted", sort=False), start=1):
        tips = estimates.tipping[estimates.tipping["shifted"] == column]
        drawings[f"shift_{number}"] = partial(draw.shifted, paths, tips, estimates.measure, _labels(estimates))
    return drawings


def _labels(estimates: Estimates) -> dict[str, str]:
    return dict(zip(estimates.table["term"], draw.term_labels(estimates.table), strict=True))


def _has_complete_cases(estimates: Estimates) -> bool:
    return estimates.m > 0 and estimates.no_complete_case is None


def effects_text(estimates: Estimates, cohort: EffectsCohort) -> str:
    """What the command prints."""
    rows = estimates.table.to_dict("records")
    columns = {
        "Term": [f"{row['column']}, {row['contrast']}" for row in rows],
        "Ratio (95% CI)": [_ratio(row) for row in rows],
        "p": [p_value(row["p"]) for row in rows],
    }
    if estimates.m:
        columns["FMI"] = [f"{row['fmi']:.0%}" for row in rows]
        if estimates.no_complete_case is None:
            columns["Complete cases"] = [_ratio(row, "cc_") for row in rows]
    padded = [[cell.ljust(max(map(len, [head, *cells]))) for cell in [head, *cells]] for head, cells in columns.items()]
    drawn = f"{estimates.m} imputations by {estimates.method}; FMI is the fraction of missing information"
    counts = f"{counted(cohort.rows, 'row')} ({estimates.complete_rows:,} complete), {counted(cohort.events, 'event')}"
    lead = f"{effects_title(estimates, cohort)}. {counts}, {drawn if estimates.m else 'nothing imputed'}."
    notes = [f"{row['column']} as a whole: {_p_clause(row['p'])}." for row in estimates.joint.to_dict("records")]
    if estimates.no_complete_case:
        notes.append(f"The complete rows alone give no estimate. {estimates.no_complete_case}")
    for column, paths in estimates.sensitivity.groupby("shifted", sort=False):
        notes += _tipping_sentences(paths, estimates.tipping[estimates.tipping["shifted"] == column])
    notes += [f"Caution: {caution}" for caution in estimates.cautions]
    blocks = [
        textwrap.fill(lead, 100),
        "\n".join("  ".join(cells).rstrip() for cells in zip(*padded, strict=True)),
        "\n".join(textwrap.fill(note, 100, subsequent_indent="  ") for note in notes),
    ]
    return "\n\n".join(filter(None, blocks))


def effects_title(estimates: Estimates, cohort: EffectsCohort) -> str:
    adjusted = "adjusted " * (estimates.table["column"].nunique() > 1)
    cut = "" if cohort.horizon is None else f", up to {cohort.time} {cohort.horizon:.10g}"
    return f"{adjusted}{estimates.measure}s".capitalize() + f" for {cohort.event}{cut}"


def _ratio(row: Any, prefix: str = "") -> str:
    """With decimals enough to show the interval, which per unit of a large number is very short."""
    ratio, low, high = (row[prefix + name] for name in ("ratio", "low", "high"))
    if high >= 1e5 or low < 1e-4:
        return f"{ratio:.3g} ({low:.3g} to {high:.3g})"
    return with_interval(ratio, low, high, max(2, 1 - math.floor(math.log10(max(min(high - low, low), 1e-15)))))


def _p_clause(p: float) -> str:
    """As in "p = 0.012" or "p < 0.001"."""
    return f"p = {p_value(p)}".replace("= <", "< ")


def _ends(paths: pd.DataFrame, labels: dict[str, str]) -> dict[str, Any]:
    """Each term's ratios at the lowest shift, none and the highest."""
    deltas = sorted({paths["delta"].min(), 0.0, paths["delta"].max()})
    by_term = paths[paths["delta"].isin(deltas)].groupby("term", sort=False)
    return {
        "headings": ["Term", *(f"Shifted by {delta:+g}" if delta else "Not shifted" for delta in deltas)],
        "rows": [
            {"term": labels[str(term)], "cells": list(map(_ratio, own.to_dict("records")))} for term, own in by_term
        ],
    }


def _tipping_sentences(paths: pd.DataFrame, tips: pd.DataFrame) -> list[str]:
    column, tipped = paths["shifted"].iloc[0], tips.dropna(subset="tips_at")
    span = f"Shifting the imputed values of {column} by {paths['delta'].min():g} to {paths['delta'].max():g}"
    if tipped.empty:
        return [f"{span} moves no interval across 1."]
    lies = {"includes 1": "includes 1", "above 1": "lies above 1", "below 1": "lies below 1"}
    return [
        f"Tipping point: the interval of {tip['term']} {lies[tip['conclusion']]} "
        + (f"up to a shift of {tip['holds_to']:+g}" if tip["holds_to"] else "with no shift")
        + f" in {column}, but {lies[tip['becomes']]} at {tip['tips_at']:+g}."
        for tip in tipped.to_dict("records")
    ]


def _methods(estimates: Estimates, cohort: EffectsCohort) -> list[str]:
    timed = cohort.time is not None
    model = "Cox regression with Efron's ties, which assumes proportional hazards" if timed else "logistic regression"
    sentences = [f"The model is an unpenalised {model}. Numbers enter it linearly, with no interaction."]
    if len(estimates.proportionality):
        sentences.append("Proportional hazards were checked by the score test of Grambsch and Therneau.")
    if estimates.measure.startswith("cause"):
        sentences.append(
            "Competing events end follow-up, so a ratio is of rates among those still at risk, not of risks."
        )
    if estimates.m:
        outcome = _TIMED_OUTCOME if timed else "the outcome"
        helped = f", with the auxiliary columns {listing(estimates.auxiliaries, 90)}" if estimates.auxiliaries else ""
        sentences.append(
            f"Gaps were imputed {estimates.m} times by chained equations ({estimates.method}, {estimates.sweeps} "
            f"sweeps, seed {estimates.seed}) from the model's columns and {outcome}{helped}."
        )
        if estimates.compatible_sweeps:
            sentences.append(
                f"In {estimates.compatible_sweeps} further sweeps, the terms' gaps were drawn so as to be compatible "
                "with the Cox model (Bartlett et al., 2015)."
            )
        if estimates.pilot_fmi is not None:
            sentences.append(
                "The number of imputations follows from a pilot's missing information, by von Hippel's rule."
            )
        sentences.append(
            "Estimates were pooled by Rubin's rules with Barnard-Rubin degrees of freedom. They assume that values "
            "are missing at random given the imputation's columns."
        )
    if cohort.patients < cohort.rows:
        sentences.append(
            "Some patients have several rows, so variances are cluster-robust by patient, and at least the "
            "model's own times the design effect."
        )
    return sentences
