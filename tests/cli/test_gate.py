import json
import re
from pathlib import Path
from typing import get_args

import pytest
import typer
from shipped import invoke

import eigenflow
from eigenflow.cli.gate import gate
from eigenflow.errors import InputError
from eigenflow.evaluation.records import Verdict
from eigenflow.findings import CODES, VERDICTS


def test_every_verdict_and_finding_can_be_gated_on():
    sources = Path(eigenflow.__file__).parent.rglob("*.py")
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    raised = set(re.findall(r'Finding\(\s*"([a-z-]+)"', text))
    assert len(raised) > 50
    assert raised - set(CODES) == set(), "Add these to findings.CODES."
    assert set(get_args(Verdict)) == set(VERDICTS)


def test_a_mistyped_gate_is_refused_before_the_table_is_read():
    with pytest.raises(
        InputError, match=r"'hurt' is no verdict or finding. Did you mean 'hurts'\?$"
    ):
        invoke("run", "absent.csv", "--fail-on", "helps,hurt")


@pytest.mark.parametrize("name", ["hurts", "identifier", "not-worth-shipping"])
def test_a_gate_closes_on_what_it_names_alone(study, name, capsys):
    document = study.to_dict() | {"verdict": "hurts", "worth_shipping": False}
    gate(["helps", "target-leak"], [document])
    with pytest.raises(typer.Exit) as ended:
        gate(["helps", name], [document])
    assert ended.value.exit_code == 3
    assert capsys.readouterr().err == f"customers fails on: {name}\n"


@pytest.mark.slow
def test_a_study_that_fails_the_gate_is_recorded_and_printed(home, table):
    quick = ["--models", "linear", "--components", "2", "--folds", "2", "--repeats", "1"]
    done = home.run("run", table, "--target", "plan", *quick, "--fail-on", "Identifier", "--json")
    assert done.returncode == 3, done.stderr
    assert json.loads(done.stdout)["run_id"]
