"""Real cohorts. docs/benchmarks.md says where to get the files."""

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
