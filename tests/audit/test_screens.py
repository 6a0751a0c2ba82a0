import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

from gapfit.audit import CohortOptions
from gapfit.audit.cohort import audit_cohort


def run(frame):
    return audit_cohort(frame, CohortOptions(outcome="y"))


LEAKS = {
    "miscopied": ("leak_values", lambda y, z, u: y ^ (u < 0.02)),
    "blurred": ("leak_values", lambda y, z, u: y + z / 4),
    "middle band": ("leak_values", lambda y, z, u: np.where(y, 0, 3 * np.sign(z)) + z / 2),
    "one pure level": (
        "leak_values",
        lambda y, z, u: np.where(y & (u < 0.4), "d", np.array(["a", "b", "c"])[np.digitize(z, [-1, 0])]),
    ),
    "one pure tail": ("leak_values", lambda y, z, u: z + 10 * (y & (u < 0.5))),
    "only for events": ("leak_missingness", lambda y, z, u: np.where(y & (u < 0.5), z, np.nan)),
    "blank text otherwise": ("leak_missingness", lambda y, z, u: np.where(y, np.where(z > 0, "a", "b"), "")),
    "empty for events": ("leak_missingness", lambda y, z, u: np.where(y ^ (u < 0.04), np.nan, z)),
}


@pytest.mark.parametrize(("kind", "make"), LEAKS.values(), ids=LEAKS)
def test_a_leak_under_an_innocent_name_is_questioned(cohort, rng, kind, make):
    cohort["x"] = make(cohort["y"].to_numpy(bool), rng.normal(size=600), rng.random(600))
    audit = run(cohort)
    assert [(question.column, question.kind) for question in audit.questions] == [("x", kind)]
    assert audit.answered.drop == ["x"]


@pytest.mark.parametrize(
    "name",
    [
        "time",
        "d.time",
        "slos",
        "LOS",
        "futime",
        "surv2m",
        "hospdead",
        "DEATH_EVENT",
        "AgeAtDeath",
        "discharge_to",
        "length_of_stay",
        "follow-up_days",
        "os_months",
        "time_in_hospital",
        "readmitted",
        "died_prior_to_discharge",
        "days_from_baseline_to_death",
        "followup_days_since_baseline",
        "alive_past_30d",
        "mort30",
        "DOD",
    ],
)
def test_a_name_that_speaks_of_follow_up_is_questioned(cohort, name):
    assert [question.kind for question in run(cohort.rename(columns={"bmi": name})).questions] == ["leak_name"]


def test_names_that_only_sound_like_follow_up_pass(cohort, rng):
    names = [
        "protime",
        "prothrombin_time",
        "family_history_death",
        "smoking_status",
        "weight_loss",
        "survey_score",
        "dead_space",
        "nipple_discharge",
        "time_since_diagnosis",
        "prior_event",
        "previous_readmissions",
        "5_fu",
        "studied",
        "losartan",
    ]
    assert not run(cohort.assign(**{name: rng.normal(size=600) for name in names})).questions


def test_very_strong_honest_predictors_pass():
    audit = run(load_breast_cancer(as_frame=True).frame.rename(columns={"target": "y"}))
    assert not audit.questions
    assert not audit.findings
    assert audit.strengths["auroc_values"].iloc[0] > 0.97


def test_strengths_match_scikit_learn_and_run_from_the_strongest(cohort, rng):
    cohort["chol"] = cohort["chol"].mask(rng.random(600) < 0.1 + 0.7 * cohort["y"])
    cohort["age"] = -cohort["age"].mask(rng.random(600) < 0.1)
    table, seen = run(cohort).strengths.set_index("column"), cohort.dropna(subset="age")
    assert list(table.index[:2]) == ["chol", "age"]
    assert table.loc["age", "auroc_values"] == pytest.approx(roc_auc_score(seen["y"], -seen["age"]))
    by_gaps = roc_auc_score(cohort["y"], cohort["chol"].isna())
    assert table.loc["chol", "auroc_missingness"] == pytest.approx(by_gaps)
    assert np.isnan(table.loc["sbp", "auroc_missingness"])


