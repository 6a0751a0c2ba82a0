"""Descriptive scores: of each series, of each strategy over its conditions, and along mechanisms and rates."""

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.design import COLUMN, Design, Section, Unsupported, sign, tested
from gapfit.analysis.simulation.phrases import metric_name, span, tested_name
from gapfit.analysis.simulation.summaries import complete, describe, describe_metrics
from gapfit.study.entries import REFERENCE


def reference(design: Design) -> Section:
    """Each learner before any gap is made: in the main arm if it asks for that, or else in any."""
    found = [series for arm in design.arms.values() for series in arm]
    learners = {(panel.cohort, panel.learner) for panel in design.panels}
    found = [each for each in dict.fromkeys(found) if each.strategy.name == REFERENCE and not each.leaky]
    # Variants of a learner that only a side arm tried are reported with that arm's grid.
    found = [each for each in found if (each.cohort, each.learner) in learners or not each.learner.settings] or found
    if not found:
        raise Unsupported("an arm with reference = true")
    found.sort(key=lambda series: design.cohorts.index(series.cohort))
    labels = [{"cohort": series.cohort, "learner": str(series.learner)} for series in found]
    table = describe_metrics(labels, [design.scores[series] for series in found])
    shown = table[table["metric"] == design.metric].groupby("cohort", sort=False)["mean"]
    ranges = "; ".join(f"{span(means)} in {cohort}" for cohort, means in shown)
    return Section(
        {"reference": table}, [f"Before any gap was made, the mean {metric_name(design.metric)} was {ranges}."]
    )


def cell_means(design: Design) -> Section:
    """Every series once, under the first arm that has it with the main design first; then each arm's strategies."""
    arms = sorted(design.arms, key=lambda arm: arm != design.main)
    homes = {series: arm for arm in reversed(arms) for series in design.arms[arm]}
    cells = [series for arm in arms for series in design.arms[arm] if homes[series] == arm]
    labels = [{"arm": homes[series]} | series.labels | {"with_leaks": series.leaky} for series in cells]
    strategies, scores = [], []
    for arm in arms:
        for panel in design.arm_panels[arm]:
            place = {"arm": arm} | panel.labels | {"conditions": len(panel.conditions)}
            strategies += [place | {"strategy": str(strategy)} for strategy in panel.strategies]
            scores += list(design.block(panel).swapaxes(0, 1))
    means = describe_metrics(strategies, [each.mean(axis=1) for each in scores])
    if scores:
        means["mean_tested"] = describe_metrics(strategies, [tested(each).mean(axis=1) for each in scores])["mean"]
    tables = {"cells": describe_metrics(labels, [design.scores[series] for series in cells]), "strategy_means": means}
    return Section(tables, _leaders(design))


def _leaders(design: Design) -> list[str]:
    leaders = []
    for cohort in design.cohorts:
        panels = [panel for panel in design.panels if panel.cohort == cohort]
        names = [f"{strategy} with {panel.learner}" for panel in panels for strategy in panel.strategies]
        if not names:
            continue
        merit, names = complete(np.hstack([design.merit(panel).mean(axis=2) for panel in panels]), names)
        if len(merit):
            means = merit.mean(axis=0)
            close = int((means.max() - means <= design.margin).sum()) - 1
            notes = [f"{sign(design.metric) * means.max():z.3f}"]
            notes += [f"{close} more within {design.margin:g}"] * (close > 0)
            notes += [f"over {len(merit)} of {design.repeats} repeats"] * (len(merit) < design.repeats)
            leaders.append(f"{names[means.argmax()]} in {cohort} ({', '.join(notes)})")
    opening = f"The best mean {tested_name(design.metric)} came from"
    return [f"{opening} {'; '.join(leaders)}. This describes these runs, and is not a test."] if leaders else []


def profiles(design: Design) -> Section:
    """The study's metric by rate, averaged over strategies, and by mechanism, averaged over rates."""
    by_rate, by_mechanism, losses, gaps = [], [], [], []
    for panel in design.panels:
        mechanisms, rates = panel.levels
        shape = (design.repeats, -1, len(mechanisms), len(rates))
        scores, kept = complete(design.block(panel)[..., COLUMN[design.metric]].reshape(shape), panel.strategies)
        if not len(scores):
            continue
        if len(rates) > 1:
            labels = [panel.labels | {"mechanism": name, "rate": rate} for name, rate in panel.conditions]
            by_rate.append(describe(labels, scores.mean(axis=1).reshape(len(scores), -1).T))
            merit = complete(design.merit(panel).reshape(shape), panel.strategies)[0].mean(axis=(0, 2))
            losses.append(sign(design.metric) * (merit[:, -1] - merit[:, 0]).mean())
            gaps += [np.ptp(merit.mean(axis=1))] * (len(kept) > 1)
        if len(mechanisms) > 1:
            labels = [panel.labels | {"strategy": str(each), "mechanism": name} for each in kept for name in mechanisms]
            by_mechanism.append(describe(labels, scores.mean(axis=3).reshape(len(scores), -1).T))
    if not by_rate and not by_mechanism:
        raise Unsupported("scores under two mechanisms or two rates")
    sentences = []
    if losses:
        rates = design.panels[0].levels[1]
        spread = f" The best and worst strategies lay {span(gaps)} apart." if gaps else ""
        sentences.append(
            f"Raising the rate from {100 * rates[0]:g}% to {100 * rates[-1]:g}% changed the mean "
            f"{tested_name(design.metric)} by {span(losses, '+z.3f')}.{spread}"
        )
    parts = {"by_rate": by_rate, "by_mechanism": by_mechanism}
    return Section({name: pd.concat(found, ignore_index=True) for name, found in parts.items() if found}, sentences)
