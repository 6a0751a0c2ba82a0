"""A network with one layer of tanh units and a logistic output, fitted by L-BFGS.

Its parameters are one vector: each unit's input weights in turn, then the units' output weights, then the
output's intercept.
"""

import math

import numpy as np
from numpy import uint64

from gapfit.kernels.compile import helper, kernel
from gapfit.kernels.linear import inner

_MEMORY = 6
_SUFFICIENT_FALL = 1e-4


@helper
def _decline(x: float) -> float:
    """exp(-|x|) to within 1e-9, by arithmetic that the processor can do for many rows at once."""
    z = min(abs(x), 32.0) * (-1 / 64)
    y = 1.0 + z * (1.0 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120 + z * (1 / 720))))))
    for _ in range(6):
        y *= y
    return y


@helper
def _add(a: np.ndarray, i: int, times: float, b: np.ndarray, j: int) -> None:
    for c in range(uint64(a.shape[1])):
        a[uint64(i), c] += times * b[uint64(j), c]


@helper
def _backpropagate(
    hidden: np.ndarray, signs: np.ndarray, parameters: np.ndarray, output: np.ndarray, gradient: np.ndarray
) -> float:
    """The summed log loss. Turns `hidden` from each unit's input into the loss's derivative by that input.

    Writes the output layer's part of gradient[0]. `output` is scratch space, 2 x rows.
    """
    units, rows, last = len(hidden), uint64(len(signs)), parameters.shape[1] - 1
    for i in range(rows):
        output[0, i] = parameters[0, last]
    for unit in range(units):
        weight = parameters[0, last - units + unit]
        for i in range(rows):
            tail = _decline(2.0 * hidden[unit, i])
            hidden[unit, i] = math.copysign((1.0 - tail) / (1.0 + tail), hidden[unit, i])
            output[0, i] += weight * hidden[unit, i]
    for i in range(rows):
        tail = _decline(output[0, i])
        output[1, i] = -signs[i] * (tail if signs[i] * output[0, i] > 0 else 1.0) / (1.0 + tail)
    loss, likelihood, total = 0.0, 1.0, 0.0
    for i in range(rows):
        loss += max(-signs[i] * output[0, i], 0.0)
        likelihood *= max(abs(output[1, i]), 1.0 - abs(output[1, i]))
        total += output[1, i]
        if likelihood < 1e-200:
            loss, likelihood = loss - math.log(likelihood), 1.0
    gradient[0, last] = total
    for unit in range(units):
        weight = parameters[0, last - units + unit]
        gradient[0, last - units + unit] = inner(hidden, unit, output, 1)
        for i in range(rows):
            hidden[unit, i] = weight * output[1, i] * (1.0 - hidden[unit, i] * hidden[unit, i])
    return loss - math.log(likelihood)


@kernel
def fit_network(
    design: np.ndarray,
    transposed: np.ndarray,
    signs: np.ndarray,
    penalty: float,
    tolerance: float,
    most_steps: int,
    parameters: np.ndarray,
    inputs: np.ndarray,
) -> float:
    """Move parameters[0] from its random start until three steps each gain under `tolerance`; return the loss.

    The loss is the summed log loss plus penalty / 2 times the squares of all but the output's intercept. `signs`
    is 1 for an event and -1 otherwise. `inputs` is a view of the input weights, units x design columns.
    """
    size, (units, width) = parameters.shape[1], inputs.shape
    hidden, output = np.empty((units, len(signs))), np.empty((2, len(signs)))
    by_input, gradient, direction = np.empty((units, width)), np.zeros((1, size)), np.zeros((1, size))
    moves, changes, factors = np.zeros((_MEMORY, size)), np.zeros((_MEMORY, size)), np.zeros((2, _MEMORY))
    best, promised, length, scale, steps, calm = np.inf, 0.0, 1.0, 1.0 / (len(signs) + penalty), 0, 0
    for _ in range(most_steps):
        np.dot(inputs, transposed, hidden)
        loss = _backpropagate(hidden, signs, parameters, output, gradient)
        np.dot(hidden, design, by_input)
        for unit in range(units):
            for c in range(width):
                gradient[0, unit * width + c] = by_input[unit, c]
        for c in range(size - 1):
            gradient[0, c] += penalty * parameters[0, c]
            loss += 0.5 * penalty * parameters[0, c] * parameters[0, c]
        if not loss <= best + _SUFFICIENT_FALL * length * promised:
            _add(parameters, 0, -0.7 * length, direction, 0)
            length *= 0.3
            continue
        calm, best = calm + 1 if best - loss < tolerance else 0, loss
        if steps:
            slot = (steps - 1) % _MEMORY
            for c in range(size):
                moves[slot, c], changes[slot, c] = length * direction[0, c], changes[slot, c] + gradient[0, c]
            curvature = inner(moves, slot, changes, slot)
            # Where the loss curves downwards the pair is ignored, and the next step is bolder.
            factors[0, slot] = 1.0 / curvature if curvature > 1e-12 else 0.0
            scale = curvature / inner(changes, slot, changes, slot) if curvature > 1e-12 else 2.0 * scale
        for c in range(size):
            direction[0, c] = -gradient[0, c]
        oldest = max(steps - _MEMORY, 0)
        for step in range(steps - 1, oldest - 1, -1):
            slot = step % _MEMORY
            factors[1, slot] = factors[0, slot] * inner(moves, slot, direction, 0)
            _add(direction, 0, -factors[1, slot], changes, slot)
        _add(direction, 0, scale - 1.0, direction, 0)
        for step in range(oldest, steps):
            slot = step % _MEMORY
            _add(direction, 0, factors[1, slot] - factors[0, slot] * inner(changes, slot, direction, 0), moves, slot)
        for c in range(size):
            changes[steps % _MEMORY, c] = -gradient[0, c]
        promised, length, steps = inner(gradient, 0, direction, 0), 1.0, steps + 1
        _add(parameters, 0, length, direction, 0)
        if calm == 3:
            break
    # The last move was never checked.
    _add(parameters, 0, -length, direction, 0)
    return best
