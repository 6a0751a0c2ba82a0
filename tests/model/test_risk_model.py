import numpy as np
import pandas as pd
import pytest
from cohorts import cohort
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

import gapfit
from gapfit import RiskModel, make_learner, metrics
from gapfit.data.outcome import Binary
from gapfit.learn import LEARNERS

X, y, _ = cohort(500)
NEW, NEW_Y, _ = cohort(2000, seed=1)
PATIENT = {"age": 70, "sbp": 140, "crp": 12.0, "albumin": 3.5, "smoker": "no", "ward": "day"}


@pytest.fixture(scope="module")
def model():
    return RiskModel("mice", "logistic", random_state=0).fit(X, y)


@pytest.mark.parametrize("learner", [name for name, kind in LEARNERS.items() if kind().takes(Binary)])
@pytest.mark.parametrize(
    "strategy", ["median+indicator", "mean+bagged", "knn", "mice", "pmm+averaged", "mice-forest+single", "missforest"]
)
def test_every_pair_predicts_well_and_the_same_alone_as_in_a_batch(strategy, learner):
    model = RiskModel(strategy, learner, random_state=0).fit(X, y)
    risks = model.predict_risk(NEW)
    # A frugal tree gives only a handful of different risks.
    assert metrics.auroc(NEW_Y, risks) > (0.64 if learner == "frugal-tree" else 0.71)
    assert [model.predict_risk(NEW.iloc[[row]])[0] for row in range(15)] == risks[:15].tolist()


@pytest.mark.parametrize(
    ("strategy", "members"), [("mice", 5), ("mice+single", 1), ("mice+averaged", 1), ("mean+bagged", 5)]
)
def test_an_ensemble_has_members_that_differ(strategy, members):
    fitted = RiskModel(strategy, "logistic", random_state=0).fit(X, y).ensemble_.members
    assert len({tuple(member.coefficients_) for member in fitted}) == members


@pytest.mark.parametrize(("strategy", "learner"), [("mean+indicator", "logistic"), ("native", "xgboost")])
def test_informative_gaps_are_used_by_the_strategies_that_can(strategy, learner):
    def informative(frame, died):
        return frame.assign(sbp=frame.sbp.mask((died == 1) & (np.arange(len(frame)) % 3 > 0)))

    def auroc(*method):
        fitted = RiskModel(*method, random_state=0).fit(informative(X, y), y)
        return metrics.auroc(NEW_Y, fitted.predict_risk(informative(NEW, NEW_Y)))

    assert auroc(strategy, learner) > auroc("mean", "logistic") + 0.07


def test_risks_are_withheld_with_reasons_and_other_rows_are_scored(model):
    changes = [{}, dict.fromkeys(PATIENT), {"ward": "moon"}, {"albumin": 35}, {"sbp": 14}, {"crp": "<5"}, {"crp": None}]
    table = model.assess([PATIENT | change for change in changes])
    assert table.risk.notna().tolist() == [True, False, False, False, False, False, True]
    for note, reason in zip(table.note, ["", "nothing", "'moon'", "albumin", "unit", "'<5'", ""], strict=True):
        assert reason in note
    assert table.note[0] == table.note[6] == ""
    assert table.risk[0] == model.predict_risk(PATIENT)[0]


def test_ordinary_patients_are_not_withheld_even_with_skewed_values(model):
    table = model.assess(NEW.dropna(how="all"))
    assert table.risk.isna().mean() < 0.002


def test_a_wrong_unit_among_the_training_rows_does_not_excuse_one_in_use():
    polluted = X.copy()
    polluted.loc[0, "albumin"] = 39
    assert np.isnan(RiskModel("mean").fit(polluted, y).assess(PATIENT | {"albumin": 35}).risk[0])


def test_a_code_for_missing_is_not_scored_as_a_value():
    model = RiskModel("mean").fit(X.assign(packs=np.arange(500) % 40, grade=1 + np.arange(500) % 4), y)
    table = model.assess([PATIENT | {"packs": packs, "grade": grade} for packs, grade in [(-9, 1), (9, 9), (9, 5)]])
    assert table.risk.isna().tolist() == [True, True, False]
    assert table.note[:2].str.contains("code for missing").all()


def test_a_whole_file_in_another_unit_is_pointed_out(model, recwarn):
    model.assess(NEW)
    assert not recwarn
    with pytest.warns(gapfit.DataWarning, match="'crp' as a whole"):
        model.assess(NEW.assign(crp=NEW.crp * 17))


def test_a_pooled_risk_does_not_jump_when_a_value_barely_changes(model):
    jumpy = RiskModel(gapfit.make_imputer("mice", steady_risks=False), random_state=0).fit(X, y)
    steady, random = (
        np.abs(m.predict_risk(NEW) - m.predict_risk(NEW.assign(sbp=NEW.sbp + 1e-3))) for m in (model, jumpy)
    )
    assert np.quantile(steady, 0.995) < 1e-4 < 0.05 < np.quantile(random, 0.995)
    assert metrics.brier(NEW_Y, model.predict_risk(NEW)) < metrics.brier(NEW_Y, jumpy.predict_risk(NEW)) + 0.001


def test_a_model_from_a_cohort_keeps_the_cohorts_own_labels():
    fitted = gapfit.fit(X.assign(well=1 - y), "well", event=[0], strategy="mean", learner="logistic")
    assert fitted.target_ == "well = 0"
    assert fitted.score(NEW, 1 - NEW_Y) > 0.7


