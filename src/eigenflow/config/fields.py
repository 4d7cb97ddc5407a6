"""Settings as people type them: one value for a list, any letter case, a range for numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, WithJsonSchema

from eigenflow.config.objects import IMPORT, describe, title
from eigenflow.runtime.redaction import redact

Task = Literal["classification", "regression"]
Scaler = Literal["standard", "minmax", "robust", "none"]
Rule = Literal["kaiser", "elbow", "parallel"]
Distance = Literal["cosine", "euclidean", "dot"]

MAX_COMPONENTS = 100_000


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        validate_by_name=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield from self.model_dump(exclude_defaults=True).items()


def as_text(value: Any) -> Any:
    """YAML and Python give positions, codes and paths as numbers and objects."""
    return str(value) if hasattr(value, "__fspath__") or hasattr(value, "__float__") else value


def as_list(value: Any) -> Any:
    if value is None:
        return []
    # An ensemble can be iterated over, and a mapping may describe one object.
    single = isinstance(value, str | Mapping) or hasattr(value, "fit")
    return list(value) if isinstance(value, Iterable) and not single else [value]


def as_choice(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def as_items(value: Any) -> list[Any]:
    """A list whose text is cut at commas, and whose objects stay whole."""
    pieces = (item.split(",") if isinstance(item, str) else [item] for item in as_list(value))
    items = (item.strip() if isinstance(item, str) else item for piece in pieces for item in piece)
    return [item for item in items if not isinstance(item, str) or item]


def as_name(value: Any, joiner: str = "-") -> Any:
    """A built-in name in its one spelling. Import paths and objects stay as they are.

    >>> as_name("Naive Bayes"), as_name("lightgbm.LGBMClassifier")
    ('naive-bayes', 'lightgbm.LGBMClassifier')
    """
    if not isinstance(value, str):
        return value
    return value.strip() if "." in value else re.sub("[-_ ]", joiner, as_choice(value))


def as_components(value: Any) -> Any:
    """
    >>> as_components("2,4-6"), as_components("Kaiser")
    ([2, 4, 5, 6], 'kaiser')
    """
    if isinstance(value, str) and as_choice(value) in ("auto", *get_args(Rule)):
        return as_choice(value)
    counts: set[int] = set()
    for item in map(str, as_items(value)):
        span = re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", item)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= MAX_COMPONENTS:
            raise ValueError(
                f"{item!r} is no count of components. Give auto, kaiser, elbow, parallel, a "
                f"number from 1 to {MAX_COMPONENTS:,} or a range such as 1-30; "
                "for a share such as 0.85, set variance"
            )
        counts.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    if not counts:
        raise ValueError("give at least one count of components")
    return sorted(counts)


def as_models(value: Any) -> list[str] | dict[str, Any]:
    """Names and import paths as a list; with any object or name of the user's, a mapping."""
    if isinstance(value, Mapping) and IMPORT not in value:
        for name, model in value.items():
            if model is None or (isinstance(model, Mapping) and IMPORT not in model):
                raise ValueError(
                    "list the names here, and put their arguments under hyperparameters"
                )
            if not (str(name).isprintable() and re.fullmatch("[^,/]{1,100}", str(name))):
                raise ValueError(f"{name!r} is no name: give 1 to 100 characters, without , or /")
        return {str(name): as_name(model) for name, model in value.items()}
    models = [as_name(model) for model in as_items(value)]
    if all(isinstance(model, str) for model in models):
        return list(dict.fromkeys(models))
    named, seen = {}, Counter[str]()
    for model in models:
        seen[name := title(model)] += 1
        named[name if seen[name] == 1 else f"{name}-{seen[name]}"] = model
    return named


choice = BeforeValidator(as_choice)
Text = Annotated[str, BeforeValidator(as_text)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
# Every dump masks credentials, which keeps them out of flow parameters and of MLflow.
Address = Annotated[Text, PlainSerializer(redact, return_type=str)]
Value = Annotated[Any, PlainSerializer(describe)]
"""Anything. It is dumped as plain data, from which `objects.restore` builds it again."""
Object = Annotated[Value, WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "object"}]})]
"""A built-in name, an import path, an object, or the description of one."""
Models = Annotated[list[str] | dict[str, Object], BeforeValidator(as_models)]
