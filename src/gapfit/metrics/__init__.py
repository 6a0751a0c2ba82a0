"""Scores of predicted risks. Each takes the outcomes and then the risks.

Outcomes are 0 and 1, or a `gapfit.TimeToEvent`, whose rows are weighted for censoring.
"""

from gapfit.metrics.accuracy import brier, net_benefit, null_brier, scaled_brier
from gapfit.metrics.calibration import ici, intercept, intercept_joint, oe_ratio, slope, smooth_calibration
from gapfit.metrics.censoring import censoring_weights, cox_weights, with_risk_bands
from gapfit.metrics.classification import balanced_accuracy, f1, kappa
from gapfit.metrics.discrimination import auprc, auroc, harrell_c, roc_curve, uno_c
from gapfit.metrics.estimators import aalen_johansen, kaplan_meier, nelson_aalen, observed_risk
from gapfit.metrics.grouped import binned_calibration, binned_error, gnd_test, grouped_calibration, grouped_error
from gapfit.metrics.registry import METRICS, Metric, metrics_for, score

__all__ = [
    "METRICS",
    "Metric",
    "aalen_johansen",
    "auprc",
    "auroc",
    "balanced_accuracy",
    "binned_calibration",
    "binned_error",
    "brier",
    "censoring_weights",
    "cox_weights",
    "f1",
    "gnd_test",
    "grouped_calibration",
    "grouped_error",
    "harrell_c",
    "ici",
    "intercept",
    "intercept_joint",
    "kaplan_meier",
    "kappa",
    "metrics_for",
    "nelson_aalen",
    "net_benefit",
    "null_brier",
    "observed_risk",
    "oe_ratio",
    "roc_curve",
    "scaled_brier",
    "score",
    "slope",
    "smooth_calibration",
    "uno_c",
    "with_risk_bands",
]
