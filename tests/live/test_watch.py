import json
import logging
import shutil
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta
from threading import Event

import numpy as np
import polars as pl
import pytest

from benchmarks.live_disorder import Trial, write_history
from benchmarks.live_kills import check_same
from gaspath.domain.errors import InputError
from gaspath.live import replay
from gaspath.live.store.session import StoreUnavailableError
from gaspath.live.store.store import Store
from gaspath.live.watch import WatchTiming, watch
from gaspath.runner.diagnose import diagnose
from tests.live.units import watching

PATIENT = WatchTiming(silence=timedelta(days=36_500))


class Site:
    """A growing export, a copy of the unit file and an output folder."""

    def __init__(self, history, folder):
        self.lines = (history / "data.csv").read_text().splitlines(keepends=True)
        self.feed, self.out, self.unit = folder / "feed.csv", folder / "out", folder / "unit.toml"
        shutil.copy(history / "unit.toml", self.unit)

    def grow(self, rows):
        with self.feed.open("a+") as file:
            file.seek(0)
            file.writelines(self.lines[len(file.readlines()) : rows + 1])

    def once(self, rows, timing=PATIENT, **options):
        self.grow(rows)
        return watch(self.feed, self.unit, self.out, once=True, timing=timing, **options)

    def edit(self, old="", new="", add=""):
        assert old in self.unit.read_text()
        self.unit.write_text(self.unit.read_text().replace(old, new) + add)

    def verdict(self):
        return json.loads((self.out / "summary.json").read_text())["verdict"]

    def sql(self, statement):
        with closing(sqlite3.connect(self.out / "gaspath.sqlite")) as connection, connection:
            return connection.execute(statement).fetchall()


@pytest.fixture
def site(history, tmp_path):
    return Site(history, tmp_path)


def test_the_page_before_the_baseline_is_complete_opens_in_a_browser(site, browser):
    site.once(300)
    assert "baseline" in browser(site.out / "report.html", width=390, plots=0).inner_text(".verdict.unknown")


def test_runs_from_cron_end_with_what_one_diagnose_gives(site, history):
    assert site.once(300).standing.status == "collecting_baseline"
    assert site.verdict()["tone"] == "unknown"
    assert "baseline" in (site.out / "report.html").read_text("utf-8")
    site.once(337)
    assert "bleed_leak" in [finding.kind for finding in site.once(550).open_findings]
    assert site.once(900).standing.status == "watching"
    check_same(site.out, history / "diagnosed")
    whole = diagnose(history / "data.csv", site.unit)
    assert site.verdict()["headline"] == whole.summary.verdict.headline
    names = list(whole.record.health.columns)
    stored = np.array(site.sql(f"SELECT {', '.join(names)} FROM gaspath_health ORDER BY time"), dtype=float)
    np.testing.assert_allclose(stored.T, list(whole.record.health.columns.values()), rtol=1e-9, atol=1e-9)


def test_the_networks_method_goes_on_from_its_saved_state(site, history, tmp_path):
    site.once(530, method="networks")
    site.once(900, method="networks")
    diagnose(history / "data.csv", site.unit, tmp_path / "whole", "networks")
    check_same(site.out, tmp_path / "whole")


def test_a_silent_source_is_no_data_and_never_healthy(site):
    assert site.once(340).standing.status == "watching"
    assert site.verdict()["tone"] == "good"
    assert site.once(340, WatchTiming()).standing.status == "no_data"
    assert (site.verdict()["tone"], site.sql("SELECT status FROM gaspath_units")) == ("unknown", [("no_data",)])
    assert "No data since 15 Jan 2025 03:00" in (site.out / "report.html").read_text("utf-8")


