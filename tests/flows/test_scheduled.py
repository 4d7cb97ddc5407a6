"""Real deployments on a real server, whose runs are carried out in this process."""

import json
import re
import shlex
import sqlite3
import threading
import time
import uuid
from contextlib import closing
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from populations import QUICK, sample
from prefect import get_client
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.states import Completed, Pending, Running, Scheduled
from typer.testing import CliRunner

import eigenflow
from eigenflow.cli.app import app
from eigenflow.config import Config
from eigenflow.errors import EigenflowError, InputError
from eigenflow.flows.probe import probe
from eigenflow.flows.scheduled import scheduled_study
from eigenflow.runtime.claims import claim
from eigenflow.runtime.home import folder
from eigenflow.schedules import credentials, deployments, health, turns
from eigenflow.schedules.notifications import notifier_id
from eigenflow.schedules.probing import check
from eigenflow.schedules.timetable import timetable
from eigenflow.servers import worker
from eigenflow.servers.prefect_runs import prefect_claims
from eigenflow.servers.session import session
from eigenflow.streaming.intake import load_table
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
    site = SimpleNamespace(posted=[], status=200, notify={"notify": "custom-webhook/hook"})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(
                200 if self.path.endswith("=hunter2") else 403, sample().to_csv(index=False)
            )

        def do_POST(self):
            news = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if site.status == 200:
                site.posted.append(news)
            self.answer(site.status, "")

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site.url = url = f"http://127.0.0.1:{server.server_port}"
        message = {"subject": "{{subject}}", "body": "{{body}}"}
        CustomWebhookNotificationBlock(name="hook", url=url, json_data=message).save("hook")
        yield site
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


def listed(config):
    found = json.loads(command("schedules", "list", "--json"))
    return next(entry for entry in found if entry["name"] == config.name)


def told(web, *subject):
    """The body of the notification whose subject holds these words, once it has come."""
    deadline = time.monotonic() + 120
    while not (news := [n for n in web.posted if all(part in n["subject"] for part in subject)]):
        assert time.monotonic() < deadline, web.posted
        time.sleep(0.1)
    return news[0]["body"]


def fall_due(client, deployment_id):
    """Have Prefect's scheduler create the runs of three past years."""
    years = {"start_time": "2020-01-01T00:00:00Z", "end_time": "2023-01-01T00:00:00Z"}
    client.request("POST", f"/deployments/{deployment_id}/schedule", json=years | {"min_runs": 3})
    return turns.due(client, deployment_id)


def from_form(client, config, **typed):
    deployment = client.read_deployment_by_name(f"{deployments.FLOW}/{config.name}")
    parameters = {"config": deployment.parameters["config"] | typed}
    run = client.create_flow_run_from_deployment(deployment.id, parameters=parameters, tags=[])
    deployments.run_here(scheduled_study, run)
    return client.read_flow_run(run.id)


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

    with connect() as store:
        store.client.set_tag(first.info.run_id, "eigenflow.verdict", "helps")
    sample(seed=1, drifted=True, relabelled=True).to_csv(table, index=False)
    assert fire(config).name == "Drifted"
    (_, second), (news,) = recorded(config), web.posted
    assert news["subject"] == f"Eigenflow: {config.name} has drift and a changed verdict"
    assert "The verdict has changed from helps" in news["body"]
    assert second.info.run_id in news["body"]
    with connect() as store:
        curve = store.client.get_metric_history(second.info.run_id, "history_drift_alarm")
        assert [(point.step, point.value) for point in curve] == [(1, 0), (2, 1)]
        assert second.data.tags[history.DRIFT] == "alarm"
        assert second.data.tags["mlflow.note.content"].startswith("**Drift:** Drift against")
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
def test_news_that_cannot_be_sent_are_a_warning_until_a_later_run_sends_them(
    schedule, table, web, monkeypatch
):
    config = schedule(target=None, drop="y", models=None, monitor=web.notify)
    fire(config)
    sample(seed=1, drifted=True).to_csv(table, index=False)
    with monkeypatch.context() as patch:
        patch.setattr(web, "status", 500)
        patch.setattr(monitor, "notify", monitor.notify.with_options(retries=0))
        assert "Cannot notify custom-webhook/hook" in fire(config).message
    assert "could not send a notification" in command("schedules", "list")
    assert fire(config).name == "Unchanged"
    assert "Drift against" in told(web, f"{config.name} has drift")
    assert not listed(config)["unsent"]


