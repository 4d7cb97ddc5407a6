"""Studies without a target, from the table to the vectors that they ship."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from mlflow.models import Model
from pyarrow import parquet
from scipy.sparse import random_array
from shipped import invoke, record
from sklearn.metrics import pairwise_distances

import eigenflow
from eigenflow.report.page import render
from eigenflow.search import measuring, space
from eigenflow.shipping import packaging

DISTANCES = ("cosine", "euclidean", "dot")
WIDTH = 24


def vectors(rows=400, seed=0, width=WIDTH):
    """Samples of one population, off the origin, in which no column matters more than another."""
    turn = np.linalg.qr(np.random.default_rng(99).normal(size=(width, width)))[0]
    factors = np.random.default_rng(seed).normal(size=(rows, width)) * 0.85 ** np.arange(width)
    return (factors + 0.3) @ turn


def documents(X):
    return pd.DataFrame({"id": [f"doc-{n:05}" for n in range(len(X))], "text_vector": list(X)})


def compress(table, **options):
    return eigenflow.compare(table, goal="compress", **options)


def kept(before, after, distance, queries=100):
    """Of the first rows' 10 nearest among the others."""

    def nearest(X):
        Q, C = np.split(np.asarray(X, float), [queries])
        far = -Q @ C.T if distance == "dot" else pairwise_distances(Q, C, distance)
        return far.argpartition(10, axis=1)[:, :10]

    return (nearest(before)[:, :, None] == nearest(after)[:, None]).sum() / (10 * queries)


def through(result, X):
    return np.stack(eigenflow.transform(result, documents(X))["text_vector"])


@pytest.fixture(scope="module")
def compressed():
    return compress(documents(vectors()))


@pytest.mark.parametrize("distance", DISTANCES)
def test_all_components_keep_every_neighbour(distance):
    result = eigenflow.compare(documents(vectors()), distance=distance, components=WIDTH)
    new = vectors(seed=1)
    assert kept(new, through(result, new), distance) == 1
    assert kept(new, result.pipeline().transform(documents(new)), distance) == 1


@pytest.mark.parametrize("distance", DISTANCES)
def test_the_promise_holds_on_new_rows_without_much_to_spare(distance):
    result = compress(documents(vectors()), distance=distance, share=0.8)
    new = vectors(1400, seed=1)
    assert 0.8 <= kept(new, through(result, new), distance, queries=1000) < 0.88


def test_the_bound_holds_where_the_corpus_is_new_too():
    # With many weak directions, a projection suits the rows that it has seen much better.
    scales = np.arange(1, 121) ** -0.3
    X, new = np.split(np.random.default_rng(0).normal(size=(4200, 120)) * scales, [600])
    result = eigenflow.compare(documents(X), components=16)
    assert kept(new, through(result, new), "cosine", queries=3000) >= result.neighbours.at_least


def test_k_is_the_fewest_that_is_shown_to_keep_the_share(compressed):
    k, document = compressed.components, json.loads(json.dumps(compressed.to_dict()))
    found = document["neighbours"]
    bounds = dict(zip(found["components"], found["at_least"], strict=True))
    assert bounds[k - 1] < 0.9 <= min(bound for other, bound in bounds.items() if other >= k)
    assert (found["chosen"], found["distance"], found["kept"][-1]) == (k, "cosine", 1)
    assert found["first_k"][found["components"].index(k)] < 0.8
    assert document["compression"]["loss_at_most"] == pytest.approx(1 - bounds[k])
    assert compressed.headline.startswith(f"{k} of 24 dimensions keep at least 9")
    assert f"{4 * k} of 96 bytes per row" in compressed.headline
    for shown in (repr(compressed), compressed._repr_html_(), render(compressed).html):
        assert "irst k numbers" in shown


def test_a_margin_alone_names_the_share_and_the_settings_repeat_it(tmp_path):
    documents(vectors()).to_parquet(path := tmp_path / "documents.parquet")
    result = compress(path, margin=0.25)
    assert result.neighbours.wanted == 0.75
    assert eigenflow.compare(eigenflow.Config.parse(result.settings())).headline == result.headline


