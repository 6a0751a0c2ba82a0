"""All the tables and findings of a sweep."""

from dataclasses import dataclass

import pandas as pd

from gapfit.analysis.sweep.contenders import FEWEST_FOR_AN_INTERVAL, choices, contenders
from gapfit.analysis.sweep.protocol import protocol_tables
from gapfit.analysis.sweep.rules import rules
from gapfit.analysis.sweep.scores import evaluations, over_splits, reported_metrics
from gapfit.analysis.sweep.summaries import boxes, correlations, long_scores, summarise
from gapfit.analysis.sweep.verdict import CAUTION, Verdict, headline, reach_verdict
from gapfit.errors import InputError
from gapfit.study.manifest import Manifest
from gapfit.study.store import Stored


@dataclass(frozen=True, eq=False)
class SweepAnalysis:
    """A *panel* is one outcome of one cohort under one condition; all its stacks are rivals."""

    manifest: Manifest
    metrics: list[str]
    """The first chooses the stack."""
    tables: dict[str, pd.DataFrame]
    verdicts: list[Verdict]
    cautions: list[str]

    @property
    def headline(self) -> str:
        return headline(self.verdicts)


def analyse_sweep(stored: Stored) -> SweepAnalysis:
    metric, metrics = stored.study.analysis.metric, reported_metrics(stored)
    rows = evaluations(stored, metrics)
    if metric not in metrics:
        raise InputError(f"No record has the metric {metric!r}. Set analysis.metric to another, such as 'brier'.")
    means, chosen = over_splits(rows), choices(rows, metric)
    stacks, alone = means[means["meta"].notna()], means[means["meta"].isna()].drop(columns=["meta", "base", "size"])
    long, found = long_scores(stacks, metrics), contenders(stored, chosen, metric)
    failures = stored.probes.get("failures", pd.DataFrame(columns=["outcome", "learner", "settings", "reason"]))
    tables = {
        "contenders": found,
        "choices": chosen.drop(columns="record"),
        "stacks": stacks,
        "alone": alone,
        **{f"by_{by}": summarise(long, by) for by in ("meta", "size", "base")},
        "correlations": correlations(stacks, metrics),
        **dict(zip(["boxes", "beyond_whiskers"], boxes(long[long["metric"] == metric]), strict=True)),
        **dict(zip(["rules", "rule_decisions"], rules(stored, chosen), strict=True)),
        **protocol_tables(stored),
        "failures": failures,
    }
    verdicts = [
        reach_verdict(str(panel), own, stacks[stacks["panel"] == panel], metric)
        for panel, own in found.groupby("panel", sort=False)
    ]
    cautions = [CAUTION]
    if found["low"].isna().any():
        cautions.append(
            f"A score has no interval if it never varies, or if fewer than {FEWEST_FOR_AN_INTERVAL} validation "
            "patients have the event or lack it. With so few, the scores say little."
        )
    if stored.study.impute_test == "self":
        cautions.append(
            "Gaps in the validation rows were filled from those rows themselves, which one new patient does not "
            'allow. To validate a model as it would be used, set impute_test = "replay".'
        )
    if len(failures):
        first = failures.iloc[0]
        cautions.append(
            "Some fits failed, so these findings are of the others; the table of failures has every reason. "
            f"The first, for {first['outcome']}: {first['reason']}"
        )
    return SweepAnalysis(stored.manifest, metrics, tables, verdicts, cautions)
