import numpy as np
import pytest
from cohorts import as_matrix, cohort

from gapfit import make_learner
from gapfit.data.outcome import Binary
from gapfit.learn import Logistic, Stack, Training
from gapfit.model.inputs import impute_new, impute_training
from gapfit.model.method import Method
from gapfit.model.strategy import parse_strategy
from gapfit.resample.search import Tuning
from gapfit.study.sweep import Incomplete, Sweep

TUNING = Tuning("kappa", folds=3, repeats=2, length=2)
FAMILIES = {
    "glm": Logistic(penalty=0.0, tame=False),
    "forest": make_learner("forest", trees=10),
    **{name: make_learner(name) for name in ("naive-bayes", "sda", "pls", "knn", "svm", "mlp")},
}


def stack(names, meta, search):
    tuning = {"tune_by": "kappa", "tune_folds": 3, "tune_repeats": 2, "tune_length": 2}
    return Stack(base=[FAMILIES[name] for name in names], meta=meta, search=search, **tuning)


def imputed(strategy):
    frame, died, _ = cohort(130, gaps=0.08)
    values, layout = as_matrix(frame)
    training = Training(values[:100], layout, Binary(died[:100] == 1), np.arange(100))
    imputer, trainer = impute_training(strategy.imputer, training, seed=3)
    return trainer, impute_new(imputer, values[100:], layout, single=False)


@pytest.fixture(scope="module")
def swept():
    strategy = parse_strategy("mean")
    trainer, new = imputed(strategy)
    return strategy, trainer, new, Sweep.fit(trainer, strategy, FAMILIES, TUNING, search=True)


@pytest.mark.parametrize("meta", FAMILIES)
def test_a_swept_stack_has_exactly_the_risks_of_the_ordinary_stack(meta, swept):
    strategy, trainer, new, sweep = swept
    found = list(sweep.stacks(FAMILIES[meta], [7], new))[list(FAMILIES).index(meta)]
    ordinary = trainer.fit(Method(strategy, stack(found.names, FAMILIES[meta], search=True)))
    np.testing.assert_array_equal(found.risks, ordinary.predict_risk(new))
    assert found.training_risks.shape == (2, 100)


@pytest.mark.parametrize("name", ["median+indicator", "mice+averaged"])
def test_that_holds_under_other_strategies_and_for_a_base_learner_alone(name):
    strategy, base = parse_strategy(name), {name: FAMILIES[name] for name in ("glm", "forest", "pls")}
    trainer, new = imputed(strategy)
    sweep = Sweep.fit(trainer, strategy, base, TUNING, search=False)
    for found in sweep.stacks(base["glm"], [2], new):
        ordinary = trainer.fit(Method(strategy, stack(found.names, base["glm"], search=False)))
        np.testing.assert_array_equal(found.risks, ordinary.predict_risk(new))
    for found, learner in zip(sweep.alone(new), base.values(), strict=True):
        np.testing.assert_array_equal(found.risks, trainer.fit(Method(strategy, learner)).predict_risk(new))


def test_all_247_subsets_are_stacked_without_fitting_a_base_learner_again(swept, monkeypatch):
    *_, new, sweep = swept
    for name in FAMILIES.keys() - {"glm"}:
        monkeypatch.delattr(type(FAMILIES[name]), "fit")
    subsets = [found.names for found in sweep.stacks(FAMILIES["glm"], range(2, 9), new)]
    assert len(set(map(frozenset, subsets))) == len(subsets) == 247


class Fragile(Logistic):
    def fit(self, training, tuning, seed):
        if training.values.shape[1] > 2:
            raise MemoryError("too wide")
        return super().fit(training, tuning, seed)


def until_it_owns_up(found, message):
    kept = {}
    with pytest.raises(Incomplete, match=message):
        kept.update((each.names, each.risks) for each in found)
    return kept


def test_a_part_that_fails_costs_only_the_stacks_that_have_it(swept):
    strategy, trainer, new, whole = swept
    base = {"glm": FAMILIES["glm"], "fragile": Fragile(), "sda": FAMILIES["sda"], "pls": FAMILIES["pls"]}
    sweep = Sweep.fit(trainer, strategy, base, TUNING, search=True)
    kept = until_it_owns_up(sweep.stacks(base["glm"], [2, 3, 4], new), "stack with 'fragile', after MemoryError")
    assert list(kept) == [("glm", "sda"), ("glm", "pls"), ("sda", "pls"), ("glm", "sda", "pls")]
    same = next(each for each in whole.stacks(base["glm"], [2], new) if each.names == ("sda", "pls"))
    np.testing.assert_array_equal(kept["sda", "pls"], same.risks)
    assert list(until_it_owns_up(sweep.alone(new), "base learner 'fragile'")) == [("glm",), ("sda",), ("pls",)]
    assert len(until_it_owns_up(sweep.stacks(Fragile(), [3, 2], new), "meta-learner over 'glm,sda,pls'")) == 3
