"""Invented patients with a known true risk, shaped like a registry of heart pump recipients.

The event rates, and the spread and gaps of the named columns, are near those that Jaeger et al. give for the
INTERMACS registry. The effects are made up.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import InputError

DEATH, TRANSPLANT = 1, 2
SIX_MONTHS = 180

_NAMED_COLUMNS = 10
_FACTORS = 5
_LAST_DAY = 1095
_SHAPES = np.array([0.6, 1.3])
"""Of each cause's Weibull hazard: death is likeliest just after surgery, and transplant later."""
_TYPICAL_LOG_HAZARDS = np.array([-2.27, -3.42])
_NAMED_GAPS = {
    "bmi": 0.005,
    "albumin": 0.07,
    "creatinine": 0.002,
    "bilirubin": 0.06,
    "edema": 0.35,
    "venous_pressure": 0.45,
    "surgery_minutes": 0.4,
}
_EXTRA_GAPS = (0.0, 0.02, 0.1, 0.0, 0.2, 0.05, 0.3)


@dataclass(frozen=True)
class SimulatedRegistry:
    """A simulated cohort, and the truth behind it."""

    predictors: pd.DataFrame
    complete: pd.DataFrame
    """The predictors before their gaps were made."""
    time: np.ndarray
    """Whole days of follow-up, at most three years."""
    status: np.ndarray
    """0 is censoring, 1 death and 2 transplant."""
    hazards: np.ndarray
    """Rows x causes: the cumulative hazards at six months."""

    @property
    def frame(self) -> pd.DataFrame:
        """The predictors, `time` and `status`, as a registry would export them."""
        return self.predictors.assign(time=self.time, status=self.status)

    def outcome(self, event: int = DEATH, horizon: float = SIX_MONTHS) -> TimeToEvent:
        """What `RiskModel.fit` takes for the risk of `event` by day `horizon`."""
        return TimeToEvent(self.time, self.status, horizon, event=event)

    def true_risk(self, event: int = DEATH, horizon: float = SIX_MONTHS) -> np.ndarray:
        """Each patient's probability of `event` by day `horizon`, before the other event, given `complete`."""
        if event not in (DEATH, TRANSPLANT):
            raise InputError(f"A simulated registry has no event {event!r}. Use 1 for death or 2 for transplant.")
        own, other = event - 1, 2 - event
        final = self.hazards * (np.floor(horizon) / SIX_MONTHS) ** _SHAPES
        # The risk if nothing competed, times the mean chance of escaping the other event until this one came.
        alone = -np.expm1(-final[:, own])
        nodes, weights = np.polynomial.legendre.leggauss(48)
        reached = -np.log1p(-np.outer(alone, (nodes + 1) / 2)) / np.maximum(final[:, [own]], 1e-300)
        return alone * (np.exp(-final[:, [other]] * reached ** (_SHAPES[other] / _SHAPES[own])) @ weights / 2)


