"""Files written in each format version still open. They hold a simulated cohort, and are never regenerated."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import gapfit as command
from pandas.testing import assert_frame_equal

import gapfit

pytestmark = pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)


def test_models_and_imputers_give_the_answers_that_they_gave(stored):
    patients = gapfit.read_table(stored / "cohort.csv").drop(columns="died")[:25]
    for name, risks in pd.read_csv(stored / "risks.csv").items():
        np.testing.assert_allclose(gapfit.load(stored / f"{name}.gapfit").assess(patients).risk, risks, atol=1e-6)
    imputed = gapfit.load(stored / "imputer.gapfit").transform(patients)
    assert_frame_equal(imputed, gapfit.read_table(stored / "imputed.csv"), check_dtype=False)


def test_every_method_gives_the_answers_that_it_gave(stored):
    patients, methods = gapfit.read_table(stored / "cohort.csv").drop(columns="died")[:25], stored / "methods"
    for name, risks in pd.read_csv(methods / "risks.csv").items():
        np.testing.assert_allclose(gapfit.load(methods / f"{name}.gapfit").assess(patients).risk, risks, atol=1e-6)
    ranges = gapfit.explain(gapfit.load(methods / "timed-mice-cox.gapfit"), patients).table[["low", "high"]]
    np.testing.assert_allclose(ranges, pd.read_csv(methods / "ranges.csv"), atol=1e-6)
    imputed = gapfit.load(methods / "columnwise.gapfit").transform(patients)
    assert_frame_equal(imputed, gapfit.read_table(methods / "imputed.csv"), check_dtype=False)


@pytest.mark.parametrize("kind", ["comparison", "simulation", "sites", "sweep", "imputers"])
def test_a_result_folder_is_reported_again(stored, kind, tmp_path):
    folder = shutil.copytree(stored / kind, tmp_path / kind)
    (folder / "records.csv").unlink()
    assert command("report", folder).code == 0
    assert (folder / "records.csv").read_text() == (stored / kind / "records.csv").read_text()
    assert (folder / "report.html").exists()


@pytest.mark.parametrize("kind", ["comparison", "simulation"])
def test_a_study_file_runs_the_same_design(stored, kind):
    records = gapfit.run(stored / kind / "study.toml", stored / "cohort.csv", jobs=1).records
    labels = ["cohort", "arm", "repeat", "fold", "mechanism", "rate", "strategy", "learner", "status"]
    assert records[labels].to_numpy().tolist() == pd.read_csv(stored / kind / "records.csv")[labels].to_numpy().tolist()
