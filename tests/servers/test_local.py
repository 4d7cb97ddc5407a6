"""The local servers as their owner meets them, on a machine with a proxy and with other users."""

import json
import os
import socket
import subprocess
import sys
from itertools import chain
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from browsers import browser  # noqa: F401
from playwright.sync_api import expect
from team.stack import free_ports
from web import serving
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from benchmarks.processes import Home
from eigenflow.runtime.guest import as_guest

pytestmark = pytest.mark.slow

STUDY = ["--target", "plan", "--models", "linear", "--components", 2, "--repeats", 1, "--json"]
OWN_CLIENTS = """
import mlflow, prefect
print(len(mlflow.search_runs(experiment_names=["eigenflow"])) > 0)
print(len(prefect.get_client(sync_client=True).read_flow_runs()))
"""
BLOCKS = """
from prefect import get_client
from prefect.blocks.notifications import CustomWebhookNotificationBlock as Hook
from prefect.client.schemas.actions import BlockDocumentCreate
from eigenflow.schedules.notifications import notifier_id

last = Hook(name="hook", url="http://127.0.0.1:1").save("z")
with get_client(sync_client=True) as client:
    like = client.read_block_document(last)
    fields = like.model_dump(include={"block_schema_id", "block_type_id"})
    for number in range(200):
        client.create_block_document(BlockDocumentCreate(name=f"a{number}", **fields))
assert notifier_id("custom-webhook/z") == last
"""


@pytest.fixture(scope="module")
def day(tmp_path_factory, table):
    """`ui`, and a study of a table that only the proxy can fetch."""
    home, asked = Home(tmp_path_factory.mktemp("local") / "home"), []

    def proxy(request):
        asked.append(request.path)
        return 200, table.read_bytes()

    with serving(proxy) as url:
        behind = {"http_proxy": url, "HTTPS_PROXY": url, "no_proxy": "", "NO_PROXY": ""}
        ports = free_ports("--mlflow-port", "--prefect-port")
        with home.start("ui", *chain(*ports.items()), **behind) as ui:
            try:
                links = [ui.stdout.readline().split()[1] for _ in range(2)]
                mlflow, prefect = (link.partition("/?")[0] for link in links)
                # As a user would set them, who also has clients of their own.
                own = {"MLFLOW_TRACKING_URI": mlflow, "PREFECT_API_URL": f"{prefect}/api"}
                ran = home.run("run", "http://tables.invalid/customers.csv", *STUDY, **behind)
                assert ran.returncode == 0, ran.stderr
                secret, study = home.run("secret").stdout.strip(), json.loads(ran.stdout)
                yield SimpleNamespace(**locals())
            finally:
                ui.terminate()
    assert home.lingering(15) == []


def test_only_the_download_goes_through_the_proxy(day):
    assert day.home.run("doctor", **day.behind, **day.own).returncode == 0
    assert set(day.asked) == {"http://tables.invalid/customers.csv"}
    assert day.home.faults() == []
    assert day.home.query("prefect/prefect.db", "SELECT 1 FROM task_run")  # By WebSocket.


def test_another_user_gets_nothing(day):
    for method, url in [
        ("GET", day.mlflow),
        ("GET", f"{day.mlflow}/get-artifact?path=study.json&run_uuid={day.study['run_id']}"),
        ("POST", f"{day.mlflow}/api/2.0/mlflow/experiments/search"),
        ("GET", day.prefect),
        ("POST", f"{day.prefect}/api/block_documents/filter"),
    ]:
        assert requests.request(method, url).status_code == 401, url
    events = f"{day.prefect.replace('http', 'ws')}/api/events/out"
    with pytest.raises(InvalidStatus):
        connect(events).recv()
    with connect(events, subprotocols=["prefect"]) as stream:
        stream.send(json.dumps({"type": "auth", "token": None}))
        with pytest.raises(ConnectionClosedError):
            stream.recv()
    with connect(events, subprotocols=["prefect"]) as stream:
        stream.send(json.dumps({"type": "auth", "token": day.secret}))
        assert json.loads(stream.recv()) == {"type": "auth_success"}


