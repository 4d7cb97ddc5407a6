from dataclasses import replace

import numpy as np
import pytest
from matrices import counts
from numpy.testing import assert_allclose
from scipy import sparse

from eigenflow.errors import EigenflowError, InputError
from eigenflow.pca.crosscheck import cross_check
from eigenflow.pca.decompose import NoVarianceError, decompose
from eigenflow.pca.rules import applies, choose, reaches
from eigenflow.pca.sparse import decompose_sparse
from eigenflow.pca.tables import PCATables


@pytest.fixture(autouse=True, params=["direct", "lanczos"])
def solver(request, monkeypatch):
    if request.param == "lanczos":
        monkeypatch.setattr("eigenflow.pca.sparse._DIRECT_SIDE", 0)


@pytest.mark.parametrize("shape", [(150, 40), (40, 150)])
@pytest.mark.parametrize("k", [6, 40])
def test_it_equals_the_start_of_the_dense_spectrum(shape, k):
    X, _ = counts(*shape)
    ours, dense = decompose_sparse(X, k), decompose(X.toarray())
    assert ours.is_partial == (k == 6)
    assert ours.rank == min(k, dense.rank)
    for name in ("eigenvalues", "components", "cumulative_variance", "reconstruction_error"):
        assert_allclose(getattr(ours, name), getattr(dense, name)[:k], atol=1e-7, err_msg=name)
    assert_allclose(ours.column_variances, dense.column_variances, atol=1e-12)
    assert cross_check(X, ours).disagreement < 1e-12


def test_shares_and_distances_are_of_the_whole_variance():
    X, _ = counts()
    names = list(map(str, range(X.shape[1])))
    ours = PCATables(decompose_sparse(X, 6), X, names)
    dense = PCATables(decompose(X.toarray()), X.toarray(), names)
    for name in ("scores", "cos2", "row_cos2", "row_contributions"):
        assert_allclose(getattr(ours, name), getattr(dense, name).iloc[:, :6], atol=1e-7)
    found = ours.outliers(6)
    assert_allclose(found[["t2", "q"]], dense.outliers(6)[["t2", "q"]], atol=1e-6)
    assert 0.02 < found.beyond_q.mean() < 0.1
    with pytest.raises(InputError, match="needs the whole spectrum"):
        _ = ours.covariance


def test_a_rule_answers_only_if_the_first_components_settle_it():
    X, _ = counts()
    kaiser = choose(decompose(X.toarray()), "kaiser")
    assert choose(decompose_sparse(X, kaiser + 1), "kaiser") == kaiser
    short = decompose_sparse(X, kaiser - 1)
    assert reaches(short, 0.2)
    assert not reaches(short, 0.95)
    for rule in ("kaiser", "elbow", "parallel"):
        assert not applies(short, rule)
        with pytest.raises(InputError, match="needs the whole spectrum"):
            choose(short, rule)


def test_a_full_column_far_from_zero_costs_no_digits():
    X, y = counts()
    X = sparse.hstack([X, sparse.csr_array(1e9 + y[:, np.newaxis])], format="csr")
    ours = decompose_sparse(X, 6)
    assert_allclose(ours.eigenvalues, decompose(X.toarray()).eigenvalues[:6], rtol=1e-9)
    assert cross_check(X, ours).disagreement < 1e-12


def test_a_matrix_of_low_rank_has_a_whole_spectrum():
    X = sparse.hstack([counts(columns=4)[0]] * 20, format="csr")
    spectrum = decompose_sparse(X, 10)
    assert (spectrum.rank, spectrum.is_partial) == (4, False)
    with pytest.raises(NoVarianceError):
        decompose_sparse(X * 0, 10)


def test_tied_eigenvalues_of_dummies_are_all_found():
    X = sparse.vstack([sparse.eye_array(60)] * 3, format="csr")
    spectrum = decompose_sparse(X, 12)
    assert_allclose(spectrum.eigenvalues, np.full(12, 3 / 179))
    assert cross_check(X, spectrum).disagreement < 1e-12


def test_the_cross_check_notices_a_wrong_eigenvalue():
    X, _ = counts()
    spectrum = decompose_sparse(X, 6)
    wrong = replace(spectrum, eigenvalues=spectrum.eigenvalues * [1, 1, 1.0001, 1, 1, 1])
    with pytest.raises(EigenflowError, match="disagree"):
        cross_check(X, wrong)
