"""The coefficients that turn terms into encoded columns, read off the real encoder."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer

from eigenflow.arms.columns import raw_features
from eigenflow.pca.moments import Moments
from eigenflow.streaming.levels import Levels
from eigenflow.streaming.scan import Tally
from eigenflow.streaming.schema import ChunkSchema
from eigenflow.streaming.terms import Term
from eigenflow.tables.records import Table


class UntrackedLabels(Exception):
    """Labels get a dummy, but had no term in the pass."""

    def __init__(self, labels: dict[str, frozenset[str]]) -> None:
        self.labels = labels


@dataclass(frozen=True)
class Coding:
    """How one categorical column is encoded."""

    outputs: np.ndarray
    """Its positions among the encoded columns."""
    values: dict[str | None, np.ndarray]
    """What each level puts there."""


def read_codings(
    encode: ColumnTransformer, template: Table, origins: np.ndarray
) -> dict[str, Coding]:
    """Read off what the encoder makes of the level template, in the order of its output."""
    features, codings = raw_features(template), {}
    X = encode.transform(features)
    for name in dict.fromkeys(name for name in origins if name in template.schema.levels):
        outputs, firsts = np.flatnonzero(origins == name), features[name].drop_duplicates()
        rows = X[np.ix_(firsts.index, outputs)]
        spellings = [level if isinstance(level, str) else None for level in firsts]
        codings[name] = Coding(outputs, dict(zip(spellings, rows, strict=True)))
    return codings


def label_coefficients(
    codings: dict[str, Coding], levels: dict[str, Levels], schema: ChunkSchema, width: int
) -> tuple[np.ndarray, dict[Term, dict[int, float]]]:
    """The encoding of each column's rarest untracked label, and what every other adds to it."""
    offset, coefficients, untracked = np.zeros(width), {}, {}
    for name, coding in codings.items():
        of_label, tracked = levels[name].of_label, schema.labelled[name] | {None}
        rarest = min(of_label, key=lambda x: (x in tracked, levels[name].counts[of_label[x]]))
        offset[coding.outputs] = base = coding.values[of_label[rarest]]
        steps = {label: coding.values[level] - base for label, level in of_label.items()}
        steps = {label: step for label, step in steps.items() if step.any()}
        if absent := steps.keys() - tracked:
            untracked[name] = frozenset(filter(None, absent))
        for label, step in steps.items():
            coefficients[name, label] = dict(zip(coding.outputs.tolist(), step, strict=True))
    if untracked:
        raise UntrackedLabels(untracked)
    return offset, coefficients


def weighted(
    tally: Tally, coefficients: dict[Term, dict[int, float]], offset: np.ndarray
) -> Moments:
    """The moments of `offset` plus the terms times their coefficients."""
    present = set(tally.moments.terms)
    terms = [term for term in coefficients if term in present]
    cells = [(j, i, w) for i, term in enumerate(terms) for j, w in coefficients[term].items() if w]
    outputs, inputs, values = zip(*cells, strict=True)
    W = sparse.csr_array((values, (outputs, inputs)), shape=(len(offset), len(terms)))
    source = tally.moments.over(terms)
    scatter = W @ (W @ source.scatter).T
    return Moments(source.rows, offset + W @ source.mean, scatter, W @ source.remainder)
