"""Simulated cohorts whose true risk is known."""

import numpy as np
import pandas as pd
from scipy.special import expit


def cohort(rows, seed=0, gaps=0.15, signal=1.0):
    """Predictors of every kind with gaps at random, the outcome, and each patient's true risk."""
    rng = np.random.default_rng(seed)
    frailty = rng.normal(size=rows)

    def around(weight):
        return weight * frailty + np.sqrt(1 - weight**2) * rng.normal(size=rows)

    age, pressure, inflammation, protein, smoking, spread = (around(w) for w in (0.7, 0.6, 0.7, -0.7, 0.5, 0.8))
    frame = pd.DataFrame(
        {
            "age": np.rint(62 + 10 * age),
            "sbp": np.round(135 + 18 * pressure, 1),
            "crp": np.round(np.exp(2 + 1.1 * inflammation), 2),
            "albumin": np.round(3.8 + 0.45 * protein, 2),
            "smoker": np.where(smoking > 0.4, "yes", "no"),
            "ward": np.select([spread < -0.5, spread < 0.6], ["day", "general"], "acute"),
        }
    )
    risk = expit(-0.9 + signal * (0.55 * age + 0.5 * inflammation - 0.3 * protein + 0.5 * (smoking > 0.4)))
    died = (rng.random(rows) < risk).astype(int)
    return frame.mask(rng.random(frame.shape) < gaps), died, risk


def table(rows, **options):
    """The same as one frame, with the outcome `died`."""
    frame, died, _ = cohort(rows, **options)
    return frame.assign(died=died)


def as_matrix(frame):
    from gapfit.data.schema import Schema

    schema = Schema.learn(frame)
    return schema.encode(frame).values, schema.layout
