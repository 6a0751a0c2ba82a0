"""How large a study may be, counted from its design before anything is built."""

import math

from gapfit.data.frames import as_list
from gapfit.errors import InputError
from gapfit.study.spec import Arm, Study

MOST_CANDIDATES = 10_000
MOST_CELLS = 200_000
MOST_RECORDS = 10_000_000


def check_size(study: Study) -> None:
    """Refuse a study that would exhaust memory in the planning. Every count is an upper bound."""
    # Arms that are switched off are still spelled out, to check their names.
    grids = [_candidates(study, arm) for arm in study.arms.values()]
    _at_most(sum(grids), MOST_CANDIDATES, "combinations of strategy, learner and settings", "List fewer values.")
    cells = records = 0
    for arm, candidates in zip(study.arms.values(), grids, strict=True):
        conditions = max(len(arm.mechanisms) * len(arm.rates), 1) + arm.reference
        _at_most(conditions, MOST_CANDIDATES, "conditions in one arm", "List fewer mechanisms or rates.")
        tables = max(len(study.cohorts), 1) * (1 + arm.leaks) * (1 + study.splits.also_apart)
        own = tables * conditions * (study.splits.repeats * study.splits.per_repeat if arm.enabled else 1)
        cells += own
        records += own * candidates * _stacks(arm) * max(len(study.select.features), 1)
    _at_most(cells, MOST_CELLS, "cells (cohorts x repeats x folds x conditions)", "Ask for fewer repeats.")
    _at_most(records, MOST_RECORDS, "records (cells x candidates)", "Ask for fewer repeats or candidates.")


def _candidates(study: Study, arm: Arm) -> int:
    def variants(kind: str, name: str) -> int:
        name = name.split("+")[0].strip().lower()
        settings = getattr(study, kind).get(name, {}) | getattr(arm, kind).get(name, {})
        return math.prod(len(as_list(values)) for values in settings.values())

    strategies = sum(variants("imputer", name) for name in arm.strategies) + arm.reference
    learners = sum(variants("learner", name) for name in arm.learners) + (len(arm.sweep.meta) + 1 if arm.sweep else 0)
    return strategies * max(learners, 1) * len(arm.repair.tune) * len(arm.repair.calibration)


def _stacks(arm: Arm) -> int:
    """How many records one candidate can give."""
    if arm.sweep is None:
        return 1
    base = len(arm.sweep.base)
    return max(sum(math.comb(base, size) for size in set(arm.sweep.sizes) or range(2, base + 1)), base)


def _at_most(count: int, most: int, things: str, remedy: str) -> None:
    if count > most:
        raise InputError(f"The study has {count:,} {things}, and gapfit runs up to {most:,}. {remedy}")
