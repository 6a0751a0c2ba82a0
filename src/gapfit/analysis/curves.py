"""Curves of one candidate's held-out risks, as small tables that hold no patient's row.

`risks` is repeats x rows. Each curve is drawn for every repeat and then averaged. Censored rows are allowed for
as in the metrics.
"""

import numpy as np
import pandas as pd

from gapfit import metrics
from gapfit.data.outcome import Outcome
from gapfit.metrics.discrimination import weighted_roc
from gapfit.stats.proportion import wilson_interval

_AXIS_ENDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_EVENTS_PER_BIN = 10
_NO_ONE = 1e-6
"""The worth of a bin that is wholly censored, which gives it an interval from 0 to 1."""


def _grid(reaching: float, steps: int) -> np.ndarray:
    """Round, even steps from zero, finer when risks are small so that a rare outcome still gets a curve."""
    end = next((end for end in _AXIS_ENDS if end >= reaching), 1.0)
    return np.linspace(0, end, steps + 1).round(10)


def calibration_curve(outcome: Outcome, risks: np.ndarray) -> pd.DataFrame:
    """The smoothed event rate, between the 1st and 99th percentiles of risk; empty if those nearly meet."""
    lowest, highest = np.quantile(risks, [0.01, 0.99])
    grid = _grid(highest, 100)
    grid = grid[(grid >= lowest) & (grid <= highest)]
    observed = np.mean([np.interp(grid, *metrics.smooth_calibration(outcome, risk)) for risk in risks], axis=0)
    return pd.DataFrame({"predicted": grid, "observed": observed.clip(0, 1)}).dropna()


def calibration_bins(outcome: Outcome, risks: np.ndarray, groups: np.ndarray) -> pd.DataFrame:
    """Event rates in 3 to 10 equal-size bins of risk, with 95% intervals that count each patient once."""
    rarer = min(len(np.unique(groups[rows])) for rows in (outcome.cases, outcome.controls))
    bins = int(np.clip(rarer // _EVENTS_PER_BIN, 3, 10))
    by_repeat = []
    for risk in risks:
        predicted, observed, rows = metrics.binned_calibration(outcome, risk, bins)
        members = np.split(risk.argsort(kind="stable"), rows.cumsum()[:-1])
        sizes = [effective_patients(outcome.take(each), groups[each]) for each in members]
        by_repeat.append([predicted, observed, *np.transpose(sizes)])
    predicted, observed, patients, effective_size = np.mean(np.array(by_repeat), axis=0)
    low, high = wilson_interval(observed.clip(0, 1), effective_size)
    columns = {"predicted": predicted, "observed": observed.clip(0, 1), "low": low, "high": high}
    return pd.DataFrame(columns | {"patients": patients.round().astype(int)})


def effective_patients(outcome: Outcome, groups: np.ndarray) -> tuple[int, float]:
    """How many patients some rows hold, and how many they are worth.

    That is Kish's effective size: a rate is less sure where a few patients have many rows or much weight.
    """
    weights = np.bincount(np.unique(groups, return_inverse=True)[1], metrics.censoring_weights(outcome))
    return len(weights), weights.sum() ** 2 / (weights**2).sum() if weights.any() else _NO_ONE


def roc(outcome: Outcome, risks: np.ndarray, folds: np.ndarray) -> pd.DataFrame:
    """Sensitivity at every 1% of false positives, from (0, 0); empty if no fold holds both classes.

    Folds are averaged in proportion to their pairs, so the area is the AUROC of the ranking.
    """
    grid = _grid(1, 100)
    weight, cases = metrics.censoring_weights(outcome), outcome.cases
    curves, pairs = [], []
    for risk, fold in zip(risks, folds, strict=True):
        for rows in (fold == number for number in np.unique(fold)):
            if count := weight[rows & cases].sum() * weight[rows & ~cases].sum():
                false_positive_rate, sensitivity = weighted_roc(cases[rows], weight[rows], risk[rows])
                curves.append(np.interp(grid, false_positive_rate, sensitivity))
                pairs.append(count)
    points = [(0.0, 0.0), *zip(grid, np.average(curves, axis=0, weights=pairs), strict=True)] if pairs else []
    return pd.DataFrame(points, columns=["false_positive_rate", "sensitivity"], dtype=float)


def decision_curve(outcome: Outcome, risks: np.ndarray) -> pd.DataFrame:
    """Net benefit up to the threshold at which hardly anyone is treated, and at least past the event rate."""
    rate = metrics.observed_risk(outcome)
    highest = min(max(np.quantile(risks, 0.99), 1.5 * rate), max(0.9, (1 + rate) / 2))
    grid = _grid(highest, 100)
    grid = grid[(grid > 0) & (grid <= highest)]
    model, treat_all = np.mean([metrics.net_benefit(outcome, risk, grid) for risk in risks], axis=0)
    return pd.DataFrame({"threshold": grid, "model": model, "treat_all": treat_all, "treat_none": 0.0})


def risk_histogram(outcome: Outcome, risks: np.ndarray) -> pd.DataFrame:
    """The share of rows with the event, and of rows without, in each of 25 equal bands of risk."""
    edges = _grid(risks.max(), 25)
    weight, shares = metrics.censoring_weights(outcome), {}
    for column, rows in (("with_event", outcome.cases), ("without_event", outcome.controls)):
        counts = np.histogram(risks[:, rows], edges, weights=np.tile(weight[rows], (len(risks), 1)))[0]
        shares[column] = counts / (len(risks) * weight[rows].sum())
    return pd.DataFrame({"low": edges[:-1], "high": edges[1:]} | shares)
