"""Whole studies on real cohorts, on two cores. docs/benchmarks.md names the files that `--data` must hold."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from benchmarks.commands import AUROC, LEARNERS, MEAN_AUROC
from benchmarks.contest import Contest
from benchmarks.sides import Command, new_folder
from gapfit.data.bundled import HEART

SUPPORT_LATER = "death,d.time,slos,sfdm2,charges,totcst,totmcst,avtisst,dnr,dnrday,surv2m,surv6m,prg2m,prg6m,sps,aps"
FACTORIAL = "run factorial --data data/heart_failure_uci.csv --data data/heart_kaggle_918.csv"


@dataclass(frozen=True)
class Real:
    name: str
    seed: int = 0
    folder: Path = Path()

    def __str__(self):
        return self.name

    @property
    def warm_up(self):
        return self


@cache
def cohorts(case):
    """`data` leads to the real cohorts, and cohort.csv is the demo's, as the stock script reads it."""
    folder, heart = new_folder(), pd.read_csv(HEART).replace({"chol": {0: np.nan}, "trestbps": {0: np.nan}})
    (folder / "data").symlink_to(case.folder.resolve())
    predictors = heart.drop(columns=["id", "dataset", "num"])
    predictors.assign(died=(heart["num"] > 0).astype(int)).to_csv(folder / "cohort.csv", index=False)
    return SimpleNamespace(folder=folder)


def study(name, cohort, words, score=AUROC, baseline=None):
    answer = "records.csv" if score is MEAN_AUROC else "tables/performance.csv"
    ours = Command(f"-m gapfit {words} --out {name}", f"{name}/{answer}", whole=True)
    return Contest(name, cohorts, ours, baseline or {}, score, [Real(cohort)])


STOCK_DEMO = f"{{stock}}/commands.py compare mean,mean+indicator,mean+bagged,mice,missforest {LEARNERS} 1 2"
STOCK_FACTORIAL = "{stock}/factorial.py data --seeds 1 --jobs 2"

CONTESTS = [
    study(
        "demo",
        "heart",
        "demo",
        baseline={"stock libraries, one repeat x 3": Command(STOCK_DEMO, "answer.csv", whole=True, times=3)},
    ),
    study("framingham", "framingham", "compare data/framingham.csv --outcome TenYearCHD --jobs 2"),
    study(
        "support2",
        "support2",
        f"compare data/support2.csv --outcome hospdead --drop {SUPPORT_LATER} --missing meanbp=0,hrt=0,resp=0 --jobs 2",
    ),
    study(
        "factorial",
        "two-hearts",
        f"{FACTORIAL} --jobs 2",
        MEAN_AUROC,
        {"stock libraries, one seed x 10": Command(STOCK_FACTORIAL, "records.csv", whole=True, times=10)},
    ),
    study("factorial-one-worker", "two-hearts", f"{FACTORIAL} --jobs 1", MEAN_AUROC),
]
