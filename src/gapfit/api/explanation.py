"""What new patients' gaps cost, and what drove their risks."""

import os
from dataclasses import dataclass
from functools import partial
from typing import Any

from gapfit.api.display import Displayed, Shown
from gapfit.api.prediction import open_model
from gapfit.data.frames import as_list
from gapfit.data.reading import read_table
from gapfit.model import RiskModel
from gapfit.model.explanation import Explained, explain_risks
from gapfit.report.page import MOST_ROWS, Drawings
from gapfit.report.validation import draw_ranges


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Explained, Displayed):
    """What `explain` found. `table` is what `predict --explain` prints."""

    target: str

    def _shown(self) -> Shown:
        sentence = (
            f"Risk of {self.target}. Once the missing values are measured, it has a 90% chance of lying between low "
            "and high. Drivers are the model's associations, not causes."
        )
        return Shown([sentence], {"Patients": self.table})

    def _drawings(self) -> Drawings:
        shown = self.table.loc[:, ~self.table.columns.duplicated("last")].head(MOST_ROWS)
        labels = shown.index if shown.columns[0] == "risk" else shown.iloc[:, 0]
        ranges = shown[["risk", "low", "high"]].to_numpy(float)
        return {"ranges": partial(draw_ranges, list(map(str, labels)), ranges, self.threshold) if len(shown) else None}

    def __repr__(self) -> str:
        return repr(self.table)


def explain(model: RiskModel | str | os.PathLike[str], data: Any, *, threshold: float | None = None) -> Explanation:
    """Each patient's risk, its 90% range once their gaps are measured, the tests that narrow it, and its drivers.

    With a `threshold` such as 0.2, also the chance that measuring them would move the risk across it.
    """
    model = open_model(model)
    table = read_table(data, as_list(model.id_columns)) if isinstance(data, str | os.PathLike) else data
    return Explanation(**vars(explain_risks(model, table, threshold)), target=model.target_)
