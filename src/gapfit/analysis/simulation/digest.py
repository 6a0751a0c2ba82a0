"""What each strategy cost in time, and one line on each that sets its gain beside its accuracy and cost."""

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.accuracy import KINDS, over_conditions
from gapfit.analysis.simulation.design import Design, Row, Section, Unsupported, distinct, sign
from gapfit.analysis.simulation.phrases import tested_name
from gapfit.analysis.simulation.series import Series
from gapfit.stats.spearman import spearman

SECONDS = ["training_seconds", "test_seconds", "learner_seconds"]
_GAIN = ["repeats", "difference", "corrected_low", "corrected_high", "probability_better", "verdict"]
_FEWEST_TO_CORRELATE = 5


def median_seconds(design: Design) -> dict[Series, np.ndarray]:
    """Each timed series' `SECONDS` in a split. The median is not moved by the one split that compiles the kernels."""
    if (probe := design.stored.probes.get("timings")) is None:
        return {}
    splits: dict[Series, dict[tuple[int, int], np.ndarray]] = {}
    times = probe.reindex(columns=SECONDS).to_numpy(float)
    for (series, repeat, fold), seconds in zip(design.namer.splits(probe), times, strict=True):
        splits.setdefault(series, {}).setdefault((repeat, fold), seconds)
    return {series: np.median(list(found.values()), axis=0) for series, found in splits.items()}


def timings(design: Design) -> Section:
    seconds = median_seconds(design)
    timed = distinct(each for arm in design.arms.values() for each in arm if each in seconds and not each.leaky)
    if not timed:
        raise Unsupported('probes = ["timings"]')
    rows = [series.labels | dict(zip(SECONDS, seconds[series], strict=True)) for series in timed]
    return Section({"timings": pd.DataFrame(rows)})


def of_strategies(design: Design, posterior: pd.DataFrame, accuracy: pd.DataFrame, times: pd.DataFrame) -> Section:
    """For each table, over its outcomes, learners and conditions."""
    if posterior.empty:
        raise Unsupported("the gain over the baseline")
    gains = posterior[posterior["overall"] & (posterior["metric"] == design.metric)]
    restored = over_conditions(design, accuracy).to_dict() if len(accuracy) else {}
    tables, sentences = [], []
    for name, own in gains.groupby("cohort", sort=False):
        panels = [each for each in design.panels if name in (each.cohort, design.facts[each.cohort].name)]
        cohorts, gain = distinct(each.cohort for each in panels), own.set_index("strategy")[_GAIN].to_dict("index")
        spent = times[times["cohort"].isin(cohorts)] if len(times) else times
        if len(spent):
            spent = spent.loc[
                [at in panels[0].conditions for at in zip(spent["mechanism"], spent["rate"], strict=True)]
            ]
        rows: list[Row] = []
        for strategy in distinct([design.baseline, *design.strategies]):
            label = str(strategy)
            row: Row = {"cohort": name, "strategy": label}
            row |= gain.get(label, {"difference": 0.0} if strategy == design.baseline else {})
            for kind in KINDS:
                row[f"{kind}_accuracy"] = pd.Series([restored.get((each, kind, label)) for each in cohorts]).mean()
            if len(spent):
                training, test, learner = spent.loc[spent["strategy"] == label, SECONDS].mean()
                row |= {"imputer_seconds": training + test, "learner_seconds": learner}
            rows.append(row | {"meaning": design.stored.manifest.glossary[strategy.name]})
        tables.append(table := pd.DataFrame(rows).astype({f"{kind}_accuracy": float for kind in KINDS}))
        if len(both := table[["numeric_accuracy", "difference"]].dropna()) >= _FEWEST_TO_CORRELATE:
            rho = spearman(both["numeric_accuracy"].to_numpy(), sign(design.metric) * both["difference"].to_numpy())
            sentences += [
                f"In {name}, the rank correlation over {len(both)} strategies between restoring numbers well and a "
                f"better {tested_name(design.metric)} was {rho:z.2f}."
            ] * bool(np.isfinite(rho))
    return Section({"strategy_summary": pd.concat(tables, ignore_index=True)}, sentences)
