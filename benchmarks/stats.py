"""Tests and intervals of a study's scores. Both sides must agree."""

from dataclasses import dataclass, replace
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import log_loss
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import ttost_paired

from benchmarks.contest import Contest, same
from benchmarks.sides import InR
from benchmarks.tables import LARGE, SMALL, generate
from gapfit.data.outcome import Binary
from gapfit.stats import friedman, wilcoxon
from gapfit.stats.anova import repeated_anova
from gapfit.stats.balance import balance_p_value
from gapfit.stats.between_sites import site_t
from gapfit.stats.hierarchical import fit_hierarchical
from gapfit.stats.little import little_test
from gapfit.stats.mean_difference import paired_t, tost
from gapfit.stats.median_difference import median_difference
from gapfit.stats.paired import corrected_t, holm
from gapfit.stats.proportion import wilson_interval
from gapfit.stats.rubin import rubin
from gapfit.stats.sample_size import cox_snell_r2
from gapfit.stats.spearman import spearman

LEARNERS = 3


@dataclass(frozen=True)
class Scores:
    """Of so many repeats of so many strategies, each with three learners."""

    repeats: int
    strategies: int
    seed: int = 0

    def __str__(self):
        return f"{self.repeats}-repeats-of-{self.strategies * LEARNERS}"

    @property
    def warm_up(self):
        return replace(self, repeats=6, strategies=3)


@cache
def simulate(case):
    rng, shape = np.random.default_rng(case.seed), (case.repeats, case.strategies, LEARNERS)
    cube = rng.normal(0.75, 0.03, (shape[0], 1, 1)) + rng.normal(0, 0.002, shape[1:]) + rng.normal(0, 0.01, shape)
    long = pd.DataFrame(np.indices(shape).reshape(3, -1).T, columns=["split", "strategy", "learner"])
    wide = cube.reshape(case.repeats, -1)
    return SimpleNamespace(
        cube=cube,
        wide=wide,
        long=long.assign(score=cube.ravel()),
        cells=long[: wide.shape[1]],
        dummies=np.eye(case.strategies).repeat(LEARNERS, axis=0)[:, 1:],
        differences=wide[:, 0] - wide[:, 1],
        sizes=np.full(case.repeats, 100),
        p_values=rng.random(wide.shape[1]) ** 4,
    )


@cache
def numbers(table):
    cohort = generate(table)
    values = cohort.given.select_dtypes("number").to_numpy()
    return SimpleNamespace(values=values, first=values[:, 0], y=cohort.died, risk=cohort.risk)


def contest(name, ours, peers, tolerance=1e-6):
    return Contest(name, simulate, ours, peers, same(tolerance=tolerance), (Scores(10, 4), Scores(200, 8)))


def of_patients(name, ours, peers, tolerance=1e-6):
    return Contest(name, numbers, ours, peers, same(tolerance=tolerance), (SMALL[0], LARGE[1]))


def forgetting(module, work, data):
    """Repeating one input would only time gapfit's caches."""
    for each in vars(module).values():
        if hasattr(each, "cache_clear"):
            each.cache_clear()
    return work(data)


def mean_nemenyi(data):
    p_values = friedman.nemenyi(data.wide).p_values
    return (p_values.sum() - len(p_values)) / (p_values.size - len(p_values))


def by_anova_rm(data):
    return AnovaRM(data.long, "score", "split", ["strategy", "learner"]).fit().anova_table["F Value"].iloc[0]


def corrected_by_scipy(data):
    count = len(data.differences)
    error = np.sqrt((1 / count + 1 / (count - 1)) * data.differences.var(ddof=1))
    stats.t.interval(0.95, count - 1, data.differences.mean(), error)
    return 2 * stats.t.sf(abs(data.differences.mean()) / error, count - 1)


def t_by_scipy(data):
    return stats.ttest_1samp(data.differences, 0).confidence_interval().low


def median_by_numpy(data):
    resampled = np.random.default_rng(0).choice(data.differences, (10_000, len(data.differences)))
    return np.quantile(np.median(resampled, axis=1), [0.025, 0.975])[0]


def rubin_by_scipy(data):
    """Each column of the scores stands for a term's estimates."""
    m, within = len(data.wide), np.square(data.wide / 50).mean(axis=0)
    added = (1 + 1 / m) * data.wide.var(axis=0, ddof=1)
    estimate, se, df = data.wide.mean(axis=0), np.sqrt(within + added), (m - 1) * (1 + within / added) ** 2
    low, high = stats.t.interval(0.95, df, estimate, se)
    table = {"estimate": estimate, "se": se, "low": low, "high": high, "p": 2 * stats.t.sf(abs(estimate) / se, df)}
    return pd.DataFrame(table)["low"].iloc[0]


def little_by_numpy(data):
    """EM with a loop over the patterns of gaps."""
    values = (data.values - np.nanmean(data.values, axis=0)) / np.nanstd(data.values, axis=0)
    patterns, which = np.unique(~np.isnan(values), axis=0, return_inverse=True)
    groups = [(seen, values[which == k][:, seen]) for k, seen in enumerate(patterns)]
    mean, covariance, change = np.zeros(values.shape[1]), np.eye(values.shape[1]), 1.0
    while change > 1e-3:
        filled, unexplained = [], np.zeros_like(covariance)
        for seen, rows in groups:
            slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen])
            filled.append(mean + (rows - mean[seen]) @ slopes)
            unexplained += len(rows) * (covariance - covariance[:, seen] @ slopes)
        before, filled = covariance, np.vstack(filled)
        mean, covariance = filled.mean(axis=0), np.cov(filled.T, ddof=0) + unexplained / len(values)
        change = np.abs(covariance - before).max()
    gaps = [(len(rows), rows.mean(axis=0) - mean[seen], covariance[np.ix_(seen, seen)]) for seen, rows in groups]
    return sum(count * gap @ np.linalg.solve(block, gap) for count, gap, block in gaps)


