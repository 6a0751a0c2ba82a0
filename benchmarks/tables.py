"""The benchmarks' tables. docs/benchmarks.md says where to get the files."""

import numpy as np
import pandas as pd

SUPPORT_PREDICTORS = [
    *["age", "sex", "dzgroup", "dzclass", "num.co", "edu", "income", "scoma", "race", "hday", "diabetes", "dementia"],
    *["ca", "meanbp", "wblc", "hrt", "resp", "temp", "pafi", "alb", "bili", "crea", "sod", "ph", "glucose", "bun"],
    "urine",
]


def small(folder):
    """918 x 11 with no gaps, and its outcome."""
    frame = pd.read_csv(folder / "heart_kaggle_918.csv")
    return frame.drop(columns="HeartDisease"), frame["HeartDisease"].to_numpy()


def large(folder):
    """9,105 x 27 with its real gaps, and death in hospital."""
    frame = pd.read_csv(folder / "support2.csv").reset_index(drop=True)
    return frame[SUPPORT_PREDICTORS], frame["hospdead"].to_numpy()


def framingham(folder):
    frame = pd.read_csv(folder / "framingham.csv")
    return frame.drop(columns="TenYearCHD"), frame["TenYearCHD"].to_numpy()


def with_hidden_cells(folder):
    """Each table's truth and what an imputer sees.

    The small one loses 20% of its cells. The large one loses 3% in the columns that already have many gaps, so
    that accuracy can be measured without giving the peers more columns to model.
    """
    rng = np.random.default_rng(0)
    first, second = small(folder)[0], large(folder)[0]
    gappy = (second.isna().mean() > 0.001).to_numpy()
    return {
        "small": (first, first.mask(rng.random(first.shape) < 0.2)),
        "large": (second, second.mask((rng.random(second.shape) < 0.03) & gappy)),
    }


def as_numbers(frame):
    """Categories as codes, for peers that take numbers only."""
    text = frame.select_dtypes(exclude="number")
    return frame.assign(
        **{name: cells.astype("category").cat.codes.where(cells.notna()) for name, cells in text.items()}
    )