def test_a_source_that_vanishes_is_waited_for(site, history):
    site.grow(400)
    with watching(site.feed, site.unit, site.out) as until:
        until(status="watching")
        with pytest.raises(InputError, match="another watcher"):
            site.once(400)
        site.feed.unlink()
        until("no such file", status="no_data")
        assert not site.verdict()["current"]
        shutil.copy(history / "data.csv", site.feed.with_suffix(".tmp")).rename(site.feed)
        until(status="watching", rows_diagnosed=900, rows_ignored=0)
    check_same(site.out, history / "diagnosed")


def test_changes_that_leave_the_past_alone_are_accepted(site, history, tmp_path):
    site.once(600)
    site.edit('name = "GT1"', 'name = "Renamed"')
    site.edit("fuel_per_gj = 8", "fuel_per_gj = 9", '\n[[maintenance]]\ntime = 2025-02-02T22:00:00Z\nkind = "wash"\n')
    site.edit(add="[[exclude]]\nstart = 2025-01-28T00:00:00Z\nend = 2025-01-29T00:00:00Z\n")
    site.once(900)
    diagnose(history / "data.csv", site.unit, tmp_path / "whole")
    check_same(site.out, tmp_path / "whole")
    assert site.sql("SELECT unit, count(*) FROM gaspath_health GROUP BY unit") == [("Renamed", 900)]


def test_a_restart_sets_the_history_aside(site, history):
    site.once(600)
    site.once(900, restart=True)
    check_same(site.out, history / "diagnosed")
    assert site.sql("SELECT status, rows_diagnosed FROM gaspath_units ORDER BY unit") == [
        ("watching", 900),
        ("retired", 600),
    ]


@pytest.fixture
def folded(monkeypatch):
    """The number of rows in each call of the diagnosis."""
    counts, fold = [], replay.fold
    monkeypatch.setattr(replay, "fold", lambda state, rows: (counts.append(len(rows)), fold(state, rows))[1])
    return counts


def test_only_the_rows_near_a_late_one_or_a_logged_wash_are_replayed(site, history, tmp_path, folded):
    site.lines.append(site.lines.pop(876))  # a day late
    site.once(899)
    assert site.once(899) and sum(folded) == 899
    site.once(900)
    assert 24 < sum(folded) - 899 < 100
    check_same(site.out, history / "diagnosed", ids=False)
    site.edit(add='\n[[maintenance]]\ntime = 2025-02-06T12:00:00Z\nkind = "wash"\n')
    folded.clear()
    site.once(900)
    assert 24 <= sum(folded) < 100
    diagnose(history / "data.csv", site.unit, tmp_path / "whole")
    check_same(site.out, tmp_path / "whole", ids=False)
    assert site.sql("SELECT count(*) FROM gaspath_checkpoints")[0][0] <= 10


def test_a_replay_that_is_stopped_leaves_the_files_alone_and_is_taken_up(site, history, folded, monkeypatch):
    site.once(900, method="networks")
    files, stop, fold = (site.out / "health.csv").read_bytes(), Event(), replay.fold
    with monkeypatch.context() as stopping:
        stopping.setattr(replay, "fold", lambda *given: (stop.set(), fold(*given))[1])
        assert "stopped before" in site.once(900, stop=stop).standing.detail
    assert (site.out / "health.csv").read_bytes() == files
    site.once(900)
    assert sum(folded) == 2 * 900
    check_same(site.out, history / "diagnosed", ids=False)


def test_another_version_replays_all_and_repeats_no_event(site, history, receiver, folded, monkeypatch):
    site.once(550, webhook=receiver.url)
    told = len(receiver.requests)
    for module in ("digests", "watcher"):
        monkeypatch.setattr(f"gaspath.live.{module}.program_digest", lambda: "a later version")
    site.once(550, webhook=receiver.url)
    assert (sum(folded), len(receiver.requests)) == (1100, told)


