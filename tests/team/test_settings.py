import os

import pytest

from eigenflow.errors import InputError
from eigenflow.team.settings import SECRETS, initialise, read_settings


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docker-compose.yml").touch()
    return tmp_path


def test_secrets_are_distinct_and_for_the_owner_alone(folder):
    assert initialise(folder) == list(SECRETS)
    values = read_settings(folder).values
    assert len({value for value in values.values() if len(value) >= 32}) == len(SECRETS)
    assert (folder / ".env").stat().st_mode & 0o777 == 0o600
    assert all(name.startswith("TEAM_") for name in values)
    assert not any(value in repr(read_settings(folder)) for value in values.values())


def test_a_second_init_keeps_every_secret(folder):
    initialise(folder, "old.example.org")
    before = read_settings(folder).values
    assert initialise(folder) == []
    assert read_settings(folder).values == before
    initialise(folder, "Team.Example.org")
    after = read_settings(folder).values
    assert after["TEAM_HOST"] == "team.example.org"
    changed = {name.rpartition("_")[2] for name in after if after[name] != before[name]}
    assert changed == {"HOST", "CERTIFICATE", "KEY", "AUTHORITY"}  # An authority is for one host.


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_an_edited_file_keeps_its_lines_and_gains_what_is_missing(folder, start):
    lines = "TEAM_ADMIN_PASSWORD='my own one'\r\n# mine\r\nTEAM_SESSION_KEY=\r\nOTHER=1"
    (folder / ".env").write_bytes((start + lines).encode())
    assert set(SECRETS) - set(initialise(folder)) == {"TEAM_ADMIN_PASSWORD"}
    settings = read_settings(folder)
    assert (settings.admin, settings.values["OTHER"]) == (("admin", "my own one"), "1")
    assert "# mine" in (folder / ".env").read_text()
    assert (folder / ".env").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("host", ["http://team.example.org", "team:5000", "a b", "*", "a\nX=1"])
def test_a_host_is_a_bare_name(folder, host):
    with pytest.raises(InputError, match="--host takes a name or an IPv4 address"):
        initialise(folder, host)
    assert not (folder / ".env").exists()


def test_the_wrong_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no docker-compose\.yml in"):
        initialise(tmp_path)
    with pytest.raises(InputError, match="after `eigenflow team init`"):
        read_settings(tmp_path)


@pytest.mark.parametrize(
    ("bind", "url"), [("", "http://127.0.0.1:5000"), ("192.0.2.7", "http://team.example.org:5000")]
)
def test_the_admin_stays_on_loopback_where_mlflow_listens_there(folder, bind, url):
    (folder / ".env").write_text(f"TEAM_BIND={bind}\n")
    initialise(folder, "team.example.org", tls=False)
    assert read_settings(folder).own_mlflow_url == url
    initialise(folder, tls=True)
    assert read_settings(folder).own_mlflow_url == "http://127.0.0.1:5443"


@pytest.mark.parametrize(
    ("lines", "tls"),
    [
        ("", True),
        ("TEAM_BIND=127.0.0.1", True),
        ("TEAM_BIND=127.0.0.1\nTEAM_MLFLOW_URL=https://team.example.org", False),
    ],
)
def test_an_earlier_team_gets_tls_unless_it_has_a_proxy_of_its_own(folder, lines, tls):
    (folder / ".env").write_text(f"TEAM_HOST=team.example.org\n{lines}\n")
    initialise(folder)
    settings = read_settings(folder)
    assert (bool(settings.tls), settings.in_clear) == (tls, False)


def test_an_address_that_the_proxy_does_not_serve_is_refused(folder):
    (folder / ".env").write_text(lines := "TEAM_MLFLOW_URL=http://team.example.org:5000\n")
    with pytest.raises(InputError, match=r"TEAM_MLFLOW_URL in \.env is http:"):
        initialise(folder, "team.example.org")
    assert (folder / ".env").read_text() == lines


def test_workers_can_enter_the_tables_folder_whatever_the_umask(folder):
    before = os.umask(0o077)
    try:
        initialise(folder)
    finally:
        os.umask(before)
    assert (folder / "tables").stat().st_mode & 0o777 == 0o755
