"""Opening a booster from a model file. XGBoost follows a tree's indices unchecked, so they are checked here."""

import io
from typing import Any

import numpy as np

from gapfit.storable import require, require_indices

_NUMBERS = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"T": True, b"F": False, b"Z": None}
_PER_NODE = ("right_children", "parents", "split_indices", "split_conditions", "split_type", "default_left")
_MOST_CATEGORIES = 2**16


def check_booster(model: np.ndarray) -> None:
    """Raise unless these bytes are a booster whose trees lead only to their own nodes, columns and outputs."""
    stream = io.BytesIO(model.tobytes())
    require(model.dtype == np.uint8 and stream.read(1) == b"{")
    learner = _value(stream, b"{")["learner"]
    sizes, booster = learner["learner_model_param"], learner["gradient_booster"]
    columns, outputs, trees = int(sizes["num_feature"]), int(sizes["num_target"]), booster["model"]["trees"]
    require(booster["name"] == "gbtree" and int(sizes["num_class"]) == 0 and 0 < outputs < _MOST_CATEGORIES)
    require(sorted(tree["id"] for tree in trees) == list(range(len(trees))))
    require(list(booster["model"]["iteration_indptr"]) == list(range(len(trees) + 1)))
    require(list(booster["model"]["tree_info"]) == [0] * len(trees))
    for tree in trees:
        _check_tree(tree, columns, outputs)


def _check_tree(tree: dict[str, Any], columns: int, outputs: int) -> None:
    left, right, declared = tree["left_children"], tree["right_children"], tree["tree_param"]
    size, splits = len(left), np.flatnonzero(left != -1)
    require(size == int(declared["num_nodes"]) > 0 and all(len(tree[name]) == size for name in _PER_NODE))
    require(max(int(declared["size_leaf_vector"]), 1) == outputs)
    # Children follow their parent, side by side, so every walk ends.
    require(((splits < left[splits]) & (right[splits] == left[splits] + 1) & (right[splits] < size)).all())
    require_indices(tree["parents"][1:], 0, size)
    require_indices(tree["split_indices"][splits], 0, columns)
    if "leaf_weights" in tree:
        require_indices(right[left == -1], 0, len(tree["leaf_weights"]) // outputs)
    elif outputs > 1:
        require(len(tree["base_weights"]) == size * outputs)
    if len(tree["categories_nodes"]) or tree["split_type"].any():
        require(np.array_equal(tree["categories_nodes"], np.flatnonzero(tree["split_type"])))
        starts, lengths = tree["categories_segments"], tree["categories_sizes"]
        require(len(starts) == len(lengths) == len(tree["categories_nodes"]))
        require_indices(np.concatenate([starts, lengths, starts + lengths]), 0, len(tree["categories"]) + 1)
        require_indices(tree["categories"], 0, _MOST_CATEGORIES)


def _value(stream: io.BytesIO, marker: bytes) -> Any:
    """The next value of Universal Binary JSON as XGBoost writes it, with every array counted."""
    if marker == b"{":
        found = {}
        while (marker := stream.read(1)) != b"}":
            key = _text(stream, marker)
            require(key not in found)
            found[key] = _value(stream, stream.read(1))
        return found
    if marker == b"[":
        if (marker := stream.read(1)) == b"#":
            return [_value(stream, stream.read(1)) for _ in range(_count(stream, stream.read(1)))]
        kind = np.dtype(_NUMBERS[stream.read(1)])
        require(marker == b"$" and stream.read(1) == b"#")
        count = _count(stream, stream.read(1))
        return np.frombuffer(stream.read(count * kind.itemsize), kind, count)
    if marker == b"S":
        return _text(stream, stream.read(1))
    if marker in _CONSTANTS:
        return _CONSTANTS[marker]
    kind = np.dtype(_NUMBERS[marker])
    return np.frombuffer(stream.read(kind.itemsize), kind).item()


def _count(stream: io.BytesIO, marker: bytes) -> int:
    require(marker == b"L")
    return int.from_bytes(stream.read(8))


def _text(stream: io.BytesIO, marker: bytes) -> str:
    return stream.read(_count(stream, marker)).decode()
