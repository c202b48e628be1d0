import json
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from gaspath.cli.main import app
from gaspath.domain.errors import InputError
from gaspath.domain.signals import label
from gaspath.domain.unit import Maintenance
from gaspath.io.unit_file.writer import write_unit_and_data
from gaspath.runner import diagnose as runner
from gaspath.runner.demo import demo
from gaspath.runner.diagnose import diagnose
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.scenario import TWO_SHAFT, Leak, Scenario, Stop, Wear

NAME = "<img src=x onerror=alert(1)> [bold]\x1b[2J"
SCENARIO = Scenario(NAME, hours=2300, fouling=Wear(1.5), stops=(Stop(900, 30),), leaks=(Leak(2200, 999, 2.0),))
FILES = {"health.csv", "findings.json", "summary.json", "report.html"}


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """A unit in Berlin, whose rows cross the start of summer time, with a gauge pressure in psi."""
    folder, history = tmp_path_factory.mktemp("plant"), simulate(SCENARIO)
    logged = Maintenance(datetime.fromisoformat("2025-02-20T00:00Z"), "sensor_replaced", "air_flow")
    write_unit_and_data(folder, replace(history.unit, zone="Europe/Berlin", maintenance=(logged,)), history.rows)
    psig = (pl.col("compressor_exit_pressure") - pl.col("ambient_pressure") / 1000) * 14.50377
    pl.read_csv(folder / "data.csv").with_columns(psig).write_csv(folder / "data.csv")
    text = (folder / "unit.toml").read_text("utf-8")
    (folder / "unit.toml").write_text(text.replace('unit = "bar", gauge = false', 'unit = "psig"'), "utf-8")
    return folder


@pytest.fixture(scope="module")
def result(plant):
    return diagnose(plant / "data.csv", plant / "unit.toml", plant / "out")


def test_health_csv_is_on_the_plants_clock_and_in_its_units(plant, result):
    health, data = pl.read_csv(plant / "out" / "health.csv"), pl.read_csv(plant / "data.csv")
    assert {path.name for path in (plant / "out").iterdir()} == FILES
    assert [datetime.fromisoformat(t) for t in health["time"]] == [datetime.fromisoformat(t) for t in data["time"]]
    assert (health["time"][0][-6:], health["time"][-1][-6:]) == ("+01:00", "+02:00")
    misfit = health["compressor_exit_pressure_expected"] - data["compressor_exit_pressure"]
    assert abs(misfit.mean()) < 0.3 and misfit.std() < 1.5
    assert health.row(910, named=True).items() >= {"status": "stopped", "extra_fuel_pct": None}.items()
    assert (health["fouling_level"][0], health["fouling_level"][-1]) == ("N", "M")
    assert b",-0.0," not in (plant / "out" / "health.csv").read_bytes()
    assert np.allclose(health["fouling_pct"], result.health["fouling_pct"], atol=1e-4)


def test_the_json_files(plant, result):
    findings, summary = (json.loads((plant / "out" / n).read_bytes()) for n in ("findings.json", "summary.json"))
    assert (findings["format"], findings["unit"], summary["format"]) == (1, NAME, 1)
    assert {(each["kind"], each["end"]) for each in findings["findings"]} == {("fouling", None), ("bleed_leak", None)}
    assert summary["verdict"]["tone"] == "bad"
    assert sum(summary["rows"].values()) == 2300
    assert summary["performance"]["heating_value_basis"] == "lower"
    assert summary["data"]["coverage"]["power"] == 1


def test_a_frame_in_small_pieces_gives_the_same(plant, result, monkeypatch):
    monkeypatch.setattr(runner, "_ROWS_AT_ONCE", 777)
    steps = []
    again = diagnose(pl.read_csv(plant / "data.csv"), plant / "unit.toml", progress=lambda *step: steps.append(step))
    assert_frame_equal(again.health, result.health, rel_tol=1e-9, abs_tol=1e-9)
    assert again.findings == result.findings
    assert steps == [(777, 2300), (1554, 2300), (2300, 2300)]


