import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from gapfit import DataWarning, InputError
from gapfit.data.outcome import Binary, Timed
from gapfit.inference.pooling import pool
from gapfit.inference.regression import Regression
from gapfit.inference.terms import Term
from gapfit.stats.rubin import joint_test

X = ["x1", "x2", "x3"]
TERMS = [Term(name, j, per=1.0) for j, name in enumerate(X)]


@pytest.fixture(scope="module")
def tables(oracle_folder):
    long = pd.read_csv(oracle_folder / "imputed.csv").query("imp > 0")
    return [table.assign(site=table["id"] % 12, urban=table["id"] % 2) for _, table in long.groupby("imp")]


@pytest.mark.parametrize(
    ("model", "fit"),
    [
        ("logistic", lambda table: smf.logit("y ~ x1 + x2 + x3", table).fit(disp=0)),
        ("logistic", lambda table: smf.glm("y ~ x1 + x2 + x3", table, family=sm.families.Binomial()).fit()),
        ("logistic", lambda table: sm.Logit(table["y"].values, sm.add_constant(table[X].values)).fit(disp=0)),
        ("cox", lambda table: smf.phreg("time ~ x1 + x2 + x3", table, status="status", ties="efron").fit()),
        ("cox", lambda table: sm.PHReg(table["time"], table[X], table["status"], ties="efron").fit()),
    ],
)
def test_statsmodels_fits_pool_as_in_mice(tables, oracle, model, fit):
    pooled, expected = pool(map(fit, tables)), pd.DataFrame(oracle["rubin"][model]["pooled"])
    assert list(pooled["term"][-3:]) == X
    assert list(pooled["df_complete"]) == list(expected["dfcom"])
    assert_allclose(pooled[["estimate", "se", "fmi", "p"]], expected[["estimate", "se", "fmi", "p"]], atol=2e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("fit", "df"),
    [
        (lambda table: smf.ols("x3 ~ urban + x1", table).fit(), [117] * 3),
        (lambda table: smf.ols("x3 ~ urban + x1", table).fit("pinv", "cluster", {"groups": table["site"]}), [11] * 3),
        (lambda table: smf.gee("y ~ urban + x1", "site", table, family=sm.families.Binomial()).fit(), [9] * 3),
        (lambda table: smf.mixedlm("I(x3 + site) ~ urban + x1", table, groups="site").fit(), [10, 10, 107]),
        (lambda table: smf.mnlogit("I(y + status) ~ x1", table).fit(disp=0), [116] * 4),
    ],
)
def test_degrees_of_freedom_count_the_independent_units(tables, fit, df):
    fits = [fit(table) for table in tables[:2]]
    pooled = pool(fits)
    assert list(pooled["df_complete"]) == df
    assert_allclose(pooled["estimate"], np.mean([np.ravel(each.params, "F")[: len(df)] for each in fits], axis=0))


@pytest.mark.filterwarnings("ignore:The design matrix")
def test_terms_are_matched_by_name(tables):
    def fits(*formulas):
        return [smf.ols(formula, table).fit() for formula, table in zip(formulas, tables, strict=False)]

    pd.testing.assert_frame_equal(pool(fits("y ~ x1 + x2", "y ~ x2 + x1")), pool(fits("y ~ x1 + x2", "y ~ x1 + x2")))
    for wrong, message in [
        (fits("y ~ x1", "y ~ x1 + x2"), "only one of them has 'x2'"),
        (fits("y ~ x1", "x3 ~ x1"), "Fit 2 is OLS of 'x3'"),
        (fits(*["y ~ x1 + I(2 * x1)"] * 2), "collinear"),
        (fits("y ~ x1"), "two or more"),
        ([smf.ols("y ~ x1", table) for table in tables], r"\.fit\(\)"),
    ]:
        with pytest.raises(InputError, match=message):
            pool(wrong)
    with pytest.warns(DataWarning, match="identical"):
        pool(fits("y ~ x1") * 2)


@pytest.mark.filterwarnings("ignore")
def test_a_fit_that_did_not_converge_is_refused(tables):
    with pytest.raises(InputError, match="did not converge"):
        pool(smf.logit("y ~ x1", table).fit(disp=0, maxiter=1) for table in tables)
    with pytest.raises(InputError, match="did not converge"):
        pool(sm.tsa.SARIMAX(table.x2[:30], table.x1[:30]).fit(disp=0, maxiter=1) for table in tables[:2])


def test_own_regressions_match_r(tables, oracle):
    first = tables[0]
    timed = Timed(first["time"].to_numpy(float), first["status"].to_numpy(), np.inf)
    for model, outcome in [("cox", timed), ("logistic", Binary(first["y"].to_numpy(bool)))]:
        regression, expected = Regression(TERMS, outcome, np.arange(120)), oracle["rubin"][model]
        fits = [regression.fit(table[X].to_numpy()) for table in tables]
        assert regression.df == expected["pooled"][0]["dfcom"]
        assert_allclose([fit.estimate for fit in fits], np.array(expected["estimates"])[:, -3:], atol=1e-6)
        assert_allclose([np.diag(fit.covariance) for fit in fits], np.array(expected["variances"])[:, -3:], atol=2e-5)

    # mice's D1 of y ~ x1 + x2 + x3 against y ~ x1, and mitml's with no complete-data degrees of freedom.
    parts = np.array([fit.estimate[1:] for fit in fits]), np.array([fit.covariance[1:, 1:] for fit in fits])
    assert joint_test(*parts, 116) == pytest.approx((3.026684, 2, 42.97044, 0.0589176), rel=1e-4)
    assert joint_test(*parts) == pytest.approx((3.026684, 2, 75.34179, 0.0544083), rel=1e-4)


def test_cluster_robust_variances_match_r_and_statsmodels(oracle_folder):
    rows = np.r_[0:400, 0:150]
    table = pd.read_csv(oracle_folder / "survival.csv").iloc[rows]
    design, event = table[X[:2]].to_numpy(), table["status"].to_numpy()
    fit = Regression(TERMS[:2], Timed(table["time"].to_numpy(float), event, np.inf), rows).fit(design)
    # coxph(Surv(time, status) ~ x1 + x2, cluster = rows), which has no small-sample factor.
    by_r = np.array([[0.00536160056836, 0.00134763807711], [0.00134763807711, 0.02220491435100]])
    assert fit.covariance[0, 1] == pytest.approx(by_r[0, 1] * 400 / 399, rel=1e-6)
    assert (fit.covariance.diagonal() >= by_r.diagonal()).all()

    fit = Regression(TERMS[:2], Binary(event == 1), rows).fit(design)
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": rows, "use_correction": False}}
    model = sm.Logit(event, sm.add_constant(design))
    plain, by_row, by_patient = (
        model.fit(disp=0, **kind).cov_params()[1:, 1:] for kind in ({}, {"cov_type": "HC0"}, robust)
    )
    raised = np.where(np.eye(2), np.maximum(plain / by_row, 1), 1)
    assert_allclose(fit.covariance, by_patient * raised * 400 / 399, rtol=1e-6)


def test_the_original_table_is_not_pooled_with_its_draws(oracle_folder):
    long = pd.read_csv(oracle_folder / "imputed.csv")
    with pytest.raises(InputError, match=r"\.imp 0"):
        pool(smf.ols("y ~ x1 + x2 + x3", table).fit() for _, table in long.groupby("imp"))
