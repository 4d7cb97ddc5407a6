import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from eigenflow.runtime import endpoints
from eigenflow.team.doctor import compare_versions, examine


@pytest.fixture
def answers(monkeypatch):
    """Points both clients at a server that gives `answers[path]`, else `answers["*"]`."""
    table = {"*": (404, "")}

    class Canned(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, body = table.get(self.path, table["*"])
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Canned) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://me:hidden@127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        with temporary_settings({PREFECT_API_URL: f"{url}/api"}):
            yield table
        server.shutdown()


def checks():
    found = {check.name: check for check in examine()}
    assert "hidden" not in repr(found)
    return found


@pytest.mark.parametrize(
    ("answer", "aspect", "told"),
    [
        ((401, ""), "credentials", "refused the credentials (401)"),
        ((403, "Invalid Host header"), "address", "does not answer to this host name"),
        ((404, ""), "address", "answered 404. Check "),
        ((200, "<html>"), "address", "answered with a page, not as the API"),
        ((502, ""), "address", "answered 502. See the server's log"),
    ],
)
def test_the_first_fault_is_named_and_the_rest_skipped(answers, answer, aspect, told):
    answers["*"] = answer
    found = checks()
    for server in ("mlflow", "prefect"):
        assert found[f"{server} {aspect}"].status == "failed"
        assert told in found[f"{server} {aspect}"].detail
        assert found[f"{server} version"].status == "skipped"


@pytest.mark.parametrize(
    ("listening", "told"), [(False, "cannot be reached"), (True, "did not answer in time")]
)
def test_a_server_that_is_down_or_hangs(answers, monkeypatch, listening, told):
    monkeypatch.setattr(endpoints, "_SECONDS", (1, 0.2))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert told in checks()["mlflow address"].detail


def test_an_address_without_a_scheme(answers, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "localhost:5000")
    assert "has no scheme" in checks()["mlflow address"].detail


@pytest.mark.parametrize(
    ("pool", "workers", "status", "told"),
    [
        ((404, ""), [], "warning", "no work pool 'eigenflow'"),
        ((200, '{"is_paused": true}'), [{}], "failed", "The pool is paused"),
        ((200, '{"is_paused": false}'), [], "failed", "No worker"),
        ((200, '{"is_paused": false}'), [{}, {}], "ok", "2 online"),
    ],
)
def test_workers(answers, pool, workers, status, told):
    answers["/api/flows/filter"] = (200, "[]")
    answers["/api/admin/version"] = (200, json.dumps(version("prefect")))
    answers["/api/work_pools/eigenflow"] = pool
    answers["/api/work_pools/eigenflow/workers/filter"] = (200, json.dumps(workers))
    check = checks()["prefect worker"]
    assert check.status == status
    assert told in check.detail


@pytest.mark.parametrize(
    ("theirs", "status"),
    [
        ("3.19.2", "ok"),
        ("3.100.0", "ok"),
        ("3.9.0", "warning"),
        ("2.22.0", "failed"),
        ("", "failed"),
    ],
)
def test_versions(theirs, status):
    assert compare_versions("mlflow", "3.19.0", theirs)[0] == status


def test_a_home_that_cannot_be_written(answers, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path / "file" / "home"))
    assert "Set EIGENFLOW_HOME to a writable folder" in checks()["home"].detail


@pytest.mark.slow
def test_the_local_set_up_passes():
    found = checks()
    assert {check.status for check in found.values()} == {"ok", "skipped"}
    assert "read back" in found["mlflow artifacts"].detail
    assert found["prefect address"].status == "ok"
