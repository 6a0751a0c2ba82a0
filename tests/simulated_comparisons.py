"""Cross-validated comparisons of cheap candidates on cohorts whose truth is known.

Run this file to print the simulation table of docs/statistics.md.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri
from sklearn.model_selection import StratifiedKFold

from gapfit.analysis.comparison.assembly import analyse_comparison
from gapfit.data.outcome import Binary, Timed
from gapfit.metrics import censoring_weights, harrell_c, score, uno_c
from gapfit.study.held_out import Candidate, HeldOut

SIGNAL = np.array([3, 2, 2, 1, 1, 0, 0, 0]) / np.sqrt(19)
COLUMN_SETS = {
    "mean": [0, 1, 2, 3, 4, 5, 6, 7],
    "mean+indicator": [0, 1, 2, 5, 6],
    "mean+bagged": [0, 1, 3, 4, 7],
    "mice": [0, 2, 3, 4, 6],
    "missforest": [0, 1, 2, 4, 7],
}
PENALTIES = {"logistic": 5.0, "forest": 40.0, "xgboost": 0.1}
"""Real names stand for ridge regressions that differ in their columns and their penalty."""

CANDIDATES = [
    Candidate(strategy, learner, (i, j))
    for i, learner in enumerate(PENALTIES)
    for j, strategy in enumerate(COLUMN_SETS)
]


def draw_cohort(rng, rows, auroc, prevalence):
    """Two classes of normal predictors, set apart so that the best possible model has this AUROC."""
    event = rng.permutation(rows) < max(5, rng.binomial(rows, prevalence))
    shift = np.sqrt(2) * ndtri(auroc) * SIGNAL
    return rng.normal(size=(rows, len(SIGNAL))) + np.outer(event, shift), event


def follow(rng, event, censoring, competing=0.0, haste=1.0):
    """Times for events that are known by the horizon, 1. `censoring` is the chance of being lost before then.

    A share `competing` of the others has a competing event. `haste` multiplies each patient's rate of loss.
    """
    cause = np.where(event, 1, np.where(rng.random(len(event)) < competing, 2, 0))
    time = rng.random(len(event)) + (cause == 0)
    lost = rng.exponential(size=len(event)) / (-np.log1p(-censoring) * haste) if censoring else np.inf
    return Timed(np.minimum(time, lost), cause * (time <= lost), horizon=1.0)


def observe(rng, event, censoring=0.0, competing=0.0):
    return follow(rng, event, censoring, competing) if censoring else Binary(event)


def fit(strategy, learner, x, outcome):
    """The candidate's ridge logistic regression, weighted for censoring, as a function from rows to risks."""
    event, counts = outcome.cases, censoring_weights(outcome)
    columns = COLUMN_SETS[strategy]
    design = np.column_stack([np.ones(len(x)), x[:, columns]])
    ridge = np.diag([0.0] + [PENALTIES[learner]] * len(columns))
    weights = np.zeros(design.shape[1])
    for _ in range(6):
        risk = expit(design @ weights)
        curvature = (design.T * (counts * risk * (1 - risk))) @ design + ridge
        weights += np.linalg.solve(curvature, design.T @ (counts * (event - risk)) - ridge @ weights)
    return lambda new: expit(weights[0] + new[:, columns] @ weights[1:])


def cross_validate(x, outcome, repeats=1, candidates=CANDIDATES):
    risks = np.empty((len(candidates), repeats, len(x)))
    folds = np.empty((repeats, len(x)), dtype=int)
    for repeat in range(repeats):
        splits = StratifiedKFold(5, shuffle=True, random_state=repeat).split(x, outcome.strata)
        for fold, (train, test) in enumerate(splits):
            folds[repeat, test] = fold
            for index, candidate in enumerate(candidates):
                model = fit(candidate.strategy, candidate.learner, x[train], outcome.take(train))
                risks[index, repeat, test] = model(x[test])
    return HeldOut(list(candidates), risks, folds, outcome, np.arange(len(x)))


def simulate_comparison(rows=300, auroc=0.8, prevalence=0.3, repeats=1, seed=0, candidates=CANDIDATES, **follow_up):
    rng = np.random.default_rng(seed)
    x, event = draw_cohort(rng, rows, auroc, prevalence)
    return cross_validate(x, observe(rng, event, **follow_up), repeats, candidates)


def judge_analysis(runs, rows, auroc, prevalence, repeats=1, censoring=0.0, competing=0.0):
    """By metric, means over runs; the truth is the chosen candidate's, refitted, on 20,000 new patients."""
    tables = []
    for run in range(runs):
        rng = np.random.default_rng([run, rows, round(100 * auroc), round(100 * prevalence)])
        x, event = draw_cohort(rng, rows, auroc, prevalence)
        outcome = observe(rng, event, censoring, competing)
        analysis = analyse_comparison(cross_validate(x, outcome, repeats), seed=run)
        model = fit(analysis.verdict.strategy, analysis.verdict.learner, x, outcome)
        new_x, new_event = draw_cohort(rng, 20_000, auroc, prevalence)
        table = analysis.performance.set_index("metric")
        truth = score(Binary(new_event), model(new_x))
        if censoring:
            truth["uno_c"] = uno_c(follow(rng, new_event, 0, competing), model(new_x))
            truth["harrell_c"] = harrell_c(follow(rng, new_event, censoring, competing), model(new_x))
        table["truth"] = pd.Series(truth)
        table["covered"] = table["truth"].between(table["low"], table["high"])
        tables.append(table.assign(useful=analysis.verdict.useful))
    return pd.concat(tables).groupby("metric", sort=False).mean()


if __name__ == "__main__":
    binary = [(500, 0.5, 0.3, 3), (500, 0.7, 0.2, 3), (500, 0.7, 0.5, 1), (150, 0.75, 0.07, 1)]
    censored = [(500, 0.5, 0.3, 1, 0.75, 0), (500, 0.7, 0.3, 1, 0.4, 0.2), (500, 0.7, 0.3, 1, 0.75, 0)]
    for setting in binary + censored:
        labels = ["rows", "best AUROC", "event rate", "repeats", "censoring", "competing"]
        print("", dict(zip(labels, setting, strict=False)), sep="\n")
        print(judge_analysis(300 if setting in binary else 150, *setting).round(3).to_string(), flush=True)
