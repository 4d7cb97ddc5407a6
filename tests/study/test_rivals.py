"""Other reducers beside PCA, from the call to the stored model."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from shipped import record
from sklearn.base import clone
from sklearn.cross_decomposition import CCA, PLSRegression
from sklearn.decomposition import NMF, KernelPCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import eigenflow
from eigenflow.arms.reducers import build_reducer
from eigenflow.errors import InputError
from eigenflow.shipping.components import projection
from eigenflow.shipping.parts import estimators_in
from eigenflow.tracking.studies import children, find_study

QUICK = {"models": "linear", "repeats": 1, "folds": 4, "workers": 1}
ALL = ["whitened", "pls", "select", "kernel-pca", "random"]


def needle(rows=160, columns=24, seed=0):
    """Two columns hold the signal, and none has more variance than another."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return X, (X["x3"] - X["x7"] + 0.3 * rng.normal(size=rows)).rename("y")


def graded(y):
    return pd.cut(y, [-9, -0.6, 0.6, 9], labels=["low", "mid", "high"]).astype(str)


@pytest.fixture(scope="module")
def result():
    return eigenflow.compare(*needle(), reducers=ALL, **QUICK | {"models": "knn"})


def test_a_rival_that_helps_is_recommended_after_the_answer_on_pca(result):
    entry = result.to_dict()["models"]["knn"]
    assert list(entry["reducers"]) == ALL
    assert entry["reducers"]["select"]["components"] == 2
    assert entry["reducers"]["select"]["verdict"] == "helps"
    assert result.comparison.recommended == ("knn", "with_select")
    first, second = result.headline.split(". ")
    assert "PCA" in first
    assert second.startswith("Column selection does better: 0.")
    assert result.comparison.advice.startswith("Ship knn with column selection and k = 2")
    assert "knn with PLS" in repr(result)


def test_rivals_leave_the_answer_on_pca_as_it_is(result):
    alone = eigenflow.compare(*needle(), **QUICK | {"models": "knn"})
    assert alone.overview().equals(result.overview())
    assert alone.comparison.verdict == result.comparison.verdict


def test_transform_gives_the_recommended_rivals_columns(result):
    X, _ = needle(seed=1)
    assert list(eigenflow.transform(result, X.sample(frac=1, axis=1, random_state=0)[:1])) == [
        "x3",
        "x7",
    ]
    with pytest.raises(InputError, match="Only PCA"):
        eigenflow.transform(result, X, reconstruct=True)


def test_a_reducer_that_holds_rows_is_named(result):
    (finding,) = [f for f in result.findings if f.code == "model-holds-rows"]
    assert "kernel PCA" in finding.message


@pytest.mark.parametrize(
    ("own", "holds"),
    [(make_pipeline(KernelPCA(), StandardScaler()), True), (CCA(), True), (PLSRegression(), False)],
)
def test_so_is_one_of_the_users(own, holds):
    assert build_reducer("own", own, 0, sparse=False).holds_rows == holds


@pytest.mark.parametrize("name", [name for name in ALL if name != "kernel-pca"])
def test_the_others_hold_nothing_of_single_rows(result, name):
    parts = estimators_in(result.pipeline(arm=f"with_{name}")[name])
    shapes = [getattr(value, "shape", ()) for part in parts for value in vars(part).values()]
    assert (24,) in shapes or any(24 in shape for shape in shapes)
    assert not any(160 in shape for shape in shapes)


@pytest.mark.parametrize("name", ALL)
def test_each_pipeline_can_be_cloned_and_fitted_again(result, name):
    pipeline, (X, y) = result.pipeline(arm=f"with_{name}"), needle()
    np.testing.assert_allclose(clone(pipeline).fit(X, y).predict(X), pipeline.predict(X))


def test_to_compress_pls_needs_fewer_than_pca():
    result = eigenflow.compare(*needle(400), reducers="pls", goal="compress", **QUICK)
    assert result.headline.startswith("No saving can be shown with PCA: on 23 of 24")
    found = result.to_dict()["compression"]
    assert (found["reducer"], found["of"]) == ("pls", 24)
    assert found["components"] <= 4
    assert list(eigenflow.transform(result, needle(3)[0]))[:2] == ["PLS1", "PLS2"]


