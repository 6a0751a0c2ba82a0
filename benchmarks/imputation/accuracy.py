"""Accuracy and CPU time of `auto` beside R missForest, IterativeImputer, miceforest and scaled kNN.

python benchmarks/imputation/accuracy.py DATA CACHE --rscript PATH --miceforest PYTHON

DATA holds the files that tables.py names. Peers' results are kept in CACHE, so a second run only repeats `auto`.
Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1.
"""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import CONFIRMATION, DEVELOPMENT, hide, load, score

import gapfit

HERE = Path(__file__).parent


def through_dummies(imputer, frame):
    """Give scikit-learn scaled numbers and dummies, and read each category back as its largest dummy."""
    text = frame.select_dtypes(exclude="number").columns
    levels = {name: np.unique(frame[name].dropna()) for name in text}
    # The first level has no dummy, or IterativeImputer would predict each dummy from the others' fills.
    parts = [
        pd.get_dummies(cells, dtype=float).iloc[:, 1:].mask(cells.isna()) if name in text else cells.to_frame()
        for name, cells in frame.items()
    ]
    coded = make_pipeline(scaler := StandardScaler(), imputer).fit_transform(np.hstack(parts))
    blocks = np.split(scaler.inverse_transform(coded), np.cumsum([part.shape[1] for part in parts])[:-1], axis=1)
    return pd.DataFrame(
        {
            name: levels[name][np.c_[1 - block.sum(axis=1), block].argmax(axis=1)] if name in text else block[:, 0]
            for name, block in zip(frame, blocks, strict=True)
        }
    )


def in_process(impute, frames):
    for frame in frames:
        start = time.process_time()
        filled = impute(frame)
        yield filled, time.process_time() - start


def in_program(command, frames):
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{i}.csv" for i in range(len(frames))]
        for frame, file in zip(frames, files, strict=True):
            frame.to_csv(file, index=False)
        printed = subprocess.run([*command, *files], stdout=subprocess.PIPE, check=True, text=True).stdout
        for file, seconds in zip(files, printed.split(), strict=True):
            yield pd.read_csv(f"{file}.out"), float(seconds)


def auto(frame):
    return gapfit.make_imputer("auto", random_state=0).fit_transform(frame)


def measure(name, methods, options):
    """A record for each method and mask of one table. Masks alternate between MCAR and MAR."""
    truth = load(name, options.data, options.rscript)
    masks = [hide(truth, ("mcar", "mar")[mask % 2], mask) for mask in range(options.masks)]
    for method, run in methods.items():
        kept = options.cache / f"{name}.{method}.json"
        found = json.loads(kept.read_text()) if kept.exists() and method != "auto" else []
        if todo := masks[len(found) :]:
            results = run([truth.mask(hidden) for hidden in todo])
            found += [(score(truth, hidden, each[0]), each[1]) for hidden, each in zip(todo, results, strict=True)]
            kept.write_text(json.dumps(found))
        for mask, (value, seconds) in enumerate(found[: options.masks]):
            yield name, ("mcar", "mar")[mask % 2], method, value, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--miceforest", default="python", help="a Python that has miceforest")
    parser.add_argument("--masks", type=int, default=10)
    parser.add_argument("--tables", nargs="+", default=DEVELOPMENT + CONFIRMATION)
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    methods = {
        "knn": partial(in_process, partial(through_dummies, KNNImputer(n_neighbors=10))),
        "iterative": partial(in_process, partial(through_dummies, IterativeImputer(random_state=0))),
        "missforest": partial(in_program, [options.rscript, HERE / "missforest.R"]),
        "miceforest": partial(in_program, [options.miceforest, HERE / "lightgbm_chain.py"]),
        "auto": partial(in_process, auto),
    }
    auto(load("diabetes", options.data, options.rscript).mask(lambda frame: frame > frame.quantile(0.9)))  # compile
    rows = [row for name in options.tables for row in measure(name, methods, options)]
    records = pd.DataFrame(rows, columns=["table", "mechanism", "method", "score", "seconds"])
    scores, seconds = (records.pivot_table(what, "table", "method", sort=False) for what in ("score", "seconds"))
    scores["lead"] = scores.auto - scores.drop(columns="auto").max(axis=1)
    scores["time ratio"] = seconds.auto / seconds.missforest
    for group, names in {"development": DEVELOPMENT, "confirmation": CONFIRMATION}.items():
        scores.loc[group] = scores[scores.index.isin(names)].mean()
    print(
        scores.round(3).to_string(),
        records.pivot_table("score", "mechanism", "method", sort=False).round(3),
        sep="\n\n",
    )


if __name__ == "__main__":
    main()
