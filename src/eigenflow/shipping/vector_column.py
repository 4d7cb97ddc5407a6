"""Components as one column of float32 vectors, as a vector store takes them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eigenflow.tables.records import Schema

USUAL_NAME = "embedding"


def as_vectors(components: pd.DataFrame, features: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Under the name of the study's own vectors, if it had one column of them.

    A row without any feature gets no vector. Filled in, it would be near to every query.
    """
    name = next(iter(schema.vectors)) if len(schema.vectors) == 1 else USUAL_NAME
    empty = None if schema.sparse else pa.array(features.isna().all(axis=1).to_numpy())
    numbers = pa.array(components.to_numpy(np.float32).ravel())
    lists = pa.FixedSizeListArray.from_arrays(numbers, components.shape[1], mask=empty)
    return pd.DataFrame({name: pd.arrays.ArrowExtensionArray(lists)})


def vector_columns(frame: pd.DataFrame) -> list[str]:
    kinds = {name: getattr(dtype, "pyarrow_dtype", None) for name, dtype in frame.dtypes.items()}
    return [str(name) for name, kind in kinds.items() if isinstance(kind, pa.FixedSizeListType)]


def with_arrays(frame: pd.DataFrame) -> pd.DataFrame:
    """Each vector as a NumPy array, as `read_parquet` gives it and `np.stack` takes it."""
    return frame.assign(**{n: pa.array(frame[n]).to_pandas() for n in vector_columns(frame)})


def with_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Each vector as JSON and pgvector write it.

    >>> lists = pa.array([[0.1, -2], None], pa.list_(pa.float32(), 2))
    >>> with_text(pd.DataFrame({"v": pd.arrays.ArrowExtensionArray(lists)}))["v"].tolist()
    ['[0.1,-2]', nan]
    """

    def written(column: pd.Series) -> pd.Series:
        numbers = pa.array(column).cast(pa.large_list(pa.large_string()))
        start, comma, end, nothing = (pa.scalar(t, pa.large_string()) for t in ("[", ",", "]", ""))
        joined = pc.binary_join(numbers, comma)
        return pc.binary_join_element_wise(start, joined, end, nothing).to_pandas()

    return frame.assign(**{name: written(frame[name]) for name in vector_columns(frame)})
