"""Whether the tables of `gapfit.complete(m=...)` give valid pooled estimates."""

import numpy as np
import pandas as pd
import pytest
from simulated_effects import table_validity

import gapfit


def visits(patients, each, seed=0):
    """`height` and `sex` belong to the patient, and `pulse` to the visit."""
    rng = np.random.default_rng(seed)
    height = rng.normal(170, 10, patients).round(1)
    own = {"mrn": np.arange(patients), "height": height, "sex": rng.choice(["f", "m"], patients)}
    frame = pd.DataFrame(own | {"weight": (height - 100 + rng.normal(0, 10, patients)).round(1)})
    frame = frame.loc[frame.index.repeat(each)].reset_index(drop=True)
    return frame.assign(pulse=rng.integers(50, 110, len(frame)))


@pytest.mark.parametrize(("method", "m"), [("bpca", 1), ("pmm", 2), ("mice-forest", 2)])
def test_a_patient_keeps_one_height_and_one_sex(method, m):
    full, columns = visits(100, 4), ["height", "sex", "pulse"]
    frame = full.copy()
    frame[columns] = full[columns].mask(np.random.default_rng(1).random((400, 3)) < 0.3)
    frame.loc[:39, columns] = np.nan
    result = gapfit.complete(frame, method, m=m, id="mrn")
    known = frame.groupby("mrn")[["height", "sex"]].transform("count") > 0
    for draw in result.draws:
        assert draw[columns].notna().all(axis=None)
        assert draw[["height", "sex"]].where(known).equals(full[["height", "sex"]].where(known))
        assert (draw.groupby("mrn")[["height", "sex"]].nunique() == 1).all(axis=None)
    assert "No patient has two values of 'height', 'sex', so" in result.notes[0]
    if m > 1:
        assert result.draws[0][:40].groupby("mrn")["pulse"].nunique().min() > 1


@pytest.mark.parametrize(("method", "most"), [("mice", 0.1), ("mice-forest", 0.15)])
def test_many_unrelated_columns_do_not_drown_an_association(method, most):
    """With all 90 in the imputation model, a slope of 0.5 loses 0.2 or more."""
    assert abs(table_validity(method, replicates=12, noise=90)[0]) < most


def test_further_rows_of_a_patient_do_not_narrow_the_draws():
    def spread(each):
        frame = visits(120, each).drop(columns=["sex", "pulse"])
        frame["height"] = frame["height"].mask(frame["mrn"] < 80)
        return np.std(
            [draw["height"].mean() for draw in gapfit.complete(frame, "mice", m=100, id="mrn", sweeps=1).draws]
        )

    assert spread(8) == pytest.approx(spread(1), rel=0.25)
