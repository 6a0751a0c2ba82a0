"""A table or its path, and the options that make it a cohort."""

import os
from typing import Any

import pandas as pd

from gapfit.audit import Audit, CohortOptions, audit_cohort
from gapfit.data.frames import as_frame, as_list
from gapfit.data.reading import read_table, table_name
from gapfit.validated import validated


def locate(data: Any) -> tuple[str, str | None, pd.DataFrame | None]:
    """A cohort's name, and either its path or its frame."""
    if isinstance(data, str | os.PathLike):
        return table_name(data), str(data), None
    return "cohort", None, as_frame(data)


def audit_data(data: Any, options: dict[str, Any], *, needs_horizon: bool = True) -> Audit:
    chosen = validated(CohortOptions, options)
    _, path, frame = locate(data)
    if frame is None:
        frame = read_table(str(path), as_list(chosen.id), sheet=chosen.sheet, encoding=chosen.encoding)
    return audit_cohort(frame, chosen, needs_horizon=needs_horizon)
