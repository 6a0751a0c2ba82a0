import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import impute

from gapfit.impute import KNNImputer
from gapfit.kernels.donors import match_means


def matched(donor_means, mean, k, count=600):
    return match_means(donor_means, np.full(count, mean), k, np.random.default_rng(0).random(count))


@given(st.integers(0, 1000), st.integers(1, 8), st.floats(-4, 4))
def test_matching_uses_exactly_the_k_nearest_donors(seed, k, mean):
    donors = np.sort(np.random.default_rng(seed).normal(size=12))
    assert set(matched(donors, mean, k)) == set(np.argsort(np.abs(donors - mean))[:k])


def test_matching_spreads_over_every_tied_donor():
    assert set(matched(np.repeat([0.0, 1.0], 30), 0.9, 5)) == set(range(30, 60))


@pytest.mark.parametrize("standardise", [False, True])
def test_neighbours_are_scikit_learns_across_several_blocks(standardise):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(1500, 7)) + rng.normal(size=(1500, 1))) * rng.uniform(0.5, 30, 7)
    X[:, 1:][rng.random((1500, 6)) < 0.25] = np.nan
    scale = np.nanstd(X[:1200], axis=0) if standardise else 1
    theirs = impute.KNNImputer(n_neighbors=5).fit(X[:1200] / scale)
    ours = KNNImputer(neighbours=5, standardise=standardise, clip=False).fit(X[:1200])
    # Single precision may swap two donors that are all but equally near.
    assert np.isclose(ours.transform(X), theirs.transform(X / scale) * scale)[np.isnan(X)].mean() > 0.997


def test_too_few_neighbours_or_none_still_give_a_value():
    train = np.array([[1.5, np.nan], [np.nan, 4.5], [np.nan, 8.5], [2.5, 20.0]])
    imputer = KNNImputer(neighbours=3).fit(train)
    assert imputer.transform([[1.6, np.nan]])[0, 1] == 20
    with pytest.warns(UserWarning, match="Nothing is observed"):
        np.testing.assert_allclose(imputer.transform([[np.nan, np.nan]]), [[2, 11]])