def test_noise_shows_no_saving():
    result = compress(np.random.default_rng(0).normal(size=(300, 8)), share=0.95)
    assert result.headline.startswith("No saving can be shown")
    assert (result.components, result.to_dict()["compression"]["shown"]) == (8, False)


def test_given_components_are_the_candidates():
    frame = documents(vectors())
    assert compress(frame, components="2,20,22").components == 20
    assert compress(frame, components=2).headline.startswith("No saving can be shown: 2 of 24")
    assert (
        compress(frame, variance=0.5).components
        == eigenflow.compare(frame, variance=0.5).components
    )


def test_copies_and_empty_rows_do_not_move_the_share(compressed):
    X = vectors()
    frame = documents([*X, *X[:50].repeat(12, axis=0), None, np.zeros(WIDTH)])
    pd.testing.assert_frame_equal(compress(frame).neighbours.curve, compressed.neighbours.curve)


def test_nothing_is_learned_from_the_queries_or_their_groups(monkeypatch):
    learned, folds = [], []
    fit, fold = space.Search.fit, measuring._Fold
    monkeypatch.setattr(space.Search, "fit", lambda *a: learned.append(a[2]) or fit(*a))
    monkeypatch.setattr(measuring, "_Fold", lambda *a: folds.append(fold(*a)) or folds[-1])
    X, authors = vectors(), np.arange(400) // 8
    compress(documents(X).assign(author=authors), group="author")
    assert len(folds) == 10
    for rows, one in zip(learned, folds, strict=True):
        queries = np.isin(X[:, 0], one.whole.queries[:, 0])
        assert queries.any()
        assert not set(authors[rows]) & set(authors[queries])


def test_fewer_rows_than_dimensions_do_not_flatter():
    X = np.random.default_rng(0).normal(size=(60, 100))
    assert not compress(X).neighbours.saves


def test_a_sample_promises_no_more_than_the_whole_table_keeps(tmp_path):
    documents(X := vectors(8000)).to_parquet(path := tmp_path / "documents.parquet")
    result = compress(path, sample_rows=600, stream=True, share=0.7)
    assert "sampled-rows" in [finding.code for finding in result.findings]
    assert kept(X, through(result, X), "cosine", queries=500) >= 0.7


def test_other_columns_travel_beside_the_vector(compressed):
    frame = documents(vectors()).assign(year=np.arange(400) % 7, shelf=["a", "b"] * 200)
    result = compress(frame)
    assert result.headline == compressed.headline
    assert list(eigenflow.transform(result, frame)) == ["id", "year", "shelf", "text_vector"]
    whole = eigenflow.compare(frame, distance="euclidean", components=WIDTH)
    assert kept(vectors(), through(whole, vectors()), "euclidean") == 1
    mixed = eigenflow.compare(frame)
    assert mixed.settings().get("distance") is None
    assert (mixed.neighbours.width, mixed.neighbours.distance) == (WIDTH + 2, "euclidean")
    assert "neighbours-by-all-columns" in [finding.code for finding in mixed.findings]


def test_an_array_is_a_vector_and_named_columns_are_scaled():
    X = vectors()
    array, frame = compress(X), pd.DataFrame(X).add_prefix("x")
    assert list(eigenflow.transform(array, X)) == ["embedding"]
    assert compress(frame, distance="cosine").headline == array.headline
    table = compress(frame)
    assert table.neighbours.distance == "euclidean"
    scores = table.pca.scores.iloc[:, : table.components]
    np.testing.assert_allclose(eigenflow.transform(table, frame), scores, atol=1e-9)
    assert eigenflow.compare(X).to_dict()["neighbours"] is None


