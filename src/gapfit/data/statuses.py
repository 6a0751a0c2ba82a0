"""How each patient's follow-up ended, read from a status column. No coding is guessed."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from gapfit.data.gap_marks import UNKNOWN_OUTCOME
from gapfit.data.labels import TRUTHS, is_among, label_key
from gapfit.data.outcome import CENSORED, COMPETING, EVENT
from gapfit.errors import InputError, listing
from gapfit.options import option_text

NOBODY = "none"
"""Given as the censoring value, it confirms that every follow-up ended in some event."""
MOST_STATUSES = 10

_CODE = re.compile(r"-\d+|9+|9+[78]|77+|88+")
_ENDS_FOLLOW_UP = re.compile(r"alive|ltfu|(lost|censor).*")


def read_causes(labels: pd.Series, event: Sequence[Hashable], censored: Sequence[Hashable]) -> np.ndarray:
    """`EVENT`, `CENSORED` or `COMPETING` for labels with no gaps.

    With no `event` the labels must plainly be 0/1, yes/no or true/false. With no `censored`, 0 is censoring.
    """
    name = "The status" if labels.name is None else f"Status {labels.name!r}"
    seen = {label_key(value): value for value in sorted(labels.unique().tolist(), key=str)}
    shown = listing(seen.values())
    events, ends = _keys(event or [1], seen), _keys(censored or [0], seen)
    others = {key: value for key, value in seen.items() if key not in events | ends}
    if len(others) > MOST_STATUSES:
        raise InputError(
            f"{name} has {len(seen):,} different values, too many for the ways in which follow-up can end. "
            "Give a column with one value for censoring, one for the event, and one for each competing event."
        )
    if codes := [value for key, value in others.items() if _means_unknown(key, seen)]:
        answer = option_text("missing", [f"{labels.name or 'COL'}={codes[0]}", *codes[1:]])
        raise InputError(
            f"{name} has {listing(codes)}, which probably means unknown, but would count as a competing event. "
            f"Leave those rows out with {answer}, or list it in --censored. If it is a real event, recode it."
        )
    if not event and others:
        raise InputError(
            f"{name} has the values {shown}, so it is unclear which is the event. Name it with --event and, "
            "unless it is 0, the value for censoring with --censored (in Python, event=... and censored=...). "
            "Any other value is a competing event."
        )
    if both := events & ends & seen.keys():
        raise InputError(
            f"{name} has {listing(seen[key] for key in sorted(both))} as both the event and censoring. "
            "Give --event and --censored different values; they are 1 and 0 unless given."
        )
    if absent := [value for value in event or [1] if not _keys([value], seen) & seen.keys()]:
        remedy = f"Name one of {shown} with --event (in Python, event=...)."
        if len(seen) == 1:
            remedy = f"It is {shown} in every row, and a risk model needs patients with and without the event."
        raise InputError(f"{name} never has the event value {listing(absent)}. {remedy}")
    absent = [value for value in censored or [0] if not _keys([value], seen) & {NOBODY, *seen}]
    if absent and others:
        raise InputError(
            f"{name} has the values {shown} and never {listing(absent)}, so it is unclear which mean censored. "
            f"List them with --censored (in Python, censored=...). If nobody was, give --censored {NOBODY}."
        )
    if NOBODY not in ends and (lost := [value for key, value in others.items() if _ENDS_FOLLOW_UP.fullmatch(key)]):
        raise InputError(
            f"{name} has {listing(lost)}, which reads as censoring, but would count as a competing event. "
            "Add it to --censored (in Python, censored=[...]). If it is a real event, recode it."
        )
    return np.select([is_among(labels, events), is_among(labels, ends)], [EVENT, CENSORED], COMPETING).astype(np.int64)


def spelled(labels: pd.Series) -> list[str]:
    """One spelling of each distinct label, in order."""
    seen = {label_key(value): value for value in labels.unique().tolist()}
    return [value.strip() if isinstance(value, str) else key for key, value in sorted(seen.items())]


def _keys(values: Sequence[Hashable], seen: dict[str, Hashable]) -> set[str]:
    """The values' keys. In a column of yes/no or true/false, 1 is yes and 0 is no."""
    keys = {label_key(value) for value in values}
    if seen.keys() <= TRUTHS.keys():
        meanings = {TRUTHS[key] for key in keys & TRUTHS.keys()}
        keys |= {key for key in seen if TRUTHS[key] in meanings}
    return keys


def _means_unknown(key: str, seen: dict[str, Hashable]) -> bool:
    # In a run of causes that reaches 8, a 9 is only the next one.
    return key in UNKNOWN_OUTCOME or bool(_CODE.fullmatch(key) and not (key == "9" and {"7", "8"} <= seen.keys()))
