"""The audit within each site: its gaps, whether they betray it, and leaks that pooling hides."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.audit.grouping import FEWEST_NAMED, NOT_RECORDED, RARER, BySite, Grouping, read_sites
from gapfit.audit.leaks import distinct_evidence, leak_question
from gapfit.audit.result import Finding, Question
from gapfit.audit.strength import Strength, measure_strength
from gapfit.data.columns import Column, learn_column, read_numbers
from gapfit.data.outcome import Outcome
from gapfit.errors import counted
from gapfit.resample.folds import stratified_folds

_FOLDS = 5
_TELLING = 0.25
"""Gaps tell the site if they put right this share of the rows that guessing the largest site gets wrong."""
_LEAK_COLUMNS = ["site", "column", "predictor", "auroc_values", "auroc_missingness", "message"]

_Coded = list[tuple[Column, np.ndarray]]


@dataclass(frozen=True, eq=False)
class SiteAudit:
    """`questions` are about predictors; a sign in a column that is set aside is only a finding."""

    sites: Grouping
    by_site: BySite
    findings: list[Finding]
    questions: list[Question]


def audit_sites(
    table: pd.DataFrame,
    site: Hashable,
    known: list[Finding],
    predictors: _Coded,
    gaps: np.ndarray,
    outcome: Outcome | None,
    patients: np.ndarray,
) -> SiteAudit:
    """Examine the usable rows of `table`, given what is `known` of its columns and the coded `predictors`.

    As in the cohort's own tables, the predictors' `gaps` leave out codes that are still in question.
    """
    sites = read_sites(table[site], patients)
    told, largest = _told_by_gaps(gaps, sites.codes, patients), np.bincount(sites.codes).max() / len(table)
    findings = [Finding("within_site", None, message) for message in _irregularities(sites, patients)]

    leaks: list[tuple[Any, ...]] = []
    questions: dict[Hashable, Question] = {}
    aside = [each.column for each in known if each.kind in ("identifier", "dropped")]
    for coded, is_predictor in [(predictors, True), (_as_numbers(table, aside), False)]:
        for label, question, strength in _hidden_leaks(sites, coded, outcome, patients) if outcome else []:
            message = f"Within site {label!r}, c{question.message[1:]}"
            if is_predictor:
                questions.setdefault(question.column, Question(question.column, question.kind, message))
            else:
                message += " No model uses it."
                findings.append(Finding("within_site", question.column, message))
            leaks.append((label, question.column, is_predictor, strength.by_values, strength.by_missingness, message))

    telling = bool(told - largest >= _TELLING * (1 - largest))
    by_site = BySite(
        column=sites.column,
        counts=_counts(sites, gaps, outcome, patients),
        missing=_missing(sites, gaps, [column.name for column, _ in predictors]),
        leaks=pd.DataFrame(leaks, columns=_LEAK_COLUMNS),
        told_by_gaps=told,
        told_by_size=float(largest),
        gaps_tell_site=telling,
        gaps_sentence=_describe_gaps(told, largest, telling) if gaps.any() else "",
    )
    findings += [Finding("within_site", None, by_site.gaps_sentence)] * bool(by_site.gaps_sentence)
    return SiteAudit(sites, by_site, findings, list(questions.values()))


def _irregularities(sites: Grouping, patients: np.ndarray) -> Iterator[str]:
    members = sites.members()
    if NOT_RECORDED in members:
        rows = counted(len(members[NOT_RECORDED]), "row")
        yield f"The site is missing in {rows}, which together count as one more site, {NOT_RECORDED}."
    if RARER in members:
        rows = counted(len(members[RARER]), "row")
        yield f"Sites with under {FEWEST_NAMED} patients ({rows} in all) count as one site, {RARER}."
    if moved := int((pd.Series(sites.codes).groupby(patients).nunique() > 1).sum()):
        yield (
            f"More than one site has rows of the same patient ({counted(moved, 'patient')}). "
            "When a site is held out, so are its patients' rows at other sites."
        )


def _counts(sites: Grouping, gaps: np.ndarray, outcome: Outcome | None, patients: np.ndarray) -> pd.DataFrame:
    found = []
    for label, rows in sites.members().items():
        size = len(np.unique(patients[rows]))
        shown = size >= FEWEST_NAMED
        events = int(outcome.cases[rows].sum()) if outcome and shown else np.nan
        found.append((label, len(rows), size, events, float(gaps[rows].mean()) if shown and gaps.size else np.nan))
    return pd.DataFrame(found, columns=["site", "rows", "patients", "events", "missing"])


def _missing(sites: Grouping, gaps: np.ndarray, names: list[Hashable]) -> pd.DataFrame:
    members = {label: rows for label, rows in sites.members().items() if len(rows) >= FEWEST_NAMED}
    shares = np.array([gaps[rows].mean(axis=0) for rows in members.values()])
    order = [j for j in np.argsort(-np.ptp(shares, axis=0), kind="stable") if gaps[:, j].any()]
    found = [(names[j], label, shares[place, j]) for j in order for place, label in enumerate(members)]
    return pd.DataFrame(found, columns=["column", "site", "share"])


def _told_by_gaps(gaps: np.ndarray, site: np.ndarray, patients: np.ndarray) -> float:
    """The cross-validated accuracy of naive Bayes, which counts each site's gaps in each column."""
    fold, right = stratified_folds(site, patients, _FOLDS, seed=0), 0
    gaps = gaps[:, gaps.any(axis=0)].astype(np.float64)
    for held in (fold == number for number in range(_FOLDS)):
        rows = np.bincount(site[~held], minlength=site.max() + 1)
        counts = np.zeros((len(rows), gaps.shape[1]))
        np.add.at(counts, site[~held], gaps[~held])
        share = (counts + 0.5) / (rows[:, None] + 1)
        evidence = gaps[held] @ np.log(share / (1 - share)).T + np.log1p(-share).sum(axis=1) + np.log(rows + 0.5)
        right += int((evidence.argmax(axis=1) == site[held]).sum())
    return right / len(site)


