import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, train_test_split

from gapfit import metrics
from gapfit.data.bundled import PBC
from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import InputError

TIMES = [0, 2, 3, 4]


@pytest.fixture(scope="module")
def pbc():
    return pd.read_csv(PBC)


@pytest.mark.parametrize(
    ("status", "options", "causes"),
    [
        ([1, 0, 2, 0], {}, [1, 0, 2, 0]),
        ([1, 0, 2, 0], {"event": "2"}, [2, 0, 1, 0]),
        ([1, 0, 2, 0], {"event": 2, "censored": [0, 1]}, [0, 0, 1, 0]),
        ([2, 1, 2, 1], {"event": 2, "censored": 1}, [1, 0, 1, 0]),
        ([2, 1, 2, 1], {"event": 2, "censored": "none"}, [1, 2, 1, 2]),
        ([1, 1, 1, 1], {}, [1, 1, 1, 1]),
        ([True, False, True, False], {}, [1, 0, 1, 0]),
        (["Yes", "no", "yes ", "NO"], {"event": None}, [1, 0, 1, 0]),
        (["yes", "no", "yes", "no"], {"event": "no", "censored": "yes"}, [0, 1, 0, 1]),
        (["Dead", "alive", "graft", "dead"], {"event": "dead", "censored": "Alive"}, [1, 0, 2, 1]),
        ([1, 0, 9, 0], {"censored": [0, 9]}, [1, 0, 0, 0]),
    ],
)
def test_statuses_are_read_as_told(status, options, causes):
    assert TimeToEvent(TIMES, status, 3, **options).cause.tolist() == causes


@pytest.mark.parametrize(
    ("status", "options", "cause"),
    [
        ([1, 2, 1, 2], {}, "unclear which mean censored"),
        ([1, 2, 1, 2], {"event": 2}, "unclear which mean censored"),
        (["dead", "well", "dead", "well"], {"event": "dead"}, "unclear which mean censored"),
        (["dead", "well", "dead", "well"], {"event": "dead", "censored": "wel"}, "never 'wel'"),
        (["dead", "well", "dead", "well"], {}, "never has the event value 1"),
        (["dead", "well", "Lost", "well"], {"event": "dead", "censored": "well"}, "'Lost', which reads as censoring"),
        ([0, 1, 2, 0], {"event": None}, "unclear which is the event"),
        ([0, 1, 2, 0], {"event": 3}, "never has the event value 3"),
        ([0, 1, 1, 0], {"event": 0}, "both the event and censoring"),
        ([0, 1, 9, 0], {}, "9, which probably means unknown"),
        ([0, 1, -99, 0], {"event": None}, "-99, which probably means unknown"),
        ([0, 1, None, 0], {}, "missing in 1 row"),
        (["0", "1", " ", "0"], {}, "missing in 1 row"),
        ([0, 1, 0], {}, "4 times but 3 statuses"),
        ([[0, 1]] * 4, {}, "one column"),
    ],
)
def test_unclear_statuses_are_refused(status, options, cause):
    with pytest.raises(InputError, match=cause):
        TimeToEvent(TIMES, status, 3, **options)


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ([1, -2, 3], "negative in 1 row: -2"),
        ([1, np.inf, 3], "no finite number in 1 row"),
        ([1, np.nan, 3], "missing in 1 row"),
        (["1", "2 weeks", "3"], "'2 weeks'"),
        (pd.date_range("2020", periods=3), "holds dates"),
        (pd.date_range("2020", periods=3).date, "holds dates"),
        (pd.to_timedelta([1, 2, 3], unit="D"), "holds durations"),
        ([True, False, True], "swapped"),
        (pd.Series([1, 2, 3], index=[2, 1, 0]), "different row labels"),
    ],
)
def test_unusable_times_are_refused(time, cause):
    with pytest.raises(InputError, match=cause):
        TimeToEvent(time, pd.Series([0, 1, 0]), 2)


@pytest.mark.parametrize("horizon", [0, -1, np.nan, "5y", None, True])
def test_a_horizon_is_a_positive_number(horizon):
    with pytest.raises(InputError, match="The horizon is"):
        TimeToEvent(TIMES, [0, 1, 0, 1], horizon)


def test_wrong_columns_are_told_apart(pbc):
    with pytest.raises(InputError, match="probably swapped"):
        TimeToEvent(pbc["status"], pbc["time"], 1825)
    with pytest.raises(InputError, match="too many"):
        TimeToEvent(pbc["time"], pbc["copper"].fillna(0), 1825)


@pytest.mark.parametrize(
    ("horizon", "cause"), [(5, "Nobody had the event"), (4500, "only 4 were"), (5000, "Nobody was followed")]
)
def test_an_unsupported_horizon_says_which_are_supported(pbc, horizon, cause):
    def check(horizon):
        TimeToEvent(pbc["time"], pbc["status"], horizon, event=2).check_horizon()

    with pytest.raises(InputError, match=f"{cause}.*unit") as stop:
        check(horizon)
    first, end = map(float, re.search(r"from (\d+) to below (\d+)", str(stop.value)).groups())
    check(first)
    check(end - 0.5)
    for outside in (first - 0.5, end):
        with pytest.raises(InputError):
            check(outside)


def test_a_study_that_ends_at_the_horizon_is_scored_as_the_binary_outcome_that_it_is():
    time, status = [5] * 8 + [28] * 42, [1] * 10 + [0] * 40
    outcome, risk = TimeToEvent(time, status, 28), np.random.default_rng(0).random(50)
    outcome.check_horizon()
    for metric in (metrics.brier, metrics.auroc):
        assert metric(outcome, risk) == pytest.approx(metric(status, risk))


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2)), max_size=40))
def test_the_censoring_curve_is_the_product_over_each_censored_patient(rows):
    time, status = np.array([(1, 1), (9, 0), *rows]).T
    times, _, uncensored = TimeToEvent(time, status, 5).censoring_curve()
    expected, chance = {}, 1.0
    for place, row in enumerate(np.lexsort([status == 0, time])):
        chance *= 1 - (status[row] == 0) / (len(time) - place)
        expected[time[row]] = chance
    assert dict(zip(times, uncensored, strict=True)) == pytest.approx(expected)


def test_scikit_learn_splits_it_in_step_with_the_table(pbc):
    y = TimeToEvent(pbc["time"], pbc["status"], 1825, event=2)
    _, test, _, held_out = train_test_split(pbc, y, stratify=y.strata, random_state=0)
    held_out = pickle.loads(pickle.dumps(held_out))
    assert held_out.target == "status = 2 by time 1825"
    assert held_out.labels.equals(test["status"])
    assert held_out.cases.tolist() == ((test["status"] == 2) & (test["time"] <= 1825)).tolist()
    assert [len(y[rows]) for _, rows in KFold(2).split(pbc, y)] == [209, 209]
    with pytest.raises(TypeError, match="no array of labels"):
        np.asarray(y)