def test_categories_of_noise_score_one_half_however_many_levels(cohort, rng):
    wards = [f"{letter} {side}" for letter in "abcdefghijklmnopqrstuvwxyz" for side in ("east", "west")]
    noise = pd.DataFrame(rng.choice(wards, (600, 30))).assign(y=cohort["y"])
    # Scored on their own rows, they would average about 0.68.
    assert run(noise).strengths["auroc_values"].mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("column", "codes", "rows"),
    [
        ("sbp", [-999], 1),
        ("sbp", [-999, -99, 999, 9999], 3),
        ("sbp", [-1], 4),
        ("sbp", [-1000], 1),
        ("sbp", [-2], 1),
        ("sbp", [-1, -2, -5, -9], 3),
        ("bmi", [-9], 1),
        ("bmi", [99], 6),
        ("chol", [0], 40),
        ("age", [0], 10),
        ("sbp", ["?", -999], 5),
        ("bmi", ["not done"], 400),
        ("sex", ["?"], 5),
    ],
)
def test_probable_codes_are_questioned_and_then_blanked(cohort, column, codes, rows):
    cells = cohort[column].tolist()
    cells[: rows * len(codes)] = codes * rows
    cohort[column] = cells
    audit = run(cohort)
    assert [(question.column, set(question.codes)) for question in audit.questions] == [(column, set(codes))]
    assert not audit.predictors[column].isna().any()
    assert audit_cohort(cohort, audit.answered).predictors[column].isna().sum() == rows * len(codes)


def test_real_zeros_and_extremes_pass(cohort, rng):
    some = rng.random(600) < 0.6
    real = {
        "cigarettes": some * rng.choice([1, 2, 3, 5, 8, 10, 15, 20, 25, 30, 40, 60], 600),
        "depression": some * rng.gamma(2, 0.7, 600).round(1),
        "pack_years": some * np.rint(rng.normal(30, 4, 600)),
        "saturation": 99 - rng.poisson(2, 600),
        "excess": np.rint(rng.normal(0, 4, 600)),
        "change": np.r_[-4, np.rint(rng.normal(10, 3.5, 599)).clip(0)],
        "sedation": rng.integers(-1, 3, 600),
        "smoker": rng.choice(["yes", "no", "unknown", "None"], 600),
        "age": np.r_[99, np.clip(np.rint(rng.normal(70, 10, 599)), 30, 94)],
    }
    assert not run(cohort.assign(**real)).questions


@pytest.mark.parametrize("drop", [[], ["los", "total_cost"]])
def test_a_column_that_mirrors_the_length_or_cost_of_the_stay_is_questioned(cohort, rng, drop):
    severity, noise = rng.normal(size=600), rng.normal(size=(4, 600))
    los = np.ceil(np.exp(2 + 0.6 * severity + 0.4 * noise[0]))
    cost = np.rint(900 * los * np.exp(0.3 * noise[1]))
    table = cohort.assign(
        los=los,
        total_cost=cost,
        order_day=np.where(rng.random(600) < 0.6, los, rng.integers(1, 5, 600)),
        billed=np.rint(cost * np.exp(0.15 * noise[2])),
        apache=np.rint(20 + 5 * severity),
        days_ill=np.ceil(np.exp(2 + 0.6 * severity + 0.4 * noise[3])),
        discharge_bmi=cohort["bmi"] - 0.1,
    )
    audit = audit_cohort(table, CohortOptions(outcome="y", drop=[*drop, "discharge_bmi"]))
    asked = {question.column: question.message for question in audit.questions}
    assert asked.keys() == {"los", "total_cost", "order_day", "billed"} - set(drop)
    assert "it equals 'los' in" in asked["order_day"]
    assert "rank correlation with 'total_cost'" in asked["billed"]
    known = CohortOptions(outcome="y", keep=["los", "total_cost"], drop="discharge_bmi")
    assert not audit_cohort(table, known).questions
