"""Results on several cores are those on one, to the last bit."""

import numpy as np
import pytest
from cohorts import as_matrix, cohort
from quick_imputers import quick_imputer
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from gapfit import threads
from gapfit.impute import ColumnwiseImputer, make_imputer

SHORT = {"m": 3, "sweeps": 1}
IMPUTERS = {
    "mice": quick_imputer("mice", **SHORT),
    "pmm": quick_imputer("pmm", m=1, sweeps=1),
    "mice-forest": quick_imputer("mice-forest", trees=4, min_leaf=50, donors=5, **SHORT),
    "missforest": quick_imputer("missforest", trees=4, sweeps=1),
    "hotdeck": quick_imputer("hotdeck", m=3),
    "ppca": quick_imputer("ppca", components=1),
    "bpca": quick_imputer("bpca"),
    "best": quick_imputer("best", candidates="median,hotdeck", repeats=2),
    "columnwise": ColumnwiseImputer(method=make_imputer("mice", sweeps=1), m=2),
    "knn": quick_imputer("knn"),
    "gower": quick_imputer("gower", m=2),
    "auto": quick_imputer("auto", max_rows=1000),
    "pso-stack": quick_imputer("pso-stack", max_rows=1000, search="none", candidates="xgboost,ridge"),
}
SOME_ROWS = {"knn": 4000, "gower": 4000, "missforest": 6000, "auto": 1200, "pso-stack": 1200}


@pytest.fixture(scope="module")
def table():
    return as_matrix(cohort(10_000)[0])


@pytest.mark.parametrize("name", IMPUTERS)
def test_more_cores_change_no_bit(name, table, monkeypatch):
    values, layout = table
    values = values[: SOME_ROWS.get(name)]
    pools, help_with, helped = threads._libraries()[0], threads._Job._help, []
    monkeypatch.setattr(threads, "_libraries", lambda: (pools, 3))
    monkeypatch.setattr(threads._Job, "_help", lambda job: (helped.append(job), help_with(job)))

    def drawn(cores):
        with threadpool_limits(cores):
            imputer = clone(IMPUTERS[name])
            return [*imputer.fit_matrix(values, layout, 0), *imputer.fill_matrix(values[::-1].copy())]

    alone = drawn(1)
    assert not helped
    np.testing.assert_array_equal(drawn(3), alone)
    assert helped


def test_one_patient_starts_no_thread_and_leaves_blas_alone(table, monkeypatch):
    values, layout = table
    imputer = make_imputer("mice-forest", **SHORT)
    imputer.fit_matrix(values[:300], layout, 0)
    monkeypatch.setattr(threads, "one_blas_thread", None)
    assert np.isfinite(imputer.fill_matrix(np.full((1, values.shape[1]), np.nan))).all()
