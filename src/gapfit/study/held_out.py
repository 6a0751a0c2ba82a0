"""Held-out predictions of candidates that shared their folds: what a comparison is analysed from."""

from dataclasses import dataclass, replace

import numpy as np

from gapfit.data.outcome import Outcome, Timed, joined
from gapfit.metrics.censoring import FollowUp
from gapfit.study.sites import SITE_ARM
from gapfit.study.store import Stored


@dataclass(frozen=True)
class Candidate:
    """A strategy and a learner, judged together."""

    strategy: str
    learner: str
    complexity: tuple[int, ...]
    """Sorts the simpler to explain and to deploy first."""


@dataclass(frozen=True)
class HeldOut:
    """Every row's risk from models that never saw it, for the candidates that finished every fold."""

    candidates: list[Candidate]
    risks: np.ndarray
    """Candidates x repeats x rows."""
    folds: np.ndarray
    """Repeats x rows: the fold, from 0, in which each row was held out."""
    outcome: Outcome
    groups: np.ndarray
    """Each row's patient, numbered from 0. No model saw any row of a patient whom it scored."""
    by_site: bool = False
    """Whether each fold is a site, or a set of whole sites. There is then one repeat."""


def gather_held_out(stored: Stored, by_site: bool = False) -> HeldOut:
    """The predictions of a k-fold study of one cohort as it is: from its folds, or from its held-out sites."""
    records = stored.records
    finished = (records["status"] == "ok").groupby([records["strategy"], records["learner"]]).all()
    candidates = [Candidate(*entry) for entry in stored.manifest.candidates if finished[entry[:2]]]
    places = {(candidate.strategy, candidate.learner): place for place, candidate in enumerate(candidates)}
    shape = (1 if by_site else stored.study.splits.repeats, stored.manifest.cohorts[0].overview.rows_read)
    risks, folds = np.empty((len(candidates), *shape)), np.full(shape, -1)
    groups, first_repeat = np.zeros(shape[1], dtype=np.int64), {}
    labels = records[["strategy", "learner", "repeat", "fold"]].to_numpy()
    for index, found in stored.predictions(records[(records["arm"] == SITE_ARM) == by_site]):
        strategy, learner, repeat, fold = labels[index]
        folds[repeat, found.rows], groups[found.rows] = fold, found.groups
        if repeat == 0:
            first_repeat[fold] = found
        if (strategy, learner) in places:
            risks[places[strategy, learner], repeat, found.rows] = found.risk
    used = np.flatnonzero(folds[0] >= 0)
    order = np.concatenate([found.rows for found in first_repeat.values()]).argsort()
    outcome = joined([found.outcome for found in first_repeat.values()]).take(order)
    if by_site and isinstance(outcome, Timed):
        outcome = weighted_within(outcome, folds[0, used])
    return HeldOut(candidates, risks.take(used, axis=2), folds.take(used, axis=1), outcome, groups[used], by_site)


def weighted_within(outcome: Timed, sites: np.ndarray | None) -> Timed:
    """Sites differ in both risk and follow-up, so each that reaches the horizon has censoring weights of its own."""
    if sites is None:
        return outcome
    reach = [FollowUp(outcome.take(sites == site)).reaches_horizon for site in range(sites.max() + 1)]
    # One that falls short has no one to stand in for its censored patients, so it joins the largest that does not.
    host = (np.bincount(sites) * reach).argmax()
    return replace(outcome, weights=FollowUp(outcome).estimated_weights(np.where(np.take(reach, sites), sites, host)))
