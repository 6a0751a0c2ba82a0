import io
import json
import pickle
import zipfile

import numpy as np
import pytest
import skops.io
import xgboost
from cohorts import cohort
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import gapfit
from gapfit import InputError, RiskModel
from gapfit.data.packing import unpack

X, y, _ = cohort(300)


def rewritten(path, **members):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in content.items():
            archive.writestr(name, members.get(name.split(".")[0], data))
    return path


@pytest.fixture
def saved(tmp_path):
    RiskModel("mean").fit(X, y).save(tmp_path / "m.gapfit")
    return tmp_path / "m.gapfit"


@pytest.mark.parametrize(
    "model",
    [
        RiskModel("mice+indicator", "logistic", calibration="platt"),
        RiskModel("pmm", "xgboost"),
        RiskModel("mice-forest", "forest", calibration="isotonic"),
        RiskModel("missforest", LogisticRegression(max_iter=2000)),
        RiskModel("native", "xgboost", missing={"sbp": [0]}),
        RiskModel(gapfit.make_imputer("mice", m=2), gapfit.make_learner("forest", trees=20)),
    ],
    ids=str,
)
def test_a_loaded_model_gives_the_same_risks_without_unpickling(model, tmp_path, monkeypatch):
    model.fit(X, y).save(tmp_path / "m.gapfit")
    expected = model.assess(cohort(100, seed=1)[0])
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    assert gapfit.load(tmp_path / "m.gapfit").assess(cohort(100, seed=1)[0]).equals(expected)


@pytest.mark.parametrize("learner", ["logistic", "forest", "xgboost"])
@pytest.mark.parametrize("strategy", ["mean+indicator", "mean+bagged", "mice", "missforest"])
def test_default_candidates_store_no_patients_values(strategy, learner, tmp_path):
    rng = np.random.default_rng(0)
    frame = X.assign(sbp=X.sbp + rng.random(300), crp=X.crp + rng.random(300), mrn=[f"MRN{i:05}" for i in range(300)])
    RiskModel(strategy, learner, id_columns=["mrn"], random_state=0).fit(frame, y).save(tmp_path / "m.gapfit")
    with (
        zipfile.ZipFile(tmp_path / "m.gapfit") as outer,
        zipfile.ZipFile(io.BytesIO(outer.read("fitted.skops"))) as inner,
    ):
        content = b"".join(inner.read(name) for name in inner.namelist())
    assert b"MRN0" not in content
    # A column's range is kept, and so are a few of its quantiles.
    assert sum(np.float64(value).tobytes() in content for value in frame.sbp.dropna()) <= 8


@pytest.mark.parametrize("model", [RiskModel("knn"), RiskModel("mean", KNeighborsClassifier())], ids=str)
def test_saving_patients_rows_needs_consent(model, tmp_path):
    model.fit(X, y)
    with pytest.raises(InputError, match="--store-rows"):
        model.save(tmp_path / "m.gapfit")
    assert list(tmp_path.iterdir()) == []
    model.save(tmp_path / "m.gapfit", store_rows=True)
    assert (tmp_path / "m.gapfit").exists()


class Stranger:
    def __setstate__(self, state):
        raise AssertionError("code from the file ran")


def test_a_type_from_outside_is_refused_before_it_is_built(saved):
    stranger = Stranger()
    stranger.state = 1
    with pytest.raises(InputError, match=r"types from outside gapfit: .*Stranger"):
        gapfit.load(rewritten(saved, fitted=skops.io.dumps(stranger), manifest=json.dumps({"format_version": 1})))


def test_a_newer_format_asks_for_an_upgrade(saved):
    with pytest.raises(InputError, match=r"has format 99.*Upgrade"):
        gapfit.load(rewritten(saved, manifest=json.dumps({"format_version": 99})))


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-40], lambda data: data[:900] + b"x" + data[901:], lambda _: pickle.dumps({})]
)
def test_a_damaged_or_foreign_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(InputError, match="not a gapfit model, or is damaged"):
        gapfit.load(saved)


def test_an_xgboost_that_misreads_the_model_is_refused(tmp_path, monkeypatch):
    RiskModel("native", "xgboost").fit(X, y).save(tmp_path / "m.gapfit")
    predict = xgboost.Booster.inplace_predict
    monkeypatch.setattr(xgboost.Booster, "inplace_predict", lambda *given, **named: predict(*given, **named) + 0.5)
    with pytest.raises(InputError, match="does not give this model's saved risks"):
        gapfit.load(tmp_path / "m.gapfit")


def test_numpy_scalars_and_keys_that_are_numbers_keep_their_types(saved):
    model = gapfit.load(saved)
    model.odd_ = {1: np.float32(0.1), 2.5: (np.int64(3), np.True_, float("inf"))}
    model.save(saved)
    by_skops = skops.io.loads(unpack(saved), trusted=skops.io.get_untrusted_types(data=unpack(saved)))
    assert repr(gapfit.load(saved).odd_) == repr(by_skops.odd_) == repr(model.odd_)
