"""What a fitted model is, and what it expects of a patient."""

import os
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from gapfit.api.display import Displayed, Shown
from gapfit.api.prediction import open_model
from gapfit.model import RiskModel
from gapfit.model.equation import ModelEquation, equation, has_equation
from gapfit.model.strategy import parse_strategy
from gapfit.report.cohort_figures import missing_by_column
from gapfit.report.page import MOST_ROWS, Drawings


@dataclass(frozen=True, eq=False, repr=False)
class Description(Displayed):
    """What `describe` found."""

    sentences: list[str]
    predictors: pd.DataFrame
    """column, kind, values (the levels, or the training range), and the share that was `missing` in training."""
    equation: ModelEquation | None
    """None unless the learner is a regression."""

    def _shown(self) -> Shown:
        tables = {"Predictors": self.predictors}
        if self.equation:
            caption = "Terms of the equation; its steps are in .equation"
            tables[caption] = self.equation.terms[["equation", "score", "term", "coefficient", "low", "high"]]
        return Shown(self.sentences, tables)

    def _drawings(self) -> Drawings:
        gaps = self.predictors.query("missing > 0").nlargest(MOST_ROWS, "missing").rename(columns={"missing": "share"})
        return {"missing_by_column": partial(missing_by_column, gaps) if len(gaps) else None}

    def __repr__(self) -> str:
        table = self.predictors.to_string(index=False, na_rep="", float_format="{:.1%}".format)
        return "\n".join([*self.sentences, "", table])


def describe(model: RiskModel | str | os.PathLike[str]) -> Description:
    """A fitted model, or the one in a file: its outcome, its methods, its predictors and any equation."""
    model = open_model(model)
    sentences = [
        f"Risk of {model.target_}.",
        f"Strategy: {parse_strategy(model.strategy).summary}",
        f"Learner: {model.ensemble_.members[0].summary}",
        f"It keeps {'the' if model.holds_rows else 'none of the'} training patients' rows.",
    ]
    # A file from before models kept a summary of their training rows has no shares.
    summary, rows = model.summary_, []
    for j, column in enumerate(model.schema_.columns):
        values = ", ".join(map(str, column.levels)) or f"{column.low:.6g} to {column.high:.6g}"
        missing = 1 - summary.tally.counts[summary.bands(j)].sum() / summary.tally.rows if summary else np.nan
        rows.append((column.name, column.kind, values, missing))
    predictors = pd.DataFrame(rows, columns=["column", "kind", "values", "missing"])
    return Description(sentences, predictors, equation(model) if has_equation(model) else None)
