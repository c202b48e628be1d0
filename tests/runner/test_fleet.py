import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from gaspath.advice.ranking import Attention, FleetUnit, daily_costs, rank
from gaspath.cli.main import app
from gaspath.domain.errors import GaspathError, InputError
from gaspath.runner.diagnose import diagnose
from gaspath.runner.fleet import diagnose_fleet
from gaspath.simulation.histories.scenario import Wear
from tests.live.units import HEALTHY, write_unit
from tests.runner.cluster import dask_cluster

ODD_NAME = "=1+1 <script>alert(1)</script>"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    write_unit(folder / "a healthy #1", replace(HEALTHY, name=ODD_NAME))
    write_unit(folder / "b cheap", replace(HEALTHY, name="cheap", fouling=Wear(3.0)), fuel_price=2.0)
    write_unit(folder / "c dear", replace(HEALTHY, name="dear", fouling=Wear(2.5)), fuel_price=20.0)
    write_unit(folder / "d foul", replace(HEALTHY, name="foul", fouling=Wear(7.0)), fuel_price=0.1)
    data = write_unit(folder / "e broken", HEALTHY) / "data.csv"
    data.write_text(data.read_text().replace("fuel_flow", "renamed"))
    (folder / "notes").mkdir()
    return folder, diagnose_fleet(folder, folder / "results", workers=2)


def test_units_are_ranked_and_a_bad_one_is_shown_with_its_cause(first_run):
    folder, fleet = first_run
    table = pl.read_csv(folder / "results" / "fleet.csv")
    assert table["unit"].to_list() == ["foul", "e broken", "dear", "cheap", f"'{ODD_NAME}"]
    assert table["status"].to_list() == ["act", "failed", "watch", "watch", "ok"]
    assert "fuel_flow" in table["verdict"][1] and "error in gaspath" not in table["verdict"][1]
    assert table["fouling_pct"][1] is None and table["fouling_pct"][0] == pytest.approx(7.0 * 0.564, abs=0.5)
    assert [unit.folder for unit in fleet.failed] == ["e broken"]


def test_each_unit_gets_what_diagnose_writes(first_run, tmp_path):
    folder, _ = first_run
    diagnose(folder / "c dear" / "data.csv", folder / "c dear" / "unit.toml", tmp_path)
    for name in ("health.csv", "findings.json"):
        assert (folder / "results" / "c dear" / name).read_text() == (tmp_path / name).read_text()


def test_the_index_links_to_the_reports_and_keeps_names_as_text(first_run, browser):
    page = browser(first_run[0] / "results" / "index.html", width=390, plots=0)
    assert page.locator("tbody a").all_inner_texts() == ["foul", "dear", "cheap", ODD_NAME]
    page.locator("tbody a").last.click()
    assert page.locator("h1").inner_text() == ODD_NAME
    page.get_by_role("link", name="Fleet").click()
    page.get_by_role("button", name="Output %").click()
    assert page.locator("tbody :is(a, b)").all_inner_texts()[::4] == ["foul", "e broken"]
    page.get_by_role("button", name="Output %").click()
    assert page.locator("tbody :is(a, b)").all_inner_texts()[-2:] == ["foul", "e broken"]


def test_a_rerun_diagnoses_only_what_changed(first_run, tmp_path):
    folder = shutil.copytree(first_run[0], tmp_path / "copy", copy_function=shutil.copy)  # with new dates
    out = folder / "results"
    unit_file = folder / "b cheap" / "unit.toml"
    unit_file.write_text(unit_file.read_text().replace("fuel_per_gj = 2", "fuel_per_gj = 200"))
    (out / "d foul" / "report.html").unlink()
    shutil.rmtree(folder / "e broken")
    write_unit(folder / "e broken", HEALTHY)
    untouched = (out / "c dear" / "health.csv").stat().st_mtime_ns
    fleet = diagnose_fleet(folder, out, workers=1)
    assert (fleet.skipped, fleet.failed) == (2, [])
    assert [unit.name for unit in fleet.units[:3]] == ["foul", "cheap", "dear"]
    assert (out / "c dear" / "health.csv").stat().st_mtime_ns == untouched
    assert (out / "d foul" / "report.html").exists()


def test_a_cluster_gives_the_same_table(first_run, tmp_path):
    folder, local = first_run
    with dask_cluster(processes=False) as cluster:
        fleet = diagnose_fleet(folder, tmp_path, scheduler=cluster.scheduler_address)
    assert_frame_equal(fleet.table, local.table)


def test_a_scheduler_that_is_not_there_is_named(first_run, tmp_path, port, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("gaspath.runner.workers._CONNECT_SECONDS", 0.2)
    with pytest.raises(GaspathError, match="No Dask scheduler answers"):
        diagnose_fleet(first_run[0], tmp_path / "out", scheduler=f"tcp://127.0.0.1:{port}")
    assert not (tmp_path / "out").exists()


def test_a_folder_without_units_is_refused(first_run, tmp_path):
    with pytest.raises(InputError, match="name its parent"):
        diagnose_fleet(first_run[0] / "c dear", tmp_path)


def test_a_unit_whose_data_stopped_does_not_show_as_healthy():
    units = [FleetUnit(str(m), "", Attention.OK, "Fine.", last_row=datetime(2025, m, 1, tzinfo=UTC)) for m in (6, 6, 3)]
    assert [(unit.folder, unit.attention) for unit in rank(units)] == [("3", "cannot_tell"), ("6", "ok"), ("6", "ok")]


def test_a_unit_with_only_baseline_rows_shows_no_figures(history):
    result = diagnose(pl.read_csv(history / "data.csv")[:300], history / "unit.toml")
    unit = FleetUnit.of("new", result.summary, result.record.unit)
    assert (unit.attention, unit.wear_pct["fouling"], unit.cost_per_day) == ("cannot_tell", None, None)


def test_currencies_are_neither_added_nor_compared():
    yen = FleetUnit("a", "", Attention.WATCH, "", extra_fuel_pct=0.5, cost_per_day=90_000.0, currency="JPY")
    euro = replace(yen, folder="b", extra_fuel_pct=2.0, cost_per_day=2_000.0, currency="EUR")
    assert rank([yen, euro]) == [euro, yen]
    assert daily_costs([yen, euro]) == {"JPY": 90_000, "EUR": 2_000}


def test_what_a_unit_had_set_aside_is_said_in_the_terminal(tmp_path):
    write_unit(tmp_path / "fleet" / "GT1", HEALTHY)
    (data,) = (tmp_path / "fleet" / "GT1").glob("*.csv")
    lines = data.read_text().splitlines()
    data.write_text("\n".join([*lines, "1970" + lines[-1][4:]]) + "\n")
    for _ in range(2):  # also when the unit is unchanged, and not read again
        arguments = ["fleet", str(tmp_path / "fleet"), "--out", str(tmp_path / "out"), "--workers", "1"]
        printed = CliRunner().invoke(app, arguments).stdout
        assert "GT1: " in printed and "1970" in printed


def test_only_the_workers_load_the_engine():
    check = "import sys, gaspath.runner.fleet; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
