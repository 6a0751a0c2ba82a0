"""The public tables that imputers are compared on, and the cells hidden in them."""

import io
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import datasets

RATE = 0.2
MOST_ROWS = 600

# Settings of `auto` were chosen on the first group only.
DEVELOPMENT = ["heart-918", "pbc", "wisconsin", "birthwt", "indomethacin", "heart-1025", "sas-heart", "titanic"]
CONFIRMATION = ["framingham", "support", "diabetes", "colon", "boys", "biopsy", "trace", "mammography"]


def load(name, data):
    """A table with categories as text, cut to a size that the peers can afford. Its own gaps stay."""

    def from_r(package, table, expression="d"):
        code = f"data({table}, package='{package}'); d <- get('{name_in_r}'); write.csv({expression}, row.names=FALSE)"
        return pd.read_csv(io.BytesIO(subprocess.run(["Rscript", "-e", code], capture_output=True, check=True).stdout))

    name_in_r = {"titanic": "Titanic", "trace": "TRACE", "mammography": "mammoexp"}.get(name, name)
    data = Path(data)
    support = "age sex dzclass num.co edu income scoma race diabetes ca meanbp wblc hrt resp temp alb bili crea"
    readers = {
        "heart-918": lambda: pd.read_csv(data / "heart_kaggle_918.csv"),
        "heart-1025": lambda: pd.read_csv(data / "heart_kaggle_1025.csv"),
        "pbc": lambda: pd.read_csv(data / "pbc.csv").drop(columns="id"),
        "framingham": lambda: pd.read_csv(data / "framingham.csv"),
        "support": lambda: pd.read_csv(data / "support2.csv", skipinitialspace=True)[support.split()],
        "indomethacin": lambda: pd.read_stata(data / "formats/indo_rct_pep.dta").select_dtypes(exclude="datetime"),
        "sas-heart": lambda: pd.read_sas(data / "formats/heart.sas7bdat", encoding="latin1").replace("", np.nan),
        "wisconsin": lambda: datasets.load_breast_cancer(as_frame=True).data.iloc[::2],
        "diabetes": lambda: datasets.load_diabetes(as_frame=True, scaled=False).frame,
        "birthwt": lambda: from_r("MASS", "birthwt", "transform(d, race=letters[race])"),
        "biopsy": lambda: from_r("MASS", "biopsy", "d[-1]"),
        "titanic": lambda: from_r("datasets", "Titanic", "as.data.frame(d)[rep(1:32, d), 1:4]"),
        "colon": lambda: from_r("survival", "cancer", "subset(d, etype == 2, -c(id, study, etype))"),
        "boys": lambda: from_r("mice", "boys"),
        "trace": lambda: from_r("timereg", "TRACE", "transform(d[-1], status=letters[status + 1])"),
        "mammography": lambda: from_r("TH.data", "mammoexp"),
    }
    frame = readers[name]().drop(columns=["id", "patient_id"], errors="ignore")
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0).reset_index(drop=True)
    varied = frame.apply(lambda cells: cells.value_counts().iloc[1:].sum() >= 5)  # miceforest fails on a constant
    frame = frame.loc[:, varied & (frame.isna().mean() < 0.7)]
    text = frame.select_dtypes(exclude="number").columns
    frame[text] = frame[text].astype(object).map(lambda level: f"is {level}", na_action="ignore")
    return frame.astype({column: float for column in frame if column not in text}).set_axis(
        [f"x{j}" for j in range(frame.shape[1])], axis=1
    )


def hide(frame, mechanism, mask):
    """Which observed cells to hide. Under MAR a third of the columns stay whole, and one of them drives each other."""
    rng = np.random.default_rng([mask, mechanism == "mar"])
    chances = np.full(frame.shape, RATE)
    if mechanism == "mar":
        drivers = rng.choice(np.flatnonzero(frame.isna().mean() < 0.1), max(1, frame.shape[1] // 3), replace=False)
        for j in range(frame.shape[1]):
            ranks = frame.iloc[:, rng.choice(drivers)].rank().to_numpy(float)
            odds = expit(rng.choice([-1.5, 1.5]) * np.nan_to_num((ranks - np.nanmean(ranks)) / np.nanstd(ranks)) - 1.8)
            chances[:, j] = 0 if j in drivers else RATE * odds / odds.mean()
    return (rng.random(frame.shape) < chances) & frame.notna().to_numpy()


def score(truth, hidden, filled):
    """1 - error / the error of the mean or mode, averaged over columns. Numbers are clipped and rounded first."""
    scores = []
    for j, name in enumerate(truth):
        wanted, seen, guess = truth[name][hidden[:, j]], truth[name][~hidden[:, j]].dropna(), filled[name][hidden[:, j]]
        if seen.dtype == float:
            rounded = np.rint if (seen % 1 == 0).all() else np.asarray
            guesses = (rounded(np.clip(each, seen.min(), seen.max())) for each in (guess.to_numpy(float), seen.mean()))
            error, baseline = (np.square(wanted.to_numpy() - each).sum() for each in guesses)
        else:
            error, baseline = ((wanted != each).sum() for each in (guess, seen.mode()[0]))
        if baseline > 0:
            scores.append(1 - error / baseline)
    return float(np.mean(scores))
