import io
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort
from commands import gapfit as command
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.special import expit, ndtr

import gapfit
from gapfit import InputError, RiskModel, explain
from gapfit.data.bundled import PBC
from gapfit.model.gaps import _KNOTS, Cost, _narrowing
from gapfit.model.sampler import DRAWS

X, y, _ = cohort(1000)
NEW = cohort(250, seed=1, gaps=0)[0]
STORED = Path(__file__).parents[1] / "formats" / "1"


@cache
def fitted(strategy, learner="logistic"):
    settings = {"forest": {"trees": 20}, "xgboost": {"rounds": 40}}.get(learner, {})
    return RiskModel(strategy, gapfit.make_learner(learner, **settings), random_state=0).fit(X, y)


def share_held(model, patients, hidden):
    found, truth = explain(model, patients.assign(**dict.fromkeys(hidden, np.nan))).table, model.assess(patients).risk
    return ((found.low <= truth) & (truth <= found.high))[truth.notna()].mean()


@pytest.mark.parametrize(
    "pair", [("mean",), ("mice+indicator",), ("native", "xgboost"), ("mia", "forest"), ("complete-case",)], ids=str
)
def test_the_range_holds_the_measured_risk_nine_times_in_ten(pair):
    assert 0.85 <= share_held(fitted(*pair), NEW, ["age", "crp"]) <= 0.95


def test_a_trees_flat_ends_do_not_widen_the_range():
    risks = np.clip(np.linspace(0, 1, 256), 0.3, 1)
    for each in (risks, 1 - risks):
        low, high = Cost(each, {}).bounds(0.5)
        assert 0.9 < np.mean((low <= each) & (each <= high)) < 0.93


def test_the_range_holds_for_categories_and_after_selection():
    model = RiskModel("mean", select={"features": 4, "by": "roc"}).fit(X, y)
    assert share_held(model, NEW[:120], ["smoker", "ward", "crp"]) >= 0.85


def test_the_range_holds_on_a_real_cohort_with_censoring():
    pbc = gapfit.read_table(PBC)
    predictors, outcome = pbc.drop(columns=["id", "time", "status"]), gapfit.TimeToEvent(pbc.time, pbc.status, 1825, 2)
    model = RiskModel("mean", random_state=0).fit(predictors[::2], outcome[::2])
    assert 0.85 <= share_held(model, predictors[1::2].dropna(), ["bili", "albumin", "age"]) <= 0.95


@cache
def known_truth():
    """`twin` is nearly `known`, so it tells little. In the second model, `big` was measured more at high `known`."""
    rng = np.random.default_rng(0)
    known, *noise = rng.normal(size=(6, 6000))
    frame = pd.DataFrame(
        {"known": known, "twin": 0.99 * known + 0.14 * noise[0], "big": 0.6 * known + 0.8 * noise[1]}
        | {"flag": noise[2] > 0, "small": noise[3], "idle": noise[4]}
    )
    score = 1.5 * frame.twin - 1.5 * known + 1.25 * frame.big + 1.3 * frame.flag + 0.4 * frame.small - 0.65
    died = rng.random(6000) < expit(score)
    return RiskModel("mean").fit(frame, died), RiskModel("mean").fit(
        frame.assign(big=frame.big.mask(rng.random(6000) > expit(2 * known))), died
    )


def test_tests_are_ranked_by_what_they_would_tell():
    patient = dict.fromkeys(["twin", "big", "flag", "small", "idle"]) | {"known": 0.0}
    found = explain(known_truth()[0], patient)
    assert found.tests.column.tolist()[:3] == ["big", "flag", "small"]
    assert found.table.measure_next[0] == "big"
    # The true variances of the log odds, on which the risk is nearly linear.
    variances = np.array([1.0, 0.65**2, 0.4**2, 0.21**2, 0])
    np.testing.assert_allclose(found.tests.narrowing, 1 - np.sqrt(1 - variances / variances.sum()), atol=0.05)


def test_the_chance_of_crossing_is_the_true_one():
    model = known_truth()[0]
    patient = {"known": 1.0, "twin": 1.0, "flag": False, "small": 0.0, "idle": 0.0}
    threshold = model.predict_risk(patient | {"big": 1.2})[0]
    found = explain(model, patient | {"big": None}, threshold=threshold).table
    assert found.chance_of_crossing[0] == pytest.approx(1 - ndtr((1.2 - 0.6) / 0.8), abs=0.04)


def test_a_test_that_was_ordered_selectively_is_drawn_right_for_those_who_lacked_it():
    model = known_truth()[1]
    summary, sampler = model.training_summaries()
    drawn = sampler.draw(summary, summary.locate(np.array([[-0.5, -0.5, np.nan, 0, 0, 0]]))[0])
    assert drawn.mean() == pytest.approx(-0.3, abs=0.1)
    assert drawn.std() == pytest.approx(0.8, abs=0.08)


def test_draws_keep_a_spike_at_zero_and_what_it_depends_on():
    rng = np.random.default_rng(0)
    smoker = rng.random(1000) < 0.4
    frame = pd.DataFrame({"smoker": smoker, "daily": smoker * np.ceil(rng.lognormal(2.5, 0.6, 1000))})
    summary, sampler = RiskModel("mean").fit(frame, y).training_summaries()
    never, current = (sampler.draw(summary, bands) for bands in summary.locate(np.array([[0, np.nan], [1, np.nan]])))
    assert (never == 0).mean() > 0.95
    assert np.median(current) == pytest.approx(frame.daily[smoker].median(), rel=0.2)


