"""The home's secret, which its local servers demand."""

import secrets
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from eigenflow.runtime.addresses import is_own
from eigenflow.runtime.home import folder, replacing


def secret_file() -> Path:
    return folder() / "secret"


def home_secret() -> str:
    path = secret_file()
    with FileLock(folder("servers") / "secret.lock"):
        return (path.exists() and path.read_text().strip()) or write_secret(path)


def secret_for(url: str | None) -> str | None:
    """The secret, if `url` is a server of this home. No other may be sent it."""
    return home_secret() if url and is_own(url) else None


def proof_of_reading(path: Path) -> str | None:
    """A digest, by which another process shows that it can read a secret without being sent it."""
    with suppress(OSError):
        return sha256(path.read_bytes()).hexdigest()
    return None


def new_secret() -> str:
    """Hexadecimal, so that no shell, URL or `.env` parser needs it quoted."""
    return secrets.token_hex(20)


def write_secret(path: Path) -> str:
    """Put a new one in a file that only its owner can read."""
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(secret := new_secret())
    return secret
