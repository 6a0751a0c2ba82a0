"""Cohorts generated from a seed, whose hidden values and true risks are known."""

from dataclasses import dataclass, replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

NEW_ROWS, HORIZON = 1000, 365
LEVELS = np.array(["north", "east", "south", "west", "centre"])
SHAPES = {
    "num": ["normal", "skewed", "normal", "curved", "skewed", "count", "normal", "skewed", "normal", "flag"],
    "cat": ["normal", "flag", "levels", "flag", "levels", "skewed", "flag", "levels", "flag", "levels"],
}


@dataclass(frozen=True)
class Table:
    """A cohort's size, its kind (`num`, mostly numbers, or `cat`, mostly categories) and its percentage of gaps."""

    rows: int
    columns: int
    kind: str
    missing: int
    seed: int = 0

    def __str__(self):
        return f"{self.rows}x{self.columns}-{self.kind}-{self.missing}"

    @property
    def warm_up(self):
        return replace(self, rows=150, columns=6, kind="cat", missing=5)


SMALL = Table(300, 12, "num", 50), Table(500, 50, "cat", 5), Table(600, 30, "num", 50)
LARGE = Table(12_000, 8, "cat", 50), Table(4_000, 50, "num", 5)
TABLES = SMALL + LARGE
HUGE = Table(150_000, 14, "num", 5)
"""For operations that are quick enough."""


@cache
def generate(table):
    """The cohort, with `new` patients from the same population.

    `full` is the predictors and `given` the same with gaps. `died` has the true `risk`. `time` and `status` (1 for
    the event, 0 for censoring) have the true `risk_by_horizon`; in `cause`, some censorings are competing events.
    """
    rng = np.random.default_rng([table.seed, table.rows, table.columns, table.missing])
    rows, columns = table.rows + NEW_ROWS, table.columns
    factors = rng.normal(size=(rows, 2 + columns // 10))
    loadings = rng.normal(size=(factors.shape[1], columns))
    shared = rng.uniform(0.4, 0.8, columns)
    latent = factors @ (loadings / np.linalg.norm(loadings, axis=0)) * np.sqrt(shared)
    latent += rng.normal(size=latent.shape) * np.sqrt(1 - shared)
    shapes = np.resize(SHAPES[table.kind], columns)
    full = pd.DataFrame({f"x{j}": _measured(latent[:, j], shape, rng) for j, shape in enumerate(shapes)})

    score = latent @ (rng.normal(size=columns) * 0.85 ** np.arange(columns))
    score = 1.1 * score / score.std() + 0.35 * latent[:, 0] * np.sign(latent[:, 1]) + 0.4 * np.abs(latent[:, 2])
    hazard = np.exp(0.7 * score - 1.5) / HORIZON
    event, lost = rng.exponential(1 / hazard), rng.exponential(3 * HORIZON * np.exp(0.2 * latent[:, 0]))
    # Gaps are commoner where the first column, which has none, is high.
    rate = table.missing / 100 * columns / (columns - 1)
    gaps = (rng.random(latent.shape) < rate * (0.6 + 0.8 * ndtr(latent[:, :1]))) & (np.arange(columns) > 0)
    parts = {
        "full": full,
        "given": full.mask(gaps),
        "risk": expit(score - 1.5),
        "died": rng.random(rows) < expit(score - 1.5),
        "risk_by_horizon": -np.expm1(-hazard * HORIZON),
        "time": np.ceil(np.minimum(event, lost)),
        "status": (event < lost).astype(int),
        "cause": np.where(event < lost, 1, 2 * (rng.random(rows) < 0.3)),
    }
    new = SimpleNamespace(**{name: part[table.rows :] for name, part in parts.items()})
    return SimpleNamespace(**{name: part[: table.rows] for name, part in parts.items()}, new=new)


def _measured(latent, shape, rng):
    match shape:
        case "normal":
            return (rng.uniform(60, 140) + rng.uniform(5, 12) * latent).round(1)
        case "skewed":
            return np.exp(rng.uniform(1, 4) + rng.uniform(0.4, 0.9) * latent).round(2)
        case "curved":
            return (20 + 2 * latent + 3 * latent**2).round(1)
        case "count":
            return rng.poisson(np.exp(1.5 + 0.5 * latent)).astype(float)
        case "flag":
            return np.where(latent > rng.uniform(-0.3, 1), "yes", "no")
    shares = rng.dirichlet(np.full(rng.integers(3, 6), 8))
    return rng.permutation(LEVELS)[np.searchsorted(shares.cumsum()[:-1], ndtr(latent))]
