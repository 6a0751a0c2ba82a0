"""Held-out predictions of candidates that shared their folds: what a comparison is analysed from."""

from dataclasses import dataclass

import numpy as np

from gapfit.data.outcome import Binary


@dataclass(frozen=True)
class Candidate:
    """A strategy and a learner, judged together."""

    strategy: str
    learner: str
    complexity: tuple[int, ...]
    """Sorts the simpler to explain and to deploy first."""


@dataclass(frozen=True)
class HeldOut:
    """Every row's risk from models that never saw it, for the candidates that finished every fold."""

    candidates: list[Candidate]
    risks: np.ndarray
    """Candidates x repeats x rows."""
    folds: np.ndarray
    """Repeats x rows: the fold, from 0, in which each row was held out."""
    outcome: Binary
    groups: np.ndarray
    """Each row's patient, numbered from 0. Rows of one patient always share a fold."""
