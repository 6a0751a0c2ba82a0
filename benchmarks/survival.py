"""Time the survival learners beside R on a simulated registry: one thread, CPU time, from a frame to the answer.

python benchmarks/survival.py [--rscript PATH] [--only coxph,step,extratrees,logrank] [--rows N]

The last two are ranger's survival forests. `logrank`, its default, takes minutes at the full size.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from operations import timed
from threadpoolctl import threadpool_limits

import gapfit
from gapfit.kernels.cox_fit import RiskSets

PLAIN = {"penalty": 0, "tame": False}


def in_r(rscript, method, train, test):
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        command = [rscript, Path(__file__).with_suffix(".R"), method, folder]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        seconds = float(subprocess.check_output(command, env=one_thread).split()[-1])
        return seconds, pd.read_csv(Path(folder, "out.csv"))["answer"]


def main(rscript, only, rows):
    # R's peers have no competing events, so the cohort has none either.
    registry = gapfit.simulate_registry(2 * rows, competing=False)
    train, test = registry.complete[:rows], registry.complete[rows:]
    outcome = gapfit.TimeToEvent(registry.time[:rows], registry.status[:rows], horizon=180)
    truth = registry.true_risk()[rows:]

    def fit(name, seed, **settings):
        return gapfit.RiskModel("mean", gapfit.make_learner(name, **settings), random_state=seed).fit(train, outcome)

    def likelihood(model):
        learner, risk_sets = model.ensemble_.members[0], RiskSets.of(outcome.time, outcome.cause == 1)
        scores = learner.log_hazard_ratios(model.schema_.encode(train).values)[0]
        return risk_sets.residuals(scores[risk_sets.order])[0]

    def error(risk):
        return np.square(risk - truth).mean() / truth.var()

    def same_terms(model, theirs):
        ours = train.columns[model.ensemble_.members[0].columns_].tolist()
        return f"{len(ours)} terms, {'the same' if ours == theirs.tolist() else 'NOT THE SAME'} and in R's order"

    forests = (
        lambda seed: fit("forest", seed).predict_risk(test),
        lambda risk, theirs: f"error against the true risk {error(risk):.3f}, ranger's {error(theirs):.3f}",
    )
    contests = {
        "coxph": (
            lambda seed: fit("cox", seed, **PLAIN),
            lambda model, theirs: f"log likelihood {likelihood(model):.5f}, R's {theirs[0]:.5f}",
        ),
        "step": (lambda seed: fit("cox-stepwise", seed, criterion="bic", **PLAIN), same_terms),
        "extratrees": forests,
        "logrank": forests,
    }
    for method in only:
        work, judge = contests[method]
        ours, answers = timed(work, 5)
        theirs, answer = in_r(rscript, method, train.assign(time=outcome.time, status=outcome.cause), test)
        print(
            f"{method}: {ours:.3f} s, R {theirs:.3f} s, {theirs / ours:.1f}x; {judge(answers[0], answer)}", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--only", default="coxph,step,extratrees,logrank")
    parser.add_argument("--rows", type=int, default=7369)
    options = parser.parse_args()
    threadpool_limits(1)
    main(options.rscript, options.only.split(","), options.rows)
