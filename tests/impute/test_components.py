"""Probabilistic and Bayesian principal components."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from gapfit.impute import make_imputer

both = pytest.mark.parametrize("name", ["ppca", "bpca"])


def low_rank(rows, columns, rank, seed=0):
    rng = np.random.default_rng(seed)
    loadings = rng.normal(size=(rank, columns))
    return rng.normal(size=(rows, rank)) @ (loadings / np.linalg.norm(loadings, axis=0)) + 0.4 * rng.normal(
        size=(rows, columns)
    )


@both
@pytest.mark.parametrize(("components", "allowance"), [(3, 1.02), (None, 1.1)])
def test_as_accurate_as_pca_methods(name, components, allowance, oracle, oracle_folder):
    masked, full = (pd.read_csv(oracle_folder / f"lowrank_{part}.csv").to_numpy() for part in ("masked", "full"))
    errors = (make_imputer(name, components=components).fit_transform(masked) - full)[np.isnan(masked)]
    assert np.sqrt(np.mean(errors**2)) < allowance * oracle["lowrank_rmse"][name]


@given(st.integers(0, 1000), st.integers(1, 4))
def test_new_rows_get_the_conditional_expectation_under_scikit_learns_components(seed, components):
    table = low_rank(3001, 6, 4, seed)
    train, row = table[1:], table[0]
    gaps = np.random.default_rng(seed).permutation(6) < 3
    mean, spread = train.mean(axis=0), train.std(axis=0)
    covariance = PCA(components).fit((train - mean) / spread).get_covariance()
    weights = np.linalg.solve(covariance[~gaps][:, ~gaps], covariance[~gaps][:, gaps])
    expected = mean[gaps] + spread[gaps] * (((row - mean) / spread)[~gaps] @ weights)
    imputer = make_imputer("ppca", components=components, clip=False).fit(train)
    assert_allclose(imputer.transform([np.where(gaps, np.nan, row)])[0, gaps], expected, atol=0.01)


@both
@pytest.mark.parametrize(("rows", "columns"), [(200, 25), (40, 60)])
def test_the_default_finds_the_true_number_of_components(name, rows, columns):
    table = low_rank(rows, columns, 3)
    table[np.random.default_rng(1).random(table.shape) < 0.2] = np.nan
    imputer = make_imputer(name).fit(table)
    assert imputer.n_components_ == 3
    assert not imputer.holds_rows


@both
def test_unrelated_columns_get_their_means(name):
    table = np.random.default_rng(0).normal(size=(80, 20))
    table[:16, 0] = np.nan
    assert_allclose(make_imputer(name).fit_transform(table)[:16, 0], table[16:, 0].mean(), atol=0.01)


@both
def test_gaps_that_depend_on_other_columns_get_what_least_squares_gives(name):
    # With gaps in one column, its regression on the others is the maximum-likelihood answer.
    full = low_rank(3000, 6, 1)
    table, gaps, design = full.copy(), full[:, 1] > 0, np.c_[np.ones(3000), full[:, 1:]]
    table[gaps, 0] = np.nan
    expected = design[gaps] @ np.linalg.lstsq(design[~gaps], full[~gaps, 0])[0]
    assert abs(np.nanmean(table[:, 0]) - expected.mean()) > 1
    filled = make_imputer(name, components=5, clip=False).fit_transform(table)
    assert np.abs(filled[gaps, 0] - expected).mean() < 0.04


@both
def test_categories_are_imputed_and_inform_numbers_even_unclipped(name):
    rng = np.random.default_rng(0)
    level = rng.choice(3, 600, p=[0.5, 0.3, 0.2])
    full = pd.DataFrame(np.array([[0, 0], [4, 0], [0, 4]])[level] + rng.normal(0, 0.4, (600, 2)), columns=["x", "y"])
    full["ward"] = np.array(["b", "c", "a"])[level]
    imputer = make_imputer(name, clip=False).fit(full[:400])
    assert_array_equal(imputer.transform(full[400:].assign(ward=None)).ward, full.ward[400:])
    assert (imputer.transform(full[400:].assign(x=np.nan)).x - full.x[400:]).std() < 0.55
