import hashlib

import pandas as pd
import pytest

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.sources.addresses import fetch, lend
from eigenflow.tables.gate import load_table


def test_bundled_sets_have_their_class_names():
    iris = load_table(Config(data="sklearn:iris", target="target"))
    assert (iris.name, iris.schema.classes) == (
        "iris",
        ("setosa", "versicolor", "virginica"),
    )
    assert load_table(Config(data="sklearn:diabetes", target="target")).schema.task == "regression"


def test_the_digest_is_the_files(save):
    path, digest = save("a\n1\n"), hashlib.sha256(b"a\n1\n").hexdigest()
    assert fetch(Config(data=path, sha256=digest)).digest == digest
    with pytest.raises(InputError, match=f"sha256 is {digest}, but the config expects 0000"):
        fetch(Config(data=path, sha256="0" * 64))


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
