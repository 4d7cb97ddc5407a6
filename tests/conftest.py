import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

for name in [name for name in os.environ if name.startswith(("MLFLOW_", "PREFECT_"))]:
    del os.environ[name]
_home = tempfile.TemporaryDirectory(prefix="eigenflow-tests-")
os.environ.update(
    EIGENFLOW_HOME=_home.name,
    PREFECT_HOME=f"{_home.name}/prefect-profile",
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real tables."""
    if not os.environ.get("EIGENFLOW_TEST_DATA"):
        pytest.skip("set EIGENFLOW_TEST_DATA to the folder of real tables")
    return Path(os.environ["EIGENFLOW_TEST_DATA"]).resolve()


@pytest.fixture
def home(tmp_path):
    """An empty home for real `eigenflow` commands, which must leave no process behind."""
    from benchmarks.processes import Home

    home = Home(tmp_path / "home")
    yield home
    assert home.lingering(15) == []
