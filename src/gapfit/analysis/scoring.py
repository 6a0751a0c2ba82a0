"""Every metric of one candidate's held-out risks, on all patients or on some of them."""

from collections.abc import Callable

import numpy as np

from gapfit.data.outcome import Outcome
from gapfit.metrics import Metric, auroc, harrell_c, metrics_for, oe_ratio, uno_c
from gapfit.metrics.inputs import checked
from gapfit.stats.scores import mean_of_defined
from gapfit.study.held_out import HeldOut

# A fold with more than its share of events is scored by a model that saw fewer, and so gets lower
# risks. Pairs that span folds would count this against a heavily shrunk model.
_WITHIN_FOLDS: dict[str, Callable[..., float]] = {"auroc": auroc, "harrell_c": harrell_c, "uno_c": uno_c}


def compared_metrics(outcome: Outcome) -> dict[str, Metric]:
    """The metrics that a comparison on this outcome reports."""
    return {name: metric for name, metric in metrics_for(type(outcome)).items() if metric.compared}


class Scorer:
    """Scores each repeat and averages the scores. Averaging the risks would score an ensemble nobody gets."""

    def __init__(self, held_out: HeldOut, candidate: int) -> None:
        self.metrics = compared_metrics(held_out.outcome)
        # Any subset of sorted rows is sorted, so a bootstrap never sorts the risks again.
        self._repeats = []
        for risk, fold in zip(held_out.risks[candidate], held_out.folds, strict=True):
            order = risk.argsort()
            self._repeats.append((held_out.outcome.take(order), risk[order], fold[order], held_out.groups[order]))

    def scores(self, patients: np.ndarray | None = None) -> np.ndarray:
        """The values of `metrics`, in its order, over the rows of the patients marked True."""
        values = np.empty((len(self._repeats), len(self.metrics)))
        for repeat, (outcome, risk, fold, patient) in enumerate(self._repeats):
            taken = np.arange(len(risk)) if patients is None else np.flatnonzero(patients[patient])
            rows = checked(outcome.take(taken), risk[taken])
            values[repeat] = [
                _WITHIN_FOLDS[name](rows, rows.risk, fold[taken])
                if name in _WITHIN_FOLDS
                else metric.function(rows, rows.risk)
                for name, metric in self.metrics.items()
            ]
        return mean_of_defined(values)


def weighted_risk(outcome: Outcome) -> float:
    """The observed risk under the weights that the scores use, which may be each site's own."""
    return min(oe_ratio(outcome, np.ones(len(outcome))), 1.0)
