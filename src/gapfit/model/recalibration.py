"""A model's risks, corrected for another cohort (Steyerberg and others 2004)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.learn.calibration import Recalibration
from gapfit.learn.log_odds import clipped_log_odds
from gapfit.metrics.calibration import LOGIT_CLIP
from gapfit.storable import Storable


@dataclass(frozen=True)
class Updated(Storable):
    """A line on the log odds, applied after any `earlier` calibration."""

    earlier: Any
    line: Recalibration

    def apply(self, risk: np.ndarray) -> np.ndarray:
        risk = self.earlier.apply(risk) if self.earlier else risk
        return self.line.risk(clipped_log_odds(risk, LOGIT_CLIP))
