"""Each strategy against the baseline by a hierarchical model, with the overlap-corrected interval beside it.

The model takes repeats as independent, so any gain at all nears probability 1 as they grow. The corrected
interval does not shrink to nothing, and the sentences' claims rest on it.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.changes import with_baseline
from gapfit.analysis.simulation.design import COLUMN, Design, Panel, Row, Section, Unsupported, distinct, sign
from gapfit.analysis.simulation.phrases import chance, decimals, fewer_repeats, tested_name
from gapfit.analysis.simulation.series import Variant
from gapfit.analysis.simulation.summaries import judge_corrected
from gapfit.analysis.wording import series
from gapfit.stats.hierarchical import fit_hierarchical

POOLED = "pooled"
"""The learner of the rows that pool a table's outcomes and learners."""
_FEWEST_REPEATS = 3
_DENSITY_SDS = np.linspace(-4, 4, 33)


def against_baseline(design: Design) -> Section:
    """A family is the strategies of one model. Cohorts that are different tables are never pooled."""
    rows: list[Row] = []
    curves = []
    for (labels, panels), metric in product(_models(design), design.change_metrics):
        family = []
        for row, curve in _fit(design, panels, metric):
            family.append(labels | {"metric": metric} | row)
            if labels["overall"] or metric == design.metric:
                curves += [labels | {"metric": metric, "strategy": row["strategy"]} | point for point in curve]
        judge_corrected(family, sign(metric))
        rows += family
    overall = [row for row in rows if row["overall"]]
    if not any(row["metric"] == design.metric for row in overall):
        raise Unsupported("three repeats in which the baseline and another strategy have scores that differ")
    sentences = [
        " ".join(_sentence(design, own) for own in _by_cohort(found))
        for metric in design.change_metrics
        if (found := [row for row in overall if row["metric"] == metric])
    ]
    return Section({"posterior": pd.DataFrame(rows), "posterior_densities": pd.DataFrame(curves)}, sentences)


def _models(design: Design) -> Iterator[tuple[Row, list[Panel]]]:
    """`overall` marks the one model that covers all of a table."""
    tables = defaultdict(list)
    for panel in with_baseline(design):
        tables[design.facts[panel.cohort].name].append(panel)
    for name, panels in tables.items():
        if len(panels) > 1:
            yield {"cohort": name, "learner": POOLED, "overall": True}, panels
        for panel in panels:
            yield panel.labels | {"overall": len(panels) == 1}, [panel]


def _fit(design: Design, panels: list[Panel], metric: str) -> list[tuple[Row, list[Row]]]:
    """A strategy that some learners lack is judged on the others alone, or it would borrow gains it never made."""
    scores = [
        {
            strategy: found
            for strategy in panel.strategies
            if np.isfinite(found := design.by_split(panel, strategy)[..., COLUMN[metric]]).all(axis=(1, 2)).any()
        }
        for panel in panels
    ]
    baseline, *others = distinct(strategy for panel in panels for strategy in panel.strategies)
    homes = {each: tuple(i for i, own in enumerate(scores) if each in own and baseline in own) for each in others}
    fitted: dict[Variant, tuple[Row, list[Row]]] = {}
    for home in filter(None, distinct(homes.values())):
        shared = [baseline, *(each for each in others if set(home) <= set(homes[each]))]
        stacked = np.array([[scores[i][each] for each in shared] for i in home])
        contrasts = _contrasts(design, stacked, panels[0], metric)
        for each, (row, curve) in zip(shared[1:], contrasts, strict=False):
            if homes[each] == home:
                fitted[each] = {"strategy": str(each), "against": str(baseline), "panels": len(home)} | row, curve
    return [fitted[each] for each in others if each in fitted]


def _contrasts(design: Design, scores: np.ndarray, panel: Panel, metric: str) -> list[tuple[Row, list[Row]]]:
    """Of each strategy after the first, from panels x strategies x repeats x folds x conditions."""
    scores = scores[:, :, np.isfinite(scores).all(axis=(0, 1, 3, 4))]
    places, strategies, repeats = scores.shape[:3]
    if repeats < _FEWEST_REPEATS:
        return []
    cells = np.array(
        [
            (strategy, place, panel.levels[0].index(mechanism), panel.levels[1].index(rate))
            for place, strategy, (mechanism, rate) in product(range(places), range(strategies), panel.conditions)
        ]
    )
    dummies = np.hstack([codes[:, None] == np.arange(1, codes.max() + 1) for codes in cells.T]).astype(float)
    posterior = fit_hierarchical(np.moveaxis(scores.mean(axis=3), 2, 0).reshape(repeats, -1), dummies)
    if posterior is None:
        return []
    mean, sd, low, high = posterior.mean, posterior.sd, posterior.quantile(0.025), posterior.quantile(0.975)
    better = 1 - posterior.below(0) if sign(metric) > 0 else posterior.below(0)
    points = mean[:, None] + sd[:, None] * _DENSITY_SDS
    densities, found = posterior.density(points), []
    for i, differences in enumerate((scores[:, 1:] - scores[:, :1]).mean(axis=(0, 4))):
        paired = design.corrected(differences)
        row = {"repeats": repeats, "mean": mean[i], "sd": sd[i], "low": low[i], "high": high[i]}
        row |= {"probability_better": better[i], "difference": paired.estimate}
        row |= {"corrected_low": paired.low, "corrected_high": paired.high, "corrected_p": paired.p_value}
        pairs = zip(points[i].tolist(), densities[i].tolist(), strict=True)
        found.append((row, [{"value": value, "density": density} for value, density in pairs]))
    return found


def _by_cohort(rows: list[Row]) -> list[list[Row]]:
    return [[row for row in rows if row["cohort"] == cohort] for cohort in distinct(row["cohort"] for row in rows)]


def _sentence(design: Design, rows: list[Row]) -> str:
    metric = rows[0]["metric"]
    best, form = max(rows, key=lambda row: sign(metric) * row["difference"]), f"+z.{decimals(metric)}f"
    shown = [
        f"{series(names)} {'was' if len(names) == 1 else 'were'} {way}"
        for way in ("better", "worse")
        if (names := [row["strategy"] for row in rows if row["verdict"] == way])
    ]
    subject = f"the best of {len(rows)} strategies, {best['strategy']}," if rows[1:] else best["strategy"]
    if best["panels"] < max(row["panels"] for row in rows):
        subject += " which was judged with fewer learners than others were,"
    return (
        f"In {best['cohort']}, {subject} changed the {tested_name(metric)} from that of {best['against']} by "
        f"{best['difference']:{form}} (overlap-corrected 95% interval {best['corrected_low']:{form}} to "
        f"{best['corrected_high']:{form}}; probability of improvement {chance(best['probability_better'])}, which "
        "measures split noise alone). Allowing for overlap and multiplicity, as a claim about other patients must, "
        f"{'; '.join(shown) or 'no strategy was shown to differ from ' + best['against']}."
        + fewer_repeats(rows, design.repeats)
    )
