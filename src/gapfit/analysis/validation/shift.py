"""How another cohort's predictors differ from the training cohort's, of which only a summary is kept."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import chdtr, chdtrc

from gapfit.data.columns import Column
from gapfit.data.schema import Encoded, Schema
from gapfit.model.summary import Summary, Tally

NOTABLE_DISTANCE = 0.1
NOTABLE_MISSINGNESS = 0.1

_CHANCE = 0.05
_DEPENDENCE = 3
"""Columns are related, so this many bands are taken to be worth one independent band."""
_TOO_ALIKE = 1e-4

Overlap = Literal["same", "shared", "none"]


def shift_table(schema: Schema, summary: Summary, encoded: Encoded) -> pd.DataFrame:
    """A row for each predictor, from the most changed.

    `training` and `new` are a number's means, or the shares of a category's most changed `level`. `distance` is
    the largest gap between the two cohorts' shares of patients: below any cut for a number (Kolmogorov's), in any set
    of levels for a category. `shifted` and `gaps_shifted` mark changes that are both notable and beyond chance.
    """
    old, new, rows = summary.tally, summary.count(encoded.values), []
    for j, column in enumerate(schema.columns):
        before, after = old.counts[summary.bands(j)], new.counts[summary.bands(j)]
        values = encoded.values[~np.isnan(encoded.values[:, j]), j]
        row: dict[str, Any] = {"column": column.name, "level": None}
        row |= _compare(column, before / before.sum(), after, summary.means[summary.bands(j)], values)
        # Hoeffding's bound, over all cuts or levels and all columns.
        ways = 2.0 ** min(len(before) - 1, 50) if column.kind == "nominal" else 2
        by_chance = np.sqrt(
            np.log(ways * len(schema.columns) / _CHANCE) / 2 * (1 / before.sum() + 1 / max(len(values), 1))
        )
        row["shifted"] = bool(row["distance"] >= max(NOTABLE_DISTANCE, by_chance))
        row["standardised_difference"] = (
            np.nan if column.levels or not summary.sds[j] else (row["new"] - row["training"]) / summary.sds[j]
        )
        row["outside_range"] = np.count_nonzero((values < column.low) | (values > column.high)) / new.rows

        filled = np.array([before.sum(), len(values) + encoded.unreadable[:, j].sum()])
        gaps = np.array([old.rows, new.rows]) - filled
        row["missing_training"], row["missing_new"] = gaps[0] / old.rows, gaps[1] / new.rows
        p_value = chdtrc(1, _chi_square(*np.transpose([filled, gaps]))[0])
        change = abs(row["missing_new"] - row["missing_training"])
        row["gaps_shifted"] = bool(change >= NOTABLE_MISSINGNESS and p_value < _CHANCE / len(schema.columns))
        rows.append(row)
    table = pd.DataFrame(rows)
    size = np.fmax(table["distance"], (table["missing_new"] - table["missing_training"]).abs())
    return table.iloc[np.lexsort([-size, ~(table["shifted"] | table["gaps_shifted"])])].reset_index(drop=True)


def _compare(
    column: Column, shares: np.ndarray, counts: np.ndarray, means: np.ndarray, values: np.ndarray
) -> dict[str, Any]:
    new_shares = counts / counts.sum() if len(values) else np.full(len(counts), np.nan)
    change = new_shares - shares
    distance = np.abs(change).sum() / 2 if column.kind == "nominal" else np.abs(change.cumsum()).max()
    if not column.levels:
        return {"training": shares @ means, "new": values.mean() if len(values) else np.nan, "distance": distance}
    code = 1 if len(shares) == 2 else int(np.abs(change).argmax())
    return {"level": str(column.levels[code]), "training": shares[code], "new": new_shares[code], "distance": distance}


def overlap(summary: Summary, earlier: Tally, new: Tally) -> Overlap:
    """Whether two cohorts are the same, or more alike than separate samples of one population could be.

    Histograms cannot show who is in both, so sharing under about half of the patients passes unseen.
    """
    if earlier.rows == new.rows and np.array_equal(earlier.counts, new.counts):
        return "same"
    columns = [summary.bands(j) for j in range(len(summary.starts) - 1)]
    statistic, freedom = np.sum([_chi_square(earlier.counts[each], new.counts[each]) for each in columns], axis=0)
    is_too_alike = statistic < freedom / 2 and chdtr(freedom / _DEPENDENCE, statistic / _DEPENDENCE) < _TOO_ALIKE
    return "shared" if is_too_alike else "none"


def _chi_square(first: np.ndarray, second: np.ndarray) -> tuple[float, int]:
    """Pearson's statistic for two rows of counts, and its degrees of freedom."""
    counts = np.array([first, second], dtype=float)[:, first + second > 0]
    if not (first.any() and second.any()):
        return 0.0, 0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(((counts - expected) ** 2 / expected).sum()), counts.shape[1] - 1
