"""Whether the observed cells can support a model at all.

These checks come before imputation, whose noise would blur a separation or a copied column just enough to give
a finite ratio that no patient's data supports.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gapfit.data.outcome import Binary, Outcome
from gapfit.errors import InputError, counted, listing
from gapfit.inference.terms import Term

_FEWEST_EVENTS_A_TERM = 5
"""Below this, ratios are often biased and their intervals too short (Vittinghoff and McCulloch 2007)."""
_AMPLE_EVENTS_A_TERM = 10
_SPARSE = 5
_UNEXPLAINED = 1e-3
"""A term is collinear when others leave less than this share of its variance."""
_SPARE_ROWS = 10


class NotEstimable(InputError):
    """These rows give no trustworthy ratio for these terms."""

    def __init__(self, fact: str, remedy: str, separating: Sequence[int] = ()) -> None:
        super().__init__(fact, remedy)
        self.fact = fact
        self.separating = separating
        """The terms that together separate the outcome, if a fit found that."""

    def __str__(self) -> str:
        return " ".join(self.args)


def check_estimable(terms: list[Term], design: np.ndarray, outcome: Outcome, groups: np.ndarray) -> list[str]:
    """Refuse too few events, separation and collinearity; return cautions about what is merely thin."""
    sides = {"with the event": outcome.cases}
    if isinstance(outcome, Binary):
        sides["without the event"] = outcome.controls
    cautions = _check_events(len(terms), sides, groups)
    for position in dict.fromkeys(term.position for term in terms):
        own = [j for j, term in enumerate(terms) if term.position == position]
        _check_observed(terms[own[0]], ~np.isnan(design[:, own[0]]), len(terms), sides, groups)
        if terms[own[0]].code is None:
            _check_number(terms[own[0]], design[:, own[0]], sides)
        else:
            cautions += _check_levels(terms, design, own, sides, groups)
    _check_overlap(terms, design)
    for suspects in _suspects(design):
        part = design[:, suspects]
        check_collinearity([terms[j] for j in suspects], part[~np.isnan(part).any(axis=1)], _SPARE_ROWS)
    return cautions


def check_collinearity(terms: list[Term], design: np.ndarray, spare_rows: int = 0) -> None:
    """Refuse complete rows in which some terms all but determine another."""
    for together in _dependent_sets(design, spare_rows):
        *others, last = (terms[j].name for j in together)
        raise NotEstimable(
            f"Term {last!r} is collinear with {listing(others)}: one all but follows from the rest, "
            "so their effects cannot be told apart.",
            "Leave one of these columns out with --drop or --terms.",
        )


def _check_events(terms: int, sides: dict[str, np.ndarray], groups: np.ndarray) -> list[str]:
    count, side = min((len(np.unique(groups[rows])), side) for side, rows in sides.items())
    fact = f"The model has {counted(terms, 'term')} and only {counted(count, 'patient')} {side}"
    if count < _FEWEST_EVENTS_A_TERM * terms:
        most = count // _FEWEST_EVENTS_A_TERM
        raise NotEstimable(
            f"{fact}. With under {_FEWEST_EVENTS_A_TERM} a term, ratios and their intervals cannot be trusted.",
            f"Choose at most {counted(most, 'term')} with --terms; a category has one for each level but its reference."
            if most
            else "No model can be fitted to so few.",
        )
    if count < _AMPLE_EVENTS_A_TERM * terms:
        return [f"{fact}. With under {_AMPLE_EVENTS_A_TERM} a term, ratios tend to lie somewhat too far from 1."]
    return []


def _check_observed(term: Term, seen: np.ndarray, terms: int, sides: dict[str, np.ndarray], groups: np.ndarray) -> None:
    """With fewer, the ratio would come from the imputation's prior rather than from patients."""
    for side, rows, fewest in [*((f" {side}", rows, _SPARSE) for side, rows in sides.items()), ("", seen, 2 * terms)]:
        if (count := len(np.unique(groups[seen & rows]))) < fewest:
            raise NotEstimable(
                f"Column {term.column!r} is observed in {counted(count, 'patient')}{side}, too few to tell its effect.",
                "Leave it out with --drop or --terms.",
            )


def _check_number(term: Term, cells: np.ndarray, sides: dict[str, np.ndarray]) -> None:
    seen, remedy = ~np.isnan(cells), "Leave it out with --drop or --terms."
    if np.ptp(cells[seen]) == 0:
        raise NotEstimable(f"Column {term.column!r} has only one value.", remedy)
    parts = [cells[seen & rows] for rows in sides.values()]
    if len(parts) == 2 and max(part.min() for part in parts) >= min(part.max() for part in parts):
        raise NotEstimable(
            f"Column {term.column!r} separates the patients with the event from the others, so its ratio is infinite.",
            remedy,
        )


def _check_levels(
    terms: list[Term], design: np.ndarray, own: list[int], sides: dict[str, np.ndarray], groups: np.ndarray
) -> list[str]:
    """`own` are the terms of one category."""
    members = [(terms[own[0]].reference, design[:, own].sum(axis=1) == 0)]
    members += [(terms[j].level, design[:, j] == 1) for j in own]
    cautions = []
    for level, rows in members:
        count, side = min((len(np.unique(groups[rows & among])), side) for side, among in sides.items())
        where = f"Where column {terms[own[0]].column!r} is {level!r}"
        if not rows.any():
            raise NotEstimable(f"Column {terms[own[0]].column!r} is never {level!r}.", "Remove that level.")
        if count == 0:
            raise NotEstimable(
                f"{where}, there is no patient {side} (separation), so a ratio for that level is zero or infinite.",
                "Merge the level with another, or leave the column out with --drop or --terms.",
            )
        if count < _SPARSE:
            cautions.append(f"{where}, ratios rest on only {counted(count, 'patient')} {side}.")
        if unseen := dict.fromkeys(terms[j].column for j in np.flatnonzero(np.isnan(design[rows]).all(axis=0))):
            cautions.append(
                f"{where}, {listing(unseen)} is never observed. The ratios assume that it is like the other levels'."
            )
    return cautions


def _check_overlap(terms: list[Term], design: np.ndarray) -> None:
    seen = (~np.isnan(design)).astype(float)
    for first, second in np.argwhere(seen.T @ seen == 0):
        raise NotEstimable(
            f"Columns {terms[first].column!r} and {terms[second].column!r} are never observed in the same row, "
            "so neither can be adjusted for the other.",
            "Leave one out with --drop or --terms.",
        )


def _suspects(design: np.ndarray) -> Iterator[np.ndarray]:
    """Terms that are collinear in some rows, to be tried in all the rows that have them."""
    yield from _dependent_sets(design[~np.isnan(design).any(axis=1)], _SPARE_ROWS)
    yield from np.argwhere(np.triu(pd.DataFrame(design).corr().to_numpy() ** 2 > 1 - _UNEXPLAINED, 1))


def _dependent_sets(design: np.ndarray, spare_rows: int) -> Iterator[np.ndarray]:
    """Each varying column that earlier ones determine, after those that take part."""
    if len(design) <= design.shape[1] + spare_rows:
        return
    varying = np.flatnonzero(np.ptp(design, axis=0) > 0)
    if len(varying) < 2:
        return
    correlation, kept = np.corrcoef(design[:, varying].T), [0]
    for j in range(1, len(varying)):
        weights = np.linalg.solve(correlation[np.ix_(kept, kept)], correlation[kept, j])
        if 1 - weights @ correlation[kept, j] < _UNEXPLAINED:
            yield varying[[*np.compress(np.abs(weights) > 0.02, kept), j]]
        else:
            kept.append(j)
