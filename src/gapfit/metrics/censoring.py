"""Weights by which patients whose state at the horizon is known stand in for those censored before it."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from gapfit.data.outcome import CENSORED, EVENT, Binary, Outcome, Timed
from gapfit.errors import InputError
from gapfit.kernels.censored import censoring_trend, inverse_censoring
from gapfit.kernels.cox_fit import RiskSets

_BANDS = 20
_BAND_SCORES = ndtri((np.arange(_BANDS) + 0.5) / _BANDS)
"""For normal scores, a log-rank trend over its variance is the log odds ratio, with no need to iterate."""
_PERIODS = 4
_TREND_RIDGE, _PERIOD_RIDGE = 1.0, 10.0
"""In censorings: the pull of the overall log odds ratio towards zero, and of each period's towards that."""
_SIGNIFICANT = 1.96


def as_timed(outcome: Outcome) -> Timed:
    """A binary outcome is one whose events all come at the horizon, with everyone else followed past it."""
    if isinstance(outcome, Timed):
        return outcome
    return Timed(np.where(outcome.event, 1.0, 2.0), np.where(outcome.event, EVENT, CENSORED), horizon=1.0)


class FollowUp:
    """An outcome as the kernels take it, put in order of time once."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = as_timed(outcome)
        self.time = np.require(self.outcome.time, np.float64, ["C", "W"])
        self.cause = np.require(self.outcome.cause, np.int64, ["C", "W"])
        self.horizon = float(self.outcome.horizon)

    @cached_property
    def order(self) -> np.ndarray:
        return self.time.argsort()

    @cached_property
    def reaches_horizon(self) -> bool:
        """Whether someone is followed past the horizon, or else the last follow-up ends in an event."""
        last = self.time.max(initial=-np.inf)
        return bool(last > self.horizon or (self.cause[self.time == last] != CENSORED).all())

    def _numbered(self, group: np.ndarray | None) -> tuple[np.ndarray, int]:
        if group is None:
            return np.zeros(len(self.time), dtype=np.int64), 1
        return group.astype(np.int64, copy=False), int(group.max(initial=0)) + 1

    @cached_property
    def _period_ends(self) -> np.ndarray:
        """Periods with equal shares of the censorings: early drop-outs and a study's closing have their own causes."""
        lost = np.sort(self.time[(self.cause == CENSORED) & (self.time <= self.horizon)])
        return np.append(lost[len(lost) * np.arange(1, _PERIODS) // _PERIODS] if len(lost) else [], self.horizon)

    def trend(self, bands: np.ndarray, group: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Groups x periods: the log-rank statistic for censoring that rises with the band, and its variance."""
        ends, scores = self._period_ends, _BAND_SCORES[bands]
        return censoring_trend(self.time, self.cause, self.order, ends, *self._numbered(group), scores)

    def estimated_weights(self, group: np.ndarray | None = None, *, by_risk: bool = True) -> np.ndarray:
        """From all the rows, or from those of each row's own group. Kaplan-Meier's, unless the outcome has `bands`."""
        (group, count), bands = self._numbered(group), self.outcome.bands
        if bands is None or not by_risk:
            ends, bands, odds = np.array([self.horizon]), np.zeros(len(group), dtype=np.int64), np.ones((count, 1, 1))
        elif bands.shape != group.shape or not 0 <= bands.min(initial=0) <= bands.max(initial=0) < _BANDS:
            raise InputError(f"The bands of risk are not {len(group):,} numbers below {_BANDS}. Use with_risk_bands.")
        else:
            trend, variance = self.trend(bands, group)
            overall = trend.sum(axis=1, keepdims=True) / (variance.sum(axis=1, keepdims=True) + _TREND_RIDGE)
            slopes = (trend + _PERIOD_RIDGE * overall) / (variance + _PERIOD_RIDGE)
            ends, odds = self._period_ends, np.exp(slopes[:, :, None] * _BAND_SCORES)
        return inverse_censoring(self.time, self.cause, self.order, ends, group, bands, odds)

    def weights(self) -> np.ndarray:
        """The outcome's own, or else those estimated from its rows."""
        if self.outcome.weights is None:
            return self.estimated_weights()
        given = np.asarray(self.outcome.weights, dtype=np.float64)
        if given.shape != self.time.shape or not (np.isfinite(given) & (given >= 0)).all():
            raise InputError(
                f"The censoring weights are not {len(self.time):,} finite numbers of zero or more. Pass one per row."
            )
        return np.where(self.outcome.cases | self.outcome.controls, given, 0.0)


def censoring_weights(outcome: Outcome) -> np.ndarray:
    """How many patients each row stands for: one over its chance of being followed until its state was known.

    Rows censored at or before the horizon get zero, and every row of a binary outcome gets one. The chance is
    Kaplan-Meier's, with events leaving before the censorings that tie with them, unless the outcome carries
    `weights` of its own, or the `bands` of `with_risk_bands`.

    >>> censoring_weights(Timed(np.array([1.0, 2, 3, 9]), np.array([1, 0, 1, 0]), horizon=5))
    array([1. , 0. , 1.5, 1.5])
    """
    return np.ones(len(outcome)) if isinstance(outcome, Binary) else FollowUp(outcome).weights()


def with_risk_bands(outcome: Timed, risk: ArrayLike, sites: np.ndarray | None = None) -> Timed:
    """The outcome, marked so that every metric lets censoring depend on `risk`, if these rows show that it does.

    `risk` is any score that ranks patients by their prospects, and that was not fitted to their own outcomes.
    The sign of dependence is a log-rank test for trend at 5%, over all the rows or within `sites`.

    Risk alone is enough: among patients with the same prospects, what else leads to censoring cannot bias the
    event rate. A model of censoring on every predictor would fail where one of them, such as the year of entry,
    tells who cannot reach the horizon.
    """
    scores = np.asarray(risk, dtype=np.float64)
    if scores.shape != outcome.time.shape or np.isnan(scores).any():
        raise InputError(f"The risks are not {len(outcome):,} numbers. Pass one per row.")
    ascending = np.sort(scores)
    bands = (ascending.searchsorted(scores) + ascending.searchsorted(scores, "right")) * _BANDS // (2 * len(scores))
    plain = Timed(outcome.time, outcome.cause, outcome.horizon)
    for group in [None] if sites is None else [None, sites]:
        trend, variance = FollowUp(plain).trend(bands, group)
        if trend.sum() ** 2 > _SIGNIFICANT**2 * (variance.sum() + _TREND_RIDGE):
            return replace(plain, bands=bands)
    return plain


def cox_weights(outcome: Timed, covariates: ArrayLike, ridge: float = 0.0, *, events_first: bool = False) -> np.ndarray:
    """`censoring_weights` for censoring that depends on the covariates, from a Cox model of it.

    Set them as the outcome's `weights`. `covariates` is a numeric matrix with no gaps; constant and repeated
    columns do no harm. `ridge` penalises the coefficients of the standardised columns, which steadies the weights
    when there are few censorings for each. The fit and its baseline treat ties as Efron does.

    As in R's riskRegression, an event can still be censored at its own time, which leaves the weights too low
    when times are coarse. With `events_first` it leaves beforehand, as it does for Kaplan-Meier's weights.
    """
    design = np.asarray(covariates, dtype=np.float64)
    if design.ndim != 2 or len(design) != len(outcome) or not np.isfinite(design).all():
        raise InputError(
            f"The covariates of censoring are not a table of {len(outcome):,} rows of numbers without gaps. "
            "Pass a row per patient, with any gaps filled."
        )
    if not 0 <= ridge < np.inf:
        raise InputError(f"The ridge of the censoring model cannot be {ridge}. Use zero or a positive number.")
    known = outcome.cases | outcome.controls
    if known.all():
        return np.ones(len(outcome))
    design = design[:, np.ptp(design, axis=0) > 0]
    lost = outcome.cause == CENSORED
    censorings = RiskSets.of(np.where(events_first & ~lost, np.nextafter(outcome.time, -np.inf), outcome.time), lost)
    arranged = censorings.arrange(design / design.std(axis=0))
    in_order = arranged @ censorings.fit(arranged, ridge).coefficients
    scores = np.empty(len(outcome))
    scores[censorings.order] = in_order
    # In logarithms, since columns that separate the censorings put the scores far apart.
    log_hazard = np.append(-np.inf, np.logaddexp.accumulate(censorings.log_jumps(in_order)))
    passed = np.minimum(censorings.times.searchsorted(outcome.time), (censorings.times <= outcome.horizon).sum())
    return np.exp(np.exp(scores + log_hazard[passed]), out=np.zeros(len(outcome)), where=known)
