"""Whether an object makes the trip through skops, into another process."""

import sys
from typing import Any
from zipfile import ZIP_DEFLATED

import skops.io

from eigenflow.config.trust import package
from eigenflow.errors import InputError


class Unstorable(Exception):
    """Its message is a clause that says why."""


def require_storable(name: str, part: Any) -> None:
    """Refuse an unfitted estimator or transformer that a model's folder could not hold."""
    try:
        load_back(*dump(part))
    except Unstorable as error:
        raise InputError(
            f"{name} cannot be stored: {error}. Use no lambdas, define each class and function at "
            "the top of a module that you import, and keep locks, files and connections out of "
            "their attributes. Or use eigenflow.compare, which stores nothing."
        ) from None


def dump(part: Any) -> tuple[bytes, list[str]]:
    """A skops file, and the types in it that a loader must be told to trust."""
    try:
        # Most of the file is indented JSON, which the quickest compression all but removes.
        content = skops.io.dumps(part, compression=ZIP_DEFLATED, compresslevel=1)
        types = skops.io.get_untrusted_types(data=content)
    except Exception as error:
        raise Unstorable(f"skops cannot save it ({_cause(error)})") from None
    for path in types:
        if package(path) in ("__main__", "__mp_main__"):
            name = path.partition(".")[2]
            raise Unstorable(f"{name} is defined in the running script or notebook")
        if not _is_importable(path):
            raise Unstorable(f"no other process can import {path}")
    return content, types


def load_back(content: bytes, types: list[str]) -> None:
    try:
        skops.io.loads(content, trusted=types)
    except Exception as error:
        raise Unstorable(f"skops cannot load it again ({_cause(error)})") from None


def _is_importable(path: str) -> bool:
    """Whether `MODULE.NAME`, or a method's `MODULE.CLASS.NAME`, is there."""
    module, _, name = path.rpartition(".")
    if module in sys.modules:
        return hasattr(sys.modules[module], name)
    return "." in module and _is_importable(module)


def _cause(error: Exception) -> str:
    return "it refers to itself" if isinstance(error, RecursionError) else str(error).rstrip(".")
