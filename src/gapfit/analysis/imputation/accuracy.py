"""How well methods restore observed cells that were hidden for the purpose."""

import numpy as np
import pandas as pd

from gapfit.data.schema import Schema
from gapfit.impute.masking import Accuracy, Masking

POOR, GOOD = 0.1, 0.5
_FEWEST_CELLS = 20
UNJUDGED = "too few cells"


def column_accuracy(accuracy: Accuracy, schema: Schema, judged: np.ndarray) -> pd.DataFrame:
    """A row for each `judged` column, the worst first.

    `error` is a number's root mean squared error or a category's share of wrong levels, and `baseline` that of
    the mean or mode. `score` is the share of the baseline's squared error, or wrong levels, that is avoided.
    """
    cells = accuracy.cells
    is_category = schema.layout.levels > 0
    table = pd.DataFrame({"column": schema.names, "kind": np.where(is_category, "category", "number"), "hidden": cells})
    for name, errors in [("error", accuracy.errors), ("baseline", accuracy.baseline)]:
        loss = np.sum([each.loss for each in errors], axis=0) / np.where(cells > 0, cells, np.nan)
        table[name] = np.where(is_category, loss, np.sqrt(loss))
    scores, by_repeat = accuracy.column_scores, pd.DataFrame(accuracy.repeat_column_scores)
    unjudged = (cells < _FEWEST_CELLS) | np.isnan(scores)
    verdict = np.select([unjudged, scores < POOR, scores < GOOD], [UNJUDGED, "poor", "fair"], "good")
    table = table.assign(score=scores, lowest=by_repeat.min(), highest=by_repeat.max(), verdict=verdict)
    return table[judged].sort_values("score", kind="stable", ignore_index=True)


def method_ranking(masking: Masking) -> pd.DataFrame:
    """A row for each method, the best first, with its range over the maskings and how many of them it won."""
    by_repeat = pd.DataFrame({name: own.repeat_scores for name, own in masking.accuracy.items()})
    wins = by_repeat.eq(by_repeat.max(axis=1), axis=0).sum()
    spread = pd.DataFrame({"lowest": by_repeat.min(), "highest": by_repeat.max(), "wins": wins})
    return pd.DataFrame(masking.ranking()).join(spread, on="imputer").rename(columns={"imputer": "method"})
