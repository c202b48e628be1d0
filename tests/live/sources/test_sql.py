import re
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import PurePosixPath, PureWindowsPath

import polars as pl
import pytest
import sqlalchemy as sa

from gaspath.domain.clock import to_micros
from gaspath.domain.errors import InputError
from gaspath.io.unit_file.reader import read_unit
from gaspath.live.database import is_refused_login
from gaspath.live.login import LoginRefusedError
from gaspath.live.sources.feed import Marks, SourceUnavailableError
from gaspath.live.sources.kinds import SqlSource
from gaspath.live.sources.sql import Query
from gaspath.live.sources.sql_connection import file_uri
from gaspath.live.sources.sql_text import filled, wrapped
from gaspath.live.time_limit import TimeLimited
from tests.live.sources.reading import read_all
from tests.live.test_watch_servers import connect, log_to


@pytest.fixture(scope="module")
def rows(history):
    return pl.read_csv(history / "data.csv", try_parse_dates=True)


@pytest.fixture(scope="module")
def ask(history):
    unit_file = read_unit(history / "unit.toml")
    return lambda url, text="SELECT * FROM historian", **options: Query(SqlSource(url, text, **options), unit_file, 0)


def test_a_query_is_asked_only_for_recent_rows_and_gives_each_once(database, history, rows):
    log_to(database, rows[:100])
    query = Query(SqlSource(database, "SELECT * FROM historian -- all tags"), read_unit(history / "unit.toml"), 0)
    [([first], marks, *_)] = query.read(Marks())
    assert (len(first), list(query.read(marks))) == (100 * (rows.width - 1), [])
    log_to(database, pl.concat([rows[100], rows[99].with_columns(power=1.0), rows[50].with_columns(power=1.0)]))
    [([new], marks, *_)] = query.read(marks)
    assert len(new) == (rows.width - 1) + 1
    assert len(marks.seen) < 5 * rows.width
    [([again], *_)] = query.read(marks, int(rows["time"].dt.epoch("us")[50]))
    assert 52 * (rows.width - 1) < len(again) <= 101 * (rows.width - 1)


def test_mistakes_in_a_query_are_named(database, history, rows):
    log_to(database, rows[:1])
    unit_file = read_unit(history / "unit.toml")
    for text, cause in [("SELECT * FROM nowhere", "nowhere"), ("SELECT tag FROM historian", 'no time column "time"')]:
        with pytest.raises(InputError, match=cause):
            list(Query(SqlSource(database, text), unit_file, 0).read(Marks()))


def test_a_source_is_only_read(postgres, history, rows, tmp_path):
    url, unit_file = postgres.new_database(), read_unit(history / "unit.toml")
    log_to(url, rows[:1])
    with connect(url) as connection:
        connection.execute(sa.text("CREATE SEQUENCE counter"))
    with pytest.raises(SourceUnavailableError, match="read-only"):
        list(Query(SqlSource(url, "SELECT *, nextval('counter') FROM historian"), unit_file, 0).read(Marks()))
    with pytest.raises(SourceUnavailableError, match="unable to open"):
        list(Query(SqlSource(f"sqlite:///{tmp_path / 'typo.db'}", "SELECT 1"), unit_file, 0).read(Marks()))
    assert not (tmp_path / "typo.db").exists()


@pytest.mark.parametrize(
    "text",
    [
        "SELECT * FROM historian",
        """SELECT time AS "TIME", tag, value FROM historian""",
        "WITH newer AS (SELECT * FROM historian WHERE time >= '{since}') SELECT * FROM newer ORDER BY tag DESC",
    ],
)
def test_a_long_result_comes_in_portions_and_then_only_what_is_new(database, rows, ask, monkeypatch, text):
    monkeypatch.setattr("gaspath.live.sources.sql.ROWS_AT_ONCE", 100)
    log_to(database, rows[:60])
    query, tags = ask(database, text), rows.width - 1
    portions = list(query.read(Marks()))
    assert max(len(portion.pieces[0]) for portion in portions) == 100
    assert sum(len(portion.pieces[0]) for portion in portions) == 60 * tags
    assert len(read_all(query, portions[-2].marks)[0]) >= len(portions[-1].pieces[0])  # after a kill
    log_to(database, pl.concat([rows[60], rows[10].with_columns(power=1.0)]))
    new, marks = read_all(query, portions[-1].marks)
    assert (len(new), new.columns) == (tags, ["time", "tag", "value"])
    assert 1.0 in read_all(query, marks, since=to_micros(rows["time"][10]))[0]["value"]
    assert len(read_all(query, marks, since=0)[0]) == 62 * tags


def test_rows_without_a_stamp_do_not_upset_the_bound(database, rows, ask, monkeypatch):
    monkeypatch.setattr("gaspath.live.sources.sql.ROWS_AT_ONCE", rows.width - 1)
    log_to(database, pl.concat([rows[:9], rows[9].with_columns(time=None)], how="vertical_relaxed"))
    *_, last = ask(database).read(Marks())
    assert last.marks.since is not None and not list(ask(database).read(last.marks))


