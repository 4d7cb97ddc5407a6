"""A connection to the user's MLflow, or else to the home's, with its failures in plain words."""

import getpass
import logging
import os
import re
import shlex
import sqlite3
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import requests
from mlflow import MlflowClient, active_run
from mlflow.entities import Experiment, LoggedModel, Run
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from eigenflow.errors import EigenflowError, InputError, TransientError, suggest
from eigenflow.runtime.addresses import url_of
from eigenflow.runtime.claims import abandoned, claims_on
from eigenflow.runtime.disk import disk_fault
from eigenflow.runtime.guest import as_guest
from eigenflow.runtime.holding import Shared, environment
from eigenflow.runtime.redaction import redact
from eigenflow.tracking import artifact_roots, local_store, location, tags
from eigenflow.tracking.paging import paged
from eigenflow.tracking.views import is_outdated, missing_views

_SETTINGS = {
    # MLflow repeats a request whose answer was lost, which creates a second run or model, and it
    # waits four minutes for a server that is down. Our tasks retry instead, and look first.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_ANSWER_SECONDS = 3
_configuration, _probing = Shared(), Shared()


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
        return location.is_server(self.uri)

    @property
    def claims(self) -> Path:
        """Claims on this store, each named after the flow run that is writing to it."""
        return claims_on("mlflow" if self.uri == location.local_uri() else self.address)

    @property
    def author(self) -> str:
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()

    def run_url(self, run: Run) -> str:
        return self.page_url(run.info.experiment_id, f"runs/{run.info.run_id}")

    def page_url(self, experiment_id: str, page: str, **query: str) -> str:
        """A page of an experiment in MLflow's UI, which would otherwise open in its GenAI mode."""
        served = self.address.replace("***@", "")
        if not self.is_server:
            served = url_of(location.server_name(self.uri))
        base = (os.environ.get("EIGENFLOW_MLFLOW_UI_URL") or served).rstrip("/")
        search = urlencode(query | {"workflowType": "machine_learning"}, quote_via=quote)
        return f"{base}/#/experiments/{experiment_id}/{page}?{search}"

    def charts_url(self, runs: Sequence[Run]) -> str | None:
        """The page that overlays these runs' curves. MLflow has one only within an experiment."""
        if len({run.info.experiment_id for run in runs}) > 1:
            return None
        ids = ",".join(f"'{run.info.run_id}'" for run in runs)
        query = {"searchFilter": f"attributes.run_id IN ({ids})", "compareRunsMode": "CHART"}
        return self.page_url(runs[0].info.experiment_id, "runs", **query)

    def enclosing_run(self, experiment_id: str) -> str | None:
        """The id of the user's active run on this thread, if it lies in this experiment."""
        run = self._active_run()
        return run.info.run_id if run and run.info.experiment_id == experiment_id else None

    def experiment_name(self, given: str | None) -> str:
        """The given one, or that of the user's active run, or their active one, or ours."""
        if given:
            return given
        run = self._active_run()
        number = run.info.experiment_id if run else os.environ.get("MLFLOW_EXPERIMENT_ID")
        if not number:
            return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "eigenflow"
        try:
            return str(self.client.get_experiment(number).name)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
            raise InputError(
                f"{self.address} has no experiment with the id {number}, which "
                "MLFLOW_EXPERIMENT_ID or mlflow.set_experiment chose. Name one with --experiment."
            ) from None

    def experiment_id(self, name: str | None) -> str:
        """The experiment that `experiment_name` picks, created if need be, and fit to write to."""
        name = self.experiment_name(name)
        experiment = self.client.get_experiment_by_name(name) or self._create_experiment(name)
        self.require_active(experiment)
        artifact_roots.require_writable(name, experiment.artifact_location)
        self._add_views(experiment)
        return str(experiment.experiment_id)

    def update_views(self) -> None:
        """Renew the saved views of earlier releases, in experiments that get no new study too."""
        for experiment in paged(self.client.search_experiments):
            if any(map(is_outdated, experiment.tags.values())):
                self._add_views(experiment)

    def named_experiment(self, name: str) -> Experiment:
        """An experiment that exists, though it may be deleted."""
        if experiment := self.client.get_experiment_by_name(name):
            return experiment
        hint = suggest(name, self.experiments().values())
        raise InputError(f"There is no experiment {name!r}. {hint}")

    def require_active(self, experiment: Experiment) -> None:
        if experiment.lifecycle_stage != "active":
            command = self.command("restore", f"--experiment={experiment.name}")
            raise InputError(
                f"The experiment {experiment.name!r} was deleted, and MLflow keeps its name taken. "
                f"Choose another with --experiment, or bring it back with `{command}`."
            )

    def command(self, *arguments: str) -> str:
        """An `eigenflow` command on this store. A URI with credentials is left to the user."""
        named = self.uri != location.local_uri() and self.address == self.uri
        setting = f"MLFLOW_TRACKING_URI={shlex.quote(self.uri)} " if named else ""
        return f"{setting}eigenflow {shlex.join(arguments)}"

    def experiments(self) -> dict[str, str]:
        """The name of each active experiment, by its id."""
        return {found.experiment_id: found.name for found in paged(self.client.search_experiments)}

    def experiment_ids(self) -> list[str]:
        return list(self.experiments())

    def runs(
        self, condition: str, experiment_ids: list[str] | None = None, **options: Any
    ) -> Iterator[Run]:
        """All runs that meet a search condition, newest first. Put no user's text in it.

        `options` are those of MLflow's `search_runs`, whose `max_results` is the size of a page.
        """
        if ids := experiment_ids or self.experiment_ids():
            yield from paged(self.client.search_runs, ids, condition, **options)

    def runs_of_flow(self, flow_run_id: str, experiment_ids: list[str] | None = None) -> list[Run]:
        return list(self.runs(f"tags.`{tags.FLOW_RUN}` = '{flow_run_id}'", experiment_ids))

    def models_of(self, run: Run) -> list[LoggedModel]:
        condition = f"source_run_id = '{run.info.run_id}'"
        return list(paged(self.client.search_logged_models, [run.info.experiment_id], condition))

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

    def _add_views(self, experiment: Experiment) -> None:
        with suppress(MlflowException):  # Another may be adding them, or we may only read.
            for key, view in missing_views(experiment.tags).items():
                self.client.set_experiment_tag(experiment.experiment_id, key, view)

    def _create_experiment(self, name: str) -> Experiment:
        root = artifact_roots.root_of(self.uri, self.client)
        place = root and f"{root}/{uuid.uuid4().hex[:12]}"
        if place:
            artifact_roots.require_writable(name, place)
        labels = {"mlflow.experimentKind": "custom_model_development"} | missing_views({})
        try:
            self.client.create_experiment(name, place, labels)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        if experiment := self.client.get_experiment_by_name(name):
            return experiment
        raise EigenflowError(f"{self.address} hides the experiment {name!r} from you.")

    def _active_run(self) -> Run | None:
        """`None` too if it was started in another store."""
        try:
            return (run := active_run()) and self.client.get_run(run.info.run_id)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None


@contextmanager
def connect(sweep: bool = True) -> Iterator[Store]:
    """Open the store, and with `sweep` close its abandoned runs.

    MLflow's errors inside the block become ours; those that may pass become `TransientError`.
    """
    with as_guest(), _configuration.hold(_configured):
        uri = location.tracking_uri()
        try:
            if uri == location.local_uri():
                local_store.prepare()
            store = Store(uri, MlflowClient(uri, os.environ.get("MLFLOW_REGISTRY_URI") or uri))
            if store.is_server:
                _require_answer(uri)
            if sweep:
                store.close_abandoned()
            yield store
        except (MlflowException, OSError, sqlite3.Error, SQLAlchemyError) as error:
            raise _disk_fault(error, uri) or _translated(error, redact(uri)) from None


def _require_answer(uri: str) -> None:
    """Fail in seconds unless MLflow 3 answers. Its own time limit must also fit large uploads."""
    with _probing.hold(lambda: environment({"MLFLOW_HTTP_REQUEST_TIMEOUT": str(_ANSWER_SECONDS)})):
        client = MlflowClient(uri)
        client.search_experiments(max_results=1)
        try:
            client.get_logged_model(f"m-{'0' * 32}")
        except MlflowException as error:
            if error.error_code == "ENDPOINT_NOT_FOUND":
                raise InputError(
                    f"The MLflow server at {redact(uri)} is older than MLflow 3, and cannot hold a "
                    "study's models. Upgrade it, or unset MLFLOW_TRACKING_URI to work locally."
                ) from None


def _disk_fault(error: Exception, uri: str) -> EigenflowError | None:
    """Of this machine's disks. A server's errors are about its own."""
    if isinstance(error, MlflowException | requests.RequestException) and location.is_server(uri):
        return None
    database = artifact_roots.sqlite_file(uri)
    return disk_fault(str(error), *([database.parent] if database else []))


def _translated(error: Exception, address: str) -> Exception:
    if isinstance(error, OSError) and not isinstance(error, requests.RequestException):
        return error
    detail = redact(str(error).splitlines()[0])[:300]
    status = error.get_http_status_code() if isinstance(error, MlflowException) else 500
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
    if re.search("disk is full|disk I/O error|readonly database", str(error)):
        return EigenflowError(f"Cannot write to {address}: its disk is full or read-only.")
    if status in (401, 403):
        return EigenflowError(
            f"MLflow at {address} refused the request ({status}). Check "
            "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD; `eigenflow doctor` says more."
        )
    # MLflow looks before it inserts a dataset or a tag, so one of two writers at once can lose.
    if re.search("UNIQUE constraint|duplicate key|Duplicate entry", str(error)):
        return TransientError(f"Another study wrote to {address} at the same moment. ({detail})")
    if status in (408, 429) or status >= 500:
        return TransientError(
            f"MLflow at {address} is unreachable or failing. Check MLFLOW_TRACKING_URI and the "
            f"server, then run again: finished work is kept. ({detail})"
        )
    return (InputError if status == 404 else EigenflowError)(f"MLflow at {address}: {detail}")


@contextmanager
def _configured() -> Iterator[None]:
    """MLflow takes these settings only from the environment."""
    logger = logging.getLogger("mlflow")
    level = logger.level
    logger.setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="mlflow")  # Until `as_guest` puts the filters back.
    try:
        with environment(_SETTINGS):
            yield
    finally:
        logger.setLevel(level)
