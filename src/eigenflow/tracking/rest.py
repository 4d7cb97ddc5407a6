"""An MLflow server's REST API, for questions that cannot wait seconds for `import mlflow`."""

import os
from typing import Any

from eigenflow.runtime.endpoints import Endpoint
from eigenflow.runtime.secret import secret_for

API = "/api/2.0/mlflow"


def endpoint(uri: str) -> Endpoint:
    """With the credentials and TLS settings that MLflow's own client would use."""
    setting = os.environ.get
    insecure = setting("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1")
    options: dict[str, Any] = {
        "verify": setting("MLFLOW_TRACKING_SERVER_CERT_PATH") or not insecure,
        "cert": setting("MLFLOW_TRACKING_CLIENT_CERT_PATH"),
    }
    user, password = setting("MLFLOW_TRACKING_USERNAME"), setting("MLFLOW_TRACKING_PASSWORD")
    if secret := secret_for(uri):
        options["auth"] = ("", secret)
    elif user and password:
        options["auth"] = (user.encode(), password.encode())
    elif token := setting("MLFLOW_TRACKING_TOKEN"):
        options["headers"] = {"Authorization": f"Bearer {token}"}
    return Endpoint(
        uri, "MLFLOW_TRACKING_URI", "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD", options
    )


def probe(server: Endpoint) -> None:
    """Unlike `/health`, this needs the right host name, the credentials and the database."""
    server.json("POST", f"{API}/experiments/search", json={"max_results": 1})


def version(server: Endpoint) -> str:
    return server.ask("GET", "/version").text.strip()
