from dataclasses import replace

import numpy as np
import pytest
from cohorts import as_matrix, cohort
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from gapfit import InputError, RiskModel, TimeToEvent, load, make_learner, metrics
from gapfit.data.outcome import Binary, Timed
from gapfit.data.schema import Layout
from gapfit.learn import Logistic, Stack, Training
from gapfit.learn.average import WeightedAverage
from gapfit.learn.layers import CrossFitted
from gapfit.resample.search import Tuning


def ridge(penalty):
    return Logistic(penalty=penalty, standardise=False, tame=False)


def numbers(rows, seed=0):
    frame, died, _ = cohort(rows, seed, gaps=0)
    return Training(*as_matrix(frame.select_dtypes("number")), Binary(died == 1), np.arange(rows))


def test_it_is_the_stack_that_scikit_learn_builds_on_the_same_folds():
    rows, new = numbers(300), numbers(50, seed=1).values
    stack = Stack(base=[ridge(1.0), ridge(3000.0)], meta=ridge(1.0), tune_repeats=2)
    ours = stack.fit(rows, stack.tune(rows, 7), 7).predict_risk(new)

    def theirs(penalty):
        return LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-10)

    X, y, held, later = rows.values, rows.outcome.event, [], []
    splits = [PredefinedSplit(folds) for folds in Tuning(folds=5, repeats=2).split(rows.outcome, rows.groups, 7)]
    for base in (theirs(1), theirs(3000)):
        held.append(np.mean([cross_val_predict(base, X, y, cv=cv, method="predict_proba")[:, 1] for cv in splits], 0))
        later.append(base.fit(X, y).predict_proba(new)[:, 1])
    expected = theirs(1).fit(logit(held).T, y).predict_proba(logit(later).T)[:, 1]
    np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_a_base_learner_that_memorises_patients_gains_nothing_by_it():
    rows = numbers(300)
    noise = replace(rows, outcome=Binary(np.random.default_rng(0).random(300) < 0.4))
    twice = noise.take(np.repeat(np.arange(300), 2))
    forest = make_learner("forest", trees=30, min_leaf=1, calibrate=False)
    base = CrossFitted.learn([forest], twice, Tuning(folds=5, repeats=2), False, 0)
    assert metrics.auroc(twice.outcome.event, base.fit(twice, 0)[0].predict_risk(twice.values)) > 0.95
    assert metrics.auroc(twice.outcome.event, expit(base.above.training.values[:, 0])) < 0.6


@pytest.mark.parametrize("bent", [False, True])
def test_the_default_is_near_whichever_base_learner_suits_the_cohort(bent):
    def draw(rows, seed):
        frame, died, truth = cohort(rows, seed, gaps=0)
        if bent:
            truth = expit(-2 + 3 * (np.abs(frame["sbp"] - 135) > 18) + 0.04 * (frame["age"] - 62)).to_numpy()
            died = np.random.default_rng(seed + 1000).random(rows) < truth
        return frame, died, truth

    new, _, truth = draw(2000, 99)
    errors = {}
    for name in ("logistic", "forest", "stack"):
        models = [RiskModel("mean", name, random_state=seed).fit(*draw(250, seed)[:2]) for seed in range(4)]
        errors[name] = np.mean([np.square(model.predict_risk(new) - truth) for model in models])
    best, worst = sorted([errors["logistic"], errors["forest"]])
    assert errors["stack"] < best + 0.15 * (worst - best)


def test_the_average_finds_the_true_weights_under_censoring():
    rng = np.random.default_rng(0)
    values = rng.normal(-0.5, 1.5, (20_000, 3))
    risk = expit(values @ [0.6, 0.3, 0.1])
    onset, lost = rng.exponential(-1 / np.log1p(-risk)), rng.exponential(1, len(risk))
    for outcome in (Binary(onset <= 1), Timed(np.minimum(onset, lost), (onset < lost).astype(np.int64), 1.0)):
        rows = Training(values, Layout.of_numbers(values.min(0), values.max(0)), outcome, np.arange(len(risk)))
        assert WeightedAverage().fit(rows, None, 0).weights_ == pytest.approx([0.6, 0.3, 0.1], abs=0.03)


def test_the_default_learns_a_time_to_event():
    frame, _, risk = cohort(2500, gaps=0)
    rng = np.random.default_rng(1)
    onset, lost = rng.exponential(-1 / np.log1p(-risk)), rng.exponential(2, len(risk))
    outcome = TimeToEvent(np.minimum(onset, lost)[:600], (onset < lost).astype(int)[:600], horizon=1)
    found = RiskModel("mean", "stack", random_state=0).fit(frame[:600], outcome).predict_risk(frame[600:])
    assert np.square(found - risk[600:]).mean() < 0.2 * risk.var()


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"base": "cox,knn"}, "'knn'"), ({"meta": "svm"}, "'svm'"), ({"search": True, "tune_by": "kappa"}, "'kappa'")],
)
def test_a_part_that_is_not_made_for_a_time_to_event_is_named(settings, named):
    assert not Stack(**settings).takes(Timed)
    assert named in Stack(**settings).objection(Timed)


def test_a_search_leaves_alone_the_settings_that_a_part_was_given():
    stack = Stack(base=[Logistic(penalty=0.5), "logistic"], search=True, tune_length=3)
    fixed, searched = stack.fit(rows := numbers(200), stack.tune(rows, 0), 0).base_
    assert fixed.penalty == 0.5
    assert searched.penalty in Logistic.search_space["penalty"]


@pytest.mark.parametrize(
    ("settings", "holds_rows"), [({}, False), ({"base": "logistic, knn"}, True), ({"meta": "knn"}, True)]
)
def test_it_is_saved_and_serves_one_patient_as_in_a_batch(settings, holds_rows, tmp_path):
    frame, died, _ = cohort(200)
    model = RiskModel("mean", Stack(**settings), random_state=0).fit(frame, died)
    assert model.holds_rows == holds_rows
    model.save(tmp_path / "stack.gapfit", store_rows=holds_rows)
    assert load(tmp_path / "stack.gapfit").predict_risk(frame[3:4])[0] == model.predict_risk(frame)[3]


@pytest.mark.parametrize(
    ("settings", "events", "message"),
    [
        ({"base": "logistic,forrest"}, 30, "Did you mean 'forest'"),
        ({"base": ""}, 30, "Name its learners"),
        ({"meta": "glm"}, 30, "no learner 'glm'"),
        ({"search": True, "tune_by": "kapa"}, 30, "Did you mean 'kappa'"),
        ({"base": [Logistic(penalty=-1)]}, 30, "penalty=-1"),
        ({}, 1, "at least two patients"),
    ],
)
def test_what_cannot_be_stacked_is_named(settings, events, message):
    with pytest.raises(InputError, match=message):
        RiskModel("mean", Stack(**settings)).fit(cohort(80)[0], np.arange(80) < events)
