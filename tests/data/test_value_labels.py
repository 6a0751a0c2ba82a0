import numpy as np
import pandas as pd
import pyreadstat
import pytest
from commands import gapfit as command
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import gapfit
from gapfit.audit import CohortOptions
from gapfit.audit.cohort import audit_cohort
from gapfit.data.output import write_table
from gapfit.data.reading import open_table, read_table
from gapfit.data.schema import Schema
from gapfit.errors import DataWarning, InputError

nan = np.nan
RACES = {1: "white", 2: "black", 3: "asian"}
LABELS = {"race": RACES, "smoker": {1: "no", 2: "yes"}, "pain": {0: "none", 10: "worst", 99: "refused"}}


@pytest.fixture
def save(tmp_path):
    def saved(columns, labels, extension="sav", **settings):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.{extension}"
        write = getattr(pyreadstat, f"write_{extension}")
        write(pd.DataFrame(columns), path, variable_value_labels=labels, **settings)
        return path

    return saved


@pytest.fixture(scope="module")
def coded():
    rng = np.random.default_rng(0)
    columns = {"race": rng.integers(1, 4, 200), "smoker": rng.integers(1, 3, 200), "pain": rng.integers(11, size=200)}
    frame = pd.DataFrame(columns).assign(lab=rng.normal(5, 1, 200).round(2))
    frame.loc[::17, "pain"] = 99
    return frame.assign(y=np.where(rng.random(200) < 0.1 + 0.2 * frame.smoker + 0.3 * (frame.race == 2), 1, 2))


@pytest.mark.parametrize(
    ("values", "labels", "expected"),
    [
        ([1, 3, nan], RACES, ["white", "asian", nan]),
        ([61, 47, 90], {90: "90 or older"}, [61, 47, 90]),
        ([0, 4, 10, 7], {0: "none", 10: "worst"}, [0, 4, 10, 7]),
        ([61, 47, 999], {999: "Don't know"}, [61, 47, nan]),
        ([1, 2, 9], {1: "no", 2: "yes", 9: "unknown"}, ["no", "yes", "unknown"]),
        ([1, 2, 3], {1: "other", 2: "Other", 3: "NA"}, ["other (1)", "Other (2)", nan]),
        ([1, 2, 3] * 7 + [7], RACES, ["white", "black", "asian"] * 7 + ["7"]),
        ([1, 2, 3], {1: "1", 2: "2", 3: "3"}, [1, 2, 3]),
    ],
)
@pytest.mark.parametrize("extension", ["sav", "dta"])
def test_labels_make_categories_but_leave_a_measurement_a_number(save, extension, values, labels, expected):
    cells = read_table(save({"x": values}, {"x": labels}, extension))["x"]
    assert cells.astype(object).fillna("gap").tolist() == ["gap" if cell is nan else cell for cell in expected]


@pytest.mark.filterwarnings("ignore:Stata labels only")
@pytest.mark.parametrize(
    ("extension", "values", "declared"),
    [
        ("sav", [1, -1, 95, 2.0], {"missing_ranges": {"x": [{"lo": 90, "hi": 99}, -1]}}),
        ("sav", ["a", "Z", "Z", "b"], {"missing_ranges": {"x": ["Z"]}}),
        ("dta", [1, "a", "z", 2], {"missing_user_values": {"x": ["a", "z"]}}),
    ],
)
def test_declared_missing_values_are_gaps_and_keep_their_reason(save, tmp_path, extension, values, declared):
    source = open_table(save({"x": values}, {"x": {values[1]: "moved away"}}, extension, **declared))
    assert source.frame["x"].isna().tolist() == [False, True, True, False]
    filled = source.frame.copy()
    filled.loc[2, "x"] = values[0]
    for target in ("sav", "dta", "csv", "xlsx", "parquet"):
        write_table(filled, tmp_path / f"out.{target}", source)
        assert_frame_equal(read_table(tmp_path / f"out.{target}"), filled)
    frame, facts = getattr(pyreadstat, f"read_{extension}")(tmp_path / f"out.{extension}", user_missing=True)
    assert frame["x"].tolist() == [*values[:2], values[0], values[3]]
    assert facts.variable_value_labels == {"x": {values[1]: "moved away"}}


@pytest.mark.parametrize("target", ["sav", "dta"])
@pytest.mark.parametrize("origin", ["sav", "dta"])
def test_ampute_keeps_codes_and_labels(save, coded, tmp_path, origin, target):
    path = save(coded, LABELS, origin, column_labels={"lab": "Größe in µm"})
    out = tmp_path / f"out.{target}"
    assert command("ampute", path, "--mechanism=mcar", "--rate=0.3", "--columns=race,lab", "--out", out).code == 0
    frame, facts = getattr(pyreadstat, f"read_{target}")(out)
    assert (facts.variable_value_labels, facts.column_names_to_labels["lab"]) == (LABELS, "Größe in µm")
    assert frame[["race", "lab"]].isna().mean().tolist() == pytest.approx([0.3, 0.3], abs=0.1)
    assert_frame_equal(frame.astype(float).fillna(coded), coded, check_dtype=False, check_exact=True)