def test_kernel_pca_may_give_more_columns_than_the_table_has():
    X = needle(columns=8)[0][["x0", "x1"]]
    ring = np.where((X**2).sum(axis=1) > 1.4, "outer", "inner")
    result = eigenflow.compare(X, ring, reducers="kernel-pca", tune=False, **QUICK)
    assert result.comparison.recommended == ("linear", "with_kernel-pca")
    k = result.to_dict()["models"]["linear"]["reducers"]["kernel-pca"]["components"]
    assert eigenflow.transform(result, X).shape[1] == k > 2
    assert result.pipeline().score(X, ring) > 0.9
    assert "compression" not in result.comparison.advice


def test_more_columns_may_be_selected_than_there_are_rows():
    result = eigenflow.compare(*needle(30, 60), reducers="select,random", **QUICK)
    found = result.comparison.models["linear"].reductions
    assert found["with_select"].curve.index[-1] == found["with_random"].curve.index[-1] == 60


def test_columns_that_are_selected_from_a_sparse_matrix_are_named_by_position():
    X, y = needle(columns=8)
    rows, options = csr_array(np.column_stack([y, X])), QUICK | {"goal": "compress", "tune": False}
    result = eigenflow.compare(rows, target="0", reducers="select", **options)
    assert list(eigenflow.transform(result, rows[:2])) == ["4", "8"]


def test_pls_joins_a_wide_table_unless_the_reducers_are_named():
    X, y = needle(30, 40)
    assert list(eigenflow.compare(X, graded(y), **QUICK).to_frame()["reducers"].iloc[0]) == ["pls"]
    assert "reducers" not in eigenflow.compare(X, y, reducers="pca", **QUICK).to_frame()
    assert "reducers" not in eigenflow.compare(*needle(60, 40), **QUICK).to_frame()


def test_the_users_transformers_are_searched_fixed_or_left_to_choose():
    own = {
        "open": TruncatedSVD(),
        "set": TruncatedSVD(5),
        "lasso": SelectFromModel(Lasso(0.2)),
        "negative": NMF(),
    }
    result = eigenflow.compare(*needle(), reducers=own, **QUICK)
    found = result.comparison.models["linear"].reductions
    assert len(found["with_open"].curve) > 3
    assert (found["with_set"].components, found["with_lasso"].components) == (5, 2)
    assert list(result.comparison.failed) == ["linear/with_negative"]
    assert "linear with negative failed" in repr(result)
    assert result.pipeline(arm="with_set")["reducer"].n_components == 5
    selected = projection(result.pipelines.get("linear", "with_lasso"), result.table.schema)
    assert list(selected.transform(needle(3)[0])) == ["x3", "x7"]


def test_scikit_learns_pls_takes_labels_and_columns_beside_it():
    (X, y), own = needle(columns=8), {"pls": "pls", "own": PLSRegression(scale=False, tol=1e-14)}
    result = eigenflow.compare(X, graded(y), reducers=own, bypass="x0", components=2, **QUICK)
    ours, theirs = (result.pipeline(arm=f"with_{name}").predict_proba(X) for name in own)
    np.testing.assert_allclose(theirs, ours, atol=1e-4)
    scores = result.to_dict()["models"]["linear"]["reducers"]
    assert scores["own"]["score"] == scores["pls"]["score"]


def test_a_transformer_gets_the_same_labels_in_the_folds_as_to_ship():
    class Watching(TruncatedSVD):
        def fit(self, X, y):
            seen.update(y)
            return super().fit(X)

    (X, y), seen = needle(columns=8), set()
    eigenflow.compare(X, graded(y), reducers=Watching(3), tune=False, **QUICK)
    assert seen == {"low", "mid", "high"}


@pytest.mark.parametrize("sized", [False, True])
def test_a_rival_whose_final_fit_fails_is_left_out_alone(sized):
    def unless_all(X):
        if len(X) == 160:
            raise MemoryError("too many rows")
        return X[:, [3, 7, 0]]

    own = make_pipeline(FunctionTransformer(unless_all), *[TruncatedSVD()] * sized)
    options = QUICK | {"models": "knn", "tune": False, "components": "2,3"}
    result = eigenflow.compare(*needle(), reducers={"own": own}, **options)
    assert "final fit" in result.comparison.failed["knn/with_own"]
    assert result.pipeline().predict(needle()[0]).shape == (160,)


