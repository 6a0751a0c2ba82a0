import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from gapfit.stats.rubin import imputations_needed, joint_test, rubin

R_NAMES = {"ubar": "within", "b": "between", "lower": "low", "upper": "high"}


@pytest.mark.parametrize("model", ["logistic", "cox"])
def test_pooling_matches_mice(oracle, model):
    given = oracle["rubin"][model]
    expected = pd.DataFrame(given["pooled"]).rename(columns=R_NAMES)
    pooled = rubin(np.array(given["estimates"]), np.array(given["variances"]), expected["dfcom"][0])
    for name in expected.columns.drop(["term", "dfcom"]):
        assert_allclose(pooled[name], expected[name], atol=1e-7, err_msg=name)


def test_draws_that_agree_give_the_normal_interval():
    pooled = rubin(np.full((3, 1), 0.4), np.full((3, 1), 0.04)).iloc[0]
    assert_allclose([pooled["low"], pooled["high"]], stats.norm.interval(0.95, 0.4, 0.2))
    assert pooled["fmi"] == pytest.approx(0)


@given(st.integers(0, 999), st.integers(2, 30), st.floats(1, 1e4), st.floats(1e-3, 30))
def test_pooling_never_claims_more_than_complete_data_would(seed, m, df, spread):
    rng = np.random.default_rng(seed)
    estimates, variances = rng.normal(scale=spread, size=(m, 3)), rng.uniform(0.1, 2, (m, 3))
    pooled = rubin(estimates, variances, df)
    assert (pooled["se"] ** 2 >= variances.mean(axis=0)).all()
    assert pooled["df"].between(0, df, "neither").all()
    assert pooled["fmi"].between(0, 1).all()
    joint = joint_test(estimates, np.array([np.diag(row) for row in variances]), df)
    assert 0 < joint.df2 < df
    assert 0 <= joint.p <= 1


def test_one_fit_gets_the_chi_square_test():
    joint = joint_test(np.array([[1.0, 2.0]]), np.diag([0.5, 2.0])[None])
    assert joint.p == pytest.approx(stats.chi2.sf(4, 2), rel=1e-5)


def test_imputations_grow_with_the_square_of_the_missing_information():
    assert [imputations_needed(fmi, 10**12) for fmi in (0.099, 0.299, 0.899)] == [3, 19, 163]
    assert imputations_needed(0.299, 20) > 19
