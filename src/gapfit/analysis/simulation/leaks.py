"""How much a column that gives the outcome away flatters a model."""

import pandas as pd

from gapfit.analysis.simulation.design import COLUMN, Design, Section, Unsupported, tested
from gapfit.analysis.simulation.pairs import compare
from gapfit.analysis.simulation.phrases import metric_name, span
from gapfit.analysis.simulation.summaries import describe_metrics


def with_and_without(design: Design) -> Section:
    """A family is one cohort's models, on one metric."""
    labels, scores, tests, sentences = [], [], [], []
    for cohort, facts in zip(design.cohorts, design.stored.manifest.cohorts, strict=True):
        family, before, after = [], [], []
        columns = ", ".join(map(str, facts.leaks))
        for series in (each for each in design.scores if each.leaky and each.cohort == cohort):
            without, leaky = design.scores[series._replace(leaky=False)], design.scores[series]
            labels += [series.labels | {"columns": name} for name in (f"without {columns}", f"with {columns}")]
            scores += [without, leaky]
            family.append((series.labels | {"leaks": columns}, tested(leaky) - tested(without)))
            paired = pd.DataFrame(
                {"without": without[:, COLUMN[design.metric]], "with": leaky[:, COLUMN[design.metric]]}
            )
            one, other = paired.dropna().mean()
            before.append(one)
            after.append(other)
        if family:
            tests += compare(design, family, design.key_metrics)
            sentences.append(
                f"In {cohort}, the mean {metric_name(design.metric)} was {span(after)} with {columns}, which the study "
                f"marks as leaking the outcome, and {span(before)} without."
            )
    if not tests:
        raise Unsupported("an arm with leaks = true, and a cohort that names its leaks")
    return Section({"leak_means": describe_metrics(labels, scores), "leak_tests": pd.DataFrame(tests)}, sentences)
