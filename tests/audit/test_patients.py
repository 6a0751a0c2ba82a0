import numpy as np
import pandas as pd
import pytest
from audit.false_alarms import related_columns
from hypothesis import given
from hypothesis import strategies as st

from gapfit.audit import CohortOptions
from gapfit.audit.cohort import audit_cohort
from gapfit.data.reading import read_table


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
        ("case_id", int, {"drop": "case_id"}),
        ("who", "S{:03}".format, {"drop": "who"}),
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


PATIENT = np.arange(600) % 150


@pytest.fixture
def visits(cohort, rng):
    """Four visits of 150 patients. Only age and sex stay the same."""
    return cohort.assign(age=cohort["age"].to_numpy()[PATIENT], sex=cohort["sex"].to_numpy()[PATIENT])


@pytest.mark.parametrize("options", [{}, {"drop": "eid"}, {"id": "encounter"}, {"id": "encounter", "drop": "eid"}])
@pytest.mark.parametrize("spelling", [int, "{:07}".format, "Ann {} Smith".format], ids=["number", "padded", "name"])
def test_an_id_under_any_name_is_known_by_how_alike_its_rows_are(visits, rng, spelling, options):
    labels = rng.choice(10**6, 150, replace=False)[PATIENT]
    table = visits.assign(eid=list(map(spelling, labels)), encounter=range(600))
    audit = audit_cohort(table, CohortOptions(outcome="y", **options))
    assert audit.groups.tolist() == PATIENT.tolist()
    assert "eid" not in audit.predictors
    assert not audit.questions


def test_keep_overrules_a_column_that_was_taken_for_an_id(visits):
    audit = audit_cohort(visits.assign(eid=PATIENT), CohortOptions(outcome="y", keep="eid"))
    assert (audit.patients, "eid" in audit.predictors) == (600, True)


def test_an_id_is_no_predictor_when_something_else_joined_its_rows(visits):
    assert "eid" not in audit_cohort(visits.assign(eid=PATIENT, mrn=PATIENT), CohortOptions(outcome="y")).predictors


def test_the_outcome_never_makes_a_column_an_id(cohort):
    assert groups(cohort.assign(eid=PATIENT, y=PATIENT % 2)).max() == 599


@pytest.mark.parametrize("order", [["age"], ["reason"], ["marker"]])
def test_columns_that_only_follow_others_are_no_ids_however_the_file_is_sorted(rng, order):
    table = related_columns(rng, 1500).sort_values(order)
    audit = audit_cohort(table, CohortOptions(outcome="y"))
    assert (audit.patients, audit.findings) == (1500, [])


def test_a_repeating_index_is_the_patient_unless_other_patients_were_stacked(cohort, visits, tmp_path):
    for table, index, patients in [(visits, 7 * PATIENT, 150), (visits, PATIENT, 150), (cohort, PATIENT, 600)]:
        table.set_axis(index).to_csv(tmp_path / "cohort.csv")
        assert groups(read_table(tmp_path / "cohort.csv")).max() + 1 == patients


def test_copies_are_found_though_a_column_or_a_cell_differs(heart, rng):
    source = np.tile(np.arange(303), 3)
    table = heart.iloc[source].drop(columns=["id", "dataset", "num"]).assign(y=rng.integers(0, 2, 909))
    record, visit = np.r_[5, 5, rng.permutation(10**5)[:907]], np.arange(909) // 303
    edited = table["chol"] + (np.arange(909) == 400)
    for changes in [{"k": record}, {"k": record, "v": visit}, {"t": rng.random(909)}, {"chol": edited}]:
        assert groups(table.assign(**changes)).tolist() == source.tolist()
