"""A rough score of each patient's prospects, by which censoring weights allow for who is lost to follow-up.

It serves the scoring alone: no candidate is trained with it, and every candidate is scored with the same one.
"""

import numpy as np

from gapfit.data.outcome import EVENT, Timed
from gapfit.data.schema import Layout
from gapfit.impute import MeanImputer
from gapfit.kernels.cox_fit import fit_cox
from gapfit.learn import Training
from gapfit.learn.cox import Cox
from gapfit.learn.log_odds import floored_log_odds
from gapfit.metrics import with_risk_bands
from gapfit.resample.folds import stratified_folds

_FOLDS = 5
_FEWEST_EVENTS = 10
_MOST_ROWS = 20_000
"""Trained on, beside the events. More would sharpen the score too little to pay for their time."""
_FLOOR = 1e-4


def allow_for_censoring(
    outcome: Timed,
    values: np.ndarray,
    layout: Layout,
    groups: np.ndarray,
    *,
    sites: np.ndarray | None = None,
    known_risk: np.ndarray | None = None,
) -> Timed:
    """The outcome `with_risk_bands` from its predictors' `values`, and from any model's `known_risk`."""
    if (outcome.cases | outcome.controls).all():
        return outcome
    risks = [] if known_risk is None else [known_risk]
    if len(np.unique(groups[outcome.cases])) >= _FEWEST_EVENTS:
        risks += [_held_out_risk(Training(*table, outcome, groups)) for table in _straight_and_bent(values, layout)]
    if not risks:
        return outcome
    scores = floored_log_odds(np.column_stack(risks), _FLOOR)
    shares = fit_cox(scores, outcome.time, outcome.cause == EVENT, penalty=1.0).coefficients
    return with_risk_bands(outcome, scores @ shares, sites)


def _straight_and_bent(values: np.ndarray, layout: Layout) -> list[tuple[np.ndarray, Layout]]:
    """The mean-filled columns with flags for their gaps; and the same with each number's distance from its median."""
    seen = np.flatnonzero(~np.isnan(values).all(axis=0))
    values, layout = values.take(seen, axis=1), layout.take(seen)
    filled, gaps = MeanImputer().fit_matrix(values, layout, seed=0)[0], np.isnan(values)
    numbers, flags = filled[:, layout.levels == 0], gaps[:, gaps.any(axis=0)]
    straight = np.column_stack([filled, flags]), layout.with_flags(flags.shape[1])
    if not numbers.size:
        return [straight]
    bends = np.abs(numbers - np.median(numbers, axis=0))
    wider = straight[1].followed_by(Layout.of_numbers(bends.min(axis=0), bends.max(axis=0)))
    return [straight, (np.column_stack([straight[0], bends]), wider)]


def _held_out_risk(training: Training) -> np.ndarray:
    """A score that was fitted to a row's own outcome would bias that row's weight."""
    folds = stratified_folds(training.outcome.strata, training.groups, _FOLDS, seed=0)
    used = training.outcome.cases | (np.random.default_rng(0).permutation(len(folds)) < _MOST_ROWS)
    cox, risk = Cox(calibrate=False), np.empty(len(folds))
    ridge = cox.tune(training.take(used), 0)
    for fold in np.unique(folds):
        cox.fit(training.take(used & (folds != fold)), ridge, 0)
        risk[folds == fold] = cox.predict_risk(training.values[folds == fold])
    return risk
