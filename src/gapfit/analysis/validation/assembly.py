"""One model on one cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.analysis import curves
from gapfit.analysis.follow_up import weighted_by_risk, without_event
from gapfit.analysis.validation.scores import bootstrapped_scores
from gapfit.analysis.validation.shift import Overlap, overlap, shift_table
from gapfit.analysis.validation.verdict import FEW_EVENTS, Verdict, describe_left_out, describe_shift, judge
from gapfit.data.outcome import CENSORED, Outcome, Timed
from gapfit.errors import InputError, counted, listing
from gapfit.metrics import observed_risk
from gapfit.metrics.censoring import FollowUp
from gapfit.model.prognosis import allow_for_censoring
from gapfit.model.risk_model import Patients, RiskModel

_MANY_WITHHELD = 0.05
_ROLES = {"training": "trained", "recalibration": "recalibrated"}


@dataclass(frozen=True)
class Facts:
    """Of the rows that were scored, except for `withheld` and `no_outcome`."""

    rows: int
    patients: int
    events: int
    censored: int
    weighted_by_risk: bool
    """Whether censoring was found to depend on risk, which the weights then allow for."""
    observed_risk: float
    mean_risk: float
    withheld: int
    no_outcome: int


@dataclass(frozen=True, eq=False)
class ValidationAnalysis:
    verdict: Verdict
    facts: Facts
    overlaps: dict[str, Overlap]
    """With the "training" cohort and any "recalibration" cohort; empty if the model keeps no summary."""
    tables: dict[str, pd.DataFrame]
    """performance, withheld, the curves of a comparison, and shift if the model keeps a summary."""


def analyse_validation(
    model: RiskModel,
    patients: Patients,
    risks: np.ndarray,
    outcome: Outcome,
    groups: np.ndarray,
    *,
    no_outcome: int,
    cautions: list[str],
    seed: int,
) -> ValidationAnalysis:
    """Score the rows whose risk is not withheld, and count the others."""
    withheld = _withheld_table(model, patients)
    scored = np.flatnonzero(~patients.withheld)
    left_out = describe_left_out(no_outcome, patients.withheld, outcome.cases)
    outcome, risks, groups = outcome.take(scored), risks[scored], groups[scored]
    if not (outcome.cases.any() and outcome.controls.any() and FollowUp(outcome).reaches_horizon):
        raise InputError(
            f"The model withholds the risk of {len(patients.notes) - len(scored):,} of {len(patients.notes):,} rows, "
            f"which leaves too few with and without the event. {next(filter(None, patients.notes), '')} "
            "`gapfit predict` gives each row's reason. Correct the table, or declare codes with --missing."
        )
    if isinstance(outcome, Timed):
        values = patients.encoded.values[scored]
        outcome = allow_for_censoring(outcome, values, model.schema_.layout, groups, known_risk=risks)

    one_fold = np.zeros((1, len(risks)), dtype=np.int64)
    tables = {
        "performance": bootstrapped_scores(outcome, risks, groups, seed),
        "calibration_curve": curves.calibration_curve(outcome, risks[None]),
        "calibration_bins": curves.calibration_bins(outcome, risks[None], groups),
        "roc": curves.roc(outcome, risks[None], one_fold),
        "decision_curve": curves.decision_curve(outcome, risks[None]),
        "risk_histogram": curves.risk_histogram(outcome, risks[None]),
        "withheld": withheld,
    }
    overlaps: dict[str, Overlap] = {}
    try:
        summary = model.training_summaries()[0]
    except InputError as refit:
        shift = str(refit)
    else:
        tables["shift"], new = (
            shift_table(model.schema_, summary, patients.encoded),
            summary.count(patients.encoded.values),
        )
        shift = describe_shift(tables["shift"])
        earlier = [("training", summary.tally), *(("recalibration", each) for each in model.recalibrated_on_)]
        for role, tally in earlier:
            if overlaps.get(role, "none") == "none":
                overlaps[role] = overlap(summary, tally, new)

    censored = (outcome.cause == CENSORED) & ~outcome.controls if isinstance(outcome, Timed) else np.zeros(0)
    facts = Facts(
        rows=len(scored),
        patients=len(np.unique(groups)),
        events=int(outcome.cases.sum()),
        censored=int(censored.sum()),
        weighted_by_risk=weighted_by_risk(outcome),
        observed_risk=observed_risk(outcome),
        mean_risk=float(risks.mean()),
        withheld=int(patients.withheld.sum()),
        no_outcome=no_outcome,
    )
    cautions = [*cautions, *_cautions(model, patients, outcome, groups)]
    verdict = judge(tables["performance"], _seen_before(overlaps), cautions, left_out, shift)
    return ValidationAnalysis(verdict, facts, overlaps, tables)


def _withheld_table(model: RiskModel, patients: Patients) -> pd.DataFrame:
    """column, reason, rows. A row can have several reasons, and no patient's value is quoted."""
    faults, rows = patients.faults, []
    for j, column in enumerate(model.schema_.columns):
        for reason, cells in [
            ("an unknown category" if column.levels else "not a number", faults.unreadable[:, j]),
            ("probably a code for missing", faults.coded[:, j]),
            ("probably in the wrong unit", faults.far[:, j] & ~faults.coded[:, j]),
        ]:
            rows.append((str(column.name), reason, int(cells.sum())))
    too_empty = "a gap, and this model needs every predictor" if model.ensemble_.complete_only else "nothing observed"
    rows.append(("", too_empty, int(faults.too_empty.sum())))
    found = sorted((row for row in rows if row[2]), key=lambda row: -row[2])
    return pd.DataFrame(found, columns=["column", "reason", "rows"])


def _seen_before(overlaps: dict[str, Overlap]) -> str:
    for role, found in overlaps.items():
        if found == "same":
            return f"This is the {role} data: the model was {_ROLES[role]} on it, so these scores are no validation."
        if found == "shared":
            return f"This cohort seems to share many patients with the {role} data, so these scores flatter the model."
    return ""


def _cautions(model: RiskModel, patients: Patients, outcome: Outcome, groups: np.ndarray) -> list[str]:
    cautions = []
    if shifted := model.limits_.shifted(patients.encoded.values):
        names = listing(model.schema_.names[j] for j in shifted)
        cautions.append(f"Column {names} as a whole lies far from the training data. Check its unit.")
    if (share := patients.withheld.mean()) > _MANY_WITHHELD:
        cautions.append(f"The model gave no risk for {share:.0%} of rows, and the rest may not be typical.")
    for rows, what in [(outcome.cases, "had the event"), (outcome.controls, f"{without_event(outcome)} the event")]:
        if (count := len(np.unique(groups[rows]))) < FEW_EVENTS:
            cautions.append(f"Only {counted(count, 'patient')} {what}; a firm validation needs {FEW_EVENTS}.")
    return cautions
