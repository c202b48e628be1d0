import json
from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import gaspath
from gaspath.cli.main import app
from gaspath.domain.clock import DAY
from gaspath.domain.unit import Maintenance

PRICES = '\n[costs]\ncurrency = "=1+1"\nfuel_per_gj = 8\n'
FEBRUARY = slice(31 * 24, 59 * 24)


@pytest.fixture(scope="module")
def reported(washed, tmp_path_factory):
    """From February up to 11 March, with a steam turbine."""
    folder = tmp_path_factory.mktemp("period")
    unit = (washed[0] / "unit.toml").read_text() + PRICES
    (folder / "simple.toml").write_text(unit)
    (folder / "unit.toml").write_text(unit + '[steam_turbine]\npower = "130 MW"\ngas_turbines = 2\n')
    words = ["diagnose", str(washed[0] / "data.csv"), "--unit", str(folder / "unit.toml"), "--out", str(folder / "out")]
    assert CliRunner().invoke(app, [*words, "--from", "2025-02-01", "--to", "2025-03-11"]).exit_code == 0
    return folder / "out"


def test_the_workbook_has_the_months_as_they_were(reported, washed):
    sheets, truth = pl.read_excel(reported / "workbook.xlsx", sheet_id=0), washed[1].truth
    february, march = sheets["Months"].to_dicts()
    assert (february["month"], february["logged_hours"], march["logged_hours"]) == (date(2025, 2, 1), 28 * 24, 10 * 24)
    assert february["running_hours"] == pytest.approx(27 * 24, abs=1)
    assert february["starts"] + march["starts"] == 1
    assert february["energy_mwh"] == pytest.approx(truth["power"][FEBRUARY].sum() / 1e6, rel=0.002)
    mean = np.average(truth["corrected_output_pct"][FEBRUARY], weights=truth["running"][FEBRUARY])
    assert february["output_change_pct"] == pytest.approx(mean, abs=0.25)
    assert sheets["Losses"].filter(month=date(2025, 2, 1))["cost"].sum() == pytest.approx(february["cost"], abs=0.01)
    hourly, logged = sheets["Hourly"], pl.read_csv(washed[0] / "data.csv")
    assert (hourly["time"][0], len(hourly)) == (datetime(2025, 2, 1), len(pl.read_csv(reported / "health.csv")))
    assert hourly["exhaust_temperature [degC]"][0] == pytest.approx(logged["exhaust_temperature"][31 * 24], abs=1e-3)
    assert hourly["exhaust_temperature_expected [degC]"][0] == pytest.approx(
        logged["exhaust_temperature"][31 * 24], abs=8
    )
    assert "=1+1" in sheets["About"]["value"]
    assert "fouling" in sheets["Findings"]["kind"]


def test_the_report_shows_the_months_the_wash_and_the_sum(reported, washed, browser):
    (test,) = json.loads((reported / "summary.json").read_text())["work_tests"]
    truth = washed[1].truth["corrected_output_pct"]
    assert test["output_change_pct"]["value"] == pytest.approx(truth[59 * 24 + 12] - truth[57 * 24 + 12], abs=0.3)
    page = browser(reported / "report.html")
    assert "Feb 2025" in page.inner_text("#months")
    assert "agrees" in page.inner_text("#upkeep") and not page.is_visible("#work-tests")  # one gain for one wash
    assert "±" in page.text_content("#work-tests")
    assert "combined cycle" in page.inner_text("#sum")


def test_an_overhaul_is_tested_across_its_new_baseline(washed, tmp_path):
    (tmp_path / "unit.toml").write_text((washed[0] / "unit.toml").read_text().replace('"wash"', '"overhaul"'))
    (test,) = gaspath.diagnose(washed[0] / "data.csv", tmp_path / "unit.toml").work_tests
    truth = washed[1].truth["corrected_output_pct"]
    assert "overhaul" in test.kinds
    assert test.output_change_pct.value == pytest.approx(truth[59 * 24 + 12] - truth[57 * 24 + 12], abs=0.3)
    assert test.output_change_pct.margin > 1  # its meters may be new


def test_steam_gives_back_about_half_of_the_extra_fuels_cost(reported, washed):
    simple = gaspath.diagnose(
        washed[0] / "data.csv", reported.parent / "simple.toml", start="2025-02-01", end="2025-03-11"
    )
    alone = simple.summary.since_baseline.total
    combined = json.loads((reported / "summary.json").read_text())["since_baseline"]
    # 65 MW of steam from 243 MW of exhaust heat, in a cycle of 190 MW from 368 MW of fuel.
    assert combined["total"]["cost"]["value"] / alone.cost.value == pytest.approx(1 - 65 / 243 * 368 / 190, abs=0.04)
    assert (alone.steam_mwh.value, combined["terms"]["cycle"]) == (0, "combined")


def test_a_period_without_rows_is_refused(washed):
    with pytest.raises(gaspath.InputError, match="The data runs from 2025-01-01 to 2025-03-21"):
        gaspath.diagnose(washed[0] / "data.csv", washed[0] / "unit.toml", start=date(2026, 1, 1))


@pytest.mark.parametrize("overhaul", [False, True])
def test_the_months_rest_on_the_baseline_that_the_summary_gives(washed, overhaul):
    found = gaspath.diagnose(washed[0] / "data.csv", washed[0] / "unit.toml")
    record, columns = found.record, found.record.health.columns
    # As if the corrections to the reference weather had been learnt anew, by 1 % a month.
    implied = 100 + (record.health.time - record.health.time[0]) / (30 * DAY)
    columns["corrected_output_mw"][:] = implied * (1 + columns["corrected_output_pct"] / 100)
    jobs = (Maintenance(datetime(2025, 3, 1, tzinfo=UTC), "overhaul"),) * overhaul
    found = replace(found, record=replace(record, unit=replace(record.unit, maintenance=jobs)))
    now, before = found.summary.performance.baseline_power_mw, implied[58 * 24] if overhaul else implied[-1]
    baselines = [month.output_mw / (1 + month.output_change_pct / 100) for month in found.months]
    assert now == pytest.approx(implied[-1])
    assert baselines == pytest.approx([before, before, now], abs=0.01)
