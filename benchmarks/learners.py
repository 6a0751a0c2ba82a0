"""Learners: fit on a matrix whose gaps are filled, and give 1,000 new patients their risks.

A peer gets its dummies off the clock. Where gapfit calibrates or stops by inner folds, so does the peer.
"""

from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import xgboost
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import gapfit
from benchmarks.contest import Contest, Score
from benchmarks.sides import InR
from benchmarks.tables import HORIZON, generate
from gapfit.data.outcome import Binary, Timed
from gapfit.data.schema import Schema
from gapfit.learn import Training


@cache
def matrices(table):
    cohort, rows = generate(table), table.rows
    frame = pd.concat([cohort.given, cohort.new.given])
    frame = frame.fillna(cohort.given.mode().iloc[0].to_dict() | cohort.given.median(numeric_only=True).to_dict())
    schema = Schema.learn(frame[:rows])
    values, dummies = schema.encode(frame).values, pd.get_dummies(frame, drop_first=True).to_numpy(float, copy=True)
    dummies = np.ascontiguousarray(dummies)
    outcomes = {"binary": Binary(cohort.died), "timed": Timed(cohort.time, cohort.status, HORIZON)}
    return SimpleNamespace(
        training={kind: Training(values[:rows], schema.layout, y, np.arange(rows)) for kind, y in outcomes.items()},
        new_values=values[rows:],
        truth={"binary": cohort.new.risk, "timed": cohort.new.risk_by_horizon},
        X=dummies[:rows],
        new=dummies[rows:],
        frame=frame[:rows],
        later=frame[rows:],
        y=cohort.died,
        time=cohort.time,
        status=cohort.status,
        leaf=max(1, round(rows**0.5 / 4)),
    )


def _own(name, kind, settings, data):
    learner, training = gapfit.make_learner(name, **settings), data.training[kind]
    return learner.fit(training, learner.tune(training, 0), 0).predict_risk(data.new_values)


def _recovered(kind, data, risk):
    """The share of the true risks' variance that these risks recover."""
    return 1 - np.square(risk - data.truth[kind]).mean() / data.truth[kind].var()


def contest(name, peers, kind="binary", **settings):
    ours = partial(_own, name.partition(",")[0], kind, settings)
    return Contest(name, matrices, ours, peers, Score("true risk", partial(_recovered, kind)))


def scaled(data):
    centre, scale = data.X.mean(axis=0), data.X.std(axis=0)
    return (data.X - centre) / scale, (data.new - centre) / scale


def bare(model, data):
    X, new = scaled(data)
    return raw_risk(clone(model).fit(X, data.y), new)


def raw_risk(fitted, X):
    return fitted.predict_proba(X)[:, 1] if hasattr(fitted, "predict_proba") else fitted.predict(X)


def raw_score(fitted, X):
    if hasattr(fitted, "decision_function"):
        return fitted.decision_function(X)
    return log_odds(raw_risk(fitted, X)) if hasattr(fitted, "predict_proba") else fitted.predict(X)


def log_odds(risk):
    return logit(np.clip(risk, 1e-4, 1 - 1e-4))


def platt(held_out, y, scores):
    line = LogisticRegression(C=100, solver="newton-cholesky").fit(held_out[:, None], y)
    return expit(line.intercept_[0] + line.coef_[0, 0] * scores)


def calibrated(model, data, folds=5, refit=True, most=None):
    """Platt scaling of held-out scores. Without `refit`, the folds' models are averaged; each sees `most` rows."""
    (X, new), fold = scaled(data), np.arange(len(data.y)) % folds
    held_out, models = np.empty(len(X)), []
    for k in range(folds):
        seen = np.random.default_rng(k).permutation(np.flatnonzero(fold != k))[:most] if most else fold != k
        models.append(clone(model).fit(X[seen], data.y[seen]))
        held_out[fold == k] = raw_score(models[-1], X[fold == k])
    models = [clone(model).fit(X, data.y)] if refit else models
    return platt(held_out, data.y, np.mean([raw_score(each, new) for each in models], axis=0))


