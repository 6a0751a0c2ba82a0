"""Gower's neighbours, the hot deck, and forests with mean matching."""

import numpy as np
import pandas as pd
import pytest
from cohorts import as_matrix, cohort
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gapfit
from gapfit.impute import make_imputer
from gapfit.model.strategy import parse_strategy

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.errors.DataWarning")
NAN = np.nan


def test_gower_distances_are_those_of_r(oracle, oracle_folder):
    # A column that every query lacks and every donor has makes each row a neighbour of each.
    values, layout = as_matrix(pd.read_csv(oracle_folder / "mixed.csv").assign(row=range(12)))
    imputer = make_imputer("gower")
    imputer.fit_matrix(values, layout, 0)
    values[:, -1] = NAN
    near = imputer.nearest(values, 12)
    own = near.columns == values.shape[1] - 1
    donors = imputer.donors_[near.found[own], -1].astype(int)
    assert_allclose(near.distances[own], np.take_along_axis(np.array(oracle["gower"]), donors, axis=1), atol=1e-9)


@pytest.mark.parametrize(("m", "counts"), [(1, [10]), (5, [2, 6, 11, 16, 20]), (3, [2, 11, 20])])
def test_gower_aggregates_the_nearest_rows_that_have_the_value(m, counts):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 3)) * [1, 50, 0.1]).assign(site=rng.choice(list("abc"), 600))
    frame = frame.mask(rng.random(frame.shape) < [0, 0.3, 0.3, 0.3])
    values, layout = as_matrix(frame)
    draws = make_imputer("gower", m=m).fit_matrix(values, layout, 0)
    for row, j in np.argwhere(np.isnan(values))[:60]:
        apart = np.abs(values - values[row]) / np.where(layout.nominal, 1, layout.high - layout.low)
        theirs = pd.Series(values[np.nanmean(np.minimum(apart, 1), axis=1).argsort(), j]).dropna()
        for draw, count in zip(draws, counts, strict=True):
            first = theirs.iloc[:count]
            expected = first[first.isin(first.mode())].iloc[0] if j == 3 else first.median()
            assert draw[row, j] == pytest.approx(expected)


def test_gower_makes_do_with_few_neighbours_or_none():
    imputer = make_imputer("gower", m=1).fit([[1.5, NAN], [NAN, 4.5], [NAN, 8.5], [2.5, 20.0]])
    assert_allclose(imputer.transform([[1.6, NAN], [NAN, NAN]]), [[1.6, 20], [2, 8.5]])


def dealt(train, new, ranking, **settings):
    values, layout = as_matrix(pd.DataFrame(train))
    imputer = make_imputer("hotdeck", **settings)
    imputer.fit_matrix(values, layout, 0, ranking=np.array(ranking))
    return imputer.fill_matrix(np.array(new, dtype=float))


@given(st.integers(0, 1000))
def test_each_hot_deck_draw_is_a_sort_on_its_column_and_a_forward_fill(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(40, 4)))
    frame[3] = frame[3].mask(rng.random(40) < 0.4)
    values, layout = as_matrix(frame)
    draws = make_imputer("hotdeck", m=3).fit_matrix(values, layout, seed, ranking=np.array([2, 0, 1, 3]))
    for draw, key in zip(draws, [2, 0, 1], strict=True):
        assert_array_equal(draw, frame.sort_values(key).ffill().bfill().sort_index())


def test_the_single_hot_deck_sorts_on_its_columns_together():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.c_[rng.integers(0, 3, (200, 4)) * 1.5, rng.normal(size=(200, 2))])
    frame[5] = frame[5].mask(rng.random(200) < 0.4)
    values, layout = as_matrix(frame)
    (filled,) = make_imputer("hotdeck", m=1).fit_matrix(values, layout, 0, ranking=np.array([3, 1, 0, 2, 4, 5]))
    assert_array_equal(filled, frame.sort_values([3, 1, 0, 2, 4]).ffill().bfill().sort_index())


@pytest.mark.parametrize("m", [1, 2])
def test_a_row_without_the_sort_column_is_placed_by_the_next(m):
    train = [[1.5, 30.5, 7.5], [2.5, 10.5, 8.5], [3.5, 20.5, 9.5], [NAN, 11.5, 0.5]]
    filled = dealt(train, [[NAN, 12, NAN], [9, NAN, NAN]], [0, 1, 2], m=m)[0]
    assert_array_equal(filled, [[2.5, 12, 0.5], [9, 20.5, 9.5]])


