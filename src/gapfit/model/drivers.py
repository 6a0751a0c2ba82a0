"""Which of a patient's values the model associates with their risk, whatever its learner."""

from dataclasses import dataclass

import numpy as np

from gapfit.model.ensemble import Imputed
from gapfit.model.risk_model import RiskModel

_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_MOST_LEVELS = 8


@dataclass(frozen=True)
class StandIns:
    """For each column in turn, a few values that together stand for the training cohort's."""

    columns: np.ndarray
    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, model: RiskModel) -> "StandIns":
        summary, layout, parts = model.training_summaries()[0], model.schema_.layout, []
        for j, levels in enumerate(layout.levels):
            shares = summary.shares(j)
            if levels or len(shares) <= len(_QUANTILES):
                common = np.argsort(-shares, kind="stable")[:_MOST_LEVELS]
                values, weights = summary.means[summary.bands(j)][common], shares[common]
            else:
                values, weights = summary.quantiles(j, _QUANTILES), np.ones(len(_QUANTILES))
            parts.append(np.array([np.full(len(values), j), layout.possible(values, j), weights / weights.sum()]))
        columns, values, weights = np.hstack(parts)
        return cls(columns.astype(np.intp), values, weights)

    def differences(self, model: RiskModel, rows: Imputed, risks: np.ndarray) -> np.ndarray:
        """Rows x columns: each risk, less its mean with that one cell replaced by the stand-ins.

        All else stays as it is, filled gaps included, so that a random imputer adds no noise.
        """
        count, size = len(risks), len(self.values)
        varied = rows.take(np.repeat(np.arange(count), size))
        for table in (varied.values, *varied.draws):
            table[np.arange(count * size), np.tile(self.columns, count)] = np.tile(self.values, count)
        changes = (risks[:, None] - model.ensemble_.predict_risk(varied).reshape(count, size)) * self.weights
        return np.array([np.bincount(self.columns, each) for each in changes])
