import json
from dataclasses import replace

import pytest
from shipped import QUICK, customers, invoke

import eigenflow
from eigenflow.errors import InputError
from eigenflow.evaluation import workers
from eigenflow.servers.session import session
from eigenflow.study.reproduction import stored_config
from eigenflow.tracking.recall import recall
from eigenflow.tracking.studies import find_study


@pytest.mark.parametrize(
    ("data", "message"),
    [("dataframe:1a2b", "was a DataFrame"), ("https://***@example.org/t.csv", "are not stored")],
)
def test_a_table_that_cannot_be_fetched_again_needs_data(store, study, table, data, message):
    original = recall(store, find_study(store, study.tracked.run_id))
    original = replace(original, settings=original.settings | {"data": data, "register": "plans"})
    with pytest.raises(InputError, match=f"{message}.*--data"):
        stored_config(original)
    config = stored_config(original, data=str(table))
    assert (config.data, config.target, config.register_as) == (str(table), "plan", None)


@pytest.mark.slow
def test_a_rerun_computes_afresh_and_notices_changed_data(tmp_path, monkeypatch):
    customers().to_csv(path := tmp_path / "t.csv", index=False)
    with session():
        run_id = eigenflow.run(path, target="plan", models="linear", **QUICK).tracked.run_id
        scored, on_worker = [], workers.Workers.call
        monkeypatch.setattr(workers.Workers, "call", lambda *a: scored.append(1) or on_worker(*a))
        same = json.loads(invoke("rerun", run_id[:8], "--json", "--workers", 1).stdout)
        assert (same["reproduced"], same["data_changed"], len(scored)) == (True, False, 2)
        assert same["rerun_of"] == run_id != same["run_id"]

        customers(rows=130).to_csv(path, index=False)
        text = invoke("rerun", run_id, "--workers", 1).stdout
    assert "rows: 120 -> 130" in text
    assert "Not reproduced: the data has changed" in text


@pytest.mark.parametrize(
    "stored",
    [
        {"models": ["absent.Model"]},
        {"models": {"mine": {"import": "absent.Model", "params": {}}}},
        {"steps": ["absent.Step"]},
        {"metric": "absent.scorer"},
        {"cv": {"import": "absent.Splitter", "params": {}}},
        {"hyperparameters": {"absent.Model": {}}},
        {"hyperparameters": {"linear": {"alpha": [{"$tuple": [{"import": "absent.f"}]}]}}},
    ],
)
def test_a_stored_import_path_needs_the_users_say(store, study, stored):
    original = recall(store, find_study(store, study.tracked.run_id))
    original = replace(original, settings=original.settings | stored | {"trust": ["absent"]})
    for trust in (None, "lightgbm"):
        with pytest.raises(InputError, match="pass --trust absent"):
            stored_config(original, trust=trust)
    assert stored_config(original, trust="absent").import_paths()[0].startswith("absent.")
