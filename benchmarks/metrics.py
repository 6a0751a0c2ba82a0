"""Metrics of given risks. Both sides must agree."""

from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import statsmodels.api as sm
from scipy.special import logit
from scipy.stats import mannwhitneyu
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

from benchmarks.contest import Contest, same
from benchmarks.sides import InR
from benchmarks.tables import HORIZON, HUGE, LARGE, SMALL, generate
from gapfit import metrics
from gapfit.data.outcome import Timed

SIZES = SMALL[0], LARGE[0], HUGE
THRESHOLDS = np.linspace(0.01, 0.5, 50)


@cache
def scored(table):
    cohort = generate(table)
    return SimpleNamespace(
        y=cohort.died,
        risk=cohort.risk,
        time=cohort.time,
        status=cohort.status,
        cause=cohort.cause,
        driver=cohort.full["x0"].to_numpy(),
        single=Timed(cohort.time, cohort.status, HORIZON),
        competing=Timed(cohort.time, cohort.cause, HORIZON),
    )


def _of_risks(function, data):
    return function(data.y, data.risk)


def binary(name, peers, tolerance=1e-6, ours=None):
    sides = {label: partial(_of_risks, peer) for label, peer in peers.items()}
    ours = partial(_of_risks, ours or metrics.METRICS[name].function)
    return Contest(name, scored, ours, sides, same(tolerance=tolerance), SIZES)


def in_time(name, ours, peers, cases=SIZES):
    return Contest(name, scored, ours, peers, same(tolerance=1e-5), cases)


def by_ranks(y, risk):
    return mannwhitneyu(risk[y], risk[~y], method="asymptotic").statistic / (y.sum() * (~y).sum())


def line_by_statsmodels(term, y, risk):
    return sm.Logit(y, sm.add_constant(logit(risk))).fit(disp=0).params[term]


def line_by_sklearn(term, y, risk):
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(logit(risk)[:, None], y)
    return (fit.intercept_[0], fit.coef_[0, 0])[term]


def line(term):
    return {"scikit-learn": partial(line_by_sklearn, term), "statsmodels": partial(line_by_statsmodels, term)}


def in_the_large(y, risk):
    return sm.Logit(y, np.ones(len(y)), offset=logit(risk)).fit(disp=0).params[0]


def by_bins(bins, power, y, risk):
    return np.mean(np.abs(np.subtract(*calibration_curve(y, risk, n_bins=bins, strategy="quantile"))) ** power)


def by_lowess(y, risk):
    return np.abs(np.diff(sm.nonparametric.lowess(y, risk, it=0, delta=0.01 * np.ptp(risk)))).mean()


def at_one_half(function, y, risk):
    return function(y, risk >= 0.5)


def benefit_by_loop(y, risk):
    return np.mean([(y[risk >= cut].sum() - (~y[risk >= cut]).sum() * cut / (1 - cut)) / len(y) for cut in THRESHOLDS])


def weighted_scores(by_cox, data):
    """AUROC plus the Brier and scaled Brier scores, which R's Score gives together."""
    outcome = data.competing
    if by_cox:
        outcome = replace(outcome, weights=metrics.cox_weights(outcome, data.driver[:, None]))
    return sum(metric(outcome, data.risk) for metric in (metrics.auroc, metrics.brier, metrics.scaled_brier))


def r_score(terms, model):
    code = f"""found <- Score(list(m = matrix(risk)), Hist(time, cause) ~ {terms}, data.frame(time, cause, driver),
      times = {HORIZON}, cause = 1, cens.model = "{model}", metrics = c("auc", "brier"), summary = "ipa",
      se.fit = FALSE, conf.int = FALSE, contrasts = FALSE)
    found$AUC$score$AUC + found$Brier$score$Brier[2] + found$Brier$score$IPA[2]"""
    return {"R riskRegression": InR(code, "riskRegression survival prodlim")}


def r_concordance(weights):
    code = f"""concordancefit(Surv(time, status), risk, reverse = TRUE, ymax = {HORIZON}, timewt = "{weights}",
      std.err = FALSE, timefix = FALSE)$concordance"""
    return {"R survival": InR(code, "survival")}


def survival_by_statsmodels(data):
    curve = SurvfuncRight(data.time, data.status)
    return curve.surv_prob[curve.surv_times <= HORIZON][-1]


def incidence_by_statsmodels(data):
    curve = CumIncidenceRight(data.time, data.cause)
    return curve.cinc[0][curve.times <= HORIZON][-1]


CONTESTS = [
    binary("auroc", {"scipy": by_ranks, "scikit-learn": sk.roc_auc_score}),
    binary("auprc", {"scikit-learn": sk.average_precision_score}),
    binary("brier", {"scikit-learn": sk.mean_squared_error}),
    binary("scaled_brier", {"scikit-learn": sk.r2_score}),
    binary("slope", line(1), 2e-3),
    binary("intercept_joint", line(0), 2e-3),
    binary("intercept", {"statsmodels": in_the_large}),
    binary("oe_ratio", {"a line of numpy": lambda y, risk: y.sum() / risk.sum()}),
    binary("binned_error", {"scikit-learn": partial(by_bins, 5, 1)}),
    binary("grouped_error", {"scikit-learn": partial(by_bins, 10, 2)}),
    binary("ici", {"statsmodels": by_lowess}, 1e-3),
    binary("kappa", {"scikit-learn": partial(at_one_half, sk.cohen_kappa_score)}),
    binary("f1", {"scikit-learn": partial(at_one_half, sk.f1_score)}),
    binary("balanced_accuracy", {"scikit-learn": partial(at_one_half, sk.balanced_accuracy_score)}),
    binary(
        "net_benefit",
        {"a numpy loop": benefit_by_loop},
        ours=lambda y, risk: metrics.net_benefit(y, risk, THRESHOLDS).model.mean(),
    ),
    in_time("harrell_c", lambda data: metrics.harrell_c(data.single, data.risk), r_concordance("n")),
    in_time("uno_c", lambda data: metrics.uno_c(data.single, data.risk), r_concordance("n/G2")),
    in_time("auroc, with Brier, in time", partial(weighted_scores, False), r_score("1", "km"), SIZES[:2]),
    in_time("auroc, with Brier, Cox weights", partial(weighted_scores, True), r_score("driver", "cox"), SIZES[:2]),
    in_time(
        "kaplan_meier",
        lambda data: metrics.kaplan_meier(data.single, HORIZON).value[0],
        {"statsmodels": survival_by_statsmodels},
    ),
    in_time(
        "aalen_johansen",
        lambda data: metrics.aalen_johansen(data.competing, HORIZON).value[0],
        {"statsmodels": incidence_by_statsmodels},
    ),
]
