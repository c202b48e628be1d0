from base64 import b64encode
from datetime import timedelta

import polars as pl
import pytest

from gaspath.domain.errors import InputError
from gaspath.io.unit_file.reader import read_unit
from gaspath.live.database import parse_url
from gaspath.live.login import LoginRefusedError
from gaspath.live.secrets import account_name, describe
from gaspath.live.sources.feed import Marks
from gaspath.live.sources.table import source_of, timing_of
from gaspath.live.timing import WatchTiming
from gaspath.live.watch import open_feed


@pytest.fixture
def unit_with(history, tmp_path):
    def write(table):
        (tmp_path / "unit.toml").write_text(f"{(history / 'unit.toml').read_text()}\n[source]\n{table}")
        return read_unit(tmp_path / "unit.toml")

    return write


def test_paths_start_from_the_units_folder(unit_with, tmp_path):
    assert source_of(unit_with("")) == tmp_path
    assert source_of(unit_with('address = "logs/*.csv"')) == tmp_path / "logs" / "*.csv"
    (tmp_path / "rows.sql").write_text("SELECT 1")
    source = source_of(unit_with('address = "sqlite:///plant.db"\nquery = "rows.sql"\ntimeout = "2min"'))
    assert parse_url(source.url, "").database == (tmp_path / "plant.db").as_posix()
    assert (source.query, source.timeout) == ("SELECT 1", timedelta(minutes=2))


def test_the_tables_times_go_before_the_commands(unit_with):
    usual = WatchTiming(every=timedelta(seconds=5), silence=timedelta(hours=1))
    assert timing_of(unit_with('silence = "26h"'), usual) == WatchTiming(usual.every, silence=timedelta(hours=26))


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('adress = "logs"', '"address"'),
        ('address = "https://localhost/piwebapi"\nkerberos = "yes"', "true or false"),
        ('address = "https://localhost/piwebapi"\naccount = "OTHER"', "unknown key"),
        ('address = "https://localhost/piwebapi"\ntimeout = "soon"', "timeout must be a time"),
        ('user = "reader"', "does not apply"),
        ('address = "postgresql://reader:s3cret@localhost/p"\nquery = "SELECT 1"', "PASSWORD_READER_AT_LOCALHOST"),
        ('address = "postgresql://reader@localhost/p?host=127.0.0.1"\nquery = "SELECT 1"', "only these options"),
        (
            'address = "mssql://reader@localhost/p?driver=a%3BServer%3D127.0.0.1"\nquery = "SELECT 1"',
            "only these options",
        ),
    ],
)
def test_a_mistake_is_named_with_its_file(unit_with, table, said):
    with pytest.raises(InputError, match=r"unit\.toml: source: ") as caught:
        source_of(unit_with(table))
    assert said in str(caught.value) and "s3cret" not in str(caught.value)


def test_postgresqls_own_variable_is_not_sent_either(unit_with, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "s3cret")
    with pytest.raises(InputError, match="PGPASSWORD"):
        source_of(unit_with('address = "postgresql://reader@localhost/p"\nquery = "SELECT 1"'))


def test_hosts_that_look_alike_have_variables_of_their_own(monkeypatch):
    assert account_name("reader", "pi.plant.example") == "READER_AT_PI_PLANT_EXAMPLE"
    assert len({account_name(None, f"pi{mark}plant.example") for mark in ".-_"}) == 3
    monkeypatch.setenv("GASPATH_SOURCE_PASSWORD_READER_AT_PI", "s3cret")
    assert describe("s3cret is wrong") == "*** is wrong"


def test_a_host_gets_only_the_secrets_that_are_named_after_it(unit_with, history, pi, monkeypatch, loopback_only):
    def read(login=""):
        unit_file = unit_with(f'address = "{pi.url}"\nallow_unencrypted_password = true\n{login}')
        list(open_feed(None, unit_file, WatchTiming()).read(Marks()))
        sent, pi.requests = {header for *_, header in pi.requests}, []
        return sent

    pi.archive(pl.read_csv(history / "data.csv", try_parse_dates=True)[:3])
    for name in ("TOKEN", "TOKEN_AT_LOCALHOST", "PASSWORD", "PASSWORD_READER_AT_LOCALHOST"):
        monkeypatch.setenv(f"GASPATH_SOURCE_{name}", "not-for-this-host")
    assert read() == {None}
    with pytest.raises(InputError, match="Set GASPATH_SOURCE_PASSWORD_READER_AT_127_0_0_1 "):
        read('user = "reader"')
    monkeypatch.setenv("GASPATH_SOURCE_PASSWORD_READER_AT_127_0_0_1", "s3cret")
    assert read('user = "reader"') == {f"Basic {b64encode(b'reader:s3cret').decode()}"}

    pi.admits = lambda _: False
    for _ in range(3):  # as for three units on one account
        with pytest.raises(LoginRefusedError, match="READER_AT_127_0_0_1"):
            read('user = "reader"')
    assert len(pi.requests) == 1