def cox_snell_by_sklearn(data):
    return -np.expm1(2 * (log_loss(data.y, data.risk) - stats.entropy([data.y.mean(), 1 - data.y.mean()])))


R_ANOVA = """design <- data.frame(s = factor(cells$strategy), l = factor(cells$learner)); fit <- lm(wide ~ 1)
tests <- Map(function(M, X) anova(fit, M = M, X = X, idata = design, test = "Spherical"),
             c(~s, ~l, ~s * l), c(~1, ~1, ~s + l))
tests[[1]]$F[1]"""
R_NEMENYI = """ranks <- rowMeans(apply(-wide, 1, rank)); k <- ncol(wide); se <- sqrt(k * (k + 1) / (12 * nrow(wide)))
qtukey(0.95, k, Inf) * se
mean(ptukey(dist(ranks) / se, k, Inf, lower.tail = FALSE))"""
R_MIXED = """fixef(lmer(score ~ factor(strategy) + (1 | split), long, control = lmerControl(calc.derivs = FALSE)))[2]"""

CONTESTS = [
    contest(
        "repeated_anova",
        lambda data: repeated_anova(data.cube, ["strategy", "learner"])["strategy"].f,
        {"R anova.mlm": InR(R_ANOVA, "stats"), "statsmodels": by_anova_rm},
    ),
    contest(
        "friedman",
        lambda data: friedman.friedman(data.wide).statistic,
        {"scipy": lambda data: stats.friedmanchisquare(*data.wide.T).statistic},
    ),
    contest(
        "nemenyi",
        partial(forgetting, friedman, mean_nemenyi),
        {"R ptukey": InR(R_NEMENYI, "stats")},
    ),
    contest(
        "wilcoxon",
        partial(forgetting, wilcoxon, lambda data: wilcoxon.wilcoxon(data.differences).p_value),
        {
            "scipy": lambda data: stats.wilcoxon(data.differences, correction=True).pvalue,
            "R wilcox.test": InR("wilcox.test(differences)$p.value", "stats"),
        },
    ),
    contest("paired_t", lambda data: paired_t(data.differences).low, {"scipy": t_by_scipy}),
    contest(
        "tost",
        lambda data: tost(data.differences, 0.005).p_value,
        {"statsmodels": lambda data: ttost_paired(data.wide[:, 0], data.wide[:, 1], -0.005, 0.005)[0]},
    ),
    contest(
        "corrected_t",
        lambda data: corrected_t(data.differences, data.sizes, data.sizes.sum()).p_value,
        {"the formula in scipy": corrected_by_scipy},
    ),
    contest(
        "site_t",
        lambda data: site_t(data.differences, data.sizes).p_value,
        {"the formula in scipy": corrected_by_scipy},
    ),
    contest(
        "median_difference",
        lambda data: median_difference(data.differences, 0).low,
        {"a numpy bootstrap": median_by_numpy},
        2e-3,
    ),
    contest(
        "holm",
        lambda data: holm(data.p_values).mean(),
        {
            "R p.adjust": InR("mean(p.adjust(p_values, 'holm'))", "stats"),
            "statsmodels": lambda data: multipletests(data.p_values, method="holm")[1].mean(),
        },
    ),
    contest(
        "wilson_interval",
        lambda data: wilson_interval(data.wide[:, 0], data.sizes)[0][0],
        {"statsmodels": lambda data: proportion_confint(100 * data.wide[:, 0], data.sizes, method="wilson")[0][0]},
    ),
    contest(
        "spearman",
        lambda data: spearman(data.wide[:, 0], data.wide[:, 1]),
        {"scipy": lambda data: stats.spearmanr(data.wide[:, 0], data.wide[:, 1]).statistic},
    ),
    contest(
        "rubin",
        lambda data: rubin(data.wide, np.square(data.wide / 50))["low"].iloc[0],
        {"the formula in scipy": rubin_by_scipy},
    ),
    contest(
        "fit_hierarchical",
        lambda data: fit_hierarchical(data.wide, data.dummies).mean[0],
        {"R lme4": InR(R_MIXED, "lme4")},
        1e-4,
    ),
    of_patients(
        "little_test", lambda data: little_test(data.values).statistic, {"EM in numpy": little_by_numpy}, tolerance=0.01
    ),
    of_patients(
        "balance_p_value",
        lambda data: balance_p_value(data.first, data.y, is_category=False),
        {"scipy": lambda data: stats.ttest_ind(data.first[data.y], data.first[~data.y], equal_var=False).pvalue},
    ),
    of_patients(
        "cox_snell_r2",
        lambda data: cox_snell_r2(Binary(data.y), data.risk),
        {"scikit-learn": cox_snell_by_sklearn},
        tolerance=1e-4,
    ),
]
