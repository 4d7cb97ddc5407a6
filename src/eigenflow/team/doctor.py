"""Check the MLflow and the Prefect that `eigenflow run` would use, local or a team's."""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal
from urllib.parse import urlsplit

from eigenflow.errors import EigenflowError
from eigenflow.runtime.addresses import TEAM_POOL
from eigenflow.runtime.endpoints import Endpoint, RefusedError
from eigenflow.runtime.home import folder
from eigenflow.runtime.redaction import redact
from eigenflow.servers.shared import shared
from eigenflow.team import prefect_rest
from eigenflow.tracking import rest

Status = Literal["ok", "warning", "failed", "skipped"]
Outcome = tuple[Status, str]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str


def examine() -> Iterator[Check]:
    yield from _in_turn(_home(), "home")
    yield from _in_turn(_mlflow(), "mlflow", "address", "credentials", "version", "artifacts")
    aspects = ("address", "credentials", "version", "worker", "schedules")
    yield from _in_turn(_prefect(), "prefect", *aspects)


def compare_versions(library: str, ours: str, theirs: str) -> Outcome:
    """Both libraries serve older clients of the same major version, and promise no more."""
    client, server = (
        [int(part) for part in text.split(".")[:2] if part.isdecimal()] for text in (ours, theirs)
    )
    both = f"{ours} here, {theirs[:20]} on the server"
    if client[:1] != server[:1]:
        return "failed", f"{both}. Install the same major version of {library} on both."
    if client > server:
        return "warning", f"{both}. Upgrade the server, or install {library}=={theirs[:20]} here."
    return "ok", both


def _in_turn(outcomes: Iterator[Outcome], subject: str, *aspects: str) -> Iterator[Check]:
    """Name each outcome. A check that raises has failed, and those after it are skipped."""
    names = [f"{subject} {aspect}" for aspect in aspects] or [subject]
    try:
        for status, detail in outcomes:
            yield Check(names.pop(0), status, redact(detail))
    except (EigenflowError, OSError) as error:
        failed, *others = names
        yield Check(failed, "failed", redact(str(error)))
        yield from (Check(name, "skipped", f"Needs the {failed}.") for name in others)


def _home() -> Iterator[Outcome]:
    try:
        tempfile.TemporaryFile(dir=folder()).close()
    except OSError as error:
        raise EigenflowError(f"{error}. Set EIGENFLOW_HOME to a writable folder.") from None
    yield "ok", str(folder())


def _mlflow() -> Iterator[Outcome]:
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if remote := uri.startswith(("http://", "https://")):
        server = rest.endpoint(uri)
        yield from _access(server, rest.probe)
        yield compare_versions("mlflow", version("mlflow"), rest.version(server))
    elif uri and "://" not in uri:
        raise EigenflowError(
            "MLFLOW_TRACKING_URI has no scheme. A server's starts with http:// or https://."
        )

    from eigenflow.tracking.artifacts import round_trip
    from eigenflow.tracking.store import connect

    with connect(sweep=False) as store:
        if not remote:
            store.experiment_ids()
            yield from _without_server(store.address, "mlflow")
        place = round_trip(store)
    if remote and urlsplit(place).scheme in ("", "file"):
        yield (
            "warning",
            f"The server has each client write to its own disk, at {place}, where teammates "
            "cannot read. Start it with --serve-artifacts.",
        )
    else:
        yield "ok", f"Written to {place} and read back"


def _prefect() -> Iterator[Outcome]:
    from prefect.settings import get_current_settings

    api = get_current_settings().api
    if not api.url:
        with shared("prefect") as local:
            local.wait()
            prefect_rest.probe(prefect_rest.endpoint(f"{local.url}/api", None))
            yield from _without_server(f"{local.url}, started when needed", "prefect")
            yield "skipped", "Only a team's server needs one."
            yield _schedules()
        return
    server = prefect_rest.endpoint(
        api.url,
        api.auth_string.get_secret_value() if api.auth_string else None,
        verify=not api.tls_insecure_skip_verify and (api.ssl_cert_file or True),
        headers={"Authorization": f"Bearer {api.key.get_secret_value()}"} if api.key else None,
    )
    yield from _access(server, prefect_rest.probe)
    yield compare_versions("prefect", version("prefect"), prefect_rest.version(server))
    yield _worker(server)
    yield _schedules()


def _access(server: Endpoint, probe: Callable[[Endpoint], None]) -> Iterator[Outcome]:
    """The address and the credentials, from one request: a refusal proves the address right."""
    try:
        probe(server)
    except RefusedError:
        yield "ok", server.address
        raise
    yield "ok", server.address
    yield "ok", "Accepted"


def _without_server(address: str, library: str) -> list[Outcome]:
    return [("ok", address), ("skipped", "None are needed."), ("ok", version(library))]


def _worker(server: Endpoint) -> Outcome:
    pool = prefect_rest.pool(server, TEAM_POOL)
    start = "Start the stack's: `docker compose up -d worker`."
    if pool is None:
        return "warning", f"There is no work pool {TEAM_POOL!r}, which only schedules need. {start}"
    if pool["is_paused"]:
        return "failed", f"The pool is paused. Resume it: `prefect work-pool resume {TEAM_POOL}`."
    if count := prefect_rest.live_workers(server, TEAM_POOL):
        return "ok", f"{count} online in the pool {TEAM_POOL!r}"
    return "failed", f"No worker of the pool {TEAM_POOL!r} is online, so no schedule runs. {start}"


def _schedules() -> Outcome:
    import httpx

    from eigenflow.schedules import deployments
    from eigenflow.servers.session import session
    from eigenflow.servers.worker import is_working

    try:
        with session() as local:
            found = [entry for entry in deployments.schedules() if not entry.paused]
    except httpx.HTTPError as error:
        raise EigenflowError(f"Cannot list them ({error}). See the server's log.") from None
    problems = [f"{entry.name}: {entry.problem}" for entry in found if entry.problem]
    warnings = [warning for entry in found for warning in entry.warnings]
    if found and local and not problems and not is_working():
        warnings.append("Nothing runs them at the moment. Start `eigenflow schedules serve`.")
    if problems or warnings:
        return "failed" if problems else "warning", " ".join(problems + warnings)
    return "ok", f"{len(found)} active"
