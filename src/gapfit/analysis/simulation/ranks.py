"""Friedman's test of whether strategies differ, in each condition and over all, with Nemenyi's pairs."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.design import Design, Panel, Row, Section, Unsupported
from gapfit.analysis.simulation.phrases import fewer_repeats, tested_name, where
from gapfit.analysis.simulation.series import Variant
from gapfit.analysis.simulation.summaries import ALPHA, adjust, complete
from gapfit.stats.friedman import friedman, nemenyi


class Ranking:
    """One Friedman test of a repeats x strategies array in which higher is better."""

    def __init__(self, labels: Row, merit: np.ndarray, strategies: Sequence[Variant]) -> None:
        self.labels = labels
        self.merit, self.names = complete(merit, [str(strategy) for strategy in strategies])
        test = friedman(self.merit)
        self.ranks = test.mean_ranks.tolist() if len(self.merit) else []
        first = [name for name, rank in zip(self.names, self.ranks, strict=False) if rank == min(self.ranks)]
        self.row: Row = labels | {
            "strategies": len(self.names),
            "repeats": len(self.merit),
            "first": " = ".join(first),
            "statistic": test.statistic,
            "df": max(test.df, 0),
            "note": test.reason or "",
            "p": test.p_value,
        }

    def pairs(self) -> list[Row]:
        """Nemenyi's comparisons. A pair differs only if the corrected omnibus test rejected too."""
        if self.row["note"]:
            return []
        p_values = nemenyi(self.merit).p_values.tolist()
        return [
            self.labels
            | {"strategy": self.names[i], "against": self.names[j], "rank_difference": self.ranks[i] - self.ranks[j]}
            | {"p": p_values[i][j], "differs": self.row["p_holm"] < ALPHA and p_values[i][j] < ALPHA}
            for i, j in combinations(range(len(self.names)), 2)
        ]

    def mean_ranks(self) -> list[Row]:
        if self.row["note"]:
            return []
        shared = {
            "critical_difference": nemenyi(self.merit).critical_difference,
            "rejected": self.row["p_holm"] < ALPHA,
        }
        return [
            self.labels | {"strategy": name, "mean_rank": rank} | shared
            for name, rank in zip(self.names, self.ranks, strict=True)
        ]


def by_condition(design: Design, panel: Panel) -> list[Ranking]:
    """A test for each of the panel's conditions, corrected as one family."""
    panel = panel.without_twins()
    merit = design.merit(panel)
    tests = [
        Ranking(panel.labels | {"mechanism": mechanism, "rate": rate}, merit[..., place], panel.strategies)
        for place, (mechanism, rate) in enumerate(panel.conditions)
    ]
    adjust([test.row for test in tests])
    return tests


def rank_strategies(design: Design) -> Section:
    panels = [panel for panel in design.panels if len(panel.strategies) > 1]
    if not panels or design.repeats < 3:
        raise Unsupported("two strategies and three repeats")
    each = [test for panel in panels for test in by_condition(design, panel)]
    overall = [Ranking(panel.labels, design.merit(panel).mean(axis=2), panel.strategies) for panel in panels]
    adjust([test.row for test in each], adjusted="p_holm_study")
    adjust([test.row for test in overall])
    tables = {
        "friedman": [test.row for test in each],
        "nemenyi": [row for test in each for row in test.pairs()],
        "friedman_overall": [test.row for test in overall],
        "nemenyi_overall": [row for test in overall for row in test.pairs()],
        "mean_ranks": [row for test in overall for row in test.mean_ranks()],
    }
    sentences = [_overall_sentence(design, tables["friedman_overall"])]
    made = [row for row in tables["friedman"] if not row["note"]]
    if made and len(each) > len(overall):
        within, across = (sum(row[key] < ALPHA for row in made) for key in ("p_holm", "p_holm_study"))
        sentences.append(
            f"Taken one condition at a time, strategies differed in {within} of {len(made)} tests after correction "
            f"within each cohort and learner, and in {across} after correction over the whole study."
            + fewer_repeats(made, design.repeats)
        )
    return Section({name: pd.DataFrame(rows) for name, rows in tables.items()}, sentences)


def _overall_sentence(design: Design, rows: list[Row]) -> str:
    metric, parts = tested_name(design.metric), []
    if found := [row for row in rows if row["p_holm"] < ALPHA]:
        leaders = {row["first"] for row in found}
        first = f", with {leaders.pop()} ranked first" if len(leaders) == 1 else ""
        parts.append(f"Strategies differed in {metric} {where(found)}{first}.")
    if unseen := [row for row in rows if row["p_holm"] >= ALPHA]:
        parts.append(f"No difference in {metric} was detected {where(unseen)}, which does not show that there is none.")
    for note in sorted({row["note"] for row in rows} - {""}):
        parts.append(f"No test was possible {where([row for row in rows if row['note'] == note])}: {note}.")
    return " ".join(parts) + fewer_repeats(rows, design.repeats)
