"""Bayesian principal components."""

from functools import partial

import numpy as np

from gapfit.impute.components import ROUGHLY, ComponentImputer, Components, most_components, most_likely

_MOST_STEPS = 50


class BPCAImputer(ComponentImputer):
    """Components under a prior that shrinks the weak ones and removes the needless (Bishop 1999; Oba et al. 2003).

    Each component's loadings have a normal prior whose width is estimated from them, so the data settle how many
    remain. `components` sets a limit. The loadings are the posterior mode.
    """

    summary = "Fills each gap with its expected value under principal components, the weak ones shrunk (Bayesian PCA)."

    def _fit_components(self, coded: np.ndarray) -> Components:
        rows, size = coded.shape
        most = min(int(self.components or size), size - 1)
        # The prior removes components but seldom admits one, so the fit starts with plenty. Not with all,
        # or a few collinear columns would set the noise, and nothing would be shrunk.
        plenty = min(most, most_components(coded), max(size // 3, 1))
        start = Components.none(size).refitted(coded, most_likely(plenty), ROUGHLY)
        return start.refitted(coded, partial(_most_probable, most=most, ratio=size / rows))


def _most_probable(eigenvalues: np.ndarray, noise: float, most: int, ratio: float) -> tuple[np.ndarray, float]:
    """The variances at the posterior mode, where `ratio` is coordinates to rows."""
    leading = eigenvalues[:most]
    for _ in range(_MOST_STEPS):
        # A variance v solves (1 + ratio) v^2 - (eigenvalue + noise) v + eigenvalue noise = 0, or is mere noise.
        strong = leading[leading > noise * (np.sqrt(1 + ratio) + np.sqrt(ratio)) ** 2]
        root = np.sqrt(np.maximum(np.square(strong + noise) - 4 * (1 + ratio) * strong * noise, 0))
        kept = (strong + noise + root) / (2 * (1 + ratio))
        left = eigenvalues[len(kept) :].sum() + ratio * noise**2 * np.sum(1 / (kept - noise))
        before, noise = noise, float(left / (len(eigenvalues) - len(kept)))
        if abs(noise - before) < 1e-3 * noise:
            break
    return np.maximum(kept, noise), noise
