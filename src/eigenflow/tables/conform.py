"""Read new rows as a model knows them."""

import pandas as pd

from eigenflow.config import Config
from eigenflow.tables.gate import _read
from eigenflow.tables.records import Schema


def conform(config: Config, schema: Schema) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame, _ = _read(config)
    kinds = {name: object if name in schema.levels else float for name in schema.columns}
    identifiers = [name for name in schema.identifiers if name in frame]
    return frame[list(schema.columns)].astype(kinds), frame[identifiers].astype(str)
