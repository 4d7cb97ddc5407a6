"""The team's day, on the services of docker-compose.yml and a real PostgreSQL."""

import base64
import io
import json
import re
import shutil
import tarfile
import tempfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import psutil
import pytest
import requests
from browsers import browser  # noqa: F401
from docs.reader import Reader, fetch_tables, steps
from sklearn.datasets import load_wine
from team.archives import FORMAT_1
from team.stack import DATABASES, PATIENCE, ROOT, Stack, copy_compose_files, eventually, sourced

from eigenflow import __version__
from eigenflow.team.settings import AUTHORITY_FILE, SECRETS, read_settings

pytestmark = pytest.mark.slow

TABLE = load_wine(as_frame=True).frame
TABLE_PASSWORD, TABLE_TOKEN = "table-password-3f9a1c", "table-token-77d0be"
STUDY = ["--target", "target", "--models", "linear", "--folds", "3", "--repeats", "1"]
MEMBERS = ("analyst", "engineer")


def basic(credentials):
    return base64.b64encode(credentials.encode()).decode()


@pytest.fixture(scope="module")
def stack():
    # Not under tmp_path, which PostgreSQL's user cannot enter.
    with (
        tempfile.TemporaryDirectory(prefix="eigenflow-stack-") as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("REQUESTS_CA_BUNDLE", f"{folder}/{AUTHORITY_FILE}")
        Path(folder).chmod(0o755)
        stack = Stack(Path(folder))
        TABLE.to_csv(stack.folder / "tables" / "wine.csv", index=False)
        try:
            stack.up("proxy", "worker")
            yield stack
        finally:
            stack.stop()


@pytest.fixture(scope="module")
def table_url():
    """A table that needs both a password and a token."""

    class Guarded(BaseHTTPRequestHandler):
        def do_GET(self):
            signed_in = self.headers["Authorization"] == f"Basic {basic(f'me:{TABLE_PASSWORD}')}"
            self.send_response(200 if signed_in and TABLE_TOKEN in self.path else 401)
            self.end_headers()
            self.wfile.write(TABLE.to_csv(index=False).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://me:{TABLE_PASSWORD}@127.0.0.1:{server.server_port}/wine.csv?t={TABLE_TOKEN}"
        server.shutdown()


class Member:
    def __init__(self, stack, name):
        self.stack, self.name = stack, name
        script = stack.eigenflow("team", "add-member", name, cwd=stack.folder)
        self.variables = sourced(script, stack.folder / "people" / name)
        self.password = self.variables["MLFLOW_TRACKING_PASSWORD"]
        self.mlflow_url = self.variables["MLFLOW_TRACKING_URI"]

    def eigenflow(self, *arguments, code=0, **changed):
        variables = self.variables | changed
        return self.stack.eigenflow(*arguments, variables=variables, home=self.name, code=code)

    def mlflow(self, method, path, **request):
        url = f"{self.mlflow_url}/api/2.0/mlflow/{path}"
        return requests.request(method, url, auth=(self.name, self.password), **request)

    def prefect(self, path, method="GET", **request):
        auth = tuple(self.variables["PREFECT_API_AUTH_STRING"].split(":"))
        url = self.variables["PREFECT_API_URL"] + path
        answer = requests.request(method, url, auth=auth, **request)
        return answer.content and answer.json()

    def runs(self, condition):
        experiment = self.mlflow("GET", "experiments/get-by-name?experiment_name=eigenflow").json()
        query = {"experiment_ids": [experiment["experiment"]["experiment_id"]], "filter": condition}
        return self.mlflow("POST", "runs/search", json=query).json().get("runs", [])

    def predictions(self, model):
        return predictions(self.stack, model, variables=self.variables, home=self.name)


def predictions(stack, model, **who):
    output = stack.folder / "predictions.csv"
    output.unlink(missing_ok=True)
    stack.eigenflow("predict", model, stack.folder / "tables" / "wine.csv", "-o", output, **who)
    return pd.read_csv(output)["prediction"]


def tags_of(run):
    return {tag["key"]: tag["value"] for tag in run["data"]["tags"]}


@pytest.fixture(scope="module")
def members(stack):
    return [Member(stack, name) for name in MEMBERS]


@pytest.fixture(scope="module")
def studies(stack, members, table_url):
    """Both members at once, into one experiment that does not exist yet."""

    def run(member, table, k):
        options = ["--components", k, "--name", f"wine-{k}", "--json"]
        return json.loads(member.eigenflow("run", table, *STUDY, *options))

    with ThreadPoolExecutor() as pool:
        return list(pool.map(run, members, [table_url, stack.folder / "tables/wine.csv"], [2, 5]))


def test_anonymous_requests_get_401_from_both_servers(members):
    mlflow, prefect = members[0].mlflow_url, members[0].variables["PREFECT_API_URL"]
    for method, url in [
        ("GET", mlflow),
        ("GET", f"{mlflow}/api/2.0/mlflow/experiments/search?max_results=1"),
        ("GET", f"{mlflow}/api/2.0/mlflow-artifacts/artifacts"),
        ("POST", f"{prefect}/flow_runs/filter"),
        ("GET", f"{prefect}/admin/settings"),
    ]:
        assert requests.request(method, url).status_code == 401, url
        assert requests.request(method, url, auth=("admin", "guessed")).status_code == 401, url


def test_mlflow_answers_to_its_service_name_and_to_no_stranger(stack, members):
    settings = read_settings(stack.folder)
    url = f"{settings.own_mlflow_url}/api/2.0/mlflow/experiments/search"
    for host, status in [("mlflow:5000", 200), ("elsewhere.example", 403)]:
        search = {"json": {"max_results": 1}, "headers": {"Host": host}}
        assert requests.post(url, auth=settings.admin, **search).status_code == status


@pytest.mark.parametrize(
    ("service", "secret"),
    [
        ("postgres", "PREFECT_DB_PASSWORD"),
        ("mlflow", "MLFLOW_AUTH_ADMIN_PASSWORD"),
        ("prefect", "PREFECT_SERVER_API_AUTH_STRING"),
        ("worker", "MLFLOW_TRACKING_PASSWORD"),
    ],
)
def test_health_checks_fail_when_a_client_would(stack, service, secret):
    check = stack.health(service, **{secret: "team:out-of-date"})
    assert check.returncode != 0
    assert re.search("refused the credentials|authentication failed", check.stderr)
    assert "out-of-date" not in check.stdout + check.stderr


def test_doctor_passes_a_member_and_names_a_wrong_password(members):
    checks = json.loads(members[0].eigenflow("doctor", "--json"))["checks"]
    assert {check["status"] for check in checks} == {"ok"}
    told = members[0].eigenflow("doctor", code=1, MLFLOW_TRACKING_PASSWORD="mistyped")
    assert re.search("failed +mlflow credentials.*MLFLOW_TRACKING_PASSWORD", told)


def test_the_guide_prints_what_it_quotes(stack, data, tmp_path):
    init, *others = steps(text := (ROOT / "docs/guides/team.md").read_text())
    copy_compose_files(tmp_path)
    fetch_tables(text, data, stack.folder)
    with Reader(tmp_path, stack.machine | {"HOME": str(tmp_path)}) as reader:
        reader.follow([init])
        reader.folder = stack.folder  # Whose running services stand in for `docker compose up`.
        reader.follow(others)


def test_two_members_run_at_once_and_one_loads_the_others_model(members, studies):
    for author, reader, study in zip(members, members[::-1], studies, strict=True):
        (run,) = reader.runs(f"attributes.run_id = '{study['run_id']}'")
        assert (run["info"]["status"], run["info"]["user_id"]) == ("FINISHED", author.name)
        assert reader.prefect(f"/flow_runs/{study['flow_run_id']}")["state_type"] == "COMPLETED"
    predicted = members[1].predictions(studies[0]["models"]["linear"]["model_uri"])
    assert (predicted == TABLE["target"]).mean() > 0.9


def test_members_cannot_administer(members):
    owner, other = members
    own = owner.mlflow("POST", "experiments/create", json={"name": "own"}).json()
    assert other.mlflow("POST", "runs/create", json=own).ok
    account = {"username": "friend", "password": "long-enough-to-pass"}
    for method, path, body in [
        ("POST", "experiments/delete", own),
        ("POST", "users/create", account),
        ("PATCH", "users/update-password", account | {"username": owner.name}),
        ("PATCH", "users/update-admin", {"username": other.name, "is_admin": True}),
    ]:
        assert other.mlflow(method, path, json=body).status_code == 403, path


def test_a_reset_or_a_removal_ends_the_old_password_at_once(stack):
    def team(*arguments, code=0):
        return stack.eigenflow("team", *arguments, "visitor", cwd=stack.folder, code=code)

    def status():
        return visitor.mlflow("GET", "experiments/search?max_results=1").status_code

    visitor = Member(stack, "visitor")
    team("add-member", code=2)
    assert status() == 200
    printed = team("add-member", "--reset")
    assert status() == 401
    visitor.password = re.search(r"^export MLFLOW_TRACKING_PASSWORD=(\w+)$", printed, re.M)[1]
    assert status() == 200
    team("remove-member")
    assert status() == 401


def test_the_worker_runs_a_scheduled_study_after_a_reboot_in_mid_run(stack, members, table_url):
    member = members[0]
    options = ["--components", "3", "--name", "yearly", "--cron", "0 0 1 7 *"]
    member.eigenflow("schedule", table_url, *STUDY, *options)
    yearly = member.prefect("/deployments/name/eigenflow-scheduled-study/yearly")["id"]

    def start():
        run = member.prefect(f"/deployments/{yearly}/create_flow_run", "POST", json={})
        return lambda: member.prefect(f"/flow_runs/{run['id']}")

    killed = start()
    eventually(lambda: killed()["flow_version"] == __version__, "the run's first sign of life")
    for name in ("worker", "prefect"):
        process = psutil.Process(stack.processes[name].pid)
        for one in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                one.kill()
    stack.stop("worker", "prefect")
    stack.up("worker")
    assert killed()["state_type"] == "RUNNING"
    slot = f"/v2/concurrency_limits/deployment:{yearly}"
    assert member.prefect(slot)["slot_decay_per_second"] > 0
    member.prefect(slot, "PATCH", json={"slot_decay_per_second": 100})  # Saves a minute's wait.
    following = start()
    eventually(lambda: following()["end_time"], "the next run")
    assert (killed()["state_name"], following()["state_name"]) == ("Crashed", "Completed")
    assert "Completed" in member.eigenflow("schedules", "list")
    (run,) = member.runs("tags.`eigenflow.name` = 'yearly' AND tags.`eigenflow.kind` = 'study'")
    assert (run["info"]["status"], run["info"]["user_id"]) == ("FINISHED", "worker")

    # The worker reaches the servers under other names than a member's browser does.
    labels, prefect_url = tags_of(run), member.variables["PREFECT_API_URL"].removesuffix("api")
    assert labels["prefect.flow_run_url"].startswith(prefect_url)
    assert f"]({member.mlflow_url}/#/" in member.prefect("/artifacts/verdict/latest")["data"]


def test_a_browser_signs_in_and_compares_the_runs(browser, members, studies):  # noqa: F811
    member = members[1]
    credentials = {"username": member.name, "password": member.password}
    with browser.new_context(http_credentials=credentials, ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE * 300)
        page = context.new_page()
        page.goto(re.sub("/runs/.*", "/runs", studies[0]["url"]))
        for name in ("wine-2", "wine-5"):
            row = page.get_by_role("row").filter(has_text=f"{name}:")
            row.get_by_label("toggle row selection").check()
        page.get_by_role("button", name="Compare").click()
        page.get_by_text("Comparing 2 Runs").wait_for()
        row = page.get_by_role("row").filter(has_text=re.compile("^components")).first
        assert sorted(row.get_by_role("cell").all_inner_texts()) == ["2", "5"]

    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE * 300)
        page = context.new_page()
        (run,) = member.runs(f"attributes.run_id = '{studies[0]['run_id']}'")
        page.goto(tags_of(run)["prefect.flow_run_url"])
        page.locator("input[type=password]").fill(member.variables["PREFECT_API_AUTH_STRING"])
        page.keyboard.press("Enter")
        name = member.prefect(f"/flow_runs/{studies[0]['flow_run_id']}")["name"]
        page.get_by_text(name).first.wait_for()
        page.get_by_role("tab", name="Task Runs").click()  # They came by WebSocket.
        page.get_by_role("link", name=re.compile("^ingest")).first.wait_for()


def test_a_study_travels_to_a_local_store_and_back(stack, members, studies):
    original, member = studies[0]["run_id"], members[1]
    down, up = (stack.folder / "people" / name for name in ("down.zip", "up.zip"))
    member.eigenflow("export", original, "-o", down)
    (local,) = json.loads(stack.eigenflow("import", down, "--json", home="offline"))["studies"]
    stack.eigenflow("export", local["run_id"], "-o", up, home="offline")
    assert json.loads(member.eigenflow("import", up, "--json"))["added"] == 0

    admin = read_settings(stack.folder).admin
    url = f"{member.mlflow_url}/api/2.0/mlflow/runs/delete"
    requests.post(url, json={"run_id": original}, auth=admin).raise_for_status()
    (back,) = json.loads(member.eigenflow("import", up, "--json"))["studies"]
    (run,) = member.runs(f"attributes.run_id = '{back['run_id']}'")
    assert (back["new"], run["info"]["user_id"]) == (True, members[0].name)
    assert member.predictions(back["run_id"]).equals(predictions(stack, "latest", home="offline"))
    assert "components" in member.eigenflow("diff", back["run_id"], studies[1]["run_id"])
    report = member.eigenflow("report", back["run_id"], "--no-open").strip()
    assert Path(report).read_bytes() == Path(studies[0]["report"]).read_bytes()


def test_members_import_one_copy_which_only_its_owner_deletes(members):
    owner, other = members
    owner.mlflow("POST", "experiments/create", json={"name": "imported"}).raise_for_status()
    command = ["import", FORMAT_1, "--experiment", "imported", "--json"]
    with ThreadPoolExecutor() as pool:
        done = [json.loads(said) for said in pool.map(lambda m: m.eigenflow(*command), members)]
    assert sorted(one["added"] for one in done) == [0, 2]
    run_id = done[0]["studies"][0]["run_id"]
    (model,) = [new for new in done[0]["ids"].values() if new.startswith("m-")]

    def marked():
        info = owner.mlflow("GET", f"logged-models/{model}").json()["model"]["info"]
        return "eigenflow.deleted" in [tag["key"] for tag in info["tags"]]

    other.eigenflow("delete", run_id, code=1)
    assert not marked()
    owner.eigenflow("delete", run_id)
    assert marked()
    owner.eigenflow("restore", run_id)
    assert not marked()


def test_the_dask_profile_computes(stack):
    from distributed import Client

    stack.up("dask-worker")
    with Client(f"tcp://127.0.0.1:{stack.ports[8786]}", timeout=PATIENCE) as client:
        assert client.submit(sum, [1, 2]).result(PATIENCE) == 3
    stack.stop("dask-worker", "dask-scheduler")


def contents(name, data):
    """A file, and all that is packed inside it."""
    yield name, data
    if data.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for entry in archive.namelist():
                yield from contents(f"{name}/{entry}", archive.read(entry))


def test_nothing_stored_holds_a_secret(stack, members, studies):
    settings = read_settings(stack.folder).values
    secrets = [settings[name] for name in SECRETS] + [TABLE_PASSWORD, TABLE_TOKEN]
    secrets += [member.password for member in members]
    pairs = [f"{member.name}:{member.password}" for member in members]
    pairs += [f"me:{TABLE_PASSWORD}", members[0].variables["PREFECT_API_AUTH_STRING"]]
    secrets += [basic(pair) for pair in pairs]

    stored = {"databases": stack.in_postgres("pg_dumpall")}
    for folder in ("volumes/artifacts", "volumes/workers", "logs", "people", "containers"):
        for path in (stack.folder / folder).rglob("*"):
            if path.is_file():
                stored.update(contents(str(path), path.read_bytes()))
    for service in stack.processes.values():
        with suppress(psutil.NoSuchProcess):
            first = psutil.Process(service.pid)
            for process in (first, *first.children(recursive=True)):
                stored[f"process {process.pid}"] = " ".join(process.cmdline()).encode()

    assert studies[0]["run_id"].encode() in stored["databases"]
    assert any(b"/wine.csv?t=***" in data for name, data in stored.items() if "config.yaml" in name)
    assert [name for name, data in stored.items() if any(s.encode() in data for s in secrets)] == []


def test_a_backup_restores_into_empty_databases_whole(stack, members, studies):
    def everything():
        dumps = [stack.in_postgres("pg_dump", "--data-only", name) for name in DATABASES]
        # Lines that start with a backslash hold a random key.
        return sorted(line for line in b"".join(dumps).splitlines() if line[:1] != b"\\")

    stack.stop("worker", "worker-account", "prefect", "mlflow")
    before = everything()
    dumps = {name: stack.in_postgres("pg_dump", "--format=custom", name) for name in DATABASES}
    with tarfile.open(stack.folder / "artifacts.tar", "w") as backup:
        backup.add(stack.volume("artifacts"), ".")

    stack.stop()
    shutil.rmtree(stack.folder / "volumes")
    stack.up("postgres")
    assert everything() != before
    for name, dump in dumps.items():
        stack.in_postgres("pg_restore", "--single-transaction", "--dbname", name, given=dump)
    with tarfile.open(stack.folder / "artifacts.tar") as backup:
        backup.extractall(stack.volume("artifacts"), filter="data")
    assert everything() == before

    stack.up("proxy")
    member, study = members[0], studies[1]
    assert member.prefect(f"/flow_runs/{study['flow_run_id']}")["state_type"] == "COMPLETED"
    assert (member.predictions(study["run_id"]) == TABLE["target"]).mean() > 0.9
