"""Whether gaps change which predictors a model leans on."""

from collections import defaultdict

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.design import Design, Section, Unsupported, distinct
from gapfit.analysis.simulation.phrases import condition_name, span, where
from gapfit.analysis.simulation.ranks import Ranking
from gapfit.analysis.simulation.series import Series, Variant
from gapfit.analysis.simulation.summaries import ALPHA, adjust, describe
from gapfit.stats.spearman import spearman
from gapfit.study.entries import AS_GIVEN, REFERENCE


def _correlations(design: Design, probe: pd.DataFrame) -> dict[Series, np.ndarray]:
    """In each repeat, the rank correlation of importances with the complete-data model of the same split."""
    importance: dict[tuple[Series, int, int], dict[str, float]] = defaultdict(dict)
    rows = zip(design.namer.splits(probe), probe["column"].tolist(), probe["importance"].tolist(), strict=True)
    for split, column, value in rows:
        importance[split][column] = value
    found: dict[Series, np.ndarray] = {}
    for (series, repeat, fold), own in importance.items():
        reference = series._replace(condition=AS_GIVEN, strategy=Variant(REFERENCE))
        usual = importance.get((reference, repeat, fold))
        if usual and series != reference and not series.leaky and not series.strategy.drops_patients:
            # A column that a model never saw has no importance to it.
            pairs = np.array([(usual.get(column, 0.0), own.get(column, 0.0)) for column in usual | own])
            found.setdefault(series, np.full(design.records[series].shape, np.nan))[repeat, fold] = spearman(*pairs.T)
    ordered = distinct(series for arm in design.arms.values() for series in arm if series in found)
    return {series: found[series].mean(axis=1) for series in ordered}


def stability(design: Design) -> Section:
    probe = design.stored.probes.get("shap")
    found = {} if probe is None else _correlations(design, probe)
    if not any(np.isfinite(rho).any() for rho in found.values()):
        raise Unsupported('probes = ["shap"] on a strategy, and three predictors')
    cells = describe([series.labels for series in found], list(found.values()))
    tests, labels, means = [], [], []
    for cohort, learner in distinct((series.cohort, series.learner) for series in found):
        own = [series for series in found if (series.cohort, series.learner) == (cohort, learner)]
        strategies, conditions = distinct(each.strategy for each in own), distinct(each.condition for each in own)
        absent = np.full(design.repeats, np.nan)
        rho = np.array(
            [[found.get(Series(cohort, at, each, learner), absent) for at in conditions] for each in strategies]
        )
        place = {"cohort": cohort, "learner": str(learner)}
        labels += [place | {"strategy": str(strategy)} for strategy in strategies]
        means += list(rho.mean(axis=1))
        tests.append(Ranking(place, rho.mean(axis=1).T, strategies).row)
    adjust(tests)
    worst = cells.loc[cells["mean"].idxmin()]
    sentences = [
        f"The order of the predictors' SHAP importances had a mean rank correlation of {span(cells['mean'], 'z.2f')} "
        f"with the complete-data model's. It was lowest for {worst['strategy']} in {worst['cohort']}, "
        f"{condition_name(worst['mechanism'], worst['rate'])}."
    ]
    if differing := [row for row in tests if row["p_holm"] < ALPHA]:
        sentences.append(f"Strategies differed in this stability {where(differing)}.")
    elif any(not row["note"] for row in tests):
        sentences.append("No difference in stability between strategies was detected.")
    return Section(
        {"shap_stability": cells, "shap_means": describe(labels, means), "shap_tests": pd.DataFrame(tests)}, sentences
    )
