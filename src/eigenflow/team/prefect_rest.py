"""A Prefect server's REST API, without the client's slow import and patient retries."""

from typing import Any

from eigenflow.runtime.endpoints import Endpoint
from eigenflow.runtime.secret import secret_for


def endpoint(url: str, auth_string: str | None, **options: Any) -> Endpoint:
    if auth_string := secret_for(url) or auth_string:
        options["auth"] = tuple(auth_string.encode().partition(b":")[::2])
    return Endpoint(url, "PREFECT_API_URL, which ends in /api", "PREFECT_API_AUTH_STRING", options)


def probe(server: Endpoint) -> None:
    """Unlike `/health`, this needs the credentials and the database."""
    server.json("POST", "/flows/filter", json={"limit": 1})


def version(server: Endpoint) -> str:
    return str(server.json("GET", "/admin/version"))


def pool(server: Endpoint, name: str) -> dict[str, Any] | None:
    answer = server.ask("GET", f"/work_pools/{name}", allow=(404,))
    return answer.json() if answer.ok else None


def live_workers(server: Endpoint, name: str) -> int:
    online = {"workers": {"status": {"any_": ["ONLINE"]}}}
    return len(server.json("POST", f"/work_pools/{name}/workers/filter", json=online))
