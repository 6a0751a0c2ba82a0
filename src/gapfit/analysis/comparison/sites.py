"""What holding out each site shows, and what cross-validation that mixes the sites would have hidden."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from gapfit.analysis.comparison.choice import MARGIN, Losses, choose
from gapfit.analysis.comparison.groups import Group, describe_worst, groups_of, miscalibration, score_groups
from gapfit.analysis.comparison.ranking import rank_candidates
from gapfit.analysis.comparison.verdict import Verdict, blind_to_gaps
from gapfit.analysis.wording import name, series
from gapfit.audit.grouping import BySite, Grouping
from gapfit.stats.between_sites import prediction_interval
from gapfit.study.held_out import Candidate, HeldOut

_SCORES = ("brier", "auroc", "oe_ratio", "slope")
_MOST_LEAKS = 2
FEW_SITES = 10
_NOTABLE_DROP, _NOTABLE_EXCESS = 4, 0.05
"""In ranks, and in the logarithm of observed/expected."""


@dataclass(frozen=True, eq=False)
class Sites:
    """What a comparison on held-out sites is analysed with, besides those sites' predictions."""

    grouping: Grouping
    audit: BySite
    mixed: HeldOut
    """The predictions of ordinary cross-validation."""


@dataclass(frozen=True, eq=False)
class SiteAnalysis:
    """Each site is scored by models that never saw it."""

    sites: pd.DataFrame
    """The chosen candidate at each site, with the columns of `score_groups`."""
    site_candidates: pd.DataFrame
    """strategy, learner, site, brier, auroc, oe_ratio, slope: every candidate at every site."""
    new_site: pd.DataFrame
    """metric, sites (how many could be judged), low, high: a 95% prediction interval. NaN under three sites."""
    mixed_ranking: pd.DataFrame
    """The ranking by ordinary cross-validation. `recommended` marks what that would have chosen."""
    site_ranking: pd.DataFrame
    """Both rankings side by side, with each candidate's lowest and highest O/E at the sites that can be judged."""
    splits: int
    """Fewer than the sites, if they were held out in sets."""
    worst: str
    outlook: str
    against_mixed: str
    learning_from_gaps: str
    """What indicators, `native` and `mia` do to calibration, against the same learner without them. May be empty."""
    warnings: str


def analyse_sites(held_out: HeldOut, sites: Sites, ranking: pd.DataFrame, seed: int) -> SiteAnalysis:
    """`ranking` is that of `held_out`, indexed by position in its candidates."""
    chosen = int(ranking["recommended"].idxmax())
    groups = groups_of(held_out, sites.grouping, seed)
    table = score_groups([groups], chosen)
    losses = Losses(sites.mixed)
    favourite = choose(losses.scaled_brier, held_out.candidates)
    mixed_ranking = rank_candidates(sites.mixed, losses, favourite)
    new_site, candidates = _new_site(table), _every_candidate(held_out.candidates, groups)
    ratios = pd.DataFrame(candidates["oe_ratio"].to_numpy().reshape(len(ranking), -1), columns=table["group"])
    ratios = ratios.loc[:, table["oe_ratio_low"].notna().to_numpy()]
    both = ranking[["strategy", "learner", "recommended", "rank", "scaled_brier"]].assign(
        mixed_rank=mixed_ranking["rank"],
        mixed_scaled_brier=mixed_ranking["scaled_brier"],
        lowest_oe_ratio=ratios.min(axis=1),
        highest_oe_ratio=ratios.max(axis=1),
    )
    return SiteAnalysis(
        sites=table,
        site_candidates=candidates,
        new_site=new_site,
        mixed_ranking=mixed_ranking.reset_index(drop=True),
        site_ranking=both.reset_index(drop=True),
        splits=int(held_out.folds.max()) + 1,
        worst=describe_worst(table, "site", lambda row: f"site {row['group']!r}"),
        outlook=_outlook(table, new_site),
        learning_from_gaps=_learning_from_gaps(held_out.candidates, ratios),
        against_mixed=_against_mixed(both, ratios, favourite, chosen),
        warnings=_warnings(sites.audit),
    )


def with_sites(verdict: Verdict, analysis: SiteAnalysis) -> Verdict:
    """The verdict, saying that it rests on held-out sites and what they showed."""
    count = len(analysis.sites)
    few = ", but so few sites show only large differences" * (count < FEW_SITES and bool(verdict.ties))
    is_best = (verdict.best.strategy, verdict.best.learner) == (verdict.strategy, verdict.learner)
    why = "gave the most accurate risks" if is_best else "was the simplest of the most accurate"
    chosen = f"Over {count} held-out sites it {why}{few}. " * (len(analysis.site_ranking) > 1)
    validation = (
        f"The figures hold for these {count} sites, each scored by models that never saw it. {analysis.outlook}"
    )
    return replace(
        verdict,
        tie_summary=verdict.tie_summary and chosen + verdict.tie_summary,
        against_mixed=analysis.against_mixed,
        sites=analysis.worst,
        caution=f"{verdict.caution} {analysis.warnings}".strip(),
        validation=validation + " Check the model at any new site before using it there." * verdict.useful,
    )


