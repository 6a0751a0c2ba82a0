"""The `gapfit` command. Results go to stdout and notes to stderr; exit 2 means the user's input."""

import logging
import sys
import warnings

import typer

from gapfit.cli import ampute, compare, demo, effects, fit, impute, predict, profile, report, run, validate
from gapfit.errors import InputError
from gapfit.process import collect_less

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    profile.profile,
    compare.compare,
    fit.fit,
    predict.predict,
    validate.validate,
    impute.impute,
    ampute.ampute,
    effects.effects,
    run.run,
    report.report,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("gapfit"))
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(False, "--version", help="Show the version.", callback=_show_version),
) -> None:
    """Choose a missing-data strategy and a learner together, for a clinical risk model."""


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since the progress bar stands in for stderr while it is shown.
        print(record.getMessage(), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        collect_less()
    log = logging.getLogger("gapfit")
    notes, level = _Notes(), log.level
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning("Note: %s", message)
            app(arguments, prog_name="gapfit")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        advice = "Use fewer rows, columns, draws (-m) or --jobs."
        print(f"Error: This job needs more memory than the machine has. {advice}", file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(notes)
        log.setLevel(level)
