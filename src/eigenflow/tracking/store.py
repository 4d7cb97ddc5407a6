"""A connection to the user's MLflow, or else to the home's, with its failures in plain words."""

import getpass
import logging
import os
import sqlite3
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

import requests
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, Run
from mlflow.exceptions import MlflowException

from eigenflow.errors import EigenflowError, InputError, TransientError
from eigenflow.runtime.addresses import url_of
from eigenflow.runtime.claims import abandoned, claims_on
from eigenflow.runtime.redaction import redact
from eigenflow.tracking import local_store, tags
from eigenflow.tracking.views import saved_views

_SETTINGS = {
    # MLflow repeats a request whose answer was lost, which creates a second run or model, and it
    # waits four minutes for a server that is down. Our tasks retry instead, and look first.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_ANSWER_SECONDS = 3


@dataclass(frozen=True)
class Store:
    """`uri` may hold credentials: show `address` instead."""

    uri: str
    client: MlflowClient

    @property
    def address(self) -> str:
        return redact(self.uri)

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def claims(self) -> Path:
        """Claims on this store, each named after the flow run that is writing to it."""
        return claims_on("mlflow" if self.uri == local_store.local_uri() else self.address)

    @property
    def author(self) -> str:
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()

    def run_url(self, run: Run) -> str:
        return self.page_url(run.info.experiment_id, f"runs/{run.info.run_id}")

    def page_url(self, experiment_id: str, page: str, **query: str) -> str:
        """A page of an experiment in MLflow's UI, which would otherwise open in its GenAI mode."""
        served = self.address.replace("***@", "") if self.is_server else url_of("mlflow")
        base = (os.environ.get("EIGENFLOW_MLFLOW_UI_URL") or served).rstrip("/")
        search = urlencode(query | {"workflowType": "machine_learning"}, quote_via=quote)
        return f"{base}/#/experiments/{experiment_id}/{page}?{search}"

    def experiment_id(self, name: str | None) -> str:
        """The experiment of this name, created if need be."""
        name = name or "eigenflow"
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            # A server decides where artifacts go. A database would put them in ./mlruns.
            location = (
                None if self.is_server else f"{local_store.artifact_root()}/{uuid.uuid4().hex[:12]}"
            )
            kind = {"mlflow.experimentKind": "custom_model_development"} | saved_views()
            try:
                return self.client.create_experiment(name, location, kind)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
                experiment = self.client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage != "active":
            raise InputError(
                f"The experiment {name!r} was deleted, and MLflow keeps its name taken. Choose "
                "another with --experiment, or bring it back with `mlflow experiments restore`."
            )
        return str(experiment.experiment_id)

    def experiment_ids(self) -> list[str]:
        page = self.client.search_experiments()
        found = list(page)
        while page.token:
            found += (page := self.client.search_experiments(page_token=page.token))
        return [experiment.experiment_id for experiment in found]

    def runs(self, condition: str, experiment_ids: list[str] | None = None) -> Iterator[Run]:
        """All runs that meet a search condition, newest first. Put no user's text in it."""
        experiment_ids, token = experiment_ids or self.experiment_ids(), None
        while experiment_ids:
            page = self.client.search_runs(experiment_ids, condition, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def runs_of_flow(self, flow_run_id: str, experiment_ids: list[str] | None = None) -> list[Run]:
        return list(self.runs(f"tags.`{tags.FLOW_RUN}` = '{flow_run_id}'", experiment_ids))

    def models_of(self, run: Run) -> list[LoggedModel]:
        condition = f"source_run_id = '{run.info.run_id}'"
        return list(self.client.search_logged_models([run.info.experiment_id], condition))

    def close_abandoned(self) -> None:
        """Mark the half-written studies of dead processes as killed, and their models as failed."""
        for flow_run_id in abandoned(self.claims):
            runs = self.runs_of_flow(flow_run_id)
            parents = [run for run in runs if run.data.tags.get(tags.KIND) != "arm"]
            if any(run.info.status != "FINISHED" for run in parents):
                for run in sorted(runs, key=lambda run: run in parents):
                    for model in self.models_of(run):
                        # Not deleted: only an experiment's owner may do that on a team server.
                        self.client.finalize_logged_model(model.model_id, "FAILED")
                    self.client.set_terminated(run.info.run_id, "KILLED")


@contextmanager
def connect(sweep: bool = True) -> Iterator[Store]:
    """Open the store, and with `sweep` close its abandoned runs.

    MLflow's errors inside the block become ours; those that may pass become `TransientError`.
    """
    uri = os.environ.get("MLFLOW_TRACKING_URI") or local_store.local_uri()
    with _configured():
        try:
            if uri == local_store.local_uri():
                local_store.prepare()
            store = Store(uri, MlflowClient(uri, os.environ.get("MLFLOW_REGISTRY_URI") or uri))
            if store.is_server:
                _require_answer(uri)
            if sweep:
                store.close_abandoned()
            yield store
        except (MlflowException, requests.RequestException, sqlite3.Error) as error:
            raise _translated(error, redact(uri)) from None


def _require_answer(uri: str) -> None:
    """Fail in seconds if nothing answers; MLflow's own time limit must also fit large uploads."""
    with _environment({"MLFLOW_HTTP_REQUEST_TIMEOUT": str(_ANSWER_SECONDS)}):
        MlflowClient(uri).search_experiments(max_results=1)


def _translated(error: Exception, address: str) -> EigenflowError:
    detail = redact(str(error).splitlines()[0])[:300]
    status = error.get_http_status_code() if isinstance(error, MlflowException) else 500
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
    if "disk is full" in str(error) or "readonly database" in str(error):
        return EigenflowError(f"Cannot write to {address}: its disk is full or read-only.")
    if status in (401, 403):
        return EigenflowError(
            f"MLflow at {address} refused the request ({status}). Check "
            "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD; `eigenflow doctor` says more."
        )
    if status in (408, 429) or status >= 500:
        return TransientError(
            f"MLflow at {address} is unreachable or failing. Check MLFLOW_TRACKING_URI and the "
            f"server, then run again: finished work is kept. ({detail})"
        )
    return (InputError if status == 404 else EigenflowError)(f"MLflow at {address}: {detail}")


@contextmanager
def _configured() -> Iterator[None]:
    logger = logging.getLogger("mlflow")
    level = logger.level
    logger.setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="mlflow")
    try:
        with _environment(_SETTINGS):
            yield
    finally:
        logger.setLevel(level)


@contextmanager
def _environment(defaults: dict[str, str]) -> Iterator[None]:
    """MLflow takes these only from the environment, which a notebook shares with us."""
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
