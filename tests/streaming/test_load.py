import json
import uuid

import fsspec
import numpy as np
import pandas as pd
import pytest
from large_tables import awkward, save
from typer.testing import CliRunner

from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.cli.inspect import commands
from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.evaluation.design import build_design
from eigenflow.streaming import scan, variety
from eigenflow.streaming.intake import load_table, preflight, streamed_finding
from eigenflow.streaming.pieces import on_threads
from eigenflow.tables.reading import content


def plain(rows=3000, **columns):
    x, z = np.random.default_rng(0).standard_normal((2, rows))
    return pd.DataFrame({"x": x, "z": z, "y": (x + z > 0).astype(int)} | columns)


def streamed(data, executor=on_threads, **settings):
    return load_table(Config(**{"data": data, "target": "y", "stream": True} | settings), executor)


def test_one_pass_is_enough_for_an_ordinary_table(tmp_path):
    passes = []

    def counting(doing, work, pieces):
        passes.append(len(pieces))
        return map(work, pieces)

    frame = plain(town=np.resize(["a", "b", "c", None], 3000))
    frame.loc[::7, "x"] = np.nan
    streamed(save(frame, tmp_path), counting)
    assert len(passes) == 1
    assert passes[0] > 1


def test_findings_count_all_rows_and_state_the_sample(tmp_path):
    frame = plain().astype({"x": object, "y": float})
    frame.loc[[700, 1500, 2200], "x"] = "broken"
    frame.loc[1000:1099, "y"] = np.nan
    table = streamed(save(frame, tmp_path, ending="csv"), sample_rows=500)
    said = {finding.code: finding.message for finding in table.findings}
    assert "streamed" not in said
    said["streamed"] = streamed_finding(table, exact=True)[0].message
    assert table.rows == 500
    assert "all 2,900 rows" in said["streamed"]
    assert "sample of 500" in said["streamed"]
    assert said["missing-target"].startswith("100 row(s)")
    assert said["stray-words"].startswith("3 cell(s)")
    assert table.schema.numeric_with_text == ("x",)


def test_a_row_counter_is_no_feature_though_the_sample_has_holes(tmp_path):
    table = streamed(save(plain(instant=np.arange(3000), day=np.arange(3000)), tmp_path))
    assert table.dropped == {"instant": "identifier"}
    assert "instant" in table.schema.layout


def test_a_class_that_is_a_word_among_numbers_keeps_its_rows(tmp_path):
    frame = plain(y=["1", "2"] * 600 + ["3+"] * 600 + ["1", "2"] * 600)
    table = streamed(save(frame, tmp_path, ending="csv"))
    assert table.schema.classes == ("1", "2", "3+")
    assert table.total_rows == 3000


def test_parts_of_unequal_density_still_fill_the_sample(tmp_path):
    frame = plain(pad=[""] * 2500 + ["x" * 400] * 500)
    assert streamed(save(frame, tmp_path, ending="csv"), drop=["pad"]).rows == 200


def test_forgetting_rare_labels_leaves_the_spectrum_exact(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    town = np.where(rng.random(3000) < 0.7, rng.integers(4, size=3000), 4 + np.arange(3000) // 2)
    folder = save(plain(town=[f"t{n}" for n in town]), tmp_path)
    expected = streamed(folder).statistics.moments
    monkeypatch.setattr(scan, "MAX_LABELS", 20)
    table = streamed(folder)
    assert len(table.schema.levels["town"]) < 150
    assert table.statistics.moments.scatter == pytest.approx(expected.scatter)


def test_partition_folders_become_a_column(tmp_path):
    plain().to_parquet(tmp_path / "t", partition_cols=["y"])
    table = streamed(tmp_path / "t")
    assert table.schema.classes == (0, 1)
    assert 0.4 < table.target.mean() < 0.6


@pytest.mark.parametrize("forced", [True, False])
def test_a_part_with_another_type_is_named(tmp_path, forced):
    save(plain(), tmp_path)
    plain(50).astype({"z": str}).to_parquet(tmp_path / "part-3.parquet")
    with pytest.raises(InputError, match=r"'part-3\.parquet', column 'z' holds text"):
        streamed(tmp_path, stream=forced)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"y": np.nan}, {}, "target: column 'y' has no values"),
        ({"y": 1}, {}, "same value in every row"),
        ({}, {"sha256": "0" * 64}, "config expects 0000"),
        ({}, {"target": "why"}, "there is no column 'why'"),
    ],
)
def test_input_errors_are_those_of_a_small_table(tmp_path, change, settings, message):
    with pytest.raises(InputError, match=message):
        streamed(save(plain().assign(**change), tmp_path), **settings)


