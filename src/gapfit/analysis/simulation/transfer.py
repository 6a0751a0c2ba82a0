"""Whether the order of the strategies holds in another cohort, or under a mechanism of another arm."""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.design import Design, Panel, Row, Section, Unsupported, distinct, sign
from gapfit.analysis.simulation.phrases import fewer_repeats, span, tested_name, where
from gapfit.analysis.simulation.ranks import Ranking
from gapfit.analysis.simulation.summaries import ALPHA, adjust, complete
from gapfit.analysis.wording import series
from gapfit.stats.scores import midranks
from gapfit.stats.spearman import spearman


def agreement(one: np.ndarray, other: np.ndarray) -> Row:
    """Of two lists of the same strategies' merit. A tie for first place is not a shared best."""
    firsts = [np.flatnonzero(midranks(-merit) == 1).tolist() for merit in (one, other)]
    return {
        "strategies": len(one),
        "rho": spearman(one, other),
        "same_best": bool(firsts[0]) and firsts[0] == firsts[1],
    }


def _means(merit: np.ndarray, panel: Panel) -> dict[str, float]:
    """Each strategy's mean over the repeats that all have."""
    merit, names = complete(merit, [str(each) for each in panel.strategies])
    return dict(zip(names, merit.mean(axis=0).tolist(), strict=True)) if len(merit) else {}


def between_cohorts(design: Design) -> Section:
    rows, ranks = [], []
    for learner in distinct(panel.learner for panel in design.panels):
        panels = [panel for panel in design.panels if panel.learner == learner]
        means = {
            panel.cohort: [_means(merit, panel) for merit in np.moveaxis(design.merit(panel), 2, 0)] for panel in panels
        }
        for one, other in combinations(means, 2):
            for (mechanism, rate), first, second in zip(panels[0].conditions, means[one], means[other], strict=True):
                if len(shared := [name for name in first if name in second]) > 2:
                    place = {
                        "cohort": one,
                        "other": other,
                        "learner": str(learner),
                        "mechanism": mechanism,
                        "rate": rate,
                    }
                    merit = np.array([(first[name], second[name]) for name in shared])
                    rows.append(place | agreement(*merit.T))
        # Ranks compare between cohorts only if they are among the same strategies.
        everywhere = [each for found in means.values() for each in found]
        shared = [name for name in everywhere[0] if all(name in each for each in everywhere)]
        for cohort, found in means.items() if shared else ():
            mean_ranks = midranks(-np.array([[each[name] for name in shared] for each in found])).mean(axis=0)
            ranks += [
                {"cohort": cohort, "learner": str(learner), "strategy": name, "mean_rank": rank}
                for name, rank in zip(shared, mean_ranks.tolist(), strict=True)
            ]
    if not rows:
        raise Unsupported("two cohorts and three strategies")
    table = pd.DataFrame(rows)
    summary = table.groupby(["cohort", "other", "learner"], sort=False, as_index=False).agg(
        mean_rho=("rho", "mean"),
        lowest=("rho", "min"),
        highest=("rho", "max"),
        same_best=("same_best", "sum"),
        conditions=("rho", "size"),
    )
    sentences = [
        f"Between {one} and {other}, the strategies' order had a mean rank correlation of "
        + series(
            f"{span([row['mean_rho']], 'z.2f')} for {row['learner']} "
            f"(same best in {row['same_best']} of {row['conditions']} conditions)"
            for row in found.to_dict("records")
        )
        + "."
        for (one, other), found in summary.groupby(["cohort", "other"], sort=False)
    ]
    return Section({"transfer": table, "transfer_summary": summary, "transfer_ranks": pd.DataFrame(ranks)}, sentences)


def between_mechanisms(design: Design) -> Section:
    """Each side is averaged over the rates that both ran, or over all its own if they share none."""
    mains = {(panel.cohort, panel.learner): panel for panel in design.panels}
    tests: dict[tuple[str, ...], Row] = {}
    means: list[Row] = []
    for panel in (panel for panels in design.arm_panels.values() for panel in panels):
        main = mains.get((panel.cohort, panel.learner), panel)
        shared = [each for each in main.strategies if each in panel.strategies]
        rates = set(main.levels[1]) & set(panel.levels[1])
        for mechanism in panel.levels[0]:
            place = panel.labels | {"mechanism": mechanism}
            if mechanism in main.levels[0] or len(shared) < 2 or tuple(place.values()) in tests:
                continue
            sides = [
                side._replace(
                    conditions=[at for at in side.conditions if at[0] in names and (at[1] in rates or not rates)]
                )
                for side, names in ((main, main.levels[0]), (panel, [mechanism]))
            ]
            both = np.stack([design.merit(side, shared).mean(axis=2) for side in sides], axis=2)
            merit, kept = complete(both, shared)
            if len(merit):
                row = Ranking(place, merit[..., 1], kept).row
                tests[tuple(place.values())] = row | agreement(*merit.mean(axis=0).T) | {"same_rates": bool(rates)}
                for strategy, (usual, own) in zip(kept, sign(design.metric) * merit.mean(axis=0), strict=True):
                    means.append(place | {"strategy": str(strategy), "main": usual, "mean": own})
    if not tests:
        raise Unsupported("a side arm that runs two of the main strategies under another mechanism")
    adjust(list(tests.values()))
    sentences = [
        _mechanism_sentence(design, name, [row for row in tests.values() if row["mechanism"] == name])
        for name in distinct(row["mechanism"] for row in tests.values())
    ]
    tables = {"other_mechanisms": pd.DataFrame(tests.values()), "other_mechanism_means": pd.DataFrame(means)}
    return Section(tables, sentences)


def _mechanism_sentence(design: Design, mechanism: str, rows: list[Row]) -> str:
    same = sum(row["same_best"] for row in rows)
    text = (
        f"Under the mechanism {mechanism}, the strategy with the best mean {tested_name(design.metric)} was the main "
        f"design's in {same} of {len(rows)} pairings of cohort and learner"
    )
    if not all(math.isnan(row["rho"]) for row in rows):
        text += f", and the two orders had a rank correlation of {span((row['rho'] for row in rows), 'z.2f')}"
    found = [row for row in rows if row["p_holm"] < ALPHA]
    return f"{text}." + (f" Strategies differed {where(found)}." if found else "") + fewer_repeats(rows, design.repeats)
