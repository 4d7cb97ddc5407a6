"""Read a model's folder without running any code from it.

MLflow's own loader would unpickle, import the folder's code and trust whichever types the folder
says to trust. Anyone who can write to a shared store could then run code on a colleague's machine.
"""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import skops.io
import yaml
from pydantic import TypeAdapter, ValidationError
from sklearn.pipeline import Pipeline

from eigenflow.errors import InputError
from eigenflow.shipping import respelling
from eigenflow.shipping.packaging import CARD, PIPELINE, SCHEMA
from eigenflow.tables.records import Schema
from eigenflow.tracking.studies import require_format

FILES = (CARD, PIPELINE, SCHEMA)

# What the seven models hold beyond the estimators that skops trusts by itself. Whole packages
# would be too much: numpy, for one, has functions that unpickle and that run source code.
_TRUSTED = (
    "numpy.dtype",
    "scipy.sparse._csr.",
    "sklearn._loss.",
    "sklearn.ensemble._hist_gradient_boosting.",
    "sklearn.metrics._dist_metrics.",
    "sklearn.neighbors._ball_tree.",
    "sklearn.neighbors._kd_tree.",
    "sklearn.tree._tree.",
)


@dataclass(frozen=True)
class Package:
    pipeline: Pipeline
    """For rows that came through the gate, so without the step that respells raw cells."""
    schema: Schema
    run_id: str | None
    """The run that it was logged to."""


def read(folder: Path) -> Package:
    try:
        card = yaml.safe_load((folder / CARD).read_bytes())
        ours = card["metadata"]["eigenflow"]
    except (yaml.YAMLError, LookupError, TypeError):
        raise InputError("Eigenflow did not log this model. Load it with MLflow.") from None
    require_format(ours.get("format"), "This model")
    try:
        schema = TypeAdapter(Schema).validate_json((folder / SCHEMA).read_bytes())
        pipeline = _pipeline(folder / PIPELINE)
    except (FileNotFoundError, BadZipFile, ValidationError):
        raise InputError(f"This model's {SCHEMA} or {PIPELINE} is missing or damaged.") from None
    return Package(respelling.without_respelling(pipeline), schema, card.get("run_id"))


def _pipeline(file: Path) -> Any:
    types = skops.io.get_untrusted_types(file=file)
    if refused := [name for name in types if not _is_stock(name)]:
        raise InputError(
            f"This model holds {', '.join(refused[:5])}, which no pipeline of Eigenflow's does. "
            "It was not loaded, as that could run someone else's code."
        )
    return skops.io.load(file, trusted=types)


def _is_stock(name: str) -> bool:
    if name in respelling.FUNCTIONS:
        return True
    if not name.startswith(_TRUSTED):
        return False
    module, _, attribute = name.rpartition(".")
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError):
        return False
    # A module also holds whatever it has imported from elsewhere.
    return isinstance(found, type) and f"{found.__module__}.{found.__name__}".startswith(_TRUSTED)
