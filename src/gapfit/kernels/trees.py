"""The one tree grower, and the walk down its trees.

Predictors are bytes, stored columns x rows. A forest is an int32 matrix with a row per node. A split is
(column << 16 | low << 8 | width, left child): a row goes left when low <= byte <= low + width, and else to
the next node along. That covers a threshold (low 0) and one level against the rest (width 0). A leaf is
(-1, the bits of its float32 value).
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint8, uint32, uint64

from gapfit.kernels.compile import helper, kernel
from gapfit.kernels.random import random_below, random_bits
from gapfit.kernels.shapes import agree

MOST_EDGES = 255
MOST_COLUMNS = 2**15
_LEAF = -1
_TARGET_BITS = 24
_BIT_OF = np.packbits(np.eye(256, dtype=bool), axis=1, bitorder="little").view("<u8")
"""For each byte, four words in which only that bit is set."""


@kernel
def write_bins(values: np.ndarray, edges: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Set out[rows[i]] to the number of `edges` below values[i]. The 255 edges ascend, padded with inf."""
    agree(len(edges) == MOST_EDGES and len(values) == len(rows))
    for i in range(len(values)):
        below = 0
        for power in range(7, -1, -1):
            below += (edges[uint64(below + (1 << power) - 1)] < values[i]) << power
        out[rows[i]] = below


@helper
def _goes_right(byte: int, rule: int) -> np.bool_:
    return uint8(byte - uint8(rule >> 8)) > uint8(rule)


@helper
def find_leaf(nodes: np.ndarray, node: int, bins: np.ndarray, row: int) -> int:
    """The leaf that `row` reaches from `node`."""
    while nodes[uint64(node), 0] != _LEAF:
        rule = nodes[uint64(node), 0]
        node = nodes[uint64(node), 1] + _goes_right(bins[uint64(rule >> 16), uint64(row)], rule)
    return node


@helper
def find_leaves(
    nodes: np.ndarray, root: int, bins: np.ndarray, rows: np.ndarray, leaves: np.ndarray, moving: np.ndarray
) -> None:
    """Set leaves[i] to the leaf that rows[i] reaches. `moving` is scratch space as long as `rows`.

    All rows descend a level at a time, which leaves the processor no branch to guess.
    """
    count = uint64(len(rows) if nodes[root, 0] != _LEAF else 0)
    for row in range(len(rows)):
        leaves[row], moving[row] = root, row
    while count:
        still = uint64(0)
        for place in range(count):
            i = uint64(moving[place])
            node = uint64(leaves[i])
            rule = nodes[node, 0]
            child = nodes[node, 1] + _goes_right(bins[uint64(rule >> 16), uint64(rows[i])], rule)
            leaves[i], moving[still] = child, i
            still += uint64(nodes[uint64(child), 0] != _LEAF)
        count = still


@helper
def _leaf_value(nodes: np.ndarray, leaf: int) -> np.float32:
    return np.int32(nodes[uint64(leaf), 1]).view(np.float32)


@helper
def _fill_histogram(
    bins: np.ndarray,
    column: int,
    members: np.ndarray,
    stats: np.ndarray,
    start: int,
    stop: int,
    histogram: np.ndarray,
    occupied: np.ndarray,
) -> None:
    """Add each member's stats to its byte's slot, and set a bit in `occupied` for each slot in use."""
    if stop - start > 256:
        for i in range(uint64(start), uint64(stop)):
            histogram[bins[uint64(column), members[i]]] += stats[i]
        for word in range(4):
            bits = uint64(0)
            for bit in range(64):
                bits |= uint64(histogram[uint64(64 * word + bit)] != 0) << uint64(bit)
            occupied[word] = bits
    else:
        # In registers, or each row would wait for the last one's write.
        first = second = third = fourth = uint64(0)
        for i in range(uint64(start), uint64(stop)):
            byte = uint64(bins[uint64(column), members[i]])
            histogram[byte] += stats[i]
            first, second = first | _BIT_OF[byte, 0], second | _BIT_OF[byte, 1]
            third, fourth = third | _BIT_OF[byte, 2], fourth | _BIT_OF[byte, 3]
        occupied[0], occupied[1], occupied[2], occupied[3] = first, second, third, fourth


