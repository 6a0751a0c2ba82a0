"""Analyses of a cohort, a model or held-out risks."""

from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.imputation.mice import MICE

import gapfit
from benchmarks.contest import Contest, Score, same
from benchmarks.metrics import by_ranks, line_by_statsmodels
from benchmarks.sides import InR
from benchmarks.tables import LARGE, SMALL, generate
from gapfit.analysis.comparison.choice import Losses
from gapfit.analysis.comparison.performance import corrected_performance
from gapfit.analysis.validation.scores import bootstrapped_scores, resamples_for
from gapfit.api.amputation import ampute
from gapfit.audit import CohortOptions
from gapfit.audit.cohort import audit_cohort
from gapfit.data.outcome import Binary
from gapfit.study.held_out import Candidate, HeldOut

TWO, NUMERIC = (SMALL[0], LARGE[0]), (SMALL[0], LARGE[1])
TERMS, PATIENTS, DRAWS = ["x0", "x1", "x2", "x3"], 50, 256


@cache
def with_a_leak(table):
    cohort = generate(table)
    leak = np.where(cohort.died, 3.0, 20.0) + np.random.default_rng(0).gamma(2, 2, table.rows).round(1)
    return cohort.given.assign(days=leak, died=cohort.died)


def audited(frame):
    return {question.column for question in audit_cohort(frame, CohortOptions(outcome="died")).questions}


def screened(frame):
    """Exact duplicates, constants, round codes for missing, and each column's AUROC by its values and its gaps."""
    y, doubted = frame["died"].to_numpy(), set()
    frame.duplicated().sum()
    for name, cells in frame.drop(columns="died").items():
        gaps, is_number = cells.isna().to_numpy(), cells.dtype == float
        scores = cells if is_number else frame["died"].groupby(cells).transform("mean")
        strengths = by_ranks(y[~gaps], scores.to_numpy(float)[~gaps]), by_ranks(y, gaps.astype(float))
        if np.abs(np.subtract(strengths, 0.5)).max() > 0.45 or cells.nunique() < 2 or cells.isin([-9, 999]).any():
            doubted.add(name)
    return doubted


@cache
def held_out(table):
    """Sixteen candidates' risks in five folds."""
    cohort, rng, rows = generate(table), np.random.default_rng(table.seed), np.arange(table.rows)
    risks = expit(logit(cohort.risk) + rng.normal(0, 0.5, (16, 1, table.rows)))
    candidates = [Candidate(f"strategy {number}", "logistic", (0,)) for number in range(16)]
    return HeldOut(candidates, risks, rows[None] % 5, Binary(cohort.died), rows)


def three_metrics(y, risk):
    return np.square(risk - y).mean(), by_ranks(y, risk), line_by_statsmodels(1, y, risk)


def _brier(table, column):
    return table.set_index("metric").loc["brier", column]


def corrected(held):
    losses = Losses(held)
    return _brier(corrected_performance(held, losses, int(losses.brier.argmin()), 0), "estimate")


def corrected_by_loop(held):
    y, risks, rng, found = held.outcome.event, held.risks[:, 0], np.random.default_rng(0), []
    errors = np.square(risks - y)
    for _ in range(500):
        copies = np.bincount(rng.integers(len(y), size=len(y)), minlength=len(y))
        found.append(three_metrics(y[copies == 0], risks[np.argmin(errors @ copies), copies == 0]))
    return np.mean(found, axis=0)[0]


def bootstrapped(held):
    return _brier(bootstrapped_scores(held.outcome, held.risks[0, 0], held.groups, 0), "low")


def bootstrapped_by_loop(held):
    y, risk, rng = held.outcome.event, held.risks[0, 0], np.random.default_rng(0)
    resamples = (rng.integers(len(y), size=len(y)) for _ in range(resamples_for(len(y))))
    return np.quantile([three_metrics(y[rows], risk[rows]) for rows in resamples], 0.025, axis=0)[0]


@cache
def analysed(table):
    """With the estimates that the cohort would give without gaps, and five fits to pool."""
    cohort = generate(table)
    design = sm.add_constant(cohort.full[TERMS])
    noise = np.random.default_rng(0).normal(1, 0.01, (5, *design.shape))
    noise[:, :, 0] = 1
    return SimpleNamespace(
        given=cohort.given.assign(died=cohort.died.astype(int)),
        whole=sm.Logit(cohort.died, design).fit(disp=0),
        fits=[sm.Logit(cohort.died, design * each).fit(disp=0) for each in noise],
    )


def effects(data):
    found = gapfit.effects(data.given, "died", terms=TERMS, method="pmm", m=5, keep_all=True)
    return found.table["estimate"].to_numpy()


def closeness(data, estimates):
    """Minus the root mean square distance from the estimates without gaps, in their standard errors."""
    return -np.sqrt(np.mean(np.square((estimates - data.whole.params.iloc[1:]) / data.whole.bse.iloc[1:])))


