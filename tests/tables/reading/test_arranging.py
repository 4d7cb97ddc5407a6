import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather
from scipy.sparse import csr_array
from shipped import QUICK, invoke

import eigenflow
from eigenflow.config import Config
from eigenflow.config.files import load_config
from eigenflow.errors import InputError
from eigenflow.sources.addresses import lend
from eigenflow.sources.lending import lent
from eigenflow.streaming import intake
from eigenflow.streaming.intake import load_table
from eigenflow.tables.reading import chunks

SAMPLES = pd.DataFrame(
    np.random.default_rng(0).gamma(9, 20, (12, 30)).round(1),
    [f"S{n}" for n in range(12)],
    [f"peak{n}" for n in range(30)],
)
CLASSES = pd.Series(["control", "treated"] * 6, SAMPLES.index, name="Label")
IN_COLUMNS = pd.concat([CLASSES, SAMPLES], axis=1).T.to_csv(index_label="Sample")
SHEET = pd.DataFrame({"batch": [1, 1, 2] * 4, "name": SAMPLES.index, "Label": CLASSES.array})


@pytest.mark.parametrize(
    "content",
    [
        SAMPLES.T,
        SAMPLES.T.to_csv(),
        "Peaks of March\n" + SAMPLES.T.to_csv(),
        "# Program, version 2\n" + SAMPLES.T.to_csv(),
        SAMPLES.T.to_csv(sep="\t", index_label=False),
        SAMPLES.T.to_csv(sep=";", decimal=",", index_label="peak"),
        SAMPLES.T.assign(formula="C6H12O6").to_parquet(),
    ],
    ids=["frame", "csv", "titled", "commented", "R", "German", "annotated"],
)
def test_transposing(load, content):
    table = load(content, transpose=True)
    pd.testing.assert_frame_equal(table.features, SAMPLES.reset_index(drop=True))
    assert table.row_names.tolist() == list(SAMPLES.index)


def test_an_axis_names_the_features(load):
    spectra = SAMPLES.T.set_axis(np.arange(400, 430)).to_csv(index_label="nm")
    assert load(spectra, transpose=True).schema.columns[:2] == ("400", "401")


@pytest.mark.parametrize("classes", [("control", "treated"), ("g", "mg")])
@pytest.mark.parametrize("corner", ["Sample,", ",", ""])
def test_a_row_of_classes_is_the_target(load, classes, corner):
    content = IN_COLUMNS.replace("Sample,", corner)
    content = content.replace("control", classes[0]).replace("treated", classes[1])
    table = load(content, transpose=True, target="Label")
    assert (table.features.shape, table.schema.classes) == ((12, 30), classes)


def test_the_classes_may_stand_above_the_names(load):
    names, classes, *rows = IN_COLUMNS.splitlines()
    table = load("\n".join([classes, names, *rows]), transpose=True, target="Label")
    assert (table.target.tolist(), table.schema.columns) == (CLASSES.tolist(), tuple(SAMPLES))


def test_a_measurement_is_no_key(load, save):
    with pytest.raises(InputError, match="no column of its 12 rows"):
        load(SHEET[["batch"]].assign(x=range(12)), labels=save(SHEET[["Label"]].to_csv()))


def test_transposing_is_offered(load, codes):
    for settings in ({}, {"target": "Label"}):
        with pytest.raises(InputError, match="pass --transpose"):
            load(IN_COLUMNS, **settings)
    genes = SAMPLES.T.to_csv(index_label="gene_id")
    assert "samples-in-columns" in codes(load(genes))
    assert "samples-in-columns" not in codes(load(genes, transpose=False))


def test_new_samples_may_lie_either_way(save):
    options = {"transpose": True, "target": "Label", "models": "linear"}
    result = eigenflow.compare(path := save(IN_COLUMNS), **options, **QUICK)
    expected = result.pipeline().predict_proba(SAMPLES)[:, 1]
    for rows in (path, SAMPLES, SAMPLES.T, save(SAMPLES[:1].T.to_csv())):
        chances = eigenflow.predict(result, rows)["probability_treated"]
        np.testing.assert_allclose(chances, expected[: len(chances)])


def test_labels_are_joined_by_name_and_only_as_asked(load, save, codes):
    sheet = save(SHEET[::-1].to_csv(index=False))
    table = load(SAMPLES.T.to_csv(), transpose=True, labels=sheet, target="Label")
    assert table.target.tolist() == CLASSES.tolist()
    assert (table.schema.columns, codes(table)["unused-labels"]) == (tuple(SAMPLES), ("batch",))
    other = load(SAMPLES.T.to_csv(), transpose=True, labels=save(SHEET.to_csv(index=False)))
    assert other.digest != table.digest


def test_a_feature_from_the_labels_is_needed_to_predict():
    options = {"labels": SHEET, "target": "Label", "keep": "batch", "models": "linear"}
    result = eigenflow.compare(SAMPLES, **options, **QUICK)
    expected = eigenflow.predict(result, SAMPLES.assign(batch=SHEET["batch"].array))
    pd.testing.assert_frame_equal(eigenflow.predict(result, SAMPLES, labels=SHEET), expected)
    with pytest.raises(InputError, match="lacks 'batch'"):
        eigenflow.predict(result, SAMPLES)


