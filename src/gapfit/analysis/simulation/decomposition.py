"""Where a multiple imputer's gain comes from: several draws, pooling risks, or any ensemble of models."""

import pandas as pd

from gapfit.analysis.simulation.design import Design, Panel, Section, Unsupported, distinct
from gapfit.analysis.simulation.pairs import compare, sentence
from gapfit.analysis.simulation.ranks import by_condition
from gapfit.analysis.simulation.series import Variant
from gapfit.analysis.simulation.summaries import describe_metrics


def controls(design: Design, panel: Panel) -> list[Variant]:
    """Those of the focus's controls that some arm ran under the panel's conditions."""
    found = []
    for source, modifier in ((design.baseline, "bagged"), (design.focus, "single"), (design.focus, "averaged")):
        if source and design.ran(panel, design.focus):
            ran = [each for each in design.variants(f"{source.name}+{modifier}") if design.ran(panel, each)]
            found += [each for each in ran if each.settings == source.settings][:1] or ran[:1]
    return [each for each in found if each != design.focus]


def _panels(design: Design) -> list[Panel]:
    """For each cohort and learner, the focus and its controls under the conditions that give the most of them."""
    best: dict[tuple[str, Variant], Panel] = {}
    for panel in [*design.panels, *(panel for panels in design.arm_panels.values() for panel in panels)]:
        shared = [at for at in panel.conditions if design.ran(panel._replace(conditions=[at]), design.focus)]
        panel, key = panel._replace(conditions=shared), (panel.cohort, panel.learner)
        found = controls(design, panel) if shared else []
        if design.focus and found and (key not in best or len(found) >= len(best[key].strategies)):
            best[key] = panel._replace(strategies=[design.focus, *found])
    return sorted(best.values(), key=lambda panel: design.cohorts.index(panel.cohort))


def decompose(design: Design) -> Section:
    """A family is the controls of one cohort and learner, on one metric."""
    panels = _panels(design)
    if not panels:
        raise Unsupported(
            "the focus with +single or +averaged, or the baseline with +bagged, under the same conditions"
        )
    tests, labels, scores, rankings = [], [], [], []
    for panel in panels:
        focus, *others = panel.strategies
        place = panel.labels | {"conditions": len(panel.conditions)}
        family = [
            (
                place | {"strategy": str(focus), "against": str(other)},
                design.average(panel, focus) - design.average(panel, other),
            )
            for other in others
        ]
        tests += compare(design, family, design.key_metrics, median=True)
        labels += [place | {"strategy": str(strategy)} for strategy in panel.strategies]
        scores += list(design.block(panel).mean(axis=2).swapaxes(0, 1))
        rankings += [test.row for test in by_condition(design, panel)]
    tables = {
        "decomposition": pd.DataFrame(tests),
        "decomposition_means": describe_metrics(labels, scores),
        "decomposition_friedman": pd.DataFrame(rankings),
    }
    sentences = [
        sentence(design, [row for row in tests if row["against"] == other], design.focus, other)
        for other in distinct(row["against"] for row in tests)
    ]
    if any(panel.conditions != design.panels[0].conditions for panel in panels):
        sentences = [f"{text} Not all of this is under the main design's conditions." for text in sentences]
    return Section(tables, sentences)
