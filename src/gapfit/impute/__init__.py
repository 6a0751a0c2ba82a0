"""Imputers: fitted once on training rows, and replayed on new rows."""

from typing import Any

from gapfit.impute.base import Imputer
from gapfit.impute.foreign import ForeignImputer
from gapfit.impute.knn import KNNImputer
from gapfit.impute.mice import MICEImputer
from gapfit.impute.mice_forest import MICEForestImputer
from gapfit.impute.missforest import MissForestImputer
from gapfit.impute.pmm import PMMImputer
from gapfit.impute.simple import MeanImputer, MedianImputer
from gapfit.registry import build

__all__ = [
    "IMPUTERS",
    "ForeignImputer",
    "Imputer",
    "KNNImputer",
    "MICEForestImputer",
    "MICEImputer",
    "MeanImputer",
    "MedianImputer",
    "MissForestImputer",
    "PMMImputer",
    "make_imputer",
]

IMPUTERS: dict[str, type[Imputer]] = {
    "mean": MeanImputer,
    "median": MedianImputer,
    "knn": KNNImputer,
    "mice": MICEImputer,
    "pmm": PMMImputer,
    "mice-forest": MICEForestImputer,
    "missforest": MissForestImputer,
}


def make_imputer(name: str, /, **settings: Any) -> Imputer:
    """The imputer called `name`, as in `make_imputer("pmm", m=10, random_state=0)`."""
    return build(IMPUTERS, "imputer", name, settings)
