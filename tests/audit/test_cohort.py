import pickle

import numpy as np
import pandas as pd
import pytest
from audit.false_alarms import KINDS, alarms, measurements
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from gapfit.audit import CohortOptions, OpenQuestions
from gapfit.audit.cohort import audit_cohort
from gapfit.data.column_meanings import is_identifier_name
from gapfit.data.reading import read_table
from gapfit.errors import InputError


def run(frame, **options):
    return audit_cohort(frame, CohortOptions(**{"outcome": "y", **options}))


def kinds(audit):
    return {finding.column: finding.kind for finding in audit.findings}


def test_the_bundled_cohort_passes_once_cholesterol_zero_is_declared(heart):
    options = {"outcome": "NUM", "event": ["1", "2", "3", "4"], "id": "id", "drop": "dataset"}
    assert [question.answer for question in run(heart, **options).questions] == ["--missing chol=0"]
    audit = run(heart, **options, missing={"Chol": "0"})
    assert not audit.questions
    assert (audit.n_rows, audit.events, audit.outcome_name) == (920, 509, "num")
    assert audit.event_labels == ["1", "2", "3", "4"]
    assert audit.predictors["chol"].isna().sum() == 30 + 172
    # The one zero blood pressure is blanked, and declared so that a model will blank it too.
    assert audit.predictors["trestbps"].min() > 0
    assert audit.options.missing == {"chol": ["0"], "trestbps": [0]}
    assert run(heart, **options, keep="trestbps").predictors["trestbps"].min() == 0


def test_rows_with_no_outcome_are_counted_and_left_out(cohort):
    cohort["y"] = cohort["y"].astype(object)
    cohort.loc[[3, 5, 8], "y"] = [None, " ", -9]
    cohort.index = ["same"] * len(cohort)
    before = cohort.copy()
    audit = run(cohort, missing={"y": ["-9"]})
    assert audit.rows.tolist() == [row for row in range(600) if row not in (3, 5, 8)]
    assert audit.predictors.index.equals(pd.RangeIndex(597))
    assert audit.predictors["sbp"].tolist() == cohort["sbp"].iloc[audit.rows].tolist()
    assert audit.outcome.event.tolist() == (cohort["y"].iloc[audit.rows] == 1).tolist()
    assert any(each.kind == "no_outcome" and "3 rows" in each.message for each in audit.findings)
    pd.testing.assert_frame_equal(cohort, before)


def test_a_code_in_the_outcome_is_not_silently_counted_as_no_event(cohort):
    cohort.loc[:19, "y"] = -999
    audit = run(cohort, event=[1])
    assert [question.answer for question in audit.questions] == ["--missing y=-999"]
    assert audit_cohort(cohort, audit.answered).n_rows == 580
    with pytest.raises(InputError, match=r"-999, 0, 1.*--missing y=-999"):
        run(cohort)


def test_what_is_no_predictor_is_set_aside_without_being_quoted(cohort, rng):
    n = len(cohort)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 40, n), unit="D")
    extra = {
        "MRN": ("identifier", [*rng.integers(10**6, 10**7, n - 1), "Secret1"]),
        "k": ("identifier", rng.permutation(n) + 1001),
        "label": ("identifier", [f"Secret{i}" for i in range(n)]),
        "remark": ("free_text", [f"Secret seen by Dr {i} today" if i < 4 else None for i in range(n)]),
        "doctor": ("many_levels", [f"Secret {i % 150} MD" for i in range(n)]),
        "admitted": ("date", days),
        "seen": ("date", days.strftime("%d/%m/%Y")),
        "visit_date": ("date", days.strftime("%Y%m%d").astype(int)),
        "arm": ("constant", "a"),
        "spare": ("empty", " "),
    }
    audit = run(cohort.assign(**{name: cells for name, (_, cells) in extra.items()}))
    assert kinds(audit) == {name: kind for name, (kind, _) in extra.items()}
    assert list(audit.predictors) == ["age", "sbp", "chol", "bmi", "sex"]
    assert audit.id_columns == ["MRN"]
    assert "Secret" not in str(audit.findings) + audit.strengths.to_string()


