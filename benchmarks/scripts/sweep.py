"""The sweep of stacks at the paper's size, beside the same loop on stock scikit-learn.

    python -m benchmarks sweep [--jobs 2] [--sample 3] [--only recipe,peer,full]

recipe  runs `stacked-ensembles` from a simulated table of 247 patients, 40 features and two outcomes to its report.
peer    times a random sample of the stacks on both sides, on one core, and scales it to all 11,856. scikit-learn
        also fits each base learner once per fold and reuses its predictions. It is spared the imputation, the
        scoring and the report, which gapfit's total includes.
full    scales the same sample under the paper's tuning: 5 folds, 10 repeats, 10 settings.
"""

import argparse
import itertools
import os
import tempfile
import time

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from scipy.special import expit
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

import gapfit
from gapfit.data.outcome import Binary
from gapfit.data.schema import Layout
from gapfit.learn import Training
from gapfit.learn.layers import CrossFitted, log_odds
from gapfit.resample.search import Tuning

PATIENTS, FEATURES, TRAINING = 247, 40, 172
CELLS = 6
"""Two outcomes with three subsets of the features."""
SUBSETS = [subset for size in range(2, 9) for subset in itertools.combinations(range(8), size)]
NAMES = ["logistic", "naive-bayes", "forest", "sda", "pls", "knn", "svm", "mlp"]


def simulate(rows=PATIENTS, seed=0):
    rng = np.random.default_rng(seed)
    values = 0.8 * rng.normal(size=(rows, FEATURES)) + rng.normal(size=(rows, 4)).repeat(10, axis=1) * 0.6
    died = rng.random(rows) < expit(-1.3 + 0.5 * values[:, :12:2].sum(axis=1))
    cardiac = rng.random(rows) < expit(-0.9 + 0.4 * values[:, 8:24:4].sum(axis=1) + 0.4 * values[:, 0] ** 2)
    return values, died, cardiac


def run_recipe(jobs):
    values, died, cardiac = simulate()
    frame = pd.DataFrame(values.round(3)).add_prefix("x")
    gaps = (np.random.default_rng(1).random(frame.shape) < 0.15) & (np.arange(FEATURES) % 5 == 0)
    frame = frame.mask(gaps).assign(died=died, cardiac=cardiac)
    start, before = time.perf_counter(), sum(os.times()[:4])
    with tempfile.TemporaryDirectory() as folder:
        result = gapfit.run("stacked-ensembles", frame, outcome=["died", "cardiac"], jobs=jobs, out=folder)
    wall = time.perf_counter() - start
    # Workers' time is counted once they have ended.
    get_reusable_executor(reuse=True).shutdown()
    seconds = sum(os.times()[:4]) - before
    print(f"recipe: {len(result.tables['stacks']):,} stacks in {wall:.0f} s with {jobs} jobs, {seconds:.0f} CPU s")
    return seconds


class PLSClassifier(PLSRegression):
    def predict_proba(self, X):
        risk = expit(2 * self.predict(X).ravel() - 1)
        return np.column_stack([1 - risk, risk])


def stock_settings(width):
    """Three settings of each family, as near gapfit's as scikit-learn has them."""
    forests = gapfit.make_learner("forest").settings_to_try(3, width)
    return [
        [LogisticRegression(C=np.inf)],
        [GaussianNB(var_smoothing=each) for each in (1e-9, 1e-3, 0.1)],
        [RandomForestClassifier(300, min_samples_leaf=s["min_leaf"], max_features=s["mtry"]) for s in forests],
        [LinearDiscriminantAnalysis(solver="lsqr", shrinkage=each) for each in ("auto", 0.5, 1.0)],
        [PLSClassifier(each) for each in (2, 1, 3) if each <= width],
        [KNeighborsClassifier(each) for each in (27, 15, 51)],
        [CalibratedClassifierCV(SVC(C=each, class_weight="balanced")) for each in (0.5, 2.0, 0.125)],
        [MLPClassifier((each,), alpha=0.3, solver="lbfgs", max_iter=150) for each in (5, 2, 10)],
    ]


