"""How well scores put patients with the event above those without. Any real scores will do."""

import numpy as np
from numpy.typing import ArrayLike

from gapfit.kernels.censored import timed_concordance
from gapfit.kernels.scoring import average_precision, concordance
from gapfit.metrics.inputs import Observed, checked, checked_within


def auroc(outcome: Observed, risk: ArrayLike, within: ArrayLike | None = None) -> float:
    """The chance that a patient with the event scores above one without; ties count half.

    One half is guessing. With `within`, a fold number for each row, only rows of the same fold are
    compared: scores from different fits differ in level, which says nothing about how either ranks.
    NaN when there is no pair to compare. For time to event this is the cumulative/dynamic AUC at the horizon.

    >>> auroc([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.8])
    0.75
    """
    rows, fold, folds = checked_within(outcome, risk, within)
    return concordance(rows.event, rows.weight, rows.risk, fold, folds)


def harrell_c(outcome: Observed, risk: ArrayLike, within: ArrayLike | None = None, *, truncate: bool = True) -> float:
    """Of the pairs in which one patient is seen to have the event first, the share in which they score higher.

    Only events by the horizon count, unless `truncate` is off. A patient with a competing event never has the
    event, and so pairs with everyone who does (Wolbers and colleagues 2009). Ties and `within` are as in
    `auroc`. The value depends on how long patients were followed, which that of `uno_c` does not.
    """
    rows, fold, folds = checked_within(outcome, risk, within)
    seen = rows.follow_up
    horizon = seen.horizon if truncate else np.inf
    return timed_concordance(seen.time, seen.cause, seen.order, horizon, rows.risk, np.ones(len(fold)), fold, folds)


def uno_c(outcome: Observed, risk: ArrayLike, within: ArrayLike | None = None) -> float:
    """`harrell_c` up to the horizon, with each pair weighted by one over its chance of being seen.

    See Uno and colleagues (2011), and for competing events Wolbers and colleagues (2014). The chances are always
    Kaplan-Meier's, since an outcome's own weights say nothing of a patient at another's event time.
    """
    rows, fold, folds = checked_within(outcome, risk, within)
    seen = rows.follow_up
    weight = seen.estimated_weights(by_risk=False) * (seen.reaches_horizon or np.nan)
    return timed_concordance(seen.time, seen.cause, seen.order, seen.horizon, rows.risk, weight, fold, folds)


def auprc(outcome: Observed, risk: ArrayLike) -> float:
    """Average precision: over the events, the mean share of events among rows that score at least as high.

    Guessing gives the event rate, and somewhat more in a small sample. NaN with one class.
    """
    rows = checked(outcome, risk, sort=True, any_scale=True)
    return average_precision(rows.event, rows.weight, rows.risk)


def roc_curve(outcome: Observed, risk: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """False-positive rate and sensitivity at every distinct cut-off, from (0, 0) to (1, 1).

    A rate is NaN throughout when its class is absent.
    """
    rows = checked(outcome, risk, any_scale=True)
    return weighted_roc(rows.event, rows.weight, rows.risk)


def weighted_roc(event: np.ndarray, weight: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`roc_curve` of some of the rows from which the weights were made."""
    falling = risk.argsort()[::-1]
    event, weight, risk = event[falling], weight[falling], risk[falling]
    ends_tie = np.ones(len(risk), dtype=bool)
    ends_tie[:-1] = risk[1:] != risk[:-1]
    true, false = (np.append(0, (weight * among).cumsum()[ends_tie]) for among in (event, ~event))
    with np.errstate(invalid="ignore"):
        return false / false[-1], true / true[-1]