def nearest(data):
    """Calibrated on 1,000 patients, each left out in turn."""
    (X, new), count = scaled(data), round(len(data.y) ** (2 / 3))
    search = KNeighborsClassifier(algorithm="brute").fit(X, data.y)
    own = search.kneighbors(X[:1000], count + 1, return_distance=False)[:, 1:]
    votes = (data.y[rows].mean(axis=1) for rows in (own, search.kneighbors(new, count, return_distance=False)))
    held_out, scores = (logit((count * share + 0.25) / (count + 1)) for share in votes)
    return platt(held_out, data.y[:1000], scores)


def machines(data):
    model = SVC(C=0.5, gamma=1 / (3 * data.X.shape[1]), class_weight="balanced", tol=0.01)
    return calibrated(model, data, refit=False, most=2000)


def networks(data):
    decay = 0.3 * np.sqrt(data.X.size * 2 / 3 * data.y.var())
    model = MLPClassifier((5,), "tanh", solver="lbfgs", alpha=decay, max_iter=150, random_state=0)
    return calibrated(model, data, folds=3, refit=False)


def forest(data):
    model = RandomForestClassifier(300, min_samples_leaf=data.leaf, oob_score=True, random_state=0).fit(data.X, data.y)
    return platt(log_odds(model.oob_decision_function_[:, 1]), data.y, raw_score(model, data.new))


def boosted(data, label, objective, depths):
    """The margins of the training and new rows. The peer is spared the calibration."""
    settings = {"eta": 0.08, "subsample": 0.5, "colsample_bytree": 0.5, "min_child_weight": 2, "lambda": 10}
    tried = [settings | {"max_bin": 64, "nthread": 1, "objective": objective, "max_depth": each} for each in depths]
    matrix = xgboost.DMatrix(data.X, label, nthread=1)
    curves = [xgboost.cv(each, matrix, 600, early_stopping_rounds=20).iloc[:, 2] for each in tried]
    best = np.argmin([curve.iloc[-1] for curve in curves])
    booster = xgboost.train(tried[best], matrix, round(1.15 * len(curves[best])))
    return lambda X: booster.inplace_predict(X, predict_type="margin")


def boosted_risk(data):
    return expit(boosted(data, data.y, "binary:logistic", [3])(data.new))


def boosted_hazard(data):
    margins = boosted(data, np.where(data.status, data.time, -data.time), "survival:cox", [2, 4])
    order = np.argsort(-data.time)
    jumps = ((data.status == 1) & (data.time <= HORIZON))[order] / np.exp(margins(data.X))[order].cumsum()
    return -np.expm1(-jumps.sum() * np.exp(margins(data.new)))


def blended(data):
    linear = bare(LogisticRegressionCV(Cs=np.logspace(-3, 1, 5), cv=3, scoring="neg_log_loss"), data)
    return expit(log_odds(linear) / 2 + log_odds(forest(data)) / 4 + log_odds(boosted_risk(data)) / 4)


def small_tree(data):
    return raw_risk(DecisionTreeClassifier(max_leaf_nodes=5, random_state=0).fit(data.X, data.y), data.new)


R_GROW = """grow <- function(rows, ...) ranger(x = frame[rows, ], y = y[rows], num.trees = 300,
  min.node.size = 2 * leaf, min.bucket = leaf, respect.unordered.factors = "order", verbose = FALSE, ...)
odds <- function(risk) qlogis(pmin(pmax(risk, 0.005), 0.995))
"""
R_FOREST = f"""{R_GROW}fit <- grow(TRUE)
line <- glm.fit(cbind(1, odds(fit$predictions)), y, family = binomial())$coefficients
plogis(line[1] + line[2] * odds(predict(fit, later)$predictions))"""
R_STACK = f"""{R_GROW}both <- function(rows, matrix, table) cbind(1,
  cbind(1, matrix) %*% glm.fit(cbind(1, X[rows, ]), y[rows], family = binomial())$coefficients,
  odds(predict(grow(rows, oob.error = FALSE), table)$predictions))
fold <- seq_along(y) %% 5
held <- do.call(rbind, lapply(0:4, function(k) both(fold != k, X[fold == k, ], frame[fold == k, ])))
plogis(both(TRUE, new, later) %*% glm.fit(held, y[order(fold)], family = binomial())$coefficients)"""
# Random cuts and one time of interest make ranger's survival forest many times faster than its default.
R_SURVIVAL_FOREST = f"""fit <- ranger(x = frame, y = Surv(time, status), num.trees = 300, min.node.size = 2 * leaf,
  splitrule = "extratrees", time.interest = c(1, {HORIZON}), oob.error = FALSE, verbose = FALSE)
1 - predict(fit, later)$survival[, 2]"""
R_BRESLOW = f"""
late <- order(-time)
1 - exp(-sum((status * (time <= {HORIZON}))[late] / cumsum(exp(own[late]))) * exp(theirs))"""
R_FROM_SLOPES = f"\nown <- X %*% slopes; theirs <- new %*% slopes{R_BRESLOW}"
R_COX = """slopes <- coxph.fit(X, Surv(time, status), NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL,
  resid = FALSE)$coefficients"""
