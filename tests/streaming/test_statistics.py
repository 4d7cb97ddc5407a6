import numpy as np
import pandas as pd
import pytest
from large_tables import awkward, save

import eigenflow
from eigenflow.arms.columns import raw_features
from eigenflow.config import Config
from eigenflow.shipping.components import reconstruct
from eigenflow.shipping.fitting import Pipelines
from eigenflow.streaming.intake import load_table
from eigenflow.study.sequence import prepare, take_spectrum

SIZES = {"size": ["S", "M", "L", "XL"]}
SETTINGS = [
    {},
    {"impute": "median", "ordinal": SIZES},
    {"scaler": "none", "drop_first": True, "ordinal": SIZES},
    {"scaler": "minmax", "max_categories": 4, "bypass": ["signal", "size"]},
    {"scaler": "robust", "min_category_rows": 1, "match_case": True},
    {"scaler": "robust", "impute": "median", "ordinal": SIZES, "time": "skewed"},
]


def study(folder, **settings):
    config = Config(data=folder, target="y", models=["linear"], **settings)
    prepared = prepare(table := load_table(config), config)
    spectrum = take_spectrum(prepared)
    pipelines = Pipelines(table, prepared.preprocessing, spectrum, 3, slice(None), {})
    return table, prepared.design, spectrum, pipelines


def assert_same_spectrum(ours, theirs):
    assert ours.rows == theirs.rows
    assert np.abs(ours.covariance() - theirs.covariance()).max() < 1e-9 * theirs.eigenvalues[0]
    assert ours.eigenvalues == pytest.approx(theirs.eigenvalues, abs=1e-9 * theirs.eigenvalues[0])


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_spectrum_and_shipped_pca_are_those_of_all_rows(tmp_path, settings):
    folder = save(awkward(), tmp_path)
    whole, whole_design, expected, whole_pipelines = study(folder, **settings)
    table, design, spectrum, pipelines = study(folder, stream=True, **settings)

    assert table.rows <= 200 < table.total_rows
    assert table.to_dict() == whole.to_dict()
    assert table.schema == whole.schema
    assert design.names == whole_design.names
    assert_same_spectrum(spectrum, expected)

    rows = raw_features(whole)
    pipeline, in_memory = pipelines.pca, whole_pipelines.pca
    pd.testing.assert_frame_equal(pipeline.transform(rows), in_memory.transform(rows), atol=1e-6)
    pd.testing.assert_frame_equal(reconstruct(pipeline, rows), reconstruct(in_memory, rows))
    scores = pipeline.transform(raw_features(table)).to_numpy()
    assert spectrum.project(design.matrix, 3) == pytest.approx(scores, abs=1e-6)


@pytest.mark.parametrize(("parts", "ending"), [(1, "csv"), (4, "csv.gz"), (1, "parquet")])
def test_each_format_gives_the_same_spectrum(tmp_path, parts, ending):
    folder = save(awkward(seed=1), tmp_path, parts, ending)
    assert_same_spectrum(study(folder, stream=True)[2], study(folder)[2])


@pytest.mark.parametrize(
    ("name", "target"), [("Telco-Customer-Churn.csv", "Churn"), ("bike_day.csv", "cnt")]
)
def test_real_tables_stream_as_they_read(data, name, target):
    options = {"target": target, "models": ["linear"], "components": 2, "repeats": 1}
    whole = eigenflow.compare(data / name, **options)
    streamed = eigenflow.compare(data / name, stream=True, **options)
    assert streamed.to_dict()["data"] == whole.to_dict()["data"]
    assert_same_spectrum(streamed.spectrum, whole.spectrum)
    assert streamed.comparison.rows == 200


@pytest.mark.slow
def test_a_sample_of_all_rows_gives_the_scores_of_the_single_file(tmp_path):
    frame = awkward(600)
    frame.to_csv(tmp_path / "single.csv", index=False)
    folder = save(frame, tmp_path / "parts", 12, "csv")
    options = {"target": "y", "models": ["linear"], "components": 3, "repeats": 1}
    expected = eigenflow.compare(tmp_path / "single.csv", **options).to_dict()["models"]
    assert eigenflow.compare(folder, **options).to_dict()["models"] == expected
    streamed = eigenflow.compare(folder, stream=True, sample_rows=600, **options)
    assert streamed.to_dict()["models"] == expected
