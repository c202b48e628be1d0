"""Follows a SQL query, which is asked only for recent rows."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import partial
from io import BytesIO
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa

from gaspath.domain.clock import DAY, HOUR, SECOND, to_datetime, to_micros
from gaspath.domain.errors import InputError
from gaspath.io.tables.times import parse_times
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.wording import quoted, suggestion
from gaspath.io.zones import zone_named
from gaspath.live.sources.feed import Marks, Portion
from gaspath.live.sources.kinds import SqlSource
from gaspath.live.sources.sql_connection import Database
from gaspath.live.sources.sql_text import filled, has_placeholder, stamp_before, wrapped

# Local stamps go back an hour in autumn, and rows are not always committed in the order of their stamps.
_LOOK_BACK = 2 * HOUR
ROWS_AT_ONCE = 50_000
_SORTS_AS_TIME = r"^\d{4}[-/]\d\d[-/]\d\d"


class Query:
    is_fleeting = False

    def __init__(self, source: SqlSource, unit_file: UnitFile, wait: int) -> None:
        self._clock, self._unit = unit_file.keys.time, unit_file.unit
        if len(self._clock.column) != 1:
            raise InputError(f'{unit_file.path}: time: a SQL source needs one time column. Set column = "...".')
        self._database, self._look_back = Database(source), _LOOK_BACK + wait
        self.name, self._text = self._database.name, source.query.strip().rstrip(";")
        escaped = self._text.replace(":", r"\:")  # as in the stores of version 0.1.0
        self.identity = hashlib.sha256(f"{self.name} {escaped}".encode()).hexdigest()[:16]

    def read(self, marks: Marks, since: int | None = None) -> Iterator[Portion]:
        """The result waits in a temporary file, so that the plant's tables are not held while it is diagnosed."""
        last = marks if marks.query == self.identity else Marks()
        bound, recent, sizes = last.since, pl.DataFrame(schema={"digest": pl.Int64}), []
        with TemporaryFile() as spool:
            for frame in self._database.run(partial(self._fetch, last.since, since)):
                digests = frame.cast(pl.String).hash_rows().reinterpret(signed=True)
                came = pl.DataFrame({"stamp": frame[self._clock.column[0]], "digest": digests})
                if came["stamp"].count():  # else its type is not known
                    recent = pl.concat([recent, came], how="diagonal_relaxed")
                    bound = self._next_bound(recent["stamp"]) or bound
                    recent = recent if bound is None else recent.filter(pl.col("stamp") >= bound)
                new = frame.filter(~np.isin(digests.to_numpy(), last.seen)) if since is None else frame
                if len(new):
                    sizes.append(spool.write(new.write_ipc(None, compression="lz4").getvalue()))
            spool.seek(0)
            for number, size in enumerate(sizes, 1):
                if number == len(sizes):  # only now, since a query with a placeholder may give its rows in any order
                    marks = replace(marks, query=self.identity, since=bound, seen=recent["digest"].to_numpy())
                yield Portion([pl.read_ipc(BytesIO(spool.read(size)))], marks)

    def _lower_bound(self, reached: Any, since: int | None) -> Any:
        """A value of the time column, or None for all rows. The column's form is not known before the first read."""
        if reached is None or since is None:
            return reached
        return None if since < DAY else stamp_before(to_datetime(since), reached)

    def _filled(self, reached: Any, since: int | None) -> sa.TextClause:
        if reached is not None and since is None:
            stamp, [time] = reached, parse_times(pl.Series([reached]), self._clock.zone, self._clock.format)
        else:
            start = self._unit.baseline.start if since is None else to_datetime(max(since, 2 * DAY))
            stamp, time = stamp_before(start, reached or datetime.min), to_micros(start) - DAY
        return filled(self._text, stamp, to_datetime(time).astimezone(zone_named(self._unit.zone)))

    def _next_bound(self, stamps: pl.Series) -> Any:
        """None where the database would not order the stamps by time, so that it must be asked for all."""
        if stamps.dtype == pl.String and not stamps.str.contains(_SORTS_AS_TIME).all():
            return None
        times = parse_times(stamps, self._clock.zone, self._clock.format)
        newest = times.filter(times <= time.time() * SECOND).max()  # a stamp in the future must not hide the present
        if not isinstance(newest, int):
            return None
        return stamps.filter(times < newest - self._look_back).max()

    def _fetch(self, reached: Any, since: int | None, connection: sa.Connection) -> Iterator[pl.DataFrame]:
        statement: sa.Executable
        if has_placeholder(self._text):
            statement = self._filled(reached, since)
        else:
            everything, bound = wrapped(self._text), self._lower_bound(reached, since)
            with connection.execute(everything.where(sa.false())) as result:
                # The driver's own names: SQLAlchemy turns Oracle's into lower case, which quoted are others.
                name = self._time_column([column[0] for column in result.cursor.description])
            stamp: sa.ColumnClause[Any] = sa.column(sa.quoted_name(name, quote=True))
            statement = (everything if bound is None else everything.where(stamp >= bound)).order_by(stamp)
        result = connection.execution_options(yield_per=ROWS_AT_ONCE).execute(statement)
        columns = list(result.keys())
        columns[columns.index(self._time_column(columns))] = self._clock.column[0]
        for rows in result.partitions(ROWS_AT_ONCE):
            yield _frame(rows, columns)

    def _time_column(self, columns: list[str]) -> str:
        """Oracle turns names into upper case, and PostgreSQL into lower."""
        name = self._clock.column[0]
        fitting = [name] if name in columns else [column for column in columns if column.lower() == name.lower()]
        if not fitting:
            raise InputError(f"The query has no time column {quoted(name)}. {suggestion(name, columns)}")
        return fitting[0]


def _frame(rows: Any, columns: list[str]) -> pl.DataFrame:
    if len(set(columns)) < len(columns):
        raise InputError("The query has two columns of one name. Rename one with AS.")
    return pl.DataFrame([_series(*pair) for pair in zip(columns, zip(*rows, strict=True), strict=True)])


def _series(name: str, values: tuple[Any, ...]) -> pl.Series:
    """Databases mix types in a column (SQLite), and have some that tables lack."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int}:
        return pl.Series(name, values, pl.Int64)
    if kinds <= {int, float, Decimal, bool}:
        return pl.Series(name, [None if value is None else float(value) for value in values], pl.Float64)
    if kinds == {datetime}:
        series = pl.Series(name, values)
        return series.dt.convert_time_zone("UTC") if getattr(series.dtype, "time_zone", None) else series
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
