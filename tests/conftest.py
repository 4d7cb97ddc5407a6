import itertools
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

for name in [name for name in os.environ if name.startswith(("AWS_", "MLFLOW_", "PREFECT_"))]:
    del os.environ[name]
_home = tempfile.TemporaryDirectory(prefix="eigenflow-tests-")
os.environ.update(
    EIGENFLOW_HOME=_home.name,
    PREFECT_HOME=f"{_home.name}/prefect-profile",
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    # With these, no S3 client looks for real credentials or asks a metadata address for some.
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_EC2_METADATA_DISABLED="true",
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


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write text or bytes to a new file, and give its path."""
    folder, numbers = tmp_path_factory.mktemp("tables"), itertools.count()

    def write(content):
        path = folder / f"table{next(numbers)}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def load(save):
    """Pass text, bytes, a DataFrame or a dict of columns through the gate."""
    import pandas as pd

    from eigenflow.config import Config
    from eigenflow.sources.addresses import lend
    from eigenflow.streaming.intake import load_table

    def read(content, **settings):
        if isinstance(content, str | bytes):
            return load_table(Config(data=save(content), **settings))
        frame = pd.DataFrame(content) if isinstance(content, dict) else content
        with lend(frame) as data:
            return load_table(Config(data=data, **settings))

    return read


@pytest.fixture(scope="session")
def codes():
    """The columns of each of a table's findings, by code."""
    return lambda table: {finding.code: finding.columns for finding in table.findings}


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    from shipped import customers

    path = tmp_path_factory.mktemp("shipping") / "customers.csv"
    customers().to_csv(path, index=False)
    return path


@pytest.fixture
def store():
    from eigenflow.tracking.store import connect

    with connect() as store:
        yield store


@pytest.fixture(scope="session")
def study(table):
    return _recorded(table, target="plan", models="linear")


@pytest.fixture(scope="session")
def pca_study(table):
    """PCA alone, with as many components as there are."""
    return _recorded(table, drop=["plan", "tier"], components=7)


def _recorded(table, **options):
    from shipped import record

    from eigenflow.tracking.store import connect

    with connect() as store:
        return record(store, table, experiment="shipping", **options)
