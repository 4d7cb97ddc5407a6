"""docker-compose.yml, as `docker-compose config` resolves it."""

import json
import re

import pytest
from team.stack import ROOT, compose_config, copy_compose_files

from eigenflow.runtime.addresses import TEAM_POOL
from eigenflow.team.settings import SECRETS, initialise, read_settings


@pytest.fixture
def folder(tmp_path):
    copy_compose_files(tmp_path)
    initialise(tmp_path)
    return tmp_path


def resolved(folder, **settings):
    done = compose_config(folder, **settings)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def published(config):
    services = config["services"].items()
    return {name: p["host_ip"] for name, service in services for p in service.get("ports", [])}


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_refuses_to_start_without_a_secret(folder, secret):
    done = compose_config(folder, **{secret: ""})
    assert done.returncode != 0
    assert f"{secret} is missing a value: run `eigenflow team init`" in done.stderr


def test_ports_are_on_loopback_until_the_host_is_named(folder):
    closed = {"mlflow": "127.0.0.1", "prefect": "127.0.0.1"}
    assert published(resolved(folder)) == closed
    assert published(resolved(folder, TEAM_BIND="0.0.0.0")) == closed
    initialise(folder, "team.example.org")
    assert published(resolved(folder)) == {"mlflow": "127.0.0.1", "proxy": "0.0.0.0"}
    assert "scale" not in resolved(folder)["services"]["proxy"]
    initialise(folder, tls=False)
    assert published(resolved(folder)) == {"mlflow": "0.0.0.0", "prefect": "0.0.0.0"}
    assert published(resolved(folder, TEAM_BIND="127.0.0.1")) == closed
    assert resolved(folder)["services"]["proxy"]["scale"] == 0
    initialise(folder, tls=True)
    initialise(folder, "")
    assert published(resolved(folder)) == closed
    assert resolved(folder)["services"]["proxy"]["scale"] == 0


def test_a_host_without_tls_takes_an_explicit_choice(folder):
    done = compose_config(folder, TEAM_HOST="team.example.org")
    assert done.returncode != 0
    assert "run `eigenflow team init` for TLS, or add --plain-http" in done.stderr


def test_nothing_but_the_tables_is_mounted_and_a_bare_name_is_a_folder(folder):
    mounts = [
        (mount["source"], mount["target"], mount["read_only"])
        for service in resolved(folder, TEAM_TABLES="data")["services"].values()
        for mount in service.get("volumes", [])
        if mount["type"] == "bind"
    ]
    assert mounts == [(str(folder / "data"), "/tables", True)] * 2


@pytest.mark.parametrize(
    ("lines", "mlflow", "prefect"),
    [
        ("", "https://team.example.org:5000", "https://team.example.org:4200"),
        ("TEAM_PLAIN_HTTP=yes\n", "http://team.example.org:5000", "http://team.example.org:4200"),
        (
            "TEAM_MLFLOW_URL=https://Team.example.org:443/\n",
            "https://team.example.org",
            "https://team.example.org:4200",
        ),
        (
            "TEAM_MLFLOW_PORT=5001\nTEAM_PREFECT_URL=https://team.example.org:8443\n",
            "https://team.example.org:5001",
            "https://team.example.org:8443",
        ),
    ],
)
def test_the_host_sets_every_public_address(folder, lines, mlflow, prefect):
    with (folder / ".env").open("a") as file:
        file.write(f"TEAM_HOST=team.example.org\n{lines}")
    initialise(folder)
    services, settings = resolved(folder)["services"], read_settings(folder)
    server, engine, worker = (services[n]["environment"] for n in ("mlflow", "prefect", "worker"))
    hosts = set(server["MLFLOW_SERVER_ALLOWED_HOSTS"].split(","))
    assert {"team.example.org", "team.example.org:*", "mlflow:*"} <= hosts
    assert server["MLFLOW_SERVER_CORS_ALLOWED_ORIGINS"] == settings.mlflow_url == mlflow
    assert engine["PREFECT_SERVER_CORS_ALLOWED_ORIGINS"] == settings.prefect_url == prefect
    assert (worker["EIGENFLOW_MLFLOW_UI_URL"], worker["PREFECT_UI_URL"]) == (mlflow, prefect)


def test_services_that_run_members_code_get_nothing_of_the_administrator(folder):
    initialise(folder, "team.example.org")
    services, values = resolved(folder)["services"], read_settings(folder).values
    for name in ("worker", "dask-scheduler", "dask-worker"):
        held = {
            key for key in (*SECRETS, "TEAM_TLS_KEY") if values[key] in json.dumps(services[name])
        }
        assert held <= {"TEAM_WORKER_PASSWORD", "TEAM_PREFECT_PASSWORD"}
        assert "database" not in services[name]["networks"]


def test_no_secret_is_in_a_command_or_a_health_check(folder):
    values = read_settings(folder).values
    for service in resolved(folder)["services"].values():
        shown = json.dumps([service["command"], service.get("healthcheck")])
        assert not any(values[key] in shown for key in SECRETS)


def test_dask_is_optional_and_on_an_internal_network_only(folder):
    initialise(folder, "team.example.org")
    config = resolved(folder)
    for name in ("dask-scheduler", "dask-worker"):
        service = config["services"][name]
        assert service["profiles"] == ["dask"]
        assert "ports" not in service
        assert all(config["networks"][network]["internal"] for network in service["networks"])
    for name in ("worker", "prefect"):
        assert "cluster" in config["services"][name]["networks"]


def test_services_are_pinned_restart_and_are_not_root(folder):
    dockerfile, services = (ROOT / "Dockerfile").read_text(), resolved(folder)["services"]
    assert re.search(r"^FROM python:\d+\.\d+\.\d+-", dockerfile, re.M)
    assert "--constraint" in dockerfile
    assert "\nUSER eigenflow\n" in dockerfile
    assert re.match(r"postgres:\d+\.\d+-", services["postgres"]["image"])
    assert services["postgres"]["user"] == "postgres"
    del services["worker-account"]
    assert all(s["restart"] == "unless-stopped" and s["healthcheck"] for s in services.values())


def test_workers_scale_and_artifacts_move_to_s3_by_a_setting(folder):
    (folder / ".env.artifacts").write_text("AWS_ACCESS_KEY_ID=key\n")
    services = resolved(folder, TEAM_WORKERS="3", TEAM_ARTIFACTS="s3://bucket/team")["services"]
    assert services["worker"]["scale"] == 3
    assert f"--pool {TEAM_POOL} " in " ".join(services["worker"]["command"])
    assert services["mlflow"]["environment"]["MLFLOW_ARTIFACTS_DESTINATION"] == "s3://bucket/team"
    holders = [name for name, s in services.items() if "AWS_ACCESS_KEY_ID" in json.dumps(s)]
    assert holders == ["mlflow"]