def test_a_value_never_seen_beside_the_sort_column_comes_from_many_donors():
    train = np.full((100, 2), NAN)
    train[:50, 0], train[50:, 1] = np.arange(50), np.arange(50)
    assert len(set(dealt(train, train[:50], [0, 1], m=1)[0][:, 1])) > 15


def test_a_hot_deck_of_categories_alone_keeps_their_link_and_spreads_over_tied_donors():
    rng = np.random.default_rng(0)
    sex = rng.choice(["f", "m"], 2000)
    ward = np.where(sex == "f", rng.choice(["a", "b"], 2000), rng.choice(["c", "d"], 2000))
    frame = pd.DataFrame({"sex": sex, "ward": pd.Series(ward).mask(np.arange(2000) < 600)})
    draws = [draw[:600] for draw in make_imputer("hotdeck", random_state=0).fit_draws(frame)]
    for draw in draws:
        assert (draw.ward.isin(["a", "b"]) == (draw.sex == "f")).mean() > 0.98
        assert draw.ward.value_counts(normalize=True).between(0.17, 0.33).all()
    assert (draws[0].ward != draws[4].ward).mean() > 0.35


def test_rows_without_a_sort_column_get_other_donors_in_other_draws():
    values, layout = as_matrix(pd.DataFrame(np.random.default_rng(0).normal(size=(200, 5))))
    values[:50, [0, 4]] = NAN
    first, second = make_imputer("hotdeck", m=2).fit_matrix(values, layout, 0, ranking=np.arange(5))
    assert (first[:50, 4] == second[:50, 4]).mean() < 0.1


def test_more_draws_than_columns_still_differ():
    draws = dealt([[1.5, 10.5], [2.5, 20.5]], [[2, NAN]], [0, 1], m=3)
    assert [draws[0][0, 1], draws[2][0, 1]] == [10.5, 20.5]


def test_without_a_ranking_the_hot_deck_sorts_on_numbers_related_to_the_rest():
    frame = cohort(500)[0].assign(noise=np.random.default_rng(1).normal(size=500), constant=1.5)
    keys = frame.columns[make_imputer("hotdeck").fit(frame).keys_]
    assert set(keys[:4]) == {"age", "sbp", "crp", "albumin"}
    assert list(keys[4:]) == ["noise", "ward", "smoker"]


@pytest.mark.parametrize(
    ("name", "single", "multiple"), [("gower", "the 10 most", "2 to 20"), ("hotdeck", "up to 5", "each draw")]
)
def test_summaries_describe_the_form_in_use(name, single, multiple):
    assert single in parse_strategy(f"{name}+single").summary
    assert multiple in parse_strategy(name).summary
    assert multiple not in parse_strategy(f"{name}+single").summary


@pytest.mark.parametrize("name", ["gower", "hotdeck"])
def test_training_rows_are_not_saved_unasked(name, tmp_path):
    with pytest.raises(gapfit.InputError, match=r"store.rows"):
        make_imputer(name).fit(cohort(40)[0]).save(tmp_path / "imputer.gapfit")


@pytest.mark.parametrize("copies", [1, 3])
def test_forest_mean_matching_keeps_the_true_scatter_around_the_signal(copies):
    # Donors matched on their own fit would turn the forest's overfitting into too little scatter.
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 3))
    full = np.c_[x, 2 * x[:, 0] + rng.normal(size=1500)]
    values, layout = as_matrix(pd.DataFrame(np.repeat(full[:900], copies, axis=0)))
    imputer = make_imputer("mice-forest", m=2, sweeps=1, trees=50, min_leaf=1, donors=10)
    imputer.fit_matrix(values, layout, 0, np.arange(4) == 3, groups=np.arange(len(values)) // copies)
    first, second = (draw[:, 3] for draw in imputer.fill_matrix(np.c_[x[900:], np.full(600, NAN)]))
    assert np.isin(first, full[:900, 3]).all()
    assert np.polyfit(x[900:, 0], first, 1)[0] == pytest.approx(2, abs=0.25)
    assert np.std(first - second) / np.sqrt(2) == pytest.approx(1.05, abs=0.15)
