"""Methods from outside the package, added by public names alone."""

import ast
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from cohorts import cohort
from commands import gapfit as command
from joblib.externals.loky import get_reusable_executor
from pandas.testing import assert_frame_equal

import gapfit
from gapfit.impute import IMPUTERS, Imputer
from gapfit.learn import LEARNERS, Learner

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(here, monkeypatch):
    """What the script defines. Workers copy the import path when they start, so earlier ones are ended."""
    monkeypatch.syspath_prepend(EXAMPLES)
    get_reusable_executor().shutdown()
    yield runpy.run_path(str(EXAMPLES / "use_own_methods.py"))
    del IMPUTERS["usual"], LEARNERS["points"], sys.modules["own_methods"]


def test_the_example_compares_saves_and_studies_its_methods_on_two_workers(example, monkeypatch):
    ranking = example["result"].ranking.set_index(["strategy", "learner"])["auroc"]
    assert len(ranking) == 6
    assert 0.8 < ranking["usual", "points"] < ranking["usual", "logistic"]

    records = example["study"].records
    assert set(records["status"]) == {"ok"}
    assert records.groupby(["strategy", "settings"])["auroc"].mean().nunique() == 3
    assert_frame_equal(gapfit.run(EXAMPLES / "own_study.toml", jobs=1).records, records)

    model, heart = example["model"], example["heart"]
    assert_frame_equal(gapfit.load("points.gapfit").assess(heart), model.assess(heart), check_exact=True)
    filled = gapfit.complete(heart[["oldpeak", "cp"]], "usual").table
    assert set(filled["oldpeak"][heart["oldpeak"].isna()]) == {0}

    # As in a process that has not imported the example, whose code must then not run.
    for kind in (example["Points"], example["UsualValue"]):
        monkeypatch.setattr(kind, "__module__", "elsewhere")
    heart[:3].to_csv("new.csv", index=False)
    refused = command("predict", "points.gapfit", "new.csv")
    assert refused.code == 2
    assert "own_methods.Points" in refused.err
    assert "import" in refused.err


def test_the_example_uses_no_private_name():
    for file in EXAMPLES.glob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        names = [getattr(node, key, None) or "" for node in nodes for key in ("attr", "name", "module")]
        assert [name for name in names if name.startswith("_") and name != "__init__"] == []


class Hoarder(Learner):
    def fit(self, training, tuning, seed):
        self.rows_ = training.values
        return self


class Copier(Imputer):
    def learn(self, values, seed, needed):
        self.rows_ = values
        return [np.nan_to_num(values)]


@pytest.mark.parametrize("parts", [("mean", Hoarder()), (Copier(), "logistic")], ids=["learner", "imputer"])
def test_an_outside_method_is_taken_to_keep_rows_unless_it_says_otherwise(parts, here):
    model = gapfit.RiskModel(*parts).fit(*cohort(60)[:2])
    with pytest.raises(gapfit.InputError, match="keeps the training patients' rows"):
        model.save("model.gapfit")
    assert not list(here.iterdir())
