"""Every metric of a fixed model's risks, with intervals from resampling patients."""

import numpy as np
import pandas as pd

from gapfit.analysis.scoring import compared_metrics
from gapfit.data.outcome import Outcome
from gapfit.metrics import Metric
from gapfit.metrics.inputs import checked
from gapfit.seeds import derive_seed

_MOST_RESAMPLES, _FEWEST_RESAMPLES = 1000, 200
_RESAMPLED_ROWS = 2_000_000


def resamples_for(rows: int) -> int:
    """Fewer for a large cohort, whose intervals are narrow."""
    return int(np.clip(_RESAMPLED_ROWS // rows, _FEWEST_RESAMPLES, _MOST_RESAMPLES))


def bootstrapped_scores(outcome: Outcome, risk: np.ndarray, groups: np.ndarray, seed: int) -> pd.DataFrame:
    """metric, estimate, and the `low` and `high` of a 95% interval. Censoring weights are estimated afresh."""
    metrics, order = compared_metrics(outcome), risk.argsort(kind="stable")
    patients, patient = np.unique(groups[order], return_inverse=True)
    rng = np.random.default_rng(derive_seed(seed, "validation"))

    def scores(copies: np.ndarray) -> list[float]:
        # Repeating sorted rows leaves them sorted.
        taken = np.repeat(order, copies[patient])
        rows = checked(outcome.take(taken), risk[taken])
        return [metric.function(rows, rows.risk) for metric in metrics.values()]

    count = len(patients)
    draws = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(resamples_for(len(risk))))
    found = zip(metrics.items(), scores(np.ones(count, np.intp)), np.transpose([*map(scores, draws)]), strict=True)
    rows = [(name, estimate, *_interval(estimate, resampled, metric)) for (name, metric), estimate, resampled in found]
    return pd.DataFrame(rows, columns=["metric", "estimate", "low", "high"])


def _interval(estimate: float, resampled: np.ndarray, metric: Metric) -> tuple[float, float]:
    defined = resampled[~np.isnan(resampled)]
    if np.isnan(estimate) or 2 * len(defined) < len(resampled):
        return np.nan, np.nan
    low, high = np.quantile(defined, [0.025, 0.975])
    if metric.calibration and metric.direction == "lower":
        # Chance only ever adds to an absolute gap, so the truth may lie as far below as resamples lie above.
        low = max(min(low, 2 * estimate - high), 0.0)
    return min(low, estimate), max(high, estimate)
