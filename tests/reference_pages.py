"""Write docs/cli.md and docs/api.md from the commands and the public names: `python tests/reference_pages.py`."""

import inspect
import re
import typing
from collections import Counter
from pathlib import Path

import typer

import gapfit
from gapfit import ampute, impute, learn, metrics
from gapfit.cli import app

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by tests/reference_pages.py: change the code's own text, and run that. -->"
COMMANDS = typer.main.get_command(app).commands

CLI = """\
# Command reference

Results go to stdout, and progress and notes to stderr. Exit code 2 means that the input needs changing. No command
overwrites its input. `gapfit COMMAND --help` prints what is here, and `gapfit --version` the version.

An option that takes a list can also be repeated. Put a name with a comma in double quotes:
`--drop '"BP, systolic",mrn'`."""
API = """\
# API reference

`help()` on any name gives its types and the rest of its description. `data` is a pandas or polars frame, an array, or
the path of [a table](files.md). `**options` are the [commands' options](cli.md) as keywords, such as `drop=["mrn"]`,
`keep_all=True` and `missing={"chol": [0]}`. Notes go to the logger `gapfit`."""
GUIDES = {
    "demo": "tutorial",
    "profile": "audit",
    "compare": "compare",
    "fit": "models",
    "predict": "models",
    "validate": "validate",
    "impute": "impute",
    "ampute": "mechanisms",
    "effects": "effects",
    "run": "studies",
    "report": "analyses",
}
METHODS = {
    gapfit.RiskModel: "fit assess predict_risk predict_proba predict holds_rows save",
    impute.Imputer: "fit fit_transform fit_draws transform draws holds_rows save",
}
RESULTS = {
    "compare": "verdict ranking performance records model tables sites subgroups manuscript summary figures plot save",
    "profile": "findings questions missing table_1 size figures plot save",
    "validate": "verdict performance shift withheld predictions recalibrated figures plot save",
    "explain": "table tests drivers plot",
    "complete": "table draws imputed imputer accuracy columns notes plot report write",
    "effects": "table joint proportionality sensitivity tipping plot save",
    "run": "records failures summary save",
    "describe": "predictors equation plot",
    "rule": "table save",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def paragraphs(text):
    return [" ".join(each.split()) for each in (text or "").split("\n\n")]


def option_row(parameter):
    """How it is typed, and what it means."""
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar}`", parameter.help
    value = "" if parameter.is_flag else parameter.metavar or "NAME"
    default = "" if parameter.is_flag or parameter.default is None else f" By default {parameter.default}."
    return f"`{f'{parameter.opts[0]} {value}'.strip()}`", parameter.help + default


def cli_page():
    uses = Counter(option_row(parameter) for command in COMMANDS.values() for parameter in command.params)
    shared = [row for row, count in uses.items() if count > 2]
    parts = [CLI]
    for name, command in COMMANDS.items():
        rows = [option_row(parameter) for parameter in command.params]
        needed = [row[0].strip("`") for row, parameter in zip(rows, command.params, strict=True) if parameter.required]
        usage, about = " ".join(["gapfit", name, *needed]), " ".join(paragraphs(command.help))
        parts += [f"## {name}", f"`{usage}`: {about} [More]({GUIDES[name]}.md)."]
        if own := [row for row in rows if row not in shared]:
            parts.append(table(["Option", "Meaning"], own))
        if common := [row[0] for row in rows if row in shared and row[0].startswith("`-")]:
            parts.append(f"[Shared options](#shared-options): {', '.join(common)}.")
    return [*parts, "## Shared options", table(["Option", "Meaning"], shared)]


def call(name, target):
    """A signature without its annotations."""
    if not callable(target) or (isinstance(target, type) and issubclass(target, Exception)):
        return f"`{name}`"
    parameters = [each for each in inspect.signature(target).parameters.values() if each.name != "self"]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return re.sub(r"<class '[\w.]*\.(\w+)'>", r"\1", f"`{name}{bare}`").replace("'", '"')


def described(owner, names):
    targets = {name: getattr(owner, name) for name in names}
    return table(["Name", "Meaning"], [(call(*each), paragraphs(each[1].__doc__)[0]) for each in targets.items()])


def member(kind, name):
    """A result's method or attribute, which must exist."""
    sources = [inspect.getsource(each) for each in kind.__mro__[:-1]]
    is_attribute = any(f"self.{name}" in source or f"\n    {name}:" in source for source in sources)
    return call(name, getattr(kind, name, None) if is_attribute else getattr(kind, name))


def registered(module, registry):
    rows = [(f"`{name}`", call(kind.__name__, kind)) for name, kind in registry.items()]
    listed = [kind.__name__ for kind in registry.values()]
    others = [name for name in module.__all__ if name not in listed and name not in gapfit.__all__]
    return [table(["Name", "Class"], rows), public(module, others)]


def public(module, names):
    constants = [f"`{name}`" for name in names if name.isupper()]
    rest = described(module, [name for name in names if not name.isupper()])
    return rest + (f"\n\n{', '.join(constants)} is the registry, by name." if constants else "")


def api_page():
    parts = [API, "## `gapfit`", public(gapfit, sorted(gapfit.__all__))]
    for kind, names in METHODS.items():
        parts += [f"## A fitted `{kind.__name__}`", described(kind, names.split())]
    rows = []
    for name, members in RESULTS.items():
        kind = typing.get_type_hints(getattr(gapfit, name))["return"]
        rows.append((f"`{name}`", ", ".join(member(kind, each) for each in members.split())))
    parts += ["## Results", "`print` gives a result's conclusions.", table(["From", "Attributes and methods"], rows)]
    for module, registry, guide in [
        (impute, impute.IMPUTERS, "[Strategies](strategies.md)"),
        (learn, learn.LEARNERS, "[Learners](learners.md)"),
        (ampute, ampute.MECHANISMS, "[Mechanisms](mechanisms.md)"),
    ]:
        parts += [f"## `{module.__name__}`", f"{guide} explains the settings.", *registered(module, registry)]
    return [*parts, "## `gapfit.metrics`", public(metrics, metrics.__all__)]


def pages():
    return {"cli.md": "\n\n".join([*cli_page(), NOTICE]) + "\n", "api.md": "\n\n".join([*api_page(), NOTICE]) + "\n"}


if __name__ == "__main__":
    for name, text in pages().items():
        (DOCS / name).write_text(text, encoding="utf-8")
