import itertools

import pytest

from eigenflow.config import Config
from eigenflow.tables import sources
from eigenflow.tables.gate import load_table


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

    def read(content, **settings):
        if isinstance(content, str | bytes):
            return load_table(Config(data=save(content), **settings))
        frame = pd.DataFrame(content) if isinstance(content, dict) else content
        with sources.lend(frame) as data:
            return load_table(Config(data=data, **settings))

    return read


@pytest.fixture(scope="session")
def codes():
    """The columns of each of a table's findings, by code."""
    return lambda table: {finding.code: finding.columns for finding in table.findings}
