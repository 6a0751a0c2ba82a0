"""What a sweep found, in sentences."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from gapfit.analysis.sweep.contenders import SINGLE, STACK, TREE
from gapfit.analysis.sweep.scores import shortfall
from gapfit.analysis.wording import series, with_interval
from gapfit.errors import counted
from gapfit.metrics import METRICS

CAUTION = (
    "Training scores are cross-validated, yet optimistic for a stack. Its meta-learner is tested on one fold after "
    "learning from risks that were made with that fold's outcomes; features and settings were picked on the same "
    "rows; and the best of many scores is partly luck. Judge by the validation scores."
)


@dataclass(frozen=True)
class Verdict:
    """One panel's findings."""

    panel: str
    standing: str | None
    """The chosen stack against the chosen single learner: "better", "worse" or "unclear"."""
    sentences: dict[str, str]
    """By topic."""


def reach_verdict(panel: str, contenders: pd.DataFrame, stacks: pd.DataFrame, metric: str) -> Verdict:
    """Both tables hold this panel's rows alone."""
    rows, label = {row["contender"]: row for row in contenders.to_dict("records")}, METRICS[metric].label
    stack, validation = rows[STACK], stacks[f"validation_{metric}"]

    def scored(row: dict[str, Any]) -> str:
        return with_interval(row[f"validation_{metric}"], row["low"], row["high"])

    def named(row: dict[str, Any]) -> str:
        is_choice = stacks["strategy"].nunique() > 1 and pd.notna(row["strategy"])
        return _named(row) + f", imputed by {row['strategy']}" * is_choice

    mean = f", as a mean over {stack['splits']} splits," * (stack["splits"] > 1)
    sentences = {
        "Chosen stack": f"Of {counted(len(stacks), 'stack')}, the training rows chose {named(stack)}. Its {label} "
        f"on the validation rows{mean} is {scored(stack)}; in training it was {stack[f'training_{metric}']:z.3f}."
    }
    if SINGLE in rows:
        sentences["One learner"] = (
            f"Of the base learners alone they chose {named(rows[SINGLE])}, which scores {scored(rows[SINGLE])}. "
            + _against(rows[SINGLE])
        )
    if TREE in rows:
        sentences["Simplest rule"] = f"The frugal tree scores {scored(rows[TREE])}. {_against(rows[TREE])}"
    if len(stacks) > 1 and validation.notna().any():
        sentences["All stacks"] = (
            f"The median stack scores {validation.median():z.3f} on the validation rows. The best, "
            f"{validation[shortfall(validation, metric).idxmin()]:z.3f}, was picked by those very rows, so do not "
            "expect it of new patients."
        )
    return Verdict(panel, _standing(rows[SINGLE]) if SINGLE in rows else None, sentences)


def headline(verdicts: list[Verdict]) -> str:
    better, worse = ([each.panel for each in verdicts if each.standing == side] for side in ("better", "worse"))
    if better and worse:
        return f"The chosen stack beat a single learner for {series(better)}, and lost to one for {series(worse)}"
    if found := better or worse:
        where = f" for {series(found)}" * (len(found) < len(verdicts))
        return f"The chosen stack {'beat' if better else 'did worse than'} a single learner{where}"
    return "The chosen stack did not clearly beat a single learner"


def _named(row: dict[str, Any]) -> str:
    is_stack = row["contender"] == STACK
    if pd.isna([row["meta"], row["base"]] if is_stack else [row["learner"]]).any():
        return "one anew in each split"
    name = f"{series(row['base'].split(','))} under {row['meta']}" if is_stack else row["learner"]
    return name if pd.isna(row["features"]) else f"{name}, on {counted(int(row['features']), 'feature')}"


def _standing(row: dict[str, Any]) -> str:
    return "better" if row["lead_low"] > 0 else "worse" if row["lead_high"] < 0 else "unclear"


def _against(row: dict[str, Any]) -> str:
    lead, low, high = row["lead"], row["lead_low"], row["lead_high"]
    gap = (
        f"better by {with_interval(lead, low, high)}" if lead >= 0 else f"worse by {with_interval(-lead, -high, -low)}"
    )
    return f"The stack is {gap}" + ", which chance could explain" * (_standing(row) == "unclear") + "."
