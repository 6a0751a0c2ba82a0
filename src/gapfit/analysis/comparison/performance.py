"""The recommended candidate's performance, corrected for its having been picked as the winner.

This is the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018): resample patients,
choose on those drawn, and score on those left out. Those left out are only about a third of the cohort,
which by itself inflates ICI, binned error, AUPRC and slope. So the bootstrap supplies a correction and a
spread, and both are applied to the value on the whole cohort.
"""

import numpy as np
import pandas as pd

from gapfit.analysis.comparison.choice import Losses, choose
from gapfit.analysis.scoring import Scorer
from gapfit.metrics import Metric
from gapfit.seeds import derive_seed
from gapfit.stats.scores import mean_of_defined
from gapfit.study.held_out import HeldOut

_MOST_RESAMPLES, _FEWEST_RESAMPLES = 500, 200
_RESAMPLED_ROWS = 10_000_000
"""Resamples x rows x repeats beyond which fewer resamples are drawn; intervals are narrow by then."""


def corrected_performance(held_out: HeldOut, losses: Losses, chosen: int, seed: int) -> pd.DataFrame:
    """A row per metric: `estimate` with its 95% interval, and the `uncorrected` value of the ranking."""
    left_out, winners = _resample(held_out, losses, chosen, seed)
    scorer = Scorer(held_out, chosen)
    metrics, uncorrected = scorer.metrics, scorer.scores()
    chosen_out_of_bag = np.array([scorer.scores(patients) for patients in left_out])

    winner_out_of_bag = chosen_out_of_bag.copy()
    winner_overall = np.tile(uncorrected, (len(winners), 1))
    for rival in np.unique(winners[winners != chosen]):
        scorer, won = Scorer(held_out, rival), winners == rival
        winner_overall[won] = scorer.scores()
        winner_out_of_bag[won] = [scorer.scores(patients) for patients in left_out[won]]

    # For accuracy: what choosing afresh costs, on patients who had no say in the choice.
    cost_of_choosing = mean_of_defined(winner_out_of_bag - chosen_out_of_bag)
    chosen_drift, winner_drift = chosen_out_of_bag - uncorrected, winner_out_of_bag - winner_overall
    estimates = {}
    for column, (name, metric) in enumerate(metrics.items()):
        shift = cost_of_choosing[column]
        if metric.calibration:
            # Equally accurate rivals can be calibrated quite differently, so take only how far a winner
            # drifts from its own value. Medians, because a nearly constant rival has enormous slopes.
            shift = _quantiles(winner_drift[:, column])[1] - _quantiles(chosen_drift[:, column])[1]
        estimates[name] = np.clip(uncorrected[column] + _unflattering(shift, metric), *metric.bounds)
    # The Brier score's correction serves both, since a resample with few events distorts the scale.
    estimates["scaled_brier"] = losses.scale(estimates["brier"])

    rows = [
        (name, estimates[name], *_interval(estimates[name], value, drift, metric), value)
        for (name, metric), drift, value in zip(metrics.items(), chosen_drift.T, uncorrected, strict=True)
    ]
    return pd.DataFrame(rows, columns=["metric", "estimate", "low", "high", "uncorrected"])


def _resample(held_out: HeldOut, losses: Losses, chosen: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """For each resample, which patients it leaves out, and which candidate wins on the rest."""
    resamples = int(np.clip(_RESAMPLED_ROWS // held_out.folds.size, _FEWEST_RESAMPLES, _MOST_RESAMPLES))
    rng = np.random.default_rng(derive_seed(seed, "performance"))
    patients = losses.patients
    left_out, winners = np.empty((resamples, patients), dtype=bool), np.full(resamples, chosen)
    for resample in range(resamples):
        copies = np.bincount(rng.integers(patients, size=patients), minlength=patients)
        left_out[resample] = copies == 0
        if (in_bag := losses.scaled_brier_in_bag(copies)) is not None:
            winners[resample] = choose(in_bag, held_out.candidates)
    return left_out, winners


def _unflattering(shift: float, metric: Metric) -> float:
    """The shift, unless it would credit the recommended candidate with a rival's better score."""
    if np.isnan(shift):
        return 0.0
    return {"higher": min(shift, 0.0), "lower": max(shift, 0.0), "nearer": shift}[metric.direction]


def _quantiles(values: np.ndarray) -> np.ndarray:
    """The 2.5th, 50th and 97.5th percentiles; NaN if most resamples left the metric undefined."""
    defined = values[~np.isnan(values)]
    return np.quantile(defined, [0.025, 0.5, 0.975]) if 2 * len(defined) >= len(values) else np.full(3, np.nan)


def _interval(estimate: float, uncorrected: float, drift: np.ndarray, metric: Metric) -> np.ndarray:
    """Lay the spread of the out-of-bag scores around the estimate.

    That spread is about 1.3 times the sampling error of fixed predictions. The excess is kept: it stands
    in for the refitting of the models, which stored predictions cannot show.
    """
    lowest, middle, highest = _quantiles(drift)
    below, above = middle - lowest, highest - middle
    if metric.calibration and metric.direction == "lower":
        # Chance only ever adds to an absolute gap, so the truth may lie as far below as resamples lie above.
        below = max(below, highest)
    # The correction may be owed to rivals that vary far more than this candidate, so allow for none at all.
    low, high = np.minimum(estimate - below, uncorrected), np.maximum(estimate + above, uncorrected)
    return np.clip([low, high], *metric.bounds)
