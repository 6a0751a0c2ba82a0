"""A model file that is not as it was saved gives a refusal or a finite answer, and never a crash."""

import io
import json
import os
import pickle
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from cohorts import cohort
from hypothesis import given, settings
from hypothesis import strategies as st
from quick_imputers import QUICK

import gapfit
from gapfit import InputError, RiskModel
from gapfit.data.own_objects import build_own
from gapfit.impute import IMPUTERS
from gapfit.learn import LEARNERS
from gapfit.storable import storable_types

X, y, _ = cohort(150)
FEW = {"m": 2, "sweeps": 2, "trees": 3, "rounds": 4}


def small(make, name, **settings):
    known = make(name).get_params()
    return make(name, **{key: value for key, value in FEW.items() if key in known} | settings)


def forged(path, fitted):
    """A file as gapfit first wrote them, with no digest to give a change away."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps({"format_version": 1}))
        archive.writestr("fitted.skops", fitted if isinstance(fitted, bytes) else skops.io.dumps(fitted))
    return path


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(content, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "m.gapfit"
    RiskModel(small(gapfit.make_imputer, "pmm"), small(gapfit.make_learner, "forest"), random_state=0).fit(X, y).save(
        path
    )
    return path


def every_model():
    follow_up = gapfit.TimeToEvent(np.arange(150) % 47 + 1.0, np.where(np.arange(150) % 4, y, 2), 30)
    for name in IMPUTERS:
        yield f"imputer-{name}", small(gapfit.make_imputer, name, random_state=0, **QUICK.get(name, {})).fit(X)
    yield "imputer-matching", small(gapfit.make_imputer, "mice-forest", donors=3, random_state=0).fit(X)
    yield "imputer-columnwise", gapfit.complete(X, "mice", reusable=True).imputer
    # Some parts are kept only where they help, so the registry's models may lack them.
    yield "imputer-repeated", small(gapfit.make_imputer, "auto", folds=2, random_state=0).fit(X.iloc[[*range(60)] * 3])
    for name, kind in LEARNERS.items():
        for label, outcome in {"binary": y, "timed": follow_up}.items():
            if kind().takes(type(outcome) if label == "timed" else gapfit.data.outcome.Binary):
                model = RiskModel("mean+indicator", small(gapfit.make_learner, name), random_state=0)
                yield f"{name}-{label}", model.fit(X, outcome)
    yield "mia", RiskModel("mia", small(gapfit.make_learner, "forest"), calibration="isotonic").fit(X, y)


@pytest.fixture(scope="module")
def models():
    with warnings.catch_warnings(action="ignore", category=gapfit.DataWarning):
        return dict(every_model())


def test_every_method_is_read_as_skops_would_read_it(models):
    kinds = {f"{kind.__module__}.{kind.__name__}": kind for kind in storable_types()}
    for name, model in models.items():
        data = skops.io.dumps(model)
        built = build_own(zipfile.ZipFile(io.BytesIO(data)), kinds)
        assert joblib.hash(built) == joblib.hash(skops.io.loads(data, trusted=list(kinds))), name


LOAD_KERNELS = """
import importlib, pickle, sys
for module, name, signature in pickle.load(sys.stdin.buffer):
    getattr(importlib.import_module(module), name).compile(signature)
