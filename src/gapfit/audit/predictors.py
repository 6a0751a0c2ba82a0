"""One column, read as a predictor."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.audit.codes import code_question, probable_codes
from gapfit.audit.options import CohortOptions
from gapfit.audit.result import Finding, Question
from gapfit.audit.unusable import examine, examine_predictor, is_constant_with_gaps, padded_numbers
from gapfit.data.column_meanings import names_a_measurement
from gapfit.data.columns import Column
from gapfit.data.labels import is_among
from gapfit.errors import InputError


@dataclass(frozen=True, eq=False)
class Predictor:
    """A column that a model can use."""

    cells: pd.Series
    column: Column
    values: np.ndarray
    """Coded, with doubted codes as gaps."""
    lost_a_zero: bool
    """Whether a single impossible zero was taken as missing."""


Examined = tuple[Predictor | None, list[Finding | Question]]
"""The predictor, unless the column is set aside, and what there is to say about it."""


def read_predictor(whole: pd.Series, rows: np.ndarray, options: CohortOptions, to_impute: bool) -> Examined:
    """Examine the usable `rows` of a column whose declared codes are already blank."""
    name, given = whole.name, whole.iloc[rows] if len(rows) < len(whole) else whole
    kept, confirmed = name in options.keep, options.confirms(name)
    if (numbers := padded_numbers(given)) is not None:
        given = numbers
    codes = probable_codes(given)
    strays = [code for code in codes if code.stray and not (kept or to_impute)]
    gaps = [code.value for code in (strays if confirmed else codes)]
    cells = given.mask(is_among(given, gaps)) if gaps else given
    kept = kept or (to_impute and is_constant_with_gaps(cells))
    try:
        column, finding = examine_predictor(cells, kept)
    except InputError:
        # Fail again with every row in its place, so that the message counts rows as the file does.
        examine(cells.reindex(whole.index), kept)
        raise
    remarks: list[Finding | Question] = [finding] if finding else []
    if column is None:
        return None, remarks
    if numbers is not None:
        lead = f"Column {name!r} has numbers with leading zeros"
        if confirmed or names_a_measurement(name):
            remarks.append(Finding("padded", name, f"{lead}, and was read as a measurement."))
        else:
            advice = "--keep reads it as a measurement; to use it as categories, start each code with a letter."
            remarks.append(Question(name, "padded", f"{lead}, so it may hold codes. {advice}"))
    if strays:
        given = given.mask(is_among(given, [0]))
        message = f"Column {name!r} has a single 0, impossible in a living patient. It was taken as missing."
        remarks.append(Finding("missing_code", name, message))
    if doubted := [code for code in codes if code not in strays]:
        remarks.append(code_question(name, doubted))
    return Predictor(given, column, column.encode(cells), bool(strays)), remarks
