"""When a schedule fires: from what the user typed to Prefect's schedule, and back to words."""

import re
from datetime import timedelta
from typing import Any
from zoneinfo import available_timezones

from prefect.client.schemas.schedules import SCHEDULE_TYPES, CronSchedule, IntervalSchedule
from prefect.server.schemas import schedules as server
from prefect.utilities.asyncutils import run_coro_as_sync

from eigenflow.errors import InputError, suggest

_UNITS = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_SPELLINGS = {
    spelling: seconds
    for unit, seconds in _UNITS.items()
    for spelling in (unit, unit[:-1], unit[:3], unit[0])
}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?)\s*([a-z]+)\s*"
_SHORTEST, _LONGEST = timedelta(seconds=10), timedelta(days=366)
_GRACE = timedelta(minutes=5), timedelta(hours=1)


def timetable(cron: str | None, interval: str | None, timezone: str = "UTC") -> SCHEDULE_TYPES:
    zones = {zone.casefold(): zone for zone in sorted(available_timezones())}
    if not (zone := zones.get(timezone.strip().casefold())):
        cities = [name for name in zones.values() if name.lower().endswith(f"/{timezone.lower()}")]
        hint = f"Did you mean {cities[0]!r}?" if cities else suggest(timezone, zones.values())
        raise InputError(f"There is no time zone {timezone!r}. {hint}")
    if cron is not None and interval is None:
        return _cron(" ".join(cron.split()), zone)
    if interval is not None and cron is None:
        return IntervalSchedule(interval=_duration(interval), timezone=zone)
    raise InputError('Say when to run, with either --cron "0 6 * * *" or --interval 6h.')


def in_words(schedule: SCHEDULE_TYPES) -> str:
    """
    >>> in_words(timetable(None, "90 min"))
    'every 90m'
    """
    if isinstance(schedule, CronSchedule):
        return f"{schedule.cron} ({schedule.timezone or 'UTC'})"
    if isinstance(schedule, IntervalSchedule):
        seconds = round(schedule.interval.total_seconds())
        unit = next(unit for unit, length in _UNITS.items() if seconds % length == 0)
        return f"every {seconds // _UNITS[unit]}{unit[0]}"
    return "a rule set in Prefect"


def grace(schedule: SCHEDULE_TYPES | None) -> timedelta:
    """How long a run may be late before that is a failure: its period, within limits.

    >>> grace(timetable("*/20 * * * *", None)).seconds, grace(timetable(None, "1d")).seconds
    (1200, 3600)
    """
    least, period = _GRACE
    if isinstance(schedule, IntervalSchedule):
        period = min(period, schedule.interval)
    elif isinstance(schedule, CronSchedule):
        dates: Any = run_coro_as_sync(server.CronSchedule(cron=schedule.cron).get_dates(2))
        period = min(period, dates[1] - dates[0])
    return max(least, period)


def _cron(expression: str, zone: str) -> CronSchedule:
    try:
        schedule = CronSchedule(cron=expression, timezone=zone)
    except ValueError:
        raise InputError(
            f"{expression!r} is no cron expression. Give minute, hour, day, month and weekday, in "
            'quotes: "0 6 * * *" is every day at 06:00.'
        ) from None
    try:
        run_coro_as_sync(server.CronSchedule(cron=expression).get_dates(1))
    except ValueError:
        raise InputError(
            f"The cron expression {expression!r} names a day that never comes."
        ) from None
    return schedule


def _duration(text: str) -> timedelta:
    spelled = text.strip().lower()
    amounts = re.findall(_AMOUNT, spelled)
    if not re.fullmatch(f"(?:{_AMOUNT})+", spelled) or {u for _, u in amounts} - _SPELLINGS.keys():
        raise InputError(
            f"{text!r} is no interval. Give a number and a unit (s, m, h, d or w), such as 6h."
        )
    seconds = sum(float(number) * _SPELLINGS[unit] for number, unit in amounts)
    if not _SHORTEST.total_seconds() <= seconds <= _LONGEST.total_seconds():
        raise InputError(f"The interval must lie between 10s and 366d, and {text!r} does not.")
    return timedelta(seconds=seconds)
