"""One strategy and learner under several settings, such as numbers of draws or ways to repair calibration."""

from collections import defaultdict

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.design import Design, Row, Section, Unsupported, distinct, tested
from gapfit.analysis.simulation.pairs import compare, sentence
from gapfit.analysis.simulation.series import Series, Variant
from gapfit.analysis.simulation.summaries import describe_metrics
from gapfit.study.entries import REFERENCE


def _grids(design: Design, arm: str) -> dict[tuple[str, str, str], dict[str, np.ndarray]]:
    """By cohort, strategy and learner, each setting's repeats x conditions x metrics."""
    groups: dict[tuple[str, str, str], dict[str, list[Series]]] = defaultdict(lambda: defaultdict(list))
    for series in design.arms[arm]:
        if not series.leaky:
            settings = f"{series.strategy.settings} {series.learner.settings}".strip()
            groups[series.cohort, series.strategy.name, series.learner.name][settings].append(series)
    grids = {}
    for (cohort, strategy, learner), variants in groups.items():
        if len(variants) == 1 and "" not in variants:
            # An arm that changes one setting is read against the study's own, if another arm ran that.
            (changed,) = variants.values()
            plain = [series._replace(strategy=Variant(strategy), learner=Variant(learner)) for series in changed]
            if all(series in design.scores for series in plain):
                variants = {"the study's settings": plain, **variants}
        if len(variants) > 1:
            grids[cohort, strategy, learner] = {
                settings: np.stack([design.scores[series] for series in found], axis=1)
                for settings, found in variants.items()
            }
    return grids


def compare_settings(design: Design) -> Section:
    """Each setting against the first. A family is one grid in one cohort, on one metric."""
    labels, scores = [], []
    tests: list[Row] = []
    for arm in design.arms:
        for (cohort, strategy, learner), grid in _grids(design, arm).items():
            place = {"arm": arm, "cohort": cohort, "strategy": strategy, "learner": learner}
            labels += [place | {"settings": settings} for settings in grid]
            scores += [found.mean(axis=1) for found in grid.values()]
            first, *others = grid
            family = [
                (
                    place | {"settings": other, "against": first},
                    (tested(grid[other]) - tested(grid[first])).mean(axis=1),
                )
                for other in others
            ]
            tests += compare(design, family, design.key_metrics)
    if not tests:
        raise Unsupported("a strategy or learner run under two settings")
    keys = ("arm", "strategy", "settings", "against")
    sentences = []
    for key in distinct(tuple(row[name] for name in keys) for row in tests):
        rows = [row for row in tests if tuple(row[name] for name in keys) == key]
        _, strategy, settings, first = key
        subject = f"{'the complete-data model' if strategy == REFERENCE else strategy} with {settings}"
        # Recalibration keeps the order of risks, so the slope is what it answers for.
        metric = "slope" if "calibration=" in settings and "calibration=none" not in settings else design.metric
        sentences.append(sentence(design, rows, subject, first, metric))
    return Section({"grid_means": describe_metrics(labels, scores), "grid_tests": pd.DataFrame(tests)}, sentences)
