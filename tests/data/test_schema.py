import numpy as np
import pandas as pd
import pytest

from gapfit.audit.codes import probable_codes
from gapfit.data.labels import blank_codes, label_key
from gapfit.data.outcome import read_binary
from gapfit.data.schema import Schema
from gapfit.errors import InputError


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([1.5, 2, None], "continuous"),
        ([3, 9, None], "integer"),
        ([1, 2, None], "binary"),
        ([True, False, None], "binary"),
        (["M", "m ", "F"], "binary"),
        (["a", "b", "None"], "nominal"),
        (["007", "008", "009"], "nominal"),
        (["61", "09", "7", "55", "40"], "integer"),
        (["1.5", " 2", ""], "continuous"),
        (pd.Categorical(["I", "II", "III"], ordered=True), "ordinal"),
        (pd.to_datetime(["2020-01-01", None]), "date"),
        ([f"P{i}" for i in range(50)], "text"),
        ([None, " "], "empty"),
    ],
)
def test_kinds(cells, kind):
    assert Schema.learn(pd.DataFrame({"x": cells}), skip=()).columns[0].kind == kind


def test_other_spellings_of_names_and_levels_get_the_same_codes():
    train = pd.DataFrame({"Sex": ["Male", "Female"], "smoker": [True, False], "grade": ["1", "x"]})
    new = pd.DataFrame({"grade": [1.0, "X"], " sex": ["male ", "FEMALE"], "Smoker": ["yes", "0"]})
    schema = Schema.learn(train)
    np.testing.assert_array_equal(schema.encode(new).values, schema.encode(train).values)


def test_a_note_among_numbers_is_an_error_and_not_a_category():
    with pytest.raises(InputError, match=r"'crp' holds numbers, but also '<0.01' \(data row 41\)"):
        Schema.learn(pd.DataFrame({"crp": [*map(str, range(40)), "<0.01"]}))


def test_an_absent_column_is_named_with_its_likely_misspelling():
    schema = Schema.learn(pd.DataFrame({"albumin": [1.5, 2.5]}))
    with pytest.raises(InputError, match=r"lacks the training column 'albumin'.*'albumine'"):
        schema.encode(pd.DataFrame({"albumine": [1.0]}))


@pytest.mark.parametrize("blank", [np.nan, None, pd.NA])
def test_a_column_with_nothing_in_it_can_receive_any_level(blank):
    schema = Schema.learn(pd.DataFrame({"ward": list("abc"), "flag": [True, False, True], "x": [0.5, 1, 2]}))
    new = pd.DataFrame({"ward": [blank], "flag": [blank], "x": [blank]})
    filled = schema.complete(new, schema.encode(new), np.array([[1.0, 1.0, 0.7]])).iloc[0].tolist()
    assert [str(value) for value in filled] == ["b", "True", "0.7"]


def test_missing_codes_match_in_any_spelling():
    frame = pd.DataFrame({"Chol": [0, 200, -9], "note": ["?", "a", "b"]})
    blanked = blank_codes(frame, {"chol": ["0.0", -9], "note": ["?"]})
    assert blanked.isna().to_numpy().tolist() == [[True, True], [False, False], [True, False]]
    assert not frame.isna().any(axis=None)
    assert label_key("10.0") == label_key(10) != label_key("1")


@pytest.mark.parametrize("labels", [[0, 1], [0.0, 1.0], ["No", "YES"], [False, True], ["FALSE", "true"]])
def test_plain_outcomes_need_no_event(labels):
    assert read_binary(pd.Series(labels)).event.tolist() == [False, True]


def test_an_unclear_outcome_lists_its_values():
    with pytest.raises(InputError, match="values 1, 2, so it is unclear"):
        read_binary(pd.Series([2, 1], name="outcome"))
    assert read_binary(pd.Series([2, 1]), ["1"]).event.tolist() == [False, True]


def test_a_padded_code_is_known_without_its_zeros():
    schema = Schema.learn(pd.DataFrame({"ward": ["01", "07", "12"]}))
    assert schema.encode(pd.DataFrame({"ward": [7, 12, 1]})).values.ravel().tolist() == [1, 2, 0]


@pytest.mark.parametrize("ordered", [True, False])
def test_intervals_are_stored_as_text_and_filled_in_as_intervals(ordered):
    frame = pd.DataFrame({"band": pd.Categorical(pd.qcut([1, 2, 3, 4, 5, 6, np.nan], 3), ordered=ordered)})
    schema = Schema.learn(frame)
    assert {type(level) for level in schema.columns[0].levels} == {str}
    filled = schema.complete(frame, schema.encode(frame), np.full((7, 1), 2.0))["band"]
    assert filled.dtype == frame["band"].dtype
    assert filled.iloc[-1] == frame["band"].iloc[5]


def test_names_and_categories_match_in_any_case_spacing_or_width():
    schema = Schema.learn(pd.DataFrame({"Chest pain": ["none", "at rest", "on effort"]}))
    new = pd.DataFrame({"chestpain ": ["None.", "AT  REST", "\N{FULLWIDTH LATIN SMALL LETTER O}n effort"]})
    levels = schema.columns[0].levels
    assert [levels[int(code)] for code in schema.encode(new).values[:, 0]] == ["none", "at rest", "on effort"]


def test_a_category_past_the_limit_on_levels_is_refused():
    with pytest.raises(InputError, match="'dx' has 1,001 categories"):
        Schema.learn(pd.DataFrame({"dx": [f"code {k}" for k in range(1001)] * 2}))


@pytest.mark.parametrize(
    ("others", "asked"),
    [(["see note"], ["see note"]), (["3 or more"], []), ([">2"], []), (["trace"] * 10, []), (["refused"], ["refused"])],
)
def test_a_rare_word_among_few_numbers_is_questioned_and_a_level_is_not(others, asked):
    cells = pd.Series(["0", "1", "2"] * 10 + others, name="grade")
    assert [code.value for code in probable_codes(cells)] == asked


def test_a_completed_frame_keeps_its_labels_and_shares_no_memory():
    frame = pd.DataFrame({"a": [0.5, np.nan, 2], "b": [1.5, 2, 3], "c": ["x", "y", None]}, index=[7, 7, 3])
    schema = Schema.learn(frame)
    completed = schema.complete(frame, schema.encode(frame), np.ones((3, 3)))
    pd.testing.assert_frame_equal(completed, frame.fillna({"a": 1, "c": "y"}))
    completed.iloc[0, :2] = 9
    assert frame.iloc[0, :2].tolist() == [0.5, 1.5]
