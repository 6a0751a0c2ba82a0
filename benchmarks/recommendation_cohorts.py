"""The cohorts of recommendation.py, each reduced to its outcome and to what is known at baseline."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyreadstat


@dataclass(frozen=True)
class Cohort:
    """`status` is 1 for the event and 0 for none. With a `time`, 0 is censoring and 2 is a competing event."""

    predictors: pd.DataFrame
    status: np.ndarray
    time: np.ndarray | None = None
    horizon: float | None = None

    def take(self, rows):
        time = None if self.time is None else self.time[rows]
        return Cohort(self.predictors.iloc[rows].reset_index(drop=True), self.status[rows], time, self.horizon)

    @property
    def has_event(self):
        """By the horizon, if there is one."""
        return (self.status == 1) & (self.time is None or self.time <= self.horizon)


def heart(folder):
    frame = pd.read_csv(folder / "heart_uci_920.csv").replace({"chol": 0, "trestbps": 0}, np.nan)
    frame = frame.astype({"fbs": float, "exang": float})
    return Cohort(frame.drop(columns=["id", "dataset", "num"]), (frame["num"] > 0).to_numpy(int))


def framingham(folder):
    frame = pd.read_csv(folder / "framingham.csv")
    return Cohort(frame.drop(columns="TenYearCHD"), frame["TenYearCHD"].to_numpy())


def pancreatitis(folder):
    frame = pyreadstat.read_dta(folder / "formats/indo_rct_pep.dta")[0]
    later = ["subject", "outcome", "gibleed", "mspep"]
    return Cohort(frame.drop(columns=later), (frame["outcome"] == 1).to_numpy(int))


def meningitis(folder):
    """Without the Gram smear, the cultures and the second lumbar puncture, which settle the diagnosis."""
    frame = pyreadstat.read_dta(folder / "formats/abm.dta")[0].astype(float).dropna(subset="abm")
    columns = ["month", "age", "race", "sex", "priorrx", "wbc", "pmn", "bands", "bloodgl"]
    columns += ["gl", "pr", "reds", "whites", "polys", "lymphs", "monos", "others"]
    return Cohort(frame[columns], frame["abm"].to_numpy(int))


def electric(folder):
    frame = pyreadstat.read_sav(folder / "formats/electric.sav")[0]
    later = ["CASEID", "FIRSTCHD", "DAYOFWK", "VITAL10", "CHD"]
    return Cohort(frame.drop(columns=later), frame["CHD"].to_numpy(int))


def pbc(folder):
    frame = pd.read_csv(folder / "pbc.csv")
    status = frame["status"].map({0: 0, 2: 1, 1: 2}).to_numpy()
    return Cohort(frame.drop(columns=["id", "time", "status"]), status, frame["time"].to_numpy(float), 1825)


def heart_failure(folder):
    frame = pd.read_csv(folder / "heart_failure_uci.csv")
    status, time = frame.pop("DEATH_EVENT").to_numpy(), frame.pop("time").to_numpy(float)
    return Cohort(frame, status, time, 180)


def support2(folder):
    """The 4,312 patients of the first phase. In the published file, the others' physiology is in the wrong rows."""
    frame = pd.read_csv(folder / "support2.csv", skipinitialspace=True)
    frame = frame[frame[["bun", "glucose", "urine"]].isna().all(axis=1)]
    columns = ["age", "sex", "dzgroup", "num.co", "edu", "income", "scoma", "race", "hday", "diabetes", "dementia"]
    columns += ["ca", "adlp", "adls", "meanbp", "wblc", "hrt", "resp", "temp", "pafi", "alb", "bili", "crea", "sod"]
    columns += ["ph"]
    return Cohort(frame[columns], frame["death"].to_numpy(), frame["d.time"].to_numpy(float), 180)


COHORTS = {
    load.__name__: load
    for load in (heart, framingham, pancreatitis, meningitis, electric, pbc, heart_failure, support2)
}
