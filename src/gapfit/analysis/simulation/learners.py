"""Whether the focus gains more over the baseline with one learner than with another."""

from itertools import combinations

import pandas as pd

from gapfit.analysis.simulation.design import Design, Section, Unsupported
from gapfit.analysis.simulation.pairs import compare
from gapfit.analysis.simulation.phrases import fewer_repeats, tested_name
from gapfit.analysis.wording import series


def contrast_learners(design: Design) -> Section:
    """A family is one cohort's pairs of learners. "Better" means that the focus does more for the first."""
    focus, baseline, rows, sentences = design.focus, design.baseline, [], []
    for cohort in design.cohorts:
        gains = {
            str(panel.learner): design.average(panel, focus) - design.average(panel, baseline)
            for panel in design.panels
            if panel.cohort == cohort
            and focus
            and baseline
            and design.ran(panel, focus)
            and design.ran(panel, baseline)
        }
        family = [
            ({"cohort": cohort, "learner": one, "against": other}, gains[one] - gains[other])
            for one, other in combinations(gains, 2)
        ]
        found = compare(design, family, [design.metric], median=True)
        rows += found
        more = [
            "with {} than with {}".format(*[row["learner"], row["against"]][:: 1 if "better" in row["verdict"] else -1])
            + f" (by a median of {abs(row['median']):.4f})"
            for row in found
            if row["verdict"].startswith(("better", "worse"))
        ]
        subject = f"In {cohort}, the change in {tested_name(design.metric)} from {baseline} to {focus}"
        if any(row["verdict"] != "untested" for row in found):
            outcome = (
                f"was more favourable {series(more)}" if more else "was not shown to differ between any two learners"
            )
            sentences.append(f"{subject} {outcome}.{fewer_repeats(found, design.repeats)}")
    if not sentences:
        raise Unsupported("three repeats, and two learners that each ran the focus and the baseline")
    return Section({"learner_contrasts": pd.DataFrame(rows)}, sentences)
