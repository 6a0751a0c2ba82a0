"""A saved model, scored on another cohort."""

import copy
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapfit.analysis.printed import percent
from gapfit.analysis.validation.assembly import ValidationAnalysis, analyse_validation
from gapfit.analysis.validation.scores import resamples_for
from gapfit.analysis.validation.verdict import Verdict
from gapfit.api.display import Displayed, Shown
from gapfit.api.folders import Folder, report_folder, write_summary
from gapfit.api.inputs import locate
from gapfit.api.prediction import open_model
from gapfit.api.progress import log
from gapfit.api.validation_cohort import NewCohort, patient_numbers, read_cohort
from gapfit.data.labels import find_columns
from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import InputError, suggestion
from gapfit.learn.calibration import Recalibration
from gapfit.model import RiskModel
from gapfit.model.recalibration import Updated
from gapfit.model.risk_model import Patients
from gapfit.model.target import Recorded
from gapfit.report.page import Drawings
from gapfit.report.validation import validation_drawings, write_validation_report
from gapfit.threads import one_blas_thread

RECALIBRATED = "recalibrated.gapfit"

_KIND = "validation"
_RECALIBRATIONS = ("intercept", "slope")


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Displayed):
    """What `validate` found. Every score is of the model as it was given, never of the `recalibrated` one."""

    model: RiskModel
    analysis: ValidationAnalysis
    predictions: pd.DataFrame
    """What `assess` gives for each row that has an outcome. It is not saved."""
    recalibrated: RiskModel | None
    cohort: str
    target: str
    """What was observed, in this table's words."""
    seed: int
    inputs: list[Path]

    @property
    def verdict(self) -> Verdict:
        return self.analysis.verdict

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return self.analysis.tables

    @property
    def performance(self) -> pd.DataFrame:
        """metric, estimate, and the `low` and `high` of its 95% interval."""
        return self.tables["performance"]

    @property
    def shift(self) -> pd.DataFrame:
        """Each predictor's values and missingness, against training."""
        self.model.training_summaries()
        return self.tables["shift"]

    @property
    def withheld(self) -> pd.DataFrame:
        """How many rows got no risk, by column and reason."""
        return self.tables["withheld"]

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        return {
            "kind": _KIND,
            "target": self.target,
            **asdict(self.analysis.facts),
            "overlap": self.analysis.overlaps,
            "verdict": self.verdict.headline,
            "performance": self.performance.set_index("metric").to_dict("index"),
            "recalibration": self._line and vars(self._line),
            "findings": self._sentences,
            "seed": self.seed,
        }

    def save(self, out: Folder = None, *, store_rows: bool = False) -> Path:
        """Write the report and any recalibrated model, by default into a new folder; return the folder."""
        # An earlier run's model may be in use, so only --out replaces it.
        with report_folder(out, self.cohort, _KIND, self.inputs, spare=RECALIBRATED) as folder:
            if self.recalibrated:
                path = folder / RECALIBRATED
                if path.exists() and any(each.exists() and path.samefile(each) for each in self.inputs):
                    raise InputError(
                        f"The new model would overwrite the input {str(path)!r}. Choose another folder with --out."
                    )
                self.recalibrated.save(path, store_rows=store_rows)
            write_summary(folder, self.summary)
            write_validation_report(
                folder,
                self.analysis,
                cohort=self.cohort,
                target=self.target,
                earlier_risk=self._earlier_risk,
                recalibration=self._recalibration,
                resamples=resamples_for(self.analysis.facts.rows),
                seed=self.seed,
            )
        return folder

    @property
    def _earlier_risk(self) -> str:
        """A model remembers only Kaplan-Meier's estimate, which beside one weighted by risk would feign a shift."""
        if (recorded := self.model.recorded_) is None or self.analysis.facts.weighted_by_risk:
            return ""
        where = "Where the model was recalibrated" if self.model.recalibrated_on_ else "In training"
        how = ", if censoring there was unrelated to risk" * bool(recorded.censored)
        return f"{where} it was {percent(recorded.risk)}{how}."

    @property
    def _line(self) -> Recalibration | None:
        update = self.recalibrated and self.recalibrated.ensemble_.calibration
        return update.line if isinstance(update, Updated) else None

    @property
    def _recalibration(self) -> str:
        if (line := self._line) is None:
            return ""
        return (
            f"The recalibrated model has logit(new risk) = {line.intercept:.3f} + {line.slope:.3f} * logit(risk). "
            "It was fitted to these rows, so no score of it is given: validate it on other patients."
        )

    @property
    def _sentences(self) -> list[str]:
        return [*self.verdict.sentences, *filter(None, [self._recalibration or self.verdict.remedy])]

    def _shown(self) -> Shown:
        captions = {"performance": "Performance", "shift": "Shift against training", "withheld": "Risks withheld"}
        return Shown(
            self._sentences, {text: self.tables[name] for name, text in captions.items() if name in self.tables}
        )

    def _drawings(self) -> Drawings:
        return validation_drawings(self.analysis)

    def __repr__(self) -> str:
        return "\n".join(self._sentences)


