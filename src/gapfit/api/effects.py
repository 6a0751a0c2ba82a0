"""Odds or hazard ratios of an audited cohort, pooled over multiple imputations."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapfit.api.display import Displayed, Shown
from gapfit.api.folders import Folder, report_folder, write_summary
from gapfit.api.inputs import locate
from gapfit.api.progress import log, tracked
from gapfit.audit import Audit, CohortOptions, OpenQuestions
from gapfit.audit.result import TOGETHER
from gapfit.data.labels import find_columns, label_key
from gapfit.data.outcome import COMPETING, Binary, Outcome, Timed
from gapfit.errors import InputError, suggestion
from gapfit.inference.estimates import Estimates, estimate_effects
from gapfit.inference.imputation import proper_imputer
from gapfit.inference.options import ModelOptions
from gapfit.report.effects import EffectsCohort, effects_drawings, effects_text, effects_title, write_effects_report
from gapfit.report.page import Drawings
from gapfit.validated import validated

_KIND = "effects"


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Estimates, Displayed):
    """What `effects` found."""

    cohort: EffectsCohort
    inputs: list[Path]

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        cohort = self.cohort
        facts = ("measure", "method", "m", "sweeps", "compatible_sweeps", "seed", "pilot_fmi", "auxiliaries")
        return {
            "kind": _KIND,
            **{name: getattr(cohort, name) for name in ("rows", "patients", "events", "horizon")},
            **{name: getattr(self, name) for name in facts},
            "complete_rows": self.complete_rows,
            "no_complete_case": self.no_complete_case,
            "effects": self.table.to_dict("records"),
            "joint_tests": self.joint.to_dict("records"),
            "proportional_hazards": self.proportionality.to_dict("records"),
            "tipping_points": self.tipping.to_dict("records"),
            "findings": [*self.cautions, *cohort.findings],
        }

    def save(self, out: Folder = None) -> Path:
        """Write the report with its tables and figures, by default into a new folder; return the folder."""
        with report_folder(out, self.cohort.name, _KIND, self.inputs) as folder:
            write_summary(folder, self.summary)
            write_effects_report(folder, self, self.cohort)
        return folder

    def _shown(self) -> Shown:
        ratios = self.table.filter(["column", "contrast", "ratio", "low", "high", "p", "fmi"])
        tables = {"Ratios, with 95% intervals": ratios, "Joint tests": self.joint, "Tipping points": self.tipping}
        return Shown([effects_title(self, self.cohort), *self.cautions], tables)

    def _drawings(self) -> Drawings:
        return effects_drawings(self)

    def __repr__(self) -> str:
        return effects_text(self, self.cohort)


def effects(data: Any, outcome: Any, *, out: Folder = None, **options: Any) -> Effects:
    """Adjusted odds ratios or, with `time`, hazard ratios, from multiple imputation that sees the outcome.

    It takes `compare`'s cohort options, among which `horizon` is optional and cuts the follow-up, and these:

    terms
        The model's columns; by default, all. The others inform the imputation only.
    reference
        A category's reference level, as in {"stage": 1}. It makes a column of numbers a category.
    per
        The units that a number's ratio is for, as in {"age": 10}; by default, 1.
    method, m, seed
        "mice", "pmm" or "mice-forest", and how many imputations. By default a pilot chooses `m`.
    delta
        Columns whose imputed values are shifted, each in turn: a list of names, or {"chol": [-40, 40]}.
    """
    known = [*ModelOptions.model_fields, *CohortOptions.model_fields]
    for keyword in options.keys() - known:
        raise InputError(f"There is no option {keyword!r}. {suggestion(keyword, known)}")
    given = {name: options.pop(name, None) for name in ModelOptions.model_fields}
    model = validated(ModelOptions, {name: value for name, value in given.items() if value is not None})
    proper_imputer(model.method)
    if outcome is None:
        raise InputError("Effects need an outcome. Name its column with --outcome.")
    if (site := options.get("site")) is not None:
        raise InputError(
            f"--site would leave {site!r} out of the model, and the ratios unadjusted for it. Without --site it is a "
            "term like any other; if it holds numbers, name a --reference. To ignore it, --drop it."
        )
    table = locate(data)
    audit = table.audit({"outcome": outcome, **options}, needs_horizon=False)
    _refuse_doubts(audit, model)
    cohort = _describe(table.name, audit)
    for finding in cohort.findings:
        log.info("%s", finding)
    estimates = estimate_effects(audit.predictors, _with_each_cause(audit), audit.groups, model, tracked)
    result = Effects(**vars(estimates), cohort=cohort, inputs=table.files)
    if out is not None:
        result.save(out)
    return result


def _refuse_doubts(audit: Audit, model: ModelOptions) -> None:
    columns = list(audit.predictors)
    for name in model.named:
        if find_columns([name], columns) != [None]:
            continue
        if label_key(name) in (label_key(audit.options.outcome), label_key(audit.options.time)):
            raise InputError(f"Column {name!r} is part of the outcome, so it can be no term. Leave it out.")
        for finding in audit.findings:
            if finding.leaves_column_out and label_key(finding.column) == label_key(name):
                raise InputError(f"{finding.message} So it can be no term: leave it out, or --keep it.")
    terms = model.resolved(columns).terms
    # A column that is known only later, or gives the outcome away, may still help to fill gaps.
    questions = [each for each in audit.questions if each.column in terms or not each.kind.startswith("leak")]
    if questions:
        raise OpenQuestions(replace(audit, questions=questions))


def _with_each_cause(audit: Audit) -> Outcome:
    """The outcome, with the competing causes numbered apart, since each has a hazard of its own."""
    outcome = audit.outcome
    assert outcome is not None
    if isinstance(outcome, Binary):
        return outcome
    cause, competing = outcome.cause.copy(), outcome.cause == COMPETING
    cause[competing] += pd.factorize(np.array([label_key(label) for label in outcome.labels[competing]]))[0]
    return Timed(outcome.time, cause, outcome.horizon)


def _describe(name: str, audit: Audit) -> EffectsCohort:
    options = audit.options
    # Nothing is split here; the report says how a patient's rows are treated.
    messages = [finding.message.removesuffix(TOGETHER).rstrip() for finding in audit.findings]
    return EffectsCohort(
        name=name,
        event=f"{options.outcome} = {', '.join(audit.event_labels)}",
        time=options.time,
        horizon=options.horizon,
        rows=audit.n_rows,
        patients=audit.patients,
        events=audit.events or 0,
        findings=messages,
    )