def test_a_format_without_labels_gets_their_text_and_stata_says_what_it_drops(save, tmp_path):
    source = open_table(save({"race": [2, 1], "kin": ["Y", "N"]}, {"race": RACES, "kin": {"Y": "yes", "N": "no"}}))
    for extension in ("csv", "xlsx", "parquet"):
        write_table(source.frame, tmp_path / f"a.{extension}", source)
        assert read_table(tmp_path / f"a.{extension}").to_numpy().tolist() == [["black", "yes"], ["white", "no"]]
    with pytest.warns(DataWarning, match="'kin' keeps its codes without their labels"):
        write_table(source.frame, tmp_path / "a.dta", source)
    assert read_table(tmp_path / "a.dta")["kin"].tolist() == ["Y", "N"]


def events(save, labels, **options):
    """The codes that count as the event."""
    codes = np.resize(list(labels), 60)
    frame = read_table(save({"y": codes, "x": np.sin(range(60)), "t": np.arange(60) % 13 + 1.5}, {"y": labels}))
    audit = audit_cohort(frame, CohortOptions(outcome="y", **options))
    return set(codes[audit.rows][audit.outcome.cases]), audit


@pytest.mark.parametrize(
    ("labels", "event", "expected"),
    [
        ({1: "yes", 2: "no"}, [], {1}),
        ({1: "no", 2: "yes"}, [], {2}),
        ({1: "no", 2: "yes"}, ["1"], {1}),
        ({0: "alive", 1: "dead"}, [], {1}),
        ({0: "0", 1: "dead"}, ["dead"], {1}),
        ({0: "dead", 1: "alive"}, ["Dead"], {0}),
        ({1: "well", 2: "stroke", 3: "infarct"}, [2, "infarct"], {2, 3}),
        ({1: "0", 2: "1"}, [], {2}),
        ({1: "0", 2: "1"}, ["label:1"], {2}),
        ({1: "0", 2: "1"}, ["code:1"], {1}),
    ],
)
def test_the_event_is_named_by_its_code_or_its_label(save, labels, event, expected):
    assert events(save, labels, event=event)[0] == expected


@pytest.mark.parametrize(
    ("labels", "event", "message"),
    [
        ({0: "yes", 1: "no"}, [], "unclear which"),
        ({0: "died", 1: "survived"}, [], "unclear which"),
        ({0: "stroke", 1: "no stroke"}, [], "unclear which"),
        ({1: "dead", 2: "alive"}, [], "unclear which"),
        ({1: "0", 2: "1"}, [1], "both the code of '0' and the label of code 2"),
    ],
)
def test_an_outcome_whose_codes_and_labels_disagree_is_not_guessed(save, labels, event, message):
    with pytest.raises(InputError, match=message):
        events(save, labels, event=event)


@pytest.mark.parametrize("more", [{}, {"time": "t", "horizon": 8}])
@pytest.mark.parametrize(("code", "label"), [(9, "left the study"), (2, "Don't know (moved away)")])
def test_a_labelled_unknown_outcome_is_questioned(save, code, label, more):
    labels = {0: "well", 1: "dead", code: label}
    assert (label,) in [question.codes for question in events(save, labels, event=1, **more)[1].questions]
    cases, audit = events(save, labels, event=1, missing={"y": [code]}, **more)
    assert (cases, audit.n_rows, audit.questions) == ({1}, 40, [])


def test_a_model_gives_one_risk_whether_new_patients_have_codes_or_labels(save, coded, tmp_path):
    path = save(coded, LABELS | {"y": {1: "ill", 2: "well"}})
    options = {"strategy": "mean", "learner": "logistic"}
    gapfit.fit(path, "y", event=1, missing={"race": ["asian"]}, **options).save(tmp_path / "model")
    model = gapfit.load(tmp_path / "model")
    risks = model.predict_risk(read_table(path))

    codes = coded.assign(pain=coded.pain.replace(99, nan))
    text = codes.assign(race=codes.race.map(RACES), smoker=codes.smoker.map(LABELS["smoker"]))
    clean = gapfit.fit(text, "y", event=1, missing={"race": ["asian"]}, **options)
    assert model.target_ == "y = ill"
    for same in (model.predict_risk(codes), model.predict_risk(text), clean.predict_risk(text)):
        assert_array_equal(same, risks)
    # Alone, these rows' pain looks like a category.
    anchors = coded.pain.isin([0, 10, 99]).to_numpy()
    assert_array_equal(model.predict_risk(read_table(save(coded[anchors], LABELS))), risks[anchors])
    plain = gapfit.fit(codes, "y", event=1, **options)
    assert_array_equal(plain.predict_risk(read_table(path)), plain.predict_risk(codes))


def test_another_coding_is_unknown_rather_than_misread(save):
    labelled = Schema.learn(read_table(save({"smoker": [1, 2]}, LABELS)))
    assert labelled.encode(pd.DataFrame({"smoker": [0, 1, 2]})).unreadable.ravel().tolist() == [True, False, False]
    reversed_ = read_table(save({"smoker": [0, 1]}, {"smoker": {0: "yes", 1: "no"}}))
    assert labelled.encode(reversed_).values.ravel().tolist() == [1, 0]
    assert Schema.learn(pd.DataFrame({"smoker": [0, 1]})).encode(reversed_).unreadable.all()
