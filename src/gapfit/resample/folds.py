"""Stratified folds and bootstrap samples that keep each patient's rows together."""

import numpy as np


def stratified_folds(strata: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0. Rows of one group share a fold, and every stratum is spread evenly.

    Groups are placed largest first, each in the fold that so far has least of what it brings.
    """
    patient = np.unique(groups, return_inverse=True)[1]
    sizes, brings = np.bincount(patient), np.array([np.bincount(patient, strata == each) for each in np.unique(strata)])
    order = np.random.default_rng(seed).permutation(len(sizes))
    several, singles = order[sizes[order] > 1], order[sizes[order] == 1]

    fold_of, held, totals = np.empty(len(sizes), dtype=np.int64), np.zeros((folds, len(brings))), brings.sum(axis=1)
    for group in several[np.argsort(-sizes[several], kind="stable")]:
        fold_of[group] = np.lexsort((held.sum(axis=1), held @ (brings[:, group] / totals)))[0]
        held[fold_of[group]] += brings[:, group]
    for own, taken in zip(brings, held.T, strict=True):
        # Each fold has a seat for its first row of this stratum, its second, and so on. The lowest free ones fill.
        waiting, turns = singles[own[singles] == 1], np.lexsort((-taken, held.sum(axis=1)))
        free = np.arange(taken.min(), taken.max() + len(waiting) // folds + 1)[:, None] >= taken[turns]
        fold_of[waiting] = seated = np.broadcast_to(turns, free.shape)[free][: len(waiting)]
        taken += np.bincount(seated, minlength=folds)
    return fold_of[patient]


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
