"""The list of analyses, and what running those that a design supports gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from gapfit.analysis.simulation import (
    anova,
    complete_cases,
    decomposition,
    detectable,
    grids,
    inventory,
    leaks,
    learners,
    means,
    paired,
    pooled,
    ranks,
    shap,
    traces,
    transfer,
)
from gapfit.analysis.simulation.design import Design, Section, Unsupported
from gapfit.analysis.simulation.phrases import tested_name
from gapfit.analysis.simulation.summaries import ALPHA
from gapfit.analysis.wording import series
from gapfit.study.store import Stored


class Topic(NamedTuple):
    title: str
    analyse: Callable[[Design], Section]
    tables: str
    """The names of all that it can give, with spaces between."""


TOPICS = {
    "design": Topic("Design", inventory.describe_design, "cohorts predictors arms methods"),
    "reference": Topic("Complete data", means.reference, "reference"),
    "means": Topic("Best pairing", means.cell_means, "cells strategy_means"),
    "ranks": Topic("Strategies", ranks.rank_strategies, "friedman nemenyi friedman_overall nemenyi_overall mean_ranks"),
    "paired": Topic("Paired tests", paired.against_focus, "paired"),
    "learners": Topic("Learners", anova.across_learners, "anova_learners"),
    "contrasts": Topic("Learner contrasts", learners.contrast_learners, "learner_contrasts"),
    "profiles": Topic("Rates and mechanisms", means.profiles, "by_rate by_mechanism"),
    "anova": Topic("Interactions", anova.within_learners, "anova"),
    "decomposition": Topic(
        "Draws or ensemble", decomposition.decompose, "decomposition decomposition_means decomposition_friedman"
    ),
    "pooled": Topic(
        "Pooled predictions",
        pooled.pool_predictions,
        "pooled_auroc pooled_order calibration_curves decision_curves decision_margins",
    ),
    "transfer": Topic("Transfer between cohorts", transfer.between_cohorts, "transfer transfer_summary transfer_ranks"),
    "detectable": Topic("Detectable differences", detectable.detectable_differences, "detectable detectable_pairs"),
    "indicator": Topic("Flags for missing values", paired.indicators, "indicator"),
    "leaks": Topic("Leaking columns", leaks.with_and_without, "leak_means leak_tests"),
    "complete_cases": Topic("Complete cases", complete_cases.feasibility, "complete_cases"),
    "mechanisms": Topic("Other mechanisms", transfer.between_mechanisms, "other_mechanisms other_mechanism_means"),
    "grids": Topic("Other settings", grids.compare_settings, "grid_means grid_tests"),
    "traces": Topic("Convergence", traces.convergence, "traces traces_by_column"),
    "shap": Topic("Stability of explanations", shap.stability, "shap_stability shap_means shap_tests"),
    "rates": Topic("Achieved rates", inventory.achieved_rates, "achieved_rates achieved_rates_by_column"),
    "failures": Topic("Missing scores", inventory.failures, "failures"),
}

_HEADLINES = ("means", "ranks", "paired", "learners", "profiles", "decomposition")
_FEWEST_FOR_WILCOXON = 6


class Finding(NamedTuple):
    topic: str
    """A key of `TOPICS`."""
    text: str


@dataclass(frozen=True, eq=False)
class SimulationAnalysis:
    """A simulation study's tables, and the sentences made from them."""

    design: Design
    tables: dict[str, pd.DataFrame]
    findings: list[Finding]
    left_out: dict[str, str]
    """What each topic that the design does not support would need."""

    @property
    def headlines(self) -> list[Finding]:
        """The first finding of each main topic; in a study that has none of those, of every topic."""
        firsts = {finding.topic: finding for finding in reversed(self.findings)}
        topics = [topic for topic in _HEADLINES if topic in firsts]
        topics = topics or [topic for topic in TOPICS if topic in firsts and topic != "failures"]
        return [firsts[topic] for topic in [*topics, "failures"] if topic in firsts]

    @property
    def title(self) -> str:
        metric = tested_name(self.design.metric)
        p_values = self.tables["friedman_overall"]["p_holm"].dropna() if "friedman_overall" in self.tables else []
        if not len(p_values):
            return "A description of the runs, with no test between strategies"
        if not (found := sum(p_value < ALPHA for p_value in p_values)):
            return f"No difference in {metric} between strategies was detected"
        share = f" in {found} of {len(p_values)} pairings of cohort and learner" if len(p_values) > 1 else ""
        return f"The strategy changed the {metric}{share}"

    @property
    def caution(self) -> str:
        """What the repeats can and cannot show."""
        text = (
            "Repeats (seeds) split the same patients again, so intervals and p-values measure simulation noise within "
            "these cohorts, not sampling error. They do not say what other patients would show."
        )
        compared = {panel.cohort for panel in self.design.panels}
        if compared and (others := [cohort for cohort in self.design.cohorts if cohort not in compared]):
            text += f" Strategies are compared in the first arm alone, which leaves out {series(others)}."
        if self.design.repeats < 3:
            return f"{text} With fewer than three repeats, nothing is tested."
        if self.design.repeats < _FEWEST_FOR_WILCOXON:
            return f"{text} With fewer than six repeats, the exact paired test cannot reach p < {ALPHA}."
        return text


def analyse_simulation(stored: Stored) -> SimulationAnalysis:
    """Run every analysis that the study's design and records support."""
    design, findings, left_out = Design(stored), [], {}
    tables: dict[str, pd.DataFrame] = {}
    for name, topic in TOPICS.items():
        try:
            section = topic.analyse(design)
        except Unsupported as need:
            left_out[name] = str(need)
            continue
        tables |= {name: table for name, table in section.tables.items() if len(table)}
        # A name may hold a line break, and each finding is one line.
        findings += [Finding(name, " ".join(sentence.split())) for sentence in section.sentences]
    return SimulationAnalysis(design, tables, findings, left_out)
