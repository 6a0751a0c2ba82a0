"""Building a method from its name and settings."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar

import numpy as np
from annotated_types import Interval

from gapfit.errors import InputError, suggestion

Method = TypeVar("Method")

MOST_DRAWS = MOST_SWEEPS = 1_000

Count = Annotated[int, Interval(ge=1, le=100_000)]
Draws = Annotated[int, Interval(ge=1, le=MOST_DRAWS)]
Sweeps = Annotated[int, Interval(ge=1, le=MOST_SWEEPS)]
TreeCount = Annotated[int, Interval(ge=1, le=10_000)]
Share = Annotated[float, Interval(gt=0, le=1)]
Amount = Annotated[float, Interval(ge=0)]


def build(registry: Mapping[str, type[Method]], noun: str, name: str, settings: Mapping[str, Any]) -> Method:
    """registry[name](**settings), with errors that offer the nearest name or setting."""
    if name not in registry:
        raise InputError(f"There is no {noun} {name!r}. {suggestion(name, registry)}")
    kind: type = registry[name]
    known = _parameters(kind)
    for setting in settings:
        if setting not in known:
            raise InputError(f"The {noun} {name!r} has no setting {setting!r}. {suggestion(setting, known)}")
    return registry[name](**settings)


def check_settings(method: Any) -> None:
    """Refuse a setting that its constructor's annotation rules out, before a kernel can act on it."""
    from pydantic import ValidationError

    kind: type = type(method)
    for name, adapter in _validators(kind).items():
        value = getattr(method, name)
        try:
            adapter.validate_python(value.item() if isinstance(value, np.generic) else value, strict=True)
        except ValidationError as error:
            reason = error.errors()[0]["msg"].replace("Input", "It")
            raise InputError(f"{type(method).__name__} was given {name}={value!r}. {reason}.") from None


@cache
def _parameters(kind: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind, eval_str=True).parameters


@cache
def _validators(kind: type) -> dict[str, Any]:
    from pydantic import ConfigDict, TypeAdapter

    parameters = _parameters(kind).values()
    checked = [parameter for parameter in parameters if parameter.annotation not in (parameter.empty, Any)]
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    return {parameter.name: TypeAdapter(parameter.annotation, config=config) for parameter in checked}
