"""The focus against every other strategy, and each `+indicator` strategy against its plain form."""

import pandas as pd

from gapfit.analysis.simulation.design import Design, Section, Unsupported, distinct
from gapfit.analysis.simulation.pairs import compare, sentence


def against_focus(design: Design) -> Section:
    """A family is one cohort, learner and metric."""
    focus, rows = design.focus, []
    for panel in design.panels:
        if focus and design.ran(panel, focus):
            others = distinct([*panel.strategies, design.baseline])
            family = [
                (
                    panel.labels | {"strategy": str(focus), "against": str(other)},
                    design.average(panel, focus) - design.average(panel, other),
                )
                for other in others
                if other != focus and design.ran(panel, other)
            ]
            rows += compare(design, family)
    if not rows:
        raise Unsupported("the focus and another strategy under the conditions of the main design")
    others = sorted(distinct(row["against"] for row in rows), key=lambda other: other != str(design.baseline))
    by_other = {other: [row for row in rows if row["against"] == other] for other in others}
    sentences = [sentence(design, by_other[others[0]], focus, others[0], metric) for metric in design.key_metrics]
    return Section({"paired": pd.DataFrame(rows)}, sentences)


def indicators(design: Design) -> Section:
    """A family is one arm, cohort, learner and metric."""
    rows, seen = [], set()
    for arm, panels in design.arm_panels.items():
        for panel in panels:
            family = []
            for flagged in panel.strategies:
                plain = flagged._replace(name=flagged.name.replace("+indicator", ""))
                key = (panel.cohort, panel.learner, flagged, *sorted(panel.conditions))
                if plain != flagged and design.ran(panel, plain) and key not in seen:
                    seen.add(key)
                    labels = {"arm": arm} | panel.labels | {"strategy": str(flagged), "against": str(plain)}
                    family.append((labels, design.average(panel, flagged) - design.average(panel, plain)))
            rows += compare(design, family)
    if not rows:
        raise Unsupported("a strategy run with and without +indicator under the same conditions")
    sentences = [
        sentence(design, [row for row in rows if (row["arm"], row["strategy"]) == (arm, flagged)], flagged, plain)
        for arm, flagged, plain in distinct((row["arm"], row["strategy"], row["against"]) for row in rows)
    ]
    return Section({"indicator": pd.DataFrame(rows)}, sentences)
