"""Options and study files checked against their pydantic models, with errors in gapfit's words."""

import re
import types
import typing
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from gapfit.errors import InputError, suggestion

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], table: dict[str, Any]) -> Model:
    """Build `model`, or refuse with every wrong key and the nearest thing that would be right."""
    try:
        return model.model_validate(table)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(model, problem) for problem in error.errors())
        raise InputError("\n".join(problems)) from None


def _explain(model: type[BaseModel], problem: Any) -> str:
    branches = () if problem["type"] == "extra_forbidden" else ("str", "bool", "int", "float")
    place = [part for part in problem["loc"] if part not in branches]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    if problem["type"] == "extra_forbidden":
        return f"There is no key {key!r}. {suggestion(place[-1], _keys_at(model, place[:-1]))}"
    if problem["type"] == "missing":
        return f"Key {key!r} is missing. Add it."
    if problem["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
        return f"Key {key!r} cannot be {problem['input']!r}. {suggestion(problem['input'], choices)}"
    rule = "It should be text or a number" if len(place) < len(problem["loc"]) else problem["msg"]
    return f"Key {key!r} cannot be {problem['input']!r}. {rule.replace('Input', 'It')}."


def _keys_at(model: Any, place: list[Any]) -> list[str]:
    for part in place:
        is_table = typing.get_origin(model) is None
        model = model.model_fields[part].annotation if is_table else typing.get_args(model)[-1]
        model = typing.get_args(model)[0] if isinstance(model, types.UnionType) else model
    return list(model.model_fields)
