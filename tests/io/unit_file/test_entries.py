"""Edits keep all that the owner wrote, and all that others write meanwhile."""

import multiprocessing
import os
import tomllib
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaspath.domain.errors import InputError
from gaspath.domain.findings import Cause, Finding, Kind
from gaspath.domain.unit import Maintenance
from gaspath.io.unit_file.editing import edit_unit, with_lines
from gaspath.io.unit_file.entries import exclude_period, log_maintenance, move_baseline, review_finding
from gaspath.io.unit_file.reader import read_unit

TEXT = '''# Kessel Süd
name   = "GT1"

[engine]  # from the data sheet
layout = "single-shaft"
power = "50 MW"
efficiency = 0.39
pressure_ratio = 21
exhaust_temperature = "550 degC"

[[maintenance]]
time = 2025-02-10
kind = "wash"
note = """
[baseline]
was fine"""

[fuel]
lower_heating_value = "48 MJ/kg"

[time]
zone = "Europe/Berlin"

[baseline]
start = 2025-01-01  # after the overhaul
end = 2025-01-29

# What the historian calls them
[signals]
power = { column = "DWATT", unit = "MW" }
fuel_flow = { column = "FQG", unit = "kg/s" }

[[maintenance]]
time = 2025-03-10
kind = "filter_change"'''
START = datetime(2025, 4, 1, tzinfo=UTC)
BIAS = Finding("a", Kind.SENSOR_BIAS, "power", START, START, None, -2.0, 1.0, (), "")


@pytest.fixture
def unit(tmp_path):
    (tmp_path / "unit.toml").write_bytes(TEXT.encode())
    return tmp_path / "unit.toml"


@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")],
)
def test_every_edit_keeps_the_owners_text_encoding_and_line_ends(unit, encoding, end):
    unit.write_bytes(TEXT.replace("\n", end).encode(encoding))
    review_finding(unit, BIAS, "comment", note="Ölfilter, 燃料", by="Ås")
    log_maintenance(unit, "wash", "2025-07-01T08:00", by="Ås")
    exclude_period(unit, "2025-05-01", "2025-05-02", signals=["power"], reason="workshop")
    move_baseline(unit, "2025-02-11", "2025-03-05", by="Ås")
    read = read_unit(unit)

    text = unit.read_bytes().decode(encoding)
    assert not {"\r", "\n"} & set(text.replace(end, ""))
    signed = f'by = "Ås"\nlogged = {read.keys.baseline.logged.isoformat()}\n'
    moved = TEXT.replace("2025-01-01", "2025-02-11T00:00:00+01:00")
    assert text.replace(end, "\n").startswith(moved.replace("2025-01-29\n", f"2025-03-05T00:00:00+01:00\n{signed}"))
    assert "was 2025-01-01T00:00:00+01:00 to 2025-01-29T00:00:00+01:00." in text
    assert read.unit.reviews[0].remark.note == "Ölfilter, 燃料"
    assert read.unit.maintenance[-1] == Maintenance(datetime(2025, 7, 1, 6, tzinfo=UTC), "wash")
    assert read.unit.exclusions[0].signal == "power"
    assert abs(read.keys.exclude[0].logged - datetime.now(UTC)) < timedelta(hours=1)


def test_lists_and_tables_that_are_written_inline_are_edited_there(unit):
    top = "exclude = [\n  { start = 2025-06-01, end = 2025-06-02 },  # trial\n]\n"
    top += "baseline = { start = 2025-01-01, end = 2025-01-29 }\n"
    unit.write_text(
        top + TEXT.replace("[baseline]\nstart = 2025-01-01  # after the overhaul\nend = 2025-01-29", ""), "utf-8"
    )
    exclude_period(unit, "2025-05-01", "2025-05-02")
    move_baseline(unit, "2025-02-11", "2025-03-05")
    read = read_unit(unit)
    assert (len(read.unit.exclusions), read.unit.baseline.end.month) == (2, 3)
    assert "  # trial\n" in unit.read_text("utf-8")


