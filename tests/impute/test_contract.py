import numpy as np
import pandas as pd
import pytest
from cohorts import as_matrix, cohort
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from quick_imputers import quick_imputer
from sklearn.impute import SimpleImputer
from sklearn.utils.estimator_checks import check_estimator

import gapfit
from gapfit.impute import IMPUTERS, Imputer, make_imputer

MULTIPLE = ["mice", "pmm", "mice-forest"]
NUMBERS, CATEGORIES = ["age", "sbp", "albumin"], ["smoker", "ward"]

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.errors.DataWarning")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", IMPUTERS)
def test_passes_scikit_learns_estimator_checks(name):
    # The checks concern the interface, and fit some hundreds of times.
    least = {"m": 2, "sweeps": 1, "components": 1, "candidates": "ridge,knn" if name == "pso-stack" else "mean,knn"}
    imputer = quick_imputer(name)
    imputer.set_params(**{setting: least[setting] for setting in least.keys() & imputer.get_params()})
    results = check_estimator(imputer, on_fail=None)
    assert [result for result in results if result["status"] == "failed"] == []
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize("name", ["mean", "median"])
def test_constants_are_scikit_learns(name):
    train, new = (cohort(300, seed)[0][["sbp", "crp"]] for seed in (0, 1))
    theirs = SimpleImputer(strategy=name).fit(train).transform(new)
    np.testing.assert_allclose(make_imputer(name).fit(train).transform(new), theirs)


@pytest.mark.parametrize("train_gaps", [0, 0.15])
@pytest.mark.parametrize("name", ["knn", "missforest", "ppca", "bpca", "best", *MULTIPLE])
def test_new_rows_are_imputed_better_than_by_the_mean(name, train_gaps):
    train, truth, new = cohort(800, gaps=train_gaps)[0], cohort(1500, 1, gaps=0)[0], cohort(1500, 1)[0]

    def errors(imputer):
        draws = pd.concat(imputer.fit(train).draws(new)).groupby(level=0)
        wrong = [(draws[c].mean() - truth[c]) ** 2 for c in NUMBERS]
        wrong += [draws[c].agg(lambda drawn: drawn.mode()[0]) != truth[c] for c in CATEGORIES[1:]]
        return np.array([each.sum() for each in wrong])

    # One draw carries the noise that makes it a draw, so a multiple imputer is judged by their average.
    imputer = quick_imputer(name, random_state=0, **({"m": 15} if name in MULTIPLE else {}))
    assert (errors(imputer) < 0.95 * errors(make_imputer("mean"))).all()


@pytest.mark.parametrize(
    ("name", "own"),
    [*((name, {}) for name in MULTIPLE), ("mice", {"shrink": False}), ("mice-forest", {"donors": 10, "trees": 20})],
)
def test_draws_keep_the_spread_and_the_associations_of_the_full_data(name, own):
    truth, gappy = cohort(3000, gaps=0)[0], cohort(3000, gaps=0.3)[0]
    imputer = make_imputer(name, m=1, random_state=0, **own)
    for filled in (imputer.fit_transform(gappy), imputer.transform(gappy)):
        np.testing.assert_allclose(filled[NUMBERS].std(), truth[NUMBERS].std(), rtol=0.05)
        np.testing.assert_allclose(filled[NUMBERS].corr(), truth[NUMBERS].corr(), atol=0.08)
        np.testing.assert_allclose(*(t.groupby("ward").age.mean() for t in (filled, truth)), atol=1.3)


@pytest.mark.parametrize("name", MULTIPLE)
def test_equal_training_rows_and_separate_draws_are_independent(name):
    train = cohort(400, gaps=0)[0]
    twins = pd.concat([train[:1].assign(sbp=np.nan)] * 300)
    first, second = (
        draw.sbp[400:].to_numpy()
        for draw in make_imputer(name, m=2, random_state=0).fit_draws(pd.concat([train, twins]))
    )
    assert len(set(first)) > 3
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.2


