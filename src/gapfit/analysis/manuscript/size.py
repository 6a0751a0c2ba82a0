"""Whether a cohort is big enough for its predictors."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from gapfit.audit.overview import Overview
from gapfit.errors import counted
from gapfit.stats import sample_size as riley

CRITERIA = {
    "shrinkage": f"Coefficients need shrinking by at most {1 - riley.SHRINKAGE:.0%}",
    "optimism": f"Nagelkerke's R² is flattered by at most {riley.OPTIMISM}",
    "overall_risk": f"The overall risk is known within {100 * riley.RISK_MARGIN:g} percentage points",
}
HELD_OUT, CONVENTION = "held-out", "convention"


@dataclass(frozen=True, eq=False)
class CohortSize:
    """Riley's criteria, set against the patients at hand."""

    patients: int
    parameters: int
    """Candidate slopes, with each dummy counted, and the missing indicators of a strategy that adds them."""
    indicators: int
    events_per_parameter: float
    table: pd.DataFrame
    """basis ("held-out" if there is a useful model, then "convention"), cox_snell_r2, largest_r2, a column of
    patients for each of `CRITERIA`, and `needed`, which is the most of them."""

    criteria: ClassVar = CRITERIA

    @property
    def needed(self) -> dict[str, int]:
        """The patients needed on each basis, the better founded first."""
        return dict(zip(self.table["basis"], self.table["needed"].tolist(), strict=True))

    @property
    def is_enough(self) -> bool:
        return self.patients >= next(iter(self.needed.values()))

    @property
    def answer(self) -> str:
        basis, needed = next(iter(self.needed.items()))
        word = "Yes, for a regression" if self.is_enough else "No" if basis == HELD_OUT else "Perhaps not"
        given = "this model's held-out performance" if basis == HELD_OUT else "a model of modest performance"
        return (
            f"{word}: given {given}, Riley's criteria ask for {counted(needed, 'patient')}, and there are "
            f"{self.patients:,}, with {self.events_per_parameter:.1f} events per parameter."
        )


def cohort_size(overview: Overview, r2: float = np.nan, indicators: int = 0) -> CohortSize | None:
    """The criteria at a held-out Cox-Snell `r2`, if it is positive, and at the conventional one.

    They assume independent patients, so further rows of a patient add nothing. None without an outcome, and for a
    folder that was stored without its count of parameters.
    """
    if not overview.events or not overview.parameters:
        return None
    parameters, share = overview.parameters + indicators, overview.events / overview.n_rows
    largest = riley.largest_r2(share, timed=overview.horizon is not None)
    if overview.horizon and overview.mean_follow_up:
        rate = share / overview.mean_follow_up
        overall = riley.for_overall_risk_in_time(rate, overview.horizon, overview.mean_follow_up)
    else:
        overall = riley.for_overall_risk(share)
    rows = []
    for basis, assumed in {HELD_OUT: min(r2, largest), CONVENTION: riley.CONVENTIONAL_SHARE * largest}.items():
        if assumed > 0:
            sizes = riley.for_shrinkage(parameters, assumed), riley.for_optimism(parameters, assumed, largest), overall
            rows.append((basis, assumed, largest, *sizes, max(sizes)))
    table = pd.DataFrame(rows, columns=["basis", "cox_snell_r2", "largest_r2", *CRITERIA, "needed"])
    return CohortSize(overview.patients, parameters, indicators, share * overview.patients / parameters, table)
