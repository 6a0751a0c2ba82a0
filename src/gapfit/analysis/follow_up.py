"""What a verdict has to say about censoring."""

import numpy as np

from gapfit.analysis.scoring import weighted_risk
from gapfit.analysis.wording import series
from gapfit.data.outcome import CENSORED, COMPETING, Outcome, Timed
from gapfit.errors import counted
from gapfit.metrics import auroc, oe_ratio, slope, with_risk_bands
from gapfit.stats.scores import mean_of_defined
from gapfit.study.held_out import HeldOut, weighted_within

_NOTABLE_SHIFT = 0.02
"""A change of AUROC, under other censoring weights, that the reader should hear of."""
_NOTABLE_SHARE = 0.05
"""The same for the observed risk, as a share of itself. The slope is noisier, and needs twice this."""


def by_horizon(outcome: Outcome) -> str:
    """The words to put after "the event"; none for a binary outcome."""
    return f" by time {outcome.horizon:.10g}" if isinstance(outcome, Timed) else ""


def without_event(outcome: Outcome) -> str:
    """What the controls did, before the words "the event". Censored patients are not among them."""
    return "did not have" if (outcome.cases | outcome.controls).all() else "stayed in follow-up without"


def weighted_by_risk(outcome: Outcome) -> bool:
    """Whether the weights let censoring depend on risk."""
    return isinstance(outcome, Timed) and outcome.bands is not None


def describe_follow_up(held_out: HeldOut) -> str:
    """What the risks are of, and how the scores allow for censoring. Empty for a binary outcome."""
    if not isinstance(outcome := held_out.outcome, Timed):
        return ""
    noun = "patient" if len(np.unique(held_out.groups)) == len(outcome) else "row"
    ended = outcome.cause[outcome.time <= outcome.horizon]
    competing, censored = (int((ended == cause).sum()) for cause in (COMPETING, CENSORED))
    overall = f"{100 * weighted_risk(outcome):.3g}%{', allowing for censoring' if censored else ''}"
    sentences = [f"Each risk is that of the event{by_horizon(outcome)}. In the whole cohort it was {overall}."]
    if competing:
        sentences.append(f"A competing event by then ({counted(competing, noun)}) counts as not having the event.")
    if censored:
        sentences.append(
            f"Follow-up ended too soon to tell for {counted(censored, noun)} ({100 * censored / len(outcome):.3g}%), "
            "so the scores weight the others to stand in for them."
        )
        if weighted_by_risk(outcome):
            sentences.append("Who was censored depended on risk, and the weights allow for that.")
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
    sites = held_out.folds[0] if held_out.by_site else None
    return sentences + censoring_cautions(outcome, held_out.risks[chosen], held_out.folds, sites)


def censoring_cautions(
    outcome: Timed, risks: np.ndarray, folds: np.ndarray, sites: np.ndarray | None = None
) -> list[str]:
    """A sentence on the figures that move if Kaplan-Meier's weights give way to ones that depend on these risks.

    `risks` and `folds` are repeats x rows.
    """
    if weighted_by_risk(outcome):
        return []
    found = [
        [
            _figures(each, risk, fold)
            for each in (outcome, weighted_within(with_risk_bands(outcome, risk, sites), sites))
        ]
        for risk, fold in zip(risks, folds, strict=True)
    ]
    areas, observed, ratios, slopes = mean_of_defined(np.array(found)).T
    changes = []
    if np.ptp(observed) >= _NOTABLE_SHARE * observed.max():
        changes.append(f"takes the observed risk from {100 * observed[0]:.3g}% to {100 * observed[1]:.3g}%")
        changes.append(f"takes observed/expected from {ratios[0]:.2f} to {ratios[1]:.2f}")
    if np.ptp(slopes) >= 2 * _NOTABLE_SHARE * max(*np.abs(slopes), 1):
        changes.append(f"takes the calibration slope from {slopes[0]:z.2f} to {slopes[1]:z.2f}")
    if np.ptp(areas) >= _NOTABLE_SHIFT:
        changes.append(f"{'raises' if areas[1] > areas[0] else 'lowers'} the AUROC by {np.ptp(areas):.3f}")
    if not changes:
        return []
    return [
        "The weights assume that who is censored is unrelated to risk. Here it may be related: allowing for that "
        f"{series(changes)}. The Brier score and the curves rest on the same weights."
    ]


def _figures(outcome: Timed, risk: np.ndarray, fold: np.ndarray) -> list[float]:
    return [auroc(outcome, risk, fold), weighted_risk(outcome), oe_ratio(outcome, risk), slope(outcome, risk)]