def test_a_measurement_that_never_repeats_is_no_identifier(cohort, rng):
    platelets = np.sort(rng.choice(np.arange(90_000, 600_000), len(cohort), replace=False))
    audit = run(cohort.assign(platelets=platelets, cost=rng.lognormal(8, 1, len(cohort))))
    assert not audit.findings
    assert not audit.questions


def test_keep_restores_a_column_where_a_model_can_use_it_but_keep_all_does_not(cohort, rng):
    cohort["site_id"] = rng.integers(1, 5, len(cohort))
    cohort["seen"] = [f"2020-01-{day:02}" for day in rng.integers(1, 29, len(cohort))]
    cohort["label"] = [f"x{i}" for i in range(len(cohort))]
    audit = run(cohort, keep=["site_id", "seen", "label"])
    assert kinds(audit) == {"site_id": "kept", "seen": "date", "label": "identifier"}
    assert "seen" not in audit.predictors
    assert "no model can use, even with --keep" in audit.findings[1].message
    assert run(cohort, keep_all=True).predictors.shape[1] == 5


@pytest.mark.parametrize("name", ["id", "PatientID", "patient_no", "USUBJID", "MRN", "record_id", "casenum"])
def test_identifier_names(name):
    assert is_identifier_name(name)


@pytest.mark.parametrize("name", ["lipid", "thyroid", "uric_acid", "num", "num.co", "pt", "id_consult", 3])
def test_other_names(name):
    assert not is_identifier_name(name)


def test_columns_may_be_numbered(cohort):
    cohort.loc[:9, "sbp"] = -999
    cohort.columns = range(6)
    audit = run(cohort, outcome="5", drop=["0"])
    assert list(audit.predictors) == [1, 2, 3, 4]
    assert audit.questions[0].message.startswith("Column 1 has -999 in 10 rows")
    assert CohortOptions(**audit.answered.model_dump()).missing == {1: [-999]}


def test_text_among_numbers_is_an_error_at_its_row_in_the_file(cohort):
    cohort["bmi"] = cohort["bmi"].astype(object)
    cohort.loc[41, "bmi"] = "<0.01"
    cohort.loc[:9, "y"] = np.nan
    with pytest.raises(InputError, match=r"'bmi'.*'<0.01'.*row 42\)"):
        run(cohort)
    assert "bmi" not in run(cohort, drop="bmi").predictors


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": "cholest"}, "Did you mean 'chol'"),
        ({"id": "Y"}, "Both --outcome and --id name 'y'"),
        ({"drop": "age", "keep": "age"}, "Both --drop and --keep"),
        ({"drop": ["age", "sbp", "chol", "bmi", "sex"]}, "No predictor is left"),
        ({"outcome": None, "event": 1}, "Add --outcome"),
        ({"missing": {"y": [0, 1]}}, "empty in every row"),
    ],
)
def test_bad_options_say_what_is_wrong(cohort, options, message):
    with pytest.raises(InputError, match=message):
        run(cohort, **options)


def test_cells_that_hold_lists_are_an_error_unless_dropped(cohort):
    cohort["drugs"] = [["aspirin"]] * len(cohort)
    with pytest.raises(InputError, match="'drugs' holds lists"):
        run(cohort)
    assert "drugs" not in run(cohort, drop="drugs").predictors


def test_a_table_with_no_rows_and_an_unknown_option_are_refused(cohort):
    with pytest.raises(InputError, match="no rows"):
        run(cohort.iloc[:0])
    with pytest.raises(ValidationError):
        CohortOptions(outcom="y")


def test_all_questions_come_at_once_even_one_that_an_answer_reveals(cohort):
    cohort["y"] = cohort["y"].where(cohort.index >= 60, -999)
    cohort["late"] = np.where(cohort["y"] != 0, cohort["age"] + 3, -99)
    cohort["futime"] = cohort["sbp"] * cohort["bmi"]
    audit = run(cohort, event=1)
    answers = {"--missing y=-999", "--missing late=-99", "--drop late", "--drop futime"}
    assert {question.answer for question in audit.questions} == answers
    assert not audit_cohort(cohort, audit.answered).questions
    error = pickle.loads(pickle.dumps(OpenQuestions(audit)))
    assert all(text in str(error) for text in [*answers, "--keep COL"])
    confirmed = run(cohort, event=1, keep_all=True)
    assert not confirmed.questions
    assert kinds(confirmed) == dict.fromkeys(["y", "late", "futime"], "kept")