def test_no_risk_is_extrapolated(model):
    oldest, older, absurd = (PATIENT | {"age": X.age.max() + years, "crp": None} for years in (0, 5, 1e9))
    assert len(set(model.predict_risk([oldest, older, absurd]))) == 1
    assert "Outside the training range: age" in model.assess(older).note[0]


def test_missing_codes_and_ids_apply_to_new_patients():
    coded = X.assign(sbp=X.sbp.fillna(0), mrn=np.arange(500))
    model = RiskModel("mean+indicator", missing={"sbp": 0}, id_columns=["mrn"]).fit(coded, y)
    table = model.assess([PATIENT | {"sbp": 0, "mrn": "007"}, PATIENT | {"sbp": None, "mrn": "008"}])
    assert list(table) == ["mrn", "risk", "note"]
    assert table.mrn.tolist() == ["007", "008"]
    assert (
        table.risk[0] == table.risk[1] == RiskModel("mean+indicator").fit(X, y).predict_risk(PATIENT | {"sbp": None})[0]
    )


def test_probabilities_follow_the_classes_whichever_is_the_event(model):
    labelled = RiskModel(event="dead", random_state=0).fit(X, np.where(y, "dead", "well"))
    assert labelled.classes_.tolist() == ["dead", "well"]
    np.testing.assert_array_equal(labelled.predict_proba(NEW)[:, 0], model.predict_proba(NEW)[:, 1])
    np.testing.assert_array_equal(labelled.predict(NEW) == "dead", model.predict_risk(NEW) > 0.5)


def test_works_in_scikit_learn_and_with_its_estimators():
    model = RiskModel(SimpleImputer(), GaussianNB())
    assert cross_val_score(model, X, y, scoring="roc_auc", cv=3).mean() > 0.68


def test_complete_case_analysis_learns_from_and_scores_complete_rows_only():
    complete = X.notna().all(axis=1).to_numpy()
    model = RiskModel("complete-case").fit(X, np.where(complete, y, 1))
    table = model.assess(X)
    assert table.risk.notna().tolist() == complete.tolist()
    assert table.risk.mean() == pytest.approx(y[complete].mean(), abs=1e-6)


@pytest.mark.parametrize(
    "repair", [{"calibration": "platt"}, {"tune": {"rounds": [10, 300]}}, {"calibration": "isotonic"}]
)
def test_tuning_and_calibration_repair_an_overfitted_learner(repair):
    eager = make_learner("xgboost", rounds=300, learning_rate=0.3)
    before, after = (
        RiskModel("mean", eager, random_state=0, **how).fit(X, y).predict_risk(NEW) for how in ({}, repair)
    )
    assert metrics.slope(NEW_Y, before) < 0.5
    assert metrics.brier(NEW_Y, after) < metrics.brier(NEW_Y, before) - 0.015


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"strategy": "native"}, y, "one of the learners 'xgboost'"),
        ({"strategy": "mean+indicater"}, y, "Did you mean 'indicator'"),
        ({"strategy": "mice+single+bagged"}, y, "Keep one of"),
        ({"learner": "logistics"}, y, "Did you mean 'logistic'"),
        ({"tune": {"penalti": [1]}}, y, "Did you mean 'penalty'"),
        ({}, y + 1, "values 1, 2"),
        ({}, y[1:], "500 rows but y has 499"),
        ({}, pd.Series(y)[::-1], "another order"),
        ({}, np.where(y, np.nan, 0), "outcome is missing"),
    ],
)
def test_bad_input_is_explained(options, labels, message):
    with pytest.raises(gapfit.InputError, match=message):
        RiskModel(**options).fit(X, labels)


def test_mistakes_in_the_outcome_or_the_groups_are_named():
    cohort = gapfit.simulate_registry(rows=300, columns=10)
    frame, model = cohort.frame, gapfit.RiskModel("mean")
    outcome = gapfit.TimeToEvent(frame.time, frame.status, 180)
    with pytest.raises(gapfit.InputError, match=r"'time', 'status'.*part of the outcome"):
        model.fit(frame, outcome)
    with pytest.raises(gapfit.InputError, match="one patient's"):
        model.fit(cohort.predictors, outcome, groups=[1] * 300)
    with pytest.raises(gapfit.InputError, match="TimeToEvent"):
        model.fit(cohort.predictors, frame[["status", "time"]].to_records(index=False))
    with pytest.raises(gapfit.InputError, match="seed cannot be -1"):
        gapfit.RiskModel("mean", random_state=-1).fit(cohort.predictors, outcome)


@pytest.mark.parametrize(("strategy", "learner"), [("native", "xgboost"), ("mia", "xgboost"), ("mia", "forest")])
@pytest.mark.parametrize("gaps", [0, 3, 60])
def test_a_gap_means_something_only_if_training_had_enough_of_them(strategy, learner, gaps):
    frame, died, _ = cohort(500, gaps=0)
    frame["age"] = frame["age"].round().mask(frame.index.isin(np.flatnonzero(died)[:gaps]))
    model = RiskModel(strategy, learner, random_state=0).fit(frame, died)
    blank, typical = (model.predict_risk(frame.assign(age=age)) for age in (np.nan, round(frame["age"].median())))
    assert (blank == typical).all() if gaps < 10 else blank.mean() > typical.mean() + 0.2