def simulate_registry(
    rows: int = 14_738, columns: int = 50, seed: int = 0, *, competing: bool = True, censoring: float = 1.0
) -> SimulatedRegistry:
    """Draw `rows` patients with `columns` predictors. Every seed draws from the same population.

    By six months about 13% have died, 7% have had a transplant and 7% are censored. Younger and fitter patients
    are lost sooner, and `censoring` multiplies that hazard. Without `competing`, nobody has a transplant.
    Gaps come together, and more often in older patients.

    >>> simulate_registry(500, 12).frame.shape
    (500, 14)
    """
    if rows < 1 or columns < _NAMED_COLUMNS or censoring < 0:
        raise InputError(
            f"A registry cannot be simulated with rows={rows}, columns={columns} and censoring={censoring}. "
            f"Give at least 1 row and {_NAMED_COLUMNS} columns, and a censoring of 0 or more."
        )
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(_FACTORS, rows))
    named, extra = _named_columns(factors, rng), _extra_columns(columns - _NAMED_COLUMNS, factors, rng)
    complete = pd.DataFrame(named | {name: shown for name, (shown, _) in extra.items()})

    log_hazards = _TYPICAL_LOG_HAZARDS + _named_effects(complete)
    for place, (_, signal) in enumerate(extra.values()):
        log_hazards[:, place % 2] += 0.2 * (-0.8) ** (place // 2) * signal
    hazards = np.exp(log_hazards) * [1, competing]
    age, albumin = (named["age"] - 57) / 13, (named["albumin"] - 3.4) / 0.64
    with np.errstate(divide="ignore"):
        days = np.ceil(SIX_MONTHS * (rng.exponential(size=(rows, 2)) / hazards) ** (1 / _SHAPES))
        lost = SIX_MONTHS * rng.exponential(size=rows) / (0.07 * censoring * np.exp(0.3 * albumin - 0.3 * age))
    first, last_seen = days.min(axis=1), np.minimum(np.ceil(lost), _LAST_DAY)
    # Two events on one day go to the later cause or the earlier alike, so that neither gains.
    cause = (days + rng.random((rows, 2))).argmin(axis=1) + 1
    time, status = np.minimum(first, last_seen).astype(np.int64), np.where(first <= last_seen, cause, 0)
    return SimulatedRegistry(complete.mask(_gaps(list(complete), age, rng)), complete, time, status, hazards)


def _sharing(factor: np.ndarray, loading: float, rng: np.random.Generator) -> np.ndarray:
    """A standard normal column with this correlation to `factor`."""
    return loading * factor + np.sqrt(1 - loading**2) * rng.normal(size=len(factor))


def _named_columns(factors: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    frailty, congestion, build = factors[:3]
    candidacy = _sharing(frailty, 0.6, rng)
    return {
        "age": np.clip(57 + 13 * _sharing(frailty, 0.7, rng), 19, 88).round().astype(np.int64),
        "sex": np.where(_sharing(build, 0.4, rng) > -0.8, "male", "female"),
        "device_strategy": np.array(["bridge", "undecided", "destination"])[np.digitize(candidacy, [-0.3, 0.2])],
        "bmi": (28 * np.exp(0.22 * _sharing(build, 0.7, rng))).round(1),
        "albumin": np.clip(3.4 + 0.64 * _sharing(congestion, -0.6, rng), 1, 6).round(1),
        "creatinine": (1.25 * np.exp(0.45 * _sharing(frailty, 0.6, rng))).round(2),
        "bilirubin": (0.1 + 0.9 * np.exp(0.85 * _sharing(congestion, 0.6, rng))).round(1),
        "edema": np.where(_sharing(congestion, 0.7, rng) > 0.39, "yes", "no"),
        "venous_pressure": np.maximum(10.8 + 6.2 * _sharing(congestion, 0.75, rng), 0).round(),
        "surgery_minutes": (272 * np.exp(0.37 * _sharing(frailty, 0.3, rng))).round(),
    }


def _named_effects(patients: pd.DataFrame) -> np.ndarray:
    """Rows x causes: log hazard ratios. A few bend or interact, so that no regression is exactly right."""
    age, size = (patients["age"] - 57) / 13, np.log(patients["bmi"] / 28) / 0.22
    kidney, surgery = np.log(patients["creatinine"] / 1.25) / 0.45, np.log(patients["surgery_minutes"] / 272) / 0.37
    death = (
        0.35 * age
        + 0.2 * kidney
        + 0.08 * age * kidney
        + 0.06 * size**2
        + 0.3 * surgery
        + 0.25 * np.log(patients["bilirubin"])
        - 0.25 * (patients["albumin"] - 3.4)
        + 0.02 * (patients["venous_pressure"] - 10.8)
        + 0.2 * (patients["edema"] == "yes")
        - 0.15 * (patients["sex"] == "male")
    )
    listed = patients["device_strategy"].map({"bridge": 1.5, "undecided": 0.7, "destination": -0.6})
    return np.column_stack([death, listed - 0.1 * age - 0.25 * size + 0.2 * (patients["albumin"] - 3.4)])


def _extra_columns(
    count: int, factors: np.ndarray, rng: np.random.Generator
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Measures, skewed laboratory values, flags and categories: each as shown, and as it acts on the hazards."""
    extra = {}
    for place in range(count):
        latent = _sharing(factors[place % _FACTORS], 0.4 + 0.15 * (place % 3), rng)
        level = np.digitize(latent, [-0.7, 0.2, 1.0])
        kind, shown, signal = [
            ("measure", (100 + 15 * latent).round(1), latent),
            ("lab", (20 * np.exp(0.6 * latent)).round(2), latent),
            ("flag", np.where(latent > 0.6, "yes", "no"), 2 * (latent > 0.6) - 0.55),
            ("measure", (50 + 10 * latent).round(), latent),
            ("lab", (5 * np.exp(0.4 * latent)).round(2), latent),
            ("group", np.array(list("cadb"))[level], level - 1.34),
        ][place % 6]
        extra[f"{kind}_{place + 1}"] = shown, signal
    return extra


def _gaps(names: list[str], age: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which cells are missing. Columns belong to one of three forms, each of which may be filled in poorly."""
    rates = [_NAMED_GAPS.get(name, 0.0) for name in names[:_NAMED_COLUMNS]]
    rates += np.resize(_EXTRA_GAPS, len(names) - _NAMED_COLUMNS).tolist()
    neglect = 2.0 * rng.normal(size=(len(age), 3)) + 0.4 * age[:, None]
    # The spread of neglect draws rates towards a half, which the stretch undoes.
    chance = expit(1.5 * logit(rates) + neglect[:, np.arange(len(names)) % 3])
    return rng.random(chance.shape) < chance
