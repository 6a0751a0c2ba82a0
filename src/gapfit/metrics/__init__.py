"""Scores of predicted risks. Each function takes the outcomes (0 or 1) and then the risks."""

from gapfit.metrics.accuracy import brier, net_benefit, null_brier, scaled_brier
from gapfit.metrics.calibration import (
    binned_calibration,
    binned_error,
    ici,
    intercept,
    intercept_joint,
    oe_ratio,
    slope,
    smooth_calibration,
)
from gapfit.metrics.discrimination import auprc, auroc, roc_curve
from gapfit.metrics.registry import METRICS, Metric, score

__all__ = [
    "METRICS",
    "Metric",
    "auprc",
    "auroc",
    "binned_calibration",
    "binned_error",
    "brier",
    "ici",
    "intercept",
    "intercept_joint",
    "net_benefit",
    "null_brier",
    "oe_ratio",
    "roc_curve",
    "scaled_brier",
    "score",
    "slope",
    "smooth_calibration",
]
