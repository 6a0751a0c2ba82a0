"""The equation is worked here as a reader would work it, from its tables and sentences alone."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort
from scipy.special import expit, logit

import gapfit
from gapfit import InputError, RiskModel, TimeToEvent
from gapfit.data.bundled import PBC
from gapfit.model.equation import equation


def value_of(term, patient, fills):
    if term.kind == "intercept":
        return 1
    is_missing = pd.isna(patient[term.column])
    if term.kind == "missing":
        return is_missing
    value = fills[term.column] if is_missing else patient[term.column]
    if term.kind == "level":
        return value == term.level
    held = min(max(value, term.low), term.high)
    return math.log(held + term.shift) if term.kind == "log" else held


def by_hand(written, patient):
    fills, text, risks = dict(written.fills.to_numpy()), " ".join(written.steps), []
    for number, terms in written.terms.groupby("equation"):
        score = {"event": 0, "competing": 0}
        for term in terms.itertuples():
            score[term.score] += term.coefficient * value_of(term, patient, fills)
        risk, free = (0, 1) if len(written.baseline) else (expit(score["event"]), 1)
        for period in written.baseline[written.baseline.equation == number].itertuples():
            a, b = period.event * math.exp(score["event"]), period.competing * math.exp(score["competing"])
            failing = free * (min(a + b, 1) if "min(a + b, 1)" in text else 1 - math.exp(-a - b))
            risk, free = risk + failing * a / (a + b), free - failing
        for line in written.corrections[written.corrections.equation == number].itertuples():
            risk = expit(line.intercept + line.slope * logit(risk))
        risks.append(risk)
    risk = np.median(risks) if "the median of" in text else np.mean(risks)
    if len(written.curve):
        risk = np.interp(risk, written.curve.risk, written.curve.calibrated)
    for intercept, slope in re.findall(r"= (-?[\d.e-]+) \+ ([\d.]+) \* logit", text):
        risk = expit(float(intercept) + float(slope) * logit(risk))
    return risk


def assert_reproduced(model, patients):
    written = equation(model)
    patients = (patients if written.covers_gaps else patients.dropna())[:15]
    worked = [by_hand(written, patient) for patient in patients.to_dict("records")]
    np.testing.assert_allclose(worked, model.predict_risk(patients), atol=1e-5)
    return written


def graded(frame):
    grades = pd.cut(frame.albumin, [0, 3.5, 4, 9], labels=["low", "middle", "high"])
    return frame.assign(albumin=grades)


@pytest.mark.parametrize(
    ("strategy", "options", "equations"),
    [
        ("mean", {}, 1),
        ("median+indicator", {"calibration": "platt"}, 1),
        ("mean+bagged", {"pool_by": "median", "calibration": "isotonic"}, 5),
        ("mice+indicator", {"select": {"features": 4, "by": "roc"}}, 5),
        ("complete-case", {}, 1),
    ],
)
def test_a_logistic_risk_can_be_worked_by_hand(strategy, options, equations):
    X, y, _ = cohort(300)
    model = RiskModel(strategy, "logistic", random_state=0, **options).fit(graded(X), y)
    new = graded(cohort(60, seed=1)[0])
    written = assert_reproduced(model, new.assign(crp=new.crp * np.resize([1, 40, 0.001], 60)))
    assert written.equations == equations
    assert written.covers_gaps == strategy.startswith("me")
    assert "ln(crp" in repr(written)


@pytest.mark.parametrize("censored", [0, [0, 1]], ids=["competing", "one cause"])
@pytest.mark.parametrize(
    ("strategy", "learner"),
    [("mean", "cox"), ("mice", "cox-stepwise"), ("median", gapfit.make_learner("cox", penalty=0, tame=False))],
)
def test_a_cox_risk_can_be_worked_by_hand(strategy, learner, censored):
    pbc = gapfit.read_table(PBC)
    X = pbc[["age", "sex", "bili", "chol", "albumin", "stage"]]
    y = TimeToEvent(pbc.time, pbc.status, 1825, event=2, censored=censored)
    written = assert_reproduced(RiskModel(strategy, learner, random_state=0).fit(X, y), X[10:])
    assert (len(written.baseline) == written.equations) == (censored != 0)


def test_draws_that_agree_are_one_equation():
    X, y, _ = cohort(200, gaps=0)
    assert assert_reproduced(RiskModel("mice", random_state=0).fit(X, y), X).equations == 1


def test_a_forest_has_no_equation():
    X, y, _ = cohort(100)
    with pytest.raises(InputError, match="Forest has no equation"):
        equation(RiskModel("mean", gapfit.make_learner("forest", trees=5)).fit(X, y))
