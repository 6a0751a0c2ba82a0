import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapfit.audit import CohortOptions, audit_cohort


def groups(frame, **options):
    return audit_cohort(frame, CohortOptions(outcome="y", **options)).groups


def numbered(labels):
    return pd.factorize(np.asarray(labels))[0].tolist()


def test_copied_patients_are_found_behind_a_running_number_and_whatever_their_outcome(heart, rng):
    cleveland = heart.iloc[:303].drop(columns=["id", "dataset", "num"])
    source = rng.permutation(np.repeat(np.arange(303), rng.integers(1, 6, 303)))
    table = cleveland.iloc[source].assign(y=rng.integers(0, 2, len(source)))
    assert groups(table).tolist() == numbered(source)
    assert groups(table.assign(k=range(len(table)))).tolist() == numbered(source)
    assert groups(table.assign(k=rng.permutation(10**6)[: len(table)])).tolist() == numbered(source)


def test_copies_are_found_in_a_wide_categorical_table(rng):
    table = pd.DataFrame(rng.integers(0, 2, (300, 45))).rename(columns={0: "y"})
    source = [*range(300), 7, 7, 120]
    assert groups(table.iloc[source]).tolist() == source


def test_rows_that_agree_by_their_gaps_are_different_patients(cohort):
    cohort.loc[:11, ["sbp", "chol", "bmi"]] = np.nan
    cohort.loc[:5, "age"], cohort.loc[6:11, "age"] = 60, np.nan
    assert groups(cohort).tolist() == list(range(600))


def test_a_crowd_with_nothing_abnormal_is_not_one_patient(rng):
    answers = rng.integers(0, 2, (500, 40)) * (rng.random((500, 1)) < 0.7)
    assert groups(pd.DataFrame(answers).assign(y=rng.integers(0, 2, 500))).max() == 499


def test_ids_and_copies_join_transitively_and_a_row_with_no_id_stands_alone(cohort):
    cohort.loc[2] = cohort.loc[1]
    cohort["who"] = ["a", "A ", "b", "b", None, "", *(f"p{i}" for i in range(594))]
    assert groups(cohort, id="who")[:7].tolist() == [0, 0, 0, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("name", "spelling", "options"),
    [
        ("patient_id", int, {}),
        ("MRN", int, {"drop": "MRN"}),
        ("case_id", int, {}),
        ("who", "P{:03}".format, {}),
        ("patient_id", int, {"id": "encounter"}),
    ],
)
def test_visits_stay_together_though_no_id_was_declared(cohort, name, spelling, options):
    patient = np.arange(600) % 200
    table = cohort.assign(**{name: [spelling(each) for each in patient]}, encounter=range(600))
    audit = audit_cohort(table, CohortOptions(outcome="y", **options))
    assert audit.groups.tolist() == patient.tolist()
    assert any(each.kind == "repeated_id" and each.column == name for each in audit.findings)


@pytest.mark.parametrize(("name", "count"), [("hospital_id", 100), ("study_id", 4), ("last_name", 300)])
def test_a_label_that_different_patients_share_joins_nobody(cohort, name, count):
    assert groups(cohort.assign(**{name: np.arange(600) % count})).max() == 599


def test_diagnosis_codes_are_no_patient_labels(cohort):
    assert groups(cohort.assign(icd=[f"C{row % 200:03}" for row in range(600)])).max() == 599


@given(st.lists(st.integers(0, 79), max_size=200))
def test_patients_are_the_rows_that_were_copied_from(copies):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(80, 6))).assign(y=np.arange(80) % 2)
    source = [*range(80), *(row for i, row in enumerate(copies) if copies[:i].count(row) < 10)]
    assert groups(table.iloc[source]).tolist() == source
