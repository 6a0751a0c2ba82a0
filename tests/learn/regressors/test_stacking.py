from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

from gapfit.data.schema import Layout
from gapfit.errors import InputError
from gapfit.learn.regressors.boosting import Boosting
from gapfit.learn.regressors.forest import Forest
from gapfit.learn.regressors.linear import Linear
from gapfit.learn.regressors.neighbours import Neighbours
from gapfit.learn.regressors.normal import Guess
from gapfit.learn.regressors.radial import KernelRidge, SupportVector
from gapfit.learn.regressors.samples import Samples, borrowed_gaps, same_patient
from gapfit.learn.regressors.stack import blend_weights

FLEXIBLE = [Forest(40, 1), Forest(40, guided=True), Boosting(), Neighbours(), KernelRidge(), SupportVector(10.0)]
every_regressor = pytest.mark.parametrize(
    "regressor", [*FLEXIBLE, Linear(), Guess(0)], ids=lambda each: type(each).__name__
)


def sample_of(values, groups=None, levels=0):
    """The sample of column 0."""
    layout = Layout.of_numbers(np.nanmin(values, axis=0), np.nanmax(values, axis=0))
    layout.levels[0], layout.nominal[0] = levels, levels > 2
    groups = np.arange(len(values)) if groups is None else groups
    return Samples(values, layout, groups, 5, 1000, [False], [0.0], 0).of(0)


def curved(rows=400):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 4))
    values[:, 0] = np.abs(values[:, 1]) + values[:, 1] / 2 + 0.1 * values[:, 0]
    values[:, 2:][rng.random((rows, 2)) < 0.2] = np.nan
    return values


def explained(predicted, sample):
    return 1 - np.square(predicted - sample.target).mean() / sample.target.var(axis=0).mean()


@pytest.mark.parametrize("levels", [0, 3])
@pytest.mark.parametrize("regressor", FLEXIBLE, ids=lambda each: type(each).__name__)
def test_a_curve_is_learned_better_than_by_a_line(regressor, levels):
    values = curved()
    if levels:
        values[:, 0] = np.digitize(values[:, 0], [0.4, 0.9])
    sample = sample_of(values, levels=levels)
    held_out = regressor.cross_fit(sample, 0)[1]
    assert explained(held_out, sample) > explained(Linear().cross_fit(sample, 0)[1], sample) + 0.15
    if levels:
        assert_allclose(held_out.sum(axis=1).mean(), 1, atol=0.1)


def test_boosting_gives_rare_levels_their_shares_and_still_learns_the_common():
    values = curved()
    values[:, 0] = np.where(np.arange(400) < 60, 2 + np.arange(400) % 12, values[:, 1] > 0)
    sample = sample_of(values, levels=14)
    predicted = Boosting(rounds=20).fit(sample, 0).predict(sample.inputs)
    assert_allclose(predicted[0, 10:], sample.target[:, 10:].mean(axis=0))
    assert (predicted.argmax(axis=1) == sample.target.argmax(axis=1)).mean() > 0.8


@every_regressor
@pytest.mark.parametrize("repeat", ["copies", "visits"])
def test_held_out_predictions_of_noise_explain_nothing(regressor, repeat):
    rng = np.random.default_rng(0)
    values, groups = np.repeat(rng.normal(size=(80, 16)), 3, axis=0), None
    if repeat == "visits":
        values, groups = values + rng.normal(0, 0.01, values.shape), np.arange(240) // 3
    sample = sample_of(values, groups)
    assert explained(regressor.cross_fit(sample, 0)[1], sample) < 0.1


@every_regressor
def test_a_row_is_predicted_the_same_alone(regressor):
    sample = sample_of(curved(150))
    fitted = regressor.cross_fit(sample, 0)[0]
    alone = [fitted.predict(sample.inputs.take([row]))[0] for row in range(20)]
    assert_array_equal(alone, fitted.predict(sample.inputs)[:20])


def test_ridge_and_svr_are_scikit_learns():
    sample = sample_of(curved(150))
    features, target = sample.inputs.features, sample.target[:, 0]
    ridge = Ridge(7.0).fit(features, target, sample.trust)
    assert_allclose(Linear(7.0).fit(sample, 0).predict(sample.inputs)[:, 0], ridge.predict(features))
    ours = SupportVector(cost=2.0).fit(sample, 0)
    points = features * ours.basis.weights
    theirs = SVR(C=2.0, gamma=1.0).fit(points, target / target.std()).predict(points) * target.std()
    assert_allclose(ours.predict(sample.inputs)[:, 0], theirs, atol=0.01)


def test_a_misread_booster_is_refused():
    sample = sample_of(curved(50))
    fitted = Boosting(rounds=2).fit(sample, 0)
    with pytest.raises(InputError, match="Upgrade"):
        replace(fitted, witness=fitted.witness + 1).predict(sample.inputs)


def test_a_columns_own_value_never_reaches_its_inputs_through_the_others_gaps():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 1)) + rng.normal(0, 0.1, (400, 2))
    values[::2, 1] = np.nan
    sample = sample_of(values)
    blind = ~sample.inputs.observed[:, 0]
    assert sample.inputs.features[blind].std() < 0.1
    assert sample.inputs.doubt[blind].min() > 10 * sample.inputs.doubt[~blind].max()


def test_weights_find_a_known_blend_and_give_nothing_to_noise():
    rng = np.random.default_rng(0)
    members = rng.normal(size=(3, 5000, 1))
    target = 0.7 * members[0] + 0.2 * members[1] + rng.normal(0, 0.5, (5000, 1))
    assert_allclose(blend_weights(members, target), [0.7, 0.2, 0], atol=0.02)
    assert_allclose(blend_weights(members[:, :20], members[1, :20]), [0, 1, 0], atol=1e-9)


def test_copies_and_groups_chain_into_one_patient_but_coincidences_do_not():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 5))
    values[0, 0] = np.nan
    values[1] = values[0]
    patients = same_patient(values, np.r_[0, 1, 1, 3:100])
    assert patients[0] == patients[1] == patients[2]
    assert len(set(patients)) == 98
    assert len(set(same_patient(rng.integers(2, size=(100, 3)).astype(float), np.arange(100)))) == 100


def test_training_rows_lose_a_panel_only_if_the_rows_to_fill_lack_it():
    rng = np.random.default_rng(0)
    donors, recipients = rng.random((2, 1000, 3)) < 0.2
    recipients[:, :2] = True
    hidden = borrowed_gaps(donors, recipients, rng)
    assert_array_equal(hidden[:, 0], hidden[:, 1])
    assert 0.7 < hidden[:, 0].mean() < 0.9
    assert not hidden[:, 2].any()
