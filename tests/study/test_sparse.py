import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matrices import counts, large
from numpy.testing import assert_allclose
from scipy import sparse
from shipped import QUICK, invoke
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eigenflow
from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.report.page import render
from eigenflow.schedules.probing import check
from eigenflow.sources.addresses import lend
from eigenflow.sources.sparse import SparseRows, as_matrix
from eigenflow.streaming.intake import load_table
from eigenflow.study.sequence import prepare

LINEAR = QUICK | {"models": "linear"}


@pytest.mark.parametrize("shape", [(150, 40), (60, 100)])
@pytest.mark.parametrize("regression", [False, True])
def test_a_small_matrix_gives_the_study_of_its_dense_form(shape, regression):
    X, y = counts(*shape, filled=0.3)
    y = y + X[:, :3].sum(axis=1) if regression else y
    options = LINEAR | {
        "components": "auto",
        "controls": True,
        "reducers": "whitened,select,random",
    }
    ours, dense = (eigenflow.compare(rows, y, **options) for rows in (X, X.toarray()))
    assert_allclose(ours.spectrum.eigenvalues, dense.spectrum.eigenvalues, rtol=1e-9)
    assert ours.components == dense.components
    for arm, scored in dense.comparison.models["linear"].arms.items():
        metric = dense.comparison.metric.name
        found = ours.comparison.models["linear"].arms[arm].scores[metric]
        assert found == pytest.approx(scored.scores[metric], abs=1e-3), arm
    for arm in ("with_pca", "without_pca"):
        expected = dense.pipeline(arm=arm).predict(X.toarray())
        assert_allclose(ours.pipeline(arm=arm).predict(X), expected, atol=1e-2)


