"""Signs that a column gives the outcome away: in its values, its gaps or its name."""

from collections.abc import Hashable, Iterator, Mapping

import numpy as np
from scipy.special import gammaincinv, gammaln, logsumexp

from gapfit.audit.follow_up import follows_time, follows_total
from gapfit.audit.result import Question, QuestionKind
from gapfit.audit.strength import Strength, measure_strength, standard_error
from gapfit.data.column_meanings import speaks_of_follow_up
from gapfit.data.columns import Column
from gapfit.data.outcome import CENSORED, COMPETING, EVENT, Binary, Outcome
from gapfit.metrics import auroc

_HONEST_MEASUREMENT = 0.975
"""The AUROC of the best single predictors known in honest data, such as the size of a tumour's nuclei."""
_HONEST_CATEGORY = 0.90
_FEW_VALUES = 5
_CHANCE = 1e-6
_SHARE_OF_CLASS = 0.1
_NEIGHBOURS = 8
_ENDINGS = {EVENT: "ever had the event", COMPETING: "had a competing event", CENSORED: "ended as censored"}

_Signs = Iterator[tuple[QuestionKind, str | None]]


def distinct_evidence(outcome: Outcome, patients: np.ndarray) -> np.ndarray:
    """The rows to screen. A patient's further rows are no further evidence, unless the outcome changed."""
    return np.unique(4 * patients + outcome.strata, return_index=True)[1]


def leak_question(
    column: Column, values: np.ndarray, outcome: Outcome, strength: Strength, totals: Mapping[Hashable, np.ndarray]
) -> Question | None:
    """The first sign of a leak in a column, if it shows any. `totals` are any lengths and costs of the stay."""
    for kind, fact in _signs(column, values, outcome, strength):
        if fact:
            return Question(column.name, kind, f"Column {column.name!r} may give the outcome away: {fact}.")
    lead = f"Column {column.name!r} may not be known at the time of prediction"
    if speaks_of_follow_up(column.name):
        return Question(column.name, "leak_name", f"{lead}: its name speaks of follow-up, death or the end of a stay.")
    for name, total in totals.items():
        if fact := follows_total(column, values, name, total):
            return Question(column.name, "leak_values", f"{lead}: {fact}, and {name!r} is known only after the stay.")
    return None


def _signs(column: Column, values: np.ndarray, outcome: Outcome, strength: Strength) -> _Signs:
    if isinstance(outcome, Binary):
        yield from _against(column, values, outcome.event, strength, "had the event")
        return
    yield "leak_values", follows_time(column, values, outcome)
    if np.isfinite(outcome.horizon):
        known, did = outcome.cases | outcome.controls, "had the event by the horizon"
        among_known = _against(column, values[known], outcome.cases[known], strength, did)
        # Of those who entered late, all who are known had the event. So a sign must survive counting the censored.
        among_all = _against(column, values, outcome.cases, strength, did)
        yield from (sign for sign, (_, fact) in zip(among_known, among_all, strict=True) if fact)
    # A copy of the final status can look harmless at an early horizon.
    for cause, did in _ENDINGS.items() if outcome.competes else [(EVENT, _ENDINGS[EVENT])]:
        ended = outcome.cause == cause
        yield from _against(column, values, ended, measure_strength(column, values, Binary(ended)), did)


def _against(column: Column, values: np.ndarray, event: np.ndarray, strength: Strength, did: str) -> _Signs:
    """Signs that the column tells who `did` something, which `event` marks."""
    seen = ~np.isnan(values)
    yield "leak_missingness", _by_missingness(seen, event, strength.by_missingness, did)
    yield "leak_values", _by_values(column, values[seen], event[seen], strength.by_values, did)


def _by_missingness(seen: np.ndarray, event: np.ndarray, area: float, did: str) -> str | None:
    if seen.all() or not seen.any():
        return None
    for rows, state in [(seen, "filled in"), (~seen, "empty")]:
        if fact := _one_sided(rows, event, did):
            return f"where it is {state}, {fact}"
    if not np.isnan(area) and _too_strong(area, event, _HONEST_CATEGORY):
        return f"whether it is empty has an AUROC of {area:.3f} by itself, for who {did}"
    return None


