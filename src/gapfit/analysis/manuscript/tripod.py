"""The TRIPOD+AI checklist (Collins et al., BMJ 2024;385:e078378), with the items that a run can answer.

The topics are short reminders in gapfit's words. The published checklist has each item's full text.
"""

import re

import pandas as pd

from gapfit.analysis.manuscript import groups, methods, results
from gapfit.analysis.manuscript.facts import Facts

_TOPICS = {
    "1": "Title",
    "2": "Abstract",
    "3a": "Clinical context and existing models",
    "3b": "Who the model is for, and where in their care",
    "3c": "Known inequalities in health",
    "4": "Objectives",
    "5a": "Where the data came from",
    "5b": "Dates of recruitment and follow-up",
    "6a": "Setting and centres",
    "6b": "Eligibility",
    "6c": "Treatments",
    "7": "Cleaning and checking the data",
    "8a": "Definition of the outcome",
    "8b": "Who judged the outcome",
    "8c": "Blinding of the outcome",
    "9a": "Choice of candidate predictors",
    "9b": "Definition and timing of predictors",
    "9c": "Who judged the predictors",
    "10": "Sample size",
    "11": "Missing data",
    "12a": "How the data were divided",
    "12b": "Form and scaling of predictors",
    "12c": "Building and internal validation of the model",
    "12d": "Methods for differences between sites",
    "12e": "Measures of performance",
    "12f": "Methods for updating",
    "12g": "How an evaluated model's risks were computed",
    "13": "Class imbalance",
    "14": "Fairness",
    "15": "What the model outputs",
    "16": "How development and evaluation data differ",
    "17": "Ethical approval and consent",
    "18a": "Funding",
    "18b": "Conflicts of interest",
    "18c": "Protocol",
    "18d": "Registration",
    "18e": "Access to the data",
    "18f": "Access to the code",
    "19": "Involvement of patients and the public",
    "20a": "Flow of participants",
    "20b": "Characteristics of participants",
    "20c": "Evaluation data beside development data",
    "21": "Numbers in each analysis",
    "22": "The full model",
    "23a": "Performance, with intervals",
    "23b": "Differences between sites",
    "24": "Results of updating",
    "25": "Interpretation",
    "26": "Limitations",
    "27a": "Missing or poor input in use",
    "27b": "What users must do and know",
    "27c": "Further research",
}


def checklist(facts: Facts, has_equation: bool) -> pd.DataFrame:
    """Every `item` and its `topic`, with a `draft` where the run has one. The others are empty, for the authors."""
    drafts = {
        "7": methods.preparation(facts),
        "8a": [*methods.outcome(facts), "[Say how and when it was assessed.]"],
        "9a": [*methods.predictors(facts), "[Say why these were considered.]"],
        "10": [*methods.sample_size(facts), *results.sample_size(facts), *results.stability(facts)],
        "11": [*methods.missing_data(facts), *results.gaps(facts)],
        "12a": methods.validation(facts),
        "12c": [*methods.models(facts), *methods.validation(facts), *methods.choice(facts)],
        "12d": [*methods.validation(facts), *groups.site_methods(facts)] if facts.analysis.sites else [],
        "12e": methods.measures(facts),
        "13": _imbalance(facts),
        "14": groups.subgroup_methods(facts),
        "15": [f"The model gives the probability of the event{facts.within}. No threshold for acting was set."],
        "18f": [*methods.software(facts), "The file study.toml holds every setting. [Say where it can be had.]"],
        "20a": results.participants(facts),
        "20b": ["Table 1 describes each predictor and its missing values, overall and by outcome."],
        "22": _model(facts, has_equation),
        "23a": [*results.selection(facts), *results.performance(facts), *groups.subgroup_results(facts)],
        "23b": groups.site_results(facts),
        "26": _limitations(facts),
        "27a": [*_input_in_use(facts), *results.withheld(facts)],
    }
    rows = [(item, topic, " ".join(drafts.get(item, []))) for item, topic in _TOPICS.items()]
    return pd.DataFrame(rows, columns=["item", "topic", "draft"])


def _imbalance(facts: Facts) -> list[str]:
    own = {
        "svm": "The support vector machine weighted the two outcomes, and its scores were then calibrated.",
        "frugal-tree": "The frugal tree chose its questions by balanced accuracy.",
    }
    exceptions = [sentence for name, sentence in own.items() if name in facts.learners]
    if facts.manifest.supplied:
        exceptions.append("[Say whether the estimators that were supplied reweight or resample the outcomes.]")
    return [f"The data were not resampled{'' if exceptions else ' or reweighted'} to balance the outcome.", *exceptions]


def _model(facts: Facts, has_equation: bool) -> list[str]:
    verdict = facts.analysis.verdict
    if not verdict.useful:
        return ["No model is proposed for use."]
    return [
        f"The final model is {facts.candidate(verdict.strategy, verdict.learner)}, refitted on all patients.",
        *["Its equation is given in full (equation.txt)."] * has_equation,
        "Saved as a gapfit model file, it includes its handling of missing values and scores new patients with the "
        "command gapfit predict. [Say where the file can be had, and on what terms.]",
    ]


def _limitations(facts: Facts) -> list[str]:
    sentences = ["Validation was internal, so performance in other settings or periods is unknown."]
    if facts.analysis.sites:
        sentences = [f"Validation covered {len(facts.analysis.sites.sites)} sites, and others may differ from them."]
    if facts.size and not facts.size.is_enough:
        sentences.append("The cohort was smaller than Riley's criteria ask, so individual risks may be unstable.")
    if facts.overview.missingness.complete_rows < facts.overview.n_rows:
        sentences.append("Performance may change where values are missing more often, or for other reasons.")
    else:
        sentences.append("No value was missing, so performance in patients with missing values was not assessed.")
    if facts.overview.censored:
        beyond = ", beyond what the predictors tell of it" * facts.analysis.weighted_by_risk
        sentences.append(f"The scores assume that censoring is unrelated to risk{beyond}.")
    caution = re.sub(r"(^|(?<=\. ))It ", "The model ", facts.analysis.verdict.caution)
    return [*sentences, *filter(None, [caution]), "[Add those of the design and the data.]"]


def _input_in_use(facts: Facts) -> list[str]:
    if not (verdict := facts.analysis.verdict).useful:
        return []
    return [
        f"A new patient's missing values are dealt with as in development, by {facts.strategy(verdict.strategy)}. "
        "The software withholds the risk, and says why, when nothing is observed, a category is unknown, or a value "
        "lies so far from the development data that its unit is probably wrong."
    ]
