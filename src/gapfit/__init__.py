"""gapfit: choose a missing-data strategy and a learner together, for a clinical risk model."""

from importlib import import_module
from typing import Any

# Names are imported on first use, so that `gapfit --help` does not wait for scikit-learn.
_HOMES = {
    "DataWarning": "errors",
    "InputError": "errors",
    "RiskModel": "model",
    "TimeToEvent": "data.time_to_event",
    "compare": "api.comparison",
    "complete": "api.imputation.completion",
    "describe": "api.description",
    "effects": "api.effects",
    "equation": "model.equation",
    "explain": "api.explanation",
    "fit": "api.fitting",
    "load": "model",
    "make_imputer": "impute",
    "make_learner": "learn",
    "open_results": "api.studies",
    "pool": "inference.pooling",
    "profile": "api.profiling",
    "read_table": "data.reading",
    "rule": "api.rule",
    "run": "api.studies",
    "simulate_registry": "data.simulated",
    "validate": "api.validation",
}
__all__ = list(_HOMES)
_PACKAGES = ("ampute", "impute", "learn", "metrics")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"gapfit.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"gapfit.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("gapfit")
    raise AttributeError(f"module 'gapfit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES, "__version__"]
