"""Delta adjustment: what if the values that are missing were higher, or lower, than their imputations?"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.errors import InputError
from gapfit.inference.terms import Term

_STEPS = np.arange(-8, 9)
_STEPS_AN_SD = 4


@dataclass(frozen=True)
class Shift:
    """`delta` of a column's own units, added to its imputed cells once nothing can clip or round them."""

    column: Hashable
    delta: float
    sds: float
    """The same in standard deviations of the observed cells."""
    term: int
    added: np.ndarray
    """To that term's design column."""

    def applied(self, design: np.ndarray) -> np.ndarray:
        shifted = design.copy()
        shifted[:, self.term] += self.added
        return shifted


def shifts_of(column: Hashable, deltas: Sequence[float], terms: list[Term], design: np.ndarray) -> list[Shift]:
    """A column's grid, ascending and with 0. Without `deltas` it spans about two SDs each way, in round steps."""
    j = next(j for j, term in enumerate(terms) if term.column == column)
    per, gaps = terms[j].per, np.isnan(design[:, j])
    if per is None:
        raise InputError(
            f"Column {column!r} is a category or a yes/no, and --delta adds an amount to a number. To see the "
            "extremes, fill its gaps with each level in turn and run again."
        )
    if not gaps.any():
        raise InputError(f"Column {column!r} has no gap, so no value is imputed to shift. Leave it out of --delta.")
    sd = per * float(np.nanstd(design[:, j], ddof=1))
    grid = deltas or [float(f"{each:.6g}") for each in _STEPS * _round_step(sd / _STEPS_AN_SD)]
    return [Shift(column, delta, delta / sd, j, gaps * delta / per) for delta in sorted({0.0, *grid})]


def tipping_points(sensitivity: pd.DataFrame) -> pd.DataFrame:
    """For each shifted column, term and direction, the least shift at which the conclusion changes.

    A conclusion is that the 95% interval lies above 1, lies below it, or includes it. It `holds_to` one point of
    the grid and `tips_at` the next, which is NaN if there is none.
    """
    table = sensitivity.assign(
        conclusion=np.select([sensitivity["low"] > 1, sensitivity["high"] < 1], ["above 1", "below 1"], "includes 1")
    )
    rows = []
    for (shifted, term), path in table.groupby(["shifted", "term"], sort=False):
        for direction, side in [("lower", path[path["delta"] <= 0][::-1]), ("higher", path[path["delta"] >= 0])]:
            deltas, conclusions = side["delta"].tolist(), side["conclusion"].tolist()
            if len(deltas) > 1:
                tip = next((i for i, each in enumerate(conclusions) if each != conclusions[0]), len(deltas))
                tipped = (deltas[tip], conclusions[tip]) if tip < len(deltas) else (math.nan, None)
                rows.append((shifted, term, direction, conclusions[0], deltas[tip - 1], *tipped))
    return pd.DataFrame(rows, columns=["shifted", "term", "direction", "conclusion", "holds_to", "tips_at", "becomes"])


def _round_step(size: float) -> float:
    unit = 10.0 ** math.floor(math.log10(size))
    return unit * min((1, 2, 2.5, 5, 10), key=lambda step: abs(math.log(step * unit / size)))
