"""A connection to the store, and the locks that keep a unit's second watcher out."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import sqlalchemy as sa

from gaspath.domain.errors import GaspathError, InputError
from gaspath.live.database import is_refused_login, open_engine, sqlite_file
from gaspath.live.login import Login, LoginRefusedError
from gaspath.live.secrets import STORE_PASSWORD, describe, public
from gaspath.live.store import schema

_LOCK_WAIT_SECONDS = 1.0  # a watcher that was just killed may hold its lock for a moment more
# Makes the server notice, within a minute, that a watcher's machine has gone, and so free its lock.
_SERVER_KEEPALIVE = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"


class StoreUnavailableError(GaspathError):
    """The database cannot be used just now. Whether the last commit took effect is not known."""


class TakenError(InputError):
    """Another watcher has this unit or folder."""


def lock_key(unit: str) -> bytes:
    return hashlib.sha256(f"gaspath/{unit}".encode()).digest()[:8]


@contextmanager
def lock_file(path: Path, refusal: str, wait_seconds: float = _LOCK_WAIT_SECONDS) -> Iterator[None]:
    """The operating system frees the lock when the process ends, however it ends."""
    lock = filelock.FileLock(path, timeout=wait_seconds, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise TakenError(refusal) from None
    try:
        yield
    finally:
        lock.release()


class Session:
    """Many units' stores may share one, from any threads. Their transactions then take turns."""

    lock_wait_seconds = _LOCK_WAIT_SECONDS

    def __init__(self, url: sa.URL) -> None:
        self._address = url.render_as_string(hide_password=False)
        self._file = sqlite_file(url)
        self.where = str(self._file or public(self._address))
        if url.get_backend_name() not in ("sqlite", "postgresql") or url.database in (None, "", ":memory:"):
            raise InputError(f"{public(self._address)}: the store must be a PostgreSQL database or a SQLite file.")
        self._engine = open_engine(url, connect_args={"timeout": 60, "check_same_thread": False} if self._file else {})
        self._connection: sa.Connection | None = None
        self._claims: dict[str, ExitStack] = {}
        self._turn, self._login = threading.RLock(), Login()

    @contextmanager
    def transaction(self, unit: str | None = None) -> Iterator[sa.Connection]:
        """Within another, it is part of that one. A failure may end the connection and all its claims."""
        with self._turn:
            connection = self._connection
            if connection is None or not (unit is None or unit in self._claims):
                raise StoreUnavailableError(f"The store {self.where} is not connected.")
            if connection.in_transaction():
                yield connection
                return
            with self._translating_errors(), connection.begin():
                if self._file:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver itself would leave out CREATE TABLE
                yield connection

    def connect(self) -> None:
        """Unless connected: connect, and bring the tables up to this format."""
        with self._turn, ExitStack() as on_failure:
            if self._connection is not None:
                return
            on_failure.callback(self.close)
            with self._login.attempt(), self._translating_errors():
                self._connection = self._engine.connect()
                # Write-ahead logging lets Grafana read while the watcher writes.
                self._connection.exec_driver_sql("PRAGMA journal_mode = WAL" if self._file else _SERVER_KEEPALIVE)
                self._connection.commit()
            with self.transaction() as connection:
                schema.prepare(connection, self.where)
            on_failure.pop_all()

    def claim(self, unit: str) -> None:
        """Be this unit's only watcher until it is released or the connection ends."""
        refusal = f'{self.where}: another watcher is following "{unit}". Stop it, or give this unit another name.'
        with self._turn, ExitStack() as claim:
            if unit in self._claims:
                raise TakenError(refusal)
            if self._file:
                self._claim_in_file(claim, unit, refusal)
            else:
                key = sa.cast(int.from_bytes(lock_key(unit), signed=True), sa.BigInteger)
                deadline = time.monotonic() + self.lock_wait_seconds
                while not self._ask(sa.func.pg_try_advisory_lock(key)):
                    if time.monotonic() >= deadline:
                        raise TakenError(refusal)
                    time.sleep(0.05)
                claim.callback(self._ask, sa.func.pg_advisory_unlock(key))
            self._claims[unit] = claim.pop_all()

    def release(self, unit: str) -> None:
        with self._turn, suppress(StoreUnavailableError):  # a connection that has ended holds no lock
            self._claims.pop(unit, ExitStack()).close()

    def close(self) -> None:
        with self._turn:
            if self._connection is not None:
                with suppress(sa.exc.DBAPIError):
                    self._connection.close()
            self._connection = None
            for unit in list(self._claims):
                self.release(unit)

    def _claim_in_file(self, claim: ExitStack, unit: str, refusal: str) -> None:
        claim.enter_context(self._lock_unit_file(unit, refusal))
        with self._lock_whole_file():  # which `serve` holds in the place of its units' own
            pass

    def _lock_unit_file(self, unit: str, refusal: str) -> AbstractContextManager[None]:
        assert self._file is not None
        return lock_file(self._file.with_name(f".{lock_key(unit).hex()}.lock"), refusal, self.lock_wait_seconds)

    def _lock_whole_file(self) -> AbstractContextManager[None]:
        assert self._file is not None
        refusal = f"{self.where}: gaspath serve is using this store. Stop it; processes can share only PostgreSQL."
        return lock_file(self._file.with_name(f".{self._file.name}.lock"), refusal)

    def _survives(self, connection: sa.Connection) -> bool:
        """Whether the connection is kept after one of its statements has failed."""
        return False

    def _ask(self, function: sa.Function[Any]) -> Any:
        with self.transaction() as connection:
            return connection.scalar(sa.select(function))

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, self._engine.dialect.loaded_dbapi.Error) as error:  # COPY raises the driver's own
            said = f"The store {self.where} cannot be used: {describe(error, self._address)}"
            if self._connection is None and is_refused_login(error):
                raise LoginRefusedError(said, STORE_PASSWORD) from None
            if self._connection is None or not self._survives(self._connection):
                self.close()
            raise StoreUnavailableError(said) from None


class Scope(NamedTuple):
    """One unit's part of a store."""

    session: Session
    unit: str
    is_claimed: bool = True  # without a claim it is only read

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        return self.session.transaction(self.unit if self.is_claimed else None)
