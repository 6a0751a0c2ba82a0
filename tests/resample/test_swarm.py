import numpy as np
import pytest

from gapfit.resample.swarm import Range, minimise, scatter, swarm


def search(method, loss, size, seed, evaluations=20, patience=None):
    space = {f"x{i}": Range(0.0, 1.0) for i in range(size)}
    proposals = method(4, size, np.random.default_rng(seed))
    return minimise(lambda settings: loss(np.array([*settings.values()])), space, proposals, evaluations, patience)


def bowl(offsets):
    return np.square(offsets).sum()


def ripples(offsets):
    return bowl(offsets) + 0.02 * np.square(np.sin(12 * offsets)).sum()


def one_setting_matters(offsets):
    return offsets[0] ** 2 + 0.02 * bowl(offsets)


@pytest.mark.parametrize("size", [2, 6])
@pytest.mark.parametrize("shape", [bowl, ripples, one_setting_matters])
def test_the_swarm_beats_random_search_on_the_same_budget(shape, size):
    def best(method, seed):
        optimum = np.random.default_rng([seed, 1]).random(size)
        return min(trial.loss for trial in search(method, lambda x: shape(x - optimum), size, seed))

    assert np.mean([best(swarm, seed) < best(scatter, seed) for seed in range(100)]) > 0.5


@pytest.mark.parametrize("method", [swarm, scatter])
@pytest.mark.parametrize("evaluations", [1, 7, 30])
def test_the_budget_counts_calls_and_each_is_recorded(method, evaluations):
    calls = []
    trials = search(method, lambda x: calls.append(bowl(x - 0.4)) or calls[-1], 3, 0, evaluations)
    assert [trial.loss for trial in trials] == calls
    assert len(calls) == evaluations


def test_it_stops_early_only_without_progress():
    assert len(search(swarm, lambda x: 1.0, 3, 0, evaluations=100, patience=2)) == 12
    falling = iter(np.linspace(2, 1, 100))
    assert len(search(scatter, lambda x: next(falling), 3, 0, evaluations=100, patience=2)) == 100


@pytest.mark.parametrize(("space", "distinct"), [({}, 1), ({"depth": Range(1, 3)}, 3)])
def test_no_setting_is_tried_twice(space, distinct):
    proposals = swarm(6, len(space), np.random.default_rng(0))
    assert len(minimise(lambda settings: 1.0, space, proposals, 50)) == distinct


def test_ranges_reach_their_ends_and_keep_their_type():
    assert [Range(1, 100, logarithmic=True).at(at) for at in (0, 0.5, 1)] == [1, 10, 100]
    assert [Range(0.5, 1.0).at(at) for at in (0, 0.5, 1)] == [0.5, 0.75, 1.0]
    assert isinstance(Range(1, 6).at(0.3), int)
