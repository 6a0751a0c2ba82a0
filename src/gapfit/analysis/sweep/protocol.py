"""What the protocol did before any learner was fitted, on the study's first split."""

from collections import defaultdict

import pandas as pd

from gapfit.study.manifest import CohortFacts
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
    cohorts, tables = stored.manifest.cohorts, {}
    splits = _name_splits(cohorts)
    for name, columns in _REVIEWED.items():
        # Flagged values are the table's, however it was split.
        rows = [
            {"cohort": facts.name if name == "outliers" else splits[facts.name, facts.outcome]} | row
            for facts in cohorts
            for row in facts.review.get(name, pd.DataFrame()).to_dict("records")
        ]
        table = pd.DataFrame(rows, columns=["cohort", *columns]).drop_duplicates(ignore_index=True)
        tables[name] = table.replace({"side": {"test": "validation"}})
    for name, (probe, keys, figures) in _PROBED.items():
        columns = list(dict.fromkeys(["repeat", "fold", "outcome", *keys, *figures]))
        found = stored.probes.get(probe, pd.DataFrame()).reindex(columns=columns)
        if "outcome" not in keys:
            found["cohort"] = [splits[key] for key in zip(found["cohort"], found["outcome"], strict=True)]
        tables[name] = found[(found["repeat"] == 0) & (found["fold"] == 0)].drop_duplicates(keys)[[*keys, *figures]]
    return tables


def _name_splits(cohorts: list[CohortFacts]) -> dict[tuple[str, str], str]:
    """By cohort and outcome. A table's outcomes share one split, unless they are known for different patients."""
    splits = defaultdict(set)
    for facts in cohorts:
        splits[facts.name].add((facts.overview.n_rows, facts.review.get("balance", pd.DataFrame()).to_json()))
    return {
        (facts.name, facts.outcome): facts.name + f" ({facts.outcome})" * (len(splits[facts.name]) > 1)
        for facts in cohorts
    }
