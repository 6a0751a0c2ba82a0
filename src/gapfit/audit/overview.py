"""What a report says about a cohort. It holds no row, so a result folder can keep it."""

from dataclasses import MISSING, dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from gapfit.audit.by_status import ByStatus, describe_by_status
from gapfit.audit.grouping import FEWEST_NAMED, BySite
from gapfit.audit.missingness import Missingness, profile_missingness
from gapfit.audit.options import Label
from gapfit.audit.result import Audit, Finding, Question
from gapfit.audit.small_table import Table
from gapfit.data.outcome import CENSORED, COMPETING
from gapfit.data.schema import Schema
from gapfit.data.time_to_event import TimeToEvent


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
    time_name: Label | None = None
    horizon: float | None = None
    """None for a yes/no outcome, as are the next three. `events` counts those by the horizon."""
    censored: int | None = None
    """Rows censored by the horizon."""
    competing: int | None = None
    """Rows with a competing event by the horizon."""
    median_follow_up: float | None = None
    """By the reverse Kaplan-Meier method; None too where events end follow-up before half are censored."""
    by_status: ByStatus | None = None
    """None in a folder that was stored without it, as are the next three."""
    by_site: BySite | None = None
    parameters: int | None = None
    """The slopes of a regression on every predictor, with a dummy for each further level of a category."""
    mean_follow_up: float | None = None
    """Cut at the horizon."""

    @classmethod
    def of(cls, audit: Audit) -> "Overview":
        predictors = audit.without_doubted_codes
        schema = Schema.learn(predictors)
        values = schema.encode(predictors).values
        made: dict[str, Any] = {
            "predictors": _describe(schema, values),
            "parameters": sum(len(each.levels) - 1 if each.kind == "nominal" else 1 for each in schema.columns),
            "missingness": profile_missingness(audit, schema, values),
            "by_status": describe_by_status(audit, schema, values),
            "by_site": audit.by_site,
        }
        if isinstance(audit.outcome, TimeToEvent):
            made |= _follow_up(audit.outcome)
        copied = [each.name for each in fields(cls) if each.name not in made and each.default is MISSING]
        return cls(**made, **{name: getattr(audit, name) for name in copied})


def _follow_up(outcome: TimeToEvent) -> dict[str, Any]:
    ended = outcome.cause[outcome.time <= outcome.horizon]
    times, _, uncensored = outcome.censoring_curve()
    halved = times[uncensored <= 0.5 + 1e-12]
    return {
        "time_name": outcome.time_name,
        "horizon": outcome.horizon,
        "censored": int((ended == CENSORED).sum()),
        "competing": int((ended == COMPETING).sum()),
        "median_follow_up": float(halved[0]) if len(halved) else None,
        "mean_follow_up": float(np.minimum(outcome.time, outcome.horizon).mean()),
    }


def _describe(schema: Schema, values: np.ndarray) -> pd.DataFrame:
    rows = []
    for column, cells in zip(schema.columns, values.T, strict=True):
        seen = cells[~np.isnan(cells)]
        row = {"column": column.name, "kind": column.kind, "observed": len(seen)}
        if len(seen) < FEWEST_NAMED:
            rows.append(row)
        elif column.levels:
            counts = np.bincount(seen.astype(int))
            rows.append(row | {"level": str(column.levels[counts.argmax()]), "share": counts.max() / len(seen)})
        else:
            rows.append(row | {"mean": seen.mean(), "sd": seen.std(ddof=1)})
    return pd.DataFrame(rows, columns=["column", "kind", "observed", "mean", "sd", "level", "share"])
