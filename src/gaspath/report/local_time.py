"""Times as the plant's own clocks show them. A zone is an IANA name or an offset such as "+03:00"."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from gaspath.domain.arrays import IntArray
from gaspath.domain.clock import time_zone, to_micros


def wall_clock(time: IntArray, zone: str) -> IntArray:
    """Microseconds since 1970 UTC, moved by the offset that the zone had at each."""
    if (offset := time_zone(zone).utcoffset(None)) is not None:
        return time + offset // timedelta(microseconds=1)
    moments = pl.Series(time).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
    return np.asarray(moments.dt.replace_time_zone(None).to_physical(), dtype=np.int64)


def day(moment: datetime, zone: str = "UTC") -> str:
    """Such as "3 Mar 2025", which no country misreads."""
    local = moment.astimezone(time_zone(zone))
    return f"{local.day} {local:%b %Y}"


def minute(moment: datetime, zone: str = "UTC") -> str:
    """Such as "3 Mar 2025 14:05"."""
    return f"{day(moment, zone)} {moment.astimezone(time_zone(zone)):%H:%M}"


@dataclass(frozen=True)
class Clock:
    """How a unit's times are said. Rows without stamps have no true dates, so their hours are counted from `origin`."""

    zone: str = "UTC"
    origin: datetime | None = None

    @property
    def plot_origin(self) -> int | None:
        """As plots take it: in milliseconds on the plant's clock."""
        return (
            None if self.origin is None else int(wall_clock(np.array([to_micros(self.origin)]), self.zone)[0]) // 1000
        )

    def day(self, moment: datetime) -> str:
        return day(moment, self.zone) if self.origin is None else self.minute(moment)

    def month(self, first: date) -> str:
        if self.origin is None:
            return f"{first:%b %Y}"
        return (
            f"From {self.minute(max(datetime(first.year, first.month, 1, tzinfo=time_zone(self.zone)), self.origin))}"
        )

    def minute(self, moment: datetime) -> str:
        if self.origin is None:
            return minute(moment, self.zone)
        return f"hour {(moment - self.origin) / timedelta(hours=1):z,.0f}"
