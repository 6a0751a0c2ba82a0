import numpy as np
import pandas as pd
import pytest
import xgboost
from cohorts import as_matrix, cohort
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from gapfit import RiskModel, TimeToEvent, make_learner, metrics
from gapfit.data.outcome import Binary, Timed
from gapfit.learn import LEARNERS, Training, booster_types
from gapfit.learn.boosters import Target
from gapfit.learn.calibration import Recalibration

BINARY = [name for name in LEARNERS if make_learner(name).takes(Binary)]
TIMED = [name for name in LEARNERS if make_learner(name).takes(Timed)]
SMOOTH = [name for name in BINARY if name != "frugal-tree"]
"""A frugal tree has five risks at most, so it cannot be near every patient's."""


def training(frame, event, groups=None):
    values, layout = as_matrix(frame)
    return Training(values, layout, Binary(np.asarray(event) == 1), np.arange(len(frame)) if groups is None else groups)


@pytest.mark.parametrize("learner", BINARY)
@pytest.mark.parametrize("event_is_rare", [True, False])
@pytest.mark.parametrize(("event", "other"), [("dead", "alive"), ("dead", "well"), (0, 1)])
def test_the_risk_is_that_of_the_event(learner, event_is_rare, event, other):
    (frame, died, _), (new, _, truth) = cohort(200, gaps=0, signal=2), cohort(300, seed=1, gaps=0, signal=2)
    labels, truth = np.where(died == event_is_rare, event, other), truth if event_is_rare else 1 - truth
    model = RiskModel("mean", learner, event=[event], random_state=0).fit(frame, labels)
    risks = model.predict_risk(new)
    assert np.corrcoef(risks, truth)[0, 1] > 0.7
    assert risks.mean() == pytest.approx(truth.mean(), abs=0.08)
    assert 0 < risks.min() < risks.max() < 1
    np.testing.assert_array_equal(model.predict_proba(new)[:, list(model.classes_).index(event)], risks)


@pytest.mark.parametrize("learner", TIMED)
@pytest.mark.parametrize("horizon", [0.5, 5.0])
def test_the_risk_is_that_of_the_event_by_the_horizon(learner, horizon):
    (frame, _, rate), (new, _, new_rate) = cohort(300, gaps=0, signal=2), cohort(300, seed=1, gaps=0, signal=2)
    time = np.random.default_rng(0).exponential(1 / rate)
    follow_up = TimeToEvent(np.minimum(time, 8), (time < 8).astype(int), horizon)
    risks = RiskModel("mean", learner, random_state=0).fit(frame, follow_up).predict_risk(new)
    truth = 1 - np.exp(-new_rate * horizon)
    assert np.corrcoef(risks, truth)[0, 1] > 0.6
    assert risks.mean() == pytest.approx(truth.mean(), abs=0.08)


@pytest.mark.parametrize("learner", SMOOTH)
@pytest.mark.parametrize(("rows", "replicates"), [(300, 6), (2000, 1), (6000, 1)])
def test_defaults_are_calibrated_and_near_the_true_risk(learner, rows, replicates):
    new, died, truth = cohort(3000, seed=99, gaps=0.05)
    risks = [
        RiskModel("mean", learner, random_state=seed).fit(*cohort(rows, seed, gaps=0.05)[:2]).predict_risk(new)
        for seed in range(replicates)
    ]
    assert 0.8 < np.mean([metrics.slope(died, risk) for risk in risks]) < 1.25
    assert np.square(np.array(risks) - truth).mean() / truth.var() < (0.35 if rows == 300 else 0.2)


@pytest.mark.parametrize("learner", SMOOTH)
def test_copies_of_a_patient_do_not_make_a_learner_overconfident(learner):
    new, died, _ = cohort(2000, seed=99, signal=0.6)
    slopes = []
    for seed in range(5):
        frame, event, _ = cohort(300, seed, signal=0.6)
        rows = np.repeat(np.arange(300), 4)
        model = RiskModel("mean", learner, random_state=0).fit(frame.iloc[rows], event[rows], groups=rows)
        slopes.append(metrics.slope(died, model.predict_risk(new)))
    assert np.mean(slopes) > 0.75


