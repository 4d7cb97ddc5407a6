import uuid

import pytest

from eigenflow.errors import InputError
from eigenflow.tracking.registry import apply_decision, champion_of, register, roll_back
from eigenflow.tracking.store import connect


@pytest.fixture(scope="module")
def store():
    with connect() as store:
        yield store


@pytest.fixture
def name():
    return f"it's {uuid.uuid4().hex}"


def logged_model(store):
    experiment = store.experiment_id("registry")
    run = store.client.create_run(experiment)
    return store.client.create_logged_model(experiment, "model", run.info.run_id).model_uri


def promoted(store, name, against):
    uri = logged_model(store)
    apply_decision(store, register(store, name, uri), True, "It won.", against)
    return uri


def champion(store, name):
    return int(champion_of(store, name).version)


def test_registering_twice_makes_one_version_and_no_stray_store(store, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    uri = logged_model(store)
    assert [int(register(store, name, uri).version) for _ in range(2)] == [1, 1]
    assert not list(tmp_path.iterdir())


def test_a_loser_gets_the_reason_but_not_the_alias(store, name):
    promoted(store, name, None)
    apply_decision(store, register(store, name, logged_model(store)), False, "It lost.", "1")
    assert champion(store, name) == 1
    assert store.client.get_model_version(name, "2").tags == {"eigenflow.decision": "It lost."}


def test_a_win_over_a_former_champion_moves_nothing(store, name):
    for against in (None, "1", "1"):
        promoted(store, name, against)
    assert champion(store, name) == 2


def test_rollbacks_walk_back_and_a_retry_does_not_undo_them(store, name):
    *_, last = (promoted(store, name, against) for against in (None, "1", "2"))
    assert roll_back(store, name) == ("3", "2")
    apply_decision(store, register(store, name, last), True, "It won.", "2")
    assert roll_back(store, name) == ("2", "1")
    with pytest.raises(InputError, match="replaced no champion"):
        roll_back(store, name)
    assert roll_back(store, name, to=3) == ("1", "3")


def test_a_mistaken_rollback_changes_nothing(store, name):
    promoted(store, name, None)
    with pytest.raises(InputError, match="Did you mean"):
        roll_back(store, name[1:])
    with pytest.raises(InputError, match="version=7"), connect() as guarded:
        roll_back(guarded, name, to=7)
    assert champion(store, name) == 1
