"""Intervals for event rates."""

import numpy as np
from scipy.special import ndtri


def wilson_interval(rate: np.ndarray, patients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval, which keeps its width at rates of 0 and 1. `patients` may be fractional."""
    pull = ndtri(0.975) ** 2 / patients
    centre = (rate + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - reach, 0, rate), np.clip(centre + reach, rate, 1)
