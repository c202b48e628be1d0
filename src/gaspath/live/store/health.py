"""The table of health, with each row's readings beside it. A replay writes its rows again."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa

from gaspath.advice.record import take
from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import to_datetime
from gaspath.domain.health import Health, Status
from gaspath.domain.rows import Rows
from gaspath.live.store import schema
from gaspath.live.store.schema import HEALTH, column_name
from gaspath.live.store.session import Scope

LOGGED, FLAGGED = "_logged", "flagged"
_CHANNEL = re.compile(r"(.*)_(\d+)_channel", re.DOTALL)  # by number, so that all units share these columns
_STATUSES = pl.Series([status.name.lower() for status in Status])
_REMEMBERED_ROWS = 100_000  # of those just written, so that the output files need not fetch them: some 50 MB


def with_readings(health: Health, rows: Rows) -> Health:
    readings = {signal + LOGGED: values for signal, values in rows.values.items()}
    for signal, channels in rows.channels.items():
        readings |= {f"{signal}_{number}_channel": values for number, values in enumerate(channels.values(), 1)}
    return replace(health, columns=health.columns | readings | {FLAGGED: rows.flagged.astype(float)})


def split_table(table: Health) -> tuple[Rows, Health]:
    """The readings and the health in a stored table."""
    readings = {name.removesuffix(LOGGED): v for name, v in table.columns.items() if name.endswith(LOGGED)}
    health = {name: v for name, v in table.columns.items() if not name.endswith(LOGGED) and name != FLAGGED}
    channels: dict[str, dict[str, FloatArray]] = {}
    for found in filter(None, map(_CHANNEL.fullmatch, table.columns)):
        channels.setdefault(found[1], {})[found[2]] = health.pop(found[0])
    return Rows(table.time, readings, table.columns[FLAGGED] > 0, channels), replace(table, columns=health)


class HealthTable:
    """Rows are numbered from 0, in the order of their times."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._ours = scope, HEALTH.c.unit == scope.unit
        self._quantities: set[str] = set()  # known to have a column
        self._fresh: list[Health] = []
        self._fresh_rows = range(0)

    def make_room(self, quantities: Sequence[str]) -> None:
        """Call this outside any transaction, since it may lock the table that all units share."""
        if not self._quantities.issuperset(quantities):
            with self._scope.transaction() as connection:
                schema.add_health_columns(connection, quantities)
            self._quantities.update(quantities)

    def write(self, health: Health, first_row: int, after: int | None) -> None:
        """Rows from a number on, in the place of any with those numbers, or with times from `after` up to theirs."""
        numbers = range(first_row, first_row + len(health))
        frame = pl.DataFrame({column_name(name): column for name, column in health.columns.items()}).fill_nan(None)
        frame = frame.with_columns(
            unit=pl.lit(self._scope.unit),
            number=pl.int_range(numbers.start, numbers.stop),
            time=pl.Series(health.time).cast(pl.Datetime("us")).dt.strftime("%Y-%m-%d %H:%M:%S%.6f"),
            status=_STATUSES.gather(health.status),
        )
        times = [HEALTH.c.time <= to_datetime(health.time[-1])]
        times += [] if after is None else [HEALTH.c.time > to_datetime(after)]
        with self._scope.transaction() as connection:
            connection.execute(HEALTH.delete().where(self._ours, HEALTH.c.number.between(numbers[0], numbers[-1])))
            connection.execute(HEALTH.delete().where(self._ours, *times))
            _insert(connection, frame)
        if not self._fresh or self._fresh_rows.stop != first_row or len(self._fresh_rows) > _REMEMBERED_ROWS:
            self._fresh, self._fresh_rows = [], range(first_row, first_row)
        self._fresh, self._fresh_rows = [*self._fresh, health], range(self._fresh_rows.start, numbers.stop)

    def truncate(self, rows: int) -> None:
        with self._scope.transaction() as connection:
            connection.execute(HEALTH.delete().where(self._ours, HEALTH.c.number >= rows))

    def read(self, quantities: Sequence[str], numbers: range) -> Health:
        fresh = self._fresh_rows
        if self._fresh and numbers and numbers[0] in fresh and numbers[-1] in fresh:
            self._fresh = self._fresh if len(self._fresh) == 1 else [Health.join(self._fresh)]
            return take(self._fresh[0], slice(numbers.start - fresh.start, numbers.stop - fresh.start, numbers.step))
        number = HEALTH.c.number
        wanted = number.between(numbers.start, numbers.stop - 1) if numbers.step == 1 else number.in_(numbers)
        stamp = sa.type_coerce(HEALTH.c.time, sa.types.NullType())  # as the driver gives it, for Polars to convert
        columns: list[sa.ColumnClause[Any]] = [
            sa.column(sa.quoted_name(column_name(name), quote=True)) for name in quantities
        ]
        query = sa.select(stamp, HEALTH.c.status, *columns).where(self._ours, wanted).order_by(number)
        with self._scope.transaction() as connection:
            rows = connection.execute(query).all()
        if not rows:
            return Health(np.empty(0, np.int64), np.empty(0, np.int64), dict.fromkeys(quantities, np.empty(0)))
        stamps, statuses, *values = zip(*rows, strict=True)
        time = pl.Series(stamps)
        time = time.str.to_datetime("%Y-%m-%d %H:%M:%S%.f") if time.dtype == pl.String else time
        return Health(
            time.dt.epoch("us").to_numpy(writable=True),
            pl.Series(statuses).cast(pl.Enum(_STATUSES)).to_physical().to_numpy().astype(np.int64),
            {name: np.array(column, np.float64) for name, column in zip(quantities, values, strict=True)},
        )

    def counts(self, numbers: range) -> dict[str, int]:
        """Of these rows, by status."""
        query = sa.select(HEALTH.c.status, sa.func.count()).group_by(HEALTH.c.status)
        wanted = HEALTH.c.number.between(numbers.start, numbers.stop - 1)
        with self._scope.transaction() as connection:
            return {row[0]: row[1] for row in connection.execute(query.where(self._ours, wanted))}

    def numbers_between(self, start: int, end: int) -> range:
        """Of the rows from one time to another."""
        within = sa.select(HEALTH.c.number).where(
            self._ours, HEALTH.c.time.between(to_datetime(start), to_datetime(end))
        )
        with self._scope.transaction() as connection:
            first, last = (
                connection.scalar(within.order_by(way).limit(1)) for way in (HEALTH.c.time, HEALTH.c.time.desc())
            )
        return range(0) if first is None or last is None else range(first, last + 1)

    def last_diagnosed(self) -> datetime | None:
        query = sa.select(HEALTH.c.time).where(self._ours, HEALTH.c.status == Status.OK.name.lower())
        with self._scope.transaction() as connection:
            time: datetime | None = connection.scalar(query.order_by(HEALTH.c.number.desc()).limit(1))
        return time

    def forget(self) -> None:
        """Free the memory of the rows that were last written."""
        self._fresh = []


def _insert(connection: sa.Connection, frame: pl.DataFrame) -> None:
    """Past SQLAlchemy's handling of each value, which would take longer than the diagnosis."""
    target = HEALTH.name + " (" + ", ".join(f'"{name}"' for name in frame.columns) + ")"
    if connection.dialect.name == "postgresql":
        frame = frame.with_columns(pl.col("time") + "+00")
    if connection.dialect.driver == "psycopg":
        driver: Any = connection.connection.driver_connection
        with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.write_csv(include_header=False))
    else:
        places = ", ".join(["?" if connection.dialect.paramstyle == "qmark" else "%s"] * frame.width)
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({places})", frame.rows())
