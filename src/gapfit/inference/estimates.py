"""From a cohort with gaps to pooled ratios: check, impute, fit and pool."""

import logging
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from gapfit.data.outcome import CENSORED, COMPETING, Binary, Outcome, Timed
from gapfit.data.schema import Schema
from gapfit.errors import InputError, listing
from gapfit.impute.patients import fixed_columns, many_rows_repeat, one_value_each
from gapfit.inference.column_tests import joint_tests, proportionality_cautions, proportionality_tests
from gapfit.inference.compatible import COMPATIBLE_SWEEPS, CoxSampler
from gapfit.inference.estimable import NotEstimable, check_collinearity, check_estimable
from gapfit.inference.imputation import FOREST, Completion, choose_auxiliaries, outcome_columns, proper_imputer
from gapfit.inference.options import ModelOptions
from gapfit.inference.regression import Fit, Regression
from gapfit.inference.shifts import Shift, shifts_of, tipping_points
from gapfit.inference.terms import Term, as_category, describe_terms, design_matrix, terms_of
from gapfit.options import option_text
from gapfit.stats.rubin import imputations_needed, rubin, wald
from gapfit.threads import in_threads, one_blas_thread

PILOT, MOST_IMPUTATIONS = 20, 200

Track = Callable[[Iterable[int], int], Iterable[int]]
"""Passes on this many numbers, showing progress."""

_OFTEN_MISSING, _MOSTLY_MISSING = 0.2, 0.5
_FEW_CODES = 6
_RATIO = ["ratio", "low", "high", "p"]

log = logging.getLogger("gapfit")


@dataclass(frozen=True, eq=False)
class Estimates:
    """Odds or hazard ratios, and how they were reached. It holds no patient's row."""

    measure: str
    """"odds ratio", "hazard ratio" or "cause-specific hazard ratio"."""
    table: pd.DataFrame
    """A row per term: `ratio`, `low`, `high`, `p`, `df`, `fmi`, the log `estimate` and its `se`, and `cc_ratio` and
    so on from the complete cases."""
    joint: pd.DataFrame
    """The test of each category with three or more levels, as a whole."""
    proportionality: pd.DataFrame
    """For hazard ratios, each column's test that they stay the same over time."""
    sensitivity: pd.DataFrame
    """Every term's ratio at each `delta` of each `shifted` column."""
    tipping: pd.DataFrame
    method: str
    m: int
    """0 if the model's columns have no gap."""
    sweeps: int
    compatible_sweeps: int
    """Further sweeps under the Cox model itself, if there were any."""
    seed: int
    pilot_fmi: float | None
    """The largest fraction of missing information in the pilot, if that chose `m`."""
    auxiliaries: list[Hashable]
    complete_rows: int
    no_complete_case: str | None
    """Why the complete cases give no estimate."""
    cautions: list[str]