def test_mice_gives_unbiased_coefficients_with_honest_intervals():
    rng, estimates, covered = np.random.default_rng(0), [], []
    for replicate in range(200):
        z = rng.normal(size=200)
        x = 0.5 * z + rng.normal(0, 0.75**0.5, 200)
        y = 1 + 0.5 * x + 0.5 * z + rng.normal(size=200)
        x[rng.random(200) < 1 / (1 + np.exp(1.7 - y))] = np.nan
        slopes, variances = [], []
        for draw in make_imputer("mice", m=10, sweeps=2, random_state=replicate).fit_draws(np.column_stack([x, z, y])):
            design = np.column_stack([draw[:, :2], np.ones(200)])
            coefficients, (squares,), *_ = np.linalg.lstsq(design, y)
            slopes.append(coefficients[0])
            variances.append(squares / 197 * np.linalg.inv(design.T @ design)[0, 0])
        estimates.append(np.mean(slopes))
        covered.append(abs(estimates[-1] - 0.5) < 2.03 * np.sqrt(np.mean(variances) + 1.1 * np.var(slopes, ddof=1)))
    assert np.mean(estimates) == pytest.approx(0.5, abs=0.035)
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("name", [*MULTIPLE, "missforest"])
def test_skipping_unneeded_columns_changes_no_result(name):
    values, layout = as_matrix(cohort(200, gaps=0)[0])
    values[::5, 0] = np.nan
    new = values[:40].copy()
    new[::2, 5] = np.nan
    everything, just_enough = make_imputer(name), make_imputer(name)
    everything.fit_matrix(values, layout, 1)
    just_enough.fit_matrix(values, layout, 1, np.isnan(new).any(axis=0))
    assert just_enough.models_[0][2] is None
    np.testing.assert_array_equal(everything.fill_matrix(new), just_enough.fill_matrix(new))


def test_an_imputer_from_outside_is_taken_to_keep_rows(tmp_path):
    class Copying(Imputer):
        def learn(self, values, seed, needed):
            self.first_ = np.nan_to_num(values[0])
            return [self.fill(values, 0)]

        def fill(self, values, draw):
            return np.where(np.isnan(values), self.first_, values)

    with pytest.raises(gapfit.InputError, match=r"store.rows"):
        Copying().fit(cohort(30)[0]).save(tmp_path / "imputer.gapfit")


def test_clipping_can_be_turned_off():
    filled = make_imputer("mice", clip=False, random_state=0).fit_transform(cohort(400)[0])
    assert filled.crp.min() < 0
    assert (filled.age % 1 != 0).any()


def test_pandas_output_never_mislabels_reordered_columns():
    train = cohort(100)[0]
    imputer = make_imputer("mean").set_output(transform="pandas").fit(train)
    assert_frame_equal(imputer.transform(train[train.columns[::-1]]), imputer.transform(train))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [("mcie", {}, "Did you mean 'mice'"), ("pmm", {"donor": 3}, "Did you mean 'donors'"), ("mice", {"m": 0}, "m=0")],
)
def test_wrong_names_and_settings_are_explained(name, settings, message):
    with pytest.raises(gapfit.InputError, match=message):
        make_imputer(name, **settings).fit(cohort(30)[0])


COLUMNS = [st.floats(-1e6, 1e6), st.integers(0, 4), st.sampled_from(["a", "b", "c", "None"]), st.booleans()]


@settings(max_examples=120)
@given(st.data(), st.sampled_from(list(IMPUTERS)), st.integers(2, 12))
def test_any_small_table_is_completed_with_values_in_range(data, name, rows):
    kinds = data.draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=4))
    cells = [[data.draw(kind), *data.draw(st.lists(st.none() | kind, min_size=rows, max_size=rows))] for kind in kinds]
    frame = pd.DataFrame(dict(enumerate(cells)))
    imputer = quick_imputer(name, random_state=0)
    for filled in (imputer.fit_transform(frame), imputer.transform(frame)):
        assert not filled.isna().any(axis=None)
        for column in frame:
            assert filled[column].between(frame[column].dropna().min(), frame[column].dropna().max()).all()
