"""What the commands refuse before they open a store or call a server."""

import pytest
from team.archives import FORMAT_1
from typer.testing import CliRunner

from eigenflow.cli.app import app
from eigenflow.errors import InputError


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("export -o a.zip", "Give either a RUN"),
        ("export latest --experiment iris -o a.zip", "Give either a RUN"),
        ("import absent.zip", "There is no file absent.zip"),
        ("import cut.zip", "cut.zip is damaged"),
        ("team add-member Admin", "one of the stack's own accounts"),
        ("team remove-member worker", "one of the stack's own accounts"),
        ("team add-member analyst", "after `eigenflow team init`"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, monkeypatch, arguments, told):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path / "home"))
    (tmp_path / "cut.zip").write_bytes(FORMAT_1.read_bytes()[:-100])
    error = CliRunner().invoke(app, arguments).exception
    assert isinstance(error, InputError)
    assert told in str(error)
    assert [path.name for path in tmp_path.iterdir()] == ["cut.zip"]
