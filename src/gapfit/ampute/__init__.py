"""Mechanisms that make gaps on purpose: fitted on training rows, and replayed on any rows."""

from typing import Any

from gapfit.ampute.base import Mechanism
from gapfit.ampute.columns import choose_columns
from gapfit.ampute.correlated import Correlated
from gapfit.ampute.extremes import Extremes
from gapfit.ampute.mar import MAR
from gapfit.ampute.mcar import MCAR
from gapfit.ampute.mnar import MNAR
from gapfit.ampute.panel import Panel
from gapfit.registry import build

__all__ = [
    "MAR",
    "MCAR",
    "MECHANISMS",
    "MNAR",
    "Correlated",
    "Extremes",
    "Mechanism",
    "Panel",
    "choose_columns",
    "make_mechanism",
]

MECHANISMS: dict[str, type[Mechanism]] = {
    "mcar": MCAR,
    "mar": MAR,
    "mnar": MNAR,
    "correlated": Correlated,
    "extremes": Extremes,
    "panel": Panel,
}


def make_mechanism(name: str, /, rate: float = 0.3, **settings: Any) -> Mechanism:
    """The mechanism called `name`, as in `make_mechanism("panel", rate=0.2, size=3)`."""
    return build(MECHANISMS, "mechanism", name, {"rate": rate, **settings})
