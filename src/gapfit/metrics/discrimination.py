"""How well scores put patients with the event above those without. Any real scores will do."""

import numpy as np
from numpy.typing import ArrayLike

from gapfit.errors import InputError
from gapfit.kernels.scoring import average_precision, concordance
from gapfit.metrics.inputs import checked


def auroc(event: ArrayLike, risk: ArrayLike, within: ArrayLike | None = None) -> float:
    """The chance that a patient with the event scores above one without; ties count half.

    One half is guessing. With `within`, a fold number for each row, only rows of the same fold are
    compared: scores from different fits differ in level, which says nothing about how either ranks.
    NaN when there is no pair to compare.

    >>> auroc([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.8])
    0.75
    """
    if within is None:
        event, risk = checked(event, risk, sort=True, any_scale=True)
        return concordance(event, risk, np.zeros(len(risk), dtype=np.int64), 1)
    event, risk = checked(event, risk, any_scale=True)
    fold = np.asarray(within)
    if fold.shape != risk.shape or fold.dtype.kind not in "iu" or fold.min(initial=0) < 0:
        raise InputError(f"`within` does not number {len(risk):,} rows. Pass each row's fold, from 0.")
    order = risk.argsort()
    return concordance(event[order], risk[order], fold[order].astype(np.int64), int(fold.max(initial=0)) + 1)


def auprc(event: ArrayLike, risk: ArrayLike) -> float:
    """Average precision: over the events, the mean share of events among rows that score at least as high.

    Guessing gives the event rate, and somewhat more in a small sample. NaN with one class.
    """
    return average_precision(*checked(event, risk, sort=True, any_scale=True))


def roc_curve(event: ArrayLike, risk: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """False-positive rate and sensitivity at every distinct cut-off, from (0, 0) to (1, 1).

    A rate is NaN throughout when its class is absent.
    """
    event, risk = checked(event, risk, sort=True, any_scale=True)
    ends_tie = np.ones(len(risk), dtype=bool)
    ends_tie[:-1] = (risk[1:] != risk[:-1])[::-1]
    true = np.append(0, event[::-1].cumsum()[ends_tie])
    false = np.append(0, np.flatnonzero(ends_tie) + 1) - true
    with np.errstate(invalid="ignore"):
        return false / false[-1], true / true[-1]
