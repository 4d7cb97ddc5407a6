"""docker-compose.yml's services as local processes.

Each runs its own command, environment and health check, as `docker-compose config` resolves them.
Only what a container engine would supply is replaced: service names by loopback, ports by free
ones, and mounts and configs by folders and files.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATIENCE = 420
"""Seconds. Long, because other tests load the machine."""
HOST = "127.0.0.2"
"""The team's. Unlike 127.0.0.1, neither MLflow nor Eigenflow makes an exception for it."""
DATABASES = ("mlflow", "mlflow_users", "prefect")


def require(program, *folders):
    found = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"install {program} for this test")
    return found


def caddy_folder():
    return Path(require("caddy", ROOT / "build/tools/bin")).parent


def copy_compose_files(folder):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    shutil.copytree(ROOT / "deploy", folder / "deploy")


def compose_config(folder, **settings):
    """The finished process of `docker-compose config`, with the Dask profile."""
    program = require("docker-compose", ROOT / "build/tools/bin")
    command = [program, "--profile", "dask", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)


def sourced(script, home):
    """The variables that a member has after running `add-member`'s lines in their shell."""
    home.mkdir(parents=True, exist_ok=True)
    shell = {"HOME": str(home), "PATH": os.defpath}
    lines = subprocess.check_output(["sh"], input=f"{script}\nenv", env=shell, text=True)
    return dict(re.findall(r"^((?:MLFLOW|PREFECT|EIGENFLOW)_\w+)=(.*)", lines, re.M))


def eventually(attempt, what):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := attempt()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(1)
    return outcome


def free_ports(*wanted):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in wanted]
        return {port: free.getsockname()[1] for port, free in zip(wanted, sockets, strict=True)}


