"""`gapfit.complete`, against tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.impute import SimpleImputer

import gapfit
from gapfit.analysis.imputation.chains import UNSETTLED, split_r_hat
from gapfit.data.schema import Layout
from gapfit.impute.precision import Precision

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.errors.DataWarning")


def test_types_and_the_index_survive():
    frame = cohort(120)[0].astype({"age": "Int64", "sbp": "float32", "ward": "category"})
    frame["smoker"] = frame["smoker"].map({"yes": True, "no": False}).astype("boolean")
    frame["seen"] = pd.date_range("2020-01-01", periods=120).where(np.arange(120) % 7 > 0)
    frame.index = np.arange(120)[::-1] // 2
    before, result = frame.copy(), gapfit.complete(frame, "knn")
    assert_frame_equal(frame, before)
    assert_frame_equal(result.table.mask(result.imputed.to_numpy()), frame)
    assert result.table.columns[result.table.isna().any()].tolist() == ["seen"]
    assert (result.table["sbp"].astype(str).str.partition(".")[2].str.len() == 1).all()


def test_identifiers_inform_nothing():
    frame = cohort(200)[0].sort_values("sbp", ignore_index=True)
    labelled = frame.assign(patient_id=np.arange(200) * 3, n=np.arange(200), outcome=frame["sbp"] > 140)
    result = gapfit.complete(labelled, "knn", ignore="outcome")
    assert_frame_equal(result.table[list(frame)], gapfit.complete(frame, "knn").table)


def test_a_probable_code_is_neither_used_nor_changed_until_it_is_declared():
    frame = cohort(200)[0]
    is_code = frame["sbp"].isna() & (frame.index % 2 == 0)
    coded, plain = frame.assign(sbp=frame["sbp"].mask(is_code, -999)), gapfit.complete(frame, "mice").table
    doubting = gapfit.complete(coded, "mice")
    assert_frame_equal(doubting.table, plain.assign(sbp=plain["sbp"].mask(is_code, -999)))
    assert "--missing sbp=-999" in doubting.notes[0]
    assert_frame_equal(gapfit.complete(coded, "mice", missing={"sbp": -999}).table, plain)
    assert gapfit.complete(coded, "mean", keep="sbp").table["sbp"][coded["sbp"].isna()].max() < 100
    long = gapfit.complete(coded, m=2, missing={"sbp": -999}).table
    assert long["sbp"][:200].isna().equals(frame["sbp"].isna())


def test_an_imputed_value_may_equal_a_code():
    frame = pd.DataFrame({"change": np.tile([-2, -1, 0, 1, 2, 0], 20), "other": np.arange(120) % 7})
    long = gapfit.complete(frame, "mice", m=2, missing={"change": 0}, bounds={"change": (0, 0)}).table
    assert long["change"][120:].tolist() == frame["change"].tolist() * 2


def test_a_column_has_its_own_method_and_bounds_in_a_saved_imputer(tmp_path):
    frame, new = cohort(200)[0], cohort(60, seed=1)[0]
    options = {"methods": {"crp": SimpleImputer(strategy="median")}, "bounds": {"age": (60.5, None)}, "leave": "ward"}
    result = gapfit.complete(frame, "mice", reusable=True, **options)
    assert_frame_equal(result.table, gapfit.complete(frame, "mice", **options).table)
    result.imputer.save(tmp_path / "imputer.gapfit")
    loaded = gapfit.load(tmp_path / "imputer.gapfit")
    filled = loaded.transform(new)
    assert filled["crp"][new["crp"].isna()].to_numpy() == pytest.approx(frame["crp"].median(), abs=0.0051)
    assert filled["age"][new["age"].isna()].min() == 61
    assert filled["ward"].equals(new["ward"])
    assert_frame_equal(filled, gapfit.complete(new, imputer=loaded).table)
    assert_frame_equal(filled[3:4], loaded.transform(new[3:4]))


def test_columns_that_are_missing_together_stay_related_under_different_methods():
    rng = np.random.default_rng(0)
    first = rng.normal(size=1500)
    frame = pd.DataFrame({"a": first, "b": 0.8 * first + 0.6 * rng.normal(size=1500), "c": rng.normal(size=1500)})
    frame.loc[:499, ["a", "b"]] = np.nan
    draws = pd.concat(draw[:500] for draw in gapfit.complete(frame, "mice", m=3, methods={"b": "pmm"}).draws)
    assert draws["a"].corr(draws["b"]) == pytest.approx(0.8, abs=0.06)
    assert draws["b"].std() == pytest.approx(1, abs=0.1)


def test_accuracy_and_ranking_recover_what_can_be_known():
    rng = np.random.default_rng(0)
    known, noise, other = rng.normal(size=(3, 1000))
    frame = pd.DataFrame({"known": known, "linked": 3 * known + noise, "alone": other})
    frame.loc[:99, "linked"] = frame.loc[100:199, "alone"] = np.nan
    result = gapfit.complete(frame, ["mean", "auto", "hotdeck"], repeats=3)
    assert result.method == result.ranking["method"][0] == "auto"
    accuracy = result.accuracy.set_index("column")
    assert accuracy["verdict"].to_dict() == {"alone": "poor", "linked": "good"}
    assert accuracy.loc["linked", ["score", "error"]].tolist() == pytest.approx([0.9, 1], rel=0.1)
    assert result.figures == ["distributions", "accuracy"]
    assert [text.get_text() for text in result.plot("accuracy").axes[0].texts] == ["alone", "linked"]
    assert "hotdeck" in result._repr_html_()


def test_a_short_scale_gets_only_its_own_values_and_codes_their_likeliest():
    frame = pd.DataFrame({"code": [3, 7, 7, 3, 7, 6, None] * 9, "grade": [0, 0.5, 1, 0, None, 0, 0.5] * 9})
    assert gapfit.complete(frame, "mean").table[:7].to_numpy()[[6, 4], [0, 1]].tolist() == [6, 0.5]
    coded = gapfit.complete(frame, "mean", categories="code", reusable=True)
    assert_frame_equal(coded.table[["code"]], frame[["code"]].fillna(7))
    assert coded.imputer.transform({"code": None, "grade": 1})["code"].item() == 7


def test_normal_draws_that_pile_up_at_a_bound_are_pointed_out():
    notes = gapfit.complete(cohort(400)[0], "mice", m=2).notes
    assert [note for note in notes if "Normal draws of 'crp' often" in note]


def test_r_hat_passes_settled_chains_and_catches_drift_and_disagreement():
    # Halves 0,2 | 2,4 | 4,6 | 6,8: a variance of 2 within, and of 20/3 between.
    by_hand = np.array([[9, 9, 9, 9, 0, 2, 2, 4], [9, 9, 9, 9, 4, 6, 6, 8]])
    assert split_r_hat(by_hand) == pytest.approx(np.sqrt(1 / 2 + 10 / 3))
    settled = np.random.default_rng(0).normal(size=(200, 5, 20))
    assert np.quantile([split_r_hat(chains) for chains in settled], 0.99) < 1.22
    assert split_r_hat(settled[0] + 0.6 * np.arange(20)) > UNSETTLED
    assert split_r_hat(settled[0] + np.arange(5)[:, None]) > UNSETTLED
    assert split_r_hat(settled[0] + np.arange(5)[:, None], own_rows=True) < 1.22
    assert split_r_hat(settled[0] + 0.6 * np.arange(20), own_rows=True) > UNSETTLED
    assert np.isnan([split_r_hat(settled[0, :1]), split_r_hat(np.ones((5, 20)))]).all()


@given(st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=15), st.integers(0, 5), st.floats(-1e7, 1e7))
def test_an_imputed_number_has_no_more_decimals_than_its_column_and_lies_in_its_range(digits, decimals, guess):
    values = np.array(digits)[:, None] / 10**decimals
    layout = Layout.of_numbers(values.min(axis=0), values.max(axis=0))
    precision = Precision.learn(values, layout, True, {}, ["x"])
    number = precision.apply(np.array([[guess]])).item()
    assert values.min() <= number <= values.max()
    assert float(f"{number:.{decimals}f}") == number
    assert (precision.apply(values) == values).all()
