"""An imputer and a learner from outside gapfit. Importing this file adds them under their names."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from gapfit.impute import IMPUTERS, Imputer
from gapfit.learn import LEARNERS, Learner


class UsualValue(Imputer):
    """A test that nobody ordered was probably normal, and normal values lie where a column is densest."""

    summary = "Fills each gap with the column's most usual value."
    complexity = 0
    holds_rows = False

    def __init__(self, *, share: float = 0.25):
        self.share = share

    def learn(self, values, seed, needed):
        self.usual_ = np.array([self.mode(column[~np.isnan(column)]) for column in values.T])
        return [self.fill(values, 0)]

    def fill(self, values, draw):
        return np.where(np.isnan(values), self.usual_, values)

    def mode(self, seen):
        """The middle of the shortest range that holds `share` of the values; of several, the most repeated."""
        seen, half = np.sort(seen), int(self.share * (len(seen) - 1) / 2)
        widths = seen[2 * half :] - seen[: len(seen) - 2 * half]
        middles, counts = np.unique(seen[half + np.flatnonzero(widths == widths.min())], return_counts=True)
        return middles[counts.argmax()]


class Points(Learner):
    """A bedside score: a point for each predictor on its riskier side, and a risk for each total."""

    summary = "A score with a point for each predictor on its riskier side."
    complexity = 0
    holds_rows = False

    def fit(self, training, tuning, seed):
        values, event = training.values, training.outcome.event
        self.levels_, self.medians_ = training.layout.levels, np.median(values, axis=0)
        # A band is a category's level, or a number's half. It earns a point if it has more than its share of events.
        self.points_ = [
            np.bincount(band, event - event.mean(), minlength=max(levels, 2)) > 0
            for band, levels in zip(self.bands(values), self.levels_, strict=True)
        ]
        self.line_ = LogisticRegression().fit(self.totals(values), event)
        return self

    def predict_risk(self, values):
        return self.line_.predict_proba(self.totals(values))[:, 1]

    def bands(self, values):
        return np.where(self.levels_ > 0, values, values > self.medians_).astype(int).T

    def totals(self, values):
        return sum(points[band] for points, band in zip(self.points_, self.bands(values), strict=True))[:, None]


IMPUTERS["usual"] = UsualValue
LEARNERS["points"] = Points
