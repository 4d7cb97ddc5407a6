"""What a new member is sent."""

import shlex
from pathlib import Path

from eigenflow.team.settings import AUTHORITY_FILE, Settings

# These two, and not SSL_CERT_FILE, which would end the trust in every other host.
_TRUST = ("MLFLOW_TRACKING_SERVER_CERT_PATH", "PREFECT_API_SSL_CERT_FILE")


def as_script(settings: Settings, name: str, password: str) -> str:
    """Shell lines that need nothing else: they also save the authority's certificate."""
    variables = settings.member_variables(name, password)
    lines = [f"export {key}={shlex.quote(value)}" for key, value in variables.items()]
    if settings.authority:
        folder = "$HOME/.config/eigenflow"
        path = f'"{folder}/{settings.host}.pem"'
        lines += [f"export {key}={path}" for key in _TRUST]
        lines += [f'mkdir -p "{folder}"', f"cat > {path} <<'END'"]
        lines += [settings.authority.decode().strip(), "END"]
    return "\n".join(lines)


def as_variables(settings: Settings, name: str, password: str, folder: Path) -> dict[str, str]:
    """They name the authority's certificate where it lies in the team's `folder`."""
    trust = dict.fromkeys(_TRUST if settings.authority else (), str(folder / AUTHORITY_FILE))
    return settings.member_variables(name, password) | trust
