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
