"""What the missing-data strategy contributes when the learner is held fixed."""

import pandas as pd

from gapfit.analysis.comparison.choice import MARGIN, Losses, standing
from gapfit.analysis.wording import series, with_interval
from gapfit.stats.paired import holm
from gapfit.study.held_out import Candidate

_BASELINE, _ENSEMBLE = "mean", "mean+bagged"
_MULTIPLE_IMPUTERS = ("mice", "pmm", "mice-forest", "hotdeck", "gower")
_NUMBERS = ["difference", "low", "high", "p_value"]


def contrast_strategies(candidates: list[Candidate], losses: Losses) -> pd.DataFrame:
    """For each learner, every strategy against `mean`, and every multiple imputer against `mean+bagged`.

    A multiple imputer trains several learners and pools them, which helps even where nothing is missing.
    `mean+bagged` is an ensemble too, so only a gain over it is owed to the imputations.
    """
    position = {(candidate.strategy, candidate.learner): i for i, candidate in enumerate(candidates)}
    rows = []
    for reference in (_BASELINE, _ENSEMBLE):
        for (strategy, learner), index in position.items():
            asked = strategy != _BASELINE if reference == _BASELINE else strategy in _MULTIPLE_IMPUTERS
            if asked and (reference, learner) in position:
                gain = losses.gain(index, position[reference, learner])
                rows.append((learner, strategy, reference, *gain, standing(gain)))
    table = pd.DataFrame(rows, columns=["learner", "strategy", "reference", *_NUMBERS, "standing"])
    table = table.astype(dict.fromkeys(_NUMBERS, float))
    table.insert(table.shape[1] - 1, "p_holm", holm(table["p_value"].to_numpy()))
    # Among a dozen intervals, one often excludes zero by chance.
    table.loc[table["standing"].isin(["better", "worse"]) & (table["p_holm"] >= 0.05), "standing"] = "unclear"
    return table


def describe_contrasts(contrasts: pd.DataFrame) -> tuple[str, ...]:
    """Sentences that claim a difference only where it survives the number of contrasts made."""
    sentences = []
    if len(rows := contrasts[contrasts["reference"] == _BASELINE]):
        sentences += _describe(rows, "No strategy was shown to beat mean imputation with the same learner.")
    if len(rows := contrasts[contrasts["reference"] == _ENSEMBLE]):
        no_gain = f"Multiple imputation was not shown to add anything to mere ensembling ({_ENSEMBLE})."
        sentences += _describe(rows, no_gain, ", so the gain is more than ensembling")
    if len(contrasts) > 1:
        sentences.append(
            "Differences are in scaled Brier score, with 95% intervals that hold one at a time. "
            f"A strategy is called better or worse only after allowing for all {len(contrasts)} contrasts."
        )
    return tuple(sentences)


def _describe(rows: pd.DataFrame, no_gain: str, meaning_of_gain: str = "") -> list[str]:
    reference = rows["reference"].iloc[0]
    better, worse = (rows[rows["standing"] == which] for which in ("better", "worse"))
    sentences = [f"Better than {reference}{meaning_of_gain}: {_listed(better)}." if len(better) else no_gain]
    if len(worse):
        sentences.append(f"Worse than {reference}: {_listed(worse)}.")
    if better.empty:
        most = rows["high"].max()
        sentences.append(
            f"The intervals leave no room for a gain of {MARGIN} or more in scaled Brier score."
            if most < MARGIN
            else f"The intervals leave room for a gain of up to {most:.3f} in scaled Brier score."
        )
    return sentences


def _listed(rows: pd.DataFrame) -> str:
    return series(
        f"{row.strategy} with {row.learner} by {with_interval(*_unsigned(row.difference, row.low, row.high))}"
        for row in rows.itertuples()
    )


def _unsigned(difference: float, low: float, high: float) -> tuple[float, float, float]:
    return (difference, low, high) if difference > 0 else (-difference, -high, -low)
