"""A regression model written out in the table's own names and units, so that its risk can be worked by hand."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gapfit.errors import InputError
from gapfit.impute import MeanImputer
from gapfit.learn.calibration import Isotonic
from gapfit.learn.cox import Cox
from gapfit.learn.regression import Equation, Regression
from gapfit.model.recalibration import Updated
from gapfit.model.risk_model import RiskModel

_TERMS = ["equation", "score", "term", "coefficient", "kind", "column", "level", "low", "high", "shift"]


@dataclass(frozen=True, eq=False, repr=False)
class ModelEquation:
    """All that a risk depends on. Tables that do not apply are empty.

    An ensemble has several equations, numbered from 1. Their risks are pooled, which no single set of
    coefficients reproduces, so none is offered.
    """

    target: str
    steps: list[str]
    """What to do with the tables, in order."""
    terms: pd.DataFrame
    """equation, score ("event" or "competing"), term (in words), coefficient; and the term in parts: kind
    ("intercept", "number", "log", "level" or "missing"), column, level, low, high, shift."""
    fills: pd.DataFrame
    """column, fill: what stands in for a gap, where that is one value."""
    baseline: pd.DataFrame
    """equation, period, event, competing: the baseline hazard that accrues in each period up to the horizon."""
    corrections: pd.DataFrame
    """equation, intercept, slope: the line that recalibrates each equation's log odds."""
    curve: pd.DataFrame
    """risk, calibrated: the points of an isotonic calibration."""
    covers_gaps: bool
    """Whether a patient with gaps can be worked by hand too."""

    @property
    def equations(self) -> int:
        return int(self.terms["equation"].max())

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that apply, by name."""
        return {name: each for name, each in vars(self).items() if isinstance(each, pd.DataFrame) and len(each)}

    def __repr__(self) -> str:
        shown = self.tables() | {"terms": self.terms[[*_TERMS[:4], "low", "high"]]}
        steps = "\n".join(f"{number}. {step}" for number, step in enumerate(self.steps, 1))
        tables = [
            f"{name}\n{table.to_string(index=False, na_rep='', float_format='{:.6g}'.format)}"
            for name, table in shown.items()
        ]
        return "\n\n".join([f"Risk of {self.target}", steps, *tables])


def has_equation(model: RiskModel) -> bool:
    """Whether `equation` can write this fitted model out."""
    return model.ensemble_.mia is None and all(isinstance(each, Regression) for each in model.ensemble_.members)


def equation(model: RiskModel) -> ModelEquation:
    """The equation of a logistic, cox or cox-stepwise model. Its coefficients are shrunk, and are no effect sizes."""
    check_is_fitted(model)
    if not has_equation(model):
        raise InputError(
            f"A model with the learner {type(model.ensemble_.members[0]).__name__} has no equation to write down. "
            "Share its file, or fit logistic, cox or cox-stepwise."
        )
    members: list[Any] = model.ensemble_.members
    parts = [_parts(model, member) for member in members]
    # With no gap in training, every draw gives the same equation.
    parts = parts[:1] if all(repr(part) == repr(parts[0]) for part in parts) else parts
    headings = [_TERMS, ["equation", "period", "event", "competing"], ["equation", "intercept", "slope"]]
    terms, baseline, corrections = (
        pd.DataFrame([{"equation": k, **row} for k, part in enumerate(parts, 1) for row in part[place]], columns=names)
        for place, names in enumerate(headings)
    )
    terms["level"] = pd.Series([row.get("level") for part in parts for row in part[0]], dtype=object)
    fills, calibrations = _fills(model), _in_order(model.ensemble_.calibration)
    points = [zip(each.predicted, each.observed, strict=True) for each in calibrations if isinstance(each, Isotonic)]
    curve = pd.DataFrame(list(*points), columns=["risk", "calibrated"])

    steps = [_gaps_step(model, len(fills) > 0), *_risk_steps(members[0], terms, baseline)]
    if len(corrections):
        steps.append("Correct it by the line in `corrections`: logit(new risk) = intercept + slope * logit(risk).")
    if len(parts) > 1:
        steps.append(
            f"Do this with each of the {len(parts)} equations, and take the {model.ensemble_.pool_by} of their "
            "risks. Averaging the coefficients would give a different risk."
        )
    steps += map(_calibration_step, calibrations)
    return ModelEquation(model.target_, steps, terms, fills, baseline, corrections, curve, len(fills) > 0)


def _parts(model: RiskModel, member: Regression) -> tuple[list[dict[str, Any]], ...]:
    """One member's rows of `terms`, `baseline` and `corrections`."""
    terms = [{"score": "event", **term} for term in _terms(model, member.equation())]
    if not isinstance(member, Cox):
        return terms, [], []
    hazards = np.exp(member.incidence_.log_hazards)
    if hazards[:, 1].any():
        terms += [{"score": "competing", **term} for term in _terms(model, member.competing_equation())]
    baseline = [{"period": k, "event": own, "competing": other} for k, (own, other) in enumerate(hazards.tolist(), 1)]
    return terms, baseline, [vars(member.recalibration_)] if member.recalibration_ else []


