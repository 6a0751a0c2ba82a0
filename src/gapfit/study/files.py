"""Study files and recipes: reading them, refusing what is wrong, and writing them resolved."""

import re
import tomllib
import types
import typing
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import tomli_w
from pydantic import BaseModel, ValidationError

from gapfit.errors import InputError, suggestion
from gapfit.study.spec import FORMAT_VERSION, Study

Model = TypeVar("Model", bound=BaseModel)

MOST_CHARACTERS = 1_000_000

RECIPES = {
    entry.name.removesuffix(".toml"): entry
    for entry in files("gapfit.study").joinpath("recipes").iterdir()
    if entry.name.endswith(".toml")
}


def study_text(source: str | Path) -> str:
    """The TOML of a recipe or a study file."""
    if isinstance(source, str) and source in RECIPES and not Path(source).is_file():
        return RECIPES[source].read_text(encoding="utf-8")
    try:
        with Path(source).open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise InputError(
            f"{str(source)!r} is no recipe, and cannot be read as a study file ({error.strerror}). "
            f"{suggestion(source, RECIPES)}"
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"Study file {str(source)!r} is not UTF-8 text, as TOML must be. Save it so.") from None
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"Study file {str(source)!r} has over {MOST_CHARACTERS:,} characters. Give data with --data.")
    return text


def read_study(source: str | Path) -> Study:
    """A recipe or a study file, with its data paths taken from the file's own folder."""
    text = study_text(source)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Study file {str(source)!r} is not valid TOML: {error}. Correct that line.") from None
    if isinstance(found := table.get("format_version"), int) and found > FORMAT_VERSION:
        raise InputError(
            f"Study file {str(source)!r} has format {found}, but this gapfit reads up to {FORMAT_VERSION}. "
            "Upgrade gapfit."
        )
    study = validated(Study, table)
    cohorts = [
        cohort.model_copy(update={"data": str(Path(source).parent / cohort.file)}) if cohort.file else cohort
        for cohort in study.cohorts
    ]
    return study.model_copy(update={"cohorts": cohorts})


def as_toml(study: Study) -> str:
    # A recommendation always rests on the Brier score, whatever [analysis] says.
    unused = {"analysis"} if study.goal == "recommend" else None
    return tomli_w.dumps(study.model_dump(mode="json", exclude_none=True, exclude=unused))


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
