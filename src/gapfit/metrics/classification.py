"""Scores of the yes or no that a threshold makes of a risk; at the threshold itself it is yes.

None is a proper score: wrong risks can beat the true ones. They serve to reproduce studies that used them.
"""

import math

from numpy.typing import ArrayLike

from gapfit.metrics.inputs import Observed, checked


def _confusion(outcome: Observed, risk: ArrayLike, threshold: float) -> tuple[float, float, float, float]:
    """True positives, false positives, false negatives and true negatives."""
    rows = checked(outcome, risk)
    event, flagged = rows.event, rows.risk >= threshold
    total = rows.total
    return total(flagged & event), total(flagged > event), total(flagged < event), total(~(flagged | event))


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def kappa(outcome: Observed, risk: ArrayLike, threshold: float = 0.5) -> float:
    """Cohen's kappa: agreement beyond chance. One is ideal and zero is guessing. NaN if chance always agrees."""
    tp, fp, fn, tn = _confusion(outcome, risk, threshold)
    return _ratio(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


def f1(outcome: Observed, risk: ArrayLike, threshold: float = 0.5) -> float:
    """Harmonic mean of sensitivity and positive predictive value. NaN with no event and no one flagged."""
    tp, fp, fn, _ = _confusion(outcome, risk, threshold)
    return _ratio(2 * tp, 2 * tp + fp + fn)


def balanced_accuracy(outcome: Observed, risk: ArrayLike, threshold: float = 0.5) -> float:
    """Mean of sensitivity and specificity. One half is guessing. NaN with one class."""
    tp, fp, fn, tn = _confusion(outcome, risk, threshold)
    return (_ratio(tp, tp + fn) + _ratio(tn, tn + fp)) / 2
