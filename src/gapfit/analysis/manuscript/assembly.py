"""One comparison, written up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.analysis.comparison.verdict import Verdict
from gapfit.analysis.manuscript import groups, methods, results
from gapfit.analysis.manuscript.facts import Facts
from gapfit.analysis.manuscript.size import CohortSize, cohort_size
from gapfit.analysis.manuscript.table_one import table_one
from gapfit.analysis.manuscript.tripod import checklist
from gapfit.audit.overview import Overview
from gapfit.model import RiskModel
from gapfit.model.equation import ModelEquation, equation, has_equation
from gapfit.stats import sample_size as riley
from gapfit.study.held_out import HeldOut

_Topics = list[Callable[[Facts], list[str]]]
_METHODS: list[_Topics] = [
    [methods.outcome, methods.predictors, methods.preparation, methods.sample_size],
    [methods.missing_data, methods.models],
    [methods.validation, methods.measures, methods.choice, groups.site_methods, groups.subgroup_methods],
    [methods.robustness, methods.software],
]
_RESULTS: list[_Topics] = [
    [results.participants, results.gaps, results.sample_size],
    [results.selection, results.performance, results.strategies, results.stability, results.withheld],
    [groups.site_results, groups.subgroup_results],
]


@dataclass(frozen=True, eq=False, repr=False)
class Manuscript:
    """Drafts to paste. Square brackets mark what only the authors know."""

    methods: str
    results: str
    table_1: pd.DataFrame
    tripod: pd.DataFrame
    """item, topic, draft: every item of TRIPOD+AI, with an empty draft where the run cannot answer it."""
    equation: ModelEquation | None
    """None unless the recommended model is a useful regression."""
    size: CohortSize | None
    knows_model: bool
    """False for a folder whose model was not saved, of which there can be no equation."""

    def __repr__(self) -> str:
        return f"Methods\n\n{self.methods}\n\nResults\n\n{self.results}"


def write_up(facts: Facts, model: RiskModel | None) -> Manuscript:
    """Word a comparison. `model` is the recommended one, if it is at hand."""

    def text(paragraphs: list[_Topics]) -> str:
        written = (" ".join(each for topic in topics for each in topic(facts)) for topics in paragraphs)
        return "\n\n".join(filter(None, written))

    written = equation(model) if model is not None and facts.analysis.verdict.useful and has_equation(model) else None
    tripod = checklist(facts, written is not None)
    return Manuscript(
        text(_METHODS), text(_RESULTS), table_one(facts.overview), tripod, written, facts.size, model is not None
    )


def size_for_verdict(overview: Overview, held_out: HeldOut, verdict: Verdict) -> CohortSize | None:
    """The criteria for the recommended candidate. One that is not useful has no performance to plan on."""
    if not verdict.useful:
        return cohort_size(overview)
    chosen = [(each.strategy, each.learner) for each in held_out.candidates].index((verdict.strategy, verdict.learner))
    r2 = np.mean([riley.cox_snell_r2(held_out.outcome, risk) for risk in held_out.risks[chosen]])
    with_gaps = int((overview.missingness.by_column["missing"] > 0).sum())
    return cohort_size(overview, float(r2), with_gaps * ("indicator" in verdict.strategy.split("+")))
