"""A skops file as plain data, to be changed before anything is made from it."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

Node = dict[str, Any]
"""One object: its `__module__`, `__class__`, `__loader__` and, mostly, `content`."""

_INDEX = "schema.json"


class SkopsFile:
    def __init__(self, path: Path) -> None:
        with ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.root: Node = json.loads(self.members.pop(_INDEX))

    def nodes(self) -> Iterator[Node]:
        waiting: list[Any] = [self.root]
        while waiting:
            item = waiting.pop()
            if isinstance(item, dict):
                if isinstance(item.get("__loader__"), str):
                    yield item
                waiting += item.values()
            elif isinstance(item, list):
                waiting += item

    def array(self, node: Node) -> np.ndarray:
        return np.load(io.BytesIO(self.members[node["file"]]), allow_pickle=False)

    def store(self, array: np.ndarray, name: str) -> Node:
        np.save(content := io.BytesIO(), array, allow_pickle=False)
        self.members[name] = content.getvalue()
        kind = {"__module__": "numpy", "__class__": "ndarray", "__loader__": "NdArrayNode"}
        return kind | {"type": "numpy", "file": name}

    def to_bytes(self) -> bytes:
        with ZipFile(content := io.BytesIO(), "w") as archive:
            for name, member in (self.members | {_INDEX: json.dumps(self.root).encode()}).items():
                archive.writestr(name, member)
        return content.getvalue()


def attributes(node: Node) -> dict[str, Node]:
    return node["content"]["content"]


def value(node: Node) -> Any:
    """Of a number, a string or `None`."""
    return json.loads(node["content"])
