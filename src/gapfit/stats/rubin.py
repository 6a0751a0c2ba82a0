"""Rubin's rules: one estimate, interval and test from the analyses of several completed tables.

References: Rubin (1987); Barnard and Rubin (1999); Li, Raghunathan and Rubin (1991); Reiter (2007);
von Hippel (2020).
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, fdtrc, logit, ndtri, stdtr, stdtrit

Columns = dict[str, np.ndarray]

_WOBBLE = 0.05
"""How much a standard error may vary, as a share of itself, from one set of imputations to another."""


class JointTest(NamedTuple):
    """An F test that several coefficients are all zero."""

    f: float
    df1: int
    df2: float
    p: float


def wald(estimate: np.ndarray, variance: np.ndarray, df: float | np.ndarray, level: float = 0.95) -> pd.DataFrame:
    """Each estimate's `se`, t interval from `low` to `high`, and two-sided `p`. `df` may be infinite."""
    return _table(_wald_columns(estimate, variance, df, level))


def _wald_columns(estimate: np.ndarray, variance: np.ndarray, df: float | np.ndarray, level: float) -> Columns:
    se, df = np.sqrt(variance), np.broadcast_to(df, len(estimate))
    half, p = stdtrit(df, (1 + level) / 2) * se, 2 * stdtr(df, -np.abs(estimate / se))
    return {"estimate": estimate, "se": se, "low": estimate - half, "high": estimate + half, "p": p, "df": df}


def _table(columns: Columns) -> pd.DataFrame:
    """From one block, which pandas takes far sooner than a column at a time."""
    return pd.DataFrame(np.array(list(columns.values()), dtype=float).T, columns=_labels(*columns).copy(), copy=False)


@cache
def _labels(*names: str) -> pd.Index:
    """Making an index of text takes as long as all the arithmetic."""
    return pd.Index(names)


def rubin(
    estimates: np.ndarray, variances: np.ndarray, df_complete: float | np.ndarray = math.inf, level: float = 0.95
) -> pd.DataFrame:
    """Pool two or more rows of estimates and variances into a row per term, with Barnard-Rubin `df`.

    Beside `wald`'s columns: `fmi`, the fraction of missing information; `lambda`, the share of the variance that
    is due to the gaps; `riv`, its relative increase; its parts `within` and `between`; and `mc_error`, the SD of
    the estimate over other sets of as many imputations.
    """
    m = len(estimates)
    within, between = variances.mean(axis=0), estimates.var(axis=0, ddof=1)
    added = (1 + 1 / m) * between
    share = added / (within + added)
    with np.errstate(divide="ignore"):
        df = 1 / (share**2 / (m - 1) + 1 / (_usable(df_complete) * (1 - share)))
    columns = _wald_columns(estimates.mean(axis=0), within + added, df, level)
    columns |= {"fmi": share + (1 - share) * 2 / (df + 3), "lambda": share, "riv": added / within}
    return _table(columns | {"within": within, "between": between, "mc_error": np.sqrt(between / m)})


def joint_test(estimates: np.ndarray, covariances: np.ndarray, df_complete: float = math.inf) -> JointTest:
    """The pooled Wald test D1, from m x k estimates and m x k x k covariances. With m = 1, the plain one."""
    m, k = estimates.shape
    mean, within = estimates.mean(axis=0), covariances.mean(axis=0)
    riv, df = 0.0, df_complete
    if m > 1:
        between = (estimates - mean).T @ (estimates - mean) / (m - 1)
        riv = (1 + 1 / m) * float(np.trace(np.linalg.solve(within, between))) / k
        df = _joint_df(riv, k, m, float(_usable(df_complete)))
    f = float(mean @ np.linalg.solve(within, mean)) / (k * (1 + riv))
    # SciPy's F distribution has no infinite denominator.
    return JointTest(f, k, df, float(fdtrc(k, min(df, 1e9), f)))


def imputations_needed(fmi: float, m: int) -> int:
    """How many imputations make a standard error replicable to about 5%, given its `fmi` in a pilot of `m`.

    The pilot's own figure is noisy, so the rule takes the top of its 95% interval.
    """
    highest = expit(logit(fmi) + ndtri(0.975) * math.sqrt(2 / m))
    return math.ceil(1 + 0.5 * (highest / _WOBBLE) ** 2)


def _usable(df_complete: float | np.ndarray) -> float | np.ndarray:
    return df_complete * (1 - 2 / (df_complete + 3))


def _joint_df(riv: float, k: int, m: int, usable: float) -> float:
    """Reiter's small-sample denominator, which with an infinite `usable` is that of Li and others."""
    t = k * (m - 1)
    if riv == 0:
        return usable
    if t <= 4:
        return min(usable, t * (1 + 1 / k) * (1 + 1 / riv) ** 2 / 2)
    a = riv * t / (t - 2)
    if math.isinf(usable):
        return 4 + (t - 4) * (1 + 1 / a) ** 2
    near, far = usable - 2 * (1 + a), usable - 4 * (1 + a)
    if far <= 0:
        # The expansion falls to 4 as `far` does to 0, and means nothing beyond.
        return min(4.0, usable)
    terms = near / (1 + a) ** 2 + (8 * near / far + 4) / (1 + a) + 4 / near + 16 * near / far**2 + 8 / far
    return 4 + far / (1 + a**2 * terms / (t - 4))
