"""What the value labels and declared missing values of SPSS and Stata make of a column."""

import logging
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.cells import settled, spell, tidy
from gapfit.data.gap_marks import MISSING, means_no_answer
from gapfit.data.labels import Labelled, codes_of, label_key
from gapfit.data.stored import Variable

_LABELLED_SHARE = 0.9


def _stands_for_a_gap(code: Any, label: str) -> bool:
    """0 and 1 are mostly real values, as in 1 "unknown primary", so there the label must say nothing else."""
    return means_no_answer(label, alone=code in (0, 1))


def without_gaps(cells: pd.Series, variable: Variable) -> pd.Series:
    """The stored cells, less those that the file declares missing."""
    if variable.gaps:
        positions, distinct = pd.factorize(cells)
        cells = cells.mask(np.array([*(_is_gap(value, variable) for value in distinct), False])[positions])
    cells = settled(cells)
    return cells.astype(np.float32) if variable.single and cells.dtype.kind == "f" else cells


def _is_gap(value: Any, variable: Variable) -> bool:
    alike = isinstance(value, str | int | float | np.number)
    return any(
        alike and isinstance(value, str) == isinstance(low, str) and low <= value <= high for low, high in variable.gaps
    )


def with_labels(name: str, cells: pd.Series, variable: Variable) -> pd.Series:
    """The cells as categories, if the labels name their values. Otherwise they are a measurement.

    A label or two on a measurement are anchors, as in 0 "no pain", or say that it was not made, as in 999 "unknown".
    """
    if not variable.value_labels or cells.dtype.kind == "M":
        return cells
    is_numeric = cells.dtype.kind in "fiu"
    labels = {
        code: tidy(label)
        for code, label in variable.value_labels.items()
        if isinstance(code, str) != is_numeric and not _is_gap(code, variable) and tidy(label) not in ("", spell(code))
    }
    cells = cells.mask(cells.isin(["", *(code for code, label in labels.items() if label in MISSING)]))
    unanswered = [code for code, label in labels.items() if _stands_for_a_gap(code, label)]
    counts = cells.value_counts()
    answers, strays = len(labels) - len(unanswered), counts[~counts.index.isin(list(labels))]
    labelled = len(strays) < answers and strays.sum() <= (1 - _LABELLED_SHARE) * counts.sum()
    # Of two values, often only the 1 has a label.
    is_flag = len(counts) == 2 and len(strays) == 1 and not counts.index.isin(unanswered).any()
    if labelled or is_flag or (answers and not is_numeric):
        labels = {code: label for code, label in labels.items() if label not in MISSING}
        return _categories(cells, labels | {code: spell(code) for code in strays.index}, variable.measure == "ordinal")
    for code in counts.index.intersection(unanswered):
        message = "In column %r, %s is labelled %r, and was read as missing (%d of its cells)."
        logging.getLogger("gapfit").info(message, name, spell(code), labels[code], counts[code])
    return cells.mask(cells.isin(unanswered))


def _categories(cells: pd.Series, labels: dict[Any, str], ordered: bool) -> pd.Series:
    uses, codes, categories = Counter(map(label_key, labels.values())), sorted(labels), []
    for code in codes:
        category = Labelled(labels[code] if uses[label_key(labels[code])] == 1 else f"{labels[code]} ({spell(code)})")
        category.code = code if isinstance(code, str) else int(code) if code % 1 == 0 else float(code)
        categories.append(category)
    # "Unknown" has no place on a scale, whatever its code.
    ordered = ordered and not any(means_no_answer(category) for category in categories)
    kind = pd.CategoricalDtype(pd.Index(categories, dtype=object), ordered)
    return pd.Series(pd.Categorical.from_codes(pd.Index(codes).get_indexer(cells), dtype=kind))


def as_numbers(cells: pd.Series) -> pd.Series:
    """A measurement whose few rows all happened to have labels, as the numbers that it is."""
    if not (codes := codes_of(cells)):
        return cells
    numbers = {label: np.nan if _stands_for_a_gap(code, label) else code for label, code in codes.items()}
    # R's factors are saved so: the codes count the levels, and the labels are the values.
    if pd.to_numeric(pd.Series(list(codes)), errors="coerce").notna().all():
        numbers = {label: float(label) for label in codes}
    return cells.astype(object).map(lambda label: numbers.get(label, label)).infer_objects()
