from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import sqlalchemy as sa

from gaspath.domain.clock import DAY, HOUR
from gaspath.domain.errors import InputError
from gaspath.domain.findings import Cause, Finding, Kind
from gaspath.domain.health import Health
from gaspath.io.tables.series import Series, SeriesSet
from gaspath.live.database import open_engine, parse_url
from gaspath.live.delivery import Alert
from gaspath.live.events import Announced
from gaspath.live.login import LoginRefusedError
from gaspath.live.secrets import STORE_PASSWORD
from gaspath.live.store import schema
from gaspath.live.store.position import Position
from gaspath.live.store.samples import Addition
from gaspath.live.store.session import Session, StoreUnavailableError, TakenError
from gaspath.live.store.store import Store
from gaspath.live.store.trees import Packed

NAME = "GT 1'; DROP TABLE gaspath_health; --"
MOMENT = datetime(2025, 3, 1, 12, 0, 0, 7, tzinfo=UTC)
FINDING = Finding(
    "f1", Kind.SENSOR_BIAS, "power", MOMENT, MOMENT, None, 1 / 3, 0.9, (Cause(Kind.BLEED_LEAK, None, 0.1),), "Check it."
)
QUANTITIES = ("fouling_pct", "NOx_expected", "nox_expected", 'a "b" %(c)s :d', "time", "x" * 80)


def some_health(first=0):
    columns = {name: np.random.default_rng(seed).normal(size=3) for seed, name in enumerate(QUANTITIES)}
    columns["fouling_pct"][1] = np.nan
    return Health(1_700_000_000_000_001 + first + np.arange(3), np.array([0, 1, 4]), columns)


@pytest.fixture
def connect(database):
    opened = []

    def connect(unit=NAME):
        opened.append(Store(parse_url(database, STORE_PASSWORD), unit))
        opened[-1].connect()
        return opened[-1]

    yield connect
    for store in opened:
        store.close()


def run_sql(database, statement):
    with open_engine(parse_url(database, STORE_PASSWORD)).begin() as connection:
        result = connection.execute(sa.text(statement))
        return result.all() if result.returns_rows else None


SAMPLES = SeriesSet({"a\0'b": Series(np.array([-5, 1, 2**60]), np.array([np.nan, np.inf, 1 / 3]))})


def write(store, first=0):
    store.health.make_room(QUANTITIES)
    store.health.write(some_health(first), first, int(some_health().time[-1]) if first else None)
    store.samples.add(Addition("x", SAMPLES))
    store.findings.save([Announced(FINDING, "f0")])


def test_everything_comes_back_to_the_last_bit(connect):
    store, position = connect(), Position(rows=3, latest={"a": 1})
    write(store)
    store.save(position)
    closed = Announced(replace(FINDING, end=MOMENT), "f2", 0.1, {"opened": 1})
    store.findings.save([closed])
    store.queue([Alert("e1", "{}"), Alert("e0", "[]"), Alert("e1", "again")])
    store.close()
    store = connect()
    np.testing.assert_equal(vars(store.health.read(QUANTITIES, range(3))), vars(some_health()))
    np.testing.assert_equal(store.samples.between(None, None).tracks, SAMPLES.tracks)
    assert store.health.read(QUANTITIES, range(0, 3, 2)).status.tolist() == [0, 4]
    assert repr(store.position) == repr(position)
    assert store.findings.announced == {"f1": closed}
    assert store.unsent() == [Alert("e1", "{}"), Alert("e0", "[]")]
    other = connect("GT2")
    assert (other.position.rows, other.findings.announced, other.unsent(), other.samples.latest()) == (0, {}, [], None)
    assert len(other.health.read(QUANTITIES, range(3))) == 0


def test_a_commit_that_fails_at_its_end_leaves_nothing(connect):
    store = connect()
    store.health.make_room(QUANTITIES)
    with pytest.raises(StoreUnavailableError, match="body"), store.transaction():
        write(store)
        store.save(Position(rows=3))
        store.queue([Alert("e1", None)])
    store.connect()
    assert (store.position.rows, len(store.health.read(QUANTITIES, range(9))), store.findings.announced) == (0, 0, {})
    assert store.samples.latest() is None


