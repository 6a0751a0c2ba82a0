"""Training rows for the learners' own interface."""

import numpy as np
from cohorts import as_matrix

from gapfit import make_learner
from gapfit.learn import Training


def training(frame, outcome):
    return Training(*as_matrix(frame), outcome, np.arange(len(frame)))


def fitted(name, rows, **settings):
    learner = make_learner(name, **settings)
    return learner.fit(rows, learner.tune(rows, 0), 0)