def combined(data):
    pooled = MICE("", sm.Logit, None)
    pooled.results_list, pooled.endog_names, pooled.exog_names = data.fits, "died", data.whole.model.exog_names
    return pooled.combine().conf_int().mean(axis=1)[1]


@cache
def models(table):
    """Five draws and a logistic regression on both sides, and new patients with gaps."""
    cohort = generate(table)
    X, new, full = (each.select_dtypes("number") for each in (cohort.given, cohort.new.given, cohort.new.full))
    gapped = np.flatnonzero(new.isna().any(axis=1))[:PATIENTS]
    imputers = (IterativeImputer(sample_posterior=True, max_iter=5, random_state=draw) for draw in range(5))
    stock = [make_pipeline(each, StandardScaler(), LogisticRegression()).fit(X, cohort.died) for each in imputers]
    own = gapfit.RiskModel("mice", "logistic", random_state=0).fit(X, cohort.died)
    return SimpleNamespace(own=own, stock=stock, new=new.iloc[gapped], full=full.iloc[gapped])


def stock_risks(data, frame):
    return np.mean([each.predict_proba(frame)[:, 1] for each in data.stock], axis=0)


def ranges(data):
    table = gapfit.explain(data.own, data.new).table
    return table["low"], table["high"], True


def ranges_by_draws(data):
    """The range alone: the baseline is spared what to measure next, and the drivers."""
    risks = data.stock[0].predict_proba(data.new.iloc[np.arange(len(data.new)).repeat(DRAWS)])[:, 1]
    return *np.quantile(risks.reshape(-1, DRAWS), [0.05, 0.95], axis=1), False


def covered(data, answer):
    """The share of ranges that hold the risk that the same model gives once the gaps are measured."""
    low, high, is_own = answer
    risk = data.own.predict_risk(data.full) if is_own else data.stock[0].predict_proba(data.full)[:, 1]
    return np.mean((low <= risk) & (risk <= high))


@cache
def measurements(table):
    return SimpleNamespace(full=generate(table).full.select_dtypes("number"))


def amputed(mechanism, data):
    return ampute(data.full, mechanism, 0.3, data.full.columns[1:]).rate


def r_ampute(arguments):
    """One pattern, which is the least work that R can be given."""
    code = f"mean(is.na(ampute(full, 0.3, c(1, rep(0, ncol(full) - 1)), {arguments})$amp[-1]))"
    return {"R mice::ampute": InR(code, "mice")}


R_MECHANISMS = {"mcar": "mech = 'MCAR'", "mar": "mech = 'MAR'", "mnar": "mech = 'MNAR'", "extremes": "type = 'TAIL'"}
R_MECHANISMS |= {"panel": R_MECHANISMS["mcar"], "correlated": R_MECHANISMS["mnar"]}
R_EFFECTS = f"""drawn <- mice(given, m = 5, maxit = 20, method = "pmm", printFlag = FALSE)
summary(pool(with(drawn, glm(died ~ {" + ".join(TERMS)}, binomial))))$estimate[-1]"""

CONTESTS = [
    Contest(
        "audit",
        with_a_leak,
        audited,
        {"four checks in pandas": screened},
        Score("only the leak", lambda frame, doubted: float(doubted == {"days"})),
    ),
    Contest(
        "corrected_performance",
        held_out,
        corrected,
        {"a loop of three metrics": corrected_by_loop},
        same("Brier", 0.01),
        TWO,
    ),
    Contest(
        "bootstrapped_scores",
        held_out,
        bootstrapped,
        {"a loop of three metrics": bootstrapped_by_loop},
        same("Brier", 0.01),
        TWO,
    ),
    Contest(
        "effects", analysed, effects, {"R mice": InR(R_EFFECTS, "mice")}, Score("SEs off", closeness, 0.5), NUMERIC
    ),
    Contest(
        "pool",
        analysed,
        lambda data: gapfit.pool(data.fits)["estimate"].iloc[1],
        {"statsmodels MICE": combined},
        same(),
        NUMERIC,
    ),
    Contest(
        "assess, one patient",
        models,
        lambda data: data.own.assess(data.new[:1])["risk"].iloc[0],
        {"five scikit-learn pipelines": lambda data: stock_risks(data, data.new[:1])[0]},
        same("risk", 0.2),
        SMALL[::2],
    ),
    Contest(
        "explain",
        models,
        ranges,
        {"draws from IterativeImputer": ranges_by_draws},
        Score("covered", covered, 0.1),
        SMALL[::2],
    ),
    *(
        Contest(name, measurements, partial(amputed, name), r_ampute(arguments), same("rate", 0.1), NUMERIC)
        for name, arguments in R_MECHANISMS.items()
    ),
]