def _every_candidate(candidates: list[Candidate], groups: list[Group]) -> pd.DataFrame:
    rows = [
        (candidate.strategy, candidate.learner, group.label, *(group.score(metric, index) for metric in _SCORES))
        for index, candidate in enumerate(candidates)
        for group in groups
    ]
    return pd.DataFrame(rows, columns=["strategy", "learner", "site", *_SCORES])


def _new_site(table: pd.DataFrame) -> pd.DataFrame:
    """From the spread of the sites' own estimates, so it includes the sampling error of a site of their size."""
    areas, calibrated = table.loc[table["auroc_low"].notna(), "auroc"], table[table["oe_ratio_low"].notna()]
    # Half an event keeps a site with none on the scale of logarithms.
    ratios = np.maximum(calibrated["oe_ratio"], 0.5 / (calibrated["patients"] * calibrated["expected"]))
    rows = [
        ("auroc", len(areas), *expit(prediction_interval(logit(areas.to_numpy())))),
        ("oe_ratio", len(ratios), *np.exp(prediction_interval(np.log(np.asarray(ratios))))),
    ]
    return pd.DataFrame(rows, columns=["metric", "sites", "low", "high"])


def _outlook(table: pd.DataFrame, new_site: pd.DataFrame) -> str:
    """What the sites showed, then what that says of another. From three or four it is often nothing."""
    labels = {"auroc": "AUROC", "oe_ratio": "observed/expected"}
    known = new_site.dropna().to_dict("records")
    if not known:
        return "Too few sites can be judged to tell how much performance varies between them."
    seen = {labels[row["metric"]]: table.loc[table[f"{row['metric']}_low"].notna(), row["metric"]] for row in known}
    spans = series(f"{label} from {each.min():.2f} to {each.max():.2f}" for label, each in seen.items())
    ranges = series(f"{labels[row['metric']]} {row['low']:.2f} to {row['high']:.2f}" for row in known)
    outlook = f"Another site could show {ranges} (95% prediction interval{'s' * (len(known) > 1)})."
    if known[0]["metric"] == "auroc" and known[0]["low"] < 0.5 and known[0]["sites"] < FEW_SITES:
        outlook = "They are too few to predict how it would do at another."
    return f"The sites that can be judged range in {spans}. {outlook}"


def _learning_from_gaps(candidates: list[Candidate], ratios: pd.DataFrame) -> str:
    """Where it most harms and most helps a site's calibration. `ratios` is candidates x sites."""
    places = {(each.strategy, each.learner): place for place, each in enumerate(candidates)}
    found = []
    for place, candidate in enumerate(candidates):
        blind = blind_to_gaps(candidate.strategy)
        if (reference := places.get((blind, candidate.learner), place)) == place:
            continue
        own, plain = ratios.iloc[place], ratios.iloc[reference]
        for site, excess in (miscalibration(own) - miscalibration(plain)).dropna().items():
            figures = (
                f"{name(candidate)} gives observed/expected {own[site]:.2f}, where {blind} gives {plain[site]:.2f}"
            )
            found.append((excess, f"site {site!r}: {figures}"))
    if not found:
        return ""
    (least, helped), (most, harmed) = min(found), max(found)
    harm = f"harmed calibration most in {harmed}" if most > _NOTABLE_EXCESS else "did little harm to calibration here"
    return f"Learning from gaps {harm}." + f" It helped most in {helped}." * bool(least < -_NOTABLE_EXCESS)


def _against_mixed(both: pd.DataFrame, ratios: pd.DataFrame, favourite: int, chosen: int) -> str:
    """What mixing the sites would choose or, failing a difference, whom it flatters. `ratios` is candidates x sites."""

    def names(index: int) -> str:
        return f"{both['strategy'][index]} with {both['learner'][index]}"

    def falls(index: int) -> str:
        text = f"falls from rank {both['mixed_rank'][index]} to {both['rank'][index]} on held-out sites"
        if both["rank"][index] <= both["mixed_rank"][index]:
            text = f"ranks {both['rank'][index]} on held-out sites"
        theirs, ours = ratios.iloc[index], ratios.iloc[chosen]
        if not ((excess := miscalibration(theirs) - miscalibration(ours)) > _NOTABLE_EXCESS).any():
            return text
        site = excess.idxmax()
        return (
            f"{text}, with observed/expected {theirs[site]:.2f} in site {site!r} (the chosen one has {ours[site]:.2f})"
        )

    mixed = f"a scaled Brier score of {both['mixed_scaled_brier'][favourite]:z.3f}"
    if favourite != chosen:
        return f"Mixing the sites would choose {names(favourite)}, at {mixed}. That {falls(favourite)}."
    text, drop = f"Mixing the sites makes the same choice, but promises {mixed}.", both["rank"] - both["mixed_rank"]
    if both["mixed_scaled_brier"][chosen] - both["scaled_brier"][chosen] < MARGIN:
        text = f"Mixing the sites makes the same choice, at {mixed}."
    if drop.max() < _NOTABLE_DROP:
        return text
    flattered = int(drop.idxmax())
    return f"{text} It flatters {names(flattered)}, which {falls(flattered)}."


def _warnings(audit: BySite) -> str:
    leaks = audit.leaks["message"].tolist()
    more = [f"The section on sites lists {len(leaks) - _MOST_LEAKS} more such signs."] * (len(leaks) > _MOST_LEAKS)
    return " ".join([*[audit.gaps_sentence] * audit.gaps_tell_site, *leaks[:_MOST_LEAKS], *more])
