"""Study files and recipes: reading them, refusing what is wrong, and writing them resolved."""

import tomllib
from importlib.resources import files
from pathlib import Path

import tomli_w

from gapfit.data.writing import write_atomically
from gapfit.errors import InputError, suggestion
from gapfit.study.edited import keep_edited
from gapfit.study.spec import FORMAT_VERSION, Study
from gapfit.validated import validated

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


def write_study(study: Study, path: Path) -> None:
    """Leave a file that already says the same, and otherwise keep a copy of one that has comments."""
    text, earlier = as_toml(study), path.read_text("utf-8-sig", errors="replace") if path.exists() else ""
    try:
        table = tomllib.loads(earlier)
    except (ValueError, RecursionError):
        table = {}
    if table == tomllib.loads(text):
        return
    if earlier.count("#") > tomli_w.dumps(table).count("#"):
        keep_edited(path)
    write_atomically(path, text.encode())
