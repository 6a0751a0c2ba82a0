"""From each cause's hazard ratio to the absolute risk at the horizon."""

from dataclasses import dataclass

import numpy as np

from gapfit.data.outcome import CENSORED, COMPETING, EVENT, Timed
from gapfit.kernels.cox_fit import RiskSets, Ties
from gapfit.learn.log_odds import clipped_log_odds
from gapfit.storable import Storable

CAUSES = (EVENT, COMPETING)

_MOST_STEPS = 20
_FEWEST_IN_STEP = 10
_CERTAIN = 300.0
"""A log hazard beyond which nothing changes, and short of overflow."""


@dataclass(frozen=True)
class Incidence(Storable):
    """The baseline hazards of the event and of its competitors, in successive steps up to the horizon.

    No time is kept, and a step pools many events. Within one, the causes share its failures as they share its
    hazard, so risks stay true however coarsely time was recorded.
    """

    log_hazards: np.ndarray
    """Steps x `CAUSES`."""
    product_limit: bool = False
    """Whether each event time is a step, and its hazards are read as probabilities, as R's riskRegression does."""

    @classmethod
    def learn(cls, scores: list[np.ndarray], outcome: Timed, ties: Ties, product_limit: bool = False) -> "Incidence":
        """`scores` are the training rows' log hazard ratios for each of `CAUSES`."""
        failed = np.sort(outcome.time[(outcome.cause != CENSORED) & (outcome.time <= outcome.horizon)])
        if not competes_by_horizon(outcome):
            ends, product_limit = failed[-1:], False
        else:
            ends = np.unique(failed) if product_limit else _step_ends(failed)
        log_hazards = np.full((len(ends), len(CAUSES)), -np.inf)
        for column, cause, score in zip(log_hazards.T, CAUSES, scores, strict=True):
            if not (outcome.cause == cause).any():
                continue
            times, log_jumps = _log_jumps(score, outcome, cause, ties, together=not product_limit)
            step = np.searchsorted(ends, times)
            np.logaddexp.at(column, step[step < len(ends)], log_jumps[step < len(ends)])
        return cls(log_hazards, product_limit)

    def risk(self, scores: list[np.ndarray]) -> np.ndarray:
        """The cumulative incidence of the event, for rows with these log hazard ratios."""
        risk, free = np.zeros(len(scores[0])), np.ones(len(scores[0]))
        for step in self.log_hazards:
            own, other = (np.exp(np.minimum(base + score, _CERTAIN)) for base, score in zip(step, scores, strict=True))
            total = np.maximum(own + other, np.finfo(float).tiny)
            failing = free * (np.minimum(total, 1) if self.product_limit else -np.expm1(-total))
            risk += failing * (own / total)
            free -= failing
        return np.minimum(risk, 1)

    def log_odds(self, scores: list[np.ndarray]) -> np.ndarray:
        """Of `risk`, kept finite."""
        return clipped_log_odds(self.risk(scores))


def competes_by_horizon(outcome: Timed) -> bool:
    """Later competing events only end follow-up, so they need no model."""
    return bool((outcome.time[outcome.cause == COMPETING] <= outcome.horizon).any())


def _log_jumps(
    score: np.ndarray, outcome: Timed, cause: int, ties: Ties, together: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The times of one cause, and the log of its baseline hazard at each.

    With `together`, tied failures of either cause leave the risk set by degrees. Were the other cause's to stay
    to the end of the tie, coarse times would understate both hazards.
    """
    leaving = outcome.cause != CENSORED if together else outcome.cause == cause
    risk_sets = RiskSets.of(outcome.time, leaving, ties)
    tie = np.searchsorted(risk_sets.times, outcome.time[leaving])
    share = np.bincount(tie, outcome.cause[leaving] == cause) / np.bincount(tie)
    return risk_sets.times[share > 0], risk_sets.log_jumps(score[risk_sets.order])[share > 0] + np.log(share[share > 0])


def _step_ends(failed: np.ndarray) -> np.ndarray:
    """The last time in each step, from the ascending times of all failures. Tied ones stay together."""
    size, ends, done = max(_FEWEST_IN_STEP, -(-len(failed) // _MOST_STEPS)), [], 0
    while done + size <= len(failed):
        done = int(np.searchsorted(failed, failed[done + size - 1], "right"))
        ends.append(failed[done - 1])
    return np.array([*ends[:-1], failed[-1]])
