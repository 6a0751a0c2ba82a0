"""Stratified folds and bootstrap samples that keep each patient's rows together."""

import numpy as np


def stratified_folds(strata: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0. Rows of one group share a fold, and every stratum is spread evenly.

    Groups are placed largest first, each in the fold that so far has least of what it brings.
    """
    if (groups[1:] > groups[:-1]).all():
        return _dealt(strata, folds, seed)
    patient = np.unique(groups, return_inverse=True)[1]
    stratum = np.unique(strata, return_inverse=True)[1]
    brings = np.zeros((patient.max() + 1, stratum.max() + 1))
    np.add.at(brings, (patient, stratum), 1)
    sizes = brings.sum(axis=1)
    order = np.random.default_rng(seed).permutation(len(brings))
    order = order[np.argsort(-sizes[order], kind="stable")]

    fold_of = np.empty(len(brings), dtype=np.int64)
    held = np.zeros((folds, brings.shape[1]))
    weights = brings / brings.sum(axis=0)
    for group in order[sizes[order] > 1]:
        fold_of[group] = np.lexsort((held.sum(axis=1), held @ weights[group]))[0]
        held[fold_of[group]] += brings[group]
    for label in range(brings.shape[1]):
        singles = order[(sizes[order] == 1) & (brings[order, label] == 1)]
        # Seat k of a fold is open once the fold holds k rows of this stratum; the lowest seats fill first.
        seats = held[:, label] + np.arange(len(singles))[:, None] + held.sum(axis=1) / (len(groups) + 1)
        fold_of[singles] = np.argsort(seats, axis=None, kind="stable")[: len(singles)] % folds
        held[:, label] += np.bincount(fold_of[singles], minlength=folds)
    return fold_of[patient]


def _dealt(strata: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """The same folds where each row is a group of its own: every stratum is dealt round, from the emptiest fold."""
    order = np.random.default_rng(seed).permutation(len(strata))
    shuffled, fold_of, held = strata[order], np.empty(len(strata), dtype=np.int64), np.zeros(folds, dtype=np.int64)
    for label in np.unique(strata):
        rows = order[shuffled == label]
        fold_of[rows] = dealt = held.argsort(kind="stable")[np.arange(len(rows)) % folds]
        held += np.bincount(dealt, minlength=folds)
    return fold_of


def bootstrap_rows(strata: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Rows of a sample of groups with replacement, within strata so that no outcome can vanish."""
    rng = np.random.default_rng(seed)
    patient, stratum = _patients(strata, groups)
    members = [np.flatnonzero(stratum == label) for label in np.unique(stratum)]
    counts = np.bincount(np.concatenate([rng.choice(m, len(m)) for m in members]), minlength=len(stratum))
    return np.repeat(np.arange(len(groups)), counts[patient])


def stratified_holdout(strata: np.ndarray, groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Which rows are held out. With a row per group, they are those of scikit-learn's `train_test_split`."""
    from sklearn.model_selection import train_test_split

    patient, stratum = _patients(strata, groups)
    # A stratum of one patient cannot be on both sides, so it joins the commonest.
    counts = np.bincount(stratum)
    stratum = np.where(counts[stratum] > 1, stratum, counts.argmax())
    kinds = len(np.unique(stratum))
    size = min(max(int(np.ceil(share * len(stratum))), kinds), len(stratum) - kinds)
    _, held = train_test_split(np.arange(len(stratum)), test_size=size, stratify=stratum, random_state=seed)
    return np.isin(patient, held)


def _patients(strata: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group, numbered from 0, and each group's highest stratum."""
    patient = np.unique(groups, return_inverse=True)[1]
    stratum = np.zeros(patient.max() + 1, dtype=np.int64)
    np.maximum.at(stratum, patient, strata)
    return patient, stratum