def test_checkpoints_thin_out_with_age_and_share_their_arrays(connect, database):
    store, times = connect(), range(0, 40 * DAY, 6 * HOUR)
    with store.transaction():
        for time in times:
            store.checkpoints.save(time, "v1", Packed(str(time), {"shared": b"\0\xff", f"own {time}": b""}))
    kept = [times[-1] - int(packed.text) for packed in store.checkpoints.matching(lambda _: "v1")]
    assert len(kept) <= 10 and run_sql(database, "SELECT count(*) FROM gaspath_arrays") == [(len(kept) + 1,)]
    assert all(any(late < age <= 4 * late for age in kept) for late in range(DAY, 30 * DAY, DAY))
    assert list(store.checkpoints.matching(lambda _: "v2")) == []


def test_many_units_share_one_connection_and_each_notices_its_loss(database):
    with closing(Session(parse_url(database, STORE_PASSWORD))) as session, ThreadPoolExecutor(4) as pool:
        stores = [Store(session, f"GT{number}") for number in range(8)]
        list(pool.map(lambda store: (store.connect(), write(store)), stores))
        assert run_sql(database, "SELECT count(*) FROM gaspath_health") == [(24,)]
        with pytest.raises(TakenError, match="is following"):
            Store(session, "GT1").connect()
        with pytest.raises(StoreUnavailableError, match="body"):
            stores[0].queue([Alert("e1", None)])
        stores[0].connect()
        with pytest.raises(StoreUnavailableError, match="not connected"):
            stores[1].save(Position())


def test_a_second_watcher_is_refused_until_the_first_has_gone(connect):
    first = connect()
    with pytest.raises(TakenError, match="another watcher"):
        connect()
    first.close()
    connect()


def test_a_writer_that_got_past_the_lock_is_noticed(connect, database):
    store = connect()
    store.save(Position())
    run_sql(database, "UPDATE gaspath_state SET revision = revision + 1, tree = 'theirs'")
    with pytest.raises(TakenError, match="has written"):
        store.save(Position())
    assert store.tree_of(NAME) == "theirs"


def test_a_position_from_another_version_keeps_what_still_fits(connect, database):
    store = connect()
    store.save(Position(rows=3, usual_step=5, source="here"))
    tree = store.tree_of(NAME).replace('"usual_step":5', '"usual_step":[],"more":1').replace('"nodes"', '"others"')
    with store.transaction() as connection:
        connection.execute(schema.STATE.update().values(tree=tree))
    store.connect()
    assert (store.position.rows, store.position.usual_step, store.position.source) == (3, 0, "here")


def test_a_newer_format_is_refused(connect, database):
    connect().close()
    run_sql(database, "UPDATE gaspath_format SET version = version + 1")
    with pytest.raises(InputError, match="Upgrade"):
        connect()


def test_the_password_comes_from_the_environment_and_is_never_shown(postgres, monkeypatch):
    address = postgres.new_database().replace(f":{postgres.password}", "")
    monkeypatch.setenv(STORE_PASSWORD, postgres.password)
    store = Store(parse_url(address, STORE_PASSWORD), "GT1")
    store.connect()
    store.close()
    monkeypatch.setenv(STORE_PASSWORD, "wrong-s3cret")
    with pytest.raises(LoginRefusedError, match="authentication failed") as caught:
        Store(parse_url(address, STORE_PASSWORD), "GT1").connect()
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("address", ["results.db", "sqlite://", "mysql://me:s3cret@127.0.0.1/plant"])
def test_other_stores_are_refused(address):
    with pytest.raises(InputError, match=r"database URL|must be a PostgreSQL") as caught:
        Store(parse_url(address, STORE_PASSWORD), "GT1")
    assert "s3cret" not in str(caught.value)
