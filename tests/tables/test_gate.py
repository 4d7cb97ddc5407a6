import csv
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.streaming import intake
from eigenflow.streaming.intake import load_table, preflight
from eigenflow.tables.splitting import duplicate_finding

CONCRETE = "concrete compressive strength(MPa, megapascals)"
ID = "identifier"


@pytest.mark.parametrize(
    ("file", "target", "rows", "numeric", "categorical", "task", "dropped"),
    [
        ("winequality-red.csv", "quality", 1599, 11, 0, "classification", {}),
        ("Employee.csv", "LeaveOrNot", 4653, 4, 4, "classification", {}),
        ("wdbc_kaggle.csv", "diagnosis", 569, 30, 0, "classification", {"id": ID}),
        ("Telco-Customer-Churn.csv", "churn", 7043, 4, 15, "classification", {"customerID": ID}),
        ("penguins.csv", "species", 344, 5, 2, "classification", {}),
        ("titanic.csv", "survived", 891, 7, 6, "classification", {"alive": "relabels the target"}),
        ("meats.csv", "fat", 215, 102, 0, "regression", {"rownames": ID}),
        ("gasoline.csv", "octane", 60, 401, 0, "regression", {"rownames": ID}),
        ("sonar.csv", "60", 208, 60, 0, "classification", {}),
        ("ecoli.data", "8", 336, 7, 0, "classification", {"0": ID}),
        ("parkinsons.data", "status", 195, 22, 0, "classification", {"name": ID}),
        ("bike_day.csv", "cnt", 731, 13, 0, "regression", {"instant": ID, "dteday": "date"}),
        ("Concrete_Data.xls", CONCRETE, 1030, 8, 0, "regression", {}),
        ("USArrests.csv", None, 50, 4, 0, None, {"rownames": ID}),
        ("abdi_wine.csv", None, 5, 7, 0, None, {"wine_type": ID}),
    ],
)
def test_real_tables(data, file, target, rows, numeric, categorical, task, dropped):
    found = load_table(Config(data=data / file, target=target)).to_dict()
    assert (found["rows"], found["task"], found["dropped"]) == (rows, task, dropped)
    assert (len(found["numeric"]), len(found["categorical"])) == (numeric, categorical)


def test_real_findings(data, codes):
    wine = load_table(Config(data=data / "winequality-red.csv", target="quality", threshold=6))
    assert wine.target.sum() == 855
    assert duplicate_finding(wine)[0].message.startswith("240 row(s) repeat")
    telco = load_table(Config(data=data / "Telco-Customer-Churn.csv", target="Churn"))
    assert telco.to_dict()["missing"] == {"TotalCharges": 11}
    bikes = load_table(Config(data=data / "bike_day.csv", target="cnt"))
    assert codes(bikes)["target-sum"] == ("casual", "registered")


def test_the_pattern_suggested_for_parkinsons_finds_its_subjects(data):
    study = {"data": data / "parkinsons.data", "target": "status"}
    (advice,) = [f for f in load_table(Config(**study)).findings if f.code == "possible-group"]
    pattern = advice.message.split("--group-pattern ")[1].strip("'.")
    assert len(set(load_table(Config(**study, group="name", group_pattern=pattern)).groups)) == 32


LABELS = ["red", "New York", "Zoë", "a,b", "x;y", 'say "hi"', "None", "p|q"]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.integers(12, 40))
    columns = {"size": (rng.normal(size=rows) * 10 ** draw(st.integers(0, 4))).round(2)}
    for i, kind in enumerate(draw(st.lists(st.sampled_from("fit"), min_size=1, max_size=5))):
        values = {
            "f": pd.Series(rng.normal(size=rows).round(4)),
            "i": pd.Series(rng.integers(-3, 3, rows) * 701.0),
            "t": pd.Series(np.resize(rng.choice(LABELS, 3, replace=False), rows)),
        }[kind]
        values[rng.integers(0, rows, draw(st.integers(0, 2)))] = np.nan
        columns[f"{draw(st.sampled_from(['x', 'größe', 'my col']))}_{i}"] = values
    return pd.DataFrame(columns)


@st.composite
def saved_forms(draw, frame):
    separator = draw(st.sampled_from(",;\t|"))
    marks = str.maketrans(".,", draw(st.sampled_from([".,", ",.", ", "])))
    thousands, blank = (
        draw(st.sampled_from(["", ","])),
        draw(st.sampled_from(["", "NA", "?", "#N/A"])),
    )
    pad, header = draw(st.sampled_from(["", " "])), draw(st.booleans())

    def spell(value):
        if isinstance(value, str):
            return f"{pad}{value}{pad}"
        return blank if np.isnan(value) else f"{value:{thousands}.10g}".translate(marks)

    rows = [list(frame)] * header + frame.to_numpy(object).tolist()
    rows = [
        [*map(spell, row), *[""] * trailing]
        for trailing in [draw(st.integers(0, 2))]
        for row in rows
    ]
    if draw(st.booleans()):
        rows.insert(6, draw(st.sampled_from([[], [""] * len(rows[0])])))
    if draw(st.booleans()):
        rows = [["Results of the spring survey"], [], *rows, [], ["Source: our own count"]]
    text = io.StringIO()
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    text.write(draw(st.sampled_from(["", f"sep={separator}{ending}"])))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]))
    content = draw(st.sampled_from([bytes, gzip.compress, zipped]))(
        text.getvalue().encode(encoding)
    )
    return content, header


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("export/table.csv", content)
    return buffer.getvalue()


def assert_same(table, frame):
    pd.testing.assert_frame_equal(table.features.astype(object), frame.astype(object))


@settings(max_examples=120)
@given(st.data())
def test_a_text_table_reads_the_same_in_any_saved_form(load, data):
    frame = data.draw(tables())
    content, header = data.draw(saved_forms(frame))
    names = list(frame) if header else [str(position) for position in range(frame.shape[1])]
    assert_same(load(content), frame.set_axis(names, axis=1))


@settings(max_examples=12)
@given(tables(), st.sampled_from(["to_excel", "to_parquet"]))
def test_excel_parquet_and_frames_read_alike(load, frame, method):
    buffer = io.BytesIO()
    getattr(frame, method)(buffer, index=False)
    assert_same(load(buffer.getvalue()), frame)
    assert_same(load(frame), frame)


def test_the_config_is_resolved_and_rows_without_a_target_are_counted(load):
    table = load("a,B , Y\n1,5,no\n2,3,\n3,,yes\n4,9,no\n", target="y", bypass=["b"])
    assert (table.roles.target, table.roles.bypass) == ("Y", ["B"])
    assert (table.schema.task, table.schema.classes) == ("classification", ("no", "yes"))
    assert table.features["a"].tolist() == [1, 3, 4]
    assert table.findings[0].message == "1 row(s) have no target in 'Y' and were left out."


def test_preflight_returns_a_small_table_and_leaves_a_url_alone(save):
    assert preflight(Config(data=save("a,b\n1,2\n3,5\n"))).rows == 2
    assert preflight(Config(data="http://127.0.0.1:1/table.csv")) is None


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_preflight_checks_a_large_table_by_its_head(save, monkeypatch, pack):
    monkeypatch.setattr("eigenflow.tables.reading.chunks.BLOCK_BYTES", 200)
    monkeypatch.setattr(intake, "PREFLIGHT_BYTES", 10)
    path = save(pack(b"a,quality\n" + b"1,2\n" * 500 + b"a,broken,line\n"))
    assert preflight(Config(data=path, target="Quality")) is None
    with pytest.raises(InputError, match="Did you mean 'quality'"):
        preflight(Config(data=path, target="qualty"))
