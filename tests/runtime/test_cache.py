import os

import pytest

from eigenflow.runtime import cache


@pytest.fixture(autouse=True)
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path))
    return tmp_path / "cache" / "work"


def test_work_is_done_once_unless_its_entry_is_damaged(entries):
    assert [cache.remembered("a", lambda n=n: n) for n in (1, 2)] == [1, 1]
    (entries / "a").write_bytes(b"\x80")
    assert cache.remembered("a", lambda: 3) == 3


def test_the_cache_is_bounded(entries, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2500)
    for key in "abcde":
        cache.remembered(key, lambda: bytes(1000))
    assert len(list(entries.iterdir())) == 2


def test_a_draft_is_deleted_only_once_it_is_abandoned(tmp_path):
    for name in (".draft-busy", ".draft-abandoned", "entry"):
        (tmp_path / name).write_text("content")
    os.utime(tmp_path / ".draft-abandoned", (0, 0))
    cache.evict(tmp_path, max_bytes=1)
    assert [path.name for path in tmp_path.iterdir()] == [".draft-busy"]
