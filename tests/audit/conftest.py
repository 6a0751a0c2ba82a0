from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def cohort(rng):
    """600 different patients, nothing to ask about, and the outcome in `y`."""
    n = 600
    age = np.rint(rng.normal(62, 9, n))
    return pd.DataFrame(
        {
            "age": age,
            "sbp": np.rint(rng.normal(135, 18, n)),
            "chol": np.rint(rng.normal(230, 40, n)),
            "bmi": rng.normal(27, 4, n).round(1),
            "sex": rng.choice(["F", "M"], n),
            "y": (rng.random(n) < expit((age - 70) / 10)).astype(int),
        }
    )


@pytest.fixture(scope="session")
def heart():
    return pd.read_csv(files("gapfit") / "data/cohorts/heart_uci_920.csv")
