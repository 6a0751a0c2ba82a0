"""Probabilistic principal components."""

import numpy as np

from gapfit.impute.components import ROUGHLY, ComponentImputer, Components, most_components, most_likely

_HIDDEN = 0.1
_ENOUGH_HIDDEN_CELLS = 400
_MOST_MASKS = 5


class PPCAImputer(ComponentImputer):
    """The maximum-likelihood components of Tipping and Bishop (1999).

    Their number is `components`, but at most one fewer than the coded columns. By default it is the smallest
    number that restores training cells, hidden for the purpose, within one standard error of the best.
    """

    summary = "Fills each gap with its expected value under the table's principal components (probabilistic PCA)."

    def _fit_components(self, coded: np.ndarray) -> Components:
        size = coded.shape[1]
        if self.components is None:
            start = self._best_on_hidden_cells(coded)
            return start.refitted(coded, most_likely(start.count))
        return Components.none(size).refitted(coded, most_likely(min(int(self.components), size - 1)))

    def _best_on_hidden_cells(self, coded: np.ndarray) -> Components:
        """Add components, each fit starting from the last, in ever larger steps."""
        owners, observed = self.coordinates_.owners, ~np.isnan(coded)
        weights, patient = 1 / np.bincount(owners)[owners], np.unique(self._groups, return_inverse=True)[1]
        masks = min(int(np.ceil(_ENOUGH_HIDDEN_CELLS / (_HIDDEN * np.sum(observed * weights)))), _MOST_MASKS)
        draws = np.random.default_rng(0).random((patient.max() + 1, owners.max() + 1))[np.ix_(patient, owners)]
        hidden = [observed & (draws // _HIDDEN == mask) for mask in range(masks)]
        tables = [np.where(cells, np.nan, coded) for cells in hidden]

        most, models = most_components(coded), [Components.none(len(owners))] * masks
        tried, errors = [], []
        for count in sorted({0, most, *(int(1.5**step) for step in range(20) if 1.5**step < most)}):
            if count:
                models = [
                    model.refitted(table, most_likely(count), ROUGHLY)
                    for model, table in zip(models, tables, strict=True)
                ]
            misses = (model.expect(table) - coded for model, table in zip(models, tables, strict=True))
            tried.append(models[0])
            errors.append(
                sum(np.where(cells, miss**2, 0) @ weights for cells, miss in zip(hidden, misses, strict=True))
            )
        excess = np.array(errors) - errors[np.sum(errors, axis=1).argmin()]
        return tried[np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / np.sqrt(len(coded)))]
