"""Whether chained imputation has settled."""

import numpy as np
import pandas as pd

from gapfit.impute.chained import ChainedImputer
from gapfit.impute.columnwise import ColumnwiseImputer

UNSETTLED = 1.3
"""Ten settled sweeps a chain give an R-hat of up to about 1.2 by chance alone."""
_FEWEST_SWEEPS = 8


def split_r_hat(chains: np.ndarray, own_rows: bool = False) -> float:
    """The split R-hat of Gelman and others (2013) over the later half of chains x sweeps.

    It is near 1 once the chains agree with each other and, since each is cut in two, have stopped drifting.
    Chains that learned from their `own_rows` need not agree, so only their drift counts.
    NaN for one chain, for under eight sweeps, or where nothing varies.
    """
    count, sweeps = chains.shape
    if count < 2 or sweeps < _FEWEST_SWEEPS:
        return np.nan
    length = sweeps // 4
    later = chains[:, -2 * length :]
    halves = (later - later.mean(axis=1, keepdims=True) * own_rows).reshape(-1, length)
    within, between = halves.var(axis=1, ddof=1).mean(), halves.mean(axis=1).var(ddof=1)
    return float(np.sqrt((length - 1) / length + between / within)) if np.ptp(halves, axis=1).any() else np.nan


def traces(imputer: ColumnwiseImputer, filled: np.ndarray, own_rows: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The mean and SD of each `filled` column's imputed values by chain and sweep; and their R-hat, the worst first."""
    rows, settling, layout = [], [], imputer.schema_.layout
    filled = filled & (layout.low < layout.high)
    for steps, columns in zip(zip(*imputer.steps_, strict=True), imputer.turns_, strict=True):
        recorded = [step.trace_[0] for step in steps if isinstance(step, ChainedImputer) and hasattr(step, "trace_")]
        for j in columns[filled[columns]] if recorded else []:
            name, own = imputer.schema_.names[j], np.array(recorded)[:, :, j]
            ran = np.argwhere(~np.isnan(own[..., 0])).tolist()
            rows += [(name, chain + 1, sweep + 1, *own[chain, sweep, :2]) for chain, sweep in ran]
            settling += [(name, split_r_hat(own[..., 0], own_rows), split_r_hat(own[..., 1], own_rows))] * bool(ran)
    r_hat = pd.DataFrame(settling, columns=["column", "r_hat_mean", "r_hat_sd"])
    r_hat["r_hat"] = r_hat[["r_hat_mean", "r_hat_sd"]].max(axis=1)
    by_sweep = pd.DataFrame(rows, columns=["column", "chain", "sweep", "mean", "sd"])
    return by_sweep, r_hat.sort_values("r_hat", ascending=False, kind="stable", ignore_index=True)
