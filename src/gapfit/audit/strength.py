"""How well one column alone tells the patients with the event from the rest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.data.columns import Column
from gapfit.data.outcome import Binary, Outcome, Timed
from gapfit.metrics import auroc, censoring_weights

_FOLDS = 5
_BANDS = 20
_FEWEST_OF_A_CLASS = 5


@dataclass(frozen=True)
class Strength:
    """AUROCs in whichever direction is the stronger; NaN where the column gives too little to tell.

    With a time to event they are those at the horizon, weighted for censoring.
    """

    by_values: float
    """Among the rows where the column is observed."""
    by_missingness: float


def _at_horizon(outcome: Outcome) -> Outcome:
    """What a column is scored against: with no horizon, whether the event was ever seen."""
    return Binary(outcome.cases) if isinstance(outcome, Timed) and np.isinf(outcome.horizon) else outcome


def measure_strength(column: Column, values: np.ndarray, outcome: Outcome) -> Strength:
    """Numbers are ranked as they stand. Categories and U-shaped numbers are scored on held-out rows."""
    gaps, outcome = np.isnan(values), _at_horizon(outcome)
    among_events, among_others = gap_shares(gaps, outcome)
    by_missingness = (1 + abs(among_events - among_others)) / 2 if 0 < gaps.sum() < len(gaps) else np.nan
    values, outcome = values[~gaps], outcome.take(np.flatnonzero(~gaps))
    if min(outcome.cases.sum(), outcome.controls.sum()) < _FEWEST_OF_A_CLASS:
        return Strength(np.nan, by_missingness)
    if column.kind == "nominal":
        return Strength(_held_out(values.astype(np.int64), outcome), by_missingness)
    ranked = _either_way(outcome, values)
    if column.kind == "binary":
        return Strength(ranked, by_missingness)
    banded = _held_out(_bands(values), outcome)
    # Taking the greater of two noisy figures would flatter every column, so bands must win clearly.
    clearly = banded - ranked > 2 * standard_error(banded, outcome.cases[outcome.cases | outcome.controls])
    return Strength(banded if clearly else ranked, by_missingness)


def gap_shares(gaps: np.ndarray, outcome: Outcome) -> tuple[float, float]:
    """The share with a gap among patients with the event, and among those without.

    Censoring is allowed for separately with and without the gap, since a test that came into use late is
    missing in those followed longest. NaN if either kind of patient is not followed to the horizon.
    """
    outcome, weights = _at_horizon(outcome), np.zeros(len(gaps))
    for rows in (np.flatnonzero(gaps), np.flatnonzero(~gaps)):
        weights[rows] = censoring_weights(outcome.take(rows))
    events, others = weights[outcome.cases], weights[outcome.controls]
    if not (len(events) and len(others) and np.isclose(weights.sum(), len(gaps), rtol=1e-9)):
        return np.nan, np.nan
    return events @ gaps[outcome.cases] / events.sum(), others @ gaps[outcome.controls] / others.sum()


def standard_error(area: float, event: np.ndarray) -> float:
    """Of an AUROC, by the approximation of Hanley and McNeil (1982), the rarer class taken as the cases."""
    few, many = sorted([int(event.sum()), int((~event).sum())])
    spread = (few - 1) * (area / (2 - area) - area**2) + (many - 1) * (2 * area**2 / (1 + area) - area**2)
    return float(np.sqrt(max(area * (1 - area) + spread, 0.0) / (few * many)))


def strength_table(columns: list[Column], observed: list[int], strengths: list[Strength]) -> pd.DataFrame:
    """A row per predictor, strongest first."""
    areas = np.array([(each.by_values, each.by_missingness) for each in strengths]).reshape(-1, 2)
    table = pd.DataFrame(
        {
            "column": pd.Series([column.name for column in columns], dtype=object),
            "observed": np.array(observed, dtype=np.int64),
            "auroc_values": areas[:, 0],
            "auroc_missingness": areas[:, 1],
        }
    )
    order = np.argsort(-np.nan_to_num(areas).max(axis=1), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def _either_way(outcome: Outcome, scores: np.ndarray) -> float:
    area = auroc(outcome, scores.astype(float))
    return max(area, 1 - area)


def _bands(values: np.ndarray) -> np.ndarray:
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    bands = int(np.clip(len(values) // 10, 3, _BANDS))
    if len(distinct) <= bands:
        return codes
    middle_ranks = np.cumsum(counts) - counts / 2
    return (middle_ranks * bands / len(values)).astype(np.int64)[codes]


def _held_out(levels: np.ndarray, outcome: Outcome) -> float:
    """AUROC of each level's event rate, learned from the other folds."""
    event, known = outcome.cases, outcome.cases | outcome.controls
    # Shuffled with a fixed seed: dealing sorted rows in turn would make every fold mirror the rest.
    shuffled = np.random.default_rng(0).permutation(len(event))
    fold = np.empty(len(event), dtype=np.int64)
    fold[shuffled[np.argsort(outcome.strata[shuffled], kind="stable")]] = np.arange(len(event)) % _FOLDS
    shape = (_FOLDS, int(levels.max()) + 1)
    cell = fold * shape[1] + levels
    rows = np.bincount(cell, weights=known, minlength=shape[0] * shape[1]).reshape(shape)
    events = np.bincount(cell, weights=event, minlength=rows.size).reshape(shape)
    rates = (events.sum(axis=0) - events + event[known].mean()) / (rows.sum(axis=0) - rows + 1)
    return auroc(outcome, rates[fold, levels], within=fold)