def test_logistic_is_not_thrown_by_a_skewed_value_or_a_wild_one():
    rng = np.random.default_rng(0)
    level = rng.normal(size=5000)
    frame, truth = pd.DataFrame({"crp": np.exp(1.5 * level)}), expit(-1 + level)
    event = rng.random(5000) < truth
    frame.loc[np.flatnonzero(~event)[0], "crp"] = 1e6
    risks = RiskModel("mean", "logistic").fit(frame[:1000], event[:1000]).predict_risk(frame[1000:])
    plain = LogisticRegression().fit(frame[:1000], event[:1000]).predict_proba(frame[1000:])[:, 1]
    assert np.abs(risks - truth[1000:]).mean() < 0.03 < 0.1 < np.abs(plain - truth[1000:]).mean()


def test_logistic_with_a_fixed_penalty_on_raw_columns_is_scikit_learns():
    frame, died, _ = cohort(500, gaps=0)
    frame = frame.select_dtypes("number")
    ours = RiskModel("mean", make_learner("logistic", penalty=1.0, standardise=False, tame=False)).fit(frame, died)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(frame, died)
    np.testing.assert_allclose(ours.predict_proba(frame), theirs.predict_proba(frame), atol=1e-7)


def test_logistic_shrinks_noise_harder_than_signal():
    penalties = [make_learner("logistic").tune(training(*cohort(600, gaps=0, signal=s)[:2]), 0) for s in (0, 1, 3)]
    assert penalties[0] > 2 * penalties[1] > 4 * penalties[2]


def test_xgboost_with_fixed_rounds_is_the_librarys_own():
    frame, died, _ = cohort(400)
    rows = training(frame.select_dtypes("number"), died)
    shared = {"max_depth": 3, "learning_rate": 0.1, "subsample": 1.0, "colsample_bytree": 1.0, "max_bin": 256}
    shared |= {"min_child_weight": 1.0, "reg_lambda": 1.0}
    ours = make_learner("xgboost", rounds=30, **shared)
    ours.fit(rows, ours.tune(rows, 0), 0)
    theirs = xgboost.XGBClassifier(n_estimators=30, base_score=(died.sum() + 0.5) / 401, n_jobs=1, **shared)
    risks = ours.predict_risk(rows.values)
    np.testing.assert_allclose(risks, theirs.fit(rows.values, died).predict_proba(rows.values)[:, 1], atol=1e-6)
    assert np.ptp(logit(risks) - ours.contributions(rows.values).sum(axis=1)) < 1e-4


def test_a_booster_is_the_same_bytes_as_from_the_librarys_own_classes(monkeypatch):
    frame, died, _ = cohort(200)
    rows = training(frame, died)
    assert rows.layout.nominal.any()
    ours = Target.of(rows).boost({"subsample": 0.5}, 5, seed=1).save_raw()
    monkeypatch.setattr(booster_types, "Matrix", xgboost.DMatrix)
    monkeypatch.setattr(booster_types, "Booster", xgboost.Booster)
    assert ours == Target.of(rows).boost({"subsample": 0.5}, 5, seed=1).save_raw()


def test_recalibration_finds_the_true_line_and_never_reverses_the_order():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=20_000)
    event = rng.random(20_000) < expit(-1 + 0.5 * scores)
    line = Recalibration.learn(scores, event, prior_sd=0.3)
    assert (line.intercept, line.slope) == pytest.approx((-1, 0.5), abs=0.05)
    assert Recalibration.learn(-scores, event, prior_sd=0.3).slope > 0


def test_tuning_leaves_a_setting_that_the_user_fixed():
    frame, died, _ = cohort(200)
    fixed = RiskModel("mean", make_learner("logistic", penalty=0), tune=True).fit(frame, died)
    assert fixed.ensemble_.members[0].penalty_ == 0