def _by_values(column: Column, values: np.ndarray, event: np.ndarray, area: float, did: str) -> str | None:
    if np.isnan(area):
        return None
    distinct, codes = np.unique(values, return_inverse=True)
    coarse = column.kind == "nominal" or len(distinct) <= _FEW_VALUES
    if _too_strong(area, event, _HONEST_CATEGORY if coarse else _HONEST_MEASUREMENT):
        return f"it has an AUROC of {area:.3f} by itself, for who {did}"

    def shown(value: float) -> str:
        return repr(column.levels[int(value)]) if column.levels else f"{value:g}"

    if coarse:
        for code, value in enumerate(distinct):
            if fact := _one_sided(codes == code, event, did):
                return f"where it is {shown(value)}, {fact}"
        return None
    for end, ranks in [("lowest", codes), ("highest", codes.max() - codes)]:
        for side in (event, ~event):
            if size := _abrupt_tail(ranks, side):
                who = "all" if side is event else "none"
                return f"of the {size:,} patients with its {end} values, {who} {did}"
    return None


def _too_strong(area: float, event: np.ndarray, honest: float) -> bool:
    """Whether an AUROC is above what honest columns reach, and beyond the luck of a small cohort."""
    if area - 1.645 * standard_error(area, event) < honest:
        return False
    # The standard error vanishes at 1, where the chance of a perfect order is one in "n choose events".
    return bool(_log_choose(len(event), event.sum()) > -np.log(100 * _CHANCE))


def _one_sided(rows: np.ndarray, event: np.ndarray, did: str) -> str | None:
    """Describe `rows` if they hold much of one class and next to none of the other."""
    size, events = int(rows.sum()), int(event[rows].sum())
    for side in (event, ~event):
        inside = int(side[rows].sum())
        exceptions, outside = size - inside, int(side.sum()) - inside
        if inside < _SHARE_OF_CLASS * side.sum() or exceptions > 0.02 * size:
            continue
        # As many exceptions as the odds among the other rows would give.
        expected = inside * (len(side) - size - outside) / (outside + 0.5)
        # An odds ratio of 100, and surely above 20: the gamma quantile bounds a Poisson count.
        extreme = expected >= max(100 * exceptions, 20 * gammaincinv(exceptions + 1, 0.99))
        if extreme and _log_chance(size, exceptions, side) < np.log(_CHANCE):
            return f"{events:,} of {size:,} patients {did}, against {_elsewhere(rows, event)}"
    return None


def _elsewhere(rows: np.ndarray, event: np.ndarray) -> str:
    return f"{int(event[~rows].sum()):,} of the other {int((~rows).sum()):,}"


def _abrupt_tail(ranks: np.ndarray, side: np.ndarray) -> int:
    """How many rows at the low end are all of one class, if that ends at a wall; else 0.

    A strong honest predictor has pure tails too, but exceptions thin out gradually on the way there.
    """
    rows, others = np.cumsum(np.bincount(ranks)), np.cumsum(np.bincount(ranks, weights=~side))
    pure = int(np.searchsorted(others, 0, side="right"))
    size = int(rows[pure - 1]) if pure else 0
    if size < _SHARE_OF_CLASS * side.sum() or _log_chance(size, 0, side) > np.log(_CHANCE):
        return 0
    window = min(int(np.searchsorted(others, _NEIGHBOURS)), len(rows) - 1)
    expected = size * others[window] / (rows[window] - size)
    # With no trend among the other rows, nothing leads up to the tail, and a lower wall will do.
    rest = ranks >= pure
    mixed = min(side[rest].sum(), (~side[rest]).sum()) >= _NEIGHBOURS
    flat = mixed and auroc(~side[rest], ranks[rest]) < 0.6
    return size if expected >= (30 if flat else 150) else 0


def _log_chance(size: int, exceptions: int, side: np.ndarray) -> float:
    """Fisher's exact test: the chance of so few exceptions among `size` rows picked at random."""
    ours, count = int(side.sum()), np.arange(exceptions + 1)
    count = count[size - count <= ours]
    ways = _log_choose(len(side) - ours, count) + _log_choose(ours, size - count)
    return float(logsumexp(ways) - _log_choose(len(side), size))


def _log_choose(total: int, chosen: np.ndarray | int) -> np.ndarray:
    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)
