"""A config as a deployment's parameters, which Prefect's UI shows as a form."""

from copy import deepcopy
from typing import Any

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.utilities.collections import visit_collection

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.runtime.redaction import redact
from eigenflow.schedules import credentials

_NOT_OFFERED = {"matrix", "fail_on"}


def parameters(config: Config) -> dict[str, Any]:
    """With credentials masked."""
    settings = config.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_OFFERED)
    if isinstance(counts := config.components, list):
        is_range = len(counts) == counts[-1] - counts[0] + 1 > 1
        settings["components"] = (
            f"{counts[0]}-{counts[-1]}" if is_range else ",".join(map(str, counts))
        )
    return {"config": settings}


def schema(flow: Flow[..., Any]) -> dict[str, Any]:
    """The server checks typed values against this, before the config's validators can read them."""
    document = deepcopy(flow.parameters.model_dump_for_openapi())
    definitions = document["definitions"]
    fields = definitions["Config"]["properties"]
    for key in _NOT_OFFERED:
        del fields[key]
    del definitions["Matrix"]
    fields["components"]["anyOf"] = [
        {"type": "string", "title": "Text"},
        {"type": "integer", "title": "Number"},
        {"type": "array", "items": {"type": "integer"}, "title": "List"},
    ]
    return document


def mask(client: SyncPrefectClient, run: FlowRun) -> None:
    """Take credentials out of a run's stored parameters, even if these are no valid config."""
    hidden = visit_collection(
        run.parameters, lambda v: redact(v) if isinstance(v, str) else v, return_data=True
    )
    if hidden != run.parameters:
        client.update_flow_run(run.id, parameters=hidden)


def shows_credentials(typed: dict[str, Any]) -> bool:
    addresses = (str((typed.get("config") or {}).get(key)) for key in credentials.ADDRESSES)
    return any(redact(address) != address for address in addresses)


def config_of(deployment: str, typed: dict[str, Any]) -> Config:
    """The config in these parameters, with the credentials that the deployment keeps."""
    return credentials.restore(deployment, Config.parse(typed.get("config") or {}))


def is_same(deployment: str, first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Whether two sets of parameters mean one study. The form spells out the defaults."""
    if first == second:
        return True
    try:
        one, other = config_of(deployment, first), config_of(deployment, second)
    except InputError:
        return False
    same_addresses = all(getattr(one, key) == getattr(other, key) for key in credentials.ADDRESSES)
    return same_addresses and parameters(one) == parameters(other)