print("numba.np.arraymath" in sys.modules)
"""


def test_the_kernels_of_every_method_load_without_the_compiler(models):
    # Code that names a symbol which only the compiler registers would abort the process.
    modules = {name: module for name, module in sys.modules.items() if name.startswith("gapfit.kernels.")}
    used = [
        (module, name, signature)
        for module in modules
        for name, kernel in vars(modules[module]).items()
        for signature in getattr(kernel, "signatures", [])
    ]
    done = subprocess.run([sys.executable, "-c", LOAD_KERNELS], input=pickle.dumps(used), capture_output=True)
    assert len(used) > 20
    assert (done.returncode, done.stdout.strip()) == (0, b"False"), done.stderr[-500:]


def test_no_spoiled_array_or_count_of_any_method_gets_past_loading(models, tmp_path, pytestconfig):
    for name, model in models.items():
        model.save(tmp_path / f"{name}.gapfit", store_rows=True)
    cohort(40, seed=1, gaps=0.3)[0].to_csv(tmp_path / "patients.csv", index=False)
    # numba's cache does not tell checked code from unchecked.
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(pytestconfig.rootpath / ".pytest_cache" / "checked")}
    script = [sys.executable, str(Path(__file__).with_name("mutations.py")), str(tmp_path)]
    done = subprocess.run(script, env=os.environ | checked, capture_output=True, text=True, timeout=900, check=False)
    assert (done.returncode, done.stdout) == (0, ""), done.stdout + done.stderr[-500:]
    assert "gapfit.learn.trees.Trees.nodes" in done.stderr.split()


def test_a_tree_that_leads_back_to_its_root_is_refused_on_loading(saved, tmp_path):
    model = gapfit.load(saved)
    assert gapfit.load(forged(tmp_path / "same.gapfit", model)).assess(X).equals(model.assess(X))
    trees = model.ensemble_.members[0].trees_
    trees.nodes[0, 1] = 0
    vars(trees)["check_loaded"] = np.negative
    with pytest.raises(InputError, match=r"loop\.gapfit' is not a gapfit model, or is damaged"):
        gapfit.load(forged(tmp_path / "loop.gapfit", model))


@pytest.mark.parametrize("field", ["left_children", "right_children", "parents", "split_indices", "categories"])
@pytest.mark.parametrize("index", [-7, 2**30])
def test_a_booster_that_points_outside_itself_is_refused_before_xgboost_reads_it(field, index, tmp_path, monkeypatch):
    learner = gapfit.make_learner("xgboost", rounds=3, colsample_bytree=1.0)
    content = members(skops.io.dumps(RiskModel("native", learner).fit(X, X.ward.eq("day") ^ (X.age > 70))))
    (name,) = (name for name, data in content.items() if b"left_children" in data)
    key = len(field).to_bytes(8) + field.encode() + b"[$l#L"
    place = content[name].index(key) + len(key) + 8 + 4 * (field == "parents")
    content[name] = content[name][:place] + index.to_bytes(4, signed=True) + content[name][place + 4 :]
    monkeypatch.setattr("xgboost.Booster.load_model", lambda *_: pytest.fail("XGBoost was given the bytes"))
    with pytest.raises(InputError, match="damaged"):
        gapfit.load(forged(tmp_path / "m.gapfit", zipped(content)))


def test_a_change_that_leaves_a_working_model_is_refused_too(saved, tmp_path):
    model, content = gapfit.load(saved), members(saved.read_bytes())
    model.imputer_.models_[0][0].coefficients[1] += 1
    (tmp_path / "m.gapfit").write_bytes(zipped(content | {"fitted.skops": skops.io.dumps(model)}))
    with pytest.raises(InputError, match="was changed after it was saved"):
        gapfit.load(tmp_path / "m.gapfit")


@pytest.mark.parametrize("fitted", [[1, 2], np.zeros(3), None], ids=["list", "array", "nothing"])
def test_an_archive_of_something_else_is_refused(fitted, tmp_path):
    with pytest.raises(InputError, match="not a gapfit model"):
        gapfit.load(forged(tmp_path / "m.gapfit", fitted))


def test_an_inner_archive_that_is_packed_again_is_refused(saved, tmp_path):
    inner = members(members(saved.read_bytes())["fitted.skops"])
    with pytest.raises(InputError, match="damaged"):
        gapfit.load(forged(tmp_path / "m.gapfit", zipped(inner, zipfile.ZIP_DEFLATED)))


def test_a_model_too_large_to_open_is_not_saved(saved, tmp_path, monkeypatch):
    model = gapfit.load(saved)
    monkeypatch.setattr("gapfit.data.packing.MOST_BYTES", 1000)
    with pytest.raises(InputError, match="a model file holds up to"):
        model.save(tmp_path / "m.gapfit")


def edited(data, draw):
    place = draw(st.integers(0, len(data) - 1))
    return data[:place] + draw(st.binary(max_size=4)) + data[place + draw(st.sampled_from([0, 1, 4, len(data)])) :]


@given(st.data())
def test_a_file_with_any_bytes_changed_is_refused_or_gives_the_same_risks(saved, data):
    path = saved.with_name("edited.gapfit")
    path.write_bytes(edited(saved.read_bytes(), data.draw))
    try:
        model = gapfit.load(path)
    except InputError:
        return
    assert model.assess(X[:20]).equals(gapfit.load(saved).assess(X[:20]))


@settings(max_examples=25)
@given(st.data())
def test_an_edited_part_of_a_file_with_no_digest_is_refused_or_gives_risks(saved, data):
    inner = members(members(saved.read_bytes())["fitted.skops"])
    name = data.draw(st.sampled_from(range(len(inner))).map(list(inner).__getitem__))
    path = forged(saved.with_name("edited.gapfit"), zipped(inner | {name: edited(inner[name], data.draw)}))
    try:
        risks = gapfit.load(path).predict_risk(X[:20])
    except InputError:
        return
    assert ((risks >= 0) & (risks <= 1)).all()
