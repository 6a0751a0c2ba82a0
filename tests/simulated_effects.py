"""Simulations in which a pooled coefficient has a known truth."""

import numpy as np
import pandas as pd
from scipy.special import expit

from gapfit import complete
from gapfit.data.outcome import Binary, Timed
from gapfit.data.schema import Schema
from gapfit.inference.imputation import Completion, proper_imputer
from gapfit.stats.rubin import rubin


def linear_validity(method, replicates=300, with_outcome=True):
    """Bias and coverage of the slope of x in the design of the oracle's `mi_validity`."""

    def draws(values, y, seed):
        columns = Schema.learn(pd.DataFrame(values)).columns
        outcomes = y[:, None][:, : int(with_outcome)]
        return map(
            Completion.of(proper_imputer(method), values, columns, outcomes, np.arange(200), seed).draw, range(5)
        )

    return _validity(draws, replicates)


def table_validity(method, replicates=300, noise=0):
    """The same for the tables of `gapfit impute -m 5`, beside `noise` unrelated columns."""

    def draws(values, y, seed):
        frame = pd.DataFrame(np.column_stack([values, y, np.random.default_rng([seed, 1]).normal(size=(200, noise))]))
        # With one incomplete column, further sweeps only draw again.
        return [draw.to_numpy() for draw in complete(frame.round(2), method, m=5, sweeps=1, seed=seed).draws]

    return _validity(draws, replicates)


def _validity(draws, replicates):
    found = []
    for replicate in range(replicates):
        rng = np.random.default_rng(replicate)
        z = rng.normal(size=200)
        x = 0.5 * z + rng.normal(scale=np.sqrt(0.75), size=200)
        y = 1 + 0.5 * x + 0.5 * z + rng.normal(size=200)
        values = np.column_stack([np.where(rng.random(200) < expit(y - 1.7), np.nan, x), z])
        slopes, variances = [], []
        for draw in draws(values, y, replicate):
            design = np.column_stack([draw[:, :2], np.ones(200)])
            coefficients, (squares,), *_ = np.linalg.lstsq(design, y)
            slopes.append(coefficients[:1])
            variances.append(squares / 197 * np.linalg.inv(design.T @ design)[0, :1])
        found.append(np.ravel([slopes, variances]).reshape(2, -1))
    pooled = rubin(*np.transpose(found, (1, 2, 0)), 197)
    return pooled["estimate"].mean() - 0.5, ((pooled["low"] < 0.5) & (pooled["high"] > 0.5)).mean()


def cohort_with_truth(rows, seed, shape="normal", timed=False, noise=0):
    """Predictors with gaps in x that depend on the outcome and on z, the outcome, and the full x.

    The log ratios of x and z are both 0.5. `noise` adds that many unrelated columns.
    """
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    latent = 0.5 * z + rng.normal(scale=np.sqrt(0.75), size=rows)
    x = {
        "normal": latent,
        "skewed": (np.exp(0.7 * latent) - 1.278) / 1.016,
        "count": np.digitize(latent, [0.2, 0.8, 1.4]).astype(float),
        "flag": (latent > 0.3).astype(float),
    }[shape]
    score = 0.5 * x + 0.5 * z
    if timed:
        times = rng.exponential(np.column_stack([np.full(rows, 1.5), np.exp(-score), 3 * np.exp(0.5 * x)]))
        outcome = Timed(times.min(axis=1), times.argmin(axis=1), np.inf)
    else:
        outcome = Binary(rng.random(rows) < expit(score - 0.5))
    hidden = rng.random(rows) < expit(-1 + 1.2 * outcome.cases + 0.7 * z * outcome.cases)
    others = {f"noise{j}": rng.normal(size=rows) for j in range(noise)}
    return pd.DataFrame({"x": np.where(hidden, np.nan, x), "z": z, **others}), outcome, x


STRONG = {"x": 1.0, "z": 0.5, "ward=b": 0.7, "ward=c": -0.5}


def strong_hazards(rows, seed, helped=False):
    """Predictors and follow-up whose log hazard ratios are `STRONG`. About 40% of x and of ward are missing.

    Dropping out depends on x. If `helped`, there are auxiliary columns, one of which follows from the outcome.
    """
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    x = 0.5 * z + rng.normal(scale=np.sqrt(0.75), size=rows)
    ward = np.digitize(0.5 * x + rng.normal(size=rows), [-0.5, 0.6])
    score = x + 0.5 * z + np.array([0, 0.7, -0.5])[ward]
    times = rng.exponential(np.column_stack([2 * np.exp(-0.7 * x), np.exp(-score)]))
    outcome = Timed(times.min(axis=1), times.argmin(axis=1), np.inf)
    hidden = rng.random((2, rows)) < expit(-1 + (1.2 + 0.5 * z) * outcome.cases)
    wards = pd.Series(np.array(["a", "b", "c"])[ward]).mask(hidden[1])
    predictors = pd.DataFrame({"x": np.where(hidden[0], np.nan, x), "z": z, "ward": wards})
    if helped:
        predictors["proxy"] = x + rng.normal(size=rows)
        predictors["later"] = outcome.cases + 0.3 * x + 0.3 * rng.normal(size=rows)
    return predictors, outcome
