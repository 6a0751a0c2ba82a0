"""Small real studies, and copies of them whose scores are replaced by ones of known truth."""

import copy

import numpy as np
import pandas as pd
from scipy.special import expit

import gapfit
from gapfit.analysis.simulation.catalogue import analyse_simulation

QUICK = {"imputer": {"mice": {"m": 2, "sweeps": 3}}, "learner": {"forest": {"trees": 10}, "xgboost": {"rounds": 8}}}
GAPS = {"mechanisms": ["mcar", "mnar"], "rates": [0.2, 0.4]}


def cohort(seed=0, rows=120):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    return frame.assign(died=(rng.random(rows) < expit(1.5 * frame["a"] - frame["b"] - 0.4)).astype(int))


def run(arms, cohorts=("one",), repeats=3, data=None, out=None, **study):
    """`cohorts` are names, or whole entries."""
    entries = [{"name": each} if isinstance(each, str) else each for each in cohorts]
    entries = [{"outcome": "died", "keep_all": True} | entry for entry in entries]
    splits = {"method": "holdout", "repeats": repeats, "test_share": 0.3} | study.pop("splits", {})
    data = data or [cohort(seed) for seed in range(len({entry["name"] for entry in entries}))]
    return gapfit.run({"splits": splits, "cohorts": entries, "arms": arms, **QUICK, **study}, data, jobs=1, out=out)


def planted(result, analysis=None, **columns):
    """The analysis of the study with other scores, given as for `DataFrame.assign`, or other analysis settings."""
    stored = copy.copy(result.stored)
    stored.records = stored.records.assign(**columns)
    settings = stored.study.analysis.model_copy(update=analysis or {})
    stored.study = stored.study.model_copy(update={"analysis": settings})
    return analyse_simulation(stored)


def rows(table, **wanted):
    return table[np.logical_and.reduce([table[key] == value for key, value in wanted.items()])]


def one(table, **wanted):
    (found,) = rows(table, **wanted).to_dict("records")
    return found


def said(analysis, topic):
    return " ".join(finding.text for finding in analysis.findings if finding.topic == topic)


def every_arm(out=None, name="one", leak="days"):
    """Two cohorts under the main design and each kind of side arm."""
    frame = cohort()
    frame[leak] = (np.random.default_rng(5).normal(size=len(frame)) - 3 * frame["died"]).round(3)
    both = {"strategies": ["mean", "median", "mice"], "learners": ["logistic", "xgboost"]}
    single = {"mechanisms": ["mcar"], "rates": [0.2], "strategies": ["mice"], "learners": ["logistic"]}
    arms = {
        "leak": {"learners": ["logistic"], "reference": True, "leaks": True},
        "main": GAPS | both | {"strategies": [*both["strategies"], "native"], "reference": True},
        "controls": GAPS | {"strategies": ["mice+single", "mice+averaged", "mean+bagged"], "learners": ["logistic"]},
        "flags": GAPS | {"strategies": ["mean+indicator"], "learners": ["logistic"]},
        "dropping": single | {"strategies": ["complete-case"], "rates": [0.2, 0.8]},
        "together": GAPS | both | {"mechanisms": ["correlated"], "rates": [0.4], "learners": ["logistic"]},
        "draws": single | {"imputer": {"mice": {"m": [2, 4]}}},
        "sweeps": single | {"probes": ["traces"]},
        "repair": {"learners": ["logistic"], "reference": True, "repair": {"calibration": ["none", "platt"]}},
        "explained": GAPS | both | {"learners": ["xgboost"], "reference": True, "probes": ["shap"]},
    }
    cohorts = [{"name": name, "leaks": [leak]}, "two"]
    return run(arms, cohorts, data=[frame, cohort(1)], out=out, name=name)


def censored(out=None):
    """One table under two events, each of which competes with the other."""
    rng, frame = np.random.default_rng(1), cohort(rows=240).drop(columns="died")
    times = rng.exponential(size=(3, 240)) * np.exp([np.full(240, 0.5), -frame["a"], 0.5 - frame["b"]])
    frame = frame.assign(
        time=times.min(axis=0).round(4), status=times.argmin(axis=0), grade=rng.choice(["x", "y"], 240)
    )
    frame["rare"] = rng.normal(size=240).round(3) + np.where(rng.random(240) < 0.7, np.nan, 0)
    entry = {"name": "ward", "outcome": "status", "time": "time", "horizon": 0.5}
    arm = {"mechanisms": ["mcar"], "rates": [0, 0.3], "strategies": ["mean", "mia", "mice"], "probes": ["timings"]}
    return run(
        {"main": arm | {"learners": ["cox", "xgboost"]}},
        [entry | {"event": [1]}, entry | {"event": [2]}],
        4,
        [frame],
        out,
        analysis={"metric": "scaled_brier", "baseline": "mean"},
        screen={"missing_limit": 0.5, "outlier_sd": 2.5},
        select={"features": [4]},
        competing="censor",
        pool_by="median",
    )
