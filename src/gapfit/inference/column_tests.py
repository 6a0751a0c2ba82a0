"""Pooled tests of each column as a whole: that it has no effect, and that its hazards are proportional."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from gapfit.errors import listing
from gapfit.inference.regression import Fit, Regression
from gapfit.stats.rubin import joint_test

_HEADINGS = ["column", "f", "df1", "df2", "p"]
_NO_INFORMATION = 1e-8


def joint_tests(fits: list[Fit], regression: Regression) -> pd.DataFrame:
    """A row for each category with three or more levels."""
    df = regression.df if len(fits) > 1 else regression.single_df
    rows = [
        (column, *joint_test(estimates, covariances, df))
        for column, estimates, covariances in _by_column(fits, regression)
        if estimates.shape[1] > 1
    ]
    return pd.DataFrame(rows, columns=_HEADINGS)


def proportionality_tests(fits: list[Fit], regression: Regression) -> pd.DataFrame:
    """A row for each column of a Cox model, unless its events are too tied to show a change with time."""
    drifts = [fit.drift for fit in fits if fit.drift]
    rows = [
        (column, *joint_test(scores, covariances))
        for column, scores, covariances in (_by_column(drifts, regression) if drifts else [])
        if np.linalg.eigvalsh(covariances).min() > _NO_INFORMATION
    ]
    return pd.DataFrame(rows, columns=_HEADINGS)


def proportionality_cautions(tests: pd.DataFrame) -> list[str]:
    """By Bonferroni's rule, at most one sound model in twenty gets any."""
    if not (changing := tests["column"][tests["p"] * len(tests) < 0.05].tolist()):
        return []
    return [
        f"The hazard ratio of {listing(changing)} changes with time, so the one given is an average over this "
        "follow-up. An earlier --horizon gives that of the first part."
    ]


def _by_column(fits: list[Fit], regression: Regression) -> Iterator[tuple[Hashable, np.ndarray, np.ndarray]]:
    estimates, covariances = np.array([fit.estimate for fit in fits]), np.array([fit.covariance for fit in fits])
    for column in dict.fromkeys(term.column for term in regression.terms):
        own = [j for j, term in enumerate(regression.terms) if term.column == column]
        yield column, estimates[:, own], covariances[:, own][:, :, own]
