"""Rubin's rules for a user's own statsmodels fits."""

import warnings
from collections import Counter
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from gapfit.errors import DataWarning, InputError, counted, listing
from gapfit.stats.rubin import rubin


def pool(fits: Iterable[Any], *, df: float | None = None, level: float = 0.95) -> pd.DataFrame:
    """Pool one statsmodels model, fitted to each of several completed tables, by Rubin's rules.

    The result has a row per `term`, on the coefficients' own scale: `estimate`, `se`, the interval from `low` to
    `high`, `p`, the Barnard-Rubin `df` and the fraction of missing information `fmi`, among others. `df` replaces
    the complete-data degrees of freedom that the model implies. The pooling is valid only if the tables were
    drawn by a proper multiple imputer that saw the outcome.
    """
    fits = list(fits) if isinstance(fits, Iterable) else [fits]
    if len(fits) < 2:
        raise InputError(f"Pooling needs a fit to each of two or more completed tables, but got {len(fits)}.")
    if not 0 < level < 1:
        raise InputError(f"The confidence level cannot be {level!r}. Give a share, such as 0.95.")
    if df is not None and not df > 0:
        raise InputError(f"The complete-data degrees of freedom cannot be {df!r}. Give a positive number.")
    tables = [_coefficients(fit, number) for number, fit in enumerate(fits, start=1)]
    terms = list(tables[0])
    for number, (fit, table) in enumerate(zip(fits, tables, strict=True), start=1):
        if _model_name(fit) != _model_name(fits[0]):
            raise InputError(
                f"Fit {number} is {_model_name(fit)}, but fit 1 is {_model_name(fits[0])}. Fit one model throughout."
            )
        if odd := sorted(table.keys() ^ terms, key=str):
            raise InputError(
                f"Fits 1 and {number} have different terms: only one of them has {listing(odd)}. "
                "Fit the same terms, with the same levels and references, to every table."
            )
    _refuse_the_original(fits)
    estimates, variances, freedom = np.array([[table[term] for term in terms] for table in tables]).transpose(2, 0, 1)
    if (estimates == estimates[0]).all():
        message = "The fits are identical. If the model's columns had gaps, their uncertainty is not counted."
        warnings.warn(message, DataWarning, stacklevel=2)
    df_complete = freedom.min(axis=0) if df is None else df
    pooled = rubin(estimates, variances, df_complete, level)
    pooled["df_complete"] = df_complete
    pooled.insert(0, "term", terms)
    return pooled


def _refuse_the_original(fits: list[Any]) -> None:
    """A formula drops incomplete rows in silence. Row counts may differ otherwise, as in a subgroup that is imputed."""
    first, *others = (len(fit.model.endog) for fit in fits)
    if len(others) > 1 and len(set(others)) == 1 and first < others[0]:
        raise InputError(
            f"Fit 1 has {counted(first, 'row')} and every other has {others[0]:,}, so its table probably still had "
            "gaps. Leave out the original, which is .imp 0 in the long format."
        )


def _model_name(fit: Any) -> str:
    model = fit.model
    family = getattr(model, "family", None)
    link = f" ({type(family).__name__}, {type(family.link).__name__} link)" if family else ""
    return f"{type(model).__name__}{link} of {model.endog_names!r}"


def _coefficients(fit: Any, number: int) -> dict[Any, tuple[float, float, float]]:
    """Each term's estimate, variance and complete-data degrees of freedom."""
    if not all(hasattr(fit, name) for name in ("params", "model", "cov_params")):
        raise InputError(
            f"Fit {number} is a {type(fit).__name__}, which has no coefficients with standard errors. "
            "Pass what a statsmodels model's .fit() returns."
        )
    if not (getattr(fit, "converged", True) and getattr(fit, "mle_retvals", {}).get("converged", True)):
        raise InputError(f"Fit {number} did not converge. Simplify the model, or allow it more iterations.")
    names, params = list(fit.model.exog_names), np.asarray(fit.params, dtype=float)
    if params.ndim == 2:
        names = [f"{name} [{equation}]" for equation in range(params.shape[1]) for name in names]
    # A mixed model's variance components follow its named terms. They are too skewed for Rubin's rules.
    estimates, variances = params.ravel("F")[: len(names)], np.asarray(fit.bse).ravel("F")[: len(names)] ** 2
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Fit {number} has more than one term named {listing(repeated)}. Give each its own name.")
    if lost := list(compress(names, ~(np.isfinite(estimates + variances) & (variances > 0)))):
        raise InputError(f"Fit {number} has no estimate or standard error for {listing(lost)}. Simplify the model.")
    design = fit.model.exog
    if design is not None and (spare := design.shape[1] - _rank(design)):
        raise InputError(
            f"Fit {number} has collinear terms, so their coefficients are arbitrary. Drop {counted(spare, 'term')}."
        )
    freedom = np.maximum(_complete_df(fit, len(names)), np.ones(len(names)))
    return dict(zip(names, zip(estimates, variances, freedom, strict=True), strict=True))


def _rank(design: np.ndarray) -> int:
    sizes = np.abs(design).max(axis=0)
    return int(np.linalg.matrix_rank(design / np.where(sizes > 0, sizes, 1)))


def _complete_df(fit: Any, terms: int) -> float | np.ndarray:
    """The independent units that inform each term, less the terms that they must pay for."""
    from statsmodels.duration.hazard_regression import PHReg
    from statsmodels.genmod.generalized_estimating_equations import GEE
    from statsmodels.regression.mixed_linear_model import MixedLM

    model = fit.model
    if isinstance(model, PHReg):
        events = np.asarray(model.status) == 1
        return (events.sum() if model.groups is None else len(np.unique(model.groups[events]))) - terms
    if isinstance(model, GEE):
        return model.num_group - terms
    if isinstance(model, MixedLM):
        # A term that is constant within groups, or has a random slope, is judged between groups.
        constant = np.all([np.ptp(rows, axis=0) == 0 for rows in model.exog_li], axis=0)
        slopes = np.zeros((len(model.exog), 0)) if model.exog_re is None else model.exog_re
        random = (model.exog[:, :, None] == slopes[:, None, :]).all(axis=0).any(axis=1)
        within = model.nobs - model.n_groups - (~constant).sum()
        return np.where(constant | random, model.n_groups - constant.sum(), within)
    # Cluster-robust fits count their clusters in the first.
    return getattr(fit, "df_resid_inference", getattr(fit, "df_resid", np.inf))
