"""How often a source is polled, and how long its rows are waited for."""

from dataclasses import dataclass
from datetime import timedelta

from gaspath.domain.clock import SECOND
from gaspath.domain.errors import InputError


@dataclass(frozen=True)
class WatchTiming:
    every: timedelta = timedelta(minutes=1)  # between polls
    wait: timedelta = timedelta(0)  # for rows that come out of order
    silence: timedelta | None = None  # the age of the newest value at which there is "no data"
    look_back: timedelta = timedelta(days=7)  # within which a server is asked for rows that were added or changed

    def __post_init__(self) -> None:
        if self.every <= timedelta(0) or min(self.wait, self.look_back, self.silence or self.every) < timedelta(0):
            raise InputError("every must be above zero, and wait, silence and look_back may not be below it.")


def micros(span: timedelta) -> int:
    return round(span.total_seconds() * SECOND)
