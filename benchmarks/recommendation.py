"""The model that `compare` recommends beside three usual ones, on patients that none of them saw.

python -m benchmarks recommendation DATA RESULTS [--only heart,pbc] [--splits N]

Each cohort and split leaves a file in the folder RESULTS, so the same command resumes. docs/recommendation.md
has the method. Nothing here scores with gapfit. The baselines need scikit-survival.
"""

import argparse
import json
import time
import warnings
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import gapfit
from benchmarks.recommendation_baselines import BASELINES
from benchmarks.recommendation_cohorts import COHORTS

FIRST_SEED = 1000
TRAINING_SHARE, MOST_TRAINING_ROWS = 0.75, 1000
RESAMPLES = 100
TOLERANCE = 0.01
"""How far, beyond two standard errors, the recommendation may trail a cohort's best baseline."""


def split(cohort, seed):
    rows = np.arange(len(cohort.status))
    size = min(round(TRAINING_SHARE * len(rows)), MOST_TRAINING_ROWS)
    return train_test_split(rows, train_size=size, stratify=cohort.has_event, random_state=seed)


def censoring_weights(cohort):
    """One over the chance of being still followed when the state at the horizon became known; 0 if it never did."""
    if cohort.time is None:
        return np.ones(len(cohort.status))
    from sksurv.nonparametric import kaplan_meier_estimator

    times, followed = kaplan_meier_estimator(cohort.status > 0, cohort.time, reverse=True)
    past = cohort.time > cohort.horizon
    place = np.where(past, times.searchsorted(cohort.horizon, "right"), times.searchsorted(cohort.time))
    return (past | (cohort.status > 0)) / np.append(1, followed)[place]


def scaled_brier(event, risk, weight):
    rate = np.average(event, weights=weight)
    return 1 - np.average((risk - event) ** 2, weights=weight) / (rate * (1 - rate))


def auroc(event, risk, weight):
    return roc_auc_score(event, risk, sample_weight=weight)


def compare(train, seed):
    """With its defaults. The columns were vetted beforehand, so the audit's questions are answered with "keep"."""
    frame, options = train.predictors.assign(status=train.status), {}
    if train.time is not None:
        frame, options = frame.assign(time=train.time), {"time": "time", "horizon": train.horizon}
    # The refits for the report's stress and stability sections come after the choice, and change nothing here.
    with patch("gapfit.api.engine.plan_second_stage", return_value=[]):
        return gapfit.compare(frame, "status", event=1, keep_all=True, seed=seed, jobs=1, **options)


def run_split(cohort, seed):
    seen, unseen = split(cohort, seed)
    train, test, weight = cohort.take(seen), cohort.take(unseen), censoring_weights(cohort)[unseen]
    start = time.process_time()
    result = compare(train, seed)
    row = {"seconds": time.process_time() - start, "train": len(seen), "test": len(unseen)}
    row |= {name: getattr(result.verdict, name) for name in ("strategy", "learner", "useful")}
    for name, fit in BASELINES.items():
        row[name] = scaled_brier(test.has_event, fit(train, test.predictors, seed), weight)

    risk, reported = result.model.predict_risk(test.predictors), result.performance.set_index("metric")
    copies = np.random.default_rng(seed).exponential(size=(RESAMPLES, len(unseen)))
    for metric in (scaled_brier, auroc):
        name = metric.__name__
        row[name] = metric(test.has_event, risk, weight)
        row[f"{name}_se"] = np.std([metric(test.has_event, risk, weight * each) for each in copies], ddof=1)
        row |= {f"{name}_{part}": reported.loc[name, part] for part in ("estimate", "low", "high")}
    return row


def corrected_se(values, rows):
    """Of a mean over overlapping splits (Nadeau and Bengio 2003)."""
    return values.std() * np.sqrt(1 / len(rows) + (rows["test"] / rows["train"]).mean())


def accuracy(rows):
    found = {"splits": len(rows), "gapfit": rows["scaled_brier"].mean()}
    for name in BASELINES:
        gain = rows["scaled_brier"] - rows[name]
        found |= {name: rows[name].mean(), f"over {name}": gain.mean(), f"se {name}": corrected_se(gain, rows)}
    best = max(BASELINES, key=found.get)
    return pd.Series(found | {"slack": found[f"over {best}"] + TOLERANCE + 2 * found[f"se {best}"]})


def agreement(rows, metric):
    """How the intervals that `compare` reported stand to the test rows' scores.

    Those scores have a sampling error of their own, independent of the training rows'. So a split agrees if its gap
    is within the root sum of squares of the interval's arm and 1.96 of the test rows' standard errors.
    """
    outer, estimate, low, high = (rows[metric + part] for part in ("", "_estimate", "_low", "_high"))
    arm = np.where(outer > estimate, high - estimate, estimate - low)
    return pd.Series(
        {
            "reported": estimate.mean(),
            "outer": outer.mean(),
            "bias": (estimate - outer).mean(),
            "half width": (high - low).mean() / 2,
            "covers outer mean": ((low <= outer.mean()) & (outer.mean() <= high)).mean(),
            "agrees with split": ((outer - estimate).abs() <= np.hypot(arm, 1.96 * rows[f"{metric}_se"])).mean(),
        }
    )


def report(results):
    cohorts = results.groupby("cohort", sort=False)
    tables = {"Scaled Brier score. Slack under zero misses the target.": cohorts.apply(accuracy)}
    tables |= {f"Intervals for {name}": cohorts.apply(agreement, name) for name in ("scaled_brier", "auroc")}
    for title, table in tables.items():
        table.loc["mean"] = table.mean()
        if "slack" in table:
            errors = [f"se {name}" for name in BASELINES]
            table.loc["mean", errors] = np.sqrt((table[errors][:-1] ** 2).sum()) / len(cohorts)
        print(f"{title}\n{table.round(4).to_string()}\n")
    for name, rows in cohorts:
        chosen = Counter(rows["strategy"] + " " + rows["learner"]).most_common()
        print(f"{name}: {rows['seconds'].mean():.0f} CPU s, useful in {rows['useful'].sum()}; chose {chosen}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--only", default=",".join(COHORTS))
    parser.add_argument("--splits", type=int, default=20)
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    cohorts, rows = {name: COHORTS[name](arguments.data) for name in arguments.only.split(",")}, []
    for seed in range(FIRST_SEED, FIRST_SEED + arguments.splits):
        for name, cohort in cohorts.items():
            if not (path := arguments.results / f"{name}-{seed}.json").exists():
                path.write_text(json.dumps(run_split(cohort, seed)))
            rows.append({"cohort": name} | json.loads(path.read_text()))
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
