"""The comparison's answer, in plain sentences."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.analysis.comparison.choice import MARGIN
from gapfit.analysis.follow_up import by_horizon, describe_follow_up, follow_up_cautions, without_event
from gapfit.analysis.scoring import weighted_risk
from gapfit.analysis.wording import name, series, with_interval
from gapfit.data.outcome import Outcome
from gapfit.study.held_out import Candidate, HeldOut

_FEW_PATIENTS = 50
"""With fewer patients than this in the rarer class, the verdict says that its figures are unstable."""


@dataclass(frozen=True)
class Verdict:
    """Which candidate to use, if any, and how sure that is. A sentence that does not apply is empty."""

    strategy: str
    learner: str
    """With `strategy`, the candidate that the rule chose. It is recommended only if `useful`."""
    useful: bool
    """Whether it was shown to beat giving everyone the event rate."""
    best: Candidate
    """The candidate with the lowest Brier score, which may be more complex than the chosen one."""
    ties: tuple[Candidate, ...]
    """The others that are practically the same as the chosen one or cannot be told from it, best first."""
    headline: str
    follow_up: str
    why_simpler: str
    tie_summary: str
    performance_summary: str
    caution: str
    validation: str
    against_mixed: str = ""
    """What cross-validation that mixes the sites would have chosen."""
    sites: str = ""
    subgroups: str = ""

    @property
    def sentences(self) -> tuple[str, ...]:
        """Those that apply, in reading order."""
        choice = (self.headline, self.why_simpler, self.tie_summary, self.against_mixed)
        performance = (self.follow_up, self.performance_summary, self.sites, self.subgroups)
        return tuple(filter(None, (*choice, *performance, self.caution, self.validation)))

    def __str__(self) -> str:
        return "\n\n".join(textwrap.fill(text, 80, break_on_hyphens=False) for text in self.sentences)


def reach_verdict(held_out: HeldOut, ranking: pd.DataFrame, performance: pd.DataFrame) -> Verdict:
    """Word the two tables. `ranking` is indexed by position in `held_out.candidates`."""

    def marked(rows: pd.Series) -> list[Candidate]:
        return [held_out.candidates[index] for index in ranking.index[rows]]

    (chosen,), (best,) = marked(ranking["recommended"]), marked(ranking["rank"] == 1)
    scores = performance.set_index("metric")[["estimate", "low", "high"]]
    # The scaled Brier interval need not clear zero too: that weaker test would miss many real models.
    # A model that predicts only who is censored can lift the weighted AUROC, but not Harrell's C.
    discriminates = bool((scores["low"].filter(["auroc", "harrell_c"]) > 0.5).all())
    useful = discriminates and bool(scores.loc["scaled_brier", "estimate"] > 0)
    same, unclear = (marked(ranking["standing"] == which) for which in ("same", "unclear"))
    return Verdict(
        strategy=chosen.strategy,
        learner=chosen.learner,
        useful=useful,
        best=best,
        ties=tuple(marked(ranking["tied"])),
        headline=_headline(chosen, useful, discriminates, held_out.outcome),
        follow_up=describe_follow_up(held_out),
        why_simpler=_why_simpler(chosen, best, ranking["difference"].iloc[0]) if useful else "",
        tie_summary=_ties(chosen, same, unclear, ranking) if useful else "",
        performance_summary=_performance(chosen, useful, scores, len(ranking)),
        caution=_caution(held_out, chosen, useful, scores),
        validation=_validation(useful),
    )


def blind_to_gaps(strategy: str) -> str:
    """The nearest strategy that does not learn from which values are missing; itself, if it does not."""
    return "+".join(
        "mean" if part in ("native", "mia") else part for part in strategy.split("+") if part != "indicator"
    )


def _headline(chosen: Candidate, useful: bool, discriminates: bool, outcome: Outcome) -> str:
    if useful:
        return f"Use the {chosen.strategy} strategy with the {chosen.learner} learner."
    everyone = f"giving everyone the event rate ({100 * weighted_risk(outcome):.3g}%{by_horizon(outcome)})"
    if discriminates:
        return (
            f"No model is useful as it stands: {name(chosen)} ranks patients better than chance, "
            f"but its risks were no more accurate than {everyone}."
        )
    return f"No model is useful on this evidence: the comparison did not show one that beats {everyone}."


def _validation(useful: bool) -> str:
    internal = "This is internal validation: every figure comes from cross-validation in this cohort."
    if useful:
        return f"{internal} Check the model on patients from another place or time before using it."
    return f"{internal} More patients or other predictors could change the answer."


def _why_simpler(chosen: Candidate, best: Candidate, loss: float) -> str:
    if chosen == best:
        return ""
    # Rounding must not print a loss of zero, or one that reaches the margin.
    amount = "under 0.0001" if loss < 1e-4 else f"only {min(loss, MARGIN - 1e-4):.4f}"
    return (
        f"The lowest Brier score was that of {name(best)}, but {name(chosen)} is simpler and loses "
        f"{amount} of scaled Brier score; a loss under {MARGIN} counts as too small to matter."
    )


def _ties(chosen: Candidate, same: list[Candidate], unclear: list[Candidate], ranking: pd.DataFrame) -> str:
    if len(ranking) == 1:
        return "It was the only candidate."
    sentences = []
    if same:
        sentences.append(f"It is practically the same as {_briefly(same, chosen, ranking)}.")
    if unclear:
        sentences.append(f"These data cannot tell it apart from {_briefly(unclear, chosen, ranking)}.")
    if worse := int((ranking["standing"] == "worse").sum()):
        others = "one other candidate" if worse == 1 else f"{worse} other candidates"
        sentences.append(f"It did better than {others}.")
    return " ".join(sentences if same or unclear else ["It ties with no other candidate.", *sentences])


def _briefly(candidates: list[Candidate], chosen: Candidate, ranking: pd.DataFrame) -> str:
    """Name a few candidates; group more by learner."""
    if len(candidates) <= 3:
        return series(map(name, candidates))
    if len(candidates) == len(ranking) - 1:
        return f"the {len(candidates)} other candidates"
    phrases = []
    for learner in dict.fromkeys(candidate.learner for candidate in candidates):
        strategies = [candidate.strategy for candidate in candidates if candidate.learner == learner]
        own = learner == chosen.learner
        if 2 < len(strategies) == (ranking["learner"] == learner).sum() - own:
            phrases.append(f"every {'other ' * own}strategy with {learner}")
        else:
            which = series(strategies) if len(strategies) <= 3 else f"{len(strategies)} strategies"
            phrases.append(f"{which} with {learner}")
    return f"{len(candidates)} candidates: {'; '.join(phrases)}"


def _performance(chosen: Candidate, useful: bool, scores: pd.DataFrame, candidates: int) -> str:
    figures = [
        f"{label} {with_interval(*scores.loc[metric])}"
        for metric, label in (("auroc", "AUROC"), ("harrell_c", "Harrell's C"), ("scaled_brier", "scaled Brier score"))
        if metric in scores.index
    ]
    if useful:
        estimate, low, high = scores.loc["slope"]
        figures.append(f"calibration slope {with_interval(estimate, low, high, decimals=2)}")
    subject = "Performance" if useful else f"Performance of {name(chosen)}"
    corrected = f", corrected for choosing among {candidates} candidates" if candidates > 1 else ""
    chance = series(["0.5"] * (len(figures) - 1) + ["0"])
    benchmark = "" if useful else f" Giving everyone the event rate scores {chance}."
    return f"{subject}{corrected}, with 95% intervals: {series(figures)}.{benchmark}"


def _caution(held_out: HeldOut, chosen: Candidate, useful: bool, scores: pd.DataFrame) -> str:
    sentences = []
    if useful and blind_to_gaps(chosen.strategy) != chosen.strategy:
        sentences.append("It learns from which values are missing, so it holds only where tests are ordered as here.")
    if useful and not scores.loc["scaled_brier", "low"] > 0:
        sentences.append(
            "It ranks patients better than chance, but the interval for its scaled Brier score includes "
            "zero, so its risks may be no more accurate than the event rate."
        )
    if useful and (scores.loc["slope", "high"] < 1 or scores.loc["slope", "low"] > 1):
        fault = "extreme" if scores.loc["slope", "high"] < 1 else "close to the average"
        sentences.append(f"The calibration slope suggests that its risks are too {fault}.")
    outcome = held_out.outcome
    rarer, did = min(
        (len(np.unique(held_out.groups[outcome.cases])), "had"),
        (len(np.unique(held_out.groups[outcome.controls])), without_event(outcome)),
    )
    of_follow_up = follow_up_cautions(held_out, held_out.candidates.index(chosen), _FEW_PATIENTS)
    if rarer < _FEW_PATIENTS:
        sentences.append(
            f"Only {rarer} patient{'s' * (rarer > 1)} {did} the event{by_horizon(outcome)}, "
            "so the ranking is unstable and the intervals are rough."
        )
    return " ".join(sentences + of_follow_up)