def test_no_other_program_can_answer_for_localhost(day):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    for url in (day.mlflow, day.prefect):
        with pytest.raises(OSError, match="in use"):
            socket.create_server(("::1", urlsplit(url).port), family=socket.AF_INET6)


def test_a_registry_elsewhere_is_not_sent_the_secret(day, monkeypatch):
    monkeypatch.setenv("EIGENFLOW_HOME", str(day.home.path))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", day.mlflow)
    for registry, token in ((day.mlflow, day.secret), ("https://registry.invalid", None)):
        monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
        with as_guest():
            assert os.environ.get("MLFLOW_TRACKING_TOKEN") == token


def test_the_users_own_clients_get_in_as_the_docs_say(day):
    keys = {"MLFLOW_TRACKING_TOKEN": day.secret, "PREFECT_API_AUTH_STRING": day.secret}
    command = [sys.executable, "-c", OWN_CLIENTS]
    printed = subprocess.check_output(command, env=os.environ | day.own | keys, text=True)
    assert printed.split() == ["True", "1"]


@pytest.mark.parametrize("first", [0, 1])
def test_either_link_opens_the_studies_and_their_flow_runs(day, browser, first):  # noqa: F811
    expect.set_options(timeout=90_000)
    sql = f"SELECT name FROM runs WHERE run_uuid = '{day.study['run_id']}'"
    ((name,),) = day.home.query("mlflow.db", sql)
    with browser.new_context() as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        assert page.goto(day.study["url"]).status == 401
        page.goto(day.links[first])
        if first == 0:
            expect(page.get_by_role("link", name=name)).to_be_visible()
        assert "token" not in page.url
        page.goto(day.study["url"])
        expect(page.get_by_role("tab", name="Model metrics")).to_be_visible()
        with context.expect_page() as opened:
            page.locator(f'a[href^="{day.prefect}/"]').first.click()
        expect(opened.value.get_by_role("tab", name="Task Runs")).to_be_visible()


def test_a_notification_block_is_found_among_hundreds(day):
    keys = {"PREFECT_API_AUTH_STRING": day.secret}
    subprocess.run([sys.executable, "-c", BLOCKS], env=os.environ | day.own | keys, check=True)


def test_the_secret_is_in_its_file_alone(day):
    keys = [day.secret, *(link.partition("token=")[2] for link in day.links)]
    seen = {"run": (day.ran.stdout + day.ran.stderr).encode()}
    seen |= {p.name: p.read_bytes() for p in day.home.path.rglob("*") if p.is_file()}
    for process in psutil.Process(day.ui.pid).children(recursive=True):
        seen[process.pid] = " ".join(process.cmdline()).encode()
    holders = {name for name, data in seen.items() if any(k.encode() in data for k in keys)}
    assert holders == {"secret", "token"}


def test_links_outlive_a_start_with_a_busy_port(day):
    """Last, because it stops the servers."""
    day.ui.terminate()
    day.ui.wait()
    ports = [urlsplit(url).port for url in (day.mlflow, day.prefect)]
    with (
        socket.create_server(("127.0.0.1", ports[0])),
        socket.create_server(("127.0.0.1", ports[1])),
        day.home.start("ui") as ui,
    ):
        said = [ui.stdout.readline() for _ in range(4)]
        ui.terminate()
    assert [line.split()[1] for line in said[2:]] == [str(port) for port in ports]
    meanwhile = [line.split()[1].partition("/?")[0] for line in said[:2]]
    with day.home.ui() as link:
        assert link.startswith(f"{day.mlflow}/")
        for url in (day.mlflow, day.prefect, *meanwhile):
            assert requests.get(url, auth=("me", day.secret)).ok
