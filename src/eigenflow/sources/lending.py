"""Tables in memory as addresses, which a config can hold."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.sparse import issparse

from eigenflow.errors import InputError
from eigenflow.sources.addresses import lend
from eigenflow.sources.arrays import as_frame, with_column
from eigenflow.sources.sparse import SparseRows


@contextmanager
def lent(given: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """These options, with an address for each table and a column's name for each array."""
    options, tables = dict(given), dict[str, Any]()
    if _in_memory(data := options.get("data")):
        sparse = SparseRows.of(data) if issparse(data) else None
        if sparse and options.get("test") is not None:
            raise InputError("test does not apply to a sparse matrix. Score what predict gives.")
        frame = sparse.beside if sparse else as_frame(data)
        for key in ("target", "group", "time", "weights"):
            if hasattr(values := options.get(key), "__len__") and not isinstance(values, str):
                frame, options[key] = with_column(frame, values, "y" if key == "target" else key)
        tables["data"] = replace(sparse, beside=frame) if sparse else frame
    if isinstance(test := options.get("test"), tuple) and len(test) in (2, 3):
        rows, weights = labelled(test[0], test[1], options.get("target")), options.get("weights")
        if weights and weights not in rows and len(test) == 2:
            raise InputError("This study has weights, so give test as (X, y, weights).")
        options["test"] = labelled(rows, test[2], weights) if len(test) == 3 else rows
    tables |= {k: as_frame(options[k]) for k in ("labels", "test") if _in_memory(options.get(k))}
    with ExitStack() as stack:
        yield options | {key: stack.enter_context(lend(table)) for key, table in tables.items()}


def labelled(X: Any, y: Any, target: Any) -> pd.DataFrame:
    """`X` with `y` under the name of a study's target, or of its weights."""
    if target is None:
        raise InputError("test has a target or weights that this call does not give the study.")
    frame, name = with_column(as_frame(X).drop(columns=[target], errors="ignore"), y, "y")
    return frame.rename(columns={name: target})


def _in_memory(table: Any) -> bool:
    return not isinstance(table, str | Path | None)
