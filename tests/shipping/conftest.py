import pytest
from shipped import customers, record

from eigenflow.tracking.store import connect


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("shipping") / "customers.csv"
    customers().to_csv(path, index=False)
    return path


@pytest.fixture
def store():
    with connect() as store:
        yield store


@pytest.fixture(scope="session")
def study(table):
    with connect() as store:
        return record(store, table, target="plan", models="linear", experiment="shipping")


@pytest.fixture(scope="session")
def pca_study(table):
    """PCA alone, with as many components as there are."""
    with connect() as store:
        options = {"drop": ["plan", "tier"], "components": 7, "experiment": "shipping"}
        return record(store, table, **options)