def test_a_lone_leak_is_a_question_rather_than_an_error(cohort):
    assert len(run(cohort[["y"]].assign(copy=cohort["y"])).questions) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_clean_cohorts_rarely_raise_an_alarm(kind):
    for n in (40, 400):
        questioned, joined = alarms(kind, n, runs=12)
        assert len(questioned) <= 1
        assert sum(n - audit.patients for audit in joined) <= 0.005 * 12 * n


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(8, 200),
    codes=st.lists(st.sampled_from([-999, -99, -9, -1, 0, 9, 99, 999, "?"]), max_size=4),
    by_outcome=st.booleans(),
)
def test_the_suggested_answers_always_settle_the_audit(seed, n, codes, by_outcome):
    rng = np.random.default_rng(seed)
    table = measurements(rng, n).astype(object)
    for code in codes:
        rows = table["y"] == 1 if by_outcome else rng.random(n) < 0.2
        table.loc[rows, rng.choice(table.columns[:5])] = code
    settled = audit_cohort(table, run(table).answered)
    assert not settled.questions
    assert settled.predictors.shape[0] == len(settled.groups) == len(settled.outcome) == n


def test_one_record_number_is_chosen_to_stand_beside_a_risk(cohort):
    rows = range(len(cohort))
    table = cohort.assign(
        ssn=[f"123-45-{row:04}" for row in rows],
        email=[f"p{row}@example.org" for row in rows],
        site_id=[row % 5 for row in rows],
        name=[f"Person{row}" for row in rows],
        label=[f"K{row}" for row in rows],
    )
    assert run(table).id_columns == ["label"]
    assert run(table, drop="label").id_columns == ["name"]
    assert run(table, id="email").id_columns == ["email"]


def test_names_with_a_few_rows_each_are_no_predictor_unless_kept(cohort):
    cohort["client"] = [f"Ann {row % 90} Smith" for row in range(600)]
    assert kinds(run(cohort)) == {"client": "many_levels"}
    assert "client" in run(cohort, keep="client").predictors


def test_padded_numbers_are_a_measurement_by_name_or_else_a_question(cohort, rng):
    years = rng.integers(1, 18, 600)
    padded = [f"{each:02}" for each in years]
    audit = run(cohort.assign(age=padded))
    assert audit.predictors["age"].tolist() == years.tolist()
    assert not audit.questions
    assert [(each.column, each.kind) for each in run(cohort.assign(x=padded)).questions] == [("x", "padded")]
    assert run(cohort.assign(x=padded), keep="x").predictors["x"].tolist() == years.tolist()


def test_padded_codes_that_patients_share_are_no_serial_labels(cohort):
    cohort["x"] = pd.Categorical([f"{row % 100:03}" for row in range(600)])
    assert run(cohort).patients == 600


@pytest.mark.parametrize("labels", [np.arange(600) * 3 + np.arange(600) % 2, np.arange(600) % 2])
def test_an_unnamed_first_column_is_never_a_predictor(cohort, labels, tmp_path):
    cohort.set_axis(labels).to_csv(tmp_path / "cohort.csv")
    audit = run(read_table(tmp_path / "cohort.csv"))
    assert (kinds(audit), audit.questions, audit.patients) == ({"row_id": "identifier"}, [], 600)


def test_a_table_to_impute_keeps_its_constants_and_its_stray_zero(cohort):
    table = cohort.assign(dose=[5, 5, -999] * 200, mark=["?", "?", None] * 200, sbp=[0, *cohort["sbp"][1:]])
    audit = audit_cohort(table, CohortOptions(missing={"dose": -999}), to_impute=True)
    assert ("dose" in audit.predictors, "mark" in audit.predictors) == (True, False)
    assert [(question.column, question.codes) for question in audit.questions] == [("sbp", (0,))]
    assert audit.predictors["sbp"][0] == 0
    with pytest.raises(InputError, match="Both --ignore and --keep"):
        audit_cohort(table, CohortOptions(drop="age", keep="age"), to_impute=True)
