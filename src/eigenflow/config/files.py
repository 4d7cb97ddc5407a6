"""Turn what the user named (an example, a YAML file or a table) and their options into a config."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from eigenflow.config import Config
from eigenflow.errors import InputError, suggest

_YAML = (".yaml", ".yml")
TABLES = ("data", "labels", "test")


def examples() -> dict[str, Path]:
    """The bundled example studies, by name."""
    paths = sorted(Path(str(files("eigenflow.configs"))).glob("*.yaml"))
    return {path.stem: path for path in paths}


def load_config(source: str | Path | Config, **options: Any) -> Config:
    """The config that `source` names, overridden by the options that are not `None`."""
    settings = _settings(source)
    options = {key: value for key, value in options.items() if value is not None}
    if options.keys() & {"components", "variance"}:
        settings.pop("components", None)
        settings.pop("variance", None)
    if "data" in options:
        settings.pop("sha256", None)  # It belongs to the table that is being replaced.
        if "://" not in str(options["data"]):
            settings.pop("query", None)
    options |= {key: _anchor(options[key], Path.cwd()) for key in TABLES if key in options}
    if isinstance(matrix := settings.get("matrix"), dict):
        settings["matrix"] = {
            axis: values for axis, values in matrix.items() if axis not in options
        }
    return Config.parse(settings | options)


def _settings(source: str | Path | Config) -> dict[str, Any]:
    if isinstance(source, Config):
        return {Config.model_fields[key].alias or key: value for key, value in source}
    name = str(source)
    if name in examples() and not Path(name).is_file():
        return _read_yaml(examples()[name])
    if name.lower().endswith(_YAML) and "://" not in name:
        return _read_yaml(Path(name).expanduser())
    if name.replace("-", "_").isidentifier() and not Path(name).exists():
        raise InputError(f"There is no file or example {name!r}. {suggest(name, examples())}")
    return {"data": _anchor(name, Path.cwd())}


def _read_yaml(path: Path) -> dict[str, Any]:
    import yaml

    try:
        with path.open("rb") as stream:
            settings = yaml.safe_load(stream)
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"The config is no valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} should hold settings, one per line, such as `data: table.csv`.")
    for section in (settings, settings.get("matrix")):
        for key in TABLES:
            if isinstance(section, dict) and section.get(key):
                section[key] = _anchor(section[key], path.absolute().parent)
    return {"name": path.stem} | settings


def _anchor(data: Any, base: Path) -> Any:
    """Make paths absolute, so that a config means the same from any working folder."""
    if isinstance(data, list):
        return [_anchor(item, base) for item in data]
    if isinstance(data, str) and (sqlite := re.fullmatch(r"(sqlite[+\w]*:///)(.+)", data)):
        return sqlite[1] + _anchor(sqlite[2], base)
    if not isinstance(data, str | Path) or "://" in str(data):
        return data
    if str(data).startswith(("sklearn:", "generated:", "dataframe:")):
        return data
    return str(base / Path(data).expanduser())
