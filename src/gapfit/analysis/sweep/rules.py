"""The frugal tree that each panel's first split chose, and how its own yes or no fares on the validation rows."""

import numpy as np
import pandas as pd

from gapfit.analysis.sweep.contenders import TREE
from gapfit.analysis.sweep.scores import CANDIDATE, SPLIT, name_panels
from gapfit.study.store import Stored

_EXIT = ["step", "question", "answer", "condition", "predicts_event", "rows", "events", "risk", "strategy"]


def rules(stored: Stored, chosen: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trees' exits; and the sensitivity, specificity and balanced accuracy of each tree's decisions."""
    exits, decisions = pd.DataFrame(columns=["panel", *_EXIT]), []
    if (probe := stored.probes.get("rule")) is not None:
        trees, keys = chosen[chosen["contender"] == TREE].drop_duplicates("panel"), ["panel", *SPLIT, *CANDIDATE]
        exits = probe.assign(panel=name_panels(probe, stored.records)).merge(trees[[*keys, "record"]], on=keys)
    for panel, own in exits.groupby("panel", sort=False):
        ((_, found),) = stored.predictions(stored.records.loc[own["record"][:1]])
        # Only risks are stored, so a patient's exit is known by its risk.
        says_yes, says_no = (own.loc[own["predicts_event"] == side, "risk"] for side in (True, False))
        yes, no, event = np.isin(found.risk, says_yes), np.isin(found.risk, says_no), found.outcome.cases
        if (yes != no).all():
            sensitivity, specificity = yes[event].mean(), no[~event].mean()
            decisions.append((panel, sensitivity, specificity, (sensitivity + specificity) / 2))
    columns = ["panel", "sensitivity", "specificity", "balanced_accuracy"]
    return exits[["panel", *_EXIT]], pd.DataFrame(decisions, columns=columns)