@pytest.mark.slow
def test_a_schedule_that_compresses_by_a_rival_still_measures_drift(schedule, table):
    config = schedule(goal="compress", margin=0.1, reducers="pls", components="1-2")
    fire(config)
    (first,) = recorded(config)
    assert first.data.tags["eigenflow.transformer"] == "linear/with_pls"
    sample(seed=1).to_csv(table, index=False)
    message = fire(config).message
    assert ("No drift against" in message, "verdict has changed" in message) == (True, False)


@pytest.mark.slow
def test_embeddings_without_a_target_tell_when_their_saving_is_gone(schedule, tmp_path, web):
    path, rng = tmp_path / "vectors.parquet", np.random.default_rng(0)
    pd.DataFrame({"v": list(rng.normal(size=(300, 3)) @ rng.normal(size=(3, 12)))}).to_parquet(path)
    alone = {"target": None, "models": None, "components": "auto"}
    config = schedule(**alone, data=path, goal="compress", monitor=web.notify)
    assert "3 of 12 dimensions keep" in fire(config).message
    pd.DataFrame({"v": list(rng.normal(size=(300, 12)))}).to_parquet(path)
    assert fire(config).name == "Drifted"
    news = told(web, f"{config.name} has drift and a changed verdict")
    assert "a saving was shown, and now is not shown" in news


@pytest.mark.slow
def test_any_study_can_be_the_reference_while_its_table_is_there(schedule, table):
    study = eigenflow.run(table, drop="y").tracked.run_id
    with connect() as store:
        named = history.with_reference_id(store, Config(monitor={"reference": "latest"})).monitor
    assert named.reference == study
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
    assert "There is no file" in told(web, f"{config.name} failed")
    assert len([news for news in web.posted if config.name in news["subject"]]) == 1
    assert listed(config)["problem"].startswith("Its last run failed. There is no file")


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
    missed = fall_due(client, first.deployment_id)
    assert client.set_flow_run_state(first.id, Pending()).state.is_pending()
    assert client.set_flow_run_state(missed[0].id, Pending()).state.is_scheduled()
    assert deployments.trigger(config.name).id == first.id

    worker.close_leftovers()
    deployments.run_here(scheduled_study, missed[1])
    states = [client.read_flow_run(run.id).state_name for run in (first, *missed)]
    assert states == ["Crashed", "Cancelled", "Failed", "Cancelled"]


@pytest.mark.slow
def test_a_dead_run_on_a_lost_worker_blocks_nothing_and_is_notified(
    schedule, client, web, monkeypatch
):
    monkeypatch.setattr(turns, "SLOT_SECONDS", 2)
    monkeypatch.setattr(turns, "BEAT_SECONDS", 0.3)
    monkeypatch.setattr(health, "SILENCE", timedelta(0))
    config = schedule(monitor=web.notify)
    dead = deployments.trigger(config.name)
    for state in (Pending(), Running()):
        client.set_flow_run_state(dead.id, state)
    assert f"{dead.name} gives no sign of life" in command("schedules", "list")
    time.sleep(2)
    assert fire(config).name == "Completed"
    assert client.read_flow_run(dead.id).state.is_crashed()
    assert dead.name in told(web, f"{config.name} crashed")
    assert listed(config)["problem"] is None


