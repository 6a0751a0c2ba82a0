"""The options that several commands share, and the guards around them."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from gapfit.errors import InputError
from gapfit.options import option_text, split_list


def listed(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


Data = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV file with a row per patient.", readable=False)]
Outcome = Annotated[str, listed("COL", "The column to predict.")]
Event = Annotated[
    list[str] | None, listed("V,..", "The outcome's values that count as the event, unless 0/1 or yes/no.")
]
Drop = Annotated[list[str] | None, listed("COL,..", "Columns that are no predictors.")]
Keep = Annotated[list[str] | None, listed("COL,..", "Confirm columns that the audit questions.")]
KeepAll = Annotated[bool, typer.Option("--keep-all", help="Confirm every column that the audit questions.")]
Missing = Annotated[list[str] | None, listed("COL=V,..", "Values that mean missing, such as chol=0,-9.")]
Id = Annotated[str | None, listed("COL", "The patient's ID. Rows that share one stay on one side of every split.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, max=2**31 - 1, help="The seed of every random choice.")]
Jobs = Annotated[int | None, listed("N", "Worker processes. By default, one for each core.")]
Folder = Annotated[
    Path | None, listed("DIR", "The folder to write. By default gapfit-NAME, numbered if that holds something else.")
]
StoreRows = Annotated[bool, typer.Option("--store-rows", help="Consent to save a model that keeps patients' rows.")]


def cohort_options(context: typer.Context) -> dict[str, Any]:
    """The command's cohort options, as the library takes them."""
    given = context.params
    lists = {name: split_list(given[name]) for name in ("event", "drop", "keep")}
    return {
        **lists,
        "keep_all": given["keep_all"],
        "id": given["id"],
        "missing": _missing_codes(given["missing"]),
    }


def _missing_codes(texts: list[str] | None) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for text in texts or []:
        column = ""
        for item in split_list([text]):
            name, _, value = item.rpartition("=")
            column = name.strip() or column
            if not column or not value.strip():
                raise InputError(
                    f"--missing was given {text!r}. Give a column and its codes, as in --missing chol=0,-9."
                )
            codes.setdefault(column, []).append(value.strip())
    return codes


def command_line(context: typer.Context) -> str:
    """The command as it was given, quoted for a shell."""
    words = ["gapfit", str(context.info_name)]
    for parameter in context.command.params:
        value = context.params.get(str(parameter.name))
        if value is None or value == parameter.default:
            continue
        for item in value if isinstance(value, list | tuple) else [value]:
            flag = [parameter.opts[0]] if parameter.param_type_name == "option" else []
            words += flag if item is True else [*flag, str(item)]
    return shlex.join(words)


@contextmanager
def asking(context: typer.Context) -> Iterator[None]:
    """Follow the audit's questions with the command that goes on."""
    from gapfit.audit import OpenQuestions

    try:
        yield
    except OpenQuestions as stop:
        questions = stop.audit.questions
        leaks = list(dict.fromkeys(question.column for question in questions if not question.codes))
        answers = [option_text("drop", leaks)] * bool(leaks) + [each.answer for each in questions if each.codes]
        command = " ".join([command_line(context), *answers])
        raise InputError(f"{stop}\n\nTo accept the suggestions and go on:\n\n{command}") from None


def refuse_overwriting(out: Path | None, *inputs: Path) -> None:
    for path in inputs:
        if out is not None and out.exists() and path.exists() and out.samefile(path):
            raise InputError(f"--out is the input {str(path)!r}, which gapfit never overwrites. Name another file.")
