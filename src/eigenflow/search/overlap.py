"""The share of each query's nearest rows that the leading columns still find."""

from collections.abc import Iterator, Sequence

import numpy as np

from eigenflow.config.fields import Distance

NEAREST = 10
_PAIRS_AT_ONCE = 2_000_000
_TIED = 1e-12
"""Of a query's largest similarity: rounding alone moves them by less."""


def true_neighbours(queries: np.ndarray, corpus: np.ndarray, distance: Distance) -> np.ndarray:
    """Shape (queries, corpus): the rows as near as a query's 10th nearest. Ties make them more."""
    near = np.empty((len(queries), len(corpus)), bool)
    for rows, _, similarity in _similarities(queries, corpus, distance, [corpus.shape[1]]):
        last = np.partition(similarity, -NEAREST, axis=1)[:, -NEAREST]
        near[rows] = similarity >= (last - _TIED * np.abs(similarity).max(axis=1))[:, np.newaxis]
    return near


def shares_kept(
    queries: np.ndarray, corpus: np.ndarray, distance: Distance, ks: Sequence[int], near: np.ndarray
) -> np.ndarray:
    """Shape (queries, ks): how many of the 10 nearest by the first k columns are truly `near`.

    `ks` rise. A tie is settled by position, so `corpus` must be in random order.
    """
    shares = np.empty((len(queries), len(ks)))
    for rows, place, similarity in _similarities(queries, corpus, distance, ks):
        found = np.argpartition(similarity, -NEAREST, axis=1)[:, -NEAREST:]
        shares[rows, place] = np.take_along_axis(near[rows], found, axis=1).mean(axis=1)
    return shares


def _similarities(
    queries: np.ndarray, corpus: np.ndarray, distance: Distance, ks: Sequence[int]
) -> Iterator[tuple[slice, int, np.ndarray]]:
    """For each block of queries and each k, numbers that are larger for a query's nearer rows.

    The products at one k are those at the k before, plus the columns between.
    """
    if distance == "euclidean":  # Products lose their digits to a large offset.
        queries, corpus = queries - corpus[0], corpus - corpus[0]
    spans = list(map(slice, [0, *ks], ks))
    squares = np.cumsum([np.einsum("ij,ij->i", corpus[:, s], corpus[:, s]) for s in spans], axis=0)
    step = max(1, _PAIRS_AT_ONCE // len(corpus))
    for start in range(0, len(queries), step):
        block = queries[rows := slice(start, start + step)]
        products = np.zeros((len(block), len(corpus)))
        for place, (span, square) in enumerate(zip(spans, squares, strict=True)):
            products += block[:, span] @ corpus[:, span].T
            if distance == "cosine":
                yield rows, place, products * np.where(square > 0, square, 1) ** -0.5
            else:
                yield rows, place, products - square / 2 if distance == "euclidean" else products