def stock_layer(candidates, X, y, new):
    """The held-out and the new rows' risks under the setting with the best kappa."""
    folds, held, kappas = list(StratifiedKFold(5).split(X, y)), np.empty((len(candidates), len(y))), []
    for risks, candidate in zip(held, candidates, strict=True):
        for seen, unseen in folds:
            risks[unseen] = clone(candidate).fit(X[seen], y[seen]).predict_proba(X[unseen])[:, 1]
        kappas.append(np.mean([cohen_kappa_score(y[unseen], risks[unseen] >= 0.5) for _, unseen in folds]))
    best = np.argmax(kappas)
    return held[best], clone(candidates[best]).fit(X, y).predict_proba(new)[:, 1]


def stock_sweep(X, y, new):
    """Fit the base learners, and return how to get one stack's risks."""
    layers = [stock_layer(candidates, X, y, new) for candidates in stock_settings(X.shape[1])]
    held, later = (log_odds(risks) for risks in zip(*layers, strict=True))
    return lambda meta, subset: stock_layer(stock_settings(len(subset))[meta], held[:, subset], y, later[:, subset])[1]


def own_sweep(X, y, new, tuning):
    learners = [gapfit.make_learner("logistic", penalty=0.0, tame=False), *map(gapfit.make_learner, NAMES[1:])]
    rows = Training(X, Layout.of_numbers(X.min(axis=0), X.max(axis=0)), Binary(y), np.arange(len(y)))
    base = CrossFitted.learn(learners, rows, tuning, search=True, seed=0)
    later = log_odds([learner.predict_risk(new) for learner in base.fit(rows, 0)])

    def stack(meta, subset):
        layer = base.above.take_columns(np.array(subset))
        return layer.fit(layer.choose(layer.candidates(learners[meta])).candidate).predict_risk(later.take(subset, 1))

    return stack


def scaled(sweep, sample, *options, validation=PATIENTS - TRAINING):
    """CPU seconds of the whole sweep by meta-learner, and the sampled stacks' mean validation AUROC."""
    (values, died, _), (new, truth, _) = simulate(), simulate(validation, seed=1)
    chosen = [SUBSETS[place] for place in np.random.default_rng(0).choice(len(SUBSETS), sample, replace=False)]
    start = time.process_time()
    stack = sweep(values[:TRAINING, :30], died[:TRAINING], new[:, :30], *options)
    rows = {"base layer": (CELLS * (time.process_time() - start), np.nan)}
    for meta, name in enumerate(NAMES):
        start = time.process_time()
        risks = [stack(meta, subset) for subset in chosen]
        seconds = (time.process_time() - start) / sample * len(SUBSETS) * CELLS
        rows[name] = seconds, np.mean([roc_auc_score(truth, each) for each in risks])
    return pd.DataFrame(rows, index=["CPU s", "AUROC"]).T


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--sample", type=int, default=3, help="subsets of base learners for each meta-learner")
    parser.add_argument("--only", default="recipe,peer,full")
    options = parser.parse_args()
    np.random.seed(0)  # For scikit-learn.
    scaled(own_sweep, 1, Tuning("kappa", 2, 1, 1))  # Compile the kernels.

    whole = run_recipe(options.jobs) if "recipe" in options.only else None
    if "peer" in options.only:
        ours, theirs = scaled(own_sweep, options.sample, Tuning("kappa", 5, 1, 3)), scaled(stock_sweep, options.sample)
        # The paper's 75 validation patients cannot tell two models apart, so accuracy comes from a second, untimed run.
        ours["AUROC"] = scaled(own_sweep, options.sample, Tuning("kappa", 5, 1, 3), validation=2000)["AUROC"]
        theirs["AUROC"] = scaled(stock_sweep, options.sample, validation=2000)["AUROC"]
        print(pd.concat({"gapfit": ours, "scikit-learn": theirs}, axis=1).round(3).to_string(na_rep=""))
        own, peer = ours["CPU s"], theirs["CPU s"]
        print(f"loop: {own.sum():,.0f} against {peer.sum():,.0f} CPU s, {peer.sum() / own.sum():.0f}x")
        print(f"loop without the forest as meta-learner: {peer.drop('forest').sum() / own.drop('forest').sum():.0f}x")
        if whole:
            print(f"scikit-learn's loop against the whole recipe: {peer.sum() / whole:.0f}x")
    if "full" in options.only:
        seconds = scaled(own_sweep, options.sample, Tuning("kappa", 5, 10, 10))["CPU s"].sum()
        print(f"the paper's tuning: {seconds / 60:.0f} CPU minutes")


if __name__ == "__main__":
    main()
