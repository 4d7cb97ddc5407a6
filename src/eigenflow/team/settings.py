"""The `.env` beside docker-compose.yml.

Prefect reads a `.env` in the working folder too, so every name in ours starts with `TEAM_`.
"""

import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from dotenv import dotenv_values, set_key

from eigenflow.errors import InputError
from eigenflow.runtime.home import replacing

SECRETS = (
    "TEAM_POSTGRES_PASSWORD",
    "TEAM_MLFLOW_DB_PASSWORD",
    "TEAM_PREFECT_DB_PASSWORD",
    "TEAM_SESSION_KEY",
    "TEAM_ADMIN_PASSWORD",
    "TEAM_WORKER_PASSWORD",
    "TEAM_PREFECT_PASSWORD",
)
ADMIN, WORKER = "admin", "worker"
_PORTS = {"MLFLOW": "5000", "PREFECT": "4200"}


@dataclass(frozen=True)
class Settings:
    """The defaults here are those of docker-compose.yml."""

    values: dict[str, str] = field(repr=False)

    @property
    def mlflow_url(self) -> str:
        return self._public_url("MLFLOW")

    @property
    def prefect_url(self) -> str:
        return self._public_url("PREFECT")

    @property
    def own_mlflow_url(self) -> str:
        """From the stack's own machine: on loopback, unless MLflow is bound to one address."""
        bound = "TEAM_HOST" in self.values and self.values.get("TEAM_BIND", "0.0.0.0") not in (
            "0.0.0.0",
            "127.0.0.1",
        )
        return self.mlflow_url if bound else f"http://127.0.0.1:{self._port('MLFLOW')}"

    @property
    def admin(self) -> tuple[str, str]:
        return ADMIN, self.values["TEAM_ADMIN_PASSWORD"]

    def member_variables(self, name: str, password: str) -> dict[str, str]:
        """What points a member's `eigenflow` at the team."""
        return {
            "MLFLOW_TRACKING_URI": self.mlflow_url,
            "MLFLOW_TRACKING_USERNAME": name,
            "MLFLOW_TRACKING_PASSWORD": password,
            "PREFECT_API_URL": f"{self.prefect_url}/api",
            "PREFECT_API_AUTH_STRING": f"team:{self.values['TEAM_PREFECT_PASSWORD']}",
        }

    def _port(self, server: str) -> str:
        return self.values.get(f"TEAM_{server}_PORT", _PORTS[server])

    def _public_url(self, server: str) -> str:
        default = f"http://{self.values.get('TEAM_HOST', 'localhost')}:{self._port(server)}"
        return self.values.get(f"TEAM_{server}_URL", default).rstrip("/")


def new_secret() -> str:
    """Hexadecimal, so that no shell, URL or `.env` parser needs it quoted."""
    return secrets.token_hex(20)


def read_settings(folder: Path) -> Settings:
    values = _values(folder / ".env")
    if missing := [name for name in SECRETS if name not in values]:
        raise InputError(
            f"{folder / '.env'} has no {missing[0]}. Run this in the team's folder, beside "
            "docker-compose.yml, after `eigenflow team init`."
        )
    return Settings(values)


def initialise(folder: Path, host: str | None = None) -> list[str]:
    """Add the missing secrets to `.env`, and return their names. Other lines stay as they are."""
    if not (folder / "docker-compose.yml").exists():
        raise InputError(
            f"There is no docker-compose.yml in {folder}. Run this in a checkout of Eigenflow."
        )
    if host and not re.fullmatch(r"[a-z0-9]([a-z0-9._-]*[a-z0-9])?", host := host.lower()):
        raise InputError(
            f"--host takes a name or an IPv4 address, such as team.example.org, not {host!r}. "
            "Ports and TLS have their own settings: see docs/team.md."
        )
    path = (folder / ".env").resolve()
    present = _values(path)
    missing = [name for name in SECRETS if name not in present]
    changes = {name: new_secret() for name in missing}
    if host is not None:
        changes["TEAM_HOST"] = host
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(path.read_bytes() if path.exists() else b"")
        for name, value in changes.items():
            set_key(draft, name, value, quote_mode="never")
    if "TEAM_TABLES" not in present:
        (folder / "tables").mkdir(exist_ok=True)  # Left to Docker, it would belong to root.
    return missing


def _values(path: Path) -> dict[str, str]:
    """As for Compose's defaults, an empty value counts as none."""
    values = dotenv_values(path, encoding="utf-8-sig")
    return {name: value for name, value in values.items() if value}
