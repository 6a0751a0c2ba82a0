"""What every learner promises for a time to event."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xgboost
from fitting import fitted, training
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit

import gapfit
from gapfit import RiskModel, TimeToEvent, make_learner, metrics
from gapfit.data.outcome import Binary, Timed
from gapfit.data.simulated import simulate_registry
from gapfit.errors import InputError
from gapfit.kernels.cox_fit import baseline_hazard
from gapfit.learn import pseudo_outcomes
from gapfit.learn.calibration import CALIBRATIONS

ERRORS = {"cox": 0.08, "cox-stepwise": 0.08, "logistic": 0.12, "xgboost": 0.2, "forest": 0.3}
"""The most squared error allowed, as a share of the true risk's variance."""
every_learner = pytest.mark.parametrize("name", ERRORS)


@cache
def registry(rows, competing=True, seed=0):
    """Training rows, new rows, and their true risk of death in a year. About a third are censored by then."""
    simulated = simulate_registry(rows + 3000, 12, seed, competing=competing, censoring=3)
    everyone = training(simulated.complete, simulated.outcome(horizon=365))
    return everyone.take(np.arange(rows)), everyone.values[rows:], simulated.true_risk(horizon=365)[rows:]


def slope(risk, truth):
    return np.polyfit(logit(risk), logit(truth), 1)[0]


@every_learner
@pytest.mark.parametrize("competing", [True, False])
def test_the_true_risk_is_recovered(name, competing):
    rows, new, truth = registry(5000, competing)
    risk = fitted(name, rows).predict_risk(new)
    assert risk.mean() == pytest.approx(truth.mean(), abs=0.015)
    assert 0.85 < slope(risk, truth) < 1.15
    assert np.square(risk - truth).mean() / truth.var() < ERRORS[name]


@every_learner
def test_small_cohorts_get_calibrated_risks(name):
    cases = [registry(300, seed=seed) for seed in range(6)]
    assert 0.8 < np.mean([slope(fitted(name, rows).predict_risk(new), truth) for rows, new, truth in cases]) < 1.25


@every_learner
def test_censoring_the_competitors_overstates_the_risk(name):
    simulated = simulate_registry(2000, 10, censoring=0.5)
    rows = training(simulated.complete, simulated.outcome(event=2, horizon=900))
    truth = simulated.true_risk(event=2, horizon=900).mean()
    assert fitted(name, rows).predict_risk(rows.values).mean() == pytest.approx(truth, abs=0.025)
    censored = replace(rows, outcome=rows.outcome.censoring_competitors())
    assert fitted(name, censored).predict_risk(rows.values).mean() > truth + 0.04


@pytest.mark.parametrize("name", ["cox", "cox-stepwise"])
def test_copies_of_a_patient_do_not_make_cox_overconfident(name):
    slopes = []
    for seed in range(3):
        rows, new, truth = registry(300, seed=seed)
        slopes.append(slope(fitted(name, rows.take(np.repeat(np.arange(300), 4))).predict_risk(new), truth))
    assert np.mean(slopes) > 0.8


@every_learner
@pytest.mark.parametrize("hazard_ratio", [1 / 3, 3])
def test_a_site_that_is_never_followed_to_the_horizon_gets_its_true_risk(name, hazard_ratio):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=4000), "new": np.arange(4000) % 2})
    hazard = (0.3 * np.exp(0.5 * frame["x"]) * hazard_ratio ** frame["new"]).to_numpy()
    time, lost = rng.exponential(1 / hazard), np.where(frame["new"], 0.5, 3) * rng.uniform(0.2, 1, 4000)
    rows = training(frame, Timed(np.minimum(time, lost), (time <= lost).astype(np.int64), 1.0))
    errors = fitted(name, rows).predict_risk(rows.values) + np.expm1(-hazard)
    assert_allclose([errors[::2].mean(), errors[1::2].mean()], 0, atol=0.07 if name == "forest" else 0.05)


@pytest.mark.parametrize(("name", "settings"), [*((name, {}) for name in ERRORS), ("xgboost", {"calibrate": False})])
def test_whole_years_in_a_sorted_table_bias_no_risk(name, settings):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.normal(size=4000), "idle": np.sort(rng.normal(size=4000))})
    hazard = 0.25 * np.exp(0.5 * frame["x"].to_numpy())
    time, lost = np.ceil(rng.exponential(1 / hazard)), np.ceil(rng.exponential(4, 4000))
    rows = training(frame, Timed(np.minimum(time, lost), (time <= lost).astype(np.int64), 3.0))
    errors = fitted(name, rows, **settings).predict_risk(rows.values) + np.expm1(-3 * hazard)
    assert errors.mean() == pytest.approx(0, abs=0.02)
    assert errors[:1300].mean() == pytest.approx(errors[-1300:].mean(), abs=0.04)