def test_names_are_found_where_sqlalchemy_lowers_them_as_it_does_oracles(postgres, rows, ask, monkeypatch):
    monkeypatch.setattr(sa.engine.default.DefaultDialect, "requires_name_normalize", True)
    url = postgres.new_database()
    log_to(url, rows[:2])
    frame, _ = read_all(ask(url, 'SELECT time AS "TIME", tag AS "TAG", value AS "VALUE" FROM historian'))
    assert (frame.columns, len(frame)) == (["time", "tag", "value"], 2 * (rows.width - 1))


@pytest.mark.parametrize(
    ("query", "is_kept"),
    [
        ("SELECT * FROM t\nORDER BY [Date Time] DESC, t.tag; -- newest first", False),
        ("SELECT TOP 9 * FROM t ORDER BY time", True),
        ("SELECT * FROM t ORDER BY time LIMIT 9", True),
        ("SELECT rank() OVER (ORDER BY time) FROM t", True),
        ("SELECT * FROM t WHERE note = 'order by me'", True),
    ],
)
def test_an_order_that_sql_server_forbids_in_a_subquery_is_left_out(query, is_kept):
    assert bool(re.search("order by", str(wrapped(query)), re.IGNORECASE)) == is_kept


def test_a_bound_is_written_into_a_linked_servers_query_and_is_only_a_stamp(rows):
    moment = rows["time"][0].replace(2025, 3, 1, 6)
    text = "SELECT * FROM OPENQUERY(H, 'WHERE t >= ''{since:%Y%m%d %H:%M}'' OR {since:%s} OR {since}')"
    written = str(filled(text, "2025-03-01 06:00'); DROP TABLE t", moment))
    assert written.endswith("t >= ''20250301 06:00'' OR 1740808800 OR 2025-03-01 06:00')")


def test_a_locked_table_is_given_up_and_read_once_it_is_free(postgres, rows, ask):
    url = postgres.new_database()
    log_to(url, rows[:1])
    with connect(url) as connection:
        connection.execute(sa.text("LOCK TABLE historian"))
        query = ask(url, timeout=timedelta(milliseconds=200))
        with pytest.raises(SourceUnavailableError, match=r"no answer within 0.2 s.*locked"):
            read_all(query)
        query._database._stuck[0].join()  # the server ends the statement too, while the table is still locked
    query._database._seconds = 60
    assert len(read_all(query)[0]) == rows.width - 1


def test_a_driver_that_never_returns_is_left_behind():
    released, ended = threading.Event(), []

    def items():
        try:
            released.wait()
            yield from (1, 2)
        finally:
            ended.append(True)

    limited = TimeLimited(items(), 0.01)
    with pytest.raises(TimeoutError):
        list(limited)
    released.set()
    limited.thread.join()
    assert ended and limited.thread.daemon


def test_a_wrong_password_is_tried_once(postgres, ask):
    def failures():
        return (postgres.folder / "log").read_text().count("password authentication failed")

    query, before = ask(postgres.new_database().replace(postgres.password, "wrong-s3cret")), failures()
    for _ in range(3):
        with pytest.raises(LoginRefusedError, match="GASPATH_SOURCE_PASSWORD") as caught:
            read_all(query)
    assert failures() == before + 1
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "is_refusal"),
    [
        ("('28000', \"[28000] [SQL Server]Fehler bei der Anmeldung (18456)\")", True),
        ("ORA-01017: invalid username/password; logon denied", True),
        ('(1045, "Access denied for user")', True),
        ("FATAL: Passwort-Authentifizierung fehlgeschlagen", True),
        ("FATAL: the database system is starting up", False),
        ("('HYT00', '[HYT00] Login timeout expired')", False),
        ("connection to server at port 18456 failed: Connection refused", False),
    ],
)
def test_other_drivers_refusals_are_told_from_outages(text, is_refusal):
    assert is_refused_login(sa.exc.OperationalError(None, None, Exception(text))) == is_refusal


def test_sqlite_opens_a_path_that_names_a_server(tmp_path):
    assert file_uri(PureWindowsPath(r"\\nas\logs\GT #1.db")) == "file:////nas/logs/GT%20%231.db"
    assert file_uri(PureWindowsPath(r"C:\logs\a.db")) == "file:///C:/logs/a.db"
    sqlite3.connect(tmp_path / "a?b.db" if tmp_path.root == "/" else tmp_path / "a.db").close()
    [file] = tmp_path.iterdir()
    path = PurePosixPath(f"/{file}") if tmp_path.root == "/" else file  # two slashes, as a UNC path begins
    with closing(sqlite3.connect(f"{file_uri(path)}?mode=ro", uri=True)) as connection:
        assert connection.execute("SELECT 1").fetchall() == [(1,)]