def estimate_effects(
    predictors: pd.DataFrame,
    outcome: Outcome,
    groups: np.ndarray,
    options: ModelOptions,
    track: Track = lambda numbers, _: numbers,
) -> Estimates:
    """Predictors that are no terms inform the imputation only.

    `groups` numbers each row's patient from 0. Competing causes may be told apart by codes from `COMPETING` up.
    """
    imputer, options = proper_imputer(options.method), options.resolved(list(predictors))
    outcome, modelled = _cut_at_horizon(outcome), len(options.terms)
    schema, values = _coded(predictors, options)
    if len(fixed := fixed_columns(values, groups)):
        values = one_value_each(values, groups, fixed)
        names = listing(schema.names[j] for j in fixed)
        log.info("No patient has two values of %s, so a gap takes the one in the patient's other rows, if any.", names)
    terms = terms_of(schema.columns[:modelled], options.reference, options.per)
    design = design_matrix(terms, values)
    cautions = check_estimable(terms, design, outcome, groups) + _coding_cautions(schema, values, modelled)
    shifts = [shift for name, grid in options.delta.items() for shift in shifts_of(name, grid, terms, design)]
    regression, complete = Regression(terms, outcome, groups), ~np.isnan(design).any(axis=1)
    beside, no_complete_case = _complete_cases(terms, design, outcome, groups)

    outcomes, sampler, pilot_fmi = outcome_columns(outcome, design), None, None
    auxiliaries = choose_auxiliaries(values, schema.layout, modelled, outcomes.shape[1], options.method)
    if complete.all():
        fits = [[regression.fit(design, with_drift=True)]]
    else:
        used = [*range(modelled), *auxiliaries]
        completion = Completion.of(
            imputer, values[:, used], [schema.columns[j] for j in used], outcomes, groups, options.seed
        )
        # The sampler takes rows as independent. The other methods are chosen for drawing only values that were seen.
        if options.method == "mice" and isinstance(outcome, Timed) and not many_rows_repeat(groups):
            sampler = CoxSampler(terms, values[:, used], schema.layout.take(np.array(used)), outcome, outcomes)
            completion = replace(completion, sampler=sampler)
        fits, pilot_fmi = _fit_draws(completion, regression, shifts, options.m, track)
        if unused := [name for j, name in enumerate(schema.names) if j not in used]:
            log.info("Left out of the imputation, as too weak or too seldom observed: %s.", listing(unused))
    unshifted, *shifted = map(list, zip(*fits, strict=True))

    table = pd.concat([describe_terms(terms), _pooled(unshifted, regression), beside.add_prefix("cc_")], axis=1)
    table["missing"] = np.isnan(design).mean(axis=0)
    cautions += _imputation_cautions(table, options.method, isinstance(outcome, Timed) and sampler is None)
    proportionality = proportionality_tests(unshifted, regression)
    sensitivity = _sensitivity(shifts, shifted, regression)
    return Estimates(
        measure=_measure(outcome),
        table=table,
        joint=joint_tests(unshifted, regression),
        proportionality=proportionality,
        sensitivity=sensitivity,
        tipping=tipping_points(sensitivity),
        method=options.method,
        m=0 if complete.all() else len(fits),
        sweeps=imputer.sweeps,
        compatible_sweeps=COMPATIBLE_SWEEPS if sampler else 0,
        seed=options.seed,
        pilot_fmi=pilot_fmi,
        auxiliaries=[schema.names[j] for j in auxiliaries],
        complete_rows=int(complete.sum()),
        no_complete_case=no_complete_case,
        cautions=cautions + proportionality_cautions(proportionality),
    )


def _measure(outcome: Outcome) -> str:
    if isinstance(outcome, Binary):
        return "odds ratio"
    return "cause-specific hazard ratio" if (outcome.cause >= COMPETING).any() else "hazard ratio"


def _cut_at_horizon(outcome: Outcome) -> Outcome:
    if isinstance(outcome, Binary):
        return outcome
    time, horizon = outcome.time, outcome.horizon
    return Timed(np.minimum(time, horizon), np.where(time > horizon, CENSORED, outcome.cause), horizon)


def _coded(predictors: pd.DataFrame, options: ModelOptions) -> tuple[Schema, np.ndarray]:
    """The terms' columns, then the others. A number with a reference level is a category."""
    frame = predictors[list(dict.fromkeys([*options.terms, *predictors]))].copy()
    schema = Schema.learn(frame)
    if numbers := [column.name for column in schema.columns if column.name in options.reference and not column.levels]:
        for name in numbers:
            frame[name] = as_category(frame[name])
        schema = Schema.learn(frame)
    for name in set(options.terms) - set(schema.names):
        raise InputError(f"Column {name!r} holds no numbers or categories, so it can be no term. Leave it out.")
    return schema, schema.encode(frame).values


def _coding_cautions(schema: Schema, values: np.ndarray, modelled: int) -> list[str]:
    return [
        f"Column {column.name!r} was taken as a number, with the same ratio for each step. If its {count} values "
        f"are categories, name a reference: {option_text('reference', [f'{column.name}={column.low:g}'])}"
        for column, cells in zip(schema.columns[:modelled], values.T, strict=False)
        if not column.levels and 2 < (count := pd.Series(cells).nunique()) <= _FEW_CODES
    ]


def _imputation_cautions(table: pd.DataFrame, method: str, approximates_cox: bool) -> list[str]:
    cautions = []
    if len(shaky := table["term"][table["fmi"] > _MOSTLY_MISSING]):
        cautions.append(
            f"Over half of the information about {listing(shaky)} is missing, so the imputation model decides much "
            "of the result. Try another --method, and --delta."
        )
    if method == FOREST and table["missing"].any():
        cautions.append(
            "Forests pull the ratio of a column with many gaps towards 1, and more so the more columns they must "
            "choose among. Compare these ratios with those of --method mice."
        )
    elif approximates_cox and len(gappy := table["column"][table["missing"] > _OFTEN_MISSING].unique()):
        cautions.append(
            f"Chained equations alone pull the hazard ratio of a column with many gaps, such as {listing(gappy)}, "
            "towards 1. --method mice avoids that, given one row for each patient."
        )
    return cautions


