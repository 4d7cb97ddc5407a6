"""What a result depends on: the content, the config and the code."""

import json
import platform
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from eigenflow import __version__
from eigenflow.config import Config

_NUMERIC_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn")
# Settings that say where a study comes from, runs or goes, and change none of its numbers.
_INCIDENTAL = {
    "name", "description", "data", "sha256", "workers", "dask", "experiment", "register_as",
    "log_rows", "matrix", "monitor",
}  # fmt: skip


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in (*_NUMERIC_LIBRARIES, "prefect", "mlflow")}
    return {"eigenflow": __version__, "python": platform.python_version(), **libraries}


@cache
def code_version() -> str:
    """A digest of our source and the numeric libraries' versions: a checkout's edits count."""
    digest = sha256(" ".join(map(version, _NUMERIC_LIBRARIES)).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        if path.parent.name not in ("flows", "tasks"):  # Elsewhere in an editable install.
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def study_key(digest: str, config: Config) -> str:
    """Equal for two studies exactly when one can stand in for the other."""
    settings = config.model_dump(mode="json", exclude=_INCIDENTAL)
    facts = json.dumps([digest, settings, code_version()], sort_keys=True)
    return sha256(facts.encode()).hexdigest()[:32]
