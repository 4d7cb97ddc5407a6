import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skops.io
from evaluation.studies import SIZES, designed, examined, make_table, mixed, signal

from eigenflow.pca.decompose import decompose
from eigenflow.shipping.components import reconstruct

Y = signal(90)[1]


def fit_pca_pipeline(table, k):
    return replace(examined(table).pipelines, components=k).pca


def through_skops(pipeline):
    saved = skops.io.dumps(pipeline)
    untrusted = skops.io.get_untrusted_types(data=saved)
    assert all(name.startswith(("sklearn.", "numpy.")) for name in untrusted)
    return skops.io.loads(saved, trusted=untrusted)


@pytest.mark.parametrize(
    ("y", "settings"),
    [
        (np.array(["leave", "stay"])[Y], {"bypass": "smoker"}),
        (Y.astype(bool), {"drop_first": True}),
        (Y * 3 + 4, {"scaler": "none"}),
    ],
)
def test_shipped_pipelines_take_raw_rows_and_answer_in_the_users_labels(y, settings):
    table = make_table(
        mixed(), y, models="linear", components=3, repeats=1, ordinal=SIZES, **settings
    )
    row = {"city": "Atlantis", "gappy": None, "smoker": "?", "size": np.nan, "offset": 1_000_000}
    new = pd.DataFrame([row | {"almost_constant": True, "extra": 1}]).iloc[:, ::-1]
    pipelines = {
        arm: examined(table).pipelines.get("linear", arm) for arm in ("without_pca", "with_pca")
    }
    assert pipelines["with_pca"][-1].n_features_in_ == 3 + len(table.config.bypass)
    for pipeline in pipelines.values():
        loaded = through_skops(pipeline)
        with warnings.catch_warnings(action="error"):
            (label,) = loaded.predict(new).tolist()
        assert (type(label), label) in [(type(known), known) for known in table.schema.classes]


def test_nan_and_none_are_the_same_missing_value():
    frame = mixed()
    pipeline = fit_pca_pipeline(make_table(frame), 4)
    with_none = frame.assign(city=frame["city"].astype(object).where(frame["city"].notna(), None))
    pd.testing.assert_frame_equal(pipeline.transform(with_none), pipeline.transform(frame))


@pytest.mark.parametrize("scaler", ["standard", "none", "robust"])
@pytest.mark.parametrize("shape", [(600, 5), (12, 30)])
def test_the_shipped_pca_is_the_studys_even_on_large_offsets(scaler, shape):
    X = signal(*shape)[0] + 1e8
    table = make_table(X, scaler=scaler)
    matrix = designed(table).matrix
    scores = through_skops(fit_pca_pipeline(table, 3)).transform(X)
    assert list(scores) == ["PC1", "PC2", "PC3"]
    np.testing.assert_allclose(scores, decompose(matrix).project(matrix, 3), atol=1e-5)


@pytest.mark.parametrize(
    "settings", [{}, {"drop_first": True, "scaler": "none", "bypass": "offset"}]
)
def test_all_components_rebuild_the_rows_in_their_own_units(settings):
    frame = mixed()
    table = make_table(frame, ordinal=SIZES, min_category_rows=8, **settings)
    rebuilt = reconstruct(fit_pca_pipeline(table, 99), frame)
    rare = frame["city"].isin(["#1", "Riga"])
    expected = frame.assign(city=frame["city"].mask(rare, "(other)"))
    expected = expected.fillna({"gappy": frame["gappy"].mean(), "size": "M"})
    pd.testing.assert_frame_equal(rebuilt, expected, atol=1e-6)
