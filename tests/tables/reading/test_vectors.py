import mlflow.pyfunc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from large_tables import shrink
from mlflow.models import Model
from shipped import QUICK
from sklearn.decomposition import PCA
from sklearn.preprocessing import Normalizer, StandardScaler

import eigenflow
from eigenflow.errors import InputError
from eigenflow.shipping import packaging, unpacking

SIZE = 8
PARTS = tuple(f"e[{j}]" for j in range(SIZE))


def embedded(rows=60):
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((rows, SIZE)) * np.arange(1, SIZE + 1) + 3).astype("float32")
    columns = {"words": rng.integers(5, 90, rows), "e": list(X), "kind": rng.choice([*"ab"], rows)}
    return pd.DataFrame(columns | {"y": (X[:, -1] > 3).astype(int)}), X


def studied(source, **options):
    return eigenflow.compare(source, **QUICK | {"target": "y", "models": "linear"} | options)


def test_vectors_read_alike_however_they_are_held(load, save):
    frame, X = embedded()
    lists = frame.assign(e=X.tolist())
    fixed = pa.Table.from_pandas(frame).set_column(
        1, "e", pa.FixedShapeTensorArray.from_numpy_ndarray(X)
    )
    mixed = frame.assign(e=[X[0].astype(float), *X[1:]])
    files = [frame.to_parquet(), lists.to_csv(index=False)]
    tables = [*map(load, (frame, lists, mixed, *files))]
    tables += [studied(held).table for held in (fixed, pl.from_arrow(pa.table(lists)))]
    for table in tables:
        assert table.schema.vectors == {"e": PARTS}
        assert table.schema.inputs[:3] == ("words", "e", "kind")
        np.testing.assert_array_equal(table.features[list(PARTS)], X)


def test_a_vector_is_named_as_a_whole_and_keeps_constant_dimensions(load):
    frame, X = embedded()
    X[:, 0], X[:, 1] = 0, np.arange(len(X))
    frame["e"] = list(X)
    for settings in ({}, {"keep": "e"}, {"numeric": "E"}):
        assert load(frame, target="y", **settings).schema.numeric == ("words", *PARTS)
    assert load(frame, bypass="e").roles.bypass == list(PARTS)
    assert load(frame, drop="e").dropped == {"e": "dropped on request"}
    with pytest.raises(InputError, match="'e' stands for several columns"):
        load(frame, target="e")


def test_missing_faulty_and_ragged_lists(load, codes):
    frame, X = embedded()
    table = load(frame.assign(e=[None, [], *X[2:].tolist()]))
    assert table.missing_counts == dict.fromkeys(PARTS, 2)
    faulty = frame.assign(e=[X[0, :3], *X[1:]])
    with pytest.raises(InputError, match=r"of 8 numbers, but 1 row\(s\) have another length"):
        load(faulty)
    assert "e" in load(faulty, drop="e").dropped
    tokens = frame.assign(e=[[1] * (row % 3 + 1) for row in frame.index])
    assert codes(load(tokens))["ragged-lists"] == ("e",)
    assert "ragged-lists" in codes(load(tokens.to_parquet(), stream=True))
    assert len(load(tokens, categorical="e").schema.levels["e"]) == 3
    with pytest.raises(InputError, match="another length"):
        load(tokens, keep="e")


@pytest.mark.parametrize("steps", [[], [Normalizer()], [StandardScaler()]])
def test_dimensions_are_not_scaled_apart_unless_a_step_does(steps):
    frame, X = embedded()
    result = eigenflow.compare(frame[["e"]], steps=steps)
    expected = PCA().fit(steps[0].fit_transform(X.astype(float)) if steps else X.astype(float))
    shares = result.spectrum.explained_variance_ratio
    np.testing.assert_allclose(shares, expected.explained_variance_ratio_, rtol=1e-8)


def test_the_fast_the_streamed_and_the_shipped_scaling_agree(tmp_path, monkeypatch):
    frame, X = embedded(2500)
    frame["e"] = [*X[:1000], *[None] * 1000, *X[2000:]]  # A whole chunk without any.
    frame["second"] = list(X[:, :3] * 100)
    frame.to_parquet(path := tmp_path / "vectors.parquet")
    whole = eigenflow.compare(path, components=3)
    front = whole.pipelines.pca[:2]
    features = whole.table.features.astype({"kind": object})
    np.testing.assert_allclose(front.transform(features), whole.design.matrix, atol=1e-9)
    shrink(monkeypatch)
    streamed = eigenflow.compare(path, components=3, stream=True)
    assert streamed.table.rows < 2500
    assert streamed.table.schema.vectors == whole.table.schema.vectors
    np.testing.assert_allclose(streamed.spectrum.eigenvalues, whole.spectrum.eigenvalues, atol=1e-9)
    scores = [result.pipeline().transform(frame[995:1005]) for result in (streamed, whole)]
    pd.testing.assert_frame_equal(*scores, atol=1e-7)


