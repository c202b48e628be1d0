"""The session of a process that follows many units, and how such processes share a store."""

import hashlib
from collections.abc import Iterable
from contextlib import ExitStack

import sqlalchemy as sa

from gaspath.live.store.session import Session, StoreUnavailableError, lock_key

# PostgreSQL lists a lock on one 64-bit key in two halves with objsubid 1, and one on two 32-bit keys with objsubid 2.
_LOCKS = sa.text(
    "SELECT classid::bigint, objid::bigint, objsubid, pid = pg_backend_pid() FROM pg_locks "
    "WHERE locktype = 'advisory' AND granted "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)
_FLEET_LOCK = 0x6761_7370  # any number, so long as all processes use the same


class FleetSession(Session):
    """On SQLite it has the whole store to itself. On PostgreSQL it shares the units with others of its fleet."""

    lock_wait_seconds = 0.0  # other units are waiting, and the next poll tries again

    def __init__(self, url: sa.URL, fleet: str) -> None:
        super().__init__(url)
        self.fleet = fleet
        self._whole: ExitStack | None = None
        self._has_left = False

    def connect(self) -> None:
        with self._turn:
            if self._has_left:  # a poll that hung has come back too late
                raise StoreUnavailableError(f"The store {self.where} has been closed.")
            if self._file and self._whole is None:
                whole = ExitStack()
                whole.enter_context(self._lock_whole_file())
                self._whole = whole
            super().connect()

    def leave(self) -> None:
        """Close the connection, and let another process have the store."""
        with self._turn:
            self.close()
            if self._whole is not None:
                self._whole.close()
            self._has_left = True

    @property
    def claimed(self) -> int:
        """How many units this process owns."""
        return len(self._claims)

    def others(self, units: Iterable[str]) -> tuple[int, set[str]]:
        """How many other processes serve this fleet, and which of these units some other process owns."""
        if self._file:
            return 0, set()
        member = (_FLEET_LOCK, int.from_bytes(hashlib.sha256(self.fleet.encode()).digest()[:3]), 2)
        with self.transaction() as connection:
            locks = connection.execute(_LOCKS).all()
            if (*member, True) not in locks:
                connection.execute(sa.select(sa.func.pg_advisory_lock_shared(*member[:2])))
        theirs = [(high, low, kind) for high, low, kind, is_ours in locks if not is_ours]
        keys = {high << 32 | low for high, low, kind in theirs if kind == 1}
        return theirs.count(member), {unit for unit in units if int.from_bytes(lock_key(unit)) in keys}

    def _claim_in_file(self, claim: ExitStack, unit: str, refusal: str) -> None:
        """A lock that was held for each unit would use up the 1,024 files that a process may usually have open."""
        with self._lock_unit_file(unit, refusal):
            pass

    def _survives(self, connection: sa.Connection) -> bool:
        """A statement that fails for one unit must not cost the others their claims."""
        return not connection.invalidated
