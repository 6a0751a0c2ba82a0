import numpy as np
from numpy.testing import assert_allclose

from gapfit.data.schema import Layout
from gapfit.kernels.gaussian import fill_low_rank, fill_normal
from gapfit.learn.regressors.normal import fit_normals


def test_conditional_means_and_covariances_are_the_textbooks():
    rng = np.random.default_rng(0)
    covariance = np.cov(rng.normal(size=(6, 10)))
    table = np.where(rng.random((60, 6)) < 0.5, np.nan, rng.normal(size=(60, 6)))
    table[0], table[1] = np.nan, 1.0
    filled, variances, spread, total = table.copy(), np.empty(60), np.zeros((6, 6)), np.zeros((6, 6))
    fill_normal(np.linalg.inv(covariance), filled, variances, spread)
    for row, found, variance in zip(table, filled, variances, strict=True):
        gap = np.isnan(row)
        slopes = covariance[gap][:, ~gap] @ np.linalg.inv(covariance[~gap][:, ~gap])
        left = covariance[gap][:, gap] - slopes @ covariance[~gap][:, gap]
        total[np.ix_(gap, gap)] += left
        assert_allclose(found[gap], slopes @ row[~gap], atol=1e-9)
        assert_allclose(variance, left[-1, -1] if gap.any() else 0)
    assert_allclose(spread, np.tril(total), atol=1e-9)


def test_the_low_rank_form_agrees_with_the_full_one():
    rng = np.random.default_rng(0)
    axes = np.array([[0.99], [0.9], [0.5]]) * np.linalg.qr(rng.normal(size=(9, 3)))[0].T.copy()
    precision = (np.eye(9) - axes.T @ axes) / 0.3
    table = np.where(rng.random((60, 9)) < np.linspace(0, 1, 60)[:, None], np.nan, rng.normal(size=(60, 9)))
    (short, full), (short_spread, spread) = np.array([table, table]), np.zeros((2, 9, 9))
    fill_low_rank(axes, 0.3, short, short_spread)
    assert np.isnan(short).sum(axis=1).max() == 3
    fill_normal(precision, short, np.empty(60), short_spread)
    fill_normal(precision, full, np.empty(60), spread)
    assert_allclose(short, full, atol=1e-10)
    assert_allclose(short_spread, spread, atol=1e-10)


def test_em_undoes_the_bias_of_gaps_that_depend_on_another_column():
    values = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 8000)
    values[values[:, 0] > 0.5, 1] = np.nan
    layout = Layout.of_numbers(np.nanmin(values, axis=0), np.nanmax(values, axis=0))
    normal = fit_normals(values, layout, np.arange(8000) % 2, logarithms=False)[-1]
    terms, unit = normal.terms, normal.terms.scale * normal.terms.span
    assert np.nanmean(values[:, 1]) < -0.3
    assert_allclose(terms.low + terms.span * terms.centre + unit * normal.mean, 0, atol=0.04)
    assert_allclose(normal.covariance * np.outer(unit, unit), [[1, 0.7], [0.7, 1]], atol=0.05)