@one_blas_thread()
def _fit_draws(
    completion: Completion, regression: Regression, shifts: list[Shift], m: int | None, track: Track
) -> tuple[list[list[Fit]], float | None]:
    """Each draw's fits, without a shift and then with each; and the pilot's largest `fmi`, unless `m` is given."""

    def fits_of(number: int, near: Fit | None) -> list[Fit]:
        design = design_matrix(regression.terms, completion.draw(number))
        check_collinearity(regression.terms, design)
        fit = regression.fit(design, near, with_drift=True)
        return [fit, *(regression.fit(each.applied(design), fit) if each.delta else fit for each in shifts)]

    fits = [fits_of(0, None)]

    def extend(numbers: Iterable[int]) -> None:
        fits.extend(in_threads(partial(fits_of, near=fits[0][0]), numbers, completion.values.size))

    if m:
        extend(track(range(1, m), m - 1))
        return fits, None
    extend(range(1, PILOT))
    fmi = float(_pooled([each[0] for each in fits], regression)["fmi"].max())
    m = min(max(imputations_needed(fmi, PILOT), PILOT), MOST_IMPUTATIONS)
    message = "A pilot of %d imputations found up to %.0f%% of a term's information missing, which calls for %d."
    log.info(message, PILOT, 100 * fmi, m)
    extend(track(range(PILOT, m), m - PILOT))
    return fits, fmi


def _pooled(fits: list[Fit], regression: Regression) -> pd.DataFrame:
    estimates = np.array([fit.estimate for fit in fits])
    variances = np.array([fit.covariance.diagonal() for fit in fits])
    if len(fits) > 1:
        table = rubin(estimates, variances, regression.df)
    else:
        table = wald(estimates[0], variances[0], regression.single_df).assign(fmi=0.0, mc_error=0.0)
    for term, reach in zip(regression.terms, table[["low", "high"]].abs().max(axis=1), strict=True):
        if term.per and reach > np.log(np.finfo(float).max):
            raise NotEstimable(
                f"The ratio of {term.name!r} {term.contrast} is too extreme to write down.",
                "Give a smaller unit with --per.",
            )
    table[["ratio", "low", "high"]] = np.exp(table[["estimate", "low", "high"]].to_numpy())
    return table[[*_RATIO, "df", "fmi", "estimate", "se", "mc_error"]]


def _complete_cases(
    terms: list[Term], design: np.ndarray, outcome: Outcome, groups: np.ndarray
) -> tuple[pd.DataFrame, str | None]:
    """The complete rows' ratios, or why there are none. A separation that the other rows share is an error."""
    wanted = [*_RATIO, "estimate", "se"]
    rows = _observed(design, outcome, groups)
    try:
        check_estimable(terms, *rows)
        check_collinearity(terms, rows[0])
        regression = Regression(terms, *rows[1:])
        return _pooled([regression.fit(rows[0])], regression)[wanted], None
    except NotEstimable as error:
        reason, separating = error.fact if len(rows[0]) else "Every row has a gap.", list(error.separating)
    if separating:
        rows = _observed(design[:, separating], outcome, groups)
        Regression([terms[j] for j in separating], *rows[1:]).fit(rows[0])
    return pd.DataFrame(np.nan, range(len(terms)), wanted), reason


def _observed(design: np.ndarray, outcome: Outcome, groups: np.ndarray) -> tuple[np.ndarray, Outcome, np.ndarray]:
    rows = np.flatnonzero(~np.isnan(design).any(axis=1))
    return design[rows], outcome.take(rows), groups[rows]


def _sensitivity(shifts: list[Shift], fits: list[list[Fit]], regression: Regression) -> pd.DataFrame:
    rows = [
        (shift.column, shift.delta, shift.sds, term.name, *numbers)
        for shift, own in zip(shifts, fits, strict=True)
        for term, numbers in zip(
            regression.terms, _pooled(own, regression)[[*_RATIO, "estimate", "se"]].to_numpy(), strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["shifted", "delta", "delta_in_sds", "term", *_RATIO, "estimate", "se"])
