"""Two ways to keep the log odds of a certain risk finite."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit


def clipped_log_odds(risk: ArrayLike, margin: float = 1e-12) -> np.ndarray:
    """Exact, but for risks within `margin` of 0 or 1, which tie."""
    return logit(np.clip(risk, margin, 1 - margin))


def floored_log_odds(risk: np.ndarray, floor: float) -> np.ndarray:
    """Drawn a little towards one half, so that all risks keep their order."""
    return logit((risk + floor) / (1 + 2 * floor))
