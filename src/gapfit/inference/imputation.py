"""Completed tables for inference: drawn with the outcome, and with the patient as the unit."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.data.columns import Column
from gapfit.data.outcome import CENSORED, Binary, Outcome
from gapfit.data.schema import Layout
from gapfit.errors import InputError, suggestion
from gapfit.impute import IMPUTERS
from gapfit.impute.chained import ChainedImputer
from gapfit.impute.patients import fit_on_patients, rows_repeat
from gapfit.inference.compatible import CoxSampler
from gapfit.kernels.cox_fit import baseline_hazard, fit_cox
from gapfit.learn.design import Design
from gapfit.seeds import derive_seed

SWEEPS = 20
FOREST = "mice-forest"
METHODS: dict[str, dict[str, Any]] = {"mice": {"shrink": False}, "pmm": {"shrink": False}, FOREST: {}}
"""The proper multiple imputers. A ridge that suits prediction would pull each ratio towards 1."""

_SWEEPS_FOR_ONE_COLUMN = 2
_BEYOND_CHANCE = 3
"""Standard errors of a correlation."""
_MOST_TERMS, _MOST_AUXILIARIES = 90, 25
_ROWS_A_TERM = 3
"""With fewer observed rows for each of its terms, an imputation model does harm (Hardt and others 2012)."""


def proper_imputer(method: str) -> ChainedImputer:
    """One chain of a method whose draws carry the uncertainty that Rubin's rules count on."""
    if method in METHODS:
        # Clipping or rounding a normal draw changes its mean and variance, and so the ratios.
        imputer = IMPUTERS[method](**{"m": 1, "sweeps": SWEEPS, "clip": False, **METHODS[method]})
        assert isinstance(imputer, ChainedImputer)
        return imputer
    if method in IMPUTERS:
        raise InputError(
            f"Method {method!r} is no proper multiple imputer: its values leave out some of the uncertainty about "
            "a gap, so intervals would be too short and ratios biased. Choose mice, pmm or mice-forest."
        )
    raise InputError(f"There is no method {method!r}. {suggestion(method, METHODS)}")


def outcome_columns(outcome: Outcome, design: np.ndarray) -> np.ndarray:
    """The event or, for a time to event, each cause's indicator and Nelson-Aalen hazard (White and Royston 2009).

    Those two stand in for a patient's events less those expected, which is what bears on a missing value. With
    strong predictors they do it badly, so the events expected from the `design`'s complete columns are added.
    """
    if isinstance(outcome, Binary):
        return outcome.event[:, None].astype(float)
    known = design[:, ~np.isnan(design).any(axis=0)]
    known = (known - known.mean(axis=0)) / known.std(axis=0)
    columns = []
    for cause in np.setdiff1d(outcome.cause, CENSORED):
        ended = outcome.cause == cause
        columns += [ended, _expected_events(np.zeros(len(ended)), outcome.time, ended)]
        if known.size:
            # The ridge keeps a rare competing cause finite.
            scores = known @ fit_cox(known, outcome.time, ended, penalty=1.0).coefficients
            columns.append(_expected_events(scores, outcome.time, ended))
    return np.column_stack(columns)


def _expected_events(scores: np.ndarray, time: np.ndarray, ended: np.ndarray) -> np.ndarray:
    times, hazard = baseline_hazard(scores, time, ended, ties="breslow")
    return np.append(0.0, hazard)[np.searchsorted(times, time, "right")] * np.exp(scores)


def choose_auxiliaries(values: np.ndarray, layout: Layout, modelled: int, outcomes: int, method: str) -> list[int]:
    """Of the columns after the first `modelled`, those that say most about their gaps, as far as there is room."""
    gappy = np.flatnonzero(np.isnan(values[:, :modelled]).any(axis=0))
    if not len(gappy):
        return []
    design = Design.learn(values, layout)
    widths = np.diff(design.starts)
    owners = np.repeat(np.arange(len(widths)), widths)
    # A gap counts as the mean, so a column is weak if it is missing where the other is observed.
    coded = np.where(np.isnan(values)[:, owners], 0.0, design.matrix(values)[:, 1:])
    coded /= np.maximum(np.linalg.norm(coded, axis=0), 1e-300)
    strengths = np.zeros(len(widths))
    np.maximum.at(strengths, owners, np.abs(coded.T @ coded[:, np.isin(owners, gappy)]).max(axis=1))
    affords = np.minimum(np.count_nonzero(~np.isnan(values), axis=0) // _ROWS_A_TERM, _MOST_TERMS)
    # In a forest, every unrelated column takes splits from the outcome and so pulls the ratios towards 1.
    weakest = _BEYOND_CHANCE / np.sqrt(len(values)) if method == FOREST else 0.0
    chosen, terms, most = [], widths[:modelled].sum() + outcomes, affords[gappy].min()
    for j in modelled + np.argsort(-strengths[modelled:], kind="stable"):
        # Its own gaps are imputed too, and wild values there would spread.
        if terms + widths[j] <= min(most, affords[j]) and strengths[j] >= weakest:
            chosen.append(int(j))
            terms += widths[j]
    return sorted(chosen[:_MOST_AUXILIARIES])


@dataclass(frozen=True)
class Completion:
    """Draws of a matrix whose last columns are the outcome. Each depends only on the seed and its own number."""

    imputer: ChainedImputer
    values: np.ndarray
    layout: Layout
    groups: np.ndarray
    seed: int
    sampler: CoxSampler | None = None

    @classmethod
    def of(
        cls,
        imputer: ChainedImputer,
        values: np.ndarray,
        columns: list[Column],
        outcomes: np.ndarray,
        groups: np.ndarray,
        seed: int,
    ) -> "Completion":
        if np.isnan(values).any(axis=0).sum() == 1:
            # No other imputation feeds it, so there is no chain to settle.
            imputer.set_params(sweeps=_SWEEPS_FOR_ONE_COLUMN)
        added = [Column("", "continuous", cells.min(), cells.max(), whole=False) for cells in outcomes.T]
        return cls(imputer, np.column_stack([values, outcomes]), Layout.of(columns + added), groups, seed)

    def draw(self, number: int) -> np.ndarray:
        seed, unneeded = derive_seed(self.seed, "effects", number), np.zeros(self.values.shape[1], dtype=bool)
        imputer = copy(self.imputer)
        if rows_repeat(self.groups):
            fit_on_patients(imputer, self.values, self.layout, self.groups, seed, unneeded)
            # Further rows of a patient may not average out the noise.
            completed = imputer.fill_patients(self.values, self.groups)
        else:
            completed = imputer.fit_matrix(self.values, self.layout, seed, unneeded)[0]
        return self.sampler.redraw(completed, derive_seed(seed, "compatible")) if self.sampler else completed
