"""The real Caddy before a stand-in for the servers, with each kind of certificate."""

import os
import ssl
import subprocess
import sys
from contextlib import contextmanager

import pytest
import requests
from team.stack import caddy_folder, eventually, free_ports
from typer.testing import CliRunner
from web import serving

from eigenflow.cli.app import app
from eigenflow.errors import InputError
from eigenflow.team.handover import as_variables
from eigenflow.team.health import check
from eigenflow.team.settings import read_settings


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A team's, with a company's authority, a certificate from it and a self-signed one."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docker-compose.yml").touch()
    host = "-addext subjectAltName=DNS:localhost"
    for name, options in {
        "company": "-addext keyUsage=keyCertSign",
        "issued": f"{host} -addext basicConstraints=CA:FALSE -CA company.pem -CAkey company.key",
        "self": host,
    }.items():
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        command = f"{new} -subj /CN={name} -out {name}.pem -keyout {name}.key {options}"
        subprocess.run(command.split(), check=True, capture_output=True)
    return tmp_path


def init(options):
    return CliRunner().invoke(app, f"team init {options}", catch_exceptions=False).stdout


@contextmanager
def proxy(folder, **changed):
    (port,) = free_ports("proxy").values()
    own = {"PATH": str(caddy_folder()), "HOME": str(folder), "EIGENFLOW_HOME": str(folder / "home")}
    log = folder / "log"
    with serving(lambda _: (200, b"inside")) as upstream, log.open("w") as output:
        command = [sys.executable, "-m", "eigenflow.team.proxy", "127.0.0.1", str(port), upstream]
        variables = os.environ | own | read_settings(folder).values | changed
        with subprocess.Popen(command, env=variables, stderr=output) as process:
            try:
                ready = "obtained" if variables["TEAM_TLS"] == "authority" else "serving initial"
                eventually(lambda: process.poll() or ready in log.read_text(), "Caddy")
                assert process.poll() is None, log.read_text()
                yield port
            finally:
                process.terminate()


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--certificate self.pem --key self.key",
        "--certificate issued.pem --key issued.key --authority company.pem",
    ],
)
def test_a_member_is_handed_what_makes_the_proxy_trusted(folder, options, monkeypatch):
    assert "team-authority.pem" in init(f"--host localhost {options}")
    assert "team-authority.pem" not in init("")
    settings = read_settings(folder)
    trusted = as_variables(settings, "analyst", "pw", folder)["PREFECT_API_SSL_CERT_FILE"]
    with proxy(folder) as port:
        answer = requests.get(f"http://localhost:{port}/old-link", verify=trusted)
        assert (answer.url, answer.text) == (f"https://localhost:{port}/old-link", "inside")
        with pytest.raises(requests.exceptions.SSLError):
            requests.get(answer.url)
        for name, value in settings.values.items():
            monkeypatch.setenv(name, value)
        check(f"https://127.0.0.1:{port}/health")
        monkeypatch.delenv("TEAM_TLS_AUTHORITY")
        with pytest.raises(ssl.SSLError):
            check(f"https://127.0.0.1:{port}/health")


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
@pytest.mark.parametrize("team", ["team.example.org", "192.0.2.7"])
def test_the_stacks_authority_cannot_vouch_for_another_host(folder, team, host):
    init(f"--host {team}")
    with proxy(folder, TEAM_HOST=host) as port, pytest.raises(OSError, match="subtree violation"):
        requests.get(f"https://{host}:{port}", verify="team-authority.pem")


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("--certificate self.pem", "needs both"),
        ("--certificate self.key --key self.key", "Cannot read self.key as certificates"),
        ("--certificate self.pem --key absent", "Cannot read absent as a key"),
        ("--certificate self.pem --key issued.key", "key values mismatch"),
        ("--certificate issued.pem --key issued.key", "unable to get local issuer"),
        ("--certificate self.pem --key self.key --host other", "not valid for 'other'"),
        ("--certificate self.pem --key self.key --plain-http", "one or the other"),
        ("--plain-http --host ''", "Add --host"),
    ],
)
def test_a_certificate_that_would_not_work_is_refused(folder, options, told):
    with pytest.raises(InputError, match=told):
        init(f"--host localhost {options}")
    assert not (folder / ".env").exists()
