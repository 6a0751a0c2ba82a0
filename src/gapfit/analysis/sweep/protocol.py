"""What the protocol did before any learner was fitted, on the study's first split."""

import pandas as pd

from gapfit.study.store import Stored

_REVIEWED = {
    "outliers": ["column", "row", "direction"],
    "balance": ["column", "level", "side", "observed", "count", "mean", "sd", "p", "tries"],
    "counts": ["column", "level", "side", "observed", "count"],
    "densities": ["column", "side", "value", "density"],
}
_PROBED = {
    "dropped_columns": ("screen", ["cohort", "column"], ["missing"]),
    "imputer_choice": (
        "imputer_imputer_choice",
        ["cohort", "imputer"],
        ["score", "rmse", "chosen", "rows", "complete_rows"],
    ),
    "feature_ranking": ("selection", ["cohort", "outcome", "rank"], ["column", "importance"]),
}
"""Each table's probe, the columns that name a row, and its figures."""


def protocol_tables(stored: Stored) -> dict[str, pd.DataFrame]:
    """Every table is there, and is empty if the study did not take that step."""
    # A table's outcomes share its split and its review.
    cohorts = pd.Series(stored.manifest.cohorts, [facts.name for facts in stored.manifest.cohorts]).groupby(level=0)
    tables = {}
    for name, columns in _REVIEWED.items():
        rows = [
            {"cohort": cohort} | row
            for cohort, facts in cohorts.first().items()
            for row in facts.review.get(name, pd.DataFrame()).to_dict("records")
        ]
        tables[name] = pd.DataFrame(rows, columns=["cohort", *columns]).replace({"side": {"test": "validation"}})
    for name, (probe, keys, figures) in _PROBED.items():
        found = stored.probes.get(probe, pd.DataFrame()).reindex(columns=["repeat", "fold", *keys, *figures])
        tables[name] = found[(found["repeat"] == 0) & (found["fold"] == 0)].drop_duplicates(keys)[[*keys, *figures]]
    return tables
