"""The checks and the sort that the metrics share."""

import numpy as np
from numpy.typing import ArrayLike

from gapfit.data.outcome import Binary
from gapfit.errors import InputError, listing
from gapfit.kernels.scoring import survey


def checked(
    event: Binary | ArrayLike, risk: ArrayLike, *, sort: bool = False, any_scale: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Boolean outcomes and float risks, in order of rising risk if `sort`.

    Rows that are already in order cost no sort, so a caller of many metrics sorts once.
    `any_scale` admits scores that are not probabilities.
    """
    event = event.event if isinstance(event, Binary) else event
    happened, values = np.ascontiguousarray(event), np.ascontiguousarray(risk, dtype=np.float64)
    if happened.ndim != 1 or happened.shape != values.shape:
        raise InputError(
            f"The outcomes have shape {happened.shape} and the risks {values.shape}. "
            "Pass one outcome and one risk per row."
        )
    if happened.dtype != np.bool_:
        happened = _as_boolean(happened)
    missing, outside, ascending = survey(values)
    if missing:
        raise InputError(f"{missing:,} of {len(values):,} risks are missing. Leave those rows out.")
    if outside and not any_scale:
        raise InputError(
            f"Risks must lie between 0 and 1, but run from {values.min():g} to {values.max():g}. "
            "Pass probabilities, not percentages or log-odds."
        )
    if sort and not ascending:
        order = values.argsort()
        return happened[order], values[order]
    return happened, values


def _as_boolean(labels: np.ndarray) -> np.ndarray:
    happened = labels == 1
    if (other := ~happened & (labels != 0)).any():
        raise InputError(
            f"Outcomes must be 0 or 1, but include {listing(dict.fromkeys(map(str, labels[other])))}. "
            "Pass True for each row with the event and False for the rest."
        )
    return happened
