"""The list of analyses, and what running those that a design supports gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from gapfit.analysis.simulation import (
    accuracy,
    anova,
    changes,
    columns,
    complete_cases,
    decomposition,
    detectable,
    digest,
    duplicates,
    errors,
    grids,
    inspection,
    inventory,
    leaks,
    learners,
    means,
    paired,
    pooled,
    posterior,
    protocol,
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
    analyse: Callable[..., Section]
    tables: str
    """The names of all that it can give, with spaces between. One may be a pattern, as for files."""
    of_risks: bool = True
    """Whether it needs a learner."""
    reads: str = ""
    """Tables of earlier topics, which `analyse` takes after the design; each is empty if it was not made."""


TOPICS = {
    "design": Topic("Design", inventory.describe_design, "cohorts predictors arms methods", False),
    "protocol": Topic("Protocol", protocol.settings_that_matter, "", False),
    "status": Topic(
        "Patients", inventory.by_status, "rows_by_status characteristics_by_status missing_by_status", False
    ),
    "review": Topic("Checks of the data", protocol.review, "outliers balance counts densities", False),
    "columns": Topic("Columns dropped and selected", columns.dropped_and_selected, "screened selected", False),
    "errors": Topic("Imputation error", errors.of_imputers, "imputers imputers_paired", False),
    "duplicates": Topic("Repeated patients", duplicates.apart_and_together, "duplicates", False, "imputers"),
    "reference": Topic("Complete data", means.reference, "reference"),
    "means": Topic("Best pairing", means.cell_means, "cells strategy_means"),
    "posterior": Topic("Gain over the baseline", posterior.against_baseline, "posterior posterior_densities"),
    "changes": Topic("Change in each condition", changes.from_baseline, "changes"),
    "accuracy": Topic("Imputation accuracy", accuracy.against_the_mean, "imputation_accuracy", False),
    "timings": Topic("Time", digest.timings, "timings"),
    "digest": Topic(
        "Summary of strategies", digest.of_strategies, "strategy_summary", reads="posterior imputation_accuracy timings"
    ),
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
    "traces": Topic("Convergence", traces.convergence, "traces traces_by_column", False),
    "inspection": Topic("What the imputers chose", inspection.choices, "chosen_learners searches imputer_*", False),
    "shap": Topic("Stability of explanations", shap.stability, "shap_stability shap_means shap_tests"),
    "rates": Topic("Achieved rates", inventory.achieved_rates, "achieved_rates achieved_rates_by_column", False),
    "failures": Topic("Missing scores", inventory.failures, "failures", False),
}

_HEADLINES = ("errors", "means", "posterior", "duplicates", "ranks", "paired", "learners", "profiles", "decomposition")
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
        """The protocol, and the first finding of each main topic; in a study with none of those, of every topic."""
        firsts = {finding.topic: finding for finding in reversed(self.findings)}
        topics = [topic for topic in _HEADLINES if topic in firsts]
        topics = topics or [topic for topic in TOPICS if topic in firsts and topic not in ("protocol", "failures")]
        return [firsts[topic] for topic in ["protocol", *topics, "failures"] if topic in firsts]

    @property
    def title(self) -> str:
        if not self.design.arms:
            return errors.title(self.tables.get("imputers"))
        metric = tested_name(self.design.metric)
        p_values = self.tables["friedman_overall"]["p_holm"].dropna() if "friedman_overall" in self.tables else []
        if not len(p_values):
            return "A description of the runs, with no test between strategies"
        if not (found := sum(p_value < ALPHA for p_value in p_values)):
            return f"No difference in {metric} between strategies was detected"
        share = f" in {found} of {len(p_values)} pairings of cohort and learner" if len(p_values) > 1 else ""
        return f"On these patients, the strategy changed the {metric}{share}"

    @property
    def caution(self) -> str:
        """What the repeats can and cannot show."""
        text = (
            "Repeats (seeds) split the same patients again, so intervals and p-values measure simulation noise within "
            "these cohorts, not sampling error. They do not say what other patients would show."
        )
        if self.tables.keys() & {"posterior", "imputers_paired"}:
            text += " Only those marked overlap-corrected allow for that."
        compared = {panel.cohort for panel in self.design.panels}
        if compared and (others := [cohort for cohort in self.design.cohorts if cohort not in compared]):
            text += f" Strategies are compared in the first arm alone, which leaves out {series(others)}."
        if self.design.repeats < 3:
            return f"{text} With fewer than three repeats, nothing is tested."
        if self.design.arms and self.design.repeats < _FEWEST_FOR_WILCOXON:
            return f"{text} With fewer than six repeats, the exact paired test cannot reach p < {ALPHA}."
        return text


def _reported(design: Design, table: pd.DataFrame) -> pd.DataFrame:
    """Without the rows of metrics that their cohort's kind of outcome lacks, or that nobody asked for."""
    if "metric" not in table:
        return table
    pairs = zip(table["cohort"].tolist(), table["metric"].tolist(), strict=True)
    kept = [metric in design.metrics_of.get(cohort, design.metrics) for cohort, metric in pairs]
    return table[kept].reset_index(drop=True)


def analyse_simulation(stored: Stored) -> SimulationAnalysis:
    """Run every analysis that the study's design and records support."""
    design, findings, left_out = Design(stored), [], {}
    tables: dict[str, pd.DataFrame] = {}
    for name, topic in TOPICS.items():
        try:
            if topic.of_risks and not design.arms:
                raise Unsupported("a learner")
            section = topic.analyse(design, *(tables.get(read, pd.DataFrame()) for read in topic.reads.split()))
        except Unsupported as need:
            left_out[name] = str(need)
            continue
        tables |= {name: _reported(design, table) for name, table in section.tables.items() if len(table)}
        # A name may hold a line break, and each finding is one line.
        findings += [Finding(name, " ".join(sentence.split())) for sentence in section.sentences]
    return SimulationAnalysis(design, tables, findings, left_out)
