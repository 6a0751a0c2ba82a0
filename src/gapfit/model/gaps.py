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

    patients, columns = np.nonzero(gaps & (np.ptp(risks, axis=1, keepdims=True) > 0))
    shares = _narrowing(completed[patients, :, columns], risks[patients], layout.nominal[columns])
    shares[gaps.sum(axis=1)[patients] == 1] = 1
    costs = [Cost(own, {}) for own in risks]
    for test in np.argsort(-shares, kind="stable"):
        costs[patients[test]].narrowing[int(columns[test])] = float(shares[test])
    return costs


def _narrowing(drawn: np.ndarray, risks: np.ndarray, nominal: np.ndarray) -> np.ndarray:
    """For each row of a value's draws and their risks, from the variance that is left once the value is known.

    A test thus has credit for what it says of the others.
    """
    order = drawn.argsort(axis=1)
    drawn, risks = (np.take_along_axis(each, order, 1) for each in (drawn, risks - risks.mean(axis=1, keepdims=True)))
    places = np.cumsum(np.diff(drawn, prepend=drawn[:, :1]) > 0, axis=1)
    distinct, explained = places[:, -1] + 1, np.empty(len(drawn))
    few = nominal | (distinct <= len(_KNOTS))
    explained[few], explained[~few] = _by_level(places[few], risks[few]), _by_line(drawn[~few], risks[~few])
    # Chance alone lets a category of many levels explain much.
    spare = nominal * np.maximum(distinct - len(_KNOTS), 0) / DRAWS
    left = (1 - explained / np.square(risks).sum(axis=1)) / np.maximum(1 - spare, 1e-9)
    return 1 - np.sqrt(left.clip(0, 1))


def _by_level(places: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """For each row of centred risks, the sum of squares that a mean for each distinct value explains."""
    cells = (places + DRAWS * np.arange(len(places))[:, None]).ravel()
    sums, counts = (np.bincount(cells, each, places.size).reshape(-1, DRAWS) for each in (risks.ravel(), None))
    return (sums * sums / np.maximum(counts, 1)).sum(axis=1)


def _by_line(ascending: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """The same for a line that bends at the `_KNOTS`, which is a sum of ramps from each to the next."""
    knots = np.quantile(ascending, _KNOTS, axis=1).T[:, :, None]
    widths = np.diff(knots, axis=1)
    ramps = ((ascending[:, None] - knots[:, :-1]) / np.where(widths > 0, widths, np.inf)).clip(0, 1)
    ramps -= ramps.mean(axis=2, keepdims=True)
    # Ties leave some ramps flat, or alike.
    gram, products = ramps @ ramps.transpose(0, 2, 1) + 1e-9 * np.eye(len(_KNOTS) - 1), ramps @ risks[:, :, None]
    return (products * np.linalg.solve(gram, products)).sum(axis=(1, 2))
