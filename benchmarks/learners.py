"""Each learner beside scikit-learn's, on one thread: CPU time to fit and predict, and held-out accuracy.

python benchmarks/learners.py DATA [LEARNER ...]

Both sides get the same tables and settings. gapfit's times include calibration on held-out rows, so scikit-learn is
timed twice: bare, and with Platt scaling on as many folds. Accuracy is that of the calibrated peer.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from scipy.special import expit
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from gapfit import make_imputer, make_learner, metrics
from gapfit.data.outcome import Binary
from gapfit.data.schema import Layout, Schema
from gapfit.learn import Training
from gapfit.learn.design import Design

PEERS = {
    "naive-bayes": lambda ours: GaussianNB(),
    "sda": lambda ours: LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
    "pls": lambda ours: PLSRegression(ours.components, scale=False),
    "knn": lambda ours: KNeighborsClassifier(ours.neighbours_),
    "svm": lambda ours: SVC(C=ours.cost, gamma=ours.sigma_, class_weight="balanced"),
    "mlp": lambda ours: MLPClassifier(
        (ours.size,), "tanh", solver="lbfgs", alpha=ours.penalty_, max_iter=ours.steps, random_state=0
    ),
}
FOLDS = {"sda": 3, "mlp": 3}


def split(values, layout, event, rows):
    return Training(values[:rows], layout, Binary(event[:rows]), np.arange(rows)), values[rows:], event[rows:]


def stacked_risks(count=35):
    """What a meta-learner sees: 140 rows of two to eight highly correlated risks, and 35 rows to predict."""
    rng = np.random.default_rng(0)
    for table in range(count):
        width, truth = 2 + table % 7, rng.normal(-0.7, 1.3, 175)
        risks = expit(truth[:, None] + rng.normal(0, 0.5, (175, width)))
        yield split(risks, Layout.of_numbers(np.zeros(width), np.ones(width)), rng.random(175) < expit(truth), 140)


def samples(frame, event, rows, count):
    frame = make_imputer("median").fit_transform(frame)
    schema = Schema.learn(frame)
    values = schema.encode(frame).values
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(len(event))[: rows + 1000]
        yield split(values[order], schema.layout, event[order] == 1, rows)


def run_ours(learner, training, new):
    fitted = clone(learner).fit(training, learner.tune(training, 0), 0)
    return fitted, fitted.predict_risk(new)


def run_peer(peer, matrix, event, new):
    """The peer's scores for the new rows, as a column."""
    scaler = StandardScaler()
    fitted, new = clone(peer).fit(scaler.fit_transform(matrix), event), scaler.transform(new)
    if hasattr(fitted, "decision_function"):
        return fitted.decision_function(new)[:, None]
    return fitted.predict_proba(new)[:, 1:] if hasattr(fitted, "predict_proba") else fitted.predict(new)[:, None]


def platt_scaling(peer, matrix, event, folds):
    held_out = np.empty((len(event), 1))
    for seen, held in StratifiedKFold(folds).split(matrix, event):
        held_out[held] = run_peer(peer, matrix[seen], event[seen], matrix[held])
    return LogisticRegression(C=100).fit(held_out, event)


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return 1000 * (time.process_time() - start), result


def measure(name, training, new, truth):
    learner = make_learner(name, **({"calibrate": True} if name == "sda" else {}))
    ours_ms, (fitted, ours) = timed(run_ours, learner, training, new)
    # The peer's dummies are made off the clock.
    design = Design.learn(training.values, training.layout)
    matrix, new = (design.matrix(values)[:, 1:] for values in (training.values, new))
    peer, event = PEERS[name](fitted), training.outcome.event
    bare_ms, scores = timed(run_peer, peer, matrix, event, new)
    platt_ms, platt = timed(platt_scaling, peer, matrix, event, FOLDS.get(name, 5))
    theirs = platt.predict_proba(scores)[:, 1]
    row = {"ms": ours_ms, "bare ms": bare_ms, "calibrated ms": bare_ms + platt_ms, "slope": metrics.slope(truth, ours)}
    for metric in (metrics.auroc, metrics.brier):
        row |= {metric.__name__: metric(truth, ours), f"peer {metric.__name__}": metric(truth, theirs)}
    return row


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    support = tables.large(Path(sys.argv[1]))
    sizes = {
        "140 x 2..8": list(stacked_risks()),
        "300 x 27": list(samples(*support, 300, 8)),
        "8,105 x 27": list(samples(*support, 8105, 1)),
    }
    results = {}
    for name in sys.argv[2:] or PEERS:
        measure(name, *sizes["300 x 27"][0])  # Kernels load, and modules are imported, off the clock.
        for size, cases in sizes.items():
            found = pd.DataFrame([measure(name, *case) for case in cases])
            results[size, name] = found.mean().to_dict() | {"slope": found["slope"].median()}
    table = pd.DataFrame(results).T.sort_index(level=0, sort_remaining=False)
    for peer in ("bare", "calibrated"):
        table[f"x {peer}"] = table[f"{peer} ms"] / table["ms"]
    print(table.round(3).to_string())
