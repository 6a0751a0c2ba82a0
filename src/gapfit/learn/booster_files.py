"""Opening a booster from a model file. XGBoost follows a tree's indices unchecked, so they are checked here."""

import io
from typing import Any

import numpy as np

from gapfit.storable import require, require_indices

_FORMATS = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_NUMBERS = {marker: np.dtype(code) for marker, code in _FORMATS.items()}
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
    if trees:
        _check_trees(trees, columns, outputs)


def _check_trees(trees: list[dict[str, Any]], columns: int, outputs: int) -> None:
    """All at once, since a model can have thousands."""

    def lengths(name: str) -> np.ndarray:
        return np.array([len(tree[name]) for tree in trees])

    def joined(name: str) -> np.ndarray:
        return np.concatenate([tree[name] for tree in trees], dtype=np.int64)

    sizes, declared = lengths("left_children"), [tree["tree_param"] for tree in trees]
    require(sizes.all() and all((lengths(name) == sizes).all() for name in _PER_NODE))
    require(sizes.tolist() == [int(each["num_nodes"]) for each in declared])
    require(all(max(int(each["size_leaf_vector"]), 1) == outputs for each in declared))
    owner = np.repeat(np.arange(len(trees)), sizes)
    node, size = np.arange(len(owner)) - (sizes.cumsum() - sizes)[owner], sizes[owner]
    left, right, parents = joined("left_children"), joined("right_children"), joined("parents")
    splits = left != -1
    # Children follow their parent, side by side, so every walk ends.
    require(((node < left) & (right == left + 1) & (right < size))[splits].all())
    require(((parents >= 0) & (parents < size))[node > 0].all())
    require_indices(joined("split_indices")[splits], 0, columns)
    for tree in trees:
        if "leaf_weights" in tree:
            leaves = tree["right_children"][tree["left_children"] == -1]
            require_indices(leaves, 0, len(tree["leaf_weights"]) // outputs)
        elif outputs > 1:
            require(len(tree["base_weights"]) == len(tree["left_children"]) * outputs)

    on_levels = joined("split_type") != 0
    counts = np.bincount(owner[on_levels], minlength=len(trees))
    require(all((lengths(f"categories_{part}") == counts).all() for part in ("nodes", "segments", "sizes")))
    require(np.array_equal(joined("categories_nodes"), node[on_levels]))
    starts, spans = joined("categories_segments"), joined("categories_sizes")
    room = lengths("categories")[owner[on_levels]]
    require(((starts >= 0) & (starts <= room) & (spans >= 0) & (spans <= room - starts)).all())
    require_indices(joined("categories"), 0, _MOST_CATEGORIES)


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
        kind = _NUMBERS[stream.read(1)]
        require(marker == b"$" and stream.read(2) == b"#L")
        count = int.from_bytes(stream.read(8))
        return np.frombuffer(stream.read(count * kind.itemsize), kind, count)
    if marker == b"S":
        return _text(stream, stream.read(1))
    if marker in _CONSTANTS:
        return _CONSTANTS[marker]
    kind = _NUMBERS[marker]
    return np.frombuffer(stream.read(kind.itemsize), kind).item()


def _count(stream: io.BytesIO, marker: bytes) -> int:
    require(marker == b"L")
    return int.from_bytes(stream.read(8))


def _text(stream: io.BytesIO, marker: bytes) -> str:
    return stream.read(_count(stream, marker)).decode()
