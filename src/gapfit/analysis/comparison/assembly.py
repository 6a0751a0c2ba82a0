"""From a comparison's stored predictions to its tables and its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gapfit.analysis import curves
from gapfit.analysis.comparison.choice import Losses, choose
from gapfit.analysis.comparison.contrasts import contrast_strategies, describe_contrasts
from gapfit.analysis.comparison.performance import corrected_performance
from gapfit.analysis.comparison.ranking import rank_candidates
from gapfit.analysis.comparison.sites import SiteAnalysis, Sites, analyse_sites, with_sites
from gapfit.analysis.comparison.subgroups import SubgroupAnalysis, analyse_subgroups
from gapfit.analysis.comparison.tables import tables_of
from gapfit.analysis.comparison.verdict import Verdict, reach_verdict
from gapfit.analysis.follow_up import weighted_by_risk
from gapfit.audit.grouping import Grouping
from gapfit.data.outcome import Timed
from gapfit.errors import InputError
from gapfit.metrics.censoring import FollowUp
from gapfit.study.held_out import HeldOut


@dataclass(frozen=True, eq=False)
class ComparisonAnalysis:
    """All that a report shows of a comparison. `low` and `high` bound 95% intervals, except in the histogram.

    The performance and the curves are those of the candidate that the verdict names, useful or not.
    """

    verdict: Verdict
    horizon: float | None
    """The time by which the event is predicted; None for a binary outcome."""
    ranking: pd.DataFrame
    """From the lowest Brier score: rank, strategy, learner, brier, scaled_brier, auroc, slope, difference,
    low, high, standing, tied, recommended, then the other metrics.

    `difference` is the row's scaled Brier score less the recommended row's, so above zero is better.
    `standing` is "recommended", "same" (the interval lies within `MARGIN`), "unclear" (it is wider and
    includes zero), "better" or "worse". `tied` marks "same" and "unclear". Exactly one row is
    `recommended`, even when the verdict finds no model useful.
    """
    performance: pd.DataFrame
    """A row for each metric that suits the outcome: metric, estimate, low, high, uncorrected. May hold NaN."""
    contrasts: pd.DataFrame
    """learner, strategy, reference, difference, low, high, p_value, p_holm, standing. May be empty."""
    contrast_sentences: tuple[str, ...]
    calibration_curve: pd.DataFrame
    """predicted, observed. Empty if the risks hardly vary."""
    calibration_bins: pd.DataFrame
    """predicted, observed, low, high, patients."""
    roc: pd.DataFrame
    """false_positive_rate, sensitivity."""
    decision_curve: pd.DataFrame
    """threshold, model, treat_all, treat_none."""
    risk_histogram: pd.DataFrame
    """low, high (the band's edges), with_event, without_event (shares that each sum to one)."""
    weighted_by_risk: bool = False
    """Whether censoring was found to depend on risk, which the weights then allow for."""
    sites: SiteAnalysis | None = None
    """If set, all of the above comes from held-out sites."""
    subgroups: SubgroupAnalysis | None = None

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its attribute."""
        return tables_of(self, self.sites, self.subgroups)


def analyse_comparison(
    held_out: HeldOut, seed: int, sites: Sites | None = None, subgroups: Sequence[Grouping] = ()
) -> ComparisonAnalysis:
    """Rank the candidates, choose one, and estimate how it will perform.

    Nothing is refitted. `seed` drives the bootstrap alone, so it cannot change the ranking or the choice.
    With `sites`, `held_out` is that of the held-out sites.
    """
    _check(held_out)
    losses = Losses(held_out)
    chosen = choose(losses.scaled_brier, held_out.candidates)
    ranking = rank_candidates(held_out, losses, chosen)
    performance = corrected_performance(held_out, losses, chosen, seed)
    contrasts = contrast_strategies(held_out.candidates, losses)
    outcome, risks = held_out.outcome, held_out.risks[chosen].astype(np.float64)
    verdict = reach_verdict(held_out, ranking, performance)
    if by_site := analyse_sites(held_out, sites, ranking, seed) if sites else None:
        verdict = with_sites(verdict, by_site)
    if by_subgroup := analyse_subgroups(held_out, subgroups, chosen, seed) if subgroups else None:
        verdict = replace(verdict, subgroups=by_subgroup.headline)
    return ComparisonAnalysis(
        verdict=verdict,
        sites=by_site,
        subgroups=by_subgroup,
        horizon=outcome.horizon if isinstance(outcome, Timed) else None,
        weighted_by_risk=weighted_by_risk(outcome),
        ranking=ranking.reset_index(drop=True),
        performance=performance,
        contrasts=contrasts,
        contrast_sentences=describe_contrasts(contrasts),
        calibration_curve=curves.calibration_curve(outcome, risks),
        calibration_bins=curves.calibration_bins(outcome, risks, held_out.groups),
        roc=curves.roc(outcome, risks, held_out.folds),
        decision_curve=curves.decision_curve(outcome, risks),
        risk_histogram=curves.risk_histogram(outcome, risks),
    )


def _check(held_out: HeldOut) -> None:
    if not held_out.candidates:
        raise InputError("No candidate finished every fold, so there is nothing to rank. See why they failed.")
    outcome = held_out.outcome
    if isinstance(outcome, Timed) and not (outcome.cases.any() and FollowUp(outcome).reaches_horizon):
        fact = "was followed past" if outcome.cases.any() else "had the event by"
        raise InputError(f"No patient {fact} the horizon {outcome.horizon:.10g}. Choose another horizon.")
    if not (outcome.cases.any() and outcome.controls.any()):
        raise InputError("The outcome has only one class. Compare on patients with and without the event.")
    for candidate, risks in zip(held_out.candidates, held_out.risks, strict=True):
        if not ((risks >= 0) & (risks <= 1)).all():
            raise InputError(
                f"Some risks of {candidate.strategy} with {candidate.learner} are missing or outside 0 to 1. "
                "Leave that candidate out."
            )
