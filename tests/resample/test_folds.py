import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

from gapfit.resample.folds import bootstrap_rows, stratified_folds, stratified_holdout


@given(st.integers(10, 80), st.integers(10, 300), st.integers(2, 10), st.integers(0, 99))
def test_folds_differ_by_at_most_one_row_in_size_and_in_events(events, others, folds, seed):
    strata = np.repeat([1, 0], [events, others])
    fold = stratified_folds(strata, np.arange(len(strata)), folds, seed)
    assert np.ptp(np.bincount(fold)) <= 1
    assert np.ptp(np.bincount(fold, strata)) <= 1
    # The order of the rows changes no patient's fold.
    assert (stratified_folds(strata[::-1], np.arange(len(strata))[::-1], folds, seed) == fold[::-1]).all()


@given(st.integers(0, 999))
def test_no_split_or_sample_divides_a_patient(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 150, 400) * 7
    strata = (rng.random(400) < 0.25).astype(int)
    fold = stratified_folds(strata, groups, 5, seed)
    copies = np.bincount(bootstrap_rows(strata, groups, seed), minlength=400)
    for labels in (fold, stratified_holdout(strata, groups, 0.25, seed), copies):
        assert len(set(zip(groups, labels, strict=True))) == len(set(groups))
    assert np.ptp(np.bincount(fold, strata)) <= 5


def test_repeats_of_equal_sized_patients_differ():
    groups, strata = np.repeat(np.arange(100), 3), np.repeat(np.arange(100) % 2, 3)
    first, second = (stratified_folds(strata, groups, 5, seed) for seed in (0, 1))
    assert np.bincount(first).tolist() == [60] * 5
    assert len(set(zip(first, second, strict=True))) > 15


def test_holdout_is_scikit_learns():
    strata = (np.random.default_rng(0).random(299) < 0.3).astype(int)
    _, theirs = train_test_split(np.arange(299), test_size=0.25, stratify=strata, random_state=4)
    assert set(np.flatnonzero(stratified_holdout(strata, np.arange(299), 0.25, 4))) == set(theirs)


def test_a_bootstrap_sample_keeps_a_rare_outcome():
    strata = np.repeat([1, 0], [1, 99])
    assert all(strata[bootstrap_rows(strata, np.arange(100), seed)].sum() == 1 for seed in range(20))