class Stack:
    """`folder` must be one that PostgreSQL's own user can enter."""

    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self.ports = free_ports(5432, 5000, 4200, 8500, 8420, 8080, 8786, 8787, 8788, 3128)
        newest_first = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        postgres = Path(require("initdb", *newest_first)).resolve().parent
        programs = [Path(sys.executable).parent, postgres, caddy_folder(), os.defpath]
        self.machine = {
            "PATH": os.pathsep.join(map(str, programs)),
            # A proxy that nothing answers at, and that nothing may need.
            **dict.fromkeys(("http_proxy", "HTTPS_PROXY"), f"http://127.0.0.1:{self.ports[3128]}"),
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        }
        copy_compose_files(folder)
        (folder / "logs").mkdir()
        (folder / ".env").write_text(
            f"TEAM_MLFLOW_PORT={self.ports[8500]}\nTEAM_PREFECT_PORT={self.ports[8420]}\n"
            f"TEAM_ADMIN_PORT={self.ports[5000]}\nTEAM_BIND={HOST}\n"
        )
        self.eigenflow("team", "init", "--host", HOST, cwd=folder)
        with (folder / ".env").open("a") as file:  # As people write it.
            file.write(f"TEAM_MLFLOW_URL=https://{HOST}:{self.ports[8500]}/\n")
        config = json.loads(compose_config(folder).stdout)
        self.services = config["services"]
        for name, inline in config["configs"].items():
            (folder / f"{name}.config").write_text(inline["content"])
        image = re.search(r"^ENV (.*?)\n\n", (ROOT / "Dockerfile").read_text(), re.M | re.S)
        self.image_environment = dict(re.findall(r"(\w+)=(\S+)", image[1]))

    def eigenflow(self, *arguments, variables=None, home="admin", cwd=None, code=0):
        """Run the command as someone with a machine of their own, and return its stdout."""
        own = self.folder / "people" / home
        own.mkdir(parents=True, exist_ok=True)
        done = subprocess.run(
            ["eigenflow", *map(str, arguments)],
            env=self.machine | {"HOME": str(own)} | (variables or {}),
            cwd=cwd or own,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        if arguments[0] != "team":  # That one prints passwords, by design.
            with (self.folder / "logs" / "commands").open("a") as log:
                log.write(done.stdout + done.stderr)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def up(self, *names):
        """Start these together, each after what it depends on, and wait until all are ready."""
        names = [name for name in names if name not in self.processes]
        if needs := {need for name in names for need in self.services[name].get("depends_on", {})}:
            self.up(*needs)
        for name in names:
            if name not in self.processes:
                self._start(name)
        for name in names:
            eventually(lambda name=name: self._is_ready(name), f"{name}; see {self.folder}/logs")

    def stop(self, *names):
        for name in names or reversed(list(self.processes)):
            process = self.processes.pop(name)
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # Its own group, as a container would end.
            process.wait()

    def health(self, name, **changed):
        kind, script = self.services[name]["healthcheck"]["test"]
        assert kind == "CMD-SHELL"
        command = ["sh", "-c", self._local(name, script.replace("$$", "$"))]
        return subprocess.run(
            command, capture_output=True, text=True, **self._context(name, changed)
        )

    def in_postgres(self, *command, given=None):
        """As `docker compose exec -T postgres COMMAND`."""
        done = subprocess.run(
            command, input=given, capture_output=True, **self._context("postgres")
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def volume(self, name):
        return self.folder / "volumes" / name

    def _start(self, name):
        command = [self._local(name, word) for word in self.services[name]["command"]]
        with (self.folder / "logs" / name).open("a") as log:
            new_database = name == "postgres" and self._create_cluster()
            self.processes[name] = subprocess.Popen(
                command, stdout=log, stderr=log, start_new_session=True, **self._context(name)
            )
        if new_database:
            context = self._context(name)
            eventually(lambda: not subprocess.call(["pg_isready", "-q"], **context), "PostgreSQL")
            script = self._local(name, self.services[name]["configs"][0]["target"])
            self.in_postgres("psql", "-v", "ON_ERROR_STOP=1", given=Path(script).read_bytes())

    def _create_cluster(self):
        """What the PostgreSQL image's entry point does with an empty volume."""
        data = self.volume("databases")
        if data.exists():
            return False
        data.mkdir(parents=True)
        if os.geteuid() == 0:
            shutil.chown(data, "postgres")
        self.in_postgres("initdb", "-U", "postgres", "--auth-host=scram-sha-256", "--no-sync")
        with (data / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nunix_socket_directories = '{data}'\n")
            settings.write("fsync = off\n")
        return True

    def _is_ready(self, name):
        code = self.processes[name].poll()
        if "healthcheck" not in self.services[name] and not code:
            return code == 0
        assert code is None, (self.folder / "logs" / name).read_text()[-3000:]
        return self.health(name).returncode == 0

    def _context(self, name, changed=None):
        """The arguments with which `subprocess` runs something inside this service."""
        own = self.folder / "containers" / name
        own.mkdir(parents=True, exist_ok=True)
        given = self.image_environment | self.services[name].get("environment", {})
        environment = self.machine | {"HOME": str(own)}
        environment |= {key: self._local(name, value) for key, value in given.items()}
        context = {"env": environment | (changed or {}), "cwd": own}
        if name == "postgres":
            data = str(self.volume("databases"))
            context["env"] |= {"PGDATA": data, "PGHOST": data, "PGPORT": str(self.ports[5432])}
            context["env"]["PGUSER"] = "postgres"
            context["user"] = "postgres" if os.geteuid() == 0 else None  # It refuses to be root.
        return context

    def _local(self, name, text):
        places = {"/var/lib/eigenflow": self.folder / "containers" / name / "state"}
        for mount in self.services[name].get("volumes", []):
            source = mount["source"]
            places[mount["target"]] = source if mount["type"] == "bind" else self.volume(source)
        for config in self.services[name].get("configs", []):
            places[config["target"]] = self.folder / f"{config['source']}.config"
        for target, place in places.items():
            if text.startswith(target):
                return f"{place}{text.removeprefix(target)}"
        if name == "proxy":
            text = re.sub(r"(?<=/)proxy(?=:)|^0\.0\.0\.0$", HOST, text)
        hosts = "|".join(self.services)
        text = re.sub(rf"(?<=[/@])({hosts})(?=:\d)|^0\.0\.0\.0$", "127.0.0.1", text)
        if text == "postgres" and name != "postgres":
            return "127.0.0.1"
        ports = "|".join(map(str, self.ports))
        return re.sub(rf"(?:^|(?<=:))({ports})\b", lambda p: str(self.ports[int(p[0])]), text)
