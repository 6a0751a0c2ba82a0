"""What is too large is refused before its memory is spent, and large tables give pools of a fixed size."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import table

import gapfit

ARM = '[arms.main]\nstrategies = ["mice"]\nlearners = ["forest"]\n'
MANY, BASE = list(range(1, 301)), ["logistic", "forest", "xgboost", "sda", "pls", "knn", "svm", "mlp"]
STUDIES = {
    "repeats": ("splits.repeats = 100000\n" + ARM, "cells"),
    "folds": ("splits.folds = 1000000000\n" + ARM, "cells"),
    "grid": (ARM + f"learner.forest = {{trees = {MANY}, min_leaf = {MANY}, mtry = {MANY}}}", "combinations"),
    "crossed": (ARM + f"learner.forest.trees = {MANY}\nimputer.mice.m = {MANY}", "combinations"),
    "unused": (f"imputer.pmm = {{m = {MANY}, sweeps = {MANY}, donors = {MANY}}}\n" + ARM, "combinations"),
    "search": (
        ARM + f"repair = {{tune = [true], search.forest = {{trees = {MANY}, min_leaf = {MANY}, mtry = {MANY}}}}}",
        "combinations",
    ),
    "sweep": (
        f'splits.repeats = 5000\n[arms.main]\nstrategies = ["mean"]\nsweep = {{base = {BASE}, meta = {BASE}}}',
        "records",
    ),
    "trees": (ARM + "learner.forest.trees = 1000000000", "trees=1000000000"),
    "draws": (ARM + "imputer.mice.m = 1000000000", "m=1000000000"),
}
REFUSALS = {
    **{f"run {name}.toml --data cohort.csv --outcome died --jobs 1": words for name, (_, words) in STUDIES.items()},
    "compare cohort.csv --outcome died --repeats 1000000000": "repeats",
    "impute cohort.csv -m 1000000000": "m is",
    "impute cohort.csv --method mice --sweeps 1000000000": "sweeps is",
    "impute cohort.csv --method mean,mice --repeats 1000000000": "repeats",
    "effects cohort.csv --outcome died -m 1000000000": "1000",
    "predict bomb.gapfit cohort.csv": "unpacks to",
    "predict liar.gapfit cohort.csv": "damaged",
}
CAPPED = """
import json, resource, sys
import psutil, xgboost
from commands import gapfit
import gapfit.api.studies as _, gapfit.api.effects as _, gapfit.api.imputation.completion as _
cap = psutil.Process().memory_info().vms + 2**29
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
for line in sys.argv[1:]:
    print(json.dumps(vars(gapfit("gapfit " + line))), flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not enforce the cap.")
def test_what_is_too_large_is_refused_under_a_memory_cap(here, monkeypatch):
    table(100).to_csv("cohort.csv", index=False)
    for name, (text, _) in STUDIES.items():
        Path(f"{name}.toml").write_text(text)
    with zipfile.ZipFile("bomb.gapfit", "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        archive.writestr("manifest.json", '{"format_version": 1}')
        with archive.open("fitted.skops", "w") as member:
            member.writelines([bytes(10**7)] * 60)
    bomb = Path("bomb.gapfit").read_bytes()
    Path("liar.gapfit").write_bytes(bomb.replace((6 * 10**8).to_bytes(4, "little"), (1000).to_bytes(4, "little")))

    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    script = f"import sys; sys.path = {sys.path!r}" + CAPPED
    done = subprocess.run([sys.executable, "-c", script, *REFUSALS], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-1000:]
    for (line, words), printed in zip(REFUSALS.items(), done.stdout.splitlines(), strict=True):
        run = json.loads(printed)
        assert (run["code"], words in run["err"]) == (2, True), f"{line}: {run['err']}"


def test_draws_and_trees_that_would_not_fit_in_memory_are_refused_before_any_is_made():
    values = np.random.default_rng(0).normal(size=(120_000, 9))
    with pytest.raises(gapfit.InputError, match="Ask for at most 925"):
        gapfit.make_imputer("mice", m=1000).fit(values)
    forest = gapfit.make_learner("forest", trees=10_000, min_leaf=1)
    with pytest.raises(gapfit.InputError, match="fewer trees"):
        gapfit.RiskModel("mean", forest).fit(values[:, :1], values[:, 1] > 0)


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("knn", "neighbours.MOST_DONORS"),
        ("gower", "neighbours.MOST_DONORS"),
        ("pmm", "pmm.MOST_KEPT_DONORS"),
        ("missforest", "forests.MOST_FOREST_ROWS"),
        ("mice-forest", "forests.MOST_FOREST_ROWS"),
    ],
)
def test_a_pool_is_capped_and_still_covers_a_sorted_table(name, limit, monkeypatch, tmp_path):
    def rows(count, seed):
        rng = np.random.default_rng(seed)
        x = np.sort(rng.random(count))
        return pd.DataFrame({"x": x, "y": x + rng.normal(0, 0.02, count)})

    def size(count):
        imputer.fit(rows(count, 0)).save(tmp_path / "m.gapfit", store_rows=True)
        return sum(member.file_size for member in zipfile.ZipFile(tmp_path / "m.gapfit").infolist())

    monkeypatch.setattr(f"gapfit.impute.{limit}", 1000)
    imputer, new = gapfit.make_imputer(name, random_state=0), rows(300, 1)
    assert size(8000) < 1.1 * size(2000)
    errors = imputer.transform(new.assign(y=np.nan)).y - new.y
    assert abs(errors.mean()) < 0.01
    assert errors.std() < 0.04


def test_a_capped_pool_keeps_the_few_donors_of_a_seldom_observed_column(monkeypatch):
    monkeypatch.setattr("gapfit.impute.neighbours.MOST_DONORS", 50)
    monkeypatch.setattr("gapfit.impute.neighbours._FEWEST_FOR_A_COLUMN", 20)
    x = np.arange(2000.0)
    imputer = gapfit.make_imputer("knn", neighbours=1).fit(np.c_[x, np.where(x % 100 == 0, x, np.nan)])
    assert len(imputer.donors_) <= 70
    np.testing.assert_array_equal(imputer.transform(np.c_[x[1::100], np.full(20, np.nan)])[:, 1], x[::100])


def test_working_in_blocks_changes_no_risk():
    frame, copies = table(101), 200
    model = gapfit.RiskModel(gapfit.make_imputer("pmm", m=2, sweeps=2), random_state=0)
    model.fit(frame.drop(columns="died"), frame.died)
    several_blocks = frame.loc[np.tile(frame.index, copies)]
    np.testing.assert_array_equal(model.predict_risk(several_blocks), np.tile(model.predict_risk(frame), copies))
