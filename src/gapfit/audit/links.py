"""Links between rows: a number for each row that linked rows share, and -1 for a row with none."""

import numpy as np
import pandas as pd

from gapfit.data.labels import label_key


def keys_of(cells: pd.Series) -> np.ndarray:
    """A number for each ID, however it is spelled, in the order of the IDs, and -1 where there is none."""
    codes, distinct = pd.factorize(cells, sort=cells.dtype.kind != "O")
    if cells.dtype.kind != "O":
        return codes
    # Long whole numbers would collide as floats, so they are compared as text.
    spellings = [label_key(str(value)) for value in distinct]
    # The shorter first, which puts numbers typed as text in their order too.
    order = {key: place for place, key in enumerate(sorted(set(spellings), key=lambda key: (len(key), key)))}
    return np.array([*(order[key] for key in spellings), -1])[codes]


def shared(keys: np.ndarray) -> tuple[int, int]:
    """How many rows share their key with another, and how many keys those are."""
    sizes = np.bincount(keys[keys >= 0])
    return int(sizes[sizes > 1].sum()), int((sizes > 1).sum())


def joined(count: int, links: list[np.ndarray]) -> np.ndarray:
    """A number for each row, from 0 in order of appearance. Rows that share a key in any link share it."""
    links = [keys for keys in links if shared(keys)[0]]
    if not links:
        return np.arange(count, dtype=np.int64)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, firsts = [], []
    for keys in links:
        linked = np.flatnonzero(keys >= 0)
        _, first, inverse = np.unique(keys[linked], return_index=True, return_inverse=True)
        rows.append(linked)
        firsts.append(linked[first[inverse]])
    edges = np.concatenate(rows), np.concatenate(firsts)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(count, count))
    return pd.factorize(connected_components(graph, directed=False)[1])[0].astype(np.int64)
