"""Find out when scheduling, not at six in the morning, whether a study can run on its worker."""

import uuid
from typing import Any

from prefect import Flow, get_client

from eigenflow.config import Config
from eigenflow.errors import EigenflowError, InputError
from eigenflow.schedules import credentials
from eigenflow.schedules.deployments import deploy, final_state

_PATIENCE_SECONDS = 300
REFUSED = "Refused"


def check(config: Config) -> str:
    """Raise what a scheduled run would raise here before it fits a model; else name the table."""
    from eigenflow.monitoring.reference import require_watchable
    from eigenflow.streaming.intake import load_table
    from eigenflow.study.checks import check_table
    from eigenflow.tracking.history import as_reference, past_of
    from eigenflow.tracking.store import connect

    table = load_table(config)
    require_watchable(table)
    check_table(table, config)
    with connect() as store:
        past = past_of(store, config)
        if config.monitor.reference and past.lost:
            raise InputError(f"monitor.reference: {past.lost}")
        if config.monitor.reference and past.reference:
            as_reference(store, past.reference, config)
    return f"{table.total_rows:,} rows, {len(table.schema.columns):,} features"


def check_on_worker(probe: Flow[..., Any], config: Config, pool: str) -> str:
    """`check`, run as the flow `probe` by one of the pool's workers. No deployment stays."""
    name = f"probe-{uuid.uuid4().hex[:12]}"
    with get_client(sync_client=True) as client:
        deployment_id = deploy(probe, name, config, pool)
        try:
            run = client.create_flow_run_from_deployment(deployment_id)
            state = final_state(run.id, _PATIENCE_SECONDS)
            client.delete_flow_run(run.id)
        finally:
            client.delete_deployment(deployment_id)
            credentials.forget(name)
    if state is None:
        raise EigenflowError(
            f"No worker of the pool {pool!r} answered within {_PATIENCE_SECONDS} s, so nothing is "
            "scheduled. Try again when one is free, or pass --no-check."
        )
    if state.name == REFUSED:
        raise InputError(
            f"The worker cannot run this study, so nothing is scheduled. {state.message}\n"
            "A worker sees its own disk: name a URL, or a path on storage that it mounts."
        )
    if not state.is_completed():
        raise EigenflowError(f"The worker failed, so nothing is scheduled. {state.message}")
    return str(state.message)
