"""What needs the predictions themselves: pooled AUROC, calibration curves and decision curves.

A patient is tested in many repeats, so pooled rows are not independent and none of this gets an interval.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from gapfit import metrics
from gapfit.analysis.simulation.decomposition import controls
from gapfit.analysis.simulation.design import COLUMN, Design, Panel, Row, Section, Unsupported, distinct
from gapfit.analysis.simulation.phrases import span
from gapfit.analysis.simulation.series import Series, Variant
from gapfit.analysis.simulation.summaries import fully_paired
from gapfit.analysis.simulation.transfer import agreement
from gapfit.data.outcome import Outcome, joined

_BINS = 10
_STEPS = [size / 10**power for power in range(2, 8) for size in (1, 0.5, 0.2)]


def thresholds(event_rate: float) -> np.ndarray:
    """Round steps from a third of the cohort's odds of the event to three times them."""
    low, high = (odds / (1 + odds) for odds in np.array([1 / 3, 3]) * event_rate / (1 - event_rate))
    step = next((step for step in _STEPS if (high - low) / step >= 20), _STEPS[-1])
    return (step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)).round(10)


def cohort_risk(design: Design, cohort: str) -> float:
    """The share with the event. Under censoring that would be too low, so the first repeat's test rows estimate it."""
    overview = design.facts[cohort].overview
    if overview.horizon is None:
        return (overview.events or 0) / overview.n_rows
    first = next(positions[0] for series, positions in design.records.items() if series.cohort == cohort)
    return metrics.observed_risk(
        joined([found.outcome for _, found in design.stored.predictions(pd.DataFrame(index=first))])
    )


def _pools(design: Design, panels: list[Panel]) -> Iterator[tuple[Series, np.ndarray, Outcome, np.ndarray]]:
    """Each series' repeats used, outcomes and risks, holding one condition of one cohort in memory at a time."""
    for condition in panels[0].conditions:
        used = {}
        for panel in panels:
            # The Brier score is defined whenever there are risks.
            scored = design.block(panel._replace(conditions=[condition]))[:, :, 0, COLUMN["brier"]]
            repeats, kept = fully_paired(scored)
            for strategy in compress(panel.strategies, kept & repeats.any()):
                used[Series(panel.cohort, condition, strategy, panel.learner)] = np.flatnonzero(repeats)
        positions = {series: design.records[series][repeats].ravel().tolist() for series, repeats in used.items()}
        wanted = pd.DataFrame(index=[position for found in positions.values() for position in found])
        read = dict(design.stored.predictions(wanted))
        for series, found in positions.items():
            outcome, risk = joined([read[at].outcome for at in found]), np.concatenate([read[at].risk for at in found])
            order = risk.argsort()
            yield series, used[series], outcome.take(order), risk[order]


def pool_predictions(design: Design) -> Section:
    """For the main design's strategies, and the focus's controls."""
    aurocs: list[Row] = []
    bins, curves, margins = [], [], []
    for cohort in design.cohorts:
        panels = [
            panel._replace(strategies=distinct([*panel.strategies, *controls(design, panel)]))
            for panel in design.panels
            if panel.cohort == cohort
        ]
        cuts = thresholds(cohort_risk(design, cohort)) if panels else np.empty(0)
        benefits: dict[Variant, dict[Variant, list[metrics.accuracy.NetBenefit]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for series, repeats, event, risk in _pools(design, panels) if panels else ():
            separate = design.scores[series][repeats, COLUMN["auroc"]].mean()
            aurocs.append(
                series.labels | {"repeats": len(repeats), "per_repeat": separate, "pooled": metrics.auroc(event, risk)}
            )
            bins.append((series.labels, metrics.binned_calibration(event, risk, _BINS)._asdict()))
            benefits[series.learner][series.strategy].append(metrics.net_benefit(event, risk, cuts))
        for panel in panels:
            # A strategy that lacks a condition would be averaged over easier or harder ones than the rest.
            whole = {
                key: np.array(got) for key, got in benefits[panel.learner].items() if len(got) == len(panel.conditions)
            }
            for strategy, benefit in whole.items():
                extra = {"treat_all": benefit[:, 1].mean(axis=0)}
                curves.append((panel.labels | {"strategy": str(strategy)}, _band(cuts, benefit[:, 0]) | extra))
                if design.focus in whole and strategy != design.focus:
                    labels = panel.labels | {"strategy": str(design.focus), "against": str(strategy)}
                    margins.append((labels, _band(cuts, whole[design.focus][:, 0] - benefit[:, 0])))
    if not aurocs:
        raise Unsupported("predictions from a strategy that scores every patient")
    table = pd.DataFrame(aurocs)
    orders = _orders(design, table)
    tables = {"pooled_auroc": table, "pooled_order": orders, "calibration_curves": _stacked(bins)}
    tables |= {"decision_curves": _stacked(curves), "decision_margins": _stacked(margins)}
    return Section(tables, [*_benefit_sentences(design, margins), _pooling_sentence(table, orders)])


def _band(cuts: np.ndarray, by_condition: np.ndarray) -> dict[str, np.ndarray]:
    low, high = np.quantile(by_condition, [0.1, 0.9], axis=0)
    return {"threshold": cuts, "net_benefit": by_condition.mean(axis=0), "p10": low, "p90": high}


def _stacked(parts: list[tuple[Row, dict[str, np.ndarray]]]) -> pd.DataFrame:
    """One table of many curves, each under its labels."""
    if not parts:
        return pd.DataFrame()
    lengths = [len(next(iter(curve.values()))) for _, curve in parts]
    table = pd.DataFrame([labels for labels, _ in parts]).take(np.arange(len(parts)).repeat(lengths))
    columns = {name: np.concatenate([curve[name] for _, curve in parts]) for name in parts[0][1]}
    return table.reset_index(drop=True).assign(**columns)


def _orders(design: Design, aurocs: pd.DataFrame) -> pd.DataFrame:
    """Whether pooling changes the order of the strategies that have both AUROCs in every condition."""
    grouped = aurocs.dropna().groupby(["cohort", "learner", "strategy"], sort=False)[["per_repeat", "pooled"]]
    means = grouped.mean()[grouped.size() == len(design.panels[0].conditions)]
    return pd.DataFrame(
        {"cohort": cohort, "learner": learner} | found.mean().to_dict() | agreement(*found.to_numpy().T)
        for (cohort, learner), found in means.groupby(level=[0, 1], sort=False)
    )


def _pooling_sentence(aurocs: pd.DataFrame, orders: pd.DataFrame) -> str:
    shift = span(aurocs["pooled"] - aurocs["per_repeat"], "+z.3f")
    text = f"Pooling the predictions of all repeats moved a cell's AUROC by {shift}."
    if len(orders) and orders["rho"].notna().any():
        text += f" The strategies' order under the two methods had a rank correlation of {span(orders['rho'], 'z.2f')}."
    return text


def _benefit_sentences(design: Design, margins: list[tuple[Row, dict[str, np.ndarray]]]) -> list[str]:
    sentences = []
    for other in distinct(labels["against"] for labels, _ in margins):
        if other == str(design.baseline) or "+bagged" in other:
            gains = [curve["net_benefit"] for labels, curve in margins if labels["against"] == other]
            sentences.append(
                f"The mean net benefit of {design.focus} was above that of {other} at every threshold in "
                f"{sum(bool((gain > 0).all()) for gain in gains)} of {len(gains)} pairings of cohort and learner; "
                f"the difference ran from {span(np.concatenate(gains), '+z.4f')}. This is not a test."
            )
    return sentences
