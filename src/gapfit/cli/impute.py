"""`gapfit impute`."""

import logging
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from gapfit.cli import common as option
from gapfit.cli.common import Items
from gapfit.errors import InputError
from gapfit.options import split_list


def impute(
    data: option.Data,
    method: Annotated[
        str | None, option.listed("S,..", "By default auto or, with -m, pmm. Of a list, the most accurate is used.")
    ] = None,
    m: Annotated[
        int, typer.Option("-m", metavar="N", min=1, help="Draw N tables, in the long format of R's mice.")
    ] = 1,
    seed: option.Seed = 0,
    out: option.TableOut = None,
    missing: option.Missing = None,
    column_method: Annotated[Items, option.listed("COL=S,..", "A column's own method, as in chol=pmm.")] = None,
    bounds: Annotated[
        Items, option.listed("COL=LOW:HIGH,..", "Limits of imputed values. By default, the observed range.")
    ] = None,
    categories: Annotated[Items, option.listed("COL,..", "Columns whose numbers are unordered codes.")] = None,
    leave: Annotated[Items, option.listed("COL,..", "Columns that keep their gaps, but inform the others.")] = None,
    ignore: Annotated[Items, option.listed("COL,..", "Columns that keep their gaps, and inform nothing.")] = None,
    keep: Annotated[Items, option.listed("COL,..", "Use columns as they are, though the audit doubts them.")] = None,
    id: Annotated[str | None, option.listed("COL", "The patient's ID, if gapfit does not find it.")] = None,
    mask: Annotated[Path | None, option.listed("FILE", "Also write a table with 1 for each imputed cell.")] = None,
    report: Annotated[Path | None, option.listed("DIR", "Also write a report on accuracy and plausibility.")] = None,
    repeats: Annotated[int, typer.Option(metavar="N", min=1, help="Maskings, for a list of methods or a report.")] = 5,
    sweeps: Annotated[int | None, option.listed("N", "Sweeps of a chained method. With -m, 20 by default.")] = None,
    save: Annotated[Path | None, option.listed("FILE", "Also save the fitted imputer, for new files.")] = None,
    store_rows: option.StoreRows = False,
    imputer: Annotated[Path | None, option.listed("FILE", "Use a saved imputer, and learn nothing from DATA.")] = None,
    sheet: option.Sheet = None,
    encoding: option.Encoding = None,
) -> None:
    """Fill a table's gaps, and change nothing else."""
    from gapfit.api.imputation.completion import complete
    from gapfit.data.output import check_output

    outputs = {"--out": out, "--mask": mask, "--save": save, "--report": report}
    _check_places({name: path for name, path in outputs.items() if path}, [data, *([imputer] if imputer else [])])
    check_output(out)
    check_output(mask)
    if save and imputer:
        raise InputError("--imputer fits nothing, so there is nothing new to --save. Leave one of them out.")
    settings: dict[str, Any] = {"methods": option.pairs("column-method", column_method), "bounds": _bounds(bounds)}
    settings |= {"missing": option.missing_codes(missing), "leave": split_list(leave), "ignore": split_list(ignore)}
    settings |= {"keep": split_list(keep), "id": id, "sweeps": sweeps, "repeats": repeats, "seed": seed}
    settings |= {"categories": split_list(categories), "sheet": sheet, "encoding": encoding}
    settings |= {"reusable": save is not None, "without_rows": save is not None and not store_rows}
    result = complete(data, method, m=m, imputer=imputer, **settings)

    log = logging.getLogger("gapfit")
    if save:
        result.imputer.save(save, store_rows=store_rows)
    result.write(out)
    if mask:
        result.write_mask(mask)
    log.info("%s", result)
    if report:
        log.info("Report: %s", result.report(report) / "report.html")


def _bounds(texts: list[str] | None) -> dict[str, list[str | None]]:
    bounds = {}
    for column, span in option.pairs("bounds", texts).items():
        if span.count(":") != 1:
            raise InputError(
                f"--bounds was given {span!r} for {column!r}. Give LOW:HIGH, as in chol=100:600 or age=18:."
            )
        bounds[column] = [end.strip() or None for end in span.split(":")]
    return bounds


def _check_places(outputs: dict[str, Path], inputs: list[Path]) -> None:
    """Before any work, so that none is lost."""
    from gapfit.api.imputation.result import KIND
    from gapfit.study.folder import obstacle, refuse_overwriting

    taken: dict[str, str] = {}
    for name, path in outputs.items():
        if (other := taken.setdefault(os.path.realpath(path), name)) != name:
            raise InputError(f"{other} and {name} are both {str(path)!r}. Give each its own.")
        try:
            option.refuse_overwriting(path, *inputs)
            if name == "--report":
                refuse_overwriting(path, [*inputs, *outputs.values()])
                if problem := obstacle(path, None, KIND):
                    raise InputError(f"{str(path)!r} {problem}. Choose another folder with --out.")
        except InputError as error:
            # The shared guards speak of --out.
            raise InputError(str(error).replace("--out", name)) from None
