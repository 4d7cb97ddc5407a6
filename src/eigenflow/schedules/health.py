"""Whether a schedule still produces studies."""

from datetime import UTC, datetime, timedelta

from prefect.client.schemas import FlowRun

from eigenflow.schedules import runs
from eigenflow.schedules.turns import SLOT_SECONDS
from eigenflow.servers.worker import POOL

SILENCE = timedelta(seconds=2 * SLOT_SECONDS)


def problem(
    begun: list[FlowRun], coming: list[FlowRun], pool: str | None, online: bool, grace: timedelta
) -> str | None:
    """Why it does not, with the remedy. `begun` has the latest first, and `coming` the next."""
    now = datetime.now(UTC)
    under_way = [run for run in begun if run.state and not run.state.is_final()]
    if under_way and all(map(is_silent, under_way)):
        return (
            f"The run {under_way[0].name} gives no sign of life. The next run closes it, and "
            "`eigenflow schedules trigger` starts one now."
        )
    overdue = [run.expected_start_time or now for run in coming if runs.is_due(run)]
    if not online and pool != POOL:
        return f"No worker of the pool {pool!r} is online. Start one."
    if overdue and not under_way:
        late = f"A run has been due for {_span(now - overdue[0])}"
        if not online:
            return f"{late}, and nothing serves it. Start `eigenflow schedules serve`."
        if now - max([overdue[0], *(run.updated or now for run in begun)]) > grace:
            return f"{late}, and no worker has taken it. See the workers' logs, or add a worker."
    ended = (run.state for run in runs.own(begun) if run.state and run.state.is_final())
    if (state := next(ended, None)) and not state.is_completed():
        return f"Its last run {state.type.value.lower()}. {state.message or ''}".strip()
    return None


def is_silent(run: FlowRun) -> bool:
    return bool(run.updated and datetime.now(UTC) - run.updated > SILENCE)


def _span(time: timedelta) -> str:
    """
    >>> _span(timedelta(days=1, minutes=3, microseconds=5))
    '1 day, 0:03:00'
    """
    return str(timedelta(seconds=round(time.total_seconds())))
