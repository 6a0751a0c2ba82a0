"""Each patient's risk, with what their gaps cost and what drove it."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.columns import Column
from gapfit.errors import InputError
from gapfit.model.drivers import StandIns
from gapfit.model.gaps import Cost, cost_of_gaps
from gapfit.model.plausibility import find_faults
from gapfit.model.risk_model import RiskModel
from gapfit.model.sampler import DRAWS

_CELLS_AT_ONCE = 500_000
_MOST_DRIVERS = 5
_SLIGHT = 0.05
"""A driver under this share of the largest goes unmentioned."""
_OUTSIDE = (
    "Measuring the missing values would probably {} this risk: it rests on how the model treats a gap, "
    "and lies outside its range."
)


@dataclass(frozen=True, eq=False, repr=False)
class Explained:
    """`row` is a patient's position in the table, from 0."""

    table: pd.DataFrame
    """What `assess` gives, then low, high, measure_next, would_narrow, any chance_of_crossing, and drivers."""
    tests: pd.DataFrame
    """row, column, narrowing: each patient's missing values, from the one most worth measuring."""
    drivers: pd.DataFrame
    """row, column, value, difference: each patient's predictors, from the one that moves the risk most."""
    threshold: float | None


def explain_risks(model: RiskModel, X: Any, threshold: float | None = None) -> Explained:
    """A patient gets the same answer alone as in any batch."""
    if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
        raise InputError(f"The threshold is {threshold!r}. Give a risk between 0 and 1, such as 0.2 for 20%.")
    patients = model.read_patients(X)
    values, columns = patients.encoded.values, model.schema_.columns
    # A complete-case model has no risk for a patient with gaps, but can say what it would be without them.
    readable = ~find_faults(patients.encoded, model.schema_, model.limits_, complete_only=False).withheld
    risks, differences, costs = _work_out(model, values, ~patients.withheld, readable & np.isnan(values).any(axis=1))

    table, added, tests, drivers = patients.table(risks), [], [], []
    notes = list(patients.notes)
    for row, risk in enumerate(risks.tolist()):
        cost = costs.get(row, Cost(np.array([risk]), {}))
        low, high = cost.bounds(risk)
        if risk < low or risk > high:
            notes[row] = f"{notes[row]} {_OUTSIDE.format('raise' if risk < low else 'lower')}".strip()
        ranked = [(columns[j].name, share) for j, share in cost.narrowing.items()]
        order = [] if np.isnan(risk) else np.argsort(-np.abs(differences[row]), kind="stable").tolist()
        driving = [(columns[j].name, _shown(columns[j], values[row, j]), differences[row, j]) for j in order]
        tests += [(row, *each) for each in ranked]
        drivers += [(row, *each) for each in driving]
        narrowing = "; ".join(f"{name} {share:.0%}" for name, share in ranked)
        chance = np.nan if threshold is None else cost.chance_of_crossing(risk, threshold)
        added.append((low, high, str(ranked[0][0]) if ranked else "", narrowing, chance, _in_words(driving)))

    names = ["low", "high", "measure_next", "would_narrow", "chance_of_crossing", "drivers"]
    extra = pd.DataFrame(added, columns=names)
    table.isetitem(table.shape[1] - 1, notes)
    for name in names:
        if threshold is not None or name != "chance_of_crossing":
            table.insert(table.shape[1], name, extra[name].array, allow_duplicates=True)
    return Explained(
        table,
        pd.DataFrame(tests, columns=["row", "column", "narrowing"]),
        pd.DataFrame(drivers, columns=["row", "column", "value", "difference"]),
        threshold,
    )


def _work_out(
    model: RiskModel, values: np.ndarray, scored: np.ndarray, gapped: np.ndarray
) -> tuple[np.ndarray, np.ndarray, dict[int, Cost]]:
    """The risks and drivers of the `scored` rows and the costs of the `gapped`, a few rows at a time."""
    stand_ins, rows = StandIns.of(model), np.flatnonzero(scored)
    step = max(1, _CELLS_AT_ONCE // (max(DRAWS, len(stand_ins.values)) * values.shape[1]))
    imputed, risks, differences = model.impute(values[rows]), np.full(len(values), np.nan), np.zeros(values.shape)
    risks[rows] = model.ensemble_.predict_risk(imputed)
    for start in range(0, len(rows), step):
        part = np.arange(start, min(start + step, len(rows)))
        differences[rows[part]] = stand_ins.differences(model, imputed.take(part), risks[rows[part]])
    costs: dict[int, Cost] = {}
    rows = np.flatnonzero(gapped)
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        costs.update(zip(part.tolist(), cost_of_gaps(model, values[part]), strict=True))
    return risks, differences, costs


def _shown(column: Column, code: float) -> str | None:
    if np.isnan(code):
        return None
    return str(column.levels[int(code)]) if column.levels else f"{code:.6g}"


def _in_words(driving: list[tuple[Any, str | None, float]]) -> str:
    """The largest drivers, with their differences in percentage points of risk."""
    sentences = []
    for direction, sign in [("higher", 1), ("lower", -1)]:
        phrases = [
            f"{name} {'missing' if value is None else f'= {value}'} ({100 * difference:+.2g} points)"
            for name, value, difference in driving[:_MOST_DRIVERS]
            if sign * difference > max(_SLIGHT * abs(driving[0][2]), 1e-6)
        ]
        if phrases:
            sentences.append(f"Associated with {direction} risk: {'; '.join(phrases)}.")
    return " ".join(sentences)