def test_an_array_keeps_its_constant_numbers():
    X = np.column_stack([vectors(), np.ones(400), np.zeros(400)])
    result = eigenflow.compare(X, distance="cosine", components=WIDTH + 2)
    assert result.neighbours.width == WIDTH + 2
    assert kept(X, np.stack(eigenflow.transform(result, X)["embedding"]), "cosine") == 1


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (documents(vectors(30)), {}, "takes 50 distinct rows"),
        (documents(vectors()).assign(image=list(vectors(seed=1))), {}, "--drop 'image'"),
        (random_array((80, 30), density=0.3, rng=0), {}, "sparse matrix"),
        (vectors(), {"target": 0, "distance": "dot"}, "without a target"),
        (vectors(), {"margin": 1}, "below 1"),
        (vectors(), {"reducers": "random"}, "need a target"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(eigenflow.InputError, match=message):
        compress(table, **options)


def test_a_few_vectors_still_get_their_spectrum():
    result = eigenflow.compare(documents(vectors(30)))
    assert result.neighbours is None
    assert "neighbours-unmeasured" in [finding.code for finding in result.findings]


def test_rows_are_reconstructed_in_their_own_lengths():
    result = eigenflow.compare(frame := documents(5 * vectors()), components=WIDTH)
    rebuilt = eigenflow.transform(result, frame, reconstruct=True).drop(columns="id")
    np.testing.assert_allclose(rebuilt, 5 * vectors(), atol=1e-9)


def test_with_a_target_too_the_goal_decides_the_form():
    frame = documents(X := vectors()).assign(y=X[:, 0] > X[:, 0].mean())
    quick = {"target": "y", "models": "linear", "components": 8, "folds": 2, "repeats": 1}
    columns = eigenflow.transform(eigenflow.compare(frame, **quick), frame).drop(columns="id")
    column = np.stack(eigenflow.transform(compress(frame, **quick), frame)["text_vector"])
    assert (columns.columns[0], column.dtype) == ("PC1", np.float32)
    np.testing.assert_allclose(column, columns, atol=1e-5)


def test_the_command_streams_a_stored_study_into_a_vector_column(store, tmp_path):
    result = record(store, documents(vectors()), goal="compress", components="auto")
    run, k, frame = result.tracked.run_id, result.components, documents([None, *vectors(9, 1)])
    (parts := tmp_path / "parts").mkdir()
    frame[:5].to_parquet(parts / "1.parquet", index=False)
    frame[5:].to_parquet(parts / "2.parquet", index=False)
    invoke("transform", run, parts, "--stream", "-o", out := tmp_path / "out.parquet")
    written = parquet.read_table(out)
    assert written.schema.field("text_vector").type == pa.list_(pa.float32(), k)
    assert written["id"].to_pylist() == frame["id"].tolist()
    missing, *rows = written["text_vector"].to_pylist()
    assert missing is None
    np.testing.assert_allclose(rows, through(result, vectors(9, 1)), atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-6)
    text = pd.read_csv(io.StringIO(invoke("transform", run, parts).stdout))["text_vector"]
    assert (np.float32([*map(json.loads, text[1:])]) == rows).all()
    assert invoke("transform", run, parts, "--no-vector").stdout.startswith("id,PC1,PC2")
    logged = {m.step: m.value for m in store.client.get_metric_history(run, "neighbours_by_k")}
    assert logged == result.neighbours.curve["kept"].to_dict()


SERVE = """
import sys, mlflow.pyfunc, numpy, pandas
sys.modules["eigenflow"] = None
rows = pandas.read_parquet("new.parquet")
numpy.save("served.npy", mlflow.pyfunc.load_model("model").predict(rows[["text_vector"]]))
"""


@pytest.mark.slow
def test_the_model_keeps_every_neighbour_without_eigenflow(tmp_path):
    result = eigenflow.compare(documents(vectors()), components=WIDTH)
    packaging.save(result.pipelines.pca, result.table, Model(), tmp_path / "model")
    documents(new := vectors(seed=1)).to_parquet(tmp_path / "new.parquet")
    subprocess.run([sys.executable, "-c", SERVE], cwd=tmp_path, check=True)
    assert kept(new, np.load(tmp_path / "served.npy"), "cosine") == 1
