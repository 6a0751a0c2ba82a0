"""Every metric of one candidate's held-out risks, on all patients or on some of them."""

import numpy as np

from gapfit.data.outcome import Binary
from gapfit.metrics import METRICS, auroc, score
from gapfit.study.held_out import HeldOut


class Scorer:
    """Scores each repeat and averages the scores. Averaging the risks would score an ensemble nobody gets."""

    def __init__(self, held_out: HeldOut, candidate: int) -> None:
        # Any subset of sorted rows is sorted, so a bootstrap never sorts again.
        self._repeats = []
        for risk, fold in zip(held_out.risks[candidate], held_out.folds, strict=True):
            order = risk.argsort()
            columns = (held_out.outcome.event, risk, fold, held_out.groups)
            self._repeats.append([column[order] for column in columns])

    def scores(self, patients: np.ndarray | None = None) -> np.ndarray:
        """The values of `METRICS`, in its order, over the rows of the patients marked True."""
        values = np.empty((len(self._repeats), len(METRICS)))
        for repeat, (event, risk, fold, patient) in enumerate(self._repeats):
            rows = slice(None) if patients is None else np.flatnonzero(patients[patient])
            event, risk = event[rows], risk[rows]
            scores = score(Binary(event), risk)
            # A fold with more than its share of events is scored by a model that saw fewer, and so gets lower
            # risks. Pairs that span folds would count this against a heavily shrunk model.
            scores["auroc"] = auroc(event, risk, within=fold[rows])
            values[repeat] = list(scores.values())
        return mean_of_defined(values)


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    """The mean down each column, passing over NaN; NaN, with no warning, if nothing is left."""
    defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(defined, values, 0).sum(axis=0) / defined.sum(axis=0)