def _terms(model: RiskModel, score: Equation) -> Iterator[dict[str, Any]]:
    columns = model.schema_.columns
    sources = model.ensemble_.sources(len(columns))
    yield {"term": "intercept", "kind": "intercept", "coefficient": score.intercept}
    for term in score.terms:
        column = columns[sources[term.column]]
        name, row = column.name, {"column": column.name, "coefficient": term.coefficient}
        if term.column >= len(columns):
            yield row | {"term": f"{name} is missing", "kind": "missing"}
        elif column.levels:
            # Ordered levels enter by their position, which is the same as a coefficient for each.
            codes = {k: k for k in range(1, len(column.levels))} if term.level is None else {term.level: 1}
            for code, times in codes.items():
                level, coefficient = column.levels[code], times * term.coefficient
                yield row | {"term": f"{name} = {level}", "kind": "level", "level": level, "coefficient": coefficient}
        else:
            low, high = np.clip([column.low, column.high], term.low, term.high).tolist()
            row |= {"term": str(name), "kind": "number", "low": low, "high": high}
            if term.shift is not None:
                added = f" + {term.shift:.6g}" if term.shift else ""
                row |= {"term": f"ln({name}{added})", "kind": "log", "shift": term.shift}
            yield row


def _fills(model: RiskModel) -> pd.DataFrame:
    columns, rows = model.schema_.columns, []
    if isinstance(model.imputer_, MeanImputer):
        filled = model.imputer_.fill_matrix(np.full((1, len(columns)), np.nan))[0][0].tolist()
        rows = [(c.name, c.levels[int(x)] if c.levels else x) for c, x in zip(columns, filled, strict=True)]
    return pd.DataFrame(rows, columns=["column", "fill"], dtype=object)


def _gaps_step(model: RiskModel, has_fills: bool) -> str:
    if has_fills:
        return "Replace each missing value by its entry in `fills`."
    if model.ensemble_.complete_only:
        return "Measure every predictor: this model gives no risk to a patient with a gap."
    return (
        "Measure every predictor. The model fills a gap from the patient's other values, by imputation models "
        "that are too long to print, so a patient with a gap needs the model file."
    )


def _risk_steps(member: Regression, terms: pd.DataFrame, baseline: pd.DataFrame) -> list[str]:
    competes = bool(baseline["competing"].any())
    flags = ' "Is missing" is 1 if the value was missing, and otherwise 0.' * bool((terms["kind"] == "missing").any())
    steps = [
        "Hold each number between its term's `low` and `high`, before taking any logarithm.",
        f"Multiply each term by its coefficient, and add them to the intercept to get "
        f"{'the event score and the competing score' if competes else 'the score'}. "
        f"A level counts 1 if the patient has it, and otherwise 0.{flags}",
    ]
    if not isinstance(member, Cox):
        return [*steps, "The risk is 1 / (1 + exp(-score))."]
    if not competes:
        return [*steps, "The risk is 1 - exp(-H * exp(score)), where H is the hazard of the event in `baseline`."]
    share = "min(a + b, 1)" if member.incidence_.product_limit else "(1 - exp(-a - b))"
    return [
        *steps,
        "Start with risk = 0 and free = 1. For each period in `baseline`, let a = event * exp(event score), "
        f"b = competing * exp(competing score) and f = free * {share}. Add f * a / (a + b) to the risk, "
        "and take f from free.",
    ]


def _in_order(calibration: Any) -> list[Any]:
    if calibration is None:
        return []
    return [*_in_order(calibration.earlier), calibration] if isinstance(calibration, Updated) else [calibration]


def _calibration_step(calibration: Any) -> str:
    if isinstance(calibration, Isotonic):
        return "Read the calibrated risk from `curve`, along straight lines between its points and level beyond them."
    line = f"logit(new risk) = {calibration.line.intercept:.6g} + {calibration.line.slope:.6g} * logit(risk)."
    if isinstance(calibration, Updated):
        return f"Recalibrate it to the later cohort: {line}"
    return f"Hold it between 0.0001 and 0.9999, and calibrate it: {line}"
