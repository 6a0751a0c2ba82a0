"""A frugal tree, as a clinician would read it."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gapfit.data.writing import write_atomically
from gapfit.errors import InputError
from gapfit.learn import FrugalTree
from gapfit.model import RiskModel
from gapfit.model.rule import rule_table
from gapfit.model.strategy import parse_strategy
from gapfit.report.canvas import to_svg
from gapfit.report.tree import draw_tree, tree_sentences


@dataclass(frozen=True, eq=False)
class Rule:
    """A frugal tree's questions and risks. The risks are those of its training rows, so they flatter it."""

    target: str
    table: pd.DataFrame
    """A row for each exit."""

    @property
    def sentences(self) -> list[str]:
        return tree_sentences(self.table)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Draw the tree into an SVG file."""
        if Path(path).suffix.lower() != ".svg":
            raise InputError(f"The tree is drawn as SVG, but {str(path)!r} is named otherwise. End the name in .svg.")
        write_atomically(Path(path), self._repr_svg_().encode())

    def _repr_svg_(self) -> str:
        return to_svg(partial(draw_tree, self.table)).decode()

    def __str__(self) -> str:
        return "\n".join([f"The risk of {self.target}:", *(f"  {sentence}" for sentence in self.sentences)])


def rule(model: RiskModel) -> Rule:
    """The frugal tree of a fitted model: print it for sentences, or `save` it as a drawing."""
    check_is_fitted(model)
    members = model.ensemble_.members
    if not isinstance(members[0], FrugalTree):
        raise InputError("This model's learner is no frugal tree, so it has no rule. Fit the learner 'frugal-tree'.")
    if len(members) > 1:
        raise InputError(
            f"This model averages {len(members)} frugal trees, so no one rule gives its risks. "
            "For a rule, use a strategy that trains one model, such as 'native', 'median' or 'mice+single'."
        )
    return Rule(model.target_, rule_table(model.ensemble_, model.schema_, parse_strategy(model.strategy)))