def test_a_transformer_with_a_limit_on_k_is_searched_up_to_it():
    X, y = needle()
    result = eigenflow.compare(X, graded(y), reducers=LinearDiscriminantAnalysis(), **QUICK)
    curve = result.comparison.models["linear"].reductions["with_LinearDiscriminantAnalysis"].curve
    assert curve.index.tolist() == [1, 2]


def test_the_counts_that_it_refuses_do_not_stand_in_the_way_of_a_saving():
    X, y = needle(columns=8)
    options = QUICK | {"goal": "compress", "margin": 0.1, "tune": False}
    result = eigenflow.compare(
        X, graded(y), reducers={"lda": LinearDiscriminantAnalysis()}, **options
    )
    found = result.comparison.compression
    assert (found.arm, found.curve.index.tolist()) == ("with_lda", [1, 2])


@pytest.mark.parametrize(
    ("reducers", "message"),
    [
        ("plss", "Did you mean 'pls'"),
        ({"pca": TruncatedSVD()}, "built-in"),
        (Lasso(), "transform"),
        ("pls", "cannot take a sparse matrix"),
    ],
)
def test_mistakes_are_refused(reducers, message):
    X, y = needle()
    with pytest.raises(InputError, match=message):
        eigenflow.compare(csr_array(X.to_numpy()), y, reducers=reducers, **QUICK)


@pytest.fixture(scope="module")
def stored():
    from eigenflow.tracking.store import connect

    X, y = needle(400)
    options = {"models": "knn", "reducers": "pls,random", "tune": False, "folds": 5, "target": "y"}
    with connect() as store:
        return record(store, X.assign(y=graded(y)), experiment="rivals", **options)


def test_each_rival_has_a_run_and_a_model_that_every_command_takes(stored, store):
    (X, y), run_id = needle(50, seed=1), stored.tracked.run_id
    assert stored.comparison.recommended == ("knn", "with_pls")
    runs = {run.data.params["arm"]: run for run in children(store, find_study(store, run_id))}
    for arm, uri in stored.tracked.model_uris["knn"].items():
        expected = stored.pipeline("knn", arm).predict(X).tolist()
        assert eigenflow.predict(uri, X)["prediction"].tolist() == expected
        assert runs[arm].data.metrics["score"] > 0
    assert list(eigenflow.transform(runs["with_random"].info.run_id, X)) == ["RP1", "RP2"]
    pd.testing.assert_frame_equal(eigenflow.transform(run_id, X), eigenflow.transform(stored, X))
    assert list(eigenflow.transform(run_id, X)) == ["PLS1", "PLS2"]
    assert list(eigenflow.transform(f"runs:/{run_id}/pca", X)) == ["PC1", "PC2"]
    check = eigenflow.score(run_id, X, graded(y)).to_dict()
    assert check["arm"] == "with_pls"
    assert check["models"]["knn"]["reducers"]["pls"]["gain"] > 0


@pytest.mark.slow
def test_a_stored_pls_model_needs_no_eigenflow(stored, store):
    X, uri = needle(5, seed=1)[0], stored.tracked.model_uris["knn"]["with_pls"]
    folder = store.client.get_logged_model(uri.removeprefix("models:/")).artifact_location
    script = (
        "import sys; sys.modules['eigenflow'] = None; import mlflow, pandas;"
        "print(*mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.read_csv(sys.stdin)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, folder],
        input=X.to_csv(index=False),
        text=True,
        capture_output=True,
    )
    assert done.stdout.split() == stored.pipeline(arm="with_pls").predict(X).tolist(), done.stderr


@pytest.mark.slow
def test_the_spectra_example_is_labelled_as_generated_and_pls_needs_fewer_components():
    options = {"repeats": 1, "workers": 1}
    result = eigenflow.compare("spectra", **options)
    assert "Generated" in result.config.description
    entry = result.to_dict()["models"]["linear"]
    assert entry["reducers"]["pls"]["components"] < entry["components"]
    assert (
        entry["without_pca"]
        > eigenflow.compare("spectra", steps=[], **options).to_frame()["without_pca"].item()
    )
