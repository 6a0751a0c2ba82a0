"""Random numbers that belong to a row, so that no other row can change them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gapfit.kernels.random import hash_rows, keyed_uniforms

Noise = Callable[[np.ndarray, int], np.ndarray]
"""Given rows and the number of a step, a uniform random number for each row."""


def noise_by_number(numbers: np.ndarray, seed: int) -> Noise:
    """For training rows, numbered by position so that equal rows get independent draws, or by patient."""
    return partial(keyed_uniforms, hash_rows(numbers[:, None].astype(np.int64, order="C"), seed))


def noise_by_content(values: np.ndarray, seed: int) -> Noise:
    """For new rows: each gets the same numbers in any batch."""
    # Single precision, so that a value's last bits, which files do not always keep, change no draw.
    with np.errstate(over="ignore"):
        words = np.where(np.isnan(values), -1, (values + 0.0).astype(np.float32).view(np.int32))
    return partial(keyed_uniforms, hash_rows(words.astype(np.int64, order="C"), seed))