def awkward_cohorts():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=60), "kind": rng.choice(list("abc"), 60), "constant": 1.5})
    time, cause, first = np.arange(60.0), rng.integers(0, 2, 60), np.arange(60) == 0
    yield "one competing event", frame, Timed(time, np.where(time == 3, 2, cause), 30)
    yield "competitors after the horizon", frame, Timed(time, np.where(time > 40, 2, cause), 30)
    yield "one event, at time zero", frame, Timed(time, first.astype(np.int64), 30)
    yield "one event among competitors", frame, Timed(time, np.where(first, 1, 2 * cause), 30)
    yield "two times", frame, Timed(1.0 + time % 2, rng.integers(0, 3, 60), 1)
    yield "follow-up short of the horizon", frame, Timed(time, rng.integers(0, 3, 60), 100)
    yield "separation", frame.assign(leak=time, copy=2 * time, dies=cause), Timed(time, cause, 30)
    yield "nothing varies", frame[["constant"]], Timed(time, rng.integers(0, 3, 60), 30)
    yield "more columns than rows", pd.DataFrame(rng.normal(size=(20, 25))), Timed(time[:20], cause[:20], 10)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "settings"),
    [*((name, {}) for name in ERRORS), ("cox", {"penalty": 0}), ("cox-stepwise", {"penalty": 0, "direction": "both"})],
)
def test_awkward_cohorts_get_risks(name, settings):
    for label, frame, outcome in awkward_cohorts():
        rows = training(frame, outcome)
        risk = fitted(name, rows, **settings).predict_risk(rows.values)
        assert ((risk >= 0) & (risk <= 1)).all(), label
        assert risk.mean() == pytest.approx(metrics.observed_risk(outcome), abs=0.25), label


@every_learner
def test_a_saved_model_answers_alike_alone_or_in_a_batch(name, tmp_path):
    simulated = simulate_registry(400, 10)
    model = RiskModel("mean", name, random_state=0).fit(simulated.predictors, simulated.outcome(horizon=365))
    model.save(tmp_path / "model.gapfit")
    loaded, risk = gapfit.load(tmp_path / "model.gapfit"), model.predict_risk(simulated.predictors)
    assert_array_equal(loaded.predict_risk(simulated.predictors), risk)
    assert_array_equal([loaded.predict_risk(simulated.predictors[row : row + 1])[0] for row in range(5)], risk[:5])


@every_learner
def test_a_fitted_learner_tells_no_time(name):
    rows = registry(300)[0]
    outcome = rows.outcome
    warped = replace(rows, outcome=Timed(np.sqrt(outcome.time), outcome.cause, float(np.sqrt(outcome.horizon))))
    learner = fitted(name, rows)
    assert pickle.dumps(learner) == pickle.dumps(fitted(name, warped))
    if name not in ("forest", "logistic"):
        assert 1 < len(learner.incidence_.log_hazards) <= ((outcome.cause > 0) & (outcome.time <= 365)).sum() / 10


def test_xgboost_with_fixed_rounds_is_the_librarys_cox_model_on_breslows_baseline():
    simulated = simulate_registry(600, 10, competing=False)
    simulated = replace(simulated, time=simulated.time - np.arange(600) / 1000)  # The library mishandles ties.
    rows = training(simulated.predictors.select_dtypes("number"), simulated.outcome())
    shared = {"max_depth": 2, "learning_rate": 0.1, "subsample": 1.0, "colsample_bytree": 1.0, "max_bin": 256}
    shared |= {"min_child_weight": 1.0, "reg_lambda": 1.0}
    ours, died = fitted("xgboost", rows, rounds=30, **shared), simulated.status == 1
    theirs = xgboost.XGBRegressor(objective="survival:cox", n_estimators=30, base_score=1.0, n_jobs=1, **shared)
    ratios = theirs.fit(rows.values, np.where(died, 1, -1) * simulated.time).predict(rows.values)
    times, hazard = baseline_hazard(np.log(ratios), simulated.time, died, ties="breslow")
    assert_allclose(ours.predict_risk(rows.values), 1 - np.exp(-hazard[times <= 180][-1] * ratios), atol=1e-5)
    assert ours.gains().argmax() == 0


