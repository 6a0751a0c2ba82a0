"""Counter-based random numbers: a draw depends on its key and stream, never on what was drawn before."""

import numpy as np

from gapfit.kernels.compile import helper, kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)


@helper
def random_bits(key: int, stream: int) -> np.uint64:
    """64 random bits: output number `stream` of the SplitMix64 generator that starts at `key`."""
    z = np.uint64(key) + (np.uint64(stream) + np.uint64(1)) * _STEP
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def random_below(key: int, stream: int, count: int) -> np.int64:
    """A whole number from 0 to count - 1, for a count under 2**32."""
    return np.int64(((random_bits(key, stream) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@helper
def another_below(uniform: float, count: int) -> np.int64:
    """A whole number from 0 to count - 1 that follows from `uniform`, yet is unrelated to its size."""
    return random_below(int(uniform * 2.0**52), 0, count)


@kernel
def keyed_uniforms(keys: np.ndarray, rows: np.ndarray, stream: int) -> np.ndarray:
    """For each of `rows`, a number strictly between 0 and 1 from its key."""
    uniforms = np.empty(len(rows))
    for i in range(len(rows)):
        uniforms[i] = (np.int64(random_bits(keys[rows[i]], stream) >> np.uint64(12)) + 0.5) * 2.0**-52
    return uniforms


@kernel
def hash_rows(words: np.ndarray, seed: int) -> np.ndarray:
    """One key per row of the integer matrix `words`, from that row's content alone."""
    keys = np.empty(words.shape[0], np.int64)
    for i in range(words.shape[0]):
        key = np.int64(seed)
        for j in range(words.shape[1]):
            key = np.int64(random_bits(key, words[i, j]))
        keys[i] = key
    return keys