@one_blas_thread()
def validate(
    model: RiskModel | str | os.PathLike[str],
    data: Any,
    *,
    recalibrate: str | None = None,
    seed: int = 0,
    out: Folder = None,
    store_rows: bool = False,
    **options: Any,
) -> Validation:
    """Score a model, or its file, on a table that holds the outcome.

    The model remembers how its outcome was recorded. Where this table differs, give `compare`'s `outcome`, `event`,
    `time`, `horizon`, `censored`, `missing` or `id`. `recalibrate` is "intercept", or "slope" for both.
    """
    if recalibrate is not None and recalibrate not in _RECALIBRATIONS:
        raise InputError(f"There is no recalibration {recalibrate!r}. {suggestion(recalibrate, _RECALIBRATIONS)}")
    inputs = [Path(each) for each in (model, data) if isinstance(each, str | os.PathLike)]
    original = open_model(model)
    table = locate(data)
    cohort = read_cohort(original, table, options)
    reading, local = cohort.reading, _reading_like(original, cohort)
    assert reading.outcome is not None
    log.info("Risk of %s.", local.target_)
    patients = local.read_patients(cohort.frame.iloc[reading.rows])
    risks = local.risks_of(patients)
    groups = patient_numbers(patients.frame, patients.id_columns, patients.encoded.values)
    analysis = analyse_validation(
        original,
        patients,
        risks,
        reading.outcome,
        groups,
        no_outcome=len(cohort.frame) - len(reading.rows),
        cautions=_changes(original, local),
        seed=seed,
    )
    updated = None if recalibrate is None else _recalibrated(local, patients, analysis, recalibrate)
    result = Validation(original, analysis, patients.table(risks), updated, table.name, local.target_, seed, inputs)
    if out is not None:
        result.save(out, store_rows=store_rows)
    return result


def _reading_like(model: RiskModel, cohort: NewCohort) -> RiskModel:
    """A copy of the model, with this table's outcome, missing codes and ID."""
    local, options, reading = copy.copy(model), cohort.options, cohort.reading
    assert reading.outcome is not None
    assert reading.labels is not None
    own = {str(name): codes for name, codes in options.missing.items() if name in (options.outcome, options.time)}
    places = find_columns(model.schema_.names, columns := list(cohort.frame.columns))
    named = [
        (name, columns[place]) for name, place in zip(model.schema_.names, places, strict=True) if place is not None
    ]
    local.missing = {name: options.missing[here] for name, here in named if here in options.missing}
    local.id_columns = model.id_columns if options.id is None else [options.id]
    local.recorded_ = replace(Recorded.learn(reading.labels, reading.outcome), missing=own)
    local.horizon_ = local.recorded_.horizon
    if isinstance(reading.outcome, TimeToEvent):
        local.target_ = reading.outcome.target
    else:
        local.target_ = f"{options.outcome} = {', '.join(reading.event_labels)}"
    return local


def _changes(original: RiskModel, local: RiskModel) -> list[str]:
    if original.horizon_ == local.horizon_:
        return []
    return [
        f"The model gives the risk of {original.target_}, and was scored on {local.target_}. Its calibration means "
        "something only if both cover the same length of time."
    ]


def _recalibrated(local: RiskModel, patients: Patients, analysis: ValidationAnalysis, kind: str) -> RiskModel:
    """The line is the maximum-likelihood one that the calibration metrics report."""
    summary = local.training_summaries()[0]
    if analysis.overlaps["training"] == "same":
        raise InputError(
            "This is the training data, which would miscalibrate the model. Recalibrate on other patients."
        )
    scores = analysis.tables["performance"].set_index("metric")["estimate"].astype(float).to_dict()
    line = (
        Recalibration(scores["intercept"])
        if kind == "intercept"
        else Recalibration(scores["intercept_joint"], scores["slope"])
    )
    if not (np.isfinite(line.intercept) and line.slope > 0):
        raise InputError(
            "This cohort gives no rising line between the risks and the outcome, so the model cannot be recalibrated "
            "on it. Check the outcome's coding, or use more patients."
        )
    updated = copy.copy(local)
    updated.ensemble_ = replace(local.ensemble_, calibration=Updated(local.ensemble_.calibration, line))
    updated.recalibrated_on_ = (*local.recalibrated_on_, summary.count(patients.encoded.values))
    return updated
