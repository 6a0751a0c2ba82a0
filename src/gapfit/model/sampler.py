"""What a patient's missing values might turn out to be, given those that are known.

This is a Gaussian copula on the bands of a `Summary`. An ordered band has its normal score, and an unordered level
has dummies. It is apart from the model's imputer, which may be a constant, or none at all.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri, softmax

from gapfit.data.schema import Layout
from gapfit.learn.expectation import by_precision, expected_moments
from gapfit.model.summary import FEWEST_IN_BAND, Summary, pick
from gapfit.storable import Storable

DRAWS = 256

_MOST_DUMMIES = 12
_MOST_STEPS, _WORK = 20, 1e8
"""EM stops after this many steps, or about this many multiplications. It starts near its answer."""
_SURPRISE = 0.005
"""The share of draws that ignore the known values, since no association is as sure as a normal model makes it."""


@dataclass(frozen=True)
class Sampler(Storable):
    """The joint normal distribution of the bands' scores, which have mean 0 and unit variance where observed."""

    scores: np.ndarray
    """A row for each band, padded with zeros."""
    starts: np.ndarray
    """Column j has the dimensions starts[j] to starts[j + 1] - 1; none if it is constant."""
    mean: np.ndarray
    precision: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, layout: Layout, summary: Summary) -> "Sampler":
        each = [
            _dummies(summary.tally.counts[summary.bands(j)]) if nominal else _normal_scores(summary.shares(j))
            for j, nominal in enumerate(layout.nominal)
        ]
        sizes = [part.shape[1] for part in each]
        scores, starts = np.zeros((len(summary.tops), max(sizes))), np.cumsum([0, *sizes])
        for j, part in enumerate(each):
            scores[summary.bands(j), : sizes[j]] = part
        return cls(scores, starts, *_fit_normal(_scored(scores, starts, summary.locate(values))))

    def draw(self, summary: Summary, bands: np.ndarray) -> np.ndarray:
        """`DRAWS` x gaps: values for one patient, whose cells lie in `bands`, with -1 for a gap.

        Every patient gets the same evenly spread random numbers, so the draws follow from the known values alone.
        """
        gaps, scored = np.flatnonzero(bands < 0), _scored(self.scores, self.starts, bands[None])[0]
        # Categories first: given them, numbers are nearly normal, which the reverse order would lose.
        order = np.argsort(np.diff(summary.starts)[gaps], kind="stable")
        unknown = np.concatenate([np.arange(self.starts[j], self.starts[j + 1]) for j in gaps[order]])
        covariance = np.linalg.inv(self.precision[np.ix_(unknown, unknown)])
        mean = self.mean[unknown] - covariance @ (self.precision[unknown] @ np.nan_to_num(scored - self.mean))
        factor, shocks = np.linalg.cholesky(covariance), np.zeros((DRAWS, len(unknown)))

        drawn, done = np.empty((DRAWS, len(gaps))), 0
        for place, uniforms in zip(order, _uniforms(len(gaps)), strict=True):
            j = gaps[place]
            size, own = self.starts[j + 1] - self.starts[j], summary.bands(j)
            block, scores = slice(done, done + size), self.scores[own, :size]
            expected, root = mean[block] + shocks @ factor[block].T, factor[block, block]
            # A regression on many terms leaves new patients a larger error than the rows that it was fitted on.
            rows, terms = summary.tally.counts[own].sum(), len(scored) - len(unknown) + done
            spread = root @ root.T * (rows + terms) / max(rows - terms, rows / 4)
            band, along = pick(_chances(summary.shares(j), scores, expected, spread), uniforms)
            drawn[:, place] = summary.within(own.start + band, along)
            shocks[:, block] = (scores[band] - expected) @ np.linalg.inv(root).T
            done += size
        return drawn


def _chances(shares: np.ndarray, scores: np.ndarray, expected: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Draws x bands: each band's training share, times how much likelier its score is given the rest than alone.

    For a category this is linear discriminant analysis. Knowing the rest never adds to the variance.
    """
    variances, axes = np.linalg.eigh(spread)
    pulls = scores @ (axes / np.minimum(variances, 1)) @ axes.T
    alone = np.log(shares) + ((scores - pulls) * scores).sum(axis=1) / 2
    # Draws lie side by side in memory, so that sums over the few bands work on long runs.
    given_the_rest = softmax(alone[:, None] + np.dot(pulls, expected.T), axis=0).T
    return (1 - _SURPRISE) * given_the_rest + _SURPRISE * shares


@cache
def _uniforms(gaps: int) -> np.ndarray:
    from scipy.stats import qmc

    return qmc.Sobol(gaps, scramble=False).random(DRAWS).T + 0.5 / DRAWS


def _normal_scores(shares: np.ndarray) -> np.ndarray:
    if len(shares) == 1:
        return np.empty((1, 0))
    density = np.exp(-(ndtri(shares.cumsum()[:-1]) ** 2) / 2)
    return _whitened(-np.diff([0, *density, 0])[:, None] / shares[:, None], shares)


def _dummies(counts: np.ndarray) -> np.ndarray:
    """Rare levels have none, and go with the commonest."""
    coded = np.flatnonzero(counts[: _MOST_DUMMIES + 1] >= FEWEST_IN_BAND)
    return _whitened((np.arange(len(counts))[:, None] == coded[coded > 0]).astype(float), counts / counts.sum())


def _whitened(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    centred = scores - shares @ scores
    return centred @ np.linalg.inv(np.linalg.cholesky((centred.T * shares) @ centred)).T


def _scored(scores: np.ndarray, starts: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """Rows x dimensions, with NaN for a gap."""
    column = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    cells = bands.take(column, axis=1)
    return np.where(cells < 0, np.nan, scores[cells, np.arange(len(column)) - starts[column]])


def _fit_normal(scored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and precision by EM, which allows for gaps that depend on the known values."""
    (rows, size), seen, zeroed = scored.shape, (~np.isnan(scored)).astype(float), np.nan_to_num(scored)
    prior = 2 + size**2 / rows
    variances, axes = np.linalg.eigh((zeroed.T @ zeroed + prior * np.eye(size)) / (seen.T @ seen + prior))
    mean, precision = np.zeros(size), (axes / np.maximum(variances, 0.1)) @ axes.T

    gaps = size - seen.sum(axis=1)
    work = (gaps**3 / 2 + gaps * size).sum() + (rows + 10 * size) * size**2 / 10
    for _ in range(int(np.clip(_WORK // (work + 1), 1, _MOST_STEPS)) if gaps.any() else 1):
        mean, covariance = expected_moments(scored, mean, by_precision(np.ascontiguousarray(precision)))
        precision = np.linalg.inv((rows * covariance + prior * np.eye(size)) / (rows + prior))
    return mean, precision