def test_scores_and_pipelines_are_those_written_by_hand_and_nothing_is_made_dense():
    (X, y), cv = large(), KFold(2)
    options = {"steps": [TfidfTransformer()], "components": 5, "metric": "roc_auc", "tune": False}
    tracemalloc.start()
    result = eigenflow.compare(X, y, models="linear", cv=cv, workers=1, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.shape[0] * X.shape[1] / 2
    for arm, reducer in (("without_pca", []), ("with_pca", [PCA(5, svd_solver="arpack")])):
        model = LogisticRegression(solver="newton-cg", tol=1e-6)
        by_hand = make_pipeline(
            TfidfTransformer(), StandardScaler(with_mean=False), *reducer, model
        )
        scores = result.comparison.models["linear"].arms[arm].folds["roc_auc"]
        assert_allclose(scores, cross_val_score(by_hand, X, y, cv=cv, scoring="roc_auc"), atol=1e-5)
        shipped = result.pipeline(arm=arm).predict_proba(X)
        assert_allclose(shipped, by_hand.fit(X, y).predict_proba(X), atol=1e-4)


def test_a_partial_spectrum_says_so_everywhere():
    X, _ = large()
    result = eigenflow.compare(X, scaler="none")
    share = result.spectrum.eigenvalues.sum() / X.toarray().var(axis=0, ddof=1).sum()
    assert result.headline == f"The first 100 components hold {share:.1%} of the variance."
    assert "The cap on k at this size is 500" in result.findings[0].message
    page = render(result).html
    assert "The first 100 components, from 3,500 rows" in page
    assert "--components elbow" not in page
    assert "--variance 0.8" not in page


def test_a_best_k_at_the_last_component_that_was_taken_is_flagged():
    X, _ = large()
    y = PCA(20, svd_solver="arpack").fit_transform(X).sum(axis=1)
    options = LINEAR | {"components": [1, 20], "scaler": "none", "tune": False, "inner_folds": 2}
    result = eigenflow.compare(X, y, **options)
    assert result.spectrum.rank == result.components == 20
    assert "best-k-at-edge" in [finding.code for finding in result.findings]


def test_the_defaults_take_sparse_input_and_are_sized_by_the_values_that_are_stored():
    def plan(X, y):
        with lend(SparseRows(as_matrix(X), pd.DataFrame({"y": y}))) as data:
            config = Config(data=data, target="y")
            return prepare(load_table(config), config).plan

    assert list(plan(*counts()).models) == ["linear", "forest"]
    wide = plan(*counts(40_000, 50_000, 0.0001))
    assert (len(wide.rows), wide.searches["linear", "with_pca"].grid[-1]) == (40_000, 100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "boosting"}, "boosting cannot take a sparse matrix"),
        ({"models": "naive-bayes"}, "naive-bayes cannot take a sparse matrix"),
        ({"scaler": "robust"}, "Choose standard or none"),
        ({"steps": "snv"}, "snv cannot take this sparse matrix"),
        ({"bypass": "3"}, "bypass does not apply"),
        ({"categorical": "3"}, "categorical do not apply"),
        ({"components": 501}, "the cap for a sparse matrix of 3,500 by 1,200 is 500"),
        ({"components": "parallel"}, "needs the whole spectrum"),
        ({"variance": 0.95}, "the 100 components that are taken"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        eigenflow.compare(*large(), **options)


def test_rows_without_a_target_are_left_out_and_related_rows_share_a_fold():
    X, y = counts()
    X, y = sparse.vstack([X, X[5:25]]), np.append(y, y[5:25]).astype(float)
    y[:5] = np.nan
    result = eigenflow.compare(X, y, weights=np.arange(170.0), steps="log", **LINEAR)
    assert (result.table.features != X[5:]).nnz == 0
    assert result.table.weights.tolist() == list(range(5, 170))
    for split in result.plan.folds.splits:
        assert (np.isin(range(20), split.test) == np.isin(range(145, 165), split.test)).all()
    assert "Correlations" in render(result).html


def test_a_scorer_of_the_users_gets_the_sparse_rows():
    def accuracy(estimator, X, y):
        return np.mean(estimator.predict(X) == y)

    own, ours = (
        eigenflow.compare(
            *counts(), metric=metric, tune=False, sample_rows=100, **LINEAR
        ).to_frame()
        for metric in (accuracy, "accuracy")
    )
    assert_allclose(own[["with_pca", "without_pca"]], ours[["with_pca", "without_pca"]])


@pytest.mark.parametrize("shape", [(150, 1), (2, 40)])
def test_the_smallest_matrices_have_one_component(shape):
    result = eigenflow.compare(counts()[0][: shape[0], : shape[1]])
    assert result.headline == "1 of 1 components hold 100.0% of the variance."


def test_a_schedule_is_refused(tmp_path):
    sparse.save_npz(tmp_path / "words.npz", counts()[0])
    with pytest.raises(InputError, match="cannot be scheduled"):
        check(Config(data=tmp_path / "words.npz"))


def test_inspect_takes_the_target_from_labels_or_from_a_column(tmp_path):
    X, y = counts()
    path, labels = tmp_path / "words.npz", tmp_path / "labels.csv"
    sparse.save_npz(path, sparse.hstack([X, sparse.csr_array(y[:, np.newaxis])]))
    pd.DataFrame({"kind": np.where(y, "spam", "ham")}).to_csv(labels, index=False)
    text = invoke("inspect", path, "--labels", labels, "--target", "kind").stdout
    assert "150 rows, 41 numeric" in text
    assert f"spam ({y.sum()} rows)" in text
    found = json.loads(invoke("inspect", path, "--target", "40", "--json").stdout)
    assert (len(found["numeric"]), found["stored_values"]) == (40, X.nnz)
    with pytest.raises(InputError, match="or pass --labels"):
        invoke("inspect", path, "--target", "kind")
    with pytest.raises(InputError, match="labels: A sparse matrix can only hold the features"):
        invoke("inspect", path, "--labels", path, "--target", "0")
    labels.write_text("kind\nspam\nham\n")
    with pytest.raises(InputError, match="has 2 rows, and the sparse matrix 150"):
        invoke("inspect", path, "--labels", labels, "--target", "kind")
