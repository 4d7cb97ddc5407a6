"""Read a model's folder without running any code that the user has not trusted.

MLflow's own loader would unpickle, import the folder's code and trust whichever types the folder
says to trust. Anyone who can write to a shared store could then run code on a colleague's machine.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile
from zlib import error as CompressionError

import pandas as pd
import sklearn
import skops.io
import yaml
from pydantic import TypeAdapter
from sklearn.pipeline import Pipeline

from eigenflow.arms.quiet import quiet
from eigenflow.config.objects import locate
from eigenflow.config.trust import require_trust
from eigenflow.errors import InputError
from eigenflow.shipping import migration, respelling, stock
from eigenflow.shipping.packaging import CARD, FORMAT, PIPELINE, SCHEMA
from eigenflow.shipping.skops_file import SkopsFile, attributes, value
from eigenflow.tables.records import Schema

FILES = (CARD, PIPELINE, SCHEMA)

_UNPICKLERS = re.compile(
    r"(_?pickle|cloudpickle|dill|joblib|numpy|shelve|torch)\.(.*\.)?_?(loads?|open|\w*Unpickler)"
    r"|.*\.read_pickle"
)


@dataclass(frozen=True)
class Package:
    pipeline: Pipeline
    """For rows that came through the gate, so without the steps that only serving needs."""
    schema: Schema
    run_id: str | None
    """The run that it was logged to."""


def read(folder: Path, trust: Collection[str] = ()) -> Package:
    """`trust` names the packages whose types and functions the model may hold, beyond `stock`."""
    card = _card(folder)
    try:
        schema = TypeAdapter(Schema).validate_json((folder / SCHEMA).read_bytes())
        file = _without_serving(SkopsFile(folder / PIPELINE))
        fitted_by = str(card["flavors"]["sklearn"]["sklearn_version"])
    except (OSError, BadZipFile, CompressionError, ValueError, LookupError, TypeError):
        raise InputError(f"This model's {SCHEMA} or {PIPELINE} is missing or damaged.") from None
    with _explained(fitted_by):
        migration.convert(file)
        content = file.to_bytes()
        types = skops.io.get_untrusted_types(data=content)
        _admit([path for path in types if not stock.is_stock(path)], trust)
        pipeline = skops.io.loads(content, trusted=types)
        if respelling.COMPONENTS in pipeline.named_steps:
            pipeline = pipeline[0].named_transformers["pca"][:-1]
        if fitted_by != sklearn.__version__:
            migration.complete(pipeline)
            _try_one_row(pipeline, schema)
    return Package(pipeline, schema, card.get("run_id"))


def _card(folder: Path) -> dict:
    try:
        card = yaml.safe_load((folder / CARD).read_bytes())
        stored = card["metadata"]["eigenflow"]["format"]
    except (yaml.YAMLError, LookupError, TypeError):
        raise InputError("Eigenflow did not log this model. Load it with MLflow.") from None
    if stored not in range(1, FORMAT + 1):
        raise InputError(
            f"This model has format {stored}, and this Eigenflow reads up to {FORMAT}. "
            "Upgrade Eigenflow."
        )
    return card


def _without_serving(file: SkopsFile) -> SkopsFile:
    """Those steps call methods by name, which no loader could trust. So they are never made."""
    serving = (respelling.STEP, respelling.NAMED)
    steps = attributes(file.root)["steps"]["content"]
    steps[:] = [step for step in steps if value(step["content"][0]) not in serving]
    for node in file.nodes():
        module = stock.public(str(node.get("__module__")))
        if f"{module}.{node.get('__class__')}" in stock.FUNCTIONS:
            node["__module__"] = module
    return file


def _admit(foreign: list[str], trust: Collection[str]) -> None:
    _refuse_unpicklers(foreign)
    require_trust(foreign, trust, "This model")
    # A trusted module also holds whatever it has imported from elsewhere.
    found = [locate(path) for path in foreign]
    origins = [f"{f.__module__}.{f.__name__}" for f in found if getattr(f, "__module__", None)]
    _refuse_unpicklers(origins)
    elsewhere = [path for path in origins if path not in foreign and not stock.is_stock(path)]
    require_trust(elsewhere, trust, "This model")


def _refuse_unpicklers(paths: list[str]) -> None:
    if refused := next(filter(_UNPICKLERS.fullmatch, paths), None):
        raise InputError(f"This model uses {refused}. Eigenflow unpickles nothing, trusted or not.")


def _try_one_row(pipeline: Pipeline, schema: Schema) -> None:
    """An object that lacks what its class now needs would fail only once it is used."""
    row = pd.DataFrame(1.0, [0], list(schema.columns))
    for name, levels in schema.levels.items():
        row[name] = pd.Series(levels[:1], dtype=object)
    with quiet(), suppress(ValueError):  # The row is made up, and a user's step may refuse it.
        getattr(pipeline, "predict" if hasattr(pipeline, "predict") else "transform")(row)


@contextmanager
def _explained(fitted_by: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"This model cannot be loaded here: {str(error).rstrip('.')}. It was stored with "
            f"scikit-learn {fitted_by}, and this is {sklearn.__version__}. Install the versions in "
            "its requirements.txt, or fit it afresh with `eigenflow rerun`."
        ) from None
