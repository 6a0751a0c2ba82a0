"""Why a patient's risk should be withheld, or read with care."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.data.schema import Encoded, Schema
from gapfit.errors import listing
from gapfit.storable import Storable

_TAIL = 0.005
_FEW_ROWS = 50
_SPREADS = 2.0
_SMALL_COUNT = 10
_ENOUGH_TO_JUDGE = 3
_NINES = (9, 99, 999, 9999, 99999)
_MOST_LISTED = 12


@dataclass(frozen=True)
class Limits(Storable):
    """For each number, the values past which its unit is probably wrong.

    They are set from the central 99% of the training values, since cohorts hold wrong units of their own: twice
    its width beyond either end. A positive measurement is also too small under a third of the lower end, or
    further down if it spans orders of magnitude.
    """

    usual_low: np.ndarray
    usual_high: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, schema: Schema) -> "Limits":
        bounds = np.tile([[-np.inf], [np.inf], [-np.inf], [np.inf]], values.shape[1])
        for j in np.flatnonzero(schema.layout.levels == 0):
            seen = np.sort(values[~np.isnan(values[:, j]), j])
            # Zeros are a class apart (none, or not measured), and would hide the scale of the rest.
            measured = seen[seen > 0] if seen[0] >= 0 and seen[-1] > 0 else seen
            tail = int(np.ceil(_TAIL * len(measured))) if len(measured) >= _FEW_ROWS else 0
            low, high = measured[tail], measured[-1 - tail]
            is_measurement = low > 0 and len(measured) > 0.95 * len(seen)
            is_measurement &= not (schema.layout.whole[j] and low < _SMALL_COUNT)
            if not is_measurement:
                low = min(low, seen[0]) if seen[0] >= 0 else low
            # A column that barely varied gives no width to judge by, so its size stands in.
            width = high - low if len(np.unique(seen)) > 3 else max(high - low, abs(high))
            floor = low * min(1 / 3, np.sqrt(low / high)) if is_measurement else -np.inf
            bounds[:, j] = low, high, max(low - _SPREADS * width, floor), high + _SPREADS * width
        return cls(*bounds)

    def far(self, values: np.ndarray) -> np.ndarray:
        return (values < self.low) | (values > self.high)

    def shifted(self, values: np.ndarray) -> list[int]:
        """Columns in which so many rows are far off, or unusual, that the rest probably share their unit."""
        if len(values) < _ENOUGH_TO_JUDGE:
            return []
        measured = ~np.isnan(values) & (values != 0)
        count, far = measured.sum(axis=0), (self.far(values) & measured).sum(axis=0)
        unusual = (((values < self.usual_low) | (values > self.usual_high)) & measured).sum(axis=0)
        doubted = ((far >= _ENOUGH_TO_JUDGE) & (far > count / 10)) | (unusual > np.maximum(count / 2, 10))
        return np.flatnonzero(doubted).tolist()


@dataclass(frozen=True)
class Faults:
    """The grounds for withholding a risk: one mask of rows, and three of cells."""

    too_empty: np.ndarray
    unreadable: np.ndarray
    far: np.ndarray
    coded: np.ndarray

    @property
    def withheld(self) -> np.ndarray:
        return self.too_empty | (self.unreadable | self.far | self.coded).any(axis=1)


def find_faults(encoded: Encoded, schema: Schema, limits: Limits, complete_only: bool) -> Faults:
    values, layout = encoded.values, schema.layout
    gaps = np.isnan(values) & ~encoded.unreadable
    far = limits.far(values) & ~((values == 0) & (layout.low == 0))
    nines = (values[..., None] == _NINES).any(axis=-1) & (values > layout.high + (layout.high - layout.low) / 2)
    coded = nines | ((values < 0) & (layout.low >= 0))
    return Faults(gaps.any(axis=1) if complete_only else gaps.all(axis=1), encoded.unreadable, far, coded)


def review(frame: pd.DataFrame, encoded: Encoded, schema: Schema, limits: Limits, faults: Faults) -> list[str]:
    """Each row's note: the reasons for withholding its risk, or else any value that was held in range."""
    values, layout = encoded.values, schema.layout
    reasons, cautions = defaultdict[int, list[str]](list), defaultdict[int, list[str]](list)

    gaps = np.isnan(values) & ~encoded.unreadable
    for row in np.flatnonzero(faults.too_empty).tolist():
        reasons[row].append("nothing is observed" if gaps[row].all() else "this model needs every predictor")

    for row, j in np.argwhere(encoded.unreadable).tolist():
        column, cell = schema.columns[j], listing([frame.iat[row, encoded.positions[j]]])
        known = f"an unknown category (training had {listing(column.levels, _MOST_LISTED)})"
        known = known if len(column.levels) <= _MOST_LISTED else "an unknown category"
        reasons[row].append(f"{column.name} is {cell}, {known if column.levels else 'which is not a finite number'}")

    coded = faults.coded
    for row, j in np.argwhere(faults.far | coded).tolist():
        fault = "it may be a code for missing, or in the wrong unit" if coded[row, j] else "its unit is probably wrong"
        reasons[row].append(
            f"{schema.columns[j].name} is {values[row, j]:g}, far from the training data "
            f"({limits.usual_low[j]:.4g} to {limits.usual_high[j]:.4g}), so {fault}"
        )

    for row, j in np.argwhere((values < layout.low) | (values > layout.high)).tolist():
        held = min(max(values[row, j], layout.low[j]), layout.high[j])
        cautions[row].append(f"{schema.columns[j].name} {values[row, j]:g} was taken as {held:g}")

    notes = [""] * len(values)
    for row, found in cautions.items():
        notes[row] = f"Outside the training range: {'; '.join(found)}."
    for row, found in reasons.items():
        notes[row] = f"Risk withheld: {'; '.join(found)}."
    return notes
