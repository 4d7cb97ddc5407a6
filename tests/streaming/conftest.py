import pytest
from large_tables import shrink


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    shrink(monkeypatch)