@helper
def _fill_four_slots(
    bins: np.ndarray,
    column: int,
    members: np.ndarray,
    stats: np.ndarray,
    start: int,
    stop: int,
    histogram: np.ndarray,
    occupied: np.ndarray,
    total: int,
) -> None:
    """As `_fill_histogram`, for bytes under four, whose rows would queue to write to the same few slots."""
    odd = high = both = 0
    for i in range(uint64(start), uint64(stop)):
        byte = np.int64(bins[uint64(column), members[i]])
        if_odd = stats[i] & -(byte & 1)
        odd += if_odd
        high += stats[i] & -(byte >> 1)
        both += if_odd & -(byte >> 1)
    zero, one, two = total - odd - high + both, odd - both, high - both
    histogram[0], histogram[1], histogram[2], histogram[3] = zero, one, two, both
    occupied[0] = (zero != 0) | (one != 0) << 1 | (two != 0) << 2 | (both != 0) << 3


@helper
def _scan_histogram(
    histogram: np.ndarray,
    occupied: np.ndarray,
    nominal: bool,
    total: int,
    shift: int,
    min_leaf: int,
    best: float,
) -> tuple[float, int, int, bool]:
    """The best split's gain, range and left stats (0 unless it beats `best`), and whether the column varies.

    Leaves `histogram` and `occupied` empty for the next column.
    """
    weights = (1 << shift) - 1
    weight, target = float(total & weights), float(total >> shift)
    left, best_left, best_range, previous = 0, 0, 0, 0
    slot, smallest = 0, min_leaf * (weight - min_leaf)
    for word in range(4):
        bits = occupied[word]
        occupied[word] = 0
        while bits:
            byte = 64 * word + np.int64(trailing_zeros(bits))  # type: ignore[call-arg]
            bits &= bits - uint64(1)
            slot = histogram[uint64(byte)]
            histogram[uint64(byte)] = 0
            side = slot if nominal else left
            side_weight = float(side & weights)
            rest_weight = weight - side_weight
            # The fall in squared error is imbalance^2 / (side weight x rest weight x weight).
            imbalance = float(side >> shift) * weight - target * side_weight
            size = side_weight * rest_weight
            gain = imbalance * imbalance / size if size >= smallest else 0.0
            # Masks, since the processor would often guess a branch here wrongly.
            better = -np.int64(gain > best)
            best_left ^= (best_left ^ side) & better
            best_range ^= (best_range ^ (previous << 8 | byte)) & better
            best = max(best, gain)
            left += slot
            previous = byte
    before, at = best_range >> 8, best_range & 255
    return best, at << 8 if nominal else (before + at - 1) >> 1, best_left, slot != total


@helper
def _partition(bins: np.ndarray, rule: int, members: np.ndarray, stats: np.ndarray, start: int, stop: int) -> np.int64:
    """Move the members that go left to the front, without branching, and return where they end."""
    middle = uint64(start)
    for i in range(uint64(start), uint64(stop)):
        member, stat = members[i], stats[i]
        members[i], stats[i] = members[middle], stats[middle]
        members[middle], stats[middle] = member, stat
        middle += uint64(not _goes_right(bins[uint64(rule >> 16), member], rule))
    return np.int64(middle)


