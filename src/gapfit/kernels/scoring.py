"""Loops behind the metrics. `event` is boolean; scores are float64, free of NaN and ascending.

A row counts `weight` times, which may be zero.
"""

import numpy as np

from gapfit.kernels.compile import helper, kernel


@kernel
def survey(values: np.ndarray) -> tuple[int, int, bool]:
    """Count the NaNs and the values outside [0, 1], and tell whether the values ascend. Takes any values."""
    missing = outside = descents = 0
    for i in range(len(values)):
        missing += values[i] != values[i]
        outside += (values[i] < 0.0) | (values[i] > 1.0)
    for i in range(len(values) - 1):
        descents += values[i + 1] < values[i]
    return missing, outside, descents == 0


@helper
def end_of_tie(scores: np.ndarray, start: int) -> int:
    stop = start + 1
    while stop < len(scores) and scores[stop] == scores[start]:
        stop += 1
    return stop


@kernel
def concordance(event: np.ndarray, weight: np.ndarray, scores: np.ndarray, stratum: np.ndarray, n_strata: int) -> float:
    """Share of same-stratum (event, non-event) pairs in which the event scores higher; NaN with no pair.

    `stratum` holds integers in [0, n_strata).
    """
    events, others = np.zeros(n_strata), np.zeros(n_strata)
    twice_won = 0.0
    start = 0
    while start < len(scores):
        stop = end_of_tie(scores, start)
        # Counting the non-events passed both before and after a tie gives tied pairs one half.
        for i in range(start, stop):
            twice_won += weight[i] * event[i] * others[stratum[i]]
        for i in range(start, stop):
            others[stratum[i]] += weight[i] * (1 - event[i])
            events[stratum[i]] += weight[i] * event[i]
        for i in range(start, stop):
            twice_won += weight[i] * event[i] * others[stratum[i]]
        start = stop
    pairs = 0.0
    for s in range(n_strata):
        pairs += events[s] * others[s]
    return twice_won / (2.0 * pairs)


@kernel
def average_precision(event: np.ndarray, weight: np.ndarray, scores: np.ndarray) -> float:
    """Mean over the events of the precision among rows that score at least as high; NaN with one class."""
    found = found_above = passed = total = 0.0
    for i in range(len(scores) - 1, -1, -1):
        found += weight[i] * event[i]
        passed += weight[i]
        if (i == 0 or scores[i - 1] != scores[i]) and passed > 0.0:
            total += (found - found_above) * found / passed
            found_above = found
    return total / found if 0.0 < found < passed else np.nan


@kernel
def bin_means(events: np.ndarray, risk: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean risk and event rate of rows edges[k] to edges[k + 1]; `edges` rises strictly from 0 to the end.

    `events` is how many each row stands for. Each row of a tie counts as the tie's event rate, so which of
    them cross an edge does not matter.
    """
    predicted, observed = np.zeros(len(edges) - 1), np.zeros(len(edges) - 1)
    start = k = 0
    while start < len(risk):
        stop = end_of_tie(risk, start)
        tied_events = 0.0
        for i in range(start, stop):
            tied_events += events[i]
        for i in range(start, stop):
            if i == edges[k + 1]:
                k += 1
            predicted[k] += risk[i]
            observed[k] += tied_events / (stop - start)
        start = stop
    for k in range(len(predicted)):
        predicted[k] /= edges[k + 1] - edges[k]
        observed[k] /= edges[k + 1] - edges[k]
    return predicted, observed
