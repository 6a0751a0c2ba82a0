"""Time gapfit's imputers and forest beside their peers: one thread, the same settings, with accuracy.

python benchmarks/operations.py DATA [--rscript PATH] [--only mice,knn]
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from sklearn.ensemble import RandomForestClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.metrics import roc_auc_score
from statsmodels.multivariate.pca import PCA
from threadpoolctl import threadpool_limits

import gapfit

RUNS = {"small": 10, "large": 1}


def timed(work, runs):
    """The least CPU time of `work(seed)` over some seeds, and each result."""
    seconds, results = [], []
    for seed in range(runs):
        start = time.process_time()
        results.append(work(seed))
        seconds.append(time.process_time() - start)
    return min(seconds), results


def in_r(rscript, method, frame, runs):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "in.csv"), index=False)
        command = [rscript, Path(__file__).with_name("peers.R"), method, folder, str(runs)]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        seconds = float(subprocess.check_output(command, env=one_thread).split()[-1])
        return seconds, [pd.read_csv(Path(folder, f"{run + 1}.csv")) for run in range(runs)]


def imputation_score(truth, given, stacked):
    """1 - error / the error of mean or mode, averaged over columns. Draws are pooled, then made possible values."""
    scores = []
    for name in truth:
        hidden = np.flatnonzero(given[name].isna() & truth[name].notna())
        if len(hidden) == 0:
            continue
        draws = pd.DataFrame(stacked[name].to_numpy().reshape(-1, len(truth)).T[hidden])
        seen, actual = given[name].dropna(), truth[name].to_numpy()[hidden]
        if seen.dtype.kind in "fi":
            guesses = [np.clip(guess, seen.min(), seen.max()) for guess in (draws.mean(axis=1), seen.mean())]
            errors = [
                np.mean(((np.rint(guess) if (seen % 1 == 0).all() else guess) - actual) ** 2) for guess in guesses
            ]
        else:
            errors = [np.mean(guess != actual) for guess in (draws.mode(axis=1)[0].to_numpy(), seen.mode()[0])]
        scores.append(1 - errors[0] / errors[1])
    return np.mean(scores)


def draw_score(truth, given, stacked):
    """1 - energy score / that of drawing any observed value, averaged over columns; NaN for a single draw.

    Unlike the error of a best guess, it gives no reward for draws that crowd towards the commonest value.
    """
    scores, rng = [], np.random.default_rng(0)
    for name in truth:
        hidden = np.flatnonzero(given[name].isna() & truth[name].notna())
        if len(hidden) == 0 or len(stacked) == len(truth):
            continue
        seen, actual = given[name].dropna().to_numpy(), truth[name].to_numpy()[hidden]
        apart = (lambda a, b: np.abs(a - b)) if seen.dtype.kind in "fi" else np.not_equal
        sides = stacked[name].to_numpy().reshape(-1, len(truth))[:, hidden], rng.choice(seen, (200, len(hidden)))
        energy = [apart(draws, actual).mean() - apart(draws, np.roll(draws, 1, axis=0)).mean() / 2 for draws in sides]
        scores.append(1 - energy[0] / energy[1])
    return np.mean(scores) if scores else np.nan


def iterative(frame, seed):
    settings = {"sample_posterior": True, "max_iter": 5, "skip_complete": True}
    draws = [IterativeImputer(random_state=5 * seed + draw, **settings).fit_transform(frame) for draw in range(5)]
    return pd.DataFrame(np.vstack(draws), columns=frame.columns)


def scaled_neighbours(frame, seed):
    return KNNImputer(n_neighbors=5).set_output(transform="pandas").fit_transform(frame / frame.std()) * frame.std()


def sort_and_fill(frame, seed):
    keys = frame.corr().pow(2).sum().nlargest(5).index
    shuffled = frame.sample(frac=1, random_state=seed)
    return pd.concat(shuffled.sort_values(key, kind="stable").ffill().bfill().loc[frame.index] for key in keys)


def filled_components(frame, seed):
    fit = PCA(frame.to_numpy(), ncomp=3, missing="fill-em", method="eig", tol_em=1e-3)
    return frame.fillna(pd.DataFrame(fit.projection, frame.index, frame.columns))


def own_imputer(name, settings, frame, seed):
    return gapfit.make_imputer(name, random_state=seed, **settings).fit_draws(frame)


def imputer_rows(folder, rscript, wanted):
    contests = [
        ("mice", {}, "R mice: norm, logreg, polyreg", "norm"),
        ("mice", {}, "IterativeImputer, all numeric", iterative),
        ("pmm", {}, "R mice: pmm", "pmm"),
        ("mice-forest", {}, "R mice: rf", "rf"),
        ("missforest", {"sweeps": 2}, "R missForest, 2 sweeps", "missforest"),
        ("knn", {"neighbours": 5}, "KNNImputer, all numeric", scaled_neighbours),
        ("gower", {"m": 1}, "R gower, as recipes uses it", "gower"),
        ("gower", {"m": 1, "neighbours": 5}, "KNNImputer, all numeric", scaled_neighbours),
        ("hotdeck", {}, "pandas sort and fill, all numeric", sort_and_fill),
        ("ppca", {"components": 3}, "statsmodels PCA, 3 components", filled_components),
        ("bpca", {"components": 3}, "statsmodels PCA, 3 components", filled_components),
    ]
    for size, (truth, given) in tables.with_hidden_cells(folder).items():
        # Shifted off the whole numbers, so that gapfit too models every column as a measurement.
        numbers = (tables.as_numbers(truth) + 0.5).astype(float)
        for name, settings, label, peer in contests:
            is_r, runs = isinstance(peer, str), RUNS["small" if peer is iterative else size]
            if name not in wanted or (is_r and not rscript):
                continue
            full, seen = (truth, given) if is_r else (numbers, numbers.mask(given.isna()))
            if peer == "norm":
                # R stops with a singular matrix on this column, which `dzgroup` determines.
                full, seen = (table.drop(columns="dzclass", errors="ignore") for table in (full, seen))
            ours, draws = timed(partial(own_imputer, name, settings, seen), max(runs, 2))
            theirs, filled = in_r(rscript, peer, seen, runs) if is_r else timed(partial(peer, seen), runs)
            sides = [pd.concat(run) for run in draws], filled
            scores = [
                [np.mean([score(full, seen, run) for run in side]) for side in sides]
                for score in (imputation_score, draw_score)
            ]
            yield name, label, size, ours, theirs, scores


def own_forest(seed):
    learner = gapfit.make_learner("forest", trees=400, max_depth=8, min_leaf=1, calibrate=False)
    return gapfit.RiskModel("mean", learner, random_state=seed)


def stock_forest(seed):
    return RandomForestClassifier(400, max_depth=8, random_state=seed)


def held_out_risks(make, X, y, held, seed):
    return make(seed).fit(X[~held], y[~held]).predict_proba(X[held])[:, 1]


def forest_rows(folder, rscript):
    for size, (frame, y) in {"small": tables.small(folder), "large": tables.large(folder)}.items():
        X = tables.as_numbers(frame)
        X = X.fillna(X.median())
        held = np.random.default_rng(0).permutation(len(y)) < len(y) / 4
        ours, risks = timed(partial(held_out_risks, own_forest, X, y, held), 5)
        peers = {"scikit-learn": timed(partial(held_out_risks, stock_forest, X, y, held), 5)}
        if rscript:
            peers["ranger"] = in_r(rscript, "ranger", X.assign(y=y, held=held.astype(int)), 5)
        for label, (theirs, their_risks) in peers.items():
            scores = [[roc_auc_score(y[held], risk) for risk in side] for side in (risks, their_risks)]
            yield "forest", label, size, ours, theirs, [np.mean(scores, axis=1), [np.nan, np.nan]]


def one_patient(folder):
    """Median milliseconds for `assess` on the patients with most gaps, through a loaded five-draw model."""
    frame, y = tables.large(folder)
    patients = [frame.iloc[[row]] for row in frame.isna().sum(axis=1).nlargest(50).index]
    for strategy, learner in [("mice", "logistic"), ("mice", "xgboost"), ("pmm", "xgboost"), ("mice-forest", "forest")]:
        with tempfile.TemporaryDirectory() as scratch:
            gapfit.RiskModel(strategy, learner, random_state=0).fit(frame, y).save(path := Path(scratch, "m.gapfit"))
            model, megabytes = gapfit.load(path), path.stat().st_size / 1e6
        seconds = [timed(lambda _, m=model, p=patient: m.assess(p), 1)[0] for patient in patients]
        print(f"One patient, {strategy} with {learner}: {1000 * np.median(seconds):.1f} ms; file {megabytes:.1f} MB")


def registry_size():
    """Default fits on 7,369 x 50 with 30% gaps. Memory is the whole process's peak, so run this alone."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(7369, 6)) @ rng.normal(size=(6, 50)) + 1.5 * rng.normal(size=(7369, 50))
    frame = pd.DataFrame(values).mask(rng.random(values.shape) < 0.3)
    for name in ("gower", "hotdeck", "bpca", "ppca"):
        seconds, _ = timed(lambda seed, name=name: len(own_imputer(name, {}, frame, seed)), 2)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"7,369 x 50, {name}: {seconds:.2f} s; peak {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds heart_kaggle_918.csv and support2.csv")
    parser.add_argument(
        "--rscript", help="an Rscript that has mice, missForest, gower and ranger; without it, no R peers"
    )
    parser.add_argument(
        "--only", default="mice,pmm,mice-forest,missforest,knn,gower,hotdeck,ppca,bpca,forest,patient,registry"
    )
    arguments = parser.parse_args()
    wanted = arguments.only.split(",")
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    print(
        "| gapfit | Peer | Table | gapfit, s | Peer, s | Ratio | Accuracy: gapfit, peer | Draws: gapfit, peer |\n"
        + "|---" * 8
        + "|"
    )
    sources = [imputer_rows(arguments.folder, arguments.rscript, wanted)]
    sources += [forest_rows(arguments.folder, arguments.rscript)] * ("forest" in wanted)
    for name, peer, size, ours, theirs, scores in (row for source in sources for row in source):
        figures = f"{ours:.3g} | {theirs:.3g} | {theirs / ours:.1f}x"
        figures += "".join(" | " + ("" if np.isnan(a) else f"{a:.3f}, {b:.3f}") for a, b in scores)
        print(f"| `{name}` | {peer} | {size} | {figures} |", flush=True)
    if "patient" in wanted:
        one_patient(arguments.folder)
    if "registry" in wanted:
        registry_size()
