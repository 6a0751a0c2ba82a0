"""What a validation shows, in sentences."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.analysis.wording import with_interval
from gapfit.errors import counted, listing

FEW_EVENTS = 100
"""Under this many events, or patients without one, a validation is imprecise (Collins and others 2016)."""

_CLOSE = 1.25
"""A ratio or slope within this factor of one is close to it."""


@dataclass(frozen=True)
class Verdict:
    headline: str
    discrimination: str
    calibration: str
    cautions: list[str]
    left_out: str
    shift: str
    remedy: str
    favourable: bool

    @property
    def sentences(self) -> list[str]:
        return [self.headline, *self.cautions, self.discrimination, self.calibration, self.left_out, self.shift]

    def __str__(self) -> str:
        return "\n".join(self.sentences)


def judge(performance: pd.DataFrame, seen: str, cautions: list[str], left_out: str, shift: str) -> Verdict:
    """`seen` is a headline that replaces the usual one, if the model has met these patients before."""
    scores: dict[Any, Any] = {row.metric: row for row in performance.itertuples()}
    auroc, ratio, slope = scores["auroc"], scores["oe_ratio"], scores["slope"]
    faults = [
        *_fault(ratio, below="too high", above="too low"),
        *_fault(slope, below="too extreme", above="too timid"),
    ]
    is_sure = all(each.low >= 1 / _CLOSE and each.high <= _CLOSE for each in (ratio, slope))
    if not auroc.low > 0.5:
        headline = "This cohort does not show that the model ranks patients better than chance."
    elif faults:
        headline = f"The model ranks patients better than chance, but its risks are {' and '.join(faults)} here."
    elif is_sure:
        headline = "The model ranks patients better than chance, and its risks are near the observed ones."
    else:
        headline = "The model ranks patients better than chance. This cohort leaves its calibration uncertain."
    calibration = (
        f"Observed over expected events is {_shown(ratio)}, and the calibration slope {_shown(slope)}; 1 is ideal."
    )
    remedy = ""
    if faults and auroc.low > 0.5 and not seen:
        remedy = f"To correct the risks, use --recalibrate {'slope' if _fault(slope, '', '') else 'intercept'}."
    if scores["scaled_brier"].high < 0:
        cautions = [
            "As they stand, the risks are less accurate than giving everyone this cohort's event rate.",
            *cautions,
        ]
    if auroc.high < 0.5:
        cautions = ["The model ranks patients backwards. Check which values are the event, and use --event.", *cautions]
    favourable = bool(auroc.low > 0.5 and not faults and not seen)
    return Verdict(
        seen or headline,
        f"The AUROC is {_shown(auroc, 3)}.",
        calibration,
        cautions,
        left_out,
        shift,
        remedy,
        favourable,
    )


def _fault(score: Any, below: str, above: str) -> list[str]:
    """A departure from one that is beyond chance, and not one that the interval shows to be small."""
    if score.high < 1 and score.low < 1 / _CLOSE:
        return [below]
    return [above] if score.low > 1 and score.high > _CLOSE else []


def _shown(score: Any, decimals: int = 2) -> str:
    return with_interval(score.estimate, score.low, score.high, decimals)


def describe_shift(shift: pd.DataFrame) -> str:
    sentences = [
        f"{subject} training in {counted(len(names), 'predictor')}: {listing(names, 5)}."
        for subject, flag in [("Values differ from", "shifted"), ("Missingness differs from", "gaps_shifted")]
        if (names := shift["column"][shift[flag]].tolist())
    ]
    return " ".join(sentences) or "No predictor differs clearly from training, in its values or its missingness."


def describe_left_out(no_outcome: int, withheld: np.ndarray, cases: np.ndarray) -> str:
    sentences = [f"{counted(no_outcome, 'row')} had no outcome."] * bool(no_outcome)
    if withheld.any():
        sentences.append(
            f"The model withheld the risk of {int(withheld.sum()):,} of {counted(len(withheld), 'row')} "
            f"({withheld.mean():.1%}), holding {counted(int(cases[withheld].sum()), 'event')}. "
            "Every score is of the rest."
        )
    return " ".join(sentences) or "Every row was scored."
