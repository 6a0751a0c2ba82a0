"""Repeated-measures ANOVA with the repeat as subject.

The design is balanced, so a two-factor term here is the two-way analysis of scores averaged over the third factor.
"""

from collections import defaultdict

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.design import Design, Panel, Row, Section, Unsupported, distinct
from gapfit.analysis.simulation.phrases import fewer_repeats, tested_name, where
from gapfit.analysis.simulation.summaries import ALPHA, adjust, complete
from gapfit.stats.anova import repeated_anova


def within_learners(design: Design) -> Section:
    """Strategy x mechanism x rate, for each cohort and learner."""
    rows = []
    for panel in design.panels:
        rows += _terms(panel.labels, _crossed(design, panel), ["strategy", "mechanism", "rate"])
    if not rows or design.repeats < 3:
        raise Unsupported("three repeats, and two strategies, mechanisms or rates")
    claims = {
        "strategy:mechanism": "The differences between strategies depended on the mechanism",
        "strategy:rate": "The differences between strategies depended on the rate",
        "rate": f"The {tested_name(design.metric)} depended on the rate",
        "mechanism": f"The {tested_name(design.metric)} depended on the mechanism",
    }
    return _section(design, "anova", rows, claims)


def across_learners(design: Design) -> Section:
    """Strategy x mechanism x learner for each cohort, on the strategies that all its learners take."""
    rows = []
    for cohort in design.cohorts:
        panels = [panel for panel in design.panels if panel.cohort == cohort]
        common = [each for each in design.strategies if all(each in panel.strategies for panel in panels)]
        if len(panels) > 1 and common:
            merit = [_crossed(design, panel._replace(strategies=common)).mean(axis=3) for panel in panels]
            rows += _terms({"cohort": cohort}, np.stack(merit, axis=3), ["strategy", "mechanism", "learner"])
    if not rows or design.repeats < 3:
        raise Unsupported("three repeats, and two learners that share a strategy")
    claims = {
        "strategy:learner": "The differences between strategies depended on the learner",
        "strategy:mechanism:learner": "The interplay of strategy and mechanism depended on the learner",
        "learner": f"The {tested_name(design.metric)} depended on the learner",
        "mechanism": f"Averaged over learners, the {tested_name(design.metric)} depended on the mechanism",
    }
    return _section(design, "anova_learners", rows, claims)


def _crossed(design: Design, panel: Panel) -> np.ndarray:
    """Repeats x strategies x mechanisms x rates."""
    mechanisms, rates = panel.levels
    return design.merit(panel).reshape(design.repeats, -1, len(mechanisms), len(rates))


def _terms(labels: Row, merit: np.ndarray, factors: list[str]) -> list[Row]:
    merit, kept = complete(merit, range(merit.shape[1]))
    return [
        labels
        | {"term": name, "strategies": len(kept), "repeats": len(merit), "df1": term.df1, "df2": term.df2, "f": term.f}
        | {"partial_eta2": term.partial_eta2, "mauchly_p": term.mauchly_p, "epsilon": term.gg_epsilon}
        | {"note": term.reason or "", "p_uncorrected": term.p_value, "p": term.gg_p}
        for name, term in (repeated_anova(merit, factors) if kept else {}).items()
    ]


def _section(design: Design, name: str, rows: list[Row], claims: dict[str, str]) -> Section:
    by_term = defaultdict(list)
    for row in rows:
        by_term[row["term"]].append(row)
    for family in by_term.values():
        adjust(family)
    sentences = [_sentence(design, claim, by_term[term]) for term, claim in claims.items() if term in by_term]
    return Section({name: pd.DataFrame(rows)}, sentences)


def _sentence(design: Design, claim: str, rows: list[Row]) -> str:
    found, unseen = [row for row in rows if row["p_holm"] < ALPHA], [row for row in rows if row["p_holm"] >= ALPHA]
    that, parts = claim[0].lower() + claim[1:], []
    if found:
        parts.append(f"{claim} {where(found)}.")
    if unseen:
        subject = "The tests did not show this" if found else f"The tests did not show that {that}"
        parts.append(f"{subject} {where(unseen)}, which does not rule it out.")
    if unmade := [row for row in rows if row["note"]]:
        reasons = "; ".join(distinct(row["note"] for row in unmade))
        parts.append(f"{'It' if parts else f'Whether {that}'} could not be tested {where(unmade)}: {reasons}.")
    return " ".join(parts) + fewer_repeats(rows, design.repeats)
