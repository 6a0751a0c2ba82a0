"""What a careful analyst fits without gapfit. Each takes a training cohort and new patients, and gives risks."""

import numpy as np
import pandas as pd
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def regression(train, new, seed):
    """Mean imputation, scaling, and logistic or Cox regression under scikit-learn's default ridge."""
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    model = LogisticRegression(max_iter=1000) if train.time is None else CoxPHSurvivalAnalysis(alpha=1.0, ties="efron")
    return _risks(make_pipeline(SimpleImputer(), StandardScaler(), model), train, new)


def forest(train, new, seed):
    """IterativeImputer, and a random forest with leaves large enough to give probabilities."""
    from sksurv.ensemble import RandomSurvivalForest

    kind = RandomForestClassifier if train.time is None else RandomSurvivalForest
    model = kind(n_estimators=300, min_samples_leaf=5, random_state=seed)
    return _risks(make_pipeline(IterativeImputer(random_state=seed, skip_complete=True), model), train, new)


def boosting(train, new, seed):
    """XGBoost on the gaps as they are, with shallow trees, stopped by five-fold cross-validation."""
    from sksurv.linear_model.coxph import BreslowEstimator

    seen, unseen = _numbers(train.predictors, new)
    settings = {"max_depth": 3, "eta": 0.05, "subsample": 0.8, "colsample_bytree": 0.8, "nthread": 1, "seed": seed}
    if train.time is None:
        objective, labels = "binary:logistic", train.status
    else:
        event, time = _follow_up(train)
        objective, labels = "survival:cox", np.where(event, time, -time)
    settings["objective"], matrix = objective, xgboost.DMatrix(seen, labels)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(seen, train.has_event))
    rounds = len(xgboost.cv(settings, matrix, 1000, folds=folds, early_stopping_rounds=20))
    booster = xgboost.train(settings, matrix, rounds)
    if train.time is None:
        return booster.inplace_predict(unseen)
    fitted, scores = (booster.inplace_predict(rows, predict_type="margin") for rows in (seen, unseen))
    return 1 - BreslowEstimator().fit(fitted, event, time).baseline_survival_(train.horizon) ** np.exp(scores)


BASELINES = {fit.__name__: fit for fit in (regression, forest, boosting)}


def _risks(pipeline, train, new):
    from sksurv.util import Surv

    seen, unseen = _numbers(train.predictors, new)
    if train.time is None:
        return pipeline.fit(seen, train.status).predict_proba(unseen)[:, 1]
    curves = pipeline.fit(seen, Surv.from_arrays(*_follow_up(train))).predict_survival_function(unseen)
    return np.array([1 - curve(train.horizon) for curve in curves])


def _follow_up(cohort):
    """These models know no competing events. As in Fine and Gray's, such a patient stays at risk to the end."""
    return cohort.status == 1, np.where(cohort.status == 2, cohort.time.max(), cohort.time)


def _numbers(train, new):
    """Both tables with a dummy for each of the training rows' categories, and gaps kept as gaps."""

    def coded(frame):
        columns = [frame.select_dtypes("number")]
        for name, cells in train.select_dtypes(exclude="number").items():
            columns += [(frame[name] == level).where(frame[name].notna()) for level in cells.dropna().unique()]
        return pd.concat(columns, axis=1).to_numpy(float)

    return coded(train), coded(new)
