import numpy as np
import pytest
from matrices import counts
from scipy import sparse

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.sources.addresses import open_source
from eigenflow.sources.sparse import as_matrix


def read(path):
    return open_source(Config(data=path)).matrix


def saved(path, **changes):
    """A 2 x 2 identity as SciPy saves it, with some of its arrays replaced."""
    arrays = {"format": b"csr", "shape": (2, 2), "data": [1.0, 1.0]}
    np.savez(path, **arrays | {"indices": [0, 1], "indptr": [0, 1, 2]} | changes)
    return path


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "coo_array", "bsr_array"])
def test_each_layout_is_read_whatever_the_file_is_called(tmp_path, kind):
    X = (counts()[0] * 9).astype(np.int16)
    with (tmp_path / "download").open("wb") as stream:
        sparse.save_npz(stream, getattr(sparse, kind)(X))
    matrix = read(tmp_path / "download")
    assert (matrix.dtype, matrix.indices.dtype) == (np.float64, np.int32)
    np.testing.assert_array_equal(matrix.toarray(), X.toarray())


def test_the_users_matrix_is_left_as_it_is():
    X = sparse.csr_array(([1.0, 2.0, 0.0], [1, 1, 0], [0, 3]), (1, 2))
    assert as_matrix(X).data.tolist() == [3]
    assert X.data.tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": np.array([1.0, {}], dtype=object)}, "Python objects, which are never loaded"),
        ({"indices": [0, 7]}, "damaged"),
        ({"format": b"csv"}, "damaged"),
        ({"shape": (10**12, 2)}, "1,000,000,000,000 rows; the limit is 10,000,000"),
        ({"shape": (2, 2**21)}, "2,097,152 columns; the limit is 1,048,576"),
        ({"data": [1.0, np.nan]}, "NaN.* row 1, column 1"),
        ({"data": [1j, 1]}, "needs real numbers"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path / "bad.npz", **changes))


def test_too_many_values_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("eigenflow.sources.sparse.MAX_STORED", 1)
    with pytest.raises(InputError, match="2 stored values; the limit is 1"):
        read(saved(tmp_path / "full.npz"))


def test_several_files_are_refused(tmp_path):
    saved(tmp_path / "a.npz"), saved(tmp_path / "b.npz")
    with pytest.raises(InputError, match="has to be one file"):
        read(tmp_path / "*.npz")
