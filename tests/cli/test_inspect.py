import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from eigenflow.cli.app import app

TEXT = "id,[red]a\x1b[2J,kind,y\n" + "".join(f"{i},{i % 7}.5,k{i % 3},{i % 2}\n" for i in range(20))


def inspect(path, *flags):
    result = CliRunner().invoke(app, ["inspect", str(path), "--target", "Y", *flags])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_json(save):
    document = json.loads(inspect(save(TEXT), "--json"))
    assert (document["rows"], document["dropped"]) == (20, {"id": "identifier"})
    assert [finding["code"] for finding in document["findings"]] == ["identifier"]


def test_names_reach_the_terminal_as_plain_text(save):
    output = inspect(save(TEXT))
    assert "[red]a\\x1b[2J" in output
    assert "classification into 0 (10 rows), 1 (10 rows)" in output


@pytest.mark.slow
def test_nothing_heavy_is_imported(save):
    command = [sys.executable, "-X", "importtime", "-m", "eigenflow", "inspect", save(TEXT)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "pandas" in imported
    assert not imported & {"sklearn", "scipy", "requests", "prefect", "mlflow"}


def test_duplicates_and_the_range_of_dates_are_shown(save, tmp_path):
    table = save("day,y\n" + "31/01/2024,a\n29/02/2024,b\n" * 2)
    (tmp_path / "study.yaml").write_text(f"data: {table}\nsteps: [dates]\n")
    output = inspect(tmp_path / "study.yaml")
    assert "2024-01-31 to 2024-02-29" in output
    assert "2 row(s) repeat an earlier row" in output
