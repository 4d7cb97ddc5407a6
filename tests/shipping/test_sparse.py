import io
import json

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from matrices import counts, large
from numpy.testing import assert_allclose
from scipy import sparse
from shipped import QUICK, invoke, record

import eigenflow
from eigenflow.errors import InputError
from eigenflow.tracking.store import connect


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A recorded study of a file whose first column is the target; the file; its features."""
    X, y = large()
    path = tmp_path_factory.mktemp("sparse") / "words.npz"
    sparse.save_npz(path, sparse.hstack([sparse.csr_array(y[:, np.newaxis]), X]))
    with connect() as store:
        options = {"target": "0", "models": "linear", "tune": False, "experiment": "sparse"}
        return record(store, path, **options), path, X


def test_predict_takes_the_studys_file_or_its_features(saved):
    result, path, X = saved
    expected = result.pipeline().predict(X)
    printed = pd.read_csv(io.StringIO(invoke("predict", result.tracked.run_id, path).stdout))
    assert printed.prediction.tolist() == expected.tolist()
    for rows in (X[:7].tocoo(), X[:7].toarray()):
        assert eigenflow.predict(result, rows).prediction.tolist() == expected[:7].tolist()
    with pytest.raises(InputError, match="has 9 columns, but the model takes 1,200 or 1,201"):
        eigenflow.predict(result, X[:, :9])


def test_transform_gives_the_studys_scores(saved):
    result, _, X = saved
    scores = eigenflow.transform(result.tracked.run_id, X)
    pd.testing.assert_frame_equal(scores, result.pca.scores[["PC1", "PC2"]], atol=1e-6)
    with pytest.raises(InputError, match="not reconstructed"):
        eigenflow.transform(result, X, reconstruct=True)


def test_mlflow_loads_stock_parts_that_take_sparse_or_dense_rows(saved, store):
    result, _, X = saved
    mlflow.set_tracking_uri(result.tracked.tracking_uri)
    try:
        uris = result.tracked.model_uris["linear"]["with_pca"], result.tracked.pca_uri
        model, pca = map(mlflow.pyfunc.load_model, uris)
    finally:
        mlflow.set_tracking_uri(None)
    assert "eigenflow" not in str(model.metadata.flavors["sklearn"]["skops_trusted_types"])
    for rows in (X[:9], sparse.csr_matrix(X[:9]), X[:9].toarray(), pd.DataFrame(X[:9].toarray())):
        assert (
            model.predict(rows).tolist() == result.pipeline(arm="with_pca").predict(X[:9]).tolist()
        )
        assert_allclose(pca.predict(rows), result.pca.scores.iloc[:9, :2], atol=1e-6)


def test_a_model_of_a_dense_table_refuses_a_sparse_matrix():
    X, y = counts()
    result = eigenflow.compare(X.toarray(), y, models="linear", **QUICK)
    with pytest.raises(InputError, match="takes no sparse matrix"):
        eigenflow.predict(result, X)


@pytest.mark.slow
def test_a_whole_run_of_a_saved_matrix_with_labels(home, tmp_path):
    X, y = large()
    sparse.save_npz(tmp_path / "words.npz", X)
    pd.DataFrame({"y": y}).to_csv(tmp_path / "y.csv", index=False)
    done = home.run("run", "words.npz", "--labels", "y.csv", "--target", "y", "--json")
    assert done.returncode == 0, done.stderr
    document = json.loads(done.stdout)
    assert document["models"]["linear"]["with_pca"] > document["baseline"] + 0.2
    assert len(document["pca"]["eigenvalues"]) == 100
    assert home.faults() == []
