import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from team.archives import FORMAT_1

from eigenflow.tracking.archive import turns


@pytest.fixture
def experiment(store, request, monkeypatch):
    monkeypatch.setattr(turns, "_POLL_SECONDS", 0.01)
    return store.experiment_id(request.node.name)


def flags(store, experiment):
    return [key for key in store.client.get_experiment(experiment).tags if turns.TURN in key]


def test_only_one_has_the_turn(store, experiment):
    events = []

    def work(number):
        with turns.turn(store, experiment):
            events.append(number)
            time.sleep(0.02)
            events.append(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))
    assert (events[::2], len(events), flags(store, experiment)) == (events[1::2], 16, [])


def test_the_turn_of_a_killed_import_passes(store, experiment, monkeypatch):
    monkeypatch.setattr(turns, "DEAD_SECONDS", 0.1)
    store.client.set_experiment_tag(experiment, f"{turns.TURN}0", "7")
    with turns.turn(store, experiment):
        assert f"{turns.TURN}0" not in flags(store, experiment)


@pytest.mark.slow
def test_two_machines_that_import_at_once_add_one_copy(store, home, experiment):
    """Both have found the study missing, and wait for their turn, before either may write."""
    machines = [home, type(home)(home.path.with_name("other"))]
    name = store.client.get_experiment(experiment).name
    with turns.turn(store, experiment):
        imports = [
            machine.start(
                "import", FORMAT_1, "--experiment", name, "--json", MLFLOW_TRACKING_URI=store.uri
            )
            for machine in machines
        ]
        for process in imports:
            assert any(line.startswith("Waiting") for line in process.stderr)
    added = [json.loads(process.communicate()[0])["added"] for process in imports]
    runs = list(store.runs("", [experiment]))
    store.client.delete_experiment(experiment)
    assert (sorted(added), len(runs)) == ([0, 2], 2)
