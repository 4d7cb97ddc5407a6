"""Standard scaling that keeps a vector's shape: its numbers share one factor.

An embedding's distances and angles are its meaning, and a factor for each dimension would change
them. The shared factor gives the dimensions a variance of 1 on average.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler


def standard_scaler(vectors: Sequence[slice]) -> Any:
    """Unfitted, and of stock parts only. The columns keep their order."""
    if not vectors:
        return StandardScaler()
    parts: list[tuple[str, Any, slice]] = []
    done = 0
    for number, block in enumerate(vectors):
        if done < block.start:
            parts.append((f"columns-{number}", StandardScaler(), slice(done, block.start)))
        parts.append((f"vector-{number}", _shared_factor(block.stop - block.start), block))
        done = block.stop
    return ColumnTransformer(parts, remainder=StandardScaler(), sparse_threshold=0)


def shared(deviation: np.ndarray, vectors: Sequence[slice]) -> np.ndarray:
    """The columns' deviations, with those in each vector replaced by their root mean square."""
    deviation = deviation.copy()
    for block in vectors:
        deviation[block] = np.sqrt(np.mean(deviation[block] ** 2))
    return deviation


def parts_of(scaler: Any) -> Iterator[tuple[Any, slice]]:
    """The fitted parts of a scaler, or itself, each with its columns."""
    if not isinstance(scaler, ColumnTransformer):
        yield scaler, slice(None)
        return
    for name, part, _ in scaler.transformers_:
        yield part, scaler.output_indices_[name]


def _shared_factor(size: int) -> Pipeline:
    """Once centred, all numbers are scaled as if they were one column."""

    def reshaping(before: int, after: int) -> FunctionTransformer:
        shapes = {"kw_args": {"shape": (-1, after)}, "inv_kw_args": {"shape": (-1, before)}}
        return FunctionTransformer(np.reshape, np.reshape, check_inverse=False, **shapes)

    return Pipeline(
        [
            ("centre", StandardScaler(with_std=False)),
            ("stack", reshaping(size, 1)),
            ("factor", StandardScaler(with_mean=False)),
            ("unstack", reshaping(1, size)),
        ]
    )
