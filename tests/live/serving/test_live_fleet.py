import shutil
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from threading import Event

import numpy as np
import pytest

from gaspath.advice.ranking import Attention
from gaspath.domain.errors import InputError
from gaspath.live import replay
from gaspath.live.serving import follower
from gaspath.live.serving.fleet import LiveFleet
from gaspath.live.serving.pacing import Round
from gaspath.live.serving.views import UnitView
from gaspath.live.sources.files import Files
from gaspath.live.watch import watch
from gaspath.runner.diagnose import diagnose
from tests.live.units import ANY_AGE, eventually


class Site:
    def __init__(self, root, history):
        self.root, self.unit = root, (history / "unit.toml").read_text()
        self.lines = (history / "data.csv").read_text().splitlines(keepends=True)
        root.mkdir()

    def add(self, folder, rows=340, name=None):
        (self.root / ".new").mkdir()
        (self.root / ".new" / "unit.toml").write_text(self.unit.replace('"GT1"', f'"{name or folder}"'))
        (self.root / ".new" / "data.csv").write_text("".join(self.lines[: rows + 1]))
        (self.root / ".new").rename(self.root / folder)

    def log(self, folder, first, end):
        with (self.root / folder / "data.csv").open("a") as file:
            file.write("".join(self.lines[first + 1 : end + 1]))

    @contextmanager
    def served(self, store=None, webhook=None):
        with closing(LiveFleet(self.root, store, webhook, "tracker", ANY_AGE)) as fleet:
            fleet.start()
            yield fleet


@pytest.fixture
def site(tmp_path, history):
    return Site(tmp_path / "fleet", history)


def shown(fleet, folder, rows):
    """Wait until the inbox has so many of a unit's rows."""

    def found():
        unit = fleet.roster.get(folder)
        is_there = (
            unit and unit.overview and unit.standing and unit.overview.rows == unit.standing.rows_diagnosed == rows
        )
        return is_there and unit

    return eventually(found)


def test_units_come_and_go_and_none_is_stopped_by_another(site, monkeypatch, receiver):
    read, freed = Files.read, Event()

    def unsound(self, *arguments):
        if self.name.endswith("hung"):
            freed.wait()
        if self.name.endswith("crashing"):
            raise ZeroDivisionError
        return read(self, *arguments)

    monkeypatch.setattr(Files, "read", unsound)
    for folder in ("a hung", "b hung", "c hung", "crashing", "mistyped"):
        site.add(folder, rows=3)
    (site.root / "mistyped" / "unit.toml").write_text("name = ")
    with site.served(webhook=receiver.url) as fleet:
        site.add("sound")
        shown(fleet, "sound", 340)
        site.log("sound", 340, 550)
        now, unit = datetime.now(UTC), shown(fleet, "sound", 550)
        assert "bleed leak" in unit.line(now).verdict
        eventually(lambda: any("sound: finding opened: bleed leak" in body["text"] for body in receiver.taken))
        lines = {unit.folder: unit.line(now) for unit in fleet.roster.all()}
        assert lines["a hung"].attention is Attention.CANNOT_TELL
        assert lines["crashing"].attention is lines["mistyped"].attention is Attention.FAILED
        assert lines["mistyped"].verdict.startswith("mistyped") and "ZeroDivisionError" in lines["crashing"].verdict

        # A grave finding outlasts silence, and health does not.
        later, healthy = now + timedelta(hours=1), replace(unit.overview.line, attention=Attention.OK)
        assert unit.is_silent(later) and unit.line(later).attention is Attention.ACT
        assert (
            replace(unit, overview=replace(unit.overview, line=healthy)).line(later).attention is Attention.CANNOT_TELL
        )

        (site.root / "mistyped" / "unit.toml").write_text(site.unit)
        eventually(lambda: "The baseline ends" in fleet.roster.get("mistyped").line(now).verdict)
        shutil.rmtree(site.root / "a hung")
        eventually(lambda: fleet.roster.get("a hung") is None)
        freed.set()


