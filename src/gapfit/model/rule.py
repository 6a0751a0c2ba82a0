"""A fitted frugal tree as a table, in the cohort's own column names, levels and units."""

from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.schema import Schema
from gapfit.learn.frugal_tree import Cue, FrugalTree
from gapfit.model.ensemble import Ensemble
from gapfit.model.strategy import Strategy

_COLUMNS = ["step", "question", "answer", "condition", "predicts_event", "rows", "events", "risk", "strategy"]


def rule_table(ensemble: Ensemble, schema: Schema, strategy: Strategy) -> pd.DataFrame:
    """A row for each exit, in the order of asking. It is empty unless the ensemble is one frugal tree.

    `condition` is the `answer` (yes, no or missing) to the `question`, as a phrase. `rows` and `events` count the
    training rows that left there.
    """
    learner, *others = ensemble.members
    if others or not isinstance(learner, FrugalTree):
        return pd.DataFrame(columns=_COLUMNS)
    tree, sources = learner.tree_, ensemble.sources(len(schema.columns))

    def phrase(cue: Cue, answer: bool) -> str:
        if cue.column >= len(schema.columns):
            state = "missing" if (cue.levels == [1]) == answer else "recorded"
            return f"{schema.names[sources[cue.column]]} is {state}"
        column = schema.columns[cue.column]
        if not column.levels:
            return f"{column.name} {'>' if cue.above == answer else '≤'} {_number(cue.threshold)}"
        # Where a study pools rare levels, the highest code stands for them all.
        codes = np.minimum(np.arange(len(column.levels), dtype=float), schema.layout.high[cue.column])
        chosen = cue.gives(answer, np.tile(codes[:, None], len(sources)))
        return f"{column.name} {_among(column.levels, chosen)}"

    exits = [
        (min(place + 1, len(tree.cues)), phrase(cue, True), "yes" if answer else "no", phrase(cue, answer))
        for place, (cue, answer) in enumerate(tree.questions)
    ]
    if not exits:
        exits.append((0, "", "", ""))
    elif strategy.base == "native" and tree.cues[-1].column < len(schema.columns):
        exits.append((*exits[-1][:2], "missing", f"{schema.names[tree.cues[-1].column]} is missing"))
    risks = ensemble.calibration.apply(learner.risks) if ensemble.calibration else learner.risks
    numbers = zip(tree.decisions, learner.rows_, learner.events_, risks, strict=True)
    rows = [(*words, *counts, strategy.name) for words, counts in zip(exits, numbers, strict=False)]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _number(value: float) -> str:
    """A recorded value in full, so that it falls on its own side of the cut; a computed one to six digits."""
    full = np.format_float_positional(value, 12, fractional=False, trim="-")
    return full if float(full) == value else np.format_float_positional(value, 6, fractional=False, trim="-")


def _among(levels: list[Any], chosen: np.ndarray) -> str:
    inside, outside = ([str(levels[code]) for code in np.flatnonzero(side)] for side in (chosen, ~chosen))
    if len(inside) <= max(len(outside), 3):
        return "is " + " or ".join(inside)
    return ("is not " if len(outside) == 1 else "is none of ") + ", ".join(outside)
