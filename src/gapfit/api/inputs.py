"""A table or its path, and the options that make it a cohort."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gapfit.audit import Audit, CohortOptions
from gapfit.audit.cohort import audit_cohort
from gapfit.data.frames import as_frame, as_list
from gapfit.data.reading import read_table, table_name
from gapfit.validated import validated


class Located(NamedTuple):
    """A cohort's name, and either its path or its frame."""

    name: str
    path: str | None
    frame: pd.DataFrame | None

    @property
    def files(self) -> list[Path]:
        """What no result may overwrite."""
        return [Path(self.path)] if self.path else []

    def read(self, options: CohortOptions, usual_ids: Any = None) -> pd.DataFrame:
        """The table. A file's ID column stays text, as do the `usual_ids` if the options name none."""
        if self.frame is not None:
            return self.frame
        ids = as_list(usual_ids if options.id is None else options.id)
        return read_table(str(self.path), ids, sheet=options.sheet, encoding=options.encoding)

    def audit(self, options: dict[str, Any], *, needs_horizon: bool = True) -> Audit:
        chosen = validated(CohortOptions, options)
        return audit_cohort(self.read(chosen), chosen, needs_horizon=needs_horizon)


def locate(data: Any) -> Located:
    if isinstance(data, str | os.PathLike):
        return Located(table_name(data), str(data), None)
    return Located("cohort", None, as_frame(data))
