"""A strategy and a learner as one model, and its file."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

from gapfit.data.archive import read_archive
from gapfit.model.risk_model import RiskModel

__all__ = ["RiskModel", "load"]


def load(path: str | PathLike[str], *, trusted: Iterable[str] = ()) -> Any:
    """Open a saved RiskModel or imputer. No code in the file is run.

    `trusted` names further types that may be built, for a model with another library's estimator in it.
    """
    return read_archive(path, trusted)