def test_xgboost_goes_deep_only_for_an_interaction():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1500, 3)))
    script = {"max_depth": [1, 4], "colsample_bytree": 1.0, "folds": 4, "patience": 30, "calibrate": False}
    for effect, depth in ((np.sign(frame[0]), 1), (np.sign(frame[0] * frame[1]), 4)):
        outcome = Timed(rng.exponential(np.exp(-effect)), np.ones(1500, dtype=np.int64), 1.0)
        assert fitted("xgboost", training(frame, outcome), **script).depth_ == depth
    with pytest.raises(InputError, match="one depth"):
        fitted("xgboost", training(frame, outcome), rounds=10, max_depth=[2, 4])


def two_groups(rows, censoring):
    """Who is ill, the outcome, and the true risk. `censoring` is its hazard among the well and the ill."""
    rng = np.random.default_rng(0)
    ill = np.arange(rows) % 2
    own, other = np.array([0.3, 1.2])[ill], 0.4
    latent = rng.exponential(size=(3, rows)) / [np.array(censoring)[ill], own, np.full(rows, other)]
    return ill, Timed(latent.min(axis=0), latent.argmin(axis=0), 1.0), own / (own + other) * -np.expm1(-own - other)


@pytest.mark.parametrize(("censoring", "model_is_right"), [((1, 1), False), ((0.2, 1.5), True)])
def test_pseudo_outcomes_need_only_one_of_their_assumptions(censoring, model_is_right):
    ill, outcome, truth = two_groups(50_000, censoring)
    values = pseudo_outcomes.pseudo_outcomes(outcome, [np.log(4) * ill * model_is_right, np.zeros(len(ill))])
    assert_allclose([values[::2].mean(), values[1::2].mean()], truth[:2], atol=0.012)


@pytest.mark.parametrize("method", CALIBRATIONS)
def test_calibration_recovers_the_truth_when_the_ill_are_lost_sooner(method):
    _, outcome, truth = two_groups(30_000, (0.2, 1.5))
    wrong = expit(2 * logit(truth) - 1)
    assert_allclose(CALIBRATIONS[method].learn(wrong, outcome).apply(wrong[:2]), truth[:2], atol=0.02)


def test_calibration_keeps_the_mean_risk_when_scores_run_against_the_outcome():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=2000)
    event = rng.random(2000) < expit(-3 - 3 * scores)
    risk = CALIBRATIONS["platt"].learn(expit(scores), Binary(event)).apply(expit(scores))
    assert risk.mean() == pytest.approx(event.mean(), abs=1e-4)


@pytest.mark.parametrize("name", ["forest", "logistic"])
def test_the_state_at_the_horizon_follows_effects_that_reverse_in_time(name):
    rng = np.random.default_rng(0)
    operated = rng.random(3000) < 0.5
    time = np.where(operated, np.where(rng.random(3000) < 0.4, 0.5, 50), rng.exponential(4, 3000))
    lost, frame = rng.exponential(5, 3000), pd.DataFrame({"operated": operated})
    model = RiskModel("mean", name, random_state=0).fit(frame, TimeToEvent(np.minimum(time, lost), time < lost, 1))
    risk = model.predict_risk(frame)
    assert (risk[operated].mean(), risk[~operated].mean()) == pytest.approx((0.4, 0.22), abs=0.05)


def test_a_forest_that_tries_every_column_finds_the_one_that_matters():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 9)))
    rows = training(frame, Binary(frame[0].to_numpy() > 0))
    stumps = {"trees": 50, "max_depth": 1, "calibrate": False}
    errors = [
        np.abs(fitted("forest", rows, mtry=mtry, **stumps).predict_risk(rows.values) - rows.outcome.event).mean()
        for mtry in (1, 3, None, 9, 50)
    ]
    assert errors[0] > errors[1] == errors[2] > 0.2 > 0.02 > errors[3] == errors[4]


@pytest.mark.parametrize("width", [1, 2, 5, 60])
def test_a_forest_offers_as_many_settings_as_are_asked_for(width):
    forest = make_learner("forest")
    assert forest.settings_to_try(None, width) == [{"min_leaf": leaf} for leaf in (1, 3, 10, 30)]
    for length in range(1, 11):
        tried = forest.settings_to_try(length, width)
        tries = {each["mtry"] for each in tried}
        assert len(tried) == len({each["min_leaf"] for each in tried}) == length
        assert len(tries) == min(length, width)
        assert tries <= set(range(1, width + 1))
