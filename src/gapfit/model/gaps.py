"""What a patient's gaps cost: the risks that the model could give once they are measured."""

from dataclasses import dataclass

import numpy as np

from gapfit.learn.log_odds import clipped_log_odds
from gapfit.model.ensemble import Imputed
from gapfit.model.risk_model import RiskModel
from gapfit.model.sampler import DRAWS

_LEFT_OUT = 0.08
"""The share of draws outside a 90% range: a little under 10%, to allow for the sampler's own error."""
_KNOTS = (1 - np.cos(np.linspace(0, np.pi, 7))) / 2
"""The quantiles at which risk may bend with a value. They crowd at either end, where a skewed risk bends most."""
_NEGLIGIBLE = 0.05
"""In log odds. A range that misses the present risk by less is stretched to it."""


@dataclass(frozen=True)
class Cost:
    """One patient's possible risks."""

    risks: np.ndarray
    narrowing: dict[int, float]
    """For each missing column, from the best: the share by which measuring it alone would cut the risks' SD."""

    def bounds(self, present: float) -> tuple[float, float]:
        """The 90% range. It need not hold the `present` one."""
        risks, spare = np.sort(self.risks), int(_LEFT_OUT * len(self.risks))
        # A tree gives many draws the same risk. What one end then cannot leave out passes to the other.
        high = risks[-1 - spare + risks.searchsorted(risks[spare // 2])]
        low = risks[spare - np.count_nonzero(risks > high)]
        nearest, here = clipped_log_odds([min(max(present, low), high), present])
        return (min(low, present), max(high, present)) if abs(nearest - here) < _NEGLIGIBLE else (low, high)

    def chance_of_crossing(self, present: float, threshold: float) -> float:
        """Of ending on the other side of `threshold`. A risk that equals it counts as above."""
        return np.nan if np.isnan(present) else float(np.mean((self.risks >= threshold) != (present >= threshold)))


def cost_of_gaps(model: RiskModel, values: np.ndarray) -> list[Cost]:
    """For rows that each have a gap. The model scores each draw as it would a patient with every value entered."""
    summary, sampler = model.training_summaries()
    layout, gaps = model.schema_.layout, np.isnan(values)
    completed = np.repeat(np.clip(values, layout.low, layout.high)[:, None], DRAWS, axis=1)
    for patient, gap, bands in zip(completed, gaps, summary.locate(values), strict=True):
        patient[:, gap] = layout.take(gap).possible(sampler.draw(summary, bands))
    rows = completed.reshape(-1, values.shape[1])
    risks = model.ensemble_.predict_risk(Imputed(rows, [rows], layout.nominal)).reshape(-1, DRAWS)

    costs = []
    for patient, gap, own in zip(completed, gaps, risks, strict=True):
        columns = np.flatnonzero(gap).tolist() if np.ptp(own) > 0 else []
        shares = {j: 1.0 if len(columns) == 1 else _narrowing(patient[:, j], own, layout.nominal[j]) for j in columns}
        costs.append(Cost(own, dict(sorted(shares.items(), key=lambda pair: -pair[1]))))
    return costs


def _narrowing(drawn: np.ndarray, risks: np.ndarray, nominal: bool) -> float:
    """From the variance that is left once the value is known, so a test has credit for what it says of the others."""
    distinct, places, counts = np.unique(drawn, return_inverse=True, return_counts=True)
    if nominal or len(distinct) <= len(_KNOTS):
        expected, terms = (np.bincount(places, risks) / counts)[places], len(distinct)
    else:
        knots = np.unique(np.interp(_KNOTS * (len(drawn) - 1), np.arange(len(drawn)), distinct.repeat(counts)))
        basis = np.transpose([np.interp(drawn, knots, unit) for unit in np.eye(len(knots))])
        expected, terms = basis @ np.linalg.lstsq(basis, risks, rcond=None)[0], len(knots)
    # Chance alone lets a category of many levels explain much.
    spare = max(terms - len(_KNOTS), 0) / len(risks)
    return max(1 - float(np.sqrt(np.var(risks - expected) / np.var(risks) / max(1 - spare, 1e-9))), 0.0)
