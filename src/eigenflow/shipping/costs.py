"""What a fitted pipeline costs to keep and to ask, as measured on this machine."""

from dataclasses import dataclass
from timeit import timeit
from typing import Any, Self

import cloudpickle
import numpy as np
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline

from eigenflow.arms.quiet import quiet

ROWS = 1000
_TRIES = 3


@dataclass(frozen=True)
class Costs:
    """`model` is the estimator alone, for rows that are stored reduced. `pipeline` is all steps."""

    bytes_per_row: int
    """Of the model's input, as float32; a sparse value also has a position of four bytes."""
    model_bytes: int
    pipeline_bytes: int
    model_seconds: float
    """To predict 1,000 rows."""
    pipeline_seconds: float

    @classmethod
    @quiet()
    def of(cls, pipeline: Pipeline, rows: Any) -> Self:
        """`rows` are `ROWS` raw ones."""
        model, X = pipeline[-1], pipeline[:-1].transform(rows)
        return cls(
            bytes_per_row=round(8 * X.nnz / ROWS) if issparse(X) else 4 * np.shape(X)[1],
            model_bytes=len(cloudpickle.dumps(model)),
            pipeline_bytes=len(cloudpickle.dumps(pipeline)),
            model_seconds=_seconds(model, X),
            pipeline_seconds=_seconds(pipeline, rows),
        )


def _seconds(fitted: Any, X: Any) -> float:
    """The least of a few tries, as whatever else the machine does can only add to it."""
    return min(timeit(lambda: fitted.predict(X), number=1) for _ in range(_TRIES))