def test_preflight_finds_a_mistyped_column_in_a_folder(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'signal'"):
        preflight(Config(data=save(awkward(300), tmp_path), target="signl"))


def test_inspect_reports_all_rows(tmp_path):
    folder = save(frame := awkward(), tmp_path)
    shown = CliRunner().invoke(commands, [str(folder), "--json", "--stream"])
    assert json.loads(shown.stdout)["rows"] == len(frame)
    assert json.loads(shown.stdout)["findings"][0]["code"] == "streamed"
    assert json.loads(shown.stdout)["missing"]["late"] == frame["late"].isna().sum()


def assert_url_reads_like_the_folder(folder, url):
    filesystem, path = fsspec.url_to_fs(url)
    filesystem.put(f"{folder}/", f"{path}/", recursive=True)
    for forced in (True, False):
        ours, expected = streamed(url, stream=forced), streamed(folder, stream=forced)
        assert ours.to_dict() == expected.to_dict()
        pd.testing.assert_frame_equal(ours.features, expected.features)


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_an_fsspec_url(tmp_path, ending):
    folder = save(plain(), tmp_path, 2, ending)
    assert_url_reads_like_the_folder(folder, f"memory://{uuid.uuid4().hex}")


@pytest.mark.slow
def test_s3(tmp_path, monkeypatch):
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint = "http://{}:{}".format(*server.get_host_and_port())
        settings = {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"}
        monkeypatch.setitem(fsspec.config.conf, "s3", settings)
        fsspec.filesystem("s3").mkdir("tables")
        assert_url_reads_like_the_folder(save(plain(), tmp_path, 3), "s3://tables/plain")
    finally:
        server.stop()


def test_a_large_table_streams_by_itself_unless_it_is_wide(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "STREAM_BYTES", 10_000)
    tall = load_table(Config(data=save(plain(), tmp_path / "tall")))
    assert tall.rows < tall.total_rows
    wide = pd.DataFrame(np.random.default_rng(0).random((300, 200))).add_prefix("x")
    assert load_table(Config(data=save(wide, tmp_path / "wide", 1))).rows == 300


def test_the_sample_carries_its_weights_and_all_rows_are_checked(tmp_path):
    frame = plain().assign(w=lambda rows: rows["x"].abs())
    table = streamed(save(frame, tmp_path), weights="w")
    assert np.array_equal(table.weights, table.features["x"].abs())
    frame.loc[1234, "w"] = -1
    with pytest.raises(InputError, match="no weight may be negative"):
        streamed(save(frame, tmp_path), weights="w")


def test_dates_are_features_though_the_first_rows_leave_their_order_open(tmp_path):
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(3000) // 50 % 31, "D")
    frame = plain(when=when.strftime("%d/%m/%Y"), days=np.arange(3000) // 50 % 31 + 19723)
    frame["due"] = frame["when"].mask(frame.index % 10 == 0)
    frame.loc[2500:, ["when", "due"]], frame.loc[2500:, "days"] = "02/01/2024", 19724
    table = streamed(save(frame, tmp_path, 12, "csv"), steps=["dates"], time="when")
    assert table.schema.dates == {"when": True, "due": True}
    assert np.array_equal(table.features["when"], table.features["days"])
    assert (table.total_rows, table.to_dict()["missing"]) == (3000, {"due": 250})
    assert table.statistics is None
    assert "exact" not in streamed_finding(table, exact=False)[0].message


@pytest.mark.parametrize(("levels", "is_feature"), [(1200, True), (2500, False)])
def test_many_labels_get_the_role_that_they_have_in_all_rows(tmp_path, levels, is_feature):
    labels = np.random.default_rng(1).permutation(np.arange(3000) % levels)
    folder = save(plain(shop=[f"s{label}" for label in labels], zip_code=labels + 10_000), tmp_path)
    table, whole = streamed(folder), streamed(folder, stream=False)
    assert ("shop" in table.schema.columns) == is_feature
    assert table.dropped == whole.dropped


def test_the_count_of_very_many_labels_is_a_close_estimate(tmp_path, monkeypatch):
    monkeypatch.setattr(variety, "_HASHES", 256)
    for levels, is_feature in ((1100, True), (2000, False)):
        table = streamed(save(plain(shop=[f"s{n % levels}" for n in range(3000)]), tmp_path))
        assert ("shop" in table.schema.columns) == is_feature


@pytest.mark.parametrize(("place", "separator"), [(1400, ";"), (2990, ",")])
def test_a_column_is_read_alike_in_every_chunk(tmp_path_factory, place, separator):
    rng, path = np.random.default_rng(place), tmp_path_factory.mktemp("alike") / "t.csv"
    frame = plain(
        mass=[f"{n} kg" for n in rng.integers(1, 40, 3000)],
        lead=np.where(rng.random(3000) < 0.3, "<1", rng.integers(1, 50, 3000).astype(str)),
        zip=rng.choice(["01001", "60601", "07030"], 3000),
    )
    frame.loc[place : place + 30, "mass"] = "900 g"
    frame.to_csv(path, index=False, sep=separator, decimal=",."[separator == ","])
    table, whole = streamed(path), streamed(path, stream=False)
    assert table.schema == whole.schema
    assert table.missing_counts == whole.missing_counts != {}
    config = Config(target="y")
    matrix = build_design(whole, Preprocessing.of(whole, config)).matrix
    scatter = np.cov(matrix.T) * (len(matrix) - 1)
    np.testing.assert_allclose(table.statistics.moments.scatter, scatter, atol=1e-7)
