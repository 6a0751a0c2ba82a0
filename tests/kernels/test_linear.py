import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cohorts import as_matrix, cohort
from scipy import stats
from scipy.special import expit, softmax
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge

from gapfit.data.schema import Layout
from gapfit.impute.chained import Target
from gapfit.impute.regressions import draw_linear, draw_logistic
from gapfit.impute.tables import DesignTable
from gapfit.kernels.gaps import observed_moments
from gapfit.kernels.linear import draw_classes, draw_regression, fit_logistic
from gapfit.kernels.random import hash_rows, keyed_uniforms
from gapfit.learn.design import Design


def regression(rows=300, columns=8):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    y = 1 + X @ rng.normal(0, 0.4, columns) + rng.normal(size=rows)
    design = np.column_stack([np.ones(rows), X, y])
    return X, y, design.T @ design, np.arange(columns + 1)


def test_posterior_mean_is_the_ridge_estimate():
    X, y, gram, used = regression()
    coefficients, _, _ = draw_regression(gram, used, 9, 7.0, 0, 299.0, np.zeros(9))
    ridge = Ridge(7.0).fit(X, y)
    np.testing.assert_allclose(coefficients[1, :9], [ridge.intercept_, *ridge.coef_], atol=1e-10)


def test_posterior_draws_have_the_least_squares_covariance():
    X, y, gram, used = regression()
    fit = sm.OLS(y, sm.add_constant(X)).fit()
    draws = [draw_regression(gram, used, 9, 0.0, 0, fit.df_resid, unit)[0] for unit in np.eye(9)]
    factor = np.array([drawn[0, :9] - drawn[1, :9] for drawn in draws])
    np.testing.assert_allclose(factor.T @ factor, fit.cov_params(), atol=1e-10)


def test_evidence_chooses_about_the_penalty_of_bayesian_ridge():
    X, y, gram, used = regression(200, 40)
    penalty = draw_regression(gram, used, 41, 1.0, 10, 199.0, np.zeros(41))[2]
    theirs = BayesianRidge().fit(X, y)
    assert penalty == pytest.approx(theirs.lambda_ / theirs.alpha_, rel=0.06)


@pytest.mark.parametrize("scale", [1, 1e5])
def test_logistic_mode_is_statsmodels_and_scikit_learns(scale):
    X, y, _, _ = regression(700)
    event, design = y > 1, sm.add_constant(X * np.r_[scale, np.ones(7)])
    plain, ridge = np.zeros(9), np.zeros(9)
    fit_logistic(design, event, np.zeros(700), 0.0, 1e-12, np.zeros(9), plain)
    fit_logistic(design, event, np.zeros(700), 4.0, 1e-12, np.zeros(9), ridge)
    np.testing.assert_allclose(plain, sm.Logit(event, design).fit(disp=0).params, rtol=1e-6)
    theirs = LogisticRegression(C=0.25, solver="newton-cholesky", tol=1e-12).fit(design[:, 1:], event)
    np.testing.assert_allclose(ridge, [*theirs.intercept_, *theirs.coef_[0]], rtol=1e-5)


def test_logistic_recovers_from_a_start_far_from_the_mode():
    X, y, _, _ = regression()
    design, near, far = sm.add_constant(X), np.zeros(9), np.full(9, 12.0)
    for start in (near, far):
        fit_logistic(design, y > 1, np.zeros(300), 1.0, 1e-12, np.zeros(9), start)
    np.testing.assert_allclose(far, near, atol=1e-6)


def test_multinomial_draws_centre_on_the_likelihood_and_spread_like_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 2))
    level = np.array([rng.choice(3, p=p) for p in softmax(x @ [[0, 1, -0.5], [0, 0.3, 1]] + [0.8, 0.2, -0.4], axis=1)])
    values, layout = as_matrix(pd.DataFrame(x).assign(kind=np.array(list("abc"))[level]))
    table = DesignTable(values, Design.learn(values, layout), training=True)
    target, model, contrasts = Target(2, np.arange(1500), np.arange(0), 3), None, []
    for _ in range(400):
        model = draw_logistic(table, target, model, rng)
        contrasts.append((model.coefficients[1:, :3] - model.coefficients[0, :3]).T)
    fit = sm.MNLogit(values[:, 2], table.matrix[:, :3]).fit(disp=0)
    np.testing.assert_allclose(np.mean(contrasts, axis=0), fit.params, atol=0.03)
    np.testing.assert_allclose(np.std(contrasts, axis=0), fit.bse, rtol=0.2)


def test_gram_matrix_stays_true_as_cells_change():
    values, layout = as_matrix(cohort(200, gaps=0)[0])
    table, rng = DesignTable(values, Design.learn(values, layout), True), np.random.default_rng(0)
    for j in [*range(6), *range(6)]:
        table.write(j, rng.permutation(200)[:60], rng.choice(values[:, j], 60))
    fresh = table.design.matrix(table.columns.T)
    np.testing.assert_array_equal(table.matrix, fresh)
    np.testing.assert_allclose(table.gram, fresh.T @ fresh, atol=1e-9)


def test_noise_is_uniform_and_independent_between_rows_and_streams():
    rows = np.arange(20_000)
    keys, design = hash_rows(rows[:, None].copy(), 5), np.ones((20_000, 1))
    first, second = (keyed_uniforms(keys, rows, stream) for stream in (0, 1))
    assert stats.kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.025
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.025
    drawn = draw_classes(design, rows, np.array([[0.0], [1.0]]), first)
    assert drawn.mean() == pytest.approx(expit(1), abs=0.012)


def test_a_wide_tables_regression_is_the_ridge_fit_on_the_terms_that_it_chose():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 250))
    values[:, 7] += 2 * values[:, 240]
    layout = Layout.of_numbers(values.min(axis=0), values.max(axis=0))
    table = DesignTable(values, Design.learn(values, layout), True)
    mean = draw_linear(table, Target(7, np.arange(50, 400), np.arange(50), 0), None, rng, shrink=False).coefficients[1]
    used = np.flatnonzero(mean)
    part, ridge = table.matrix[50:, used], np.diag(used > 0).astype(float)
    assert len(used) == 100
    assert 241 in used
    np.testing.assert_allclose(mean[used], np.linalg.solve(part.T @ part + ridge, part.T @ values[50:, 7]), atol=1e-9)


@pytest.mark.parametrize("slope", [1, 40])
def test_a_long_table_fitted_in_blocks_from_a_sample_reaches_scikit_learns_answer(slope):
    rng = np.random.default_rng(0)
    design = np.c_[np.ones(20_000), rng.normal(size=(20_000, 2)), np.arange(20_000) % 800 == 3]
    event, found = rng.logistic(size=20_000) < design @ [-2, slope, 0.5, 1], np.zeros(4)
    fit_logistic(design, event, np.zeros(20_000), 0.01, 1e-10, np.zeros(4), found)
    theirs = LogisticRegression(C=100, solver="newton-cholesky", tol=1e-12).fit(design[:, 1:], event)
    np.testing.assert_allclose(found, np.append(theirs.intercept_, theirs.coef_), atol=1e-5)


def test_moments_are_numpys_and_a_constant_has_no_spread_at_all():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(1e9, 0.01, 999), np.full((999, 3), [0.1, 1e9 / 3, np.nan])])
    values[rng.random(values.shape) < 0.2] = np.nan
    means, spreads = observed_moments(values)
    np.testing.assert_allclose(means, [*np.nanmean(values[:, :3], axis=0), 0], rtol=1e-12)
    assert spreads.tolist() == [pytest.approx(np.nanstd(values[:, 0] - 1e9)), 0, 0, 0]