def test_unmatched_rows_are_named_only_where_nothing_is_recorded(load, save, caplog):
    data, sheet = SAMPLES.to_csv(), save(SHEET.replace("S3", "Ada").to_csv(index=False))
    table = load(data, labels=sheet, target="Label")
    told = " ".join(finding.message for finding in table.findings)
    assert (table.rows, told.count("such as row 4")) == (11, 2)
    shown = json.dumps(invoke("inspect", save(data), "--labels", sheet, "--json").stdout)
    for name in ("'S3'", "'Ada'"):
        assert name not in told
        assert name in shown
        assert name in caplog.text


def test_arrays_are_joined_by_position(tmp_path):
    np.save(tmp_path / "X.npy", SAMPLES)
    np.save(tmp_path / "y.npy", CLASSES.to_numpy(str))
    (tmp_path / "study.yaml").write_text("{data: X.npy, labels: y.npy, target: label}")
    result = eigenflow.compare(tmp_path / "study.yaml", models="linear", **QUICK)
    assert result.table.target.tolist() == CLASSES.tolist()


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET.replace("S3", "S4"), "repeat a name in 'name'"),
        (SHEET.assign(name=SHEET["name"] + "x"), "no column of its 12 rows holds"),
    ],
)
def test_labels_that_cannot_be_joined(load, save, sheet, message):
    with pytest.raises(InputError, match=message):
        load(SAMPLES, labels=save(sheet.to_csv(index=False)), target="Label")


def test_the_labels_address_is_masked():
    config = load_config("t.csv", labels="https://ada:secret@example.org/l.csv")
    assert "secret" not in json.dumps(config.to_dict())


def scored(source, **options):
    options = QUICK | {"models": "linear", "target": "y"} | options
    test = eigenflow.compare(source, **options).test
    return test.rows, test.score


@pytest.fixture(scope="module")
def halves():
    X = np.random.default_rng(0).standard_normal((80, 4)).round(3)
    frame = pd.DataFrame(X, [f"S{n}" for n in range(80)], [*"abcd"]).assign(y=X[:, 0] - X[:, 1])
    return frame[:40].round(3), frame[40:].round(3)


def test_a_test_table_never_gets_the_studys_labels_by_position(halves):
    (X, y), (X_test, y_test) = ((half[[*"abcd"]].to_numpy(), half.y.array) for half in halves)
    labels = pd.DataFrame({"y": y})
    with pytest.raises(InputError, match="labels name none of its rows"):
        scored(X, labels=labels, test=X_test)
    assert scored(X, labels=labels, test=(X_test, y_test)) == (40, pytest.approx(1, abs=0.01))


def test_a_test_table_may_lie_otherwise_than_the_studys(halves, save):
    train, test = halves
    expected = pytest.approx(scored(train, test=test))
    for write, settings in (
        (lambda rows: "Export\nof March\n" + rows.to_csv(), {"skip_rows": 2}),
        (lambda rows: "a note\n" * 200 + rows.to_csv(), {"skip_rows": 200}),
        (lambda rows: rows.T.to_csv(), {"transpose": True}),
        (lambda rows: rows.to_csv(sep=";", decimal=","), {"decimal": ","}),
    ):
        for text in (write(test), test.to_csv()):
            assert scored(save(write(train)), test=save(text), **settings) == expected


NUMBERED = pd.DataFrame({"a": np.arange(24) + 0.5, "b": np.sin(range(24)), "y": np.cos(range(24))})
SHUFFLED = NUMBERED.sample(frac=1, random_state=0)


def in_parts(frame, path):
    path.mkdir()
    frame[:9].to_parquet(path / "1.parquet")
    frame[9:].to_parquet(path / "2.parquet")


HOLDERS = {
    "parquet": pd.DataFrame.to_parquet,
    "feather": lambda frame, path: feather.write_feather(frame, path),
    "csv": pd.DataFrame.to_csv,
    "parts": in_parts,
    "frame": lambda frame, _: frame,
    "arrow": lambda frame, _: pa.table(frame),
}


@pytest.fixture(params=list(zip(HOLDERS, np.roll([*HOLDERS], -1).tolist(), strict=True)), ids=str)
def join(request, tmp_path_factory):
    """The study's table from features and labels, each held in its own way."""

    def read(X, y):
        folder, options = tmp_path_factory.mktemp("joined"), {"target": "y"}
        sides = {"data": X[["a", "b"]], "labels": y[["y"]]}
        for (key, frame), holder in zip(sides.items(), request.param, strict=True):
            held = HOLDERS[holder](frame, folder / key)
            options[key] = folder / key if held is None else held
        with lent(options) as given:
            return load_table(Config(**given))

    return read


