"""Time each metric beside its fastest Python peer, on one thread. The target is twice as fast."""

import sys
import timeit
from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import mannwhitneyu
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from gapfit import metrics
from gapfit.data.outcome import Binary

SIZES = (75, 2_000, 100_000)
TARGET = 2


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
    return 1e6 * min(timeit.repeat(call, number=number, repeat=5)) / number


def main():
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
        print(f"{'score (all ten)':16}{microseconds(metrics.score, Binary(event), risk):12.1f}")
    return f"Under {TARGET}x: {', '.join(missed)}" if missed else 0


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
