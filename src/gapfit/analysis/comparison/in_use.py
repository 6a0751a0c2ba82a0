"""What the chosen model loses when values go unmeasured, and which predictors it leans on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.analysis.comparison.choice import MARGIN
from gapfit.analysis.wording import series, with_interval
from gapfit.data.outcome import Outcome
from gapfit.metrics import null_brier, observed_risk
from gapfit.stats.paired import corrected_t
from gapfit.stats.scores import mean_of_defined

_LEADING = 3
"""A predictor is among the leaders of a fold if it ranks this high there."""


@dataclass(frozen=True, eq=False)
class InUse:
    """`loss` is in scaled Brier score against the same model on the same rows, with a 95% interval over folds."""

    unmeasured: pd.DataFrame
    """column, loss, low, high, auroc_loss, risk_ratio (of mean risks, after to before); the costliest first."""
    heavier_missingness: pd.DataFrame
    """hidden (the share of observed values), missing (of all cells, after that), and the same losses."""
    importance: pd.DataFrame
    """column, loss (when shuffled), low, high, best_rank, worst_rank, folds_leading, folds; the greatest first."""
    unmeasured_summary: str
    heavier_summary: str
    importance_summary: str


def analyse_stress(stress: pd.DataFrame, outcome: Outcome, folds: int) -> InUse:
    """From each fold's scores under each change, as `study.stress` gives them for some or all of the `folds`."""
    given, null = stress[stress["change"] == "none"].set_index("fold"), null_brier(observed_risk(outcome))
    rows = given["rows"].to_numpy(float)

    def by_fold(change: str, score: str) -> pd.DataFrame:
        """Folds down, changes across. Nothing changes for a fold whose model lacks the column."""
        own = stress[stress["change"] == change]
        table = own.pivot(index="fold", columns="what", values=score).reindex(given.index)
        return table[own["what"].unique()].apply(lambda scores: scores.fillna(given[score]))

    def brier_losses(change: str) -> pd.DataFrame:
        return by_fold(change, "brier").sub(given["brier"], axis=0) / null

    def summarise(change: str, label: str) -> pd.DataFrame:
        losses = brier_losses(change)
        table = pd.DataFrame([corrected_t(each, rows, round(folds * rows.mean()))[:3] for each in losses.to_numpy().T])
        table = table.set_axis(["loss", "low", "high"], axis=1)
        table.insert(0, label, losses.columns.to_numpy(object))
        table["auroc_loss"] = mean_of_defined(by_fold(change, "auroc").rsub(given["auroc"], axis=0).to_numpy())
        table["risk_ratio"] = rows @ by_fold(change, "expected").to_numpy() / (rows @ given["expected"].to_numpy())
        return table

    unmeasured = summarise("unmeasured", "column").sort_values("loss", ascending=False, ignore_index=True)
    heavier = summarise("heavier", "hidden").astype({"hidden": float})
    heavier.insert(1, "missing", rows @ by_fold("heavier", "missing").to_numpy() / rows.sum())
    ranks = brier_losses("shuffled").rank(axis=1, ascending=False, method="max").to_numpy(int)
    importance = (
        summarise("shuffled", "column")
        .drop(columns="risk_ratio")
        .assign(best_rank=ranks.min(axis=0), worst_rank=ranks.max(axis=0))
        .assign(folds_leading=(ranks <= _LEADING).sum(axis=0), folds=len(ranks))
        .sort_values("loss", ascending=False, ignore_index=True)
    )
    return InUse(unmeasured, heavier, importance, _costliest(unmeasured), _heaviest(heavier), _leaders(importance))


def _cost(row: Any) -> str:
    area = "" if np.isnan(row["auroc_loss"]) else f" and {row['auroc_loss']:z.3f} of AUROC"
    return f"{with_interval(row['loss'], row['low'], row['high'])} of scaled Brier score{area}"


def _costliest(table: pd.DataFrame) -> str:
    row, spare = table.iloc[0], int((table["high"] < MARGIN).sum())
    text = f"If one predictor stopped being measured, {row['column']} would cost most: {_cost(row)}."
    return text + f" For {spare} of the {len(table)}, the cost is surely under {MARGIN}." * bool(spare)


def _heaviest(table: pd.DataFrame) -> str:
    row = table.iloc[len(table) // 2]
    return f"Losing {row['hidden']:.0%} of the observed values at random would cost {_cost(row)}."


def _leaders(table: pd.DataFrame) -> str:
    leaders = table[:_LEADING][lambda rows: rows["loss"] > 0]
    if leaders.empty:
        return "No predictor's values were of use to the model on held-out rows."
    text = f"The model leans most on {series(leaders['column'])}."
    if len(table) <= _LEADING:
        return text
    steady = leaders.loc[leaders["folds_leading"] == leaders["folds"], "column"].tolist()
    if not steady:
        return f"{text} That is unstable: none of them is among the first three in every fold."
    return f"{text} Among the first three in every fold: {series(steady)}."
