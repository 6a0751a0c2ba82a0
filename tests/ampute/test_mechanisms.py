import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from gapfit.ampute import MECHANISMS, choose_columns, make_mechanism
from gapfit.data.schema import Schema
from gapfit.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
every_mechanism = pytest.mark.parametrize("name", MECHANISMS)


def fitted(name, values, rate=0.3, columns=None, driver=None, **settings):
    layout = Schema.learn(pd.DataFrame(values), skip=()).layout
    columns = range(values.shape[1]) if columns is None else columns
    return make_mechanism(name, rate=rate, **settings).fit(values, layout, columns, driver)


def continuous(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 6)) + rng.normal(size=(rows, 1))


def awkward(rows, seed):
    """Tied, constant, zero-inflated and categorical columns, some with gaps that follow the first."""
    rng = np.random.default_rng(seed)
    first = rng.normal(size=rows)
    values = np.column_stack(
        [
            first,
            rng.random(rows) < 0.9,
            rng.exponential(size=rows) * (rng.random(rows) < 0.1),
            np.full(rows, 0.1),
            rng.choice(3, rows, p=[0.6, 0.3, 0.1]),
            np.where(first > 0.5, rng.normal(size=rows), np.nan),
            np.where(first < 0, rng.poisson(2, rows), np.nan),
            np.full(rows, np.nan),
        ]
    )
    values[rng.random(values.shape) < 0.15] = np.nan
    return values


@every_mechanism
@given(st.floats(0.01, 0.7), st.integers(0, 1000), st.integers(0, 7))
def test_the_expected_rate_is_nominal_on_awkward_columns_whatever_drives(name, rate, seed, driver):
    values = awkward(200, seed)
    mechanism = fitted(name, values, rate, driver=driver)
    chances, observed = mechanism.probabilities(values), ~np.isnan(values)
    assert 0 <= chances.min() <= chances.max() <= 0.95 + 1e-12
    lost = (chances * observed[:, mechanism.columns_]).sum(axis=0)
    cells = observed[:, mechanism.columns_].sum(axis=0)
    assert_allclose(lost, cells * rate * observed.sum() / cells.sum())


@every_mechanism
def test_a_mask_hides_the_rate_of_new_rows_observed_cells_in_listed_columns_only(name):
    mechanism, new = fitted(name, awkward(5000, 0), columns=[0, 1, 4, 5]), awkward(20_000, 1)
    hidden, before = mechanism.mask(new, 0), awkward(20_000, 1)
    assert_array_equal(new, before)
    assert not hidden[np.isnan(new)].any()
    assert not hidden[:, [2, 3, 6]].any()
    assert hidden.sum() / np.sum(~np.isnan(new[:, [0, 1, 4, 5]])) == pytest.approx(0.3, abs=0.012)


@every_mechanism
def test_a_rows_chances_owe_nothing_to_the_other_new_rows(name):
    mechanism, new = fitted(name, continuous()), continuous(50, seed=1) + 1
    assert_allclose(mechanism.probabilities(new[:1]), mechanism.probabilities(new)[:1])


@every_mechanism
def test_masks_follow_the_seed_and_grow_with_the_rate(name):
    values = continuous()
    mechanism = fitted(name, values, 0.1)
    hidden = mechanism.mask(values, 1)
    assert_array_equal(hidden, mechanism.mask(values, 1))
    assert (hidden != mechanism.mask(values, 2)).any()
    assert fitted(name, values, 0.5).mask(values, 1)[hidden].all()


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(("columns", "raised"), [(range(6), 0.36), (range(1, 6), 0.3)])
def test_mar_has_the_published_probabilities(exact, columns, raised):
    train, new = continuous(), continuous(seed=1) + 1
    mechanism = fitted("mar", train, 0.3, columns, driver=0, exact=exact)
    expected = np.where(new[:, :1] > np.median(train[:, 0]), 1.8, 0.2) * raised
    assert_allclose(mechanism.probabilities(new), np.tile(expected, 5))
    assert not mechanism.mask(new, 0)[:, 0].any()


@pytest.mark.parametrize(("exact", "achieved"), [(True, 0.5), (False, (0.95 + 0.12) / 2 * 5 / 6)])
def test_the_published_mar_falls_short_at_the_cap(exact, achieved):
    values = continuous()
    assert fitted("mar", values, 0.5, exact=exact).probabilities(values).sum() == pytest.approx(achieved * values.size)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(("rate", "high", "low"), [(0.1, 0.2706, 0.0431333), (0.5, 0.95, 0.35)])
def test_mnar_has_the_published_probabilities(exact, rate, high, low):
    train, new = continuous(), continuous(seed=1) + 1
    expected = np.where(new > np.percentile(train, 75, axis=0), high, low)
    assert_allclose(fitted("mnar", train, rate, exact=exact).probabilities(new), expected, atol=1e-7)


@pytest.mark.parametrize("share", [0.05, 0.5, 0.95])
@pytest.mark.parametrize(("name", "columns"), [("mar", [1]), ("mnar", [0])])
def test_a_yes_or_no_column_still_decides_who_is_hidden(name, columns, share):
    values = np.c_[np.arange(200) < 200 * share, np.arange(200.0)]
    chances = fitted(name, values, 0.3, columns, driver=0).probabilities(values)[:, 0]
    assert chances[0] > chances[-1] + 0.15


def test_the_default_driver_is_the_first_listed_that_varies_and_is_mostly_observed():
    values = awkward(200, 0)
    assert fitted("mar", values, columns=[3, 5, 4, 0]).driver_ == 4
    with pytest.raises(InputError, match="Name a driver"):
        fitted("mar", values, columns=[3, 5])


