"""The cardiac factorial study written the usual way, on scikit-learn and XGBoost.

It is the yardstick for both the study's numbers and its speed:

    python benchmarks/stock/factorial.py DATA --seeds 10 --jobs 2 --out records.csv

Each imputation is shared by the three learners, and cells run in parallel, so the
baseline is not a straw man. Needs scikit-learn, xgboost and pandas.
"""

import argparse
import itertools
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

COHORTS = {
    "uci": (
        "heart_failure_uci.csv",
        "DEATH_EVENT",
        ["time"],
        ["age", "creatinine_phosphokinase", "ejection_fraction", "platelets", "serum_creatinine", "serum_sodium"],
    ),
    "kaggle": ("heart_kaggle_918.csv", "HeartDisease", [], ["Age", "RestingBP", "Cholesterol", "MaxHR", "Oldpeak"]),
}
LEARNERS = {
    "xgboost": lambda: XGBClassifier(
        n_estimators=200, max_depth=3, learning_rate=0.1, subsample=0.8, colsample_bytree=0.8, random_state=0, n_jobs=1
    ),
    "logistic": lambda: LogisticRegression(max_iter=2000, random_state=42),
    "forest": lambda: RandomForestClassifier(400, max_depth=8, random_state=42),
}


def load(folder, cohort):
    name, outcome, leaks, masked = COHORTS[cohort]
    frame = pd.read_csv(folder / name).drop(columns=leaks)
    y = frame.pop(outcome).to_numpy()
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = frame[column].astype("category").cat.codes
    return frame.to_numpy(float), y, [frame.columns.get_loc(c) for c in masked]


def ampute(X, train, columns, mechanism, rate, seed):
    """Mask `columns`; the first of them is age, which drives MAR and stays observed there."""
    rng, out = np.random.default_rng(seed), X.copy()
    for j in columns[1:] if mechanism == "mar" else columns:
        if mechanism == "mcar":
            p = rate
        elif mechanism == "mar":
            older = X[:, columns[0]] > np.median(X[train, columns[0]])
            p = np.minimum(np.where(older, 1.8, 0.2) * rate * len(columns) / (len(columns) - 1), 0.95)
        else:
            high = min(2.706 * rate, 0.95)
            p = np.where(X[:, j] > np.quantile(X[train, j], 0.75), high, (rate - 0.25 * high) / 0.75)
        out[rng.random(len(X)) < p, j] = np.nan
    return out


def arms(A, B, y, seed):
    """Yield (strategy, learners, [(train X, train y, test X), ...]); members are averaged."""

    def member(imputer):
        return imputer.fit_transform(A), y, imputer.transform(B)

    trees = ["xgboost", "forest"]
    mean = member(SimpleImputer())
    draws = [member(IterativeImputer(sample_posterior=True, random_state=k)) for k in range(5)]
    boots = np.random.default_rng(seed).integers(len(y), size=(5, len(y)))
    yield "mean", LEARNERS, [mean]
    yield "median", LEARNERS, [member(SimpleImputer(strategy="median"))]
    yield "knn", LEARNERS, [member(KNNImputer())]
    yield "mice", LEARNERS, draws
    yield "missforest", LEARNERS, [member(IterativeImputer(RandomForestRegressor(30, random_state=0)))]
    yield "native", ["xgboost"], [(A, y, B)]
    yield "mice+single", trees, draws[:1]
    yield "mice+averaged", trees, [(np.mean([d[0] for d in draws], 0), y, np.mean([d[2] for d in draws], 0))]
    yield "mean+bagged", trees, [(mean[0][b], y[b], mean[2]) for b in boots]


def cell(folder, cohort, mechanism, rate, seed):
    warnings.simplefilter("ignore")
    X, y, columns = load(folder, cohort)
    train, test = train_test_split(np.arange(len(y)), test_size=0.25, stratify=y, random_state=seed)
    if mechanism == "none":
        plan = [("complete", LEARNERS, [(X[train], y[train], X[test])])]
    else:
        X = ampute(X, train, columns, mechanism, rate, seed)
        plan = arms(X[train], X[test], y[train], seed)
    records = []
    for strategy, learners, members in plan:
        for learner in learners:
            risk = np.mean([LEARNERS[learner]().fit(a, t).predict_proba(b)[:, 1] for a, t, b in members], 0)
            clipped = np.clip(risk, 1e-6, 1 - 1e-6)
            logit = np.log(clipped / (1 - clipped))[:, None]
            slope = LogisticRegression(C=1e6).fit(logit, y[test]).coef_[0, 0]
            records.append(
                {
                    "cohort": cohort,
                    "mechanism": mechanism,
                    "rate": rate,
                    "seed": seed,
                    "strategy": strategy,
                    "learner": learner,
                    "auroc": roc_auc_score(y[test], risk),
                    "brier": brier_score_loss(y[test], risk),
                    "slope": slope,
                }
            )
    return records


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds the two cohorts' files")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", default="records.csv")
    args = parser.parse_args()
    conditions = [("none", 0.0), *itertools.product(["mcar", "mar", "mnar"], [0.1, 0.3, 0.5])]
    start = time.perf_counter()
    cells = Parallel(args.jobs)(
        delayed(cell)(args.folder, cohort, *condition, seed)
        for seed in range(args.seeds)
        for cohort in COHORTS
        for condition in conditions
    )
    table = pd.DataFrame(itertools.chain(*cells))
    table.round(5).to_csv(args.out, index=False)
    print(table.groupby(["cohort", "learner", "strategy"])[["auroc", "brier", "slope"]].mean().round(3).to_string())
    print(f"{len(table)} records in {time.perf_counter() - start:.0f} s on {args.jobs} workers")
