"""Which columns deserve a forest's splits.

Every split on an unrelated column is one fewer on a related one, so many unrelated columns weaken the associations
that a forest's draws keep.
"""

import numpy as np
from scipy.special import log_ndtr

_MOST_DUMMIES = 10
_SHAPE = 0.2
"""A related column's p-value is taken to follow a beta distribution with this shape and 1."""
_EM_STEPS = 20
_BY_CHANCE = 2
"""About so many more columns are let in at random, since the evidence can miss one that matters."""


def draw_columns(
    bins: np.ndarray, nominal: np.ndarray, target: int, others: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Some of `others`, each with about the probability that it is related to `target`. `bins` is columns x rows.

    The evidence is the strongest correlation between two columns' ranks, squared ranks or dummies; squares show
    curves, and many interactions. The share of related columns is estimated from all, so where most are, most stay.
    """
    if len(others) <= _BY_CHANCE:
        return others
    scores, owners = _scores(bins, nominal)
    own = scores[owners == target]
    strongest = np.zeros(len(bins))
    np.maximum.at(strongest, owners, np.abs(scores @ own.T).max(axis=1))
    tests = 2 * len(own) * np.bincount(owners)[others]
    log_p = np.clip(np.log(tests) + log_ndtr(-strongest[others] * np.sqrt(bins.shape[1])), -100, 0)
    evidence, share = _SHAPE * np.exp((_SHAPE - 1) * log_p), 0.5
    for _ in range(_EM_STEPS):
        related = share * evidence / (share * evidence + 1 - share)
        share = (related.sum() + 1) / (len(others) + 2)
    chances = np.minimum(related + _BY_CHANCE / len(others), 1)
    return others[rng.random(len(others)) < chances / chances.max()]


def _scores(bins: np.ndarray, nominal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centred rows of unit length that stand for the columns, and whose each is."""
    ordered = np.flatnonzero(~nominal)
    ranks = bins[ordered].astype(np.float32)
    parts, owners = [ranks, np.square(ranks - ranks.mean(axis=1, keepdims=True))], [ordered, ordered]
    for j in np.flatnonzero(nominal):
        levels = np.arange(min(int(bins[j].max()) + 1, _MOST_DUMMIES))
        parts.append(bins[j] == levels[:, None])
        owners.append(np.full(len(levels), j))
    scores = np.concatenate(parts)
    scores -= scores.mean(axis=1, keepdims=True)
    return scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-2), np.concatenate(owners)
