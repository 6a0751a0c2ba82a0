"""The options that several commands share, and the guards around them."""

import inspect
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from gapfit.errors import InputError
from gapfit.options import option_text, split_list


def listed(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


_DATA = "A CSV, Excel, Parquet, SPSS, Stata or SAS file with a row per patient, or - for stdin."
Data = Annotated[Path, typer.Argument(metavar="DATA", help=_DATA, readable=False)]
Sheet = Annotated[str | None, listed("NAME", "The workbook's sheet, or its number, if several could be the data.")]
Encoding = Annotated[str | None, listed("NAME", "The file's encoding, if not UTF-8, UTF-16 or Windows-1252.")]
TableOut = Annotated[
    Path | None, listed("FILE", "The .csv, .tsv, .xlsx, .parquet, .sav or .dta to write. By default, CSV on stdout.")
]
Items = list[str] | None
"""An option that may be repeated, each time with a comma-separated list."""
Missing = Annotated[Items, listed("COL=V,..", "Values that mean missing, such as chol=0,-9.")]
Outcome = Annotated[str, listed("COL", "The column to predict or, with --time, the status.")]
Cohort = dict[str, Any]
"""The cohort options of a command that `takes_cohort`."""
Seed = Annotated[int, typer.Option(metavar="N", min=0, max=2**31 - 1, help="The seed of every random choice.")]
Jobs = Annotated[int | None, listed("N", "Worker processes. By default, one for each core.")]
Folder = Annotated[
    Path | None, listed("DIR", "The folder to write. By default gapfit-NAME, numbered if that holds something else.")
]
Subgroups = Annotated[Items, listed("COL,..", "Report performance in each group of these columns.")]
StoreRows = Annotated[bool, typer.Option("--store-rows", help="Consent to save a model that keeps patients' rows.")]


_COHORT = {
    "event": Annotated[Items, listed("V,..", "The outcome's values that count as the event, unless 0/1 or yes/no.")],
    "time": Annotated[str | None, listed("COL", "The length of follow-up. The outcome then says how it ended.")],
    "horizon": Annotated[float | None, listed("T", "With --time: the risk is of the event by T, in the same unit.")],
    "censored": Annotated[
        Items, listed("V,..", "With --time: the values for censoring, if not 0. Other non-events compete.")
    ],
    "drop": Annotated[Items, listed("COL,..", "Columns that are no predictors.")],
    "keep": Annotated[Items, listed("COL,..", "Confirm columns that the audit questions.")],
    "keep_all": Annotated[bool, typer.Option("--keep-all", help="Confirm every column that the audit questions.")],
    "missing": Missing,
    "id": Annotated[
        str | None, listed("COL", "The patient's ID. Rows that share one stay on one side of every split.")
    ],
    "sheet": Sheet,
    "encoding": Encoding,
    "site": Annotated[
        str | None, listed("COL", "The hospital: no predictor. `compare` holds each out; not for `effects`.")
    ],
}
_LISTS = ("event", "censored", "drop", "keep")


def takes_cohort(command: Callable[..., None]) -> Callable[..., None]:
    """Put the cohort options in place of a command's parameter `cohort`, which gets them as the library's keywords."""
    parameters = []
    for parameter in inspect.signature(command).parameters.values():
        parameter = parameter.replace(kind=parameter.KEYWORD_ONLY)
        if parameter.name != "cohort":
            parameters.append(parameter)
            continue
        for name, annotation in _COHORT.items():
            default = False if name == "keep_all" else None
            parameters.append(parameter.replace(name=name, annotation=annotation, default=default))

    @wraps(command)
    def extended(**given: Any) -> None:
        cohort = {name: given.pop(name) for name in _COHORT}
        cohort |= {name: split_list(cohort[name]) for name in _LISTS}
        command(cohort=cohort | {"missing": missing_codes(cohort["missing"])}, **given)

    vars(extended)["__signature__"] = inspect.Signature(parameters)
    extended.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return extended


def missing_codes(texts: list[str] | None) -> dict[str, list[str]]:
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


def pairs(name: str, texts: list[str] | None) -> dict[str, str]:
    """The option `--name`, given as COL=V,.."""
    values: dict[str, str] = {}
    for item in split_list(texts):
        column, _, value = (part.strip() for part in item.partition("="))
        if not column or not value or column in values:
            raise InputError(f"--{name} was given {item!r}. Give each column once, with one value: --{name} COL=V.")
        values[column] = value
    return values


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
