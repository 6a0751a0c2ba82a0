import numpy as np
import pandas as pd
import pytest
from fitting import fitted, training
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logit
from statsmodels.api import Logit

from gapfit import RiskModel, TimeToEvent, make_learner
from gapfit.data.outcome import Binary, Timed
from gapfit.data.simulated import simulate_registry
from gapfit.kernels.cox_fit import fit_cox

PLAIN = {"penalty": 0, "tame": False}


@pytest.fixture(scope="module")
def read(oracle_folder):
    return lambda name: pd.read_csv(oracle_folder / f"{name}.csv")


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_plain_cox_gives_the_risks_of_r(read, oracle, ties):
    cohort, names = read("survival"), ["x1", "x2", "x3", "grade"]
    model = RiskModel("mean", make_learner("cox", ties=ties, **PLAIN))
    model.fit(cohort[names], TimeToEvent(cohort.time, cohort.status, 24))
    assert_allclose(model.predict_risk(read("new_rows")), oracle["cox"][ties][f"risk24_{ties}_baseline"], atol=1e-6)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_plain_cox_gives_the_cumulative_incidence_of_r(read, oracle, ties):
    cohort, expected = read("competing"), oracle["competing"]["csc"][ties]
    rows = training(cohort[["x1", "x2"]], TimeToEvent(cohort.time, cohort.event, 24))
    model = RiskModel("mean", make_learner("cox", ties=ties, **PLAIN)).fit(cohort[["x1", "x2"]], rows.outcome)
    assert_allclose(model.predict_risk(read("new_rows")), expected["risk24_product_limit"], atol=1e-6)
    learner = fitted("cox", rows, ties=ties, **PLAIN)
    for equation, cause in ((learner.equation(), "coef_cause1"), (learner.competing_equation(), "coef_cause2")):
        assert_allclose([term.coefficient for term in equation.terms], list(expected[cause].values()), atol=1e-6)


def test_follow_up_in_whole_years_does_not_inflate_the_incidence():
    rng = np.random.default_rng(0)
    time, cause = np.ceil(rng.exponential(1 / 0.8, 4000)), rng.integers(1, 3, 4000)
    rows = training(pd.DataFrame({"noise": rng.normal(size=4000)}), Timed(time, cause, 2.0))
    risk = fitted("cox", rows, calibrate=False).predict_risk(rows.values).mean()
    assert risk == pytest.approx(rows.outcome.cases.mean(), abs=0.003)


def test_stepwise_takes_the_steps_of_r(read, oracle):
    cohort, names = read("survival"), ["x1", "x2", "x3", "x4", "grade"]
    learner = fitted("cox-stepwise", training(cohort[names], TimeToEvent(cohort.time, cohort.status, 24)), **PLAIN)
    expected = oracle["cox"]["forward_aic"][1:]
    assert [names[column] for column in learner.columns_] == [step["entered"] for step in expected]
    assert_allclose([step.criterion for step in learner.steps_], [step["aic"] for step in expected], atol=1e-5)
    assert {term.column for term in learner.equation().terms} == set(learner.columns_)


def search_in_full(values, outcome, charge, both):
    def criterion(columns):
        fit = fit_cox(values[:, sorted(columns)], outcome.time, outcome.cause == 1)
        return -2 * fit.log_likelihood + charge * len(columns)

    chosen, path = set(), []
    while moves := [j for j in range(values.shape[1]) if both or j not in chosen]:
        best = min(moves, key=lambda j: criterion(chosen ^ {j}))
        if criterion(chosen ^ {best}) >= criterion(chosen):
            break
        chosen, path = chosen ^ {best}, [*path, best]
    return path


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(["aic", "bic"]), st.sampled_from(["forward", "both"]))
def test_stepwise_shortcuts_miss_nothing_among_wild_values_and_rare_flags(seed, criterion, direction):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(150, 7))
    values[:, 2] = values[:, 0] + values[:, 1] + 0.7 * values[:, 2]
    time = np.ceil(10 * rng.exponential(np.exp(-values @ [0.7, 0.7, 0, 0.4, 0.2, 0, 0])))
    outcome = Timed(time, (rng.random(150) < 0.7).astype(np.int64), 5.0)
    values[time.argmin(), 3], values[:, 5], values[:, 6] = 999, np.arange(150) < 3, np.exp(2 * values[:, 6])
    rows = training(pd.DataFrame(values), outcome)
    learner = fitted("cox-stepwise", rows, criterion=criterion, direction=direction, **PLAIN)
    expected = search_in_full(rows.values, outcome, 2 if criterion == "aic" else np.log(150), direction == "both")
    assert [step.column for step in learner.steps_] == expected


def test_only_a_search_in_both_directions_drops_a_proxy():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 1500))
    outcome = Timed(rng.exponential(np.exp(-a - b)), np.ones(1500, dtype=np.int64), 1.0)
    rows = training(pd.DataFrame({"a": a, "b": b, "proxy": a + b + 0.6 * noise, "copy": a}), outcome)
    assert sorted(fitted("cox-stepwise", rows, criterion="bic", **PLAIN).columns_) in ([0, 1, 2], [1, 2, 3])
    both = fitted("cox-stepwise", rows, criterion="bic", direction="both", **PLAIN)
    assert sorted(both.columns_) in ([0, 1], [1, 3])
    assert (both.steps_[-1].column, both.steps_[-1].entered) == (2, False)


def by_hand(equation, values):
    total = equation.intercept
    for term in equation.terms:
        cell = values[:, term.column]
        cell = np.clip(cell, term.low, term.high) if term.level is None else cell == term.level
        total = total + term.coefficient * (cell if term.shift is None else np.log(cell + term.shift))
    return total


def test_an_equation_in_the_tables_units_gives_the_models_scores():
    registry = simulate_registry(500, 16)
    rows = training(registry.complete, registry.outcome())
    new, cox, logistic = rows.values.copy(), fitted("cox", rows), fitted("logistic", rows)
    new[:, rows.layout.levels == 0] *= 1.5
    assert any(term.shift for term in cox.equation().terms)
    assert_allclose(by_hand(logistic.equation(), new), logit(logistic.predict_risk(new)), atol=1e-9)
    scores = [by_hand(cox.equation(), new), by_hand(cox.competing_equation(), new)]
    assert_allclose(cox.recalibration_.risk(cox.incidence_.log_odds(scores)), cox.predict_risk(new), atol=1e-9)


def test_unpenalised_logistic_is_the_glm_despite_collinear_columns_and_survives_separation():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(140, 3)) * [1, 1e-4, 1e4])
    event = frame[0].to_numpy() + rng.logistic(size=140) > 0
    expected = Logit(event, frame.assign(one=1)).fit(disp=0).predict()
    rows = training(frame.assign(copy=frame[0], total=frame[0] + frame[2], constant=2.5), Binary(event))
    assert_allclose(fitted("logistic", rows, **PLAIN).predict_risk(rows.values), expected, atol=1e-6)
    for separable in (frame, pd.DataFrame(rng.random((130, 60)))):
        rows = training(separable, Binary(separable[0].to_numpy() > 0.5))
        assert_allclose(fitted("logistic", rows, **PLAIN).predict_risk(rows.values), rows.outcome.event, atol=0.01)
