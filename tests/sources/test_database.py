import gc
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from large_tables import shrink
from shipped import QUICK, customers

import eigenflow
from eigenflow.config import Config
from eigenflow.config.files import load_config
from eigenflow.errors import InputError, TransientError
from eigenflow.sources import database
from eigenflow.sources.addresses import open_source
from eigenflow.streaming.intake import load_table
from eigenflow.study.reproduction import stored_config

ALL = "SELECT * FROM customers"
PASSWORD = "s3cret-word"


def asked(url, query, **settings):
    return load_table(Config(data=url, query=query, **settings))


@pytest.fixture
def shop(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "my shop#1.db")) as connection:
        customers(600).to_sql("customers", connection, index=False)
    return path


def test_a_query_gives_the_frames_study_and_predictions(shop):
    url, query = f"sqlite:///{shop}", f"-- All\n{ALL} WHERE customer_id LIKE 'C%' OR ':a' = '';"
    options = {"target": "plan", "models": "linear", **QUICK}
    result = eigenflow.compare(url, query=query, **options)
    expected = eigenflow.predict(eigenflow.compare(customers(600), **options), customers(600))
    pd.testing.assert_frame_equal(eigenflow.predict(result, url, query=ALL), expected)
    assert result.table.digest == asked(url, ALL).digest != asked(url, f"{ALL} LIMIT 599").digest


def test_batches_may_differ_in_type_and_be_streamed(shop, monkeypatch):
    monkeypatch.setattr(database, "BATCH_CELLS", 300)
    query = """SELECT CASE WHEN rowid > 200 THEN income END AS late,
        CASE WHEN rowid = 500 THEN 'n/a' ELSE visits END AS worded,
        CASE WHEN rowid > 300 THEN spend ELSE visits END AS wider FROM customers"""
    whole = eigenflow.compare(f"sqlite:///{shop}", query=query)
    assert whole.table.schema.numeric == ("late", "worded", "wider")
    shrink(monkeypatch)
    streamed = eigenflow.compare(f"sqlite:///{shop}", query=query, stream=True)
    assert streamed.table.rows < streamed.table.total_rows == 600
    np.testing.assert_allclose(streamed.spectrum.eigenvalues, whole.spectrum.eigenvalues)


def test_sqlites_table_functions_only_read(shop):
    assert asked(f"sqlite:///{shop}", "SELECT value FROM json_each('[1, 5, 2]')").rows == 3


def test_the_fetched_rows_do_not_stay_on_disk(shop):
    content = open_source(Config(data=f"sqlite:///{shop}", query=ALL))
    assert (file := content[0].file).exists()
    del content
    gc.collect()
    assert not file.parent.exists()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (None, "needs a query.*Its tables: customers"),
        ("SELECT * FROM orders", "no such table: orders"),
        (f"{ALL} WHERE 0", "gives no rows"),
        ("DELETE FROM customers RETURNING *", "one SELECT"),
        (f"{ALL}; DROP TABLE customers", "one SELECT"),
        ("WITH t AS (SELECT 1) DELETE FROM customers RETURNING *", "not authorized"),
    ],
)
def test_mistakes_and_changes_are_refused(shop, query, message):
    before = shop.read_bytes()
    with pytest.raises(InputError, match=message):
        asked(f"sqlite:///{shop}", query)
    assert shop.read_bytes() == before


def test_a_path_is_anchored_and_no_file_is_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = load_config("sqlite:///new.db", query=ALL)
    assert config.data == f"sqlite:///{tmp_path}/new.db"
    with pytest.raises(InputError, match="There is no file"):
        load_table(config)
    assert not list(tmp_path.iterdir())


def test_a_stored_query_runs_only_where_it_can_change_nothing():
    def stored(data):
        return SimpleNamespace(run_id="0" * 32, settings={"data": data, "query": ALL})

    assert stored_config(stored("sqlite:////shop.db")).query == ALL
    assert stored_config(stored("sqlite:////shop.db"), data="t.csv").query is None
    with pytest.raises(InputError, match="pass it with --query"):
        stored_config(stored("mysql://db/shop"))
    assert stored_config(stored("mysql://db/shop"), query=ALL).query == ALL


@pytest.fixture(scope="module")
def postgres():
    """The URL of a database that holds `customers`."""
    from team.stack import free_ports, require

    newest_first = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs, port = Path(require("initdb", *newest_first)).resolve().parent, free_ports(0)[0]
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        run("initdb", "-U", "ada", "-A", "scram-sha-256", "--pwfile", "password", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            url = f"postgresql://ada:{PASSWORD}@127.0.0.1:{port}/postgres"
            driven = url.replace(":", "+psycopg2:", 1)
            engine = sqlalchemy.create_engine(driven, poolclass=sqlalchemy.NullPool)
            customers().to_sql("customers", engine, index=False)
            yield url
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.mark.slow
def test_postgres_types(postgres):
    query = """SELECT income::numeric(6, 2) AS exact, ARRAY[income, visits] AS e, member,
        md5(customer_id)::uuid AS id, date '2024-01-01' + visits::int AS day,
        json_build_object('a', member) AS timeofday FROM customers WHERE customer_id LIKE 'C%'"""
    table = asked(postgres, query)
    assert table.schema.numeric == ("exact", "e[0]", "e[1]", "member")
    assert table.dropped == {"id": "identifier", "day": "date"}
    np.testing.assert_allclose(table.features["exact"], customers()["income"].round(2))


@pytest.mark.slow
@pytest.mark.parametrize(
    "query",
    [
        "WITH gone AS (DELETE FROM customers RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copy FROM customers",
        "SELECT 1; COMMIT; DELETE FROM customers",
        "SELECT set_config('transaction_read_only', 'off', false)",
        "SELECT lo_create /* */ (0)",
        "SELECT (0::oid).lo_create",
    ],
)
def test_postgres_is_not_changed(postgres, query):
    with pytest.raises(InputError, match=r"one SELECT|volatile|changed nothing"):
        asked(postgres, query)
    assert asked(postgres, ALL).rows == 120


@pytest.mark.slow
def test_postgres_errors_hold_no_credentials(postgres):
    from team.stack import free_ports

    with pytest.raises(InputError, match="authentication failed") as refused:
        asked(postgres.replace(PASSWORD, f"{PASSWORD}2"), ALL)
    with pytest.raises(TransientError) as down:
        asked(f"{postgres.rpartition(':')[0]}:{free_ports(0)[0]}/postgres", ALL)
    for error in (refused, down):
        assert PASSWORD not in str(error.value)
        assert "ada" not in str(error.value)


@pytest.mark.slow
def test_a_study_of_postgres_is_recorded_without_the_password_and_reruns(postgres, home):
    quick = ["--target", "plan", "--models", "linear", "--components", "2", "--repeats", "1"]
    done = home.run("run", postgres, "--query", f"{ALL} ORDER BY 1", *quick)
    again = home.run("rerun", "latest", "--data", postgres, "--json")
    assert json.loads(again.stdout)["reproduced"]
    assert PASSWORD not in done.stdout + done.stderr + again.stdout + again.stderr
    files = [path for path in home.path.rglob("*") if path.is_file()]
    assert files
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]
