"""How far each strategy moved the scores from the baseline's, as medians and quartiles over the repeats."""

import pandas as pd

from gapfit.analysis.simulation.design import COLUMN, Design, Panel, Section, Unsupported, distinct, tested
from gapfit.analysis.simulation.summaries import quartiles


def with_baseline(design: Design) -> list[Panel]:
    """The main panels that can be set against the baseline, each with it as its first strategy."""
    panels = [
        panel.without_twins()._replace(strategies=distinct([design.baseline, *panel.strategies]))
        for panel in design.panels
        if design.ran(panel, design.baseline)
    ]
    if not (panels := [panel for panel in panels if len(panel.strategies) > 1]):
        raise Unsupported("the baseline and another strategy under the conditions of the main design")
    return panels


def from_baseline(design: Design) -> Section:
    """The baseline's own row holds its score, and every other row a paired change from it."""
    rows = []
    for panel in with_baseline(design):
        scores = tested(design.block(panel))
        scores[:, 1:] -= scores[:, :1]
        rows += [
            panel.labels
            | {"metric": metric, "mechanism": mechanism, "rate": rate, "strategy": str(strategy), "is_change": i > 0}
            | quartiles(scores[:, i, j, COLUMN[metric]])
            for metric in design.change_metrics
            for j, (mechanism, rate) in enumerate(panel.conditions)
            for i, strategy in enumerate(panel.strategies)
        ]
    return Section({"changes": pd.DataFrame(rows)})