def test_a_history_follows_a_new_name_or_folder_and_namesakes_are_kept_apart(site):
    site.add("north", name="GT1")
    with site.served() as fleet:
        shown(fleet, "north", 340)
        (site.root / "north" / "data.csv").write_text(site.lines[0])  # now only the store has these rows
        site.add("south", rows=345, name="GT1")
        assert shown(fleet, "south", 345).key == "GT1 (south)"
        (site.root / "north").rename(site.root / "west")
        assert shown(fleet, "west", 340).key == "GT1"
        (site.root / "west" / "unit.toml").write_text(site.unit.replace('"GT1"', '"GT9"'))
        eventually(lambda: fleet.roster.get("west").name == "GT9")
        assert shown(fleet, "west", 340).key == "GT9"

        store = f"sqlite:///{site.root / '.gaspath' / 'gaspath.sqlite'}"
        with pytest.raises(InputError, match="gaspath serve is using this store"):
            watch(None, site.root / "west" / "unit.toml", site.root / ".out", store=store, once=True)


@pytest.mark.parametrize("most_loaded", [300, 0])
def test_rows_are_only_stored_until_their_round_and_then_give_what_diagnose_does(site, monkeypatch, most_loaded):
    monkeypatch.setattr(follower, "MOST_LOADED", most_loaded)
    fold, folded = replay.fold, []
    monkeypatch.setattr(follower, "DIAGNOSIS", Round(1e15, 1e15))
    monkeypatch.setattr(replay, "fold", lambda state, rows: folded.append(len(rows)) or fold(state, rows))
    site.add("GT1", rows=490)
    site.log("GT1", 491, 500)
    with site.served() as fleet:
        shown(fleet, "GT1", 499)
        site.log("GT1", 490, 491)  # a late row does not wait
        eventually(lambda: fleet.roster.get("GT1").standing.rows_diagnosed == 500)
        folded.clear()
        for first in (500, 520, 540):
            before = fleet.roster.get("GT1").standing.last_data
            site.log("GT1", first, first + 20)
            eventually(lambda before=before: fleet.roster.get("GT1").standing.last_data > before)
        assert folded == []
        monkeypatch.setattr(follower, "DIAGNOSIS", Round(1e-3, 1e-3))
        served = UnitView(fleet, shown(fleet, "GT1", 560)).diagnosis()
    whole = diagnose(site.root / "GT1" / "data.csv", site.root / "GT1" / "unit.toml")
    assert served.summary.verdict == whole.summary.verdict and served.summary.rows == whole.summary.rows
    assert [(f.kind, f.start) for f in served.findings] == [(f.kind, f.start) for f in whole.findings]
    np.testing.assert_allclose(served.health["fouling_pct"], whole.health["fouling_pct"], atol=1e-6)


def test_a_large_fleets_rounds_are_spread_over_their_period():
    job, folders = Round(0.3, 300.0), [f"unit-{number}" for number in range(2000)]
    minutes = [{f for f in folders if job.has_come(f, len(folders), 60 * n, 60 * (n + 1))} for n in range(5)]
    assert sorted(folder for minute in minutes for folder in minute) == sorted(folders)
    assert all(300 < len(minute) < 500 for minute in minutes)


def test_processes_share_the_units_of_a_postgresql_store_and_take_over_from_each_other(site, postgres):
    def owned(fleet):
        return {name for name, follower in fleet.followers.items() if follower.is_connected}

    store = postgres.new_database()
    for folder in "ab":
        site.add(folder)
    with site.served(store) as first:
        shown(first, "a", 340), shown(first, "b", 340)
        with site.served(store) as second:
            eventually(lambda: (owned(first), owned(second)) == ({"a"}, {"b"}))
            site.log("b", 340, 350)
            assert len(UnitView(first, shown(first, "b", 350)).diagnosis().health) == 350
        site.log("b", 350, 360)
        shown(first, "b", 360)
        assert owned(first) == {"a", "b"}
