"""The `.env` beside docker-compose.yml.

Prefect reads a `.env` in the working folder too, so every name in ours starts with `TEAM_`.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from dotenv import dotenv_values, set_key

from eigenflow.errors import InputError
from eigenflow.runtime.addresses import HOST
from eigenflow.runtime.home import replacing
from eigenflow.runtime.secret import new_secret
from eigenflow.team.certificates import Tls, own_authority, require_accepted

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
_PORTS = {"MLFLOW": "5000", "PREFECT": "4200", "ADMIN": "5443"}
AUTHORITY_FILE = "team-authority.pem"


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
    def host(self) -> str | None:
        return self.values.get("TEAM_HOST")

    @property
    def tls(self) -> Tls | None:
        """What the proxy serves with once there is a host."""
        return Tls.from_variables(self.values) if "TEAM_TLS" in self.values else None

    @property
    def authority(self) -> bytes:
        """The certificate that members' clients must be given, if any."""
        return self.tls.authority if self.host and self.tls else b""

    @property
    def in_clear(self) -> bool:
        """Whether other machines reach the servers without TLS."""
        return bool(self.host and not self.tls and self.values.get("TEAM_BIND") != HOST)

    @property
    def own_mlflow_url(self) -> str:
        """From the stack's own machine: on loopback, unless MLflow is bound to one address."""
        if self.host and self.tls:
            return f"http://{HOST}:{self._port('ADMIN')}"
        if self.in_clear and self.values.get("TEAM_BIND", "0.0.0.0") != "0.0.0.0":
            return self.mlflow_url
        return f"http://{HOST}:{self._port('MLFLOW')}"

    @property
    def admin(self) -> tuple[str, str]:
        return ADMIN, self.values["TEAM_ADMIN_PASSWORD"]

    def member_variables(self, name: str, password: str) -> dict[str, str]:
        """What points a member's `eigenflow` at the team, but for the `authority`."""
        direct = {"EIGENFLOW_NO_PROXY": self.host} if self.host else {}
        return {
            "MLFLOW_TRACKING_URI": self.mlflow_url,
            "MLFLOW_TRACKING_USERNAME": name,
            "MLFLOW_TRACKING_PASSWORD": password,
            "PREFECT_API_URL": f"{self.prefect_url}/api",
            "PREFECT_API_AUTH_STRING": f"team:{self.values['TEAM_PREFECT_PASSWORD']}",
        } | direct

    def _port(self, server: str) -> str:
        return self.values.get(f"TEAM_{server}_PORT", _PORTS[server])

    def _public_url(self, server: str) -> str:
        scheme = "https" if self.host and self.tls else "http"
        default = f"{scheme}://{self.host or 'localhost'}:{self._port(server)}"
        return tidy_url(self.values.get(f"TEAM_{server}_URL", default))


def tidy_url(url: str) -> str:
    """As a browser writes it. The servers compare origins letter by letter.

    >>> tidy_url("HTTPS://Team.example.org:443/")
    'https://team.example.org'
    """
    return origin_of(url) + urlsplit(url).path.rstrip("/")


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    implied = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(implied)}"


def read_settings(folder: Path) -> Settings:
    values = _values(folder / ".env")
    if missing := [name for name in SECRETS if name not in values]:
        raise InputError(
            f"{folder / '.env'} has no {missing[0]}. Run this in the team's folder, beside "
            "docker-compose.yml, after `eigenflow team init`."
        )
    return Settings(values)


def initialise(
    folder: Path, host: str | None = None, tls: bool | None = None, given: Tls | None = None
) -> list[str]:
    """Add the missing secrets to `.env`, and return their names. Other lines stay as they are.

    `tls` and the `given` certificate replace the choice that `.env` holds.
    """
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
    changes |= _transport(_changed(present, changes), tls, given)
    settings = _changed(present, changes)
    changes |= _addresses(settings)
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(path.read_bytes() if path.exists() else b"")
        for name, value in changes.items():
            set_key(draft, name, value, quote_mode="never")
    if settings.authority:
        (folder / AUTHORITY_FILE).write_bytes(settings.authority)
    # Left to Docker, it would belong to root. The workers' user reads it, whatever the umask.
    if "TEAM_TABLES" not in present and not (tables := folder / "tables").exists():
        tables.mkdir()
        tables.chmod(0o755)
    return missing


def _transport(settings: Settings, tls: bool | None, given: Tls | None) -> dict[str, str]:
    """The variables that choose between TLS and plain HTTP."""
    if given and tls is False:
        raise InputError("--plain-http needs no certificate. Give one or the other.")
    if not settings.host:
        if given or tls is not None:
            raise InputError("Only this machine reaches the servers so far. Add --host NAME.")
        return {}
    present = settings.tls
    if tls is None and not given:
        given = present if present and not present.issues else None
        behind_own_proxy = not settings.in_clear and settings.mlflow_url.startswith("https://")
        tls = bool(present) or not ("TEAM_PLAIN_HTTP" in settings.values or behind_own_proxy)
    if tls is False:
        return {"TEAM_TLS": "", "TEAM_PLAIN_HTTP": "yes"}
    if given:
        require_accepted(given, settings.host)
    return (given or own_authority(settings.host, present)).variables() | {"TEAM_PLAIN_HTTP": ""}


def _addresses(settings: Settings) -> dict[str, str]:
    """The public addresses that `.env` spells out, tidied."""
    names = [name for name in ("TEAM_MLFLOW_URL", "TEAM_PREFECT_URL") if name in settings.values]
    tidied: dict[str, str] = {name: tidy_url(settings.values[name]) for name in names}
    for name, url in tidied.items():
        served = (urlsplit(url).scheme, urlsplit(url).hostname)
        if settings.host and settings.tls and served != ("https", settings.host):
            raise InputError(
                f"{name} in .env is {url}, but the proxy serves https://{settings.host}. Mend or "
                "delete that line."
            )
    return tidied


def _changed(values: dict[str, str], changes: dict[str, str]) -> Settings:
    return Settings({name: value for name, value in (values | changes).items() if value})


def _values(path: Path) -> dict[str, str]:
    """As for Compose's defaults, an empty value counts as none."""
    values = dotenv_values(path, encoding="utf-8-sig")
    return {name: value for name, value in values.items() if value}
