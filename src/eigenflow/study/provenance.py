"""What a result depends on: the content, the config and the code."""

import json
import platform
import sysconfig
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from eigenflow import __version__
from eigenflow.config import Config, objects
from eigenflow.config.sections import RecordingSettings, RunningSettings
from eigenflow.config.trust import package

_NUMERIC_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn")
_INCIDENTAL = {*RecordingSettings.model_fields, *RunningSettings.model_fields}
_INCIDENTAL |= {"data", "labels", "test", "sha256", "matrix", "monitor", "version"}
"""Settings that say where a study comes from, runs or goes, and change none of its numbers."""


def versions(config: Config) -> dict[str, str]:
    return _own_versions() | dict(_imported(config))


@cache
def code_version() -> str:
    """A digest of our source and the numeric libraries' versions: a checkout's edits count."""
    ours = Path(__file__).parents[1]
    # In an editable install, flows and tasks lie elsewhere.
    paths = [path for path in ours.rglob("*.py") if path.parent.name not in ("flows", "tasks")]
    return _digest(paths, " ".join(map(version, _NUMERIC_LIBRARIES)))


def study_key(digest: str, config: Config) -> str:
    """Equal for two studies of the same content, settings and code."""
    settings = config.model_dump(mode="json", exclude=_INCIDENTAL)
    facts = json.dumps([digest, settings, code_version(), [*_imported(config)]], sort_keys=True)
    return sha256(facts.encode()).hexdigest()[:32]


def is_reusable(config: Config) -> bool:
    """Whether the key says all. An object may hold more, and the user's module import more."""
    parts = [*config.named_models.values(), *config.steps, config.metric, config.cv]
    parts += config.named_reducers.values()
    if any(not isinstance(part, str | dict | None) for part in parts):
        return False
    return all(_is_installed(_file(package(path))) for path in config.import_paths())


@cache
def _own_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in (*_NUMERIC_LIBRARIES, "prefect", "mlflow")}
    return {"eigenflow": __version__, "python": platform.python_version(), **libraries}


def _imported(config: Config) -> Iterator[tuple[str, str]]:
    """Each other package that the config names, with its version or the digest of its source."""
    for name in sorted({package(path) for path in config.import_paths()} - {"sklearn", "numpy"}):
        if not (file := _file(name)):
            continue
        if _is_installed(file):
            yield name, str(getattr(import_module(name), "__version__", file.stat().st_mtime_ns))
        else:
            yield name, _digest([*file.parent.rglob("*.py")] if file.stem == "__init__" else [file])


def _file(name: str) -> Path | None:
    file = getattr(objects.locate(name), "__file__", None)
    return Path(file) if file else None


def _is_installed(file: Path | None) -> bool:
    return file is not None and file.is_relative_to(sysconfig.get_path("purelib"))


def _digest(paths: list[Path], start: str = "") -> str:
    digest = sha256(start.encode())
    for path in sorted(paths):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
