"""What a verdict has to say about censoring."""

import numpy as np

from gapfit.analysis.scoring import mean_of_defined
from gapfit.data.outcome import CENSORED, COMPETING, EVENT, Outcome, Timed
from gapfit.errors import counted
from gapfit.metrics import auroc, cox_weights, observed_risk
from gapfit.study.held_out import HeldOut

_NOTABLE_SHIFT = 0.02
"""A change of AUROC, under other censoring weights, that the reader should hear of."""


def by_horizon(outcome: Outcome) -> str:
    """The words to put after "the event"; none for a binary outcome."""
    return f" by time {outcome.horizon:.10g}" if isinstance(outcome, Timed) else ""


def describe_follow_up(held_out: HeldOut) -> str:
    """What the risks are of, and how the scores allow for censoring. Empty for a binary outcome."""
    if not isinstance(outcome := held_out.outcome, Timed):
        return ""
    noun = "patient" if len(np.unique(held_out.groups)) == len(outcome) else "row"
    ended = outcome.cause[outcome.time <= outcome.horizon]
    competing, censored = (int((ended == cause).sum()) for cause in (COMPETING, CENSORED))
    overall = f"{100 * observed_risk(outcome):.3g}%{', allowing for censoring' if censored else ''}"
    sentences = [f"Each risk is that of the event{by_horizon(outcome)}. In the whole cohort it was {overall}."]
    if competing:
        sentences.append(f"A competing event by then ({counted(competing, noun)}) counts as not having the event.")
    if censored:
        sentences.append(
            f"Follow-up ended too soon to tell for {counted(censored, noun)} ({100 * censored / len(outcome):.3g}%), "
            "so the scores weight the others to stand in for them."
        )
    else:
        sentences.append("No one was censored by then, so the scores need no weighting.")
    return " ".join(sentences)


def follow_up_cautions(held_out: HeldOut, chosen: int, few: int) -> list[str]:
    """Sentences on weights that rest on under `few` patients, or on an assumption that the data question."""
    if not isinstance(outcome := held_out.outcome, Timed) or (outcome.cases | outcome.controls).all():
        return []
    sentences = []
    if (followed := len(np.unique(held_out.groups[outcome.time > outcome.horizon]))) < few:
        sentences.append(
            f"Only {counted(followed, 'patient')} stayed in follow-up past the horizon, and the scores lean heavily "
            "on so few. An earlier horizon would give firmer figures."
        )
    if abs(shift := _auroc_shift(outcome, held_out.risks[chosen], held_out.folds)) >= _NOTABLE_SHIFT:
        sentences.append(
            "The weights assume that who is censored is unrelated to risk. Here it may be related: allowing for that "
            f"{'raises' if shift > 0 else 'lowers'} the AUROC by {abs(shift):.3f}."
        )
    return sentences


def _auroc_shift(outcome: Timed, risks: np.ndarray, folds: np.ndarray) -> float:
    """What the AUROC gains when censoring before the horizon is modelled on the rank of the predicted risk."""
    early = Timed(outcome.time, np.where(outcome.time > outcome.horizon, EVENT, outcome.cause), outcome.horizon)
    shifts = []
    for risk, fold in zip(risks, folds, strict=True):
        weights = cox_weights(early, np.sort(risk).searchsorted(risk)[:, None], ridge=1.0)
        weighted = Timed(outcome.time, outcome.cause, outcome.horizon, weights)
        shifts.append(auroc(weighted, risk, fold) - auroc(outcome, risk, fold))
    return float(mean_of_defined(np.array(shifts)))