def test_models_take_the_raw_column(tmp_path):
    frame, X = embedded()
    result = studied(frame)
    rows = frame[:4].assign(e=[X[0], None, X[2].tolist(), X[3]]).set_axis([9, 9, 3, 1])
    expected = eigenflow.predict(result, rows)
    chances = result.pipeline().predict_proba(rows)[:, 1]
    np.testing.assert_allclose(chances, expected["probability_1"])
    assert len(eigenflow.predict(result, rows[1:2])) == 1
    packaging.save(
        result.pipelines.get(*result.comparison.recommended), result.table, Model(), tmp_path / "m"
    )
    served = mlflow.pyfunc.load_model(str(tmp_path / "m"))
    assert served.predict(rows).tolist() == expected["prediction"].tolist()
    assert unpacking.read(tmp_path / "m").schema.vectors == {"e": PARTS}
    with pytest.raises(InputError, match="vectors of 8 numbers"):
        eigenflow.predict(result, rows.assign(e=[[1.0] * 9] * 4))


def test_all_components_reconstruct_a_vector():
    frame, X = embedded()
    result = eigenflow.compare(frame, components=SIZE + 3)
    rebuilt = eigenflow.transform(result, frame, reconstruct=True)
    np.testing.assert_allclose(rebuilt[list(PARTS)], X, atol=1e-8)


@pytest.mark.parametrize(
    "write",
    [
        lambda vector: str(list(vector)),
        lambda vector: str(tuple(vector.tolist())),
        lambda vector: "{" + ",".join(map(str, vector)) + "}",
        lambda vector: str([vector.tolist()]),
    ],
    ids=["NumPy scalars", "tuple", "PostgreSQL", "batch of one"],
)
def test_other_ways_to_write_a_vector(load, write):
    frame, X = embedded()
    table = load(frame.assign(e=list(map(write, X))))
    np.testing.assert_allclose(table.features[list(PARTS)], X, atol=1e-5)


def test_batches_of_one_vector_and_bits(load):
    frame, X = embedded()
    nested = frame.assign(e=[None, *X[1:, None].tolist()])
    for content in (nested, nested.to_parquet(), frame.assign(e=[None, *X[1:, None]])):
        features = load(content).features[list(PARTS)]
        np.testing.assert_array_equal(features, [[np.nan] * SIZE, *X[1:]])
    np.testing.assert_array_equal(load(frame.assign(e=list(X > 3))).features[list(PARTS)], X > 3)
    assert not load(frame.assign(e=X.reshape(-1, 2, 4).tolist())).schema.vectors


def test_null_in_a_written_vector_is_missing(load):
    frame, X = embedded()
    table = load(frame.assign(e=["[1, null, 3, 4, 5, 6, 7, 8]", *map(str, X[1:].tolist())]))
    assert table.missing_counts == {"e[1]": 1}


def test_served_vectors_are_read_as_predict_reads_them():
    frame, X = embedded()
    result = studied(frame)
    expected = eigenflow.predict(result, frame[:4].assign(e=[X[0], None, X[2], X[3]]))
    texts = [str(X[0].tolist()), "NA", str(X[2]), str(X[3].tolist())]
    for cells in (texts, [texts[0], None, X[2], X[3].tolist()]):
        rows = frame[:4].assign(e=cells).set_axis([9, 9, 3, 1])
        chances = result.pipeline().predict_proba(rows)[:, 1]
        np.testing.assert_allclose(chances, expected["probability_1"], atol=1e-5)
    for missing in (None, np.nan):
        chances = result.pipeline().predict_proba(frame[1:2].assign(e=missing))[:, 1]
        np.testing.assert_allclose(chances, expected["probability_1"][1])
    for short in ([[1.0], X[1]], [1.0, 2.0], ["[1.0]", None]):
        with pytest.raises((ValueError, AttributeError)):
            result.pipeline().predict(frame[:2].assign(e=short))


def test_a_new_vector_is_found_in_any_letter_case():
    frame, _ = embedded()
    result = studied(frame)
    renamed = eigenflow.predict(result, frame.rename(columns={"e": "E"}))
    pd.testing.assert_frame_equal(renamed, eigenflow.predict(result, frame))
