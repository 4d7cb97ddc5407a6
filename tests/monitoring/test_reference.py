import numpy as np
import pytest
from populations import sample, studied

from eigenflow.errors import InputError
from eigenflow.monitoring import reference as memory
from eigenflow.monitoring.reference import DriftReference
from eigenflow.pca.spectrum import Spectrum


@pytest.fixture(scope="module")
def remembered():
    result = studied(sample(), components=8)[0]
    return DriftReference.of(result.table, result.pipelines.pca, 0)


def test_it_survives_storage_and_holds_no_cell(remembered):
    stored = remembered.to_bytes()
    again = DriftReference.from_bytes(stored)
    assert again.reference.to_dict() == remembered.reference.to_dict()
    assert np.array_equal(again.rows.hashes, remembered.rows.hashes)
    cell = sample()["a"][0]
    assert not any(trace in stored for trace in (b"north", str(cell).encode(), cell.tobytes()))


def test_components_are_left_unwatched_even_if_the_study_keeps_all(remembered):
    assert remembered.reference.k <= 4


def test_a_later_format_is_refused(remembered, monkeypatch):
    stored = remembered.to_bytes()
    monkeypatch.setattr(memory, "FORMAT", 0)
    with pytest.raises(InputError, match="Upgrade Eigenflow"):
        DriftReference.from_bytes(stored)


def test_the_watched_components_do_not_end_between_tied_eigenvalues():
    eigenvalues = np.array([5, 4, 1, 0.99, 0.98, 0.97, 0.96, 0.95])
    spectrum = Spectrum(eigenvalues, np.eye(8), np.zeros(8), np.ones(8), eigenvalues.sum(), 500)
    assert memory.watched(spectrum) == 2