def test_a_running_watcher_follows_edits_and_outlasts_mistakes(site, history, receiver):
    site.grow(550)
    text = site.unit.read_text()

    def save(edited):
        site.unit.with_suffix(".tmp").write_text(edited)
        site.unit.with_suffix(".tmp").replace(site.unit)

    def leak_events():
        return [body["event"] for body in receiver.taken if body["finding"]["kind"] == "bleed_leak"]

    with watching(site.feed, site.unit, site.out, webhook=receiver.url) as until:
        until(rows_diagnosed=550)
        save(text + "\n[[exclude\n")
        until("used as it was before", status="watching")
        save(text.replace('unit = "MW"', 'unit = "kW"'))
        until("Is it in MW?", status="no_data", rows_diagnosed=550)
        save(
            text.replace('"GT1"', '"North"')
            + "\n[[exclude]]\nstart = 2025-01-22T00:00:00Z\nend = 2025-02-01T00:00:00Z\n"
        )
        until(status="watching", unit="North")
        assert site.sql("SELECT count(*) FROM gaspath_findings WHERE kind = 'bleed_leak'") == [(0,)]
        save(text)
        until(status="watching", unit="GT1")
        site.grow(900)
        until(rows_diagnosed=900)
    site.once(900, webhook=receiver.url)
    assert leak_events() == ["opened", "withdrawn", "reopened", "closed"]
    check_same(site.out, history / "diagnosed")


def test_a_first_run_announces_only_what_is_open(site, receiver):
    result = site.once(700, webhook=receiver.url)
    assert "bleed_leak" in (site.out / "findings.json").read_text()
    assert [(body["event"], body["finding"]["id"]) for body in receiver.taken] == [
        ("opened", finding.id) for finding in result.open_findings
    ]
    assert "wash" not in [finding.kind for finding in site.once(900).open_findings]
    assert site.sql("SELECT count(*) FROM gaspath_findings WHERE kind = 'wash'") == [(1,)]


def test_a_unit_that_changes_after_the_baseline_is_refused_as_diagnose_refuses_it(site, history):
    site.once(500)
    table = pl.read_csv(history / "data.csv").with_columns(pl.col("compressor_exit_pressure") * 14.5038)
    site.lines[501:] = table[500:].write_csv(include_header=False).splitlines(keepends=True)
    with pytest.raises(InputError, match=r"changes its unit .* to psi"):
        site.once(900)
    assert site.verdict()["tone"] == "unknown" and len(pl.read_csv(site.out / "health.csv")) == 500


def test_an_unreadable_file_is_named_and_holds_up_no_other(site, history):
    site.feed = site.feed.parent / "exports" / "b.csv"
    site.feed.parent.mkdir()
    site.feed.with_name("a.xlsx").write_bytes(b"PK\x03\x04 and no more")
    site.grow(900)
    result = watch(site.feed.parent, site.unit, site.out, once=True, timing=PATIENT)
    assert result.standing.status == "watching" and "a.xlsx" in result.standing.detail and len(result.troubles) == 1
    assert "a.xlsx" in (site.out / "report.html").read_text("utf-8")
    check_same(site.out, history / "diagnosed")


def test_a_history_in_disorder_gives_what_one_diagnose_does(database, tmp_path):
    """`python -m benchmarks.live_disorder` tries many more seeds."""
    seed = 10 if database.startswith("postgres") else 0
    with closing(Trial(write_history(tmp_path / "history"), tmp_path, database, seed)) as trial:
        done = trial.run()
    assert done["kills"] and done["edits"] and done["half-written"]


def test_another_unit_cannot_take_over_the_folder(site, history):
    site.once(100)
    site.edit('name = "GT1"', 'name = "GT2"')
    with pytest.raises(InputError, match='results of "GT1"'):
        watch(history / "data.csv", site.unit, site.out, once=True)