@pytest.mark.slow
def test_a_live_run_keeps_its_turn_beyond_the_slots_decay(schedule, client, monkeypatch):
    monkeypatch.setattr(turns, "SLOT_SECONDS", 5)
    monkeypatch.setattr(turns, "BEAT_SECONDS", 1)
    name = schedule().name
    live, other = deployments.trigger(name), deployments.trigger(name)
    for state in (Pending(), Running()):
        client.set_flow_run_state(live.id, state)
    began = threading.Event()

    def start_anyway():
        client.set_flow_run_state(other.id, Running(), force=True)  # As after the server's outage.
        with turns.turn(other.id, other.deployment_id, stands_in=True):
            began.set()

    with turns.turn(live.id, live.deployment_id, stands_in=True):
        time.sleep(6)
        assert client.set_flow_run_state(other.id, Pending()).state.is_scheduled()
        threading.Thread(target=copy_context().run, args=[start_anyway]).start()
        assert not began.wait(7)
    assert client.read_flow_run(live.id).state.is_running()
    client.set_flow_run_state(live.id, Completed())
    assert began.wait(60)


@pytest.mark.slow
def test_a_schedule_that_no_worker_takes_has_stalled(schedule, client, web, monkeypatch):
    monkeypatch.setattr(deployments, "grace", lambda _: timedelta(seconds=10))
    config, idle = schedule(monitor=web.notify), schedule(monitor=web.notify)
    deployment = client.read_deployment_by_name(f"{deployments.FLOW}/{config.name}")
    missed = Scheduled(scheduled_time=datetime.now(UTC) - timedelta(hours=1))
    client.create_flow_run_from_deployment(deployment.id, state=missed)
    assert "nothing serves it" in listed(config)["problem"]
    assert "Failing" in command("schedules", "list")
    doctor = CliRunner().invoke(app, ["doctor"])
    assert (doctor.exit_code, f"{config.name}: A run has been due" in doctor.stdout) == (1, True)
    assert "overdue" in told(web, f"{config.name} has stalled")
    assert len([news for news in web.posted if "stalled" in news["subject"]]) == 1
    assert listed(idle)["problem"] is None
    with FileLock(folder("servers", "worker") / "lock"):
        assert "no worker has taken it" in listed(config)["problem"]
    command("schedules", "pause", config.name)
    assert listed(config)["problem"] is None


@pytest.mark.slow
def test_a_run_with_other_settings_is_a_side_study(schedule, client, table, web):
    config = schedule(register="aside", monitor=web.notify)
    fire(config)
    missed = fall_due(client, deployments.trigger(config.name).deployment_id)
    data = f"{web.url}/table.csv?token=hunter2"
    run = from_form(client, config, components="1-3", models=["tree"], data=data)
    assert (run.state_name, run.tags) == ("SideStudy", ["side-study"])
    assert run.parameters["config"]["data"].endswith("token=***")
    mistyped = from_form(client, config, components="many", data=data)
    assert "no count of components" in mistyped.state.message
    assert "hunter2" not in repr([*client.read_flow_runs(), *client.read_logs()])
    assert all(client.read_flow_run(run.id).state.is_scheduled() for run in missed)
    assert listed(config)["last_state"] == "Completed"
    with connect() as store:
        assert len(store.client.search_model_versions("name = 'aside'")) == 1

    assert from_form(client, config, components=2, seed=0, drop=[]).state_name == "Unchanged"
    assert len(recorded(config)) == 1
    assert not [news for news in web.posted if config.name in news["subject"]]
    with pytest.raises(httpx.HTTPStatusError, match="matrix"):
        from_form(client, config, matrix={"scaler": ["none"]})


@pytest.mark.slow
def test_an_old_or_edited_deployment_is_brought_up_to_date(schedule, client, web):
    config = schedule(data=f"{web.url}/absent.csv")
    found = client.read_deployment_by_name(f"{deployments.FLOW}/{config.name}")
    typed = {"config": found.parameters["config"] | {"data": f"{web.url}/t.csv?token=hunter2"}}
    old = {"collision_strategy": "CANCEL_NEW"}
    client.update_deployment(found.id, DeploymentUpdate(parameters=typed, concurrency_options=old))
    assert [fire(config).name, fire(config).name] == ["Completed", "Unchanged"]
    found = client.read_deployment(found.id)
    assert found.concurrency_options.collision_strategy == "ENQUEUE"
    assert "hunter2" not in repr([found, *client.read_flow_runs()])


