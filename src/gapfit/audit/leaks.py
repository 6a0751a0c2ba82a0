"""Signs that a column gives the outcome away: in its values, its gaps or its name."""

import numpy as np
from scipy.special import gammaincinv, gammaln, logsumexp

from gapfit.audit.names import speaks_of_follow_up
from gapfit.audit.result import Question, QuestionKind
from gapfit.audit.strength import Strength, standard_error
from gapfit.data.columns import Column
from gapfit.metrics import auroc

_HONEST_MEASUREMENT = 0.975
"""The AUROC of the best single predictors known in honest data, such as the size of a tumour's nuclei."""
_HONEST_CATEGORY = 0.90
_FEW_VALUES = 5
_CHANCE = 1e-6
_SHARE_OF_CLASS = 0.1
_NEIGHBOURS = 8


def leak_question(column: Column, values: np.ndarray, event: np.ndarray, strength: Strength) -> Question | None:
    """The first sign of a leak in a column, if it shows any."""
    seen = ~np.isnan(values)
    signs: list[tuple[QuestionKind, str | None]] = [
        ("leak_missingness", _by_missingness(seen, event, strength.by_missingness)),
        ("leak_values", _by_values(column, values[seen], event[seen], strength.by_values)),
    ]
    for kind, fact in signs:
        if fact:
            return Question(column.name, kind, f"Column {column.name!r} may give the outcome away: {fact}.")
    if speaks_of_follow_up(column.name):
        message = (
            f"Column {column.name!r} may not be known at the time of prediction: "
            "its name speaks of follow-up, death or the end of a stay."
        )
        return Question(column.name, "leak_name", message)
    return None


def _by_missingness(seen: np.ndarray, event: np.ndarray, area: float) -> str | None:
    if np.isnan(area):
        return None
    for rows, state in [(seen, "filled in"), (~seen, "empty")]:
        if fact := _one_sided(rows, event):
            return f"where it is {state}, {fact}"
    if _too_strong(area, event, _HONEST_CATEGORY):
        return f"whether it is empty has an AUROC of {area:.3f} by itself"
    return None


def _by_values(column: Column, values: np.ndarray, event: np.ndarray, area: float) -> str | None:
    if np.isnan(area):
        return None
    distinct, codes = np.unique(values, return_inverse=True)
    coarse = column.kind == "nominal" or len(distinct) <= _FEW_VALUES
    if _too_strong(area, event, _HONEST_CATEGORY if coarse else _HONEST_MEASUREMENT):
        return f"it has an AUROC of {area:.3f} by itself"

    def shown(value: float) -> str:
        return repr(column.levels[int(value)]) if column.levels else f"{value:g}"

    if coarse:
        for code, value in enumerate(distinct):
            if fact := _one_sided(codes == code, event):
                return f"where it is {shown(value)}, {fact}"
        return None
    for end, ranks in [("lowest", codes), ("highest", codes.max() - codes)]:
        for side in (event, ~event):
            if size := _abrupt_tail(ranks, side):
                who = "all" if side is event else "none"
                return f"of the {size:,} patients with its {end} values, {who} had the event"
    return None


def _too_strong(area: float, event: np.ndarray, honest: float) -> bool:
    """Whether an AUROC is above what honest columns reach, and beyond the luck of a small cohort."""
    if area - 1.645 * standard_error(area, event) < honest:
        return False
    # The standard error vanishes at 1, where the chance of a perfect order is one in "n choose events".
    return bool(_log_choose(len(event), event.sum()) > -np.log(100 * _CHANCE))


def _one_sided(rows: np.ndarray, event: np.ndarray) -> str | None:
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
            return f"{events:,} of {size:,} patients had the event, against {_elsewhere(rows, event)}"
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
