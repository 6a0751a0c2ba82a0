"""Bias and coverage of pooled effects, and the same analyses by R's mice for agreement and speed.

python -m benchmarks effect-validity validity [--replicates N]
python -m benchmarks effect-validity tables [--replicates N]
python -m benchmarks effect-validity peers DATA [-m N]

DATA is a folder with pbc.csv and heart_uci_920.csv. Times are CPU seconds on one thread.
"""

import argparse
import io
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gapfit.api.effects import effects
from gapfit.inference.estimates import estimate_effects
from gapfit.inference.imputation import METHODS, SWEEPS
from gapfit.inference.options import ModelOptions

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from simulated_effects import cohort_with_truth, linear_validity, table_validity

SCENARIOS = {
    "logistic, normal": {},
    "logistic, 15 unrelated columns": {"noise": 15},
    "logistic, skewed": {"shape": "skewed"},
    "logistic, count 0 to 3": {"shape": "count"},
    "logistic, yes/no": {"shape": "flag"},
    "Cox, normal": {"timed": True},
    "Cox, skewed": {"timed": True, "shape": "skewed"},
}
COHORTS = {
    "pbc": {"outcome": "status", "event": 2, "time": "time", "keep_all": True},
    "heart_uci_920": {
        "outcome": "num",
        "event": [1, 2, 3, 4],
        "drop": "dataset",
        "missing": {"chol": 0, "trestbps": 0},
        "reference": {"sex": "Female"},
    },
}


def validity(replicates):
    for method, with_outcome in [*((method, True) for method in METHODS), ("mice", False)]:
        bias, coverage = linear_validity(method, with_outcome=with_outcome)
        print(f"linear, {method}{'' if with_outcome else ' without the outcome'}: {bias:+.3f}, {coverage:.1%}")
    for name, settings in SCENARIOS.items():
        rows = []
        for seed in range(replicates):
            predictors, outcome, x = cohort_with_truth(500, seed, **settings)
            tables = {"no gaps": ("mice", predictors.assign(x=x)), **{each: (each, predictors) for each in METHODS}}
            for label, (method, table) in tables.items():
                options = ModelOptions(terms=["x", "z"], method=method, m=5, seed=seed)
                row = estimate_effects(table, outcome, np.arange(500), options).table.iloc[0]
                rows.append((label, row["estimate"] - 0.5, row["low"] < np.exp(0.5) < row["high"]))
        means = pd.DataFrame(rows, columns=["method", "bias", "covered"]).groupby("method", sort=False).mean()
        print(
            name,
            *(f"{label} {bias:+.3f}, {covered:.0%}" for label, bias, covered in means.itertuples()),
            sep=" | ",
            flush=True,
        )


def tables(replicates):
    for noise in (0, 90):
        for method in METHODS:
            bias, coverage = table_validity(method, replicates, noise)
            print(f"impute -m 5, {method}, {noise} unrelated columns: {bias:+.3f}, {coverage:.1%}", flush=True)


def peers(folder, m):
    for name, options in COHORTS.items():
        path = folder / f"{name}.csv"
        effects(path, method="pmm", m=2, **options)
        start = time.process_time()
        ours = effects(path, method="pmm", m=m, **options).table.set_index("term")
        seconds = time.process_time() - start
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), str(path), str(m), str(SWEEPS)]
        theirs = pd.read_csv(io.StringIO(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout))
        theirs = theirs.set_index("term").loc[ours.index.str.replace("=", "").str.replace("True", "TRUE")]
        apart = np.abs(ours["estimate"].to_numpy() - theirs["estimate"]) / theirs["std.error"]
        ratio = ours["se"].to_numpy() / theirs["std.error"]
        print(
            f"{name}: {seconds:.2f} s against R's {theirs['seconds'].iloc[0]:.1f} s. Estimates differ by a median of "
            f"{apart.median():.2f} SE and at most {apart.max():.2f} ({apart.idxmax()}); SEs are {ratio.min():.2f} to "
            f"{ratio.max():.2f} times R's, median {ratio.median():.2f}."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["validity", "tables", "peers"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("-m", type=int, default=20)
    given = parser.parse_args()
    if given.part == "peers":
        peers(given.folder, given.m)
    else:
        (validity if given.part == "validity" else tables)(given.replicates)