def test_a_failure_leaves_the_earlier_results(plant, result, monkeypatch):
    before = {path: path.read_bytes() for path in (plant / "out").iterdir()}
    monkeypatch.setattr(runner, "unit_page", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        diagnose(pl.read_csv(plant / "data.csv").head(1000), plant / "unit.toml", plant / "out")
    assert {path: path.read_bytes() for path in (plant / "out").iterdir()} == before


def test_the_command_prints_a_summary_as_plain_text(plant, tmp_path):
    arguments = ["diagnose", plant / "data.csv", "--unit", plant / "unit.toml", "--out", tmp_path]
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert done.exit_code == 0
    assert "[bold]?[2J: Act on: bleed leak" in done.stdout
    assert "Base-load output" in done.stdout
    assert len(done.stdout.splitlines()) < 25


@pytest.mark.parametrize("width", [1280, 380])
def test_the_report_in_chromium(plant, result, browser, width):
    page = browser(plant / "out" / "report.html", width, plots=12)
    assert page.locator("h1").text_content() == NAME
    assert page.locator("img").count() == 0
    assert page.locator("main > :first-child").inner_text().startswith("Act on: bleed leak")
    assert page.locator("#open .finding").count() == 2
    assert "sensor replaced (logged)" in page.locator("#signals svg text").all_text_contents()


def test_a_finding_opens_on_its_days_with_the_signals_that_moved(plant, result, browser):
    page = browser(plant / "out" / "report.html")
    (leak,) = [finding for finding in result.findings if finding.kind == "bleed_leak"]
    page.locator("#open .finding > summary").first.click()
    page.wait_for_selector("body[data-drawn] .copies .plot .trace")
    captions = page.locator(".copies figcaption").all_text_contents()
    assert [text.lower() for text in captions] == [*(label(each.signal) for each in leak.evidence[:4]), "bleed leak"]
    assert page.locator("#period input").first.input_value() == f"{leak.start - timedelta(days=4):%Y-%m-%d}"

    # What is drawn is health.csv and the export, row by row, but the expected values leave the leak out.
    traces = page.evaluate("plots.findLast(plot => plot.spec.key === 'exhaust_temperature').data")
    measured, expected, difference = (np.array(trace["y"], float) for trace in traces)
    health, data = pl.read_csv(plant / "out" / "health.csv"), pl.read_csv(plant / "data.csv")
    rows = len(measured)
    assert rows == pytest.approx(100 + 96, abs=3)
    assert [x[:19] for x in traces[0]["x"]] == [time[:19] for time in health["time"][-rows:]]
    assert measured == pytest.approx(data["exhaust_temperature"][-rows:].to_numpy(), abs=0.06)
    assert expected[:90] == pytest.approx(health["exhaust_temperature_expected"][-rows:][:90].to_numpy(), abs=0.06)
    (moved,) = [each.change for each in leak.evidence if each.signal == "exhaust_temperature"]
    assert np.nanmean(difference[-90:]) == pytest.approx(moved, rel=0.2)


def test_rows_without_stamps_are_shown_in_hours(plant, tmp_path, browser):
    text = (
        (plant / "unit.toml")
        .read_text("utf-8")
        .replace('column = "time"', 'start = 2025-01-01T00:00:00Z\nstep = "1 h"')
    )
    (tmp_path / "unit.toml").write_text(text, "utf-8")
    diagnose(pl.read_csv(plant / "data.csv").drop("time").head(1500), tmp_path / "unit.toml", tmp_path / "out")
    page = browser(tmp_path / "out" / "report.html")
    assert page.locator(".subtitle").inner_text().startswith("Hour 0 to hour 1,499")
    page.locator("#period input").first.fill("100")
    page.locator("#period input").last.fill("110")
    page.keyboard.press("Enter")
    page.wait_for_selector("body[data-drawn]")
    assert page.evaluate("plots.at(-1).data[0].x") == list(range(100, 111))


def test_the_networks_are_plotted_and_saved(tmp_path, browser):
    history = simulate(Scenario(sheet=TWO_SHAFT, hours=1200, fouling=Wear(3.0)))
    write_unit_and_data(tmp_path, history.unit, history.rows)
    with pytest.raises(InputError, match="networks"):
        diagnose(tmp_path / "data.csv", tmp_path / "unit.toml", tmp_path, save_networks="bif")
    found = diagnose(tmp_path / "data.csv", tmp_path / "unit.toml", tmp_path, "networks", save_networks="bif")
    assert "power_turbine_erosion" in found.summary.wear
    assert (tmp_path / "network-fouling.bif").is_file()
    captions = browser(tmp_path / "report.html").locator("#networks figcaption").all_text_contents()
    assert {"Fouling network", "Power turbine erosion network", "Sensor network"} <= set(captions)


def test_the_demo_finds_what_was_planted(tmp_path):
    kinds = [finding.kind for finding in demo(tmp_path).findings]
    assert [kinds.count(kind) for kind in ("bleed_leak", "wash", "sensor_bias", "erosion", "cold_spot")] == [
        3,
        1,
        1,
        1,
        1,
    ]
    assert {path.name for path in tmp_path.iterdir()} >= {*FILES, "data.csv", "unit.toml", "trip"}


def test_the_demo_never_replaces_a_plants_files(plant):
    with pytest.raises(InputError, match="would be lost"):
        demo(plant)


@pytest.mark.parametrize("column", ["corrected_heat_rate_pct", "corrected_output_pct"])
def test_corrected_performance_has_no_seasonal_wave(shared_data, column):
    case = shared_data / "histories" / "healthy"
    found = diagnose(case / "data.csv", case / "unit.toml")
    assert found.summary.verdict.tone == "good"
    assert found.health[column].rolling_mean(720).abs().max() < 0.3


@pytest.mark.parametrize(("case", "named"), [("dead-tag", "power"), ("dead-sensors", "exhaust temperature")])
def test_the_terminal_names_dead_signals(shared_data, tmp_path, case, named):
    folder = shared_data / "troubles" / case
    arguments = ["diagnose", folder / "data.csv", "--unit", folder / "unit.toml", "--out", tmp_path]
    printed = CliRunner().invoke(app, list(map(str, arguments))).stdout
    assert named in printed.splitlines()[0] and "No fault found" not in printed
    assert (" MW" in printed) == (named != "power")


def test_the_real_unit_gets_a_filter_forecast_and_its_output(shared_data):
    found = diagnose(sorted((shared_data / "plant").glob("gt_201[123].csv")), shared_data / "plant" / "unit.toml")
    month = found.summary.filter_forecast.in_30_days
    assert 200 < month.low < month.value < month.high < 600
    now = found.summary.performance
    assert any(job.kind == "wash" and job.measured and job.output_gained_pct > 0.5 for job in found.summary.upkeep)
    # Linear regressions of base-load rows below 18 degC give 156.1 MW in the baseline, and 153.4 in the last weeks.
    assert (now.baseline_power_mw, now.power_mw.value) == pytest.approx((156.1, 153.4), abs=1.2)
    implied = found.health.select(pl.col("corrected_output_mw") / (1 + pl.col("corrected_output_pct") / 100))[1440:]
    assert np.ptp(implied.to_numpy()) < 0.8 and not now.fuel_measured
    assert found.summary.per_running_day.total.lost_output_pct.value == pytest.approx(-now.power_change_pct.value)
    assert found.summary.verdict.tone != "good"
