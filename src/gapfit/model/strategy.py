"""A strategy: an imputer, or none, and how its draws reach the learner."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from sklearn.base import clone

from gapfit.errors import InputError, listing, suggestion
from gapfit.impute import IMPUTERS, ForeignImputer, Imputer, make_imputer
from gapfit.storable import Storable

BAG_SIZE = 5
"""Members of a bagged ensemble on a single imputer: as many as a multiple imputer has by default."""

Pooling = Literal["pooled", "single", "averaged", "bagged"]

WITHOUT_IMPUTER = {
    "native": "Leaves the gaps for the learner, which finds at each split which way they should go, unless "
    "a column has under ten to learn from, when they get its median or mode.",
    "mia": "Recodes gaps as values of their own, which a tree can send either way at each split, unless "
    "a column has under ten to learn from, when they get its median or mode.",
    "complete-case": "Leaves out every patient with a gap, in training and in use.",
}
MODIFIERS = {
    "indicator": "Adds a yes/no flag for each column that has gaps.",
    "single": "Uses only the first draw.",
    "averaged": "Averages the draws cell by cell, and trains one model.",
    "bagged": "Averages models trained on bootstrap samples: an ensemble without multiple imputation.",
}


@dataclass(frozen=True)
class Strategy(Storable):
    """Unmodified, a multiple imputer trains a learner on each draw and averages their risks."""

    base: str
    imputer: Imputer | None
    """Unfitted."""
    indicator: bool = False
    pooling: Pooling = "pooled"

    @property
    def modifiers(self) -> list[str]:
        return ["indicator"] * self.indicator + [self.pooling] * (self.pooling != "pooled")

    @property
    def name(self) -> str:
        return "+".join([self.base, *self.modifiers])

    @property
    def members(self) -> int:
        """How many learners it trains."""
        draws = self.imputer.n_draws if self.imputer else 1
        return {"pooled": draws, "bagged": draws if draws > 1 else BAG_SIZE}.get(self.pooling, 1)

    @property
    def is_own_single_form(self) -> bool:
        return self.pooling == "single" and self.imputer is not None and self.imputer.has_single_form

    @property
    def summary(self) -> str:
        parts = [self.imputer.summary if self.imputer else WITHOUT_IMPUTER[self.base]]
        if self.pooling == "pooled" and self.members > 1:
            parts.append(f"Trains a model on each of {self.members} draws, and pools their risks.")
        modifiers = [name for name in self.modifiers if not (name == "single" and self.is_own_single_form)]
        return " ".join([*parts, *(MODIFIERS[modifier] for modifier in modifiers)])


def parse_strategy(strategy: Any, imputer_named: Callable[[str], Imputer] = make_imputer) -> Strategy:
    """The strategy that a name such as "mean+indicator", or any scikit-learn imputer, stands for."""
    if isinstance(strategy, Strategy):
        return strategy
    if not isinstance(strategy, str):
        if not hasattr(strategy, "transform"):
            raise InputError(f"{strategy!r} is no strategy. Give a name such as 'mice', or an imputer.")
        names = {kind: name for name, kind in IMPUTERS.items()}
        imputer = strategy if isinstance(strategy, Imputer) else ForeignImputer(strategy)
        return Strategy(names.get(type(strategy), type(strategy).__name__), imputer)

    base, *modifiers = (part.strip().lower() for part in strategy.split("+"))
    if base not in (bases := [*IMPUTERS, *WITHOUT_IMPUTER]):
        raise InputError(f"There is no strategy {base!r}. {suggestion(base, bases)}")
    for modifier in modifiers:
        if modifier not in MODIFIERS:
            raise InputError(f"Strategy {strategy!r} has no modifier {modifier!r}. {suggestion(modifier, MODIFIERS)}")
    poolings: list[Any] = [modifier for modifier in modifiers if modifier != "indicator"]
    if len(poolings) > 1:
        raise InputError(f"Strategy {strategy!r} combines its draws in several ways. Keep one of {listing(poolings)}.")
    found = Strategy(base, imputer_named(base) if base in IMPUTERS else None, "indicator" in modifiers, *poolings)
    return replace(found, imputer=clone(found.imputer).set_params(m=1)) if found.is_own_single_form else found
