"""How often the 90% range holds the fully observed risk, and what explaining costs.

    python -m benchmarks range-coverage [--quick] [COHORT.csv OUTCOME [DROP,..]]

Models are fitted on two thirds of a cohort. Known values of the complete rows among the rest are hidden.
"""

import argparse
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

import gapfit
from gapfit.data.bundled import HEART, PBC
from gapfit.model.explanation import explain_risks
from gapfit.model.sampler import Sampler
from gapfit.model.summary import Summary

PAIRS = [("mean", "logistic"), ("mean+indicator", "forest"), ("native", "xgboost"), ("mice", "logistic")]
MORE = [("mia", "forest"), ("mice", "xgboost"), ("missforest", "logistic")]
MOST_PATIENTS = 400


def cohorts(arguments):
    if arguments:
        path, outcome, *drop = arguments
        table = gapfit.read_table(path)
        yield (
            Path(path).stem,
            table.drop(columns=[outcome, *",".join(drop).split(",")], errors="ignore"),
            table[outcome],
        )
        return
    heart, pbc = gapfit.read_table(HEART), gapfit.read_table(PBC)
    measured = heart.assign(chol=heart["chol"].replace(0, np.nan), trestbps=heart["trestbps"].replace(0, np.nan))
    yield "heart", measured.drop(columns=["id", "dataset", "num"]), heart["num"] > 0
    yield "pbc", pbc.drop(columns=["id", "time", "status"]), gapfit.TimeToEvent(pbc["time"], pbc["status"], 1825, 2)


def coverage(X, y, strategy, learner, folds):
    """The share held with 30% of cells hidden, and with the three most influential measurements hidden."""
    rng, held = np.random.default_rng(0), {"random": [], "influential": []}
    fold = rng.permutation(len(X)) % 3
    for number in range(folds):
        train = np.flatnonzero(fold != number)
        labels = y[train] if isinstance(y, gapfit.TimeToEvent) else y.iloc[train]
        model = gapfit.RiskModel(strategy, learner, random_state=0).fit(X.iloc[train], labels)
        new = X[fold == number].dropna()[:MOST_PATIENTS]
        full = explain_risks(model, new)
        sizes = full.drivers["difference"].abs().groupby(full.drivers["column"]).mean().sort_values(ascending=False)
        strongest = [name for name in sizes.index if X[name].nunique() > 20][:3]
        hidden = {
            "random": rng.random(new.shape) < 0.3,
            "influential": np.tile(new.columns.isin(strongest), (len(new), 1)),
        }
        for name, mask in hidden.items():
            found, truth = explain_risks(model, new.mask(mask)).table, full.table["risk"]
            inside = (found["low"] - 1e-9 <= truth) & (truth <= found["high"] + 1e-9)
            held[name] += inside[mask.any(axis=1) & truth.notna() & found["risk"].notna()].tolist()
    return {"patients": len(held["influential"])} | {name: np.mean(each) for name, each in held.items()}


def milliseconds(work, repeats=1):
    start = process_time()
    for _ in range(repeats):
        work()
    return 1000 * (process_time() - start) / repeats


def costs(learner):
    """With mice on 2,000 patients and 27 predictors, for patients with 10 gaps."""
    registry = gapfit.simulate_registry(2000, 27)
    X, y = registry.predictors, registry.outcome().cases
    model = gapfit.RiskModel("mice", learner, random_state=0)
    found = {"learner": learner, "fit_ms": milliseconds(lambda: model.fit(X, y))}
    values, layout = model.schema_.encode(X).values, model.schema_.layout
    found["of_which_sampler"] = milliseconds(lambda: Sampler.learn(values, layout, Summary.learn(values, layout)))
    new = X.dropna()[:50]
    new = new.mask(np.random.default_rng(0).random(new.shape).argsort(axis=1) < 10)
    explain_risks(model, new[:1])
    found["assess_one_ms"] = milliseconds(lambda: model.assess(new[:1]), 5)
    found["explain_one_ms"] = milliseconds(lambda: explain_risks(model, new[:1], 0.2), 5)
    found["in_batch_ms"] = milliseconds(lambda: explain_risks(model, new, 0.2)) / len(new)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("file_kb", "without_sampler_kb"):
            model.save(Path(folder, name))
            found[name] = Path(folder, name).stat().st_size / 1000
            model.summary_ = model.sampler_ = None
    return found


def main(arguments, quick):
    rows = []
    for name, X, y in cohorts(arguments):
        for strategy, learner in PAIRS if quick else PAIRS + MORE:
            learner = "cox" if learner == "logistic" and isinstance(y, gapfit.TimeToEvent) else learner
            found = coverage(X, y, strategy, learner, folds=2 if arguments else 3)
            rows.append({"cohort": name, "strategy": strategy, "learner": learner} | found)
    print(pd.DataFrame(rows).round(3).to_string(index=False))
    if not arguments:
        print(pd.DataFrame(map(costs, ["logistic", "xgboost", "forest"])).round(1).to_string(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort", nargs="*", help="a file, its outcome, and any columns to drop")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    main(options.cohort, options.quick)
