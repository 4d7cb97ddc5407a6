"""Real deployments on a real server, whose runs are carried out in this process."""

import json
import sqlite3
import threading
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from populations import QUICK, sample
from prefect import get_client
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.states import Pending, Scheduled
from typer.testing import CliRunner

import eigenflow
from eigenflow.cli.app import app
from eigenflow.config import Config
from eigenflow.errors import EigenflowError, InputError
from eigenflow.flows.probe import probe
from eigenflow.flows.scheduled import scheduled_study
from eigenflow.runtime.claims import claim
from eigenflow.schedules import credentials, deployments
from eigenflow.schedules.notifications import notifier_id
from eigenflow.schedules.probing import check
from eigenflow.schedules.timetable import timetable
from eigenflow.servers import worker
from eigenflow.servers.prefect_runs import prefect_claims
from eigenflow.servers.session import session
from eigenflow.tasks import monitor
from eigenflow.tracking import history
from eigenflow.tracking.loading import load
from eigenflow.tracking.registry import champion_of
from eigenflow.tracking.store import connect
from eigenflow.tracking.studies import read_file

YEARLY = timetable("0 0 1 7 *", None)


@pytest.fixture(scope="module", autouse=True)
def client():
    with session(), get_client(sync_client=True) as client:
        worker.create_pool()
        yield client


@pytest.fixture(scope="module")
def web(client):
    """Serves a table to those who know the token, and collects the notifications posted to it."""
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(
                200 if self.path.endswith("=hunter2") else 403, sample().to_csv(index=False)
            )

        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.answer(200, "")

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        message = {"subject": "{{subject}}", "body": "{{body}}"}
        CustomWebhookNotificationBlock(name="hook", url=url, json_data=message).save("hook")
        yield SimpleNamespace(url=url, posted=posted, notify={"notify": "custom-webhook/hook"})
        server.shutdown()


@pytest.fixture
def table(tmp_path):
    sample().to_csv(path := tmp_path / "table.csv", index=False)
    return path


@pytest.fixture
def schedule(client, table):
    made = []

    def create(**settings):
        name = f"ada's {uuid.uuid4().hex[:8]}"
        made.append(config := Config.parse(QUICK | {"name": name, "data": table} | settings))
        deployments.schedule(scheduled_study, config, YEARLY, worker.POOL)
        return config

    yield create
    for name in {config.name for config in made}:
        deployments.remove(name)


def fire(config):
    deployments.run_here(scheduled_study, run := deployments.trigger(config.name))
    with get_client(sync_client=True) as client:
        return client.read_flow_run(run.id).state


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def recorded(config):
    with connect() as store:
        return history.past_of(store, config).studies


def test_a_schedule_skips_flags_promotes_notifies_and_can_be_rolled_back(schedule, table, web):
    config = schedule(register="shipped", monitor=web.notify)
    assert "becomes the champion" in fire(config).message
    (first,) = recorded(config)
    repeat = fire(config)
    assert repeat.name == "Unchanged"
    assert first.info.run_id in repeat.message
    assert not web.posted

    sample(seed=1, drifted=True, relabelled=True).to_csv(table, index=False)
    assert fire(config).name == "Drifted"
    (_, second), (news,) = recorded(config), web.posted
    assert news["subject"].startswith(f"Eigenflow: {config.name} has drift")
    assert second.info.run_id in news["body"]
    with connect() as store:
        curve = store.client.get_metric_history(second.info.run_id, "history_drift_alarm")
        assert [(point.step, point.value) for point in curve] == [(1, 0), (2, 1)]
        assert b"components have turned" in read_file(store, second, "report.html")
        reason = champion_of(store, "shipped").tags["eigenflow.decision"]
        assert "replaces the champion, version 1" in reason
        assert second.data.tags[history.CHAMPION] == reason

        assert "now version 1, in place of version 2" in command("rollback", "shipped")
        assert fire(config).name == "Unchanged"
        assert load(store, "shipped@champion").uri == load(store, first.info.run_id).uri


@pytest.mark.slow
def test_the_next_run_finishes_what_a_cut_short_one_recorded(schedule, monkeypatch):
    def cut_short(*_):
        raise EigenflowError("Cut short.")

    config = schedule(register="resumed")
    with monkeypatch.context() as patch:
        patch.setattr(monitor, "_promote", cut_short)
        assert fire(config).is_failed()
    assert fire(config).name == "Unchanged"
    (study,) = recorded(config)
    with connect() as store:
        assert int(champion_of(store, "resumed").version) == 1
        assert len(store.client.get_metric_history(study.info.run_id, "history_gain")) == 1


