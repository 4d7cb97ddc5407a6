import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from team.archives import FORMAT_1, entries_of, write_zip

from eigenflow.errors import InputError
from eigenflow.tracking.archive import file as archive
from eigenflow.tracking.archive.file import open_archive

ENTRIES = entries_of(FORMAT_1)
MANIFEST = json.loads(ENTRIES["manifest.json"])
PARENT_ID, CHILD_ID = MANIFEST["runs"]
RECORD, FOLDER = f"runs/{PARENT_ID}/run.json", f"runs/{PARENT_ID}/artifacts"


def refusal(path):
    with pytest.raises(InputError, match="Nothing was written") as error, open_archive(path):
        pass
    return str(error.value)


def changed(name, **fields):
    return ENTRIES | {name: json.dumps(json.loads(ENTRIES[name]) | fields).encode()}


def test_parents_come_first_whatever_the_manifest_says(tmp_path):
    path = write_zip(tmp_path / "a", changed("manifest.json", runs=[CHILD_ID, PARENT_ID]))
    with open_archive(path) as opened:
        assert opened.run_ids == [PARENT_ID, CHILD_ID]


@pytest.mark.parametrize(
    "name",
    [
        "../outside",
        "/outside",
        f"{FOLDER}/../../../outside",
        f"{FOLDER}//outside",
        f"{FOLDER}/..\\outside",
        f"{FOLDER}/%2e%2e/outside",
        f"{FOLDER}/%252e%252e%252foutside",
        f"{FOLDER}/{'long' * 70}",
    ],
)
def test_paths_that_leave_their_folder(tmp_path, name):
    path = write_zip(tmp_path / "a", ENTRIES | {name: b""})
    assert "is not a plain file inside its folder" in refusal(path)


def test_a_link(tmp_path):
    link = zipfile.ZipInfo(f"{FOLDER}/link")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(write_zip(tmp_path / "a", ENTRIES), "a") as file:
        file.writestr(link, "..")
    assert "is not a plain file" in refusal(tmp_path / "a")


@pytest.mark.parametrize(
    ("entries", "told"),
    [
        (ENTRIES | {f"{FOLDER}/study.json": b"{}"}, "study.json' does not match its checksum"),
        (ENTRIES | {f"{FOLDER}/extra": b""}, "extra' is not in the manifest"),
        ({k: v for k, v in ENTRIES.items() if k != RECORD}, "run.json' is missing"),
        ({"table.csv": b"a,b"}, "it has no manifest.json"),
        ({"manifest.json": b"[]"}, "is not an Eigenflow archive"),
        (changed("manifest.json", eigenflow_archive=2), "has format 2, and this Eigenflow reads 1"),
    ],
)
def test_damage(tmp_path, entries, told):
    assert told in refusal(write_zip(tmp_path / "a", entries, sign=False))


@pytest.mark.parametrize(
    ("entries", "told"),
    [
        (ENTRIES | {"runs/other": b""}, "belongs to no run or model"),
        (ENTRIES | {f"{FOLDER}/study.json/inner": b""}, "both a file and a folder"),
        (changed(RECORD, origin="' OR ''='"), "'origin' is invalid"),
        (changed(RECORD, metrics={"../up": []}), "look like relative or absolute paths"),
        (changed(RECORD, params={"p": "x" * 6001}), "'params.p' is invalid"),
        (changed(RECORD, tags={"mlflow.parentRunId": CHILD_ID}), "its own ancestor"),
        (changed(RECORD, id=CHILD_ID), f"the record of run {PARENT_ID} is missing"),
    ],
)
def test_content_that_mlflow_would_refuse_halfway(tmp_path, entries, told):
    assert told in refusal(write_zip(tmp_path / "a", entries))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ENTRIES", "MAX_RECORD_BYTES"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 3)
    assert any(words in refusal(FORMAT_1) for words in ("holds at most", "is larger than"))


@given(st.integers(0, FORMAT_1.stat().st_size - 1), st.integers(1, 255), st.booleans())
def test_a_changed_or_cut_file_is_refused_or_reads_the_same(tmp_path_factory, at, flip, cut):
    content = bytearray(FORMAT_1.read_bytes())
    content[at] ^= flip
    path = tmp_path_factory.getbasetemp() / "changed.zip"
    path.write_bytes(content[:at] if cut else content)
    try:
        with open_archive(path):
            assert entries_of(path) == ENTRIES
    except InputError:
        assert str(path) in refusal(path)
