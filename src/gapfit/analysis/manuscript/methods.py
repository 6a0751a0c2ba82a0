"""The methods paragraph, by topic. Each sentence is written only if the study did what it says."""

from gapfit.analysis.comparison.choice import MARGIN
from gapfit.analysis.manuscript.facts import Facts
from gapfit.analysis.manuscript.size import HELD_OUT
from gapfit.analysis.wording import series
from gapfit.impute import IMPUTERS
from gapfit.stats import sample_size as riley

_MOST_NAMED = 30
_REASONS = {
    "dropped": "by the analyst's choice",
    "site": "the site",
    "identifier": "an identifier",
    "free_text": "free text",
    "many_levels": "too many categories",
    "date": "dates",
    "constant": "constant",
    "empty": "empty",
}
_CALIBRATIONS = {"platt": "logistic (Platt) scaling", "isotonic": "isotonic regression"}


def named(names: list[object]) -> str:
    more = [f"{len(names) - _MOST_NAMED:,} others"] * (len(names) > _MOST_NAMED)
    return series([*names[:_MOST_NAMED], *more])


def outcome(facts: Facts) -> list[str]:
    sentence = f"The outcome was [name the event] ({facts.event}){facts.within}"
    if facts.overview.competing:
        sentence += ", and other events that ended follow-up were treated as competing risks"
    return [sentence + "."]


def predictors(facts: Facts) -> list[str]:
    names = facts.overview.predictors["column"].tolist()
    were = "The candidate predictor was" if len(names) == 1 else f"The {len(names):,} candidate predictors were"
    return [f"{were} {named(names)}."]


def preparation(facts: Facts) -> list[str]:
    overview, cohort = facts.overview, facts.study.cohorts[0]
    sentences = [
        "Before any fitting, the data were screened for repeated patients, for codes that stand for a missing value, "
        "and for columns that reveal the outcome."
    ]
    if any(finding.kind == "duplicates" for finding in overview.findings):
        sentences.append("Records that were copies or near copies of one another were attributed to one patient.")
    left_out = {
        reason: [finding.column for finding in overview.findings if finding.kind == kind]
        for kind, reason in _REASONS.items()
    }
    if reasons := [f"{named(columns)} ({reason})" for reason, columns in left_out.items() if columns]:
        sentences.append(f"We excluded {_listed(reasons)} from the predictors.")
    codes = {name: series(values, "or") for name, values in cohort.missing.items() if values}
    if codes:
        sentences.append(
            f"Values of {series(f'{code} in {name}' for name, code in codes.items())} were set to missing."
        )
    asked = {str(name).casefold() for name in codes}
    found = [each.column for each in overview.findings if each.kind == "missing_code"]
    if unasked := [name for name in dict.fromkeys(found) if str(name).casefold() not in asked]:
        sentences.append(f"The screen set an impossible value in {named(list(unasked))} to missing.")
    if kept := list(dict.fromkeys(each.column for each in overview.findings if each.kind == "kept")):
        sentences.append(f"The screen questioned {named(list(kept))}, which the analyst kept [give the reason].")
    return sentences


def sample_size(facts: Facts) -> list[str]:
    if facts.size is None:
        return []
    held_out = "the Cox-Snell R² of the cross-validated predictions and, separately, " * (HELD_OUT in facts.size.needed)
    return [
        "The sample size was assessed after the analysis by the criteria of Riley et al. (2019): expected shrinkage "
        f"of at least {riley.SHRINKAGE}, optimism in Nagelkerke's R² of at most {riley.OPTIMISM}, and an overall risk "
        f"estimated within {riley.RISK_MARGIN}, assuming {held_out}a Cox-Snell R² of "
        f"{riley.CONVENTIONAL_SHARE:.0%} of its maximum."
    ]


def missing_data(facts: Facts) -> list[str]:
    described = [facts.described_strategy(name) for name in facts.strategies]
    several = f"We compared {len(described)} strategies for missing predictor values:"
    sentences = [f"{several if described[1:] else 'Missing predictor values were handled by'} {_listed(described)}."]
    if set(facts.strategies) - {"native", "mia"}:
        sentences.append(
            "Imputation did not use outcome values, and was fitted on the training data and then applied to each "
            "held-out patient as it would be in practice."
        )
    bases = {name.partition("+")[0] for name in facts.strategies}
    if any(IMPUTERS[base].uses_ranking for base in bases & IMPUTERS.keys()):
        sentences.append("The hot deck sorted on the predictors that best predicted the outcome in the training data.")
    return sentences