@pytest.mark.slow
def test_an_alarm_outlives_renaming_and_deleting_until_it_is_accepted(schedule, table, store):
    config = schedule(experiment="before", register="before")
    fire(config)
    (first,) = recorded(config)
    store.client.rename_experiment(first.info.experiment_id, "after")
    store.client.rename_registered_model("before", "after")
    sample(seed=1, drifted=True).to_csv(table, index=False)
    drifted = fire(config)
    assert f"Drift against study {first.info.run_id[:8]}" in drifted.message
    assert "replaces the champion, version 1" in drifted.message
    command("rollback", "after")
    assert store.client.get_experiment_by_name("before") is None
    assert "The drift alarm stands" in fire(config).message
    assert listed(config)["alarm"]

    store.client.delete_run(first.info.run_id)
    lost = fire(config)
    assert (lost.name, "The reference is lost" in lost.message) == ("Drifted", True)
    assert "`eigenflow rollback after --to 3`" in lost.message
    assert "now version 3" in command("rollback", "after", "--to", "3")
    command(*shlex.split(re.search("`eigenflow (schedules accept .*)`", lost.message)[1]))
    assert not listed(config)["alarm"]
    repeat = fire(config)
    assert (repeat.name, "alarm" in repeat.message) == ("Unchanged", False)

    store.client.delete_registered_model_alias("after", "champion")
    message = fire(config).message
    assert "The champion is lost" in message
    assert f"No drift against study {recorded(config)[-2].info.run_id[:8]}" in message


@pytest.mark.parametrize("key", ["test", "labels"])
def test_a_change_to_a_second_table_is_a_change(table, tmp_path, key):
    second = tmp_path / "second.csv"
    if key == "labels":
        sample().drop(columns="y").to_csv(table, index=False)
    columns = ["y"] if key == "labels" else slice(None)
    sample().loc[:, columns].to_csv(second, index=False)
    config = Config.parse(QUICK | {"data": table, key: second})

    def key_now():
        return monitor.repeat_key.fn(load_table(config), config)

    before = key_now()
    assert key_now() == before
    sample(relabelled=True).loc[:, columns].to_csv(second, index=False)
    assert key_now() != before


@pytest.mark.parametrize(
    ("version", "saving_before", "verdict", "saving", "news"),
    [
        ("1", None, "no-gain", None, None),  # An upgrade has split that verdict.
        ("1", None, "helps", None, "from inconclusive to helps"),
        ("2", None, "no-gain", None, "from inconclusive to no-gain"),
        ("2", "shown", "equivalent", "shown", None),
        ("2", "not shown", "inconclusive", "shown", "was not shown, and now is shown"),
        ("2", None, "equivalent", "shown", None),
        ("2", "shown", "equivalent", None, None),
    ],
)
def test_a_verdict_changes_only_in_what_its_goal_asks(
    version, saving_before, verdict, saving, news
):
    labels = {"eigenflow.format": version, "eigenflow.verdict": "inconclusive"}
    labels |= {history.SAVING: saving_before} if saving_before else {}
    past = history.Past((SimpleNamespace(data=SimpleNamespace(tags=labels)),), None)
    change = past.verdict_change(verdict, saving)
    assert news in change if news else change is None


def test_a_live_run_is_no_leftover(schedule, client):
    run = deployments.trigger(schedule().name)
    with claim(prefect_claims(), str(run.id)):
        client.set_flow_run_state(run.id, Pending())
        worker.close_leftovers()
        assert client.read_flow_run(run.id).state.is_pending()


def test_schedules_are_listed_paused_and_replaced(schedule):
    config = schedule()
    command("schedules", "pause", config.name)
    assert listed(config)["paused"]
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
