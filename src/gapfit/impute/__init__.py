"""Imputers: fitted once on training rows, and replayed on new rows."""

from typing import Any

from gapfit.impute.auto import AutoImputer
from gapfit.impute.base import Imputer
from gapfit.impute.best import BestImputer
from gapfit.impute.bpca import BPCAImputer
from gapfit.impute.columnwise import ColumnwiseImputer
from gapfit.impute.foreign import ForeignImputer
from gapfit.impute.gower import GowerImputer
from gapfit.impute.hotdeck import HotDeckImputer
from gapfit.impute.knn import KNNImputer
from gapfit.impute.mice import MICEImputer
from gapfit.impute.mice_forest import MICEForestImputer
from gapfit.impute.missforest import MissForestImputer
from gapfit.impute.pmm import PMMImputer
from gapfit.impute.ppca import PPCAImputer
from gapfit.impute.pso_stack import PSOStackImputer
from gapfit.impute.simple import MeanImputer, MedianImputer
from gapfit.registry import build

__all__ = [
    "IMPUTERS",
    "AutoImputer",
    "BPCAImputer",
    "BestImputer",
    "ColumnwiseImputer",
    "ForeignImputer",
    "GowerImputer",
    "HotDeckImputer",
    "Imputer",
    "KNNImputer",
    "MICEForestImputer",
    "MICEImputer",
    "MeanImputer",
    "MedianImputer",
    "MissForestImputer",
    "PMMImputer",
    "PPCAImputer",
    "PSOStackImputer",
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
    "gower": GowerImputer,
    "hotdeck": HotDeckImputer,
    "ppca": PPCAImputer,
    "bpca": BPCAImputer,
    "best": BestImputer,
    "pso-stack": PSOStackImputer,
    "auto": AutoImputer,
}


def make_imputer(name: str, /, **settings: Any) -> Imputer:
    """The imputer called `name`, as in `make_imputer("pmm", m=10, random_state=0)`."""
    return build(IMPUTERS, "imputer", name, settings)
