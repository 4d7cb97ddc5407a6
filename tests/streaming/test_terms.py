import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenflow.pca.moments import Moments
from eigenflow.streaming.terms import TermMoments

TERMS = (("a", ""), ("a", None), ("b", "x"), ("b", "y"))


@given(st.lists(st.sets(st.integers(0, 3), min_size=1), min_size=1, max_size=4))
def test_chunks_that_lack_terms_merge_as_if_those_were_zero(present):
    rng, blocks, parts = np.random.default_rng(0), [], []
    for columns in map(sorted, present):
        blocks.append(block := np.zeros((5, 4)))
        block[:, columns] = rng.standard_normal((5, len(columns)))
        parts.append(TermMoments(tuple(TERMS[j] for j in columns), Moments.of(block[:, columns])))
    merged, expected = sum(parts[1:], parts[0]).over(TERMS), Moments.of(np.vstack(blocks))
    assert merged.mean == pytest.approx(expected.mean)
    assert merged.scatter == pytest.approx(expected.scatter)