R_RIDGE_COX = """fit <- cv.glmnet(X, Surv(time, status), family = "cox", alpha = 0, nfolds = 5, nlambda = 10)
slopes <- as.numeric(coef(fit, s = "lambda.min"))"""
R_STEP = f"""fit <- step(coxph(Surv(time, status) ~ 1, frame), reformulate(names(frame)), direction = "forward",
  k = log(nrow(frame)), trace = 0)
own <- predict(fit); theirs <- predict(fit, later){R_BRESLOW}"""
R_PLS = """centre <- colMeans(X); spread <- sqrt(colMeans(X^2) - centre^2)
fold <- seq_along(y) %% 5; held <- numeric(length(y)); Z <- t((t(X) - centre) / spread)
slopes <- function(rows) kernelpls.fit(Z[rows, ], y[rows], 2, stripped = TRUE)$coefficients[, 1, 2]
for (k in 0:4) held[fold == k] <- Z[fold == k, ] %*% slopes(fold != k)
line <- glm.fit(cbind(1, held), y, family = binomial())$coefficients
plogis(line[1] + line[2] * crossprod((t(new) - centre) / spread, slopes(TRUE)))"""
PLAIN, PLS = {"penalty": 0, "tame": False}, PLSRegression(2, scale=False)
SOLVERS = ("newton-cholesky", "lbfgs")

CONTESTS = [
    contest(
        "logistic",
        {f"scikit-learn, {solver}": partial(bare, LogisticRegression(solver=solver)) for solver in SOLVERS},
        penalty=1.0,
        tame=False,
    ),
    contest(
        "logistic, tuned",
        {
            "LogisticRegressionCV": partial(
                bare, LogisticRegressionCV(Cs=np.logspace(-3, 1, 5), cv=3, scoring="neg_log_loss")
            )
        },
    ),
    contest("forest", {"R ranger": InR(R_FOREST, "ranger"), "scikit-learn": forest}),
    contest("forest, in time", {"R ranger": InR(R_SURVIVAL_FOREST, "ranger survival")}, "timed"),
    contest("xgboost", {"xgboost.cv and train": boosted_risk}),
    contest("xgboost, in time", {"xgboost.cv and train": boosted_hazard}, "timed"),
    contest("blend", {"the same blend on stock libraries": blended}),
    contest("cox", {"R coxph.fit": InR(R_COX + R_FROM_SLOPES, "survival")}, "timed", **PLAIN),
    contest("cox, tuned", {"R cv.glmnet": InR(R_RIDGE_COX + R_FROM_SLOPES, "survival glmnet")}, "timed"),
    contest("cox-stepwise", {"R step": InR(R_STEP, "survival")}, "timed", criterion="bic", **PLAIN),
    contest("naive-bayes", {"GaussianNB": partial(calibrated, GaussianNB())}),
    contest("naive-bayes, peer uncalibrated", {"GaussianNB": partial(bare, GaussianNB())}),
    contest("sda", {"scikit-learn LDA": partial(bare, LinearDiscriminantAnalysis("lsqr", "auto"))}),
    contest("pls", {"PLSRegression": partial(calibrated, PLS), "R pls": InR(R_PLS, "pls")}),
    contest("pls, peer uncalibrated", {"PLSRegression": partial(bare, PLS)}),
    contest("knn", {"KNeighborsClassifier": nearest}),
    contest("svm", {"SVC": machines}),
    contest("mlp", {"MLPClassifier": networks}),
    contest("stack", {"the same stack on R's ranger and glm.fit": InR(R_STACK, "ranger")}),
    contest("frugal-tree", {"a scikit-learn tree with five leaves": small_tree}),
]
