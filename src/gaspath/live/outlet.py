"""Where a watcher shows its results: in a folder of files, or on a fleet's pages."""

from typing import NamedTuple, Protocol

from gaspath.domain.findings import Finding
from gaspath.io.unit_file.reader import UnitFile
from gaspath.live.replay import Checkpoint
from gaspath.live.standing import Standing
from gaspath.live.store.store import Store


class Showing(NamedTuple):
    """What is to be shown."""

    head: Checkpoint | None  # None while the rows are not diagnosed
    findings: list[Finding]
    changes: int  # rises with each change of the findings that must be shown at once
    troubles: list[str]


class Names(NamedTuple):
    """Under which the store keeps a unit."""

    present: str
    former: str  # as this outlet last had it; empty if it has had none


class Outlet(Protocol):
    @property
    def place(self) -> str:
        """For messages."""

    def names(self, unit_file: UnitFile) -> Names: ...

    def begin(self, store: Store, unit_file: UnitFile, method: str) -> None:
        """Go on with this store, which has just been connected, and under this unit file."""

    def publish(self, showing: Showing, standing: Standing, *, final: bool = False) -> None: ...

    def show_standing(self, standing: Standing) -> None:
        """When there is nothing else to show, as while the store is down."""