@pytest.mark.slow
def test_any_study_can_be_the_reference_while_its_table_is_there(schedule, table):
    study = eigenflow.run(table, drop="y").tracked.run_id
    config = schedule(target=None, drop="y", models=None, monitor={"reference": study[:8]})
    sample(seed=1, drifted=True).to_csv(table, index=False)
    with pytest.raises(InputError, match="has changed or is out of reach"):
        check(config)
    sample().to_csv(table, index=False)
    check(config)
    sample(seed=1, drifted=True).to_csv(table, index=False)
    assert f"Drift against study {study[:8]}" in fire(config).message


def test_a_failure_is_explained_and_notified(schedule, table, web):
    config = schedule(monitor=web.notify)
    table.unlink()
    state = fire(config)
    assert (state.name, state.message[:16]) == ("Failed", "There is no file")
    deadline = time.monotonic() + 60
    while not (news := [n for n in web.posted if config.name in n["subject"]]):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert "There is no file" in news[0]["body"]


def test_a_mistyped_notification_block_is_refused(web):
    with pytest.raises(InputError, match="Did you mean 'custom-webhook/hook'"):
        notifier_id("custom-webhook/hok")


def test_credentials_reach_the_run_and_nothing_that_is_stored(schedule, client, web):
    config = schedule(data=f"{web.url}/table.csv?token=hunter2")
    assert fire(config).name == "Completed"
    stored = [*client.read_deployments(), *client.read_flow_runs(), *client.read_logs()]
    stored += [*client.read_artifacts(), *recorded(config)]
    assert "token=***" in repr(stored)
    assert "hunter2" not in repr(stored)
    elsewhere = config.model_copy(update={"data": f"{web.url}/other.csv?token=***"})
    with pytest.raises(InputError, match="holds no credentials"):
        credentials.restore(config.name, elsewhere)


@pytest.mark.slow
def test_a_query_is_scheduled_with_the_credentials_of_its_labels(schedule, client, web, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "rows.db")) as connection:
        sample().drop(columns=QUICK["target"]).to_sql("t", connection, index=False)
    labels = f"{web.url}/table.csv?token=hunter2"
    config = schedule(data=f"sqlite:///{path}", query="SELECT * FROM t", labels=labels)
    assert fire(config).name == "Completed"
    stored = [*client.read_deployments(), *client.read_logs(), *recorded(config)]
    assert "hunter2" not in repr(stored)


def test_missed_runs_become_one_and_runs_never_overlap(schedule, client, table):
    config = schedule()
    table.unlink()
    first = deployments.trigger(config.name)
    ago = (Scheduled(scheduled_time=datetime.now(UTC) - timedelta(days=n)) for n in (1, 2, 3))
    missed = [client.create_flow_run_from_deployment(first.deployment_id, state=s) for s in ago]
    assert client.set_flow_run_state(first.id, Pending()).state.is_pending()
    assert client.set_flow_run_state(missed[0].id, Pending()).state.is_cancelled()
    assert deployments.trigger(config.name).id == first.id

    worker.close_leftovers()
    deployments.run_here(scheduled_study, missed[1])
    runs = client.read_flow_runs(
        deployment_filter=DeploymentFilter(id={"any_": [first.deployment_id]}),
        flow_run_filter=FlowRunFilter(expected_start_time={"before_": datetime.now(UTC)}),
    )
    assert sorted(run.state_name for run in runs) == ["Cancelled", "Cancelled", "Crashed", "Failed"]


def test_a_live_run_is_no_leftover(schedule, client):
    run = deployments.trigger(schedule().name)
    with claim(prefect_claims(), str(run.id)):
        client.set_flow_run_state(run.id, Pending())
        worker.close_leftovers()
        assert client.read_flow_run(run.id).state.is_pending()


def test_schedules_are_listed_paused_and_replaced(schedule):
    config = schedule()
    command("schedules", "pause", config.name)
    (listed,) = json.loads(command("schedules", "list", "--json"))
    assert (listed["name"], listed["paused"]) == (config.name, True)
    command("schedules", "resume", config.name)
    lines = command("schedules", "list")
    assert "0 0 1 7 * (UTC)" in lines
    assert "paused" not in lines
    assert deployments.schedule(scheduled_study, config, timetable(None, "6h"), worker.POOL)
    assert [(entry.when, entry.paused) for entry in deployments.schedules()] == [
        ("every 6h", False)
    ]
    with pytest.raises(InputError, match=r"no schedule .* Did you mean"):
        deployments.trigger(config.name[1:])
    with pytest.raises(InputError, match="no work pool 'eigenflow'"):
        deployments.has_worker("eigenflow")


def test_the_probe_refuses_a_table_that_is_not_on_the_worker(table):
    assert probe(Config(data=table), return_state=True).message == "300 rows, 8 features"
    state = probe(Config(data="/laptop/table.csv"), return_state=True)
    assert (state.name, state.message) == ("Refused", "There is no file /laptop/table.csv.")
