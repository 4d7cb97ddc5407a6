"""Which store is in use, and what serves its pages. Nothing here waits for `import mlflow`."""

import os
import shlex
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from eigenflow.runtime.home import home
from eigenflow.runtime.redaction import redact

_SQLITE = "sqlite:///"


def local_uri() -> str:
    return sqlite_uri(home() / "mlflow.db")


def sqlite_uri(path: Path, start: str = _SQLITE) -> str:
    """SQLAlchemy decodes the path of a URI, and ends it at `?`.

    >>> sqlite_uri(Path("/a%20b?/c d.db"))
    'sqlite:////a%2520b%3F/c d.db'
    """
    return start + str(path).replace("%", "%25").replace("?", "%3F")


def tracking_uri() -> str:
    """The user's store if they have chosen or used one, or else the home's.

    `mlflow.set_tracking_uri` and `set_experiment` leave their choice in the environment.
    """
    uri = os.environ.get("MLFLOW_TRACKING_URI") or _default_in_use()
    return _absolute(uri) if uri else local_uri()


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def server_name(uri: str) -> str:
    """Of the local server for this store's pages. Each store has its own, on its own port."""
    digest = sha256(redact(uri).encode()).hexdigest()[:8]
    return "mlflow" if uri == local_uri() else f"mlflow-{digest}"


def serving_command(uri: str) -> str | None:
    """What must run for a link into this store to open, if anything."""
    if is_server(uri) or os.environ.get("EIGENFLOW_MLFLOW_UI_URL"):
        return None
    setting = "" if uri == local_uri() else f"MLFLOW_TRACKING_URI={shlex.quote(redact(uri))} "
    return f"{setting}eigenflow ui"


def _default_in_use() -> str | None:
    """MLflow's default store, in the working folder, once it has the user's experiment or run."""
    if "mlflow" not in sys.modules or not any(map(os.path.exists, ("mlflow.db", "mlruns"))):
        return None
    import mlflow

    with suppress(mlflow.MlflowException):  # The last run may lie in another store.
        if os.environ.get("MLFLOW_EXPERIMENT_ID") or mlflow.last_active_run():
            return mlflow.get_tracking_uri()
    return None


def _absolute(uri: str) -> str:
    """So that it names the same store in a server's or a worker's working folder."""
    if uri.startswith(_SQLITE) and not uri.startswith((f"{_SQLITE}:", f"{_SQLITE}file:")):
        path = Path(uri.removeprefix(_SQLITE))  # Escaped already, unlike the working folder.
        return f"{_SQLITE}{path}" if path.is_absolute() else f"{sqlite_uri(Path.cwd())}/{path}"
    if ":" in uri.removeprefix("file:") or uri.startswith(("file:/", "databricks")):
        return uri
    return Path(uri.removeprefix("file:")).absolute().as_uri()
