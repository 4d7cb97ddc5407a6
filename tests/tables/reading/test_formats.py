import gzip
import io
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from shipped import QUICK, customers

import eigenflow
from eigenflow.errors import InputError
from eigenflow.sources import limits

ARFF = """% A comment, with a comma
@RELATION\tthe plants
@attribute 'leaf width'\tINTEGER [1, 10] % A range
@attribute seen date "yyyy-MM-dd"
@attribute site{'São Paulo', 'a, b'}
@attribute class {0,1}

@data
1.5, 2024-01-01, 'São Paulo', 0
% A note
?,2024-01-02,'a, b',1
{0 2.5, 1 2024-01-03, 3 1}
"""


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def json_lines(frame):
    return frame.to_json(orient="records", lines=True, double_precision=15).encode()


SAVED = {
    "feather": lambda frame: written(frame.to_feather),
    "arrow stream": lambda frame: written(pl.from_pandas(frame).write_ipc_stream),
    "json lines": json_lines,
    "packed json lines": lambda frame: gzip.compress(json_lines(frame)),
    "stata 114": lambda frame: written(lambda to: frame.to_stata(to, write_index=False)),
    "stata 118": lambda f: written(lambda to: f.to_stata(to, write_index=False, version=118)),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("form", SAVED)
def test_each_format_gives_the_frames_table(load, form, stream):
    expected = load(customers(), target="plan")
    table = load(SAVED[form](customers()), target="plan", stream=stream)
    pd.testing.assert_frame_equal(table.features, expected.features)
    assert table.target.equals(expected.target)


@pytest.mark.parametrize("form", ["feather", "json lines", "stata 118"])
def test_a_file_that_is_cut_short_is_refused(load, form):
    with pytest.raises(InputError, match=r"cut short|line \d+ is not one row"):
        load(SAVED[form](customers())[:2000])


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_as_x_y_and_new_rows(convert):
    frame = customers().astype({"city": "category"})
    X, y = frame.drop(columns="plan"), frame["plan"]
    results = [
        eigenflow.compare(*given, models="linear", **QUICK)
        for given in ((X, y), (convert(X), convert(frame)["plan"]))
    ]
    expected = eigenflow.predict(results[0], X)
    pd.testing.assert_frame_equal(eigenflow.predict(results[1], convert(X)), expected)


def test_json_may_nest_and_mix_types(load):
    lines = [f'{{"a": {{"b": {n * n}}}, "c": {n / 4}}}\n' for n in range(9)]
    assert load("".join(lines)).schema.columns == ("a.b", "c")
    table = load("".join([*lines, '{"c": "n/a"}']))
    assert table.missing_counts == {"a.b": 1, "c": 1}


def test_arff(load):
    table = load(ARFF, target="class")
    assert table.features["leaf width"].tolist() == pytest.approx([1.5, np.nan, 2.5], nan_ok=True)
    assert table.features["site"].tolist() == ["São Paulo", "a, b", "São Paulo"]
    assert (table.dropped, table.schema.task) == ({"seen": "date"}, "classification")


def test_npy(load, monkeypatch):
    def saved(array):
        return written(lambda to: np.save(to, array))

    X = np.random.default_rng(0).random((9, 3))
    np.testing.assert_array_equal(load(saved(X)).features, X)
    with pytest.raises(InputError, match="pickled"):
        load(saved(X.astype(object)))
    with pytest.raises(InputError, match=r"shape \(3, 3, 3\)"):
        load(saved(X.reshape(3, 3, 3)))
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        load(saved(np.ones((100, 2), bool)))


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_are_categories_in_any_slice(tmp_path, write, monkeypatch):
    frame = pd.DataFrame({"age": [99, *range(20, 79, 2)], "vote": [1, 2, 3] * 10 + [1]})
    labels = {"age": {99: "refused"}, "vote": {1: "left", 2: "right"}}
    for name, rows in (("all", frame), ("first", frame[:1]), ("third", frame[2:3])):
        write(rows, tmp_path / name, variable_value_labels=labels)
    result = eigenflow.compare(tmp_path / "all")
    assert result.table.schema.levels == {"vote": ("3", "left", "right")}
    alone = pd.concat(eigenflow.transform(result, tmp_path / name) for name in ("first", "third"))
    np.testing.assert_allclose(alone, eigenflow.transform(result, tmp_path / "all").loc[[0, 2]])
    assert not eigenflow.compare(tmp_path / "all", numeric="v*").table.schema.levels
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"Install eigenflow\[surveys\]"):
        eigenflow.compare(tmp_path / "all")