def test_two_units_of_one_name_are_not_mixed_in_a_shared_store(site, history, tmp_path):
    store = f"sqlite:///{tmp_path / 'shared.sqlite'}"
    site.once(100, store=store)
    with pytest.raises(InputError, match="another name"):
        watch(history / "data.csv", site.unit, tmp_path / "other", once=True, store=store)
    assert watch(history / "data.csv", site.unit, site.out, once=True, store=store).standing.rows_diagnosed == 900
    check_same(site.out, history / "diagnosed")


def test_a_first_run_with_a_wrong_column_is_refused(site):
    site.edit('column = "fuel_flow"', 'column = "FQG"')
    with pytest.raises(InputError, match="FQG"):
        site.once(400)
    site.edit('column = "FQG"', 'column = "fuel_flow"')
    assert site.once(400).standing.rows_diagnosed == 400


def test_damaged_files_are_mended_from_the_store_and_a_damaged_cache_from_the_record(site, history):
    site.once(500)
    with (site.out / "health.csv").open("a") as file:
        file.write("2025-01-21T20:00:00+00:00,ok,0.7")  # as if killed while appending
    site.once(600)
    assert pl.read_csv(site.out / "health.csv")["time"].is_unique().sum() == 600
    (site.out / "health.csv").write_text("saved over by a spreadsheet\n" * 9000)
    site.once(900)
    check_same(site.out, history / "diagnosed")
    site.sql("UPDATE gaspath_arrays SET content = x'00'")
    site.sql("DELETE FROM gaspath_health")
    site.feed.write_text(site.lines[0])
    assert site.once(0).standing.rows_diagnosed == 900
    assert site.sql("SELECT count(*) FROM gaspath_health") == [(900,)]
    check_same(site.out, history / "diagnosed")


def test_a_commit_whose_answer_was_lost_is_not_made_twice(site, history, monkeypatch):
    transaction, revisions = Store.transaction, {1, 2, 3, 5, 8, 11}

    @contextmanager
    def commit_and_fail(store):
        with transaction(store) as connection:
            yield connection
        if not connection.in_transaction() and store._revision in revisions:
            revisions.remove(store._revision)
            raise StoreUnavailableError("The line went dead.")

    monkeypatch.setattr(Store, "transaction", commit_and_fail)
    with watching(history / "data.csv", site.unit, site.out) as until:
        until(status="watching", rows_diagnosed=900, rows_ignored=0)
    check_same(site.out, history / "diagnosed")


def test_a_long_history_is_thinned_for_the_report_only(site, history, monkeypatch):
    monkeypatch.setattr("gaspath.live.stored_diagnosis.REPORT_ROWS", 200)
    site.once(900)
    check_same(site.out, history / "diagnosed")
    ours, whole = (json.loads((out / "summary.json").read_text()) for out in (site.out, history / "diagnosed"))
    assert "one row in 5 of the 900" in " ".join(ours["data"]["notes"])
    assert all(ours[key] == whole[key] for key in ("wear", "last_row", "rows"))
    fuel = [summary["since_baseline"]["total"]["fuel_gj"]["value"] for summary in (ours, whole)]
    assert fuel[0] == pytest.approx(fuel[1], rel=0.1)


def test_events_wait_in_the_outbox_until_the_webhook_takes_them(site, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.answers = [503, 200, 500]
    waiting = site.once(540, webhook=receiver.url).unsent
    assert waiting > 0 and receiver.taken == []
    assert site.once(778, webhook=receiver.url).unsent > 0
    assert site.once(900, webhook=receiver.url).unsent == 0
    assert receiver.requests[0][2] == receiver.taken[0]
    events = [(body["finding"]["kind"], body["event"]) for body in receiver.taken]
    assert [event for kind, event in events if kind == "fouling"][:3] == ["opened", "worsened", "closed"]
    assert [event for kind, event in events if kind == "bleed_leak"] == ["opened", "closed"]
    site.once(900, webhook=receiver.url, restart=True)
    assert len({body["id"] for body in receiver.taken}) == len(receiver.taken) == len(events)
    assert "503" in caplog.text and "s3cret" not in caplog.text
