"""The store's tables, their format number, and the steps from older formats."""

import hashlib
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

import sqlalchemy as sa

from gaspath.domain.errors import InputError

# Raise it with any change to a table of the record, and add a step to MIGRATIONS. The cache needs neither.
FORMAT = 2

_SCHEMA_LOCK = 0x6761_7370_6174_68  # any number, so long as all watchers use the same


class Moment(sa.TypeDecorator[datetime]):
    """An aware datetime. SQLite keeps no zone, so it is given UTC."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.astimezone(UTC) if value else None

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC) if value else None


TABLES = sa.MetaData()
VERSION = sa.Table("gaspath_format", TABLES, sa.Column("version", sa.Integer, nullable=False))
UNITS = sa.Table(
    "gaspath_units",
    TABLES,
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("checked", Moment, nullable=False),
    sa.Column("last_data", Moment),
    sa.Column("rows_diagnosed", sa.BigInteger, nullable=False),
    sa.Column("rows_ignored", sa.BigInteger, nullable=False),
)
# This table and the next say where each unit's source has got to.
STATE = sa.Table(
    "gaspath_state",
    TABLES,
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("tree", sa.Text, nullable=False),
)
FILES = sa.Table(
    "gaspath_files",
    TABLES,
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("tree", sa.Text, nullable=False),
)
# Each file, or the server, from which samples came.
ORIGINS = sa.Table(
    "gaspath_origins",
    TABLES,
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("tree", sa.Text, nullable=False),
)
# A page of samples from one origin. Times are microseconds since 1970 UTC.
SAMPLES = sa.Table(
    "gaspath_samples",
    TABLES,
    sa.Column("page", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=True),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("earliest", sa.BigInteger, nullable=False),
    sa.Column("latest", sa.BigInteger, nullable=False),
    sa.Column("samples", sa.Integer, nullable=False),
    sa.Column("tags", sa.JSON, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.Index("gaspath_samples_by_time", "unit", "latest"),
    sa.Index("gaspath_samples_by_origin", "unit", "origin", "latest"),
)
# This table and the next are a cache.
CHECKPOINTS = sa.Table(
    "gaspath_checkpoints",
    TABLES,
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("last_row", sa.BigInteger, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("arrays", sa.JSON, nullable=False),
    sa.Column("tree", sa.Text, nullable=False),
)
ARRAYS = sa.Table(
    "gaspath_arrays",
    TABLES,
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
# Each quantity that some unit has is added to this table as a column of doubles.
HEALTH = sa.Table(
    "gaspath_health",
    TABLES,
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("time", Moment, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Index("gaspath_health_by_time", "unit", "time", unique=True),
)
FINDINGS = sa.Table(
    "gaspath_findings",
    TABLES,
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("signal", sa.Text),
    sa.Column("started", Moment, nullable=False),
    sa.Column("raised", Moment, nullable=False),
    sa.Column("ended", Moment),
    sa.Column("size_pct", sa.Double),
    sa.Column("probability", sa.Double, nullable=False),
    sa.Column("alternatives", sa.JSON, nullable=False),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("episodes", sa.JSON),
    sa.Column("evidence", sa.JSON),
    sa.Column("sensor_column", sa.Text),
    sa.Column("size_k", sa.Double),
    sa.Column("combustor", sa.Integer),
)
# What has been said of each finding, withdrawn ones too.
ANNOUNCED = sa.Table(
    "gaspath_announced",
    TABLES,
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("found_as", sa.Text, nullable=False),
    sa.Column("withdrawn", sa.Boolean, nullable=False),
    sa.Column("fixed", sa.Boolean, nullable=False),
    sa.Column("size_pct", sa.Double, nullable=False),
    sa.Column("events", sa.JSON, nullable=False),
    sa.Column("finding", sa.JSON, nullable=False),
)
OUTBOX = sa.Table(
    "gaspath_outbox",
    TABLES,
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("delivered", Moment),
    sa.Column("refused", sa.Text),  # why it was set aside
    sa.Column("not_before", Moment),  # as the receiver's Retry-After asked
    sa.Index("gaspath_outbox_waiting", "unit", "delivered"),
)
# Which sub-folder of which served folder each unit is, and a cache of its line in the inbox. Only `serve` creates it.
SERVED = sa.Table(
    "gaspath_served",
    sa.MetaData(),
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("fleet", sa.Text, nullable=False),
    sa.Column("folder", sa.Text, nullable=False),  # empty once it has left
    sa.Column("made", sa.Text),
    sa.Column("overview", sa.Text),
    sa.Index("gaspath_served_by_folder", "fleet", "folder"),
)

# All of a unit but its events.
HISTORY = (UNITS, STATE, FILES, ORIGINS, SAMPLES, CHECKPOINTS, ARRAYS, HEALTH, FINDINGS, ANNOUNCED)


def _to_format_2(connection: sa.Connection) -> None:
    """Only adds tables and columns. A unit's rows need its unit file, so `live.format1` moves them later."""
    TABLES.create_all(connection)
    for table in (FINDINGS, OUTBOX):
        present = {column["name"] for column in sa.inspect(connection).get_columns(table.name)}
        for column in (column for column in table.c if column.name not in present):
            definition = sa.schema.CreateColumn(column).compile(connection)
            connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")


# MIGRATIONS[n] turns a store of format n into one of format n + 1, inside the transaction that opens it.
MIGRATIONS: dict[int, Callable[[sa.Connection], None]] = {1: _to_format_2}


def prepare(connection: sa.Connection, where: str) -> None:
    """Create the tables, or bring them up to this format."""
    _lock_schema(connection)
    if not sa.inspect(connection).has_table(VERSION.name):
        TABLES.create_all(connection)
        connection.execute(VERSION.insert().values(version=FORMAT))
    found = connection.execute(sa.select(VERSION.c.version)).scalar_one()
    if found > FORMAT:
        raise InputError(f"{where}: the store has format {found}, and this gaspath reads up to {FORMAT}. Upgrade it.")
    for version in range(found, FORMAT):
        MIGRATIONS[version](connection)
        connection.execute(VERSION.update().values(version=version + 1))


def column_name(quantity: str) -> str:
    """A quantity's own name where every database takes it as it is; else a plain form of it, kept distinct."""
    if re.fullmatch(r"[a-z][a-z0-9_]{0,59}", quantity) and quantity not in HEALTH.c:
        return quantity
    plain = re.sub(r"[^a-z0-9]+", "_", quantity.lower())[:48]
    return f"x_{plain}_{hashlib.sha256(quantity.encode()).hexdigest()[:8]}"


def add_health_columns(connection: sa.Connection, quantities: Iterable[str]) -> None:
    _lock_schema(connection)
    present = {column["name"] for column in sa.inspect(connection).get_columns(HEALTH.name)}
    for name in map(column_name, quantities):
        if name not in present:
            connection.exec_driver_sql(f'ALTER TABLE {HEALTH.name} ADD COLUMN "{name}" DOUBLE PRECISION')


def add_served_table(connection: sa.Connection) -> None:
    _lock_schema(connection)
    SERVED.create(connection, checkfirst=True)


def _lock_schema(connection: sa.Connection) -> None:
    """Watchers that start together take turns. On SQLite every transaction of the store does so already."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