@kernel
def grow_forest(
    bins: np.ndarray,
    nominal: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    groups: np.ndarray,
    target: np.ndarray,
    classes: bool,
    tried: int,
    most_tried: int,
    min_leaf: int,
    max_depth: int,
    seed: int,
    nodes: np.ndarray,
    roots: np.ndarray,
    out_of_bag: np.ndarray,
) -> int:
    """Grow len(roots) trees into `nodes`, each on a bootstrap sample, and return how many nodes they use.

    `rows` are the training rows, and `groups` numbers their bootstrap units from 0. `target` has an entry for
    every row of `bins`: numbers from 0 to 1, or class codes if `classes`. Each split tries `tried` of
    `columns`, and up to `most_tried` until one varies. Splits minimise squared error, which for 0/1 is Gini's
    criterion; with classes, each node separates one randomly met class from the rest. Unless `out_of_bag` is
    empty, it gains each row's sum of values (or votes for each class) from trees that did not see it, and in its
    last column their count. The caller makes `nodes` long enough.
    """
    members, stats = np.empty(len(rows), np.uint32), np.empty(len(rows), np.int64)
    histogram, occupied = np.zeros(256, np.int64), np.zeros(4, np.uint64)
    pending = np.empty((len(rows) + 1, 5), np.int64)
    columns = columns.copy()
    bits_used = np.zeros(len(bins), np.int64)
    for column in columns:
        used_here = uint8(0)
        for row in range(bins.shape[1]):
            used_here |= bins[uint64(column), row]
        bits_used[column] = used_here
    units = 0
    for group in groups:
        units = max(units, group + 1)
    counts = np.empty(units, np.int64)
    used = 0
    for tree in range(len(roots)):
        key, stream = np.int64(random_bits(seed, tree)), units
        counts[:] = 0
        for draw in range(units):
            counts[uint64(random_below(key, draw, units))] += 1
        weight = 0
        for group in groups:
            weight += counts[uint64(group)]

        # One integer holds a fixed-point sum of targets above a sum of weights: one exact add per row.
        shift = 1
        while weight >> shift:
            shift += 1
        weights, one = (1 << shift) - 1, 1 << min(_TARGET_BITS, 62 - 2 * shift)
        size, total = 0, 0
        for i in range(len(rows)):
            count = counts[uint64(groups[i])]
            fixed = 0 if classes else np.int64(target[uint64(rows[i])] * one)
            members[uint64(size)], stats[uint64(size)] = uint32(rows[i]), ((fixed << shift) + 1) * count
            total += stats[uint64(size)]
            size += count > 0

        # Each column's number is drawn a turn early, so that the processor need not wait for it.
        coming = random_below(key, stream + 1, 2**32)
        roots[tree] = used
        node, start, stop, depth, waiting = used, 0, size, 0, 0
        used += 1
        while True:
            weight = total & weights
            if classes:
                stream += 1
                coming = random_below(key, stream + 1, 2**32)
                value = target[members[start + random_below(key, stream, stop - start)]]
                total = 0
                for i in range(uint64(start), uint64(stop)):
                    stats[i] = (stats[i] & weights) * (((one * (target[members[i]] == value)) << shift) + 1)
                    total += stats[i]
            else:
                value = (total >> shift) / (weight * one)

            best, rule, left = 0.0, _LEAF, 0
            if depth < max_depth and weight >= 2 * min_leaf and 0 < total >> shift < weight * one:
                any_varies = False
                for attempt in range(min(most_tried, len(columns))):
                    # Two rows are parted as well by the first column that parts them as by any other.
                    if (attempt >= tried or stop - start == 2) and any_varies:
                        break
                    stream += 1
                    pick = attempt + (coming * (len(columns) - attempt) >> 32)
                    coming = random_below(key, stream + 1, 2**32)
                    column = columns[uint64(pick)]
                    columns[uint64(pick)], columns[attempt] = columns[attempt], column
                    if bits_used[uint64(column)] < 4:
                        _fill_four_slots(bins, column, members, stats, start, stop, histogram, occupied, total)
                    else:
                        _fill_histogram(bins, column, members, stats, start, stop, histogram, occupied)
                    best, span, side, varies = _scan_histogram(
                        histogram, occupied, nominal[uint64(column)], total, shift, min_leaf, best
                    )
                    any_varies |= varies
                    if side:
                        rule, left = column << 16 | span, side

            nodes[node, 0] = rule
            if rule != _LEAF:
                middle = _partition(bins, rule, members, stats, start, stop)
                nodes[node, 1] = used
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = used + 1, middle, stop
                pending[waiting, 3], pending[waiting, 4] = depth + 1, total - left
                node, stop, depth, total = used, middle, depth + 1, left
                used, waiting = used + 2, waiting + 1
                continue
            nodes[node, 1] = np.float32(value).view(np.int32)
            if waiting == 0:
                break
            waiting -= 1
            node, start, stop = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
            depth, total = pending[waiting, 3], pending[waiting, 4]

        for i in range(len(out_of_bag)):
            if counts[groups[i]] == 0:
                value = _leaf_value(nodes, find_leaf(nodes, roots[tree], bins, rows[i]))
                out_of_bag[i, np.int64(value) if classes else 0] += 1.0 if classes else value
                out_of_bag[i, -1] += 1
    return used


@kernel
def tally_leaves(nodes: np.ndarray, roots: np.ndarray, bins: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Add up the leaves that rows[i] reaches in out[i]: their values if it has one slot, else class votes."""
    leaves, moving = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    for root in roots:
        find_leaves(nodes, root, bins, rows, leaves, moving)
        for i in range(len(rows)):
            value = _leaf_value(nodes, leaves[i])
            if out.shape[1] == 1:
                out[i, 0] += value
            else:
                out[i, np.int64(value)] += 1
