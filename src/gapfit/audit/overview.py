"""What a report says about a cohort. It holds no row, so a result folder can keep it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.audit.missingness import Missingness, profile_missingness
from gapfit.audit.options import Label
from gapfit.audit.result import Audit, Finding, Question
from gapfit.data.frames import Table
from gapfit.data.schema import Schema


@dataclass(frozen=True, eq=False)
class Overview:
    """An audit's counts and conclusions, with the cohort's gaps."""

    outcome_name: Label | None
    event_labels: list[str]
    rows_read: int
    n_rows: int
    patients: int
    events: int | None
    findings: list[Finding]
    questions: list[Question]
    strengths: Table
    predictors: Table
    """`column`, `kind`, `observed`; a number's `mean` and `sd`; a category's commonest `level` and its `share`."""
    missingness: Missingness

    @classmethod
    def of(cls, audit: Audit) -> "Overview":
        made = {"predictors": _describe(audit.predictors), "missingness": profile_missingness(audit)}
        values: list[Any] = [made[name] if name in made else getattr(audit, name) for name in cls.__annotations__]
        return cls(*values)


def _describe(predictors: pd.DataFrame) -> pd.DataFrame:
    schema = Schema.learn(predictors)
    rows = []
    for column, values in zip(schema.columns, schema.encode(predictors).values.T, strict=True):
        seen = pd.Series(values).dropna()
        row = {"column": column.name, "kind": column.kind, "observed": len(seen)}
        if column.levels:
            counts = np.bincount(seen.astype(int))
            rows.append(row | {"level": str(column.levels[counts.argmax()]), "share": counts.max() / len(seen)})
        else:
            rows.append(row | {"mean": seen.mean(), "sd": seen.std()})
    return pd.DataFrame(rows, columns=["column", "kind", "observed", "mean", "sd", "level", "share"])