@settings(max_examples=8)
@given(st.integers(0, 10_000), st.sampled_from([("pmm+single",), ("native", "xgboost"), ("mia", "forest")]))
def test_a_patient_gets_the_same_answer_alone(seed, pair):
    model, patients = fitted(*pair), cohort(6, seed=seed, gaps=0.4)[0]
    together = explain(model, patients, threshold=0.3).table
    assert_frame_equal(explain(model, patients[4:5], threshold=0.3).table, together[4:5], check_exact=True)
    np.testing.assert_array_equal(together.risk, model.assess(patients).risk)


def test_a_complete_patient_has_no_range_and_a_withheld_one_no_explanation():
    found = explain(fitted("mean"), NEW[:2].assign(ward=["day", "moon"], age=[60, None]), threshold=0.3).table
    assert found.low[0] == found.risk[0] == found.high[0]
    assert (found.measure_next[0], found.chance_of_crossing[0]) == ("", 0)
    assert found.loc[1, ["risk", "low", "high", "chance_of_crossing"]].isna().all()
    assert (found.measure_next[1], found.drivers[1]) == ("", "")


def test_a_risk_that_rests_on_the_gap_itself_is_said_to_lie_outside_its_range():
    hidden = X.assign(sbp=X.sbp.mask((y == 1) & (np.arange(1000) % 3 > 0)))
    found = explain(RiskModel("mean+indicator").fit(hidden, y), NEW[:1].assign(sbp=np.nan)).table.iloc[0]
    assert found.risk > found.high
    assert "probably lower" in found.note
    assert "sbp missing (+" in found.drivers


def test_a_driver_is_the_change_from_the_cohorts_own_values():
    model, patient = fitted("mean"), NEW[:1].assign(age=85, smoker="no")
    found = explain(model, patient)
    differences = found.drivers.set_index("column").difference
    for name in ("age", "smoker"):
        others = patient.drop(columns=name).merge(X[name].dropna(), how="cross")
        expected = model.predict_risk(patient)[0] - model.predict_risk(others).mean()
        assert differences[name] == pytest.approx(expected, abs=0.005)
    assert found.table.drivers[0].startswith("Associated with higher risk: age = 85 (+")
    assert "age = 85" in found._repr_html_()
    assert found.plot().axes


@pytest.mark.parametrize(
    "frame", [X[["smoker"]], X.assign(one=1.0, twice=X.age * 2), X[:12]], ids=["one", "copy", "tiny"]
)
def test_awkward_tables_are_explained(frame):
    model = RiskModel("mean").fit(frame, y[: len(frame)])
    patients = frame.dropna()[:3].astype(object)
    patients.iloc[0, 1:] = patients.iloc[1, -2:-1] = None
    found = explain(model, patients).table
    assert (found.low <= found.high).all()
    assert explain(model, patients[:0]).table.empty


def test_the_command_adds_the_columns(here):
    fitted("mean").save("m.gapfit")
    NEW[:3].assign(crp=np.nan, patient_id=["007", "008", "009"]).to_csv("new.csv", index=False)
    done = command("gapfit predict m.gapfit new.csv --explain --threshold 0.3")
    assert done.out.startswith(
        "patient_id,risk,note,low,high,measure_next,would_narrow,chance_of_crossing,drivers\n007,"
    )
    expected = explain(fitted("mean"), NEW[:3].assign(crp=np.nan)).table
    np.testing.assert_allclose(pd.read_csv(io.StringIO(done.out))[["low", "high"]], expected[["low", "high"]])
    assert "0.2 for 20%" in command("gapfit predict m.gapfit new.csv --threshold 30").err


def test_a_model_without_summaries_asks_to_be_refitted():
    with pytest.raises(InputError, match="Refit it"):
        explain(STORED / "mice-logistic.gapfit", STORED / "cohort.csv")


@given(st.integers(0, 999))
def test_narrowing_is_from_least_squares_on_levels_or_on_a_bent_line(seed):
    rng = np.random.default_rng(seed)
    skewed = np.exp(rng.normal(size=DRAWS))
    drawn = np.array([skewed, (3 * skewed).round(), skewed > 2, np.ones(DRAWS), rng.integers(20, size=DRAWS)])
    risks = expit(np.sin(drawn) + rng.normal(0, 0.3, drawn.shape))
    found = _narrowing(drawn, risks, np.arange(5) == 4)
    for row, (values, own) in enumerate(zip(drawn, risks, strict=True)):
        knots = np.unique(np.quantile(values, _KNOTS) if row < 2 else values)
        basis = np.transpose([np.interp(values, knots, unit) for unit in np.eye(len(knots))])
        left = np.var(own - basis @ np.linalg.lstsq(basis, own, rcond=None)[0]) / np.var(own)
        assert found[row] == pytest.approx(max(1 - np.sqrt(left / (1 - max(len(knots) - 7, 0) / DRAWS)), 0), abs=1e-6)
