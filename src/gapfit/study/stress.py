"""Scoring one fitted model on held-out rows whose values are withheld or shuffled.

Only scores are kept. A patient's risks with and without a value would give that value away.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from gapfit.data.outcome import Outcome
from gapfit.metrics import auroc
from gapfit.model.ensemble import Ensemble, Imputed

RATES = (0.1, 0.25, 0.5)
"""The shares of observed values that heavier missingness hides."""

_MOST_CELLS = 12_000
"""Each column costs two passes over the rows, so a fold with more cells than this is sampled."""
_FEWEST_OF_A_CLASS = 40


def stress(
    ensemble: Ensemble,
    impute: Callable[[np.ndarray], Imputed],
    values: np.ndarray,
    names: list[Hashable],
    outcome: Outcome,
    weights: np.ndarray,
    seed: int,
) -> list[dict[str, Any]]:
    """A row of scores for each `change` to the held-out `values`. `weights` are the whole cohort's, for censoring."""
    rng = np.random.default_rng(seed)
    rarer = max(min(outcome.cases.mean(), outcome.controls.mean()), 1e-9)
    rows = np.sort(rng.permutation(len(values))[: max(_MOST_CELLS // len(names), int(_FEWEST_OF_A_CLASS / rarer))])
    outcome, weights, found = outcome.take(rows), weights[rows], []
    for change, what, changed in _changes(impute, values[rows], names, rng):
        risk = ensemble.predict_risk(changed)
        scores = {
            "rows": len(rows),
            "missing": float(np.isnan(changed.values).mean()),
            "brier": float(np.mean(weights * (risk - outcome.cases) ** 2)),
            "auroc": auroc(outcome, risk),
            "expected": float(risk.mean()),
        }
        found.append({"change": change, "what": what} | scores)
    return found


def _changes(
    impute: Callable[[np.ndarray], Imputed], values: np.ndarray, names: list[Hashable], rng: np.random.Generator
) -> Iterator[tuple[str, str, Imputed]]:
    given = impute(values)
    yield "none", "", given
    # One draw serves every rate, so a higher rate hides the same cells and more.
    luck = rng.random(values.shape)
    for rate in RATES:
        yield "heavier", str(rate), impute(np.where(luck < rate, np.nan, values))
    for column, name in zip(np.eye(len(names), dtype=bool), names, strict=True):
        yield "unmeasured", str(name), impute(np.where(column, np.nan, values))
        others = given.take(rng.permutation(len(values)))
        draws = [np.where(column, other, own) for other, own in zip(others.draws, given.draws, strict=True)]
        yield "shuffled", str(name), Imputed(np.where(column, others.values, given.values), draws, given.nominal)
