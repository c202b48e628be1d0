"""Reads from a plant's database: read-only, within a time limit, and without trying a wrong password twice."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from math import ceil
from pathlib import PurePath
from threading import Thread
from typing import Any, TypeVar
from urllib.parse import quote

import sqlalchemy as sa

from gaspath.domain.clock import SECOND
from gaspath.domain.errors import InputError
from gaspath.io.wording import duration
from gaspath.live.database import is_refused_login, open_engine, parse_url, sqlite_file
from gaspath.live.login import LoginRefusedError
from gaspath.live.secrets import SOURCE_PASSWORD, describe, public
from gaspath.live.sources.feed import SourceUnavailableError
from gaspath.live.sources.kinds import SqlSource
from gaspath.live.time_limit import TimeLimited

Item = TypeVar("Item")

_MOST_STUCK = 3  # queries that were given up and have not ended; each holds one of the server's connections
_MISTAKE = re.compile("syntax error|no such |ORA-009\\d\\d")  # SQLite and Oracle raise no ProgrammingError for these


class Database:
    def __init__(self, source: SqlSource) -> None:
        self._variable = source.variable(SOURCE_PASSWORD)
        url, self.name = parse_url(source.url, self._variable), public(source.url)
        self._address, self._seconds, self._login = source.url, source.timeout.total_seconds(), source.login()
        self._stuck: list[Thread] = []
        if file := sqlite_file(url):
            url = url.set(database=file_uri(file), query={"mode": "ro", "uri": "true"})
        read_only = {"postgresql_readonly": True} if url.get_backend_name() == "postgresql" else {}
        self._engine = open_engine(url, execution_options=read_only)

    def run(self, job: Callable[[sa.Connection], Iterator[Item]]) -> Iterator[Item]:
        """What a job yields on a new connection. Nothing is ever committed."""
        self._stuck = [thread for thread in self._stuck if thread.is_alive()]
        late = SourceUnavailableError(
            f"{self.name}: no answer within {duration(self._seconds * SECOND)}. A table may be locked. "
            "If the query is only slow, index its time column or raise --timeout."
        )
        if len(self._stuck) >= _MOST_STUCK:
            raise late
        limited = TimeLimited(self._connected(job), self._seconds)
        try:
            with self._login.attempt():
                yield from limited
        except TimeoutError:
            self._stuck.append(limited.thread)
            raise late from None

    def _connected(self, job: Callable[[sa.Connection], Iterator[Item]]) -> Generator[Item, None, None]:
        try:
            connection = self._engine.connect()
        except (sa.exc.SQLAlchemyError, TypeError, ValueError) as error:  # the last two for an option of the URL
            if is_refused_login(error):
                raise LoginRefusedError(self._said(error), self._variable) from None
            raise self._failure(error) from None
        try:
            # A little later than we give up, so that the server does not go on working or waiting for nobody.
            _limit_statements(connection, ceil(self._seconds) + 1)
            yield from job(connection)
        except sa.exc.SQLAlchemyError as error:
            raise self._failure(error) from None
        finally:
            with suppress(sa.exc.SQLAlchemyError):
                connection.close()

    def _failure(self, error: Exception) -> Exception:
        is_passing = isinstance(error, sa.exc.DBAPIError) and not isinstance(error, sa.exc.ProgrammingError)
        is_passing = is_passing and not _MISTAKE.search(str(getattr(error, "orig", "")))
        return (SourceUnavailableError if is_passing else InputError)(self._said(error))

    def _said(self, error: Exception) -> str:
        return f"{self.name}: {describe(error, self._address)}"


def _limit_statements(connection: sa.Connection, seconds: int) -> None:
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {1000 * seconds}")
    elif connection.dialect.name == "oracle":
        driver.call_timeout = 1000 * seconds
    elif connection.dialect.driver == "pyodbc":
        driver.timeout = seconds


def file_uri(file: PurePath) -> str:
    """SQLite refuses a URI with a host, so the server of a UNC path goes in the path: file:////server/share."""
    path = file.as_posix()
    return "file://" + quote(path if path.startswith("/") else f"/{path}", safe="/:")