def _describe_gaps(told: float, largest: float, telling: bool) -> str:
    figures = f"for {told:.0%} of rows, against {largest:.0%} by always guessing the largest site"
    if not telling:
        return f"Which values are missing says little about the site: it gives the right one {figures}."
    return f"Missingness alone identifies the site {figures}. A model that learns from gaps may be learning the site."


def _as_numbers(table: pd.DataFrame, names: list[Hashable]) -> _Coded:
    """Those of the named columns that hold numbers, as an ID given out in order of diagnosis does."""
    coded = []
    for name in dict.fromkeys(names):
        numbers, unreadable = read_numbers(table[name])
        if not unreadable.any() and not np.isnan(numbers).all():
            cells = pd.Series(numbers, name=name)
            column = learn_column(cells)
            coded.append((column, column.encode(cells)))
    return coded


def _hidden_leaks(
    sites: Grouping, coded: _Coded, outcome: Outcome, patients: np.ndarray
) -> Iterator[tuple[str, Question, Strength]]:
    """Each sign of a leak at one site, in a column that shows none in the whole cohort."""

    def sign(column: Column, values: np.ndarray, rows: np.ndarray) -> tuple[Question, Strength] | None:
        if np.isnan(values[rows]).all():
            return None
        strength = measure_strength(column, values[rows], outcome.take(rows))
        question = leak_question(column, values[rows], outcome.take(rows), strength, totals={})
        return (question, strength) if question and question.kind != "leak_name" else None

    everyone = distinct_evidence(outcome, patients)
    for label, members in sites.members().items():
        rows = members[distinct_evidence(outcome.take(members), patients[members])]
        if min(outcome.cases[rows].sum(), outcome.controls[rows].sum()) >= FEWEST_NAMED:
            for column, values in coded:
                if (found := sign(column, values, rows)) and not sign(column, values, everyone):
                    yield label, *found
