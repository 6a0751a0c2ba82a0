"""What a user should know about an imputed table."""

from collections.abc import Hashable

import numpy as np

from gapfit.analysis.imputation.chains import UNSETTLED
from gapfit.api.imputation.result import Imputation
from gapfit.errors import listing
from gapfit.impute.patients import many_rows_repeat
from gapfit.inference.imputation import FOREST

_PILED_UP = 0.05


def notes_on_patients(result: Imputation, groups: np.ndarray, fixed: list[Hashable]) -> list[str]:
    """`fixed` are the columns that never vary within a patient."""
    notes, filled = [], result.columns["column"][result.columns["filled"] > 0]
    if alike := [name for name in filled if name in fixed]:
        notes.append(f"No patient has two values of {listing(alike)}, so each keeps one value in all their rows.")
    varying, patients = [name for name in filled if name not in fixed], int(groups.max()) + 1
    if varying and result.m > 1 and many_rows_repeat(groups):
        notes.append(
            f"The {len(groups):,} rows belong to {patients:,} patients, but the draws of {listing(varying)} ignore a "
            "patient's other rows, so pooled intervals may be too short. Give each visit its own columns, or use "
            "`gapfit effects`, which allows for it."
        )
    return notes


def cautions_on(result: Imputation) -> list[str]:
    """How the tables could mislead an analysis."""
    if not result.imputed.to_numpy().any():
        return []
    if result.m == 1:
        return [
            "One table hides the uncertainty of its imputed values: for intervals or tests, use -m 20. Every column "
            "informed them, so to validate a risk model on this table, --ignore its outcome."
        ]
    cautions = []
    # Two chains pass the limit too often by chance.
    if result.m > 2 and (unsettled := result.r_hat["column"][result.r_hat["r_hat"] > UNSETTLED].tolist()):
        cautions.append(
            f"R-hat is above {UNSETTLED} for {listing(unsettled)}, so the chains may not have settled. Run again "
            "with more --sweeps, or --ignore a column that others nearly determine."
        )
    columns = result.columns
    if (columns["method"][columns["filled"] > 0] == FOREST).any():
        cautions.append(
            "Forests weaken the associations of a column with many gaps. Compare your estimates with those from pmm."
        )
    drawn = columns[columns["method"] == "mice"]
    if piled := drawn["column"][drawn["piled_up"] > _PILED_UP].tolist():
        cautions.append(
            f"Normal draws of {listing(piled)} often fell outside the bounds and were held at them, which can bias "
            "estimates. Use pmm for such a column, or widen its --bounds."
        )
    return cautions
