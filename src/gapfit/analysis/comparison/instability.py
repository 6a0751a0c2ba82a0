"""How far a patient's risk would move had the model been fitted on another sample (Riley and Collins 2023)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_MOST_BANDS, _ROWS_A_BAND = 20, 25


@dataclass(frozen=True, eq=False)
class Instability:
    """Each held-out row's risk, against its risks from models refitted on bootstrap samples of the training rows."""

    instability: pd.DataFrame
    """By band of risk: risk (the mean), rows, mean_absolute_change, and low, lower_quartile, upper_quartile, high.

    The last four are that risk plus the 2.5th, 25th, 75th and 97.5th percentiles of the band's changes.
    """
    refits: int
    """Over all folds."""
    mean_absolute_change: float
    summary: str


def analyse_instability(risk: np.ndarray, refitted: np.ndarray, folds: np.ndarray) -> Instability | None:
    """`refitted` is refits x rows, with NaN where a refit failed. None if all did."""
    changes = refitted - risk
    rows = np.flatnonzero(np.isfinite(changes).any(axis=0))
    if not len(rows):
        return None
    bands = np.array_split(rows[risk[rows].argsort()], np.clip(len(rows) // _ROWS_A_BAND, 1, _MOST_BANDS))
    found = []
    for band in bands:
        centre, own = risk[band].mean(), changes[:, band]
        limits = np.clip(centre + np.nanquantile(own, [0.025, 0.25, 0.75, 0.975]), 0, 1)
        found.append((centre, len(band), np.nanmean(np.abs(own)), *limits))
    columns = ["risk", "rows", "mean_absolute_change", "low", "lower_quartile", "upper_quartile", "high"]
    table = pd.DataFrame(found, columns=columns)
    refits = int(np.isfinite(refitted[:, np.unique(folds, return_index=True)[1]]).sum())
    mean, middle = float(np.nanmean(np.abs(changes))), table.iloc[len(table) // 2]
    summary = (
        f"Refitted on another sample, the model moves a patient's risk by {_points(mean)} percentage points on "
        f"average. A middling risk of {_points(middle['risk'])}% could have been {_points(middle['low'])}% to "
        f"{_points(middle['high'])}%."
    )
    return Instability(table, refits, mean, summary)


def _points(risk: float) -> str:
    return f"{100 * risk:.{0 if risk >= 0.1 else 1 if risk >= 0.01 else 2}f}"
