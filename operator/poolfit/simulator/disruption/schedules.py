"""When a budget with a schedule is active. A set of minutes is an integer, with one bit for each."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from cronsim import CronSim, CronSimError

from poolfit.pools.bits import union
from poolfit.quantities.durations import seconds_of

DAY = 24 * 60
YEAR = 366 * DAY
EVERY_MINUTE = (1 << YEAR) - 1
# In minutes since 1970, the start of 2024. It stands for any year, as it has every date.
ANY_YEAR = 19_723 * DAY

_NAMED = {
    **dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *"),
    **dict.fromkeys(("@daily", "@midnight"), "0 0 * * *"),
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@hourly": "0 * * * *",
}
_FIELDS = ("minute", "hour", "day of the month", "month", "day of the week")
# Karpenter's parser has none of the library's extensions, such as L and #, and no weekday 7.
_VALUES = (*["[0-9]{1,9}"] * 3, "[0-9]{1,9}|[a-z]{3}", "0{0,8}[0-6]|[a-z]{3}")


class ScheduleError(ValueError):
    """Karpenter cannot parse it. The text follows "because"."""


@lru_cache(maxsize=64)
def active_minutes(schedule: str, duration: str, start: int = ANY_YEAR) -> int:
    """Those of the year from that minute on. Raises ScheduleError."""
    minute, hour, day, month, weekday = _fields(schedule)
    length = min(seconds_of(duration) // 60, YEAR)
    first = (start - length) // DAY * DAY
    times = union(1 << n for n in _firings(f"{minute} {hour} * * *", first, DAY))
    span = start - first + YEAR
    by_date, by_weekday, in_month = (
        set(_firings(f"0 0 {days}", first, span)) for days in (f"{day} * *", f"* * {weekday}", f"* {month} *")
    )
    # Where both fields name some days, either is enough.
    is_either = not any(term in ("*", "*/1") for term in f"{day},{weekday}".split(","))
    days = in_month & (by_date | by_weekday if is_either else by_date & by_weekday)
    if not days and not _is_leap_day(day, month):  # Karpenter takes "never" for a time long ago
        return EVERY_MINUTE
    return _lasting(union(times << n for n in days), length) >> (start - first) & EVERY_MINUTE


def _fields(schedule: str) -> list[str]:
    """As the library spells them."""
    given = _NAMED.get(schedule.strip(), schedule).lower().replace("?", "*").split()
    if len(given) != len(_FIELDS):
        raise ScheduleError("it does not have five fields")
    fields = [",".join(filter(None, text.split(","))) for text in given]
    fields[4] = re.sub(r"(^|,)(\w+)/", r"\1\2-6/", fields[4])  # for the library a week goes on to day 7
    for index, (text, value) in enumerate(zip(fields, _VALUES, strict=True)):
        term = rf"(\*|({value})(-({value}))?)(/[0-9]{{1,9}})?"
        try:
            CronSim(" ".join(text if n == index else "*" for n in range(len(fields))), _time_of(0))
            is_valid = all(re.fullmatch(term, each) for each in text.split(","))
        except (CronSimError, ValueError):
            is_valid = False
        if not is_valid:
            hint = " (Sunday is 0, and never 7)" * (index == 4 and "7" in text)
            raise ScheduleError(f"{given[index]!r} is no {_FIELDS[index]}{hint}")
    return fields


def _time_of(minute: int) -> datetime:
    return datetime.fromtimestamp(60 * minute, UTC)


def _firings(expression: str, first: int, span: int) -> list[int]:
    """In minutes after the first."""
    found = []
    for moment in CronSim(expression, _time_of(first - 1)):
        if (minute := int(moment.timestamp()) // 60 - first) >= span:
            break
        found.append(minute)
    return found


def _is_leap_day(day: str, month: str) -> bool:
    """A schedule that has no day in one year may have this one."""
    dates, months = (set(_firings(f"0 0 {days}", ANY_YEAR, YEAR)) for days in (f"{day} * *", f"* {month} *"))
    return not dates.isdisjoint(months)


def _lasting(firings: int, minutes: int) -> int:
    covered = min(minutes, 1)
    while covered < minutes:
        firings |= firings << (step := min(covered, minutes - covered))
        covered += step
    return firings if minutes else 0
