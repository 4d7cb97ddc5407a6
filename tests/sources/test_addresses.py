import hashlib
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.sources import addresses
from eigenflow.sources.addresses import SOURCES, Source, lend
from eigenflow.streaming.intake import load_table, preflight
from eigenflow.tables.conform import conform_chunks


def test_bundled_sets_have_their_class_names():
    iris = load_table(Config(data="sklearn:iris", target="target"))
    assert (iris.name, iris.schema.classes) == (
        "iris",
        ("setosa", "versicolor", "virginica"),
    )
    assert load_table(Config(data="sklearn:diabetes", target="target")).schema.task == "regression"


def test_the_digest_is_the_files(save):
    path, digest = save("a\n1\n2\n"), hashlib.sha256(b"a\n1\n2\n").hexdigest()
    assert load_table(Config(data=path, sha256=digest)).digest == digest
    with pytest.raises(InputError, match=f"sha256 is {digest}, but the config expects 0000"):
        load_table(Config(data=path, sha256="0" * 64))


def test_sources_that_are_not_there(tmp_path):
    (tmp_path / "wine.csv").touch()
    with lend(pd.DataFrame()) as returned:
        pass
    for data, message in [
        (None, "Pass one with --data"),
        (tmp_path / "wnie.csv", "There is no file .* Did you mean 'wine.csv'"),
        ("sklearn:irsi", "Did you mean 'iris'"),
        (returned, "DataFrame of an earlier call"),
    ]:
        with pytest.raises(InputError, match=message):
            load_table(Config(data=data))


def test_a_new_kind_of_source_is_one_entry(tmp_path, monkeypatch):
    def query(data, settings):
        with closing(sqlite3.connect(data.removeprefix("sqlite://"))) as database:
            return pd.read_sql("select * from sales", database)

    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        pd.DataFrame({"x": [0.5, 2, 4], "y": [*"aba"]}).to_sql("sales", database, index=False)
    sql = Source(lambda data: data.startswith("sqlite://"), query, lambda _: "sales")
    monkeypatch.setattr(addresses, "SOURCES", {"sql": sql} | SOURCES)
    config = Config(data=f"sqlite://{tmp_path}/shop.db", target="y")
    table = load_table(config)
    assert (table.name, table.schema.classes) == ("sales", ("a", "b"))
    assert preflight(config).digest == table.digest
    assert next(conform_chunks(config, table.schema))[0].equals(table.features)