def models(facts: Facts) -> list[str]:
    study, count = facts.study, len(facts.manifest.candidates)
    (arm,) = study.enabled_arms.values()
    described = _listed([facts.described_learner(name) for name in facts.learners])
    lead = "The learners were" if facts.learners[1:] else "The learner was"
    sentences = [f"{lead} {described}."]
    if facts.overview.competing and {"cox", "cox-stepwise"} & set(facts.learners):
        sentences.append("Cox models were cause-specific, and combined into the cumulative incidence.")
    if count > 1:
        every = count == len(facts.strategies) * len(facts.learners)
        sentences.append(f"Each {'' if every else 'compatible '}pair of a strategy and a learner was a candidate.")
    limits = study.screen.missing_limit, study.screen.category_missing_limit
    if limits[0] < 1:
        sentences.append(f"Predictors missing in over {limits[0]:.0%} of the training data were left out.")
    if limits[1] is not None:
        sentences.append(f"For categorical predictors, the limit on missing values was {limits[1]:.0%}.")
    if study.select.features:
        sentences.append(
            f"The {study.select.features[0]} most important predictors (by {study.select.by}) were selected within "
            "each training set."
        )
    if arm.repair.tune[0]:
        sentences.append(
            f"Hyperparameters were tuned for the {arm.repair.tune_by} metric by {arm.repair.tune_folds}-fold "
            "cross-validation within each training set."
        )
    else:
        sentences.append("Hyperparameters were either fixed in advance or estimated within each training set.")
    if how := _CALIBRATIONS.get(arm.repair.calibration[0]):
        sentences.append(f"Risks were recalibrated by {how} on inner held-out predictions.")
    return sentences


def validation(facts: Facts) -> list[str]:
    splits = facts.study.splits
    repeated = f", repeated {splits.repeats} times" * (splits.repeats > 1)
    together = ", and all records of a patient stayed in one fold" * (facts.unit != "patient")
    folds = f"{splits.folds}-fold cross-validation, stratified by outcome{repeated}"
    if (sites := facts.analysis.sites) is None:
        return [f"Performance was estimated by {folds}.", f"Every step of fitting was redone in each fold{together}."]
    which = "each of" if sites.splits == len(sites.sites) else f"each of {sites.splits} sets of"
    apart = ", without any record of a held-out patient" * (facts.unit != "patient")
    return [
        f"Performance was estimated by internal-external cross-validation: {which} the {len(sites.sites)} sites was "
        f"held out in turn, and every step of fitting was redone on the others{apart}.",
        f"For comparison, we also ran {folds}, which mixes the sites.",
    ]


def choice(facts: Facts) -> list[str]:
    refit = " and refitted on all patients" * facts.analysis.verdict.useful
    given = "; these intervals are conditional on the sites studied" * bool(facts.analysis.sites)
    if len(facts.analysis.ranking) == 1:
        return [
            f"The 95% confidence intervals (CI) came from bootstrapping the held-out predictions by patient{given}."
        ]
    where, paired = "", "fold, with the variance correction of Nadeau and Bengio (2003)"
    if facts.analysis.sites:
        where, paired = " in the held-out sites", "held-out site, with t intervals over sites"
    return [
        f"Candidates were ranked by Brier score{where}, and the simplest within {MARGIN} of the best scaled Brier "
        f"score was selected{refit}. Differences between candidates were paired by {paired}. The selected model's "
        "performance was corrected for its selection, and 95% confidence intervals (CI) were obtained, by "
        f"bootstrapping the held-out predictions over patients (Tsamardinos et al., 2018){given}."
    ]


def measures(facts: Facts) -> list[str]:
    area = "area under the ROC curve (AUROC)"
    area = f"cumulative/dynamic {area} and Harrell's C" if facts.timed else area
    sentences = [
        f"We assessed discrimination by the {area}, overall accuracy by the Brier score and its scaled form, "
        "calibration by its slope, the observed/expected ratio and a smoothed curve, and clinical utility by net "
        "benefit."
    ]
    sentences.append(f"Discrimination was measured within each held-out {'site' if facts.analysis.sites else 'fold'}.")
    if facts.overview.censored:
        within = " within each site that was followed to the horizon" * bool(facts.analysis.sites)
        source = f"the Kaplan-Meier estimator{within}, which assume that it is unrelated to risk"
        if facts.analysis.weighted_by_risk:
            source = (
                f"a model of censoring on a cross-validated prognostic score{within}, since a log-rank test for trend "
                "showed that it depended on that score"
            )
        sentences.append(f"Censoring before the horizon was handled by inverse probability weights from {source}.")
    return sentences


def robustness(facts: Facts) -> list[str]:
    refits, sentences = facts.refits, []
    if refits.instability and facts.analysis.verdict.useful:
        sentences.append(
            f"The stability of individual risks was assessed by refitting the model on {refits.instability.refits} "
            "bootstrap samples of the training folds."
        )
    if refits.in_use and facts.analysis.verdict.useful:
        sentences.append("To mimic a change in testing, we also withheld each predictor in turn in the held-out folds.")
    if sentences and facts.analysis.sites:
        sentences.append("These folds were those of the cross-validation that mixes the sites.")
    return sentences


def software(facts: Facts) -> list[str]:
    versions, cohort = dict(facts.manifest.versions), facts.study.cohorts[0]
    own = versions.pop("gapfit", "")
    others = series(f"{name} {version}" for name, version in versions.items())
    checksum = f" The SHA-256 checksum of the data {'file' if cohort.file else 'table, as gapfit computes it,'} is "
    return [
        f"Analyses used gapfit {own} ({others}) with the random seed {facts.study.seed}."
        + (f"{checksum}{cohort.sha256}." if cohort.sha256 else "")
    ]


def _listed(phrases: list[str]) -> str:
    """Semicolons part phrases that have commas of their own."""
    return series(phrases) if len(phrases) < 3 else f"{'; '.join(phrases[:-1])}; and {phrases[-1]}"