def test_correlated_is_logistic_in_the_first_principal_component():
    values = continuous() * [1, 10, 100, -1, 1, 1]
    chances = fitted("correlated", values).probabilities(values)
    component = PCA(1).fit_transform(scale(values))[:, 0]
    component *= np.sign(component @ values[:, 0])
    uncapped = chances[:, 0] < 0.95
    assert 0.9 < uncapped.mean() < 1
    assert np.ptp(logit(chances[uncapped]) - component[uncapped, None]) < 1e-8


def test_correlated_keeps_its_direction_between_samples_of_two_opposed_columns():
    for seed in range(10):
        values = continuous(seed=seed)[:, :2] * [1, -1]
        chances = fitted("correlated", values).probabilities(values)
        assert np.corrcoef(chances[:, 0], values[:, 0])[0, 1] > 0.5


@pytest.mark.parametrize(("size", "panels"), [(None, [0, 0, 0, 0, 0]), (2, [2, 1, 1, 0, 0])])
def test_panels_vanish_whole_and_independently(size, panels):
    values = continuous(5000)[:, :5]
    hidden = fitted("panel", values, columns=[4, 3, 2, 1, 0], size=size).mask(values, 0)
    assert_allclose(np.corrcoef(hidden.T), np.equal.outer(panels, panels), atol=0.05)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("mcr", {}, "Did you mean 'mcar'"),
        ("mar", {"exakt": True}, "Did you mean 'exact'"),
        ("mar", {"exact": "no"}, "exact='no'"),
        ("panel", {"size": 0}, "size=0"),
        *[("mcar", {"rate": rate}, "0.3 for 30%") for rate in (30, 1, 0, -0.1, np.nan, "0.3", None)],
        ("mnar", {"rate": 0.97}, "below 0.95"),
        ("mar", {"rate": 0.6, "columns": [0, 1]}, "below 0.475"),
        ("mar", {"columns": [0]}, "never masks its driver"),
        ("mcar", {"columns": []}, "hold no value"),
    ],
)
def test_what_cannot_be_done_is_refused(name, settings, message):
    with pytest.raises(InputError, match=message):
        fitted(name, continuous(), **settings)


def test_columns_are_chosen_by_name_or_else_are_the_measurements():
    rows = range(20)
    frame = pd.DataFrame(
        {"note": [f"n{k}" for k in rows], "sex": ["f", "m"] * 10, "age": rows, "lab": np.sqrt(rows), "arm": "a"}
    )
    schema = Schema.learn(frame)
    assert choose_columns(schema, None, None) == ([1, 2], None)
    assert choose_columns(schema, ["LAB", "sex", "lab"], "age") == ([2, 0], 1)
    assert choose_columns(Schema.learn(frame[["note", "sex"]]), [], None) == ([0], None)
    for columns, driver, message in [
        (["agee"], None, "Did you mean 'age'"),
        (["note"], None, "free text"),
        (None, "arm", "only one value"),
    ]:
        with pytest.raises(InputError, match=message):
            choose_columns(schema, columns, driver)


def aged(rows=4000):
    """Age, with gaps, then a number and a category."""
    rng = np.random.default_rng(0)
    values = np.c_[rng.integers(20, 90, rows), rng.normal(size=rows), rng.choice(3, rows)]
    values[rng.random(values.shape) < 0.1] = np.nan
    return values


@pytest.mark.parametrize("rate", [0.15, 0.3, 0.5])
def test_extremes_has_the_published_weights(rate):
    mechanism = fitted("extremes", aged(), rate, [1, 2], driver=0, lower=40, upper=65)
    chances = mechanism.probabilities(np.c_[[20, 40, 41, 65, 66, 99, np.nan], np.zeros((7, 2))])
    in_tails = 45 / 70
    assert_allclose(chances[:6] / chances[2], np.tile([[4], [4], [1], [1], [4], [4]], 2))
    assert_allclose(chances[2], rate / (1 + 3 * in_tails), rtol=0.02)
    assert_allclose(chances[6], rate, rtol=0.02)


def test_extremes_cuts_at_the_training_quartiles():
    train, new = continuous(), continuous(seed=1) + 1
    low, high = np.percentile(train[:, 0], [25, 75])
    expected = np.where((new[:, 0] < low) | (new[:, 0] > high), 1.6, 0.4) * 0.3
    assert_allclose(fitted("extremes", train, columns=[1], driver=0).probabilities(new)[:, 0], expected)


@pytest.mark.parametrize("rate", [0.15, 0.3, 0.9])
def test_extremes_can_hide_an_exact_count(rate):
    values = aged()
    hidden = fitted("extremes", values, rate, [1, 2], driver=0, lower=40, upper=65, exact_count=True).mask(values, 0)
    assert not hidden[np.isnan(values)].any()
    assert_array_equal(hidden.sum(axis=0), np.rint(rate * np.sum(~np.isnan(values), axis=0)) * [0, 1, 1])
    # Drawn one by one, a row with four times the weight survives with the fourth power of the chance.
    age, kept = values[:, 0], np.where(np.isnan(values), np.nan, ~hidden)[:, 1:]
    middle, tails = np.nanmean(kept[(age > 40) & (age <= 65)]), np.nanmean(kept[(age <= 40) | (age > 65)])
    assert tails == pytest.approx(middle**4, abs=0.06)


@pytest.mark.parametrize("cuts", [{"lower": 65, "upper": 40}, {"lower": 0.4, "upper": 0.65}, {"lower": 0, "upper": 99}])
def test_extremes_refuses_cuts_that_part_no_patients(cuts):
    with pytest.raises(InputError, match="driver's own units"):
        fitted("extremes", aged(), driver=0, **cuts)
