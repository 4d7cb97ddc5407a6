"""Carry a model from the scikit-learn that stored it to the one that is installed.

scikit-learn itself promises nothing here. A release joins `TESTED` once models go both ways
between it and the others in tests/stored; until then, its own warning stands.
"""

import inspect
import json
from functools import cache
from typing import Any

import numpy as np
import sklearn
from sklearn.tree._tree import NODE_DTYPE

from eigenflow.shipping.parts import estimators_in
from eigenflow.shipping.skops_file import Node, SkopsFile, attributes, value

TESTED = ("1.9.", "1.10.")

# In 1.10, trees learned to split on categories.
_SPLIT_KIND = "split_kind"
_LEAF, _NUMERIC = -1, 0
_NO_CATEGORIES = ("is_categorical_", "_preprocessor", "_categorical_encoder", "_categorical_counts")


def convert(file: SkopsFile) -> None:
    """What must change before the objects can be made."""
    for node in file.nodes():
        if node["__loader__"] == "TreeNode":
            _convert_tree(file, node)
        elif node["__loader__"] == "DictNode":
            stamp = node["content"].get("_sklearn_version")
            if stamp and all(v.startswith(TESTED) for v in (value(stamp), sklearn.__version__)):
                stamp["content"] = json.dumps(sklearn.__version__)


def complete(pipeline: Any) -> None:
    """Give the loaded objects what their classes have gained since."""
    for part in estimators_in(pipeline):
        kind: type = type(part)
        for name, default in _defaults(kind).items():
            if not hasattr(part, name):
                setattr(part, name, default)
        if hasattr(part, "_preprocess_X") and vars(part).keys() & {"tree_", "estimators_"}:
            vars(part).update(dict.fromkeys(_NO_CATEGORIES) | vars(part))


@cache
def _defaults(kind: type) -> dict[str, Any]:
    parameters = inspect.signature(kind).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def _convert_tree(file: SkopsFile, tree: Node) -> None:
    held, arguments = attributes(tree), tree["__reduce__"]["args"]["content"]
    stored = file.array(held["nodes"])
    theirs, ours = set(stored.dtype.names or ()), set(NODE_DTYPE.names)
    if (_SPLIT_KIND in theirs) == (_SPLIT_KIND in ours):
        return
    nodes = np.zeros(len(stored), NODE_DTYPE)
    for field in theirs & ours:
        nodes[field] = stored[field]
    name = held["nodes"]["file"]
    if _SPLIT_KIND in ours:
        nodes[_SPLIT_KIND] = np.where(nodes["left_child"] == _LEAF, _LEAF, _NUMERIC)
        arguments.append(file.store(np.full(value(arguments[0]), -1, np.intp), f"levels-{name}"))
    elif (file.array(arguments.pop()) >= 0).any():
        raise ValueError("its trees split on categories")
    held["nodes"] = file.store(nodes, f"nodes-{name}")