def test_a_file_without_a_baseline_gets_one(unit):
    unit.write_text(TEXT.replace("[baseline]\nstart = 2025-01-01  # after the overhaul\nend = 2025-01-29", ""), "utf-8")
    move_baseline(unit, "2025-02-11", "2025-03-05")
    assert read_unit(unit).unit.baseline.end.month == 3


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.text(st.sampled_from("\"'\\\n\t\x00\x7f\xa0\u2028[]=# aé😀"), max_size=30))
def test_any_note_stays_text(tmp_path_factory, note):
    unit = tmp_path_factory.mktemp("note") / "unit.toml"
    unit.write_bytes(TEXT.encode())
    note = f"a{note}\n[source]\nurl = 'x'"
    review_finding(unit, BIAS, "comment", note=note)
    written = tomllib.loads(unit.read_text("utf-8"))
    assert written.pop("review")[0]["note"] == read_unit(unit).keys.review[0].note == note
    assert written == tomllib.loads(TEXT)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda unit: log_maintenance(unit, "polish", "2025-07-01"), r"unit.toml: maintenance\[3\].kind"),
        (lambda unit: log_maintenance(unit, "wash", "1/7/25"), "year first"),
        (lambda unit: log_maintenance(unit, "sensor_replaced", "2025-07-01", signal="powr"), "not a logged signal"),
        (lambda unit: exclude_period(unit, "2025-07-02", "2025-07-01"), "end must be after start"),
        (lambda unit: move_baseline(unit, "2025-07-02", "2025-07-02"), "end must be after start"),
        (lambda unit: review_finding(unit, BIAS, "dismiss"), "one of these reasons"),
        (lambda unit: review_finding(unit, BIAS, "comment", note=" "), "needs a note"),
        (lambda unit: review_finding(unit, BIAS, "comment", note="a" * 5000), "too long"),
        (lambda unit: log_maintenance(unit.with_name("other.toml"), "wash", "2025-07-01"), "no such file"),
    ],
)
def test_a_bad_edit_changes_nothing(unit, edit, words):
    with pytest.raises(InputError, match=words):
        edit(unit)
    assert unit.read_bytes() == TEXT.encode()
    assert {path.name for path in unit.parent.iterdir()} <= {"unit.toml", ".unit.toml.lock"}


def test_a_typed_dismissal_must_give_the_size(unit):
    entry = 'finding = "fouling"\nstart = 2025-04-01\naction = "dismiss"\nreason = "not_real"\ntime = 2025-05-01'
    unit.write_text(f"{TEXT}\n[[review]]\n{entry}", "utf-8")
    with pytest.raises(InputError, match=r"review\[1\]: add the finding's size_pct"):
        read_unit(unit)


def test_a_wash_that_is_sent_twice_is_logged_once(unit):
    log_maintenance(unit, "wash", "2025-07-01")
    log_maintenance(unit, "wash", "2025-06-30T22:00Z")
    assert len(read_unit(unit).unit.maintenance) == 3


def test_a_replaced_sensor_is_maintenance_until_that_is_undone(unit):
    gas = Finding("b", Kind.FUEL_QUALITY, None, START, START, None, 3, 0.7, (Cause(BIAS.kind, "fuel_flow", 0.3),), "")
    review_finding(unit, gas, "dismiss", reason="sensor_replaced", replaced=START)
    assert read_unit(unit).unit.maintenance[-1] == Maintenance(START, "sensor_replaced", "fuel_flow")
    review_finding(unit, gas, "reopen")
    assert len(read_unit(unit).unit.maintenance) == 2


def test_a_file_that_is_saved_during_an_edit_keeps_both(unit):
    def change(text, _):
        if "# typed" not in text:
            unit.write_bytes(f"{TEXT}\n# typed".encode())
        return with_lines(text, "# added")

    edit_unit(unit, change)
    assert unit.read_text("utf-8").endswith("# typed\n\n# added\n")


@pytest.mark.skipif(os.name == "nt", reason="links and modes are POSIX's")
def test_a_link_stays_a_link_and_the_mode_is_kept(unit):
    link = unit.with_name("link.toml")
    link.symlink_to(unit)
    unit.chmod(0o640)
    log_maintenance(link, "wash", "2025-07-01")
    assert (link.is_symlink(), unit.stat().st_mode & 0o777, len(read_unit(unit).unit.maintenance)) == (True, 0o640, 3)


def test_threads_and_processes_all_keep_their_edits(unit):
    times = [START + timedelta(days) for days in range(24)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other, ThreadPoolExecutor(3) as threads:
        other.submit(log_maintenance, unit, "wash", times[0]).result()  # so that it is running before the threads are
        jobs = [(other, threads)[n % 2].submit(log_maintenance, unit, "wash", time) for n, time in enumerate(times)]
        for job in jobs:
            job.result()
    assert [job.time for job in read_unit(unit).unit.maintenance][2:] == times
