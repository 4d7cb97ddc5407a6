import json

import numpy as np
import pytest

from eigenflow.errors import InputError
from eigenflow.pca.decompose import decompose
from eigenflow.pca.drift import Reference, measure_drift


def reference_of(X, k=3):
    return Reference.of(decompose(X), X, k)


def test_fresh_rows_seldom_raise_the_alarm(factors):
    drifts = [measure_drift(reference_of(factors(300, 10)), factors(200, 10)) for _ in range(40)]
    assert sum(drift.alarm for drift in drifts) <= 2


def test_a_change_in_correlation_alone_raises_it(factors, rng):
    new = factors(300, 10)
    new[:, :3] = rng.permuted(new[:, :3], axis=0)
    drift = measure_drift(reference_of(factors(300, 10)), new)
    assert drift.alarm
    assert any("usual pattern of columns (Q)" in reason for reason in drift.reasons)


def test_a_turn_shows_in_the_angle(rng):
    X, new = rng.standard_normal((2, 1000, 3)) * [5, 1, 1]
    turn = np.array([[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]])
    drift = measure_drift(reference_of(X, k=1), new @ turn)
    assert drift.largest_angle == pytest.approx(36.9, abs=2)
    assert "have turned by" in drift.reasons[0]


def test_a_shift_along_the_components_shows_in_t2(factors):
    reference = reference_of(factors(300, 10))
    drift = measure_drift(reference, factors(300, 10) + 9 * reference.spectrum.components[0])
    assert any("(T2)" in reason for reason in drift.reasons)


@pytest.mark.parametrize("shape", [(2, 1), (3, 5), (40, 1), (40, 3), (12, 200)])
@pytest.mark.parametrize("k", [1, 50])
def test_a_table_has_not_drifted_from_itself(factors, shape, k):
    X = factors(*shape)
    assert not measure_drift(reference_of(X, k), X).alarm


def test_one_typical_row_is_no_evidence(factors):
    X = factors(200, 6)
    assert not measure_drift(reference_of(X), X.mean(axis=0, keepdims=True)).alarm


def test_a_reference_survives_json_and_does_not_grow_with_the_rows(factors):
    reference, new = reference_of(factors(5000, 6)), factors(100, 6)
    text = json.dumps(reference.to_dict())
    drift = measure_drift(Reference.from_dict(json.loads(text)), new)
    assert len(text) < 1500
    assert drift == measure_drift(reference, new)
    assert json.loads(json.dumps(drift.to_dict()))["alarm"] is False


def test_mistakes_are_explained(factors):
    reference = reference_of(factors(50, 6))
    with pytest.raises(InputError, match="6 columns, but got 9 of 5"):
        measure_drift(reference, factors(9, 5))
    with pytest.raises(InputError, match="has format 2"):
        Reference.from_dict(reference.to_dict() | {"format": 2})
