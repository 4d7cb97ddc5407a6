"""Tables whose rows are searched for their neighbours, as embeddings are."""

from collections.abc import Iterable, Mapping, Sequence

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.findings import flag
from eigenflow.tables.names import listing
from eigenflow.tables.records import Roles, Schema, are_names

_SAMPLE_CELLS = 16_000_000
_SAMPLE_ROWS = (2_000, 20_000)


def sample_size(width: int) -> int:
    """How many rows are searched, unless `sample_rows` says."""
    return min(max(_SAMPLE_CELLS // width, _SAMPLE_ROWS[0]), _SAMPLE_ROWS[1])


def is_one_vector(schema: Schema, config: Config) -> bool:
    """Whether the features are one vector, so that a search takes their numbers as they are."""
    if schema.vectors:
        return len(schema.inputs) == 1
    numbers = not (schema.levels or schema.dates or schema.sparse)
    return numbers and is_plain_vector(schema.layout, config)


def is_plain_vector(layout: tuple[str, ...], config: Config) -> bool:
    """Whether plain columns of numbers are searched as one vector, as those of an array are."""
    is_meant = not are_names(layout) or config.distance in ("cosine", "dot")
    return config.target is None and asks_for_search(config) and is_meant


def asks_for_search(config: Config) -> bool:
    """Of a study without a target."""
    return config.goal == "compress" or config.distance is not None


def writes_vector(schema: Schema, config: Config) -> bool:
    """Whether `transform` gives one column of vectors by default."""
    if schema.target is not None:
        return config.goal == "compress" and bool(schema.vectors)
    return is_one_vector(schema, config)


def beside_vector(
    features: Iterable[str], vectors: Mapping[str, Sequence[str]], roles: Roles, config: Config
) -> list[str]:
    """The features that a vector is searched without, as a store would search it alone."""
    names = dict.fromkeys(features)
    used = [name for name, parts in vectors.items() if names.keys() & set(parts)]
    if roles.target or not (used and asks_for_search(config)):
        return []
    if len(used) > 1:
        raise InputError(
            f"{listing(used)} each hold vectors, and a search is by one. Study one at a time, "
            f"as with {flag('drop', *used[1:])}."
        )
    wanted = {*vectors[used[0]], *roles.keep, *roles.bypass}
    return [name for name in names if name not in wanted]
