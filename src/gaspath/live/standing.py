"""Whether a watcher is seeing its unit. It says nothing of the engine's health."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Contact(StrEnum):
    WATCHING = "watching"
    COLLECTING_BASELINE = "collecting_baseline"
    NO_DATA = "no_data"


@dataclass(frozen=True)
class Standing:
    status: Contact
    detail: str  # a sentence for the user
    checked: datetime  # when the source was last asked
    last_data: datetime | None  # the stamp of the newest value
    rows_diagnosed: int
    rows_ignored: int  # late, repeated, or stamped far in the future

    @property
    def cannot_tell(self) -> str:
        """The verdict where there are no present rows to judge by."""
        return f"Cannot tell. {self.detail}"
