"""The settings that change what a study's numbers mean, and the tables to check its data by."""

from gapfit.analysis.simulation.design import Design, Section, Unsupported, distinct
from gapfit.analysis.sweep.protocol import protocol_tables
from gapfit.analysis.wording import series
from gapfit.study.cohorts import APART


def settings_that_matter(design: Design) -> Section:
    """One paragraph, with a sentence for each that applies."""
    study, overviews = design.study, [facts.overview for facts in design.facts.values()]
    predicts, amputes = bool(design.arms), "missingness" in design.stored.probes
    competing = predicts and any(each.competing for each in overviews)
    censors = competing and study.competing == "censor"
    censored = censors or (predicts and any(each.censored for each in overviews))
    horizons = distinct(
        f"{each.horizon:.10g} in the units of {each.time_name!r}" for each in overviews if each.horizon is not None
    )
    apart = [cohort for cohort, facts in design.facts.items() if facts.name.endswith(APART)]
    weights = {
        "auto": "Kaplan-Meier or, in a cohort where censoring depends on risk, by a model of it on a prognostic score",
        "kaplan-meier": "Kaplan-Meier",
        "cox": "a Cox model of censoring on the predictors",
    }[study.censoring]
    sentences = [
        predicts and horizons and f"Risks are of the event by the horizon, {series(horizons)}.",
        censors and "Competing events are taken as censoring, in fitting and in scoring, which overstates risk.",
        competing and not censors and "Competing events are modelled, so risks are cumulative incidences.",
        censored and f"Scores are weighted for censoring, by {weights}.",
        study.impute_test == "self"
        and "The test rows are imputed from themselves, which cannot be done for one new patient.",
        amputes and not study.ampute_test and "Gaps are made in the training rows alone.",
        apart and f"In {series(apart)}, copies of one patient fall on both sides of a split, which flatters.",
        predicts
        and study.pool_by == "median"
        and max(design.stored.manifest.members.values()) > 1
        and "The risks from several draws are pooled by their median.",
        predicts
        and study.null_risk == "training"
        and "The Brier score is scaled against the risk in the training rows.",
        study.categories_as_integers and "Text categories are numbered alphabetically, and treated as numbers.",
        study.scale and "Every ordered column, yes/no ones included, is treated as a number from 0 to 1.",
    ]
    text = " ".join(sentence for sentence in sentences if isinstance(sentence, str))
    return Section({}, [text] * bool(text))


def review(design: Design) -> Section:
    if not any(facts.review for facts in design.facts.values()):
        raise Unsupported("screen.outlier_sd, or columns to balance")
    tables = protocol_tables(design.stored)
    return Section({name: tables[name] for name in ("outliers", "balance", "counts", "densities")})
