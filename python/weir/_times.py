"""Times and durations, which the engine counts in microseconds."""

import re
from datetime import datetime, timedelta, timezone

from ._errors import InvalidJob

Duration = timedelta | str

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICROSECOND = timedelta(microseconds=1)
BEFORE_INPUT = -(1 << 62)
AFTER_INPUT = (1 << 62) - 1
NEVER = (1 << 63) - 1

_NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
_FIRST = (datetime.min - _NAIVE_EPOCH) // MICROSECOND
_LAST = (datetime.max - _NAIVE_EPOCH) // MICROSECOND
_UNITS = {"us": 1, "ms": 1000, "s": 10**6, "m": 60 * 10**6, "h": 3600 * 10**6, "d": 86400 * 10**6}
_WORDS = {"microsecond": "us", "millisecond": "ms", "second": "s", "minute": "m", "hour": "h", "day": "d"}


def to_micros(time: datetime) -> int:
    """A time without a zone is in UTC."""
    if not isinstance(time, datetime):
        raise TypeError(f"expected a datetime, and got {time!r}")
    return (time - (_NAIVE_EPOCH if time.tzinfo is None else EPOCH)) // MICROSECOND


def to_datetime(micros: int) -> datetime:
    """The watermarks before and after all input become the least and the greatest datetime."""
    return EPOCH + timedelta(0, 0, _FIRST if micros < _FIRST else _LAST if micros > _LAST else micros)


def duration_micros(duration: Duration) -> int:
    if isinstance(duration, timedelta):
        return duration // MICROSECOND
    text = duration.replace(" ", "") if isinstance(duration, str) else ""
    parts = [(count, _WORDS.get(unit.removesuffix("s"), unit)) for count, unit in re.findall(r"(\d+)([a-z]+)", text)]
    if not re.fullmatch(r"(\d+[a-z]+)+", text) or any(unit not in _UNITS for _, unit in parts):
        raise InvalidJob(f"{duration!r} is not a duration; give a timedelta, or a text such as '10s' or '1h30m'")
    return sum(int(count) * _UNITS[unit] for count, unit in parts)


def duration_text(duration: timedelta) -> str:
    micros = duration // MICROSECOND
    unit = next(unit for unit in reversed(_UNITS) if micros % _UNITS[unit] == 0)
    return f"{micros // _UNITS[unit]}{unit}"
