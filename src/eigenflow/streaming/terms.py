"""Moments from which those of any imputation and encoding follow.

A numeric column has two terms: its value, with a stand-in for missing ones, and a flag for those.
A categorical column has one for each label, and one for missing values. Every encoded column is a
weighted sum of terms, so the coefficients can be chosen after the pass, when means and counts are
known.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, TypeAlias

import numpy as np

from eigenflow.pca.moments import Moments
from eigenflow.streaming.schema import Chunk, ChunkSchema

VALUE: Final = ""
"""Stands where a label would, as no label is empty."""
Term: TypeAlias = tuple[str, str | None]
"""A column with `VALUE`, with a label, or with `None` for its missing values."""


@dataclass(frozen=True)
class TermMoments:
    """A term that is 0 in every row is left out. `a + b` gives the moments of both sets of rows."""

    terms: tuple[Term, ...]
    moments: Moments

    @classmethod
    def of(cls, chunk: Chunk, schema: ChunkSchema) -> "TermMoments":
        columns: dict[Term, np.ndarray] = {}
        for name, stand_in in schema.numeric.items():
            columns[name, VALUE] = values = chunk.values(name)
            if (missing := np.isnan(values)).any():
                columns[name, VALUE], columns[name, None] = (
                    np.where(missing, stand_in, values),
                    missing,
                )
        for name, tracked in schema.labelled.items():
            codes, labels = chunk.values(name), chunk.columns[name].values.categories
            for code, label in enumerate([None, *labels], start=-1):
                if (label is None or label in tracked) and (hits := codes == code).any():
                    columns[name, label] = hits
        if not columns:
            return cls((), Moments(int(chunk.usable.sum()), np.zeros(0), np.zeros((0, 0))))
        # Labels multiply the width, so a stretch of rows at a time keeps the matrix small.
        rows, step = int(chunk.usable.sum()), max(1000, 2**20 // len(columns))
        moments = Moments.of(np.zeros((0, len(columns))))
        for start in range(0, rows, step):
            stretch = [values[start : start + step] for values in columns.values()]
            moments += Moments.of(np.array(stretch, dtype=float).T)
        return cls(tuple(columns), moments)

    def __add__(self, other: "TermMoments") -> "TermMoments":
        terms = tuple(dict.fromkeys(self.terms + other.terms))
        return TermMoments(terms, self.over(terms) + other.over(terms))

    def over(self, terms: Sequence[Term]) -> Moments:
        """The moments of just these terms, in this order."""
        if terms == self.terms:
            return self.moments
        own, moments = {term: j for j, term in enumerate(self.terms)}, self.moments
        # The position -1 picks the zeros that are padded on.
        at = np.array([own.get(term, -1) for term in terms], int)
        remainder = np.broadcast_to(moments.remainder, moments.mean.shape)
        mean, remainder = (np.pad(vector, (0, 1))[at] for vector in (moments.mean, remainder))
        scatter = np.pad(moments.scatter, (0, 1))[np.ix_(at, at)]
        return Moments(moments.rows, mean, scatter, remainder)
