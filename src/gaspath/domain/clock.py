"""Time in arrays is whole microseconds since 1970 UTC; a single moment is an aware datetime."""

from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LONG_AGO = -(2**60)  # before any row, and safe to subtract from one

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def time_zone(zone: str) -> tzinfo:
    fixed = datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else None
    return fixed or ZoneInfo(zone)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def to_datetime(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(micros))