@pytest.mark.parametrize(
    ("X", "y", "rows"),
    [
        (SHUFFLED, SHUFFLED, 24),
        (SHUFFLED, NUMBERED[::-1], 24),
        (NUMBERED[::-1], SHUFFLED, 24),
        (SHUFFLED[:15], NUMBERED, 15),
        (NUMBERED, SHUFFLED[:15], 15),
        (NUMBERED[2:], NUMBERED[1:-1], 21),
        (SHUFFLED.rename_axis("id"), NUMBERED.rename_axis("id"), 24),
    ],
    ids=range(7),
)
def test_labels_follow_an_index_of_integers(join, X, y, rows):
    table = join(X, y)
    assert table.rows == rows
    np.testing.assert_allclose(table.target, np.cos(table.features["a"] - 0.5))


def test_an_index_that_leaves_the_order_in_doubt_is_refused(join):
    for X, y in ((SHUFFLED, NUMBERED), (NUMBERED, NUMBERED[::-1])):
        with pytest.raises(InputError, match=r"another order.*sort_index"):
            join(X, y)
    with pytest.raises(InputError, match="no row in common"):
        join(NUMBERED[2:12], NUMBERED[12:22])


def test_a_sparse_matrix_takes_no_shuffled_labels():
    with pytest.raises(InputError, match="labels is out of order"):
        eigenflow.compare(csr_array(NUMBERED[["a", "b"]]), labels=SHUFFLED[["y"]], target="y")


def test_the_index_that_joins_frames_is_part_of_the_digest(load):
    with lend(SHUFFLED[["y"]]) as labels:
        tables = (NUMBERED[["a", "b"]].set_axis(SHUFFLED.index[::step]) for step in (1, -1))
        assert len({load(X, labels=labels, target="y").digest for X in tables}) == 2


@pytest.mark.parametrize("named", [False, True])
def test_a_test_table_keeps_its_own_target_beside_labels(halves, named):
    train, test = (half.assign(y=np.sign(half.y)) for half in halves)
    labels = pd.concat([train, test])[["y"]]
    test = test if named else test.reset_index(drop=True)
    assert scored(train.drop(columns="y"), labels=labels, test=test) == scored(train, test=test)


@pytest.mark.parametrize("blank", ["", '""'])
def test_a_blank_label_holds_its_place(load, save, blank):
    labels = save(f"y\nup\n{blank}\ndown\nup\n\n")
    table = load(NUMBERED[["a", "b"]][:4], labels=labels, target="y")
    assert table.target.tolist() == ["up", "down", "up"]
    assert table.features["a"].tolist() == [0.5, 2.5, 3.5]


@pytest.mark.parametrize(
    "X",
    [SAMPLES.T, SAMPLES.T.reset_index(), SAMPLES.T.to_numpy(), SAMPLES.reset_index(drop=True).T],
    ids=["frame", "names in a column", "array", "unnamed samples"],
)
def test_y_goes_with_samples_in_columns(X):
    y, options = CLASSES.to_numpy(), QUICK | {"models": "linear", "weights": np.arange(1, 13)}
    result = eigenflow.compare(X, y, transpose=True, test=(X, y, options["weights"]), **options)
    assert result.table.target.tolist() == y.tolist()
    np.testing.assert_allclose(result.table.features, SAMPLES)
    result = eigenflow.compare(X, y, transpose=True, test=(X, y), models="linear", **QUICK)
    rows = result.table.features
    assert eigenflow.score(result, X, y).score == eigenflow.score(result, rows, y).score
    assert eigenflow.score(result, X, y).score == result.test.score


@pytest.mark.parametrize("place", [1, 31])
def test_transposing_is_offered_for_a_large_file(save, monkeypatch, place):
    monkeypatch.setattr(chunks, "BLOCK_BYTES", 700)
    monkeypatch.setattr(intake, "PREFLIGHT_BYTES", 100)
    lines = SAMPLES.T.to_csv().splitlines()
    lines.insert(place, IN_COLUMNS.splitlines()[1])
    path = save("\n".join(lines))
    for read, stream in ((intake.preflight, None), (load_table, True)):
        with pytest.raises(InputError, match="pass --transpose"):
            read(Config(data=path, target="Label", stream=stream))


def test_a_blank_row_of_several_labels_holds_its_place(load, save, codes):
    labels = save("y,site\nup,A\n,\ndown,B\nup,B\n,\n")
    table = load(pd.DataFrame(NUMBERED[["a", "b"]][:4].to_numpy()), labels=labels, target="y")
    assert table.features["0"].tolist() == [0.5, 2.5, 3.5]
    spaced = save(SHEET.to_csv(index=False).replace("\n2,S2", "\n,,\n2,S2"))
    assert "labels-without-rows" not in codes(load(SAMPLES, labels=spaced, target="Label"))


def test_an_index_that_repeats_leaves_labels_to_their_positions(load, save):
    X = NUMBERED[["a", "b"]][:8].set_axis([0, 1, 2, 3] * 2)
    table = load(X, labels=save("y\n" + "up\n" * 3 + "down\n" * 5), target="y")
    assert table.target.tolist() == ["up"] * 3 + ["down"] * 5
