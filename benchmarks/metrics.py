"""Time each metric beside its fastest peer, on one thread, having checked that they agree.

python benchmarks/metrics.py [--rscript PATH] [--only binary|censored]

The target is twice the fastest Python peer for binary outcomes and R's survival package for concordance, and five
times riskRegression's Score for AUROC, Brier and scaled Brier together. R is asked for no standard errors.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import mannwhitneyu
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from gapfit import metrics
from gapfit.data.outcome import Binary, Timed

SIZES = (75, 2_000, 100_000)
CENSORED_SIZES = (400, 7_369, 50_000)
TARGET, SCORE_TARGET = 2, 5


def scipy_auroc(event, risk):
    cases, others = risk[event], risk[~event]
    return mannwhitneyu(cases, others, method="asymptotic").statistic / (len(cases) * len(others))


def statsmodels_joint(event, risk):
    return sm.Logit(event, sm.add_constant(logit(risk))).fit(disp=0).params


def sklearn_joint(event, risk):
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(logit(risk)[:, None], event)
    return fit.intercept_[0], fit.coef_[0, 0]


def statsmodels_intercept(event, risk):
    return sm.Logit(event, np.ones(len(risk)), offset=logit(risk)).fit(disp=0).params[0]


def sklearn_binned_error(event, risk):
    return np.abs(np.subtract(*calibration_curve(event, risk, n_bins=5, strategy="quantile"))).mean()


def statsmodels_ici(event, risk):
    return np.abs(np.diff(sm.nonparametric.lowess(event, risk, it=0, delta=0.01 * np.ptp(risk)))).mean()


def joint_peers(which):
    return {
        "statsmodels": lambda event, risk: statsmodels_joint(event, risk)[which],
        "scikit-learn": lambda event, risk: sklearn_joint(event, risk)[which],
    }


# None of these libraries has the O/E ratio or net benefit.
PEERS = {
    "auroc": {"scikit-learn": sk.roc_auc_score, "scipy": scipy_auroc},
    "auprc": {"scikit-learn": sk.average_precision_score},
    "brier": {"scikit-learn": sk.brier_score_loss},
    "scaled_brier": {"scikit-learn": sk.r2_score},
    "slope": joint_peers(1),
    "intercept": {"statsmodels": statsmodels_intercept},
    "intercept_joint": joint_peers(0),
    "binned_error": {"scikit-learn": sklearn_binned_error},
    "ici": {"statsmodels": statsmodels_ici},
}


def microseconds(function, *arguments):
    call = partial(function, *arguments)
    call()
    number = max(1, int(0.02 / timeit.timeit(call, number=1)))
    return 1e6 * min(timeit.repeat(call, timer=time.process_time, number=number, repeat=5)) / number


def binary():
    rng = np.random.default_rng(0)
    missed = []
    for rows in SIZES:
        log_odds = rng.normal(-1, 1.3, rows)
        event, risk = rng.random(rows) < expit(0.8 * log_odds), expit(log_odds)
        print(f"\n{f'{rows:,} rows':16}{'gapfit, us':>12}{'peer, us':>12}{'ratio':>8}  fastest peer")
        for name, peers in PEERS.items():
            ours = metrics.METRICS[name].function
            for peer in peers.values():
                np.testing.assert_allclose(ours(event, risk), peer(event, risk), atol=2e-3, err_msg=name)
            our_time = microseconds(ours, event, risk)
            peer_time, fastest = min((microseconds(peer, event, risk), who) for who, peer in peers.items())
            print(f"{name:16}{our_time:12.1f}{peer_time:12.1f}{peer_time / our_time:7.1f}x  {fastest}")
            if peer_time < TARGET * our_time:
                missed.append(f"{name} on {rows:,} rows")
        print(f"{'score (all)':16}{microseconds(metrics.score, Binary(event), risk):12.1f}")
    return missed


def censored_rows(rows):
    """Times in whole days of a year, so that they tie, and censoring that depends on a covariate."""
    rng = np.random.default_rng(0)
    x1, x2 = rng.normal(size=(2, rows))
    waits = rng.exponential(size=(3, rows)) / [0.4 * np.exp(0.3 * x2), 0.4 * np.exp(x1), np.full(rows, 0.2)]
    cause, days = waits.argmin(axis=0), np.ceil(365 * waits.min(axis=0))
    risk = 1 - np.exp(-0.4 * np.exp(x1))
    return pd.DataFrame(
        {"time": days / 365, "cause": cause, "status": 1 * (cause == 1), "risk": risk, "x1": x1, "x2": x2}
    )


def weighted_scores(outcome, risk, covariates=None):
    if covariates is not None:
        outcome = replace(outcome, weights=metrics.cox_weights(outcome, covariates))
    return [metric(outcome, risk) for metric in (metrics.auroc, metrics.brier, metrics.scaled_brier)]


def in_r(rscript, table):
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "rows.csv", index=False)
        return json.loads(subprocess.check_output([rscript, Path(__file__).with_suffix(".R"), folder]))


def censored(rscript):
    missed = []
    for rows in CENSORED_SIZES:
        table = censored_rows(rows)
        risk, covariates, peers = table["risk"].to_numpy(), table[["x1", "x2"]].to_numpy(), in_r(rscript, table)
        single, competing = (Timed(table["time"].to_numpy(), table[by].to_numpy(), 1.0) for by in ("status", "cause"))
        print(f"\n{f'{rows:,} rows':16}{'gapfit, us':>12}{'R, us':>12}{'ratio':>8}  peer")
        for name, ours in {
            "Kaplan-Meier": partial(weighted_scores, single, risk),
            "Cox": partial(weighted_scores, single, risk, covariates),
            "competing, KM": partial(weighted_scores, competing, risk),
            "competing, Cox": partial(weighted_scores, competing, risk, covariates),
            "harrell_c": partial(metrics.harrell_c, single, risk),
            "uno_c": partial(metrics.uno_c, single, risk),
        }.items():
            np.testing.assert_allclose(ours(), peers[name]["values"], atol=1e-6, err_msg=name)
            our_time, peer_time = microseconds(ours), 1e6 * peers[name]["seconds"][0]
            peer, target = ("concordancefit", TARGET) if name in metrics.METRICS else ("Score", SCORE_TARGET)
            print(f"{name:16}{our_time:12.1f}{peer_time:12.1f}{peer_time / our_time:7.1f}x  {peer}")
            if peer_time < target * our_time:
                missed.append(f"{name} on {rows:,} rows")
        print(f"{'score (all)':16}{microseconds(metrics.score, competing, risk):12.1f}")
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", help="an Rscript that has riskRegression; without it, no censored outcomes")
    parser.add_argument("--only", choices=["binary", "censored"])
    arguments = parser.parse_args()
    missed = binary() if arguments.only != "censored" else []
    missed += censored(arguments.rscript) if arguments.rscript and arguments.only != "binary" else []
    return f"Under target: {', '.join(missed)}" if missed else 0


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
