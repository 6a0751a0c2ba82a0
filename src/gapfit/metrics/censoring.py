"""Weights by which patients whose state at the horizon is known stand in for those censored before it."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gapfit.data.outcome import CENSORED, EVENT, Binary, Outcome, Timed
from gapfit.errors import InputError
from gapfit.kernels.censored import inverse_censoring
from gapfit.kernels.cox_fit import RiskSets


def as_timed(outcome: Outcome) -> Timed:
    """A binary outcome is one whose events all come at the horizon, with everyone else followed past it."""
    if isinstance(outcome, Timed):
        return outcome
    return Timed(np.where(outcome.event, 1.0, 2.0), np.where(outcome.event, EVENT, CENSORED), horizon=1.0)


class FollowUp:
    """An outcome as the kernels take it, put in order of time once."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = as_timed(outcome)
        self.time = np.ascontiguousarray(self.outcome.time, dtype=np.float64)
        self.cause = np.ascontiguousarray(self.outcome.cause, dtype=np.int64)
        self.horizon = float(self.outcome.horizon)

    @cached_property
    def order(self) -> np.ndarray:
        return self.time.argsort()

    @cached_property
    def reaches_horizon(self) -> bool:
        """Whether someone is followed past the horizon, or else the last follow-up ends in an event."""
        last = self.time.max(initial=-np.inf)
        return bool(last > self.horizon or (self.cause[self.time == last] != CENSORED).all())

    def kaplan_meier_weights(self, group: np.ndarray | None = None) -> np.ndarray:
        """From all the rows, or from those of each row's own group."""
        group = np.zeros(len(self.time), dtype=np.int64) if group is None else group.astype(np.int64, copy=False)
        return inverse_censoring(self.time, self.cause, self.order, self.horizon, group, int(group.max(initial=0)) + 1)

    def weights(self) -> np.ndarray:
        """The outcome's own, or else Kaplan-Meier's."""
        if self.outcome.weights is None:
            return self.kaplan_meier_weights()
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
    `weights` of its own.

    >>> censoring_weights(Timed(np.array([1.0, 2, 3, 9]), np.array([1, 0, 1, 0]), horizon=5))
    array([1. , 0. , 1.5, 1.5])
    """
    return np.ones(len(outcome)) if isinstance(outcome, Binary) else FollowUp(outcome).weights()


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
