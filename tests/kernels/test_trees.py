import numpy as np
import pandas as pd
import pytest
from cohorts import as_matrix
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from gapfit.learn.trees import Binning, Growth, grow_trees


def grown(frame, target, growth, train, **options):
    values, layout = as_matrix(pd.DataFrame(frame))
    bins = Binning.learn(values[train], layout).bins(values)
    columns = np.arange(values.shape[1])
    trees, held_out = grow_trees(bins, layout.nominal, columns, train, target.astype(float), growth, 1, **options)
    return trees.predict(bins, np.arange(len(values))), held_out


@pytest.mark.parametrize(("depth", "leaf"), [(1, 1), (3, 1), (4, 25)])
@pytest.mark.parametrize("rows", [200, 1500])
def test_one_tree_on_all_rows_is_scikit_learns_tree(depth, leaf, rows):
    rng = np.random.default_rng(depth)
    X = rng.integers(0, 200, (rows, 4)).astype(float)
    y = np.sin(X[:, 0] / 30) + X[:, 1] / 100 + rng.normal(0, 0.3, rows)
    # One group is drawn exactly once, so the bootstrap sample is the data.
    ours, _ = grown(X, y, Growth(1, leaf, depth, 1.0), np.arange(rows), groups=np.zeros(rows, int))
    theirs = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=leaf, random_state=0).fit(X, y).predict(X)
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_regression_forest_is_as_accurate_as_scikit_learns():
    X, y = make_friedman1(2500, noise=1, random_state=0)
    ours, _ = grown(X, y, Growth(100), np.arange(1000))
    theirs = RandomForestRegressor(100, max_features="sqrt", random_state=0).fit(X[:1000], y[:1000]).predict(X)
    assert np.mean((ours - y)[1000:] ** 2) == pytest.approx(np.mean((theirs - y)[1000:] ** 2), rel=0.05)


def test_forest_of_many_classes_is_as_accurate_as_scikit_learns():
    X, y = make_classification(3000, 12, n_informative=6, n_classes=5, random_state=0)
    ours, _ = grown(X, y, Growth(150), np.arange(1000), levels=5)
    theirs = RandomForestClassifier(150, random_state=0).fit(X[:1000], y[:1000]).predict(X)
    assert np.mean((ours == y)[1000:]) > np.mean((theirs == y)[1000:]) - 0.025


def test_out_of_bag_class_shares_are_near_scikit_learns():
    X, y = make_classification(500, 6, n_informative=4, n_classes=3, class_sep=2, random_state=0)
    ours = grown(X, y, Growth(150), np.arange(500), levels=3, out_of_bag=True)[1]
    theirs = RandomForestClassifier(150, oob_score=True, random_state=0).fit(X, y).oob_decision_function_
    np.testing.assert_allclose(ours.sum(axis=1), 1)
    assert np.abs(ours - theirs).mean() < 0.04


def test_one_split_isolates_a_level_from_the_middle_of_a_category():
    ward = np.repeat(["a", "b", "c", "d"], [40, 30, 20, 10])
    risks, _ = grown({"ward": ward}, ward == "c", Growth(1, max_depth=1), np.arange(100), groups=np.zeros(100, int))
    np.testing.assert_array_equal(risks, ward == "c")


def test_out_of_bag_predictions_never_see_another_row_of_the_patient():
    rng = np.random.default_rng(0)
    X, y = np.repeat(rng.normal(size=(300, 4)), 4, axis=0), np.repeat(rng.random(300) < 0.5, 4)
    rows = np.arange(1200)
    leaky = grown(X, y, Growth(100), rows, out_of_bag=True)[1]
    grouped = grown(X, y, Growth(100), rows, groups=rows // 4, out_of_bag=True)[1]
    assert np.corrcoef(leaky, y)[0, 1] > 0.9
    assert abs(np.corrcoef(grouped, y)[0, 1]) < 0.2


@given(st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=600, unique=True))
def test_bins_keep_the_order_of_values(numbers):
    values, layout = as_matrix(pd.DataFrame({"x": sorted(numbers)}))
    binning = Binning.learn(values, layout)
    np.testing.assert_array_equal(binning.bins(values)[0], np.searchsorted(binning.edges[0], values[:, 0]))
    assert (np.diff(binning.bins(values)[0].astype(int)) >= 0).all()


def test_a_node_whose_tried_columns_do_not_vary_is_a_leaf_unless_the_growth_persists():
    event = np.arange(400) % 2
    X, rows = np.column_stack([event, np.zeros((400, 3))]), np.arange(400)
    for persists, share_that_split in [(True, 1), (False, 1 / 4)]:
        risks, _ = grown(X, event, Growth(2000, column_share=0.25, persists=persists), rows)
        assert risks[1] - risks[0] == pytest.approx(share_that_split, abs=0.03)
