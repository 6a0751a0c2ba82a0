"""Every imputer on every awkward table. Each table's docstring gives the behaviour that is right."""

import warnings

import numpy as np
import pandas as pd
import pytest
from awkward_tables import CASES
from pandas.testing import assert_frame_equal
from quick_imputers import quick_imputer

import gapfit
from gapfit.impute import IMPUTERS

REFUSED = {"empty_column": "lactate", "infinite_values": "ratio"}
WARNED = {"single_observed": "troponin", "empty_row": "position .*5", "unseen_category": "'D' in column 'site'"}
MODEL_BASED = ["knn", "mice", "pmm", "mice-forest", "missforest", "ppca", "bpca", "best", "auto"]

every_imputer = pytest.mark.parametrize("name", IMPUTERS)
pytestmark = pytest.mark.filterwarnings("ignore::gapfit.errors.DataWarning")


def completed(name, case):
    train, new = CASES[case]()
    imputer = quick_imputer(name, random_state=0)
    filled = pd.concat([imputer.fit_transform(train), imputer.transform(new)], ignore_index=True)
    return filled, pd.concat([train, new], ignore_index=True).isna()


@every_imputer
@pytest.mark.parametrize("case", [case for case in CASES if case not in REFUSED])
def test_only_the_gaps_change_and_they_get_possible_values(name, case):
    train, new = CASES[case]()
    imputer = quick_imputer(name, random_state=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = [(train, draw) for draw in imputer.fit_draws(train)] + [(new, draw) for draw in imputer.draws(new)]
    assert all(warning.category is gapfit.DataWarning for warning in caught)
    if case in WARNED:
        assert pd.Series([str(warning.message) for warning in caught]).str.contains(WARNED[case]).any()
    for untouched, given in zip(CASES[case](), (train, new), strict=True):
        assert_frame_equal(given, untouched)
    for given, filled in results:
        assert not filled.isna().any(axis=None)
        assert_frame_equal(filled.mask(given.isna().to_numpy()), given)
        for column in given:
            imputed, seen = filled[column][given[column].isna().to_numpy()], train[column].dropna()
            if seen.dtype.kind in "fiM":
                assert imputed.between(seen.min(), seen.max()).all()
            else:
                assert imputed.isin(seen).all()
            if seen.dtype.kind in "fi" and (seen % 1 == 0).all():
                assert (imputed % 1 == 0).all()


@every_imputer
@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_imputed_is_refused_by_name(name, case):
    with pytest.raises(gapfit.InputError, match=REFUSED[case]):
        completed(name, case)


@every_imputer
def test_an_infinity_in_new_rows_is_refused_by_name(name):
    train, new = CASES["infinite_values"]()
    with pytest.raises(gapfit.InputError, match="ratio"):
        quick_imputer(name).fit(train[2:]).transform(new)


@pytest.mark.parametrize(
    ("name", "tolerance"), [("mice", 0.05), ("pmm", 0.12), ("missforest", 0.25), ("bpca", 0.05), ("ppca", 0.05)]
)
def test_collinear_columns_stay_consistent(name, tolerance):
    filled, gaps = completed(name, "collinear")
    months = (filled.age_months - 12 * filled.age)[gaps.age | gaps.age_months]
    total = (filled.total - filled.hdl - filled.ldl)[gaps[["total", "hdl", "ldl"]].any(axis=1)]
    assert months.abs().median() < tolerance * filled.age_months.std()
    assert total.abs().median() < tolerance * filled.total.std()


@pytest.mark.parametrize("name", MODEL_BASED)
def test_a_perfect_rule_is_mostly_followed(name):
    filled, gaps = completed(name, "perfect_separation")
    assert ((filled.elderly == "yes") == (filled.age > 65))[gaps.elderly].mean() > 0.8


@pytest.mark.parametrize("name", MODEL_BASED)
def test_a_wide_table_gets_values_no_wilder_than_its_own(name):
    filled, gaps = completed(name, "wide")
    genes = filled.filter(like="gene")
    scores = ((genes - genes.mean()) / genes.std()).to_numpy()[gaps.filter(like="gene").to_numpy()]
    assert 0.2 < scores.std() < 1.15


@every_imputer
def test_units_change_nothing(name):
    train, new = CASES["extreme_scales"]()
    # Powers of two, so that rounding cannot tip a tie.
    units = pd.Series({"rbc": 2.0**-40, "hormone": 2.0**30})
    rescaled = train.assign(**(train[units.index] * units))
    first, second = (quick_imputer(name, random_state=0).fit_transform(table) for table in (train, rescaled))
    assert_frame_equal(first[units.index] * units, second[units.index])
    assert np.isfinite(quick_imputer(name).fit(train).transform(new).rbc).all()


@every_imputer
def test_an_identifier_informs_nothing(name):
    train, _ = CASES["id_column"]()
    with_id, without = (quick_imputer(name, random_state=0) for _ in range(2))
    assert_frame_equal(
        with_id.fit_transform(train).drop(columns="mrn"), without.fit_transform(train.drop(columns="mrn"))
    )


@every_imputer
def test_a_patient_gets_the_same_answer_in_any_company_and_after_loading(name, tmp_path):
    train, new = CASES["batch_invariance"]()
    imputer = quick_imputer(name).fit(train)
    together = imputer.draws(new)
    imputer.save(tmp_path / "imputer.gapfit", store_rows=True)
    loaded = gapfit.load(tmp_path / "imputer.gapfit")
    for part in [
        new.sample(frac=1, random_state=0),
        new[5:12],
        new[new.columns[::-1]],
        *(new[i : i + 1] for i in range(12)),
    ]:
        for whole, again in zip(together, loaded.draws(part), strict=True):
            assert_frame_equal(again, whole.loc[part.index, part.columns], check_exact=True)
