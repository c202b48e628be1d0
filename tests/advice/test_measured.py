"""Advice that rests on the measured output, against the simulator's truth."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from gaspath.advice.causes import CAUSES, CauseInfo, Effect
from gaspath.advice.condition import by_cause
from gaspath.advice.forecast import fouling_thresholds
from gaspath.advice.ranking import FleetUnit
from gaspath.advice.summary import advise
from gaspath.domain.clock import to_datetime, to_micros
from gaspath.domain.findings import Finding, FindingSpell, Kind
from gaspath.domain.health import LEVELS
from gaspath.domain.unit import Costs
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.named import plant_year
from gaspath.simulation.histories.scenario import Leak, Wash, Wear

WASH_H = 2400
PLANT = replace(plant_year(1), hours=3800, stops=(), fouling=Wear(1.5), erosion=Wear(0.2), washes=(Wash(WASH_H),))
WEATHER_ONLY = replace(PLANT, signals=("ambient_temperature", "ambient_pressure", "relative_humidity", "power"))
PRICES = Costs("EUR", fuel_per_gj=8.0, power_per_mwh=140.0, wash=40_000.0)


@pytest.fixture(scope="module")
def diagnosed(record_of):
    def run(scenario):
        history = simulate(scenario, 1)
        record = record_of(replace(history, unit=replace(history.unit, costs=PRICES)))
        return record, advise(record).summary, history.truth

    return run


@pytest.fixture(scope="module")
def full(diagnosed):
    return diagnosed(PLANT)


@pytest.fixture(scope="module")
def bare(diagnosed):
    return diagnosed(WEATHER_ONLY)


@pytest.fixture(params=["full", "bare"])
def either(request):
    return request.getfixturevalue(request.param)


def test_the_losses_add_up_to_the_measured_output(either):
    record, summary, truth = either
    now, costs = summary.performance, summary.per_running_day
    assert now.power_measured
    assert now.power_change_pct.value == pytest.approx(truth["corrected_output_pct"][-1], abs=0.4)
    assert sum(part.lost_output_pct.value for part in costs.parts) == pytest.approx(-now.power_change_pct.value)
    assert costs.total.lost_capacity_mw.value == pytest.approx(now.baseline_power_mw - now.power_mw.value)
    assert costs.total.lost_output_pct.margin == pytest.approx(now.power_change_pct.margin)
    assert FleetUnit.of("a", summary, record.unit).output_change_pct == now.power_change_pct.value


def test_the_losses_add_up_to_the_measured_heat_rate(full):
    _, summary, _ = full
    parts = summary.per_running_day.parts
    assert sum(part.heat_rate_pct.value for part in parts) == pytest.approx(
        summary.performance.heat_rate_change_pct.value
    )
    assert abs(summary.per_running_day.rest.lost_output_pct.value) < 0.6


def test_lost_sales_are_those_of_the_rows_at_base_load(either):
    _, summary, truth = either
    rows = slice(int(PLANT.baseline_h), None)
    loss = -truth["corrected_output_pct"][rows] / 100
    lost_mwh = (truth["power"][rows] * truth["base_load"][rows] * loss / (1 - loss)).sum() / 1e6
    assert summary.since_baseline.total.lost_mwh.value == pytest.approx(lost_mwh, rel=0.25)


def test_a_wash_that_was_not_logged_has_its_measured_gain(either):
    record, summary, truth = either
    (wash,) = summary.upkeep
    seen = max(record.index(to_micros(wash.time)), WASH_H + 1)
    gain = truth["corrected_output_pct"][seen] - truth["corrected_output_pct"][WASH_H - 1]
    # From power alone, the higher base load is recognised only after some days.
    slack = timedelta(days=2 if summary.wear["fouling"] else 10)
    assert abs(wash.time - to_datetime(record.health.time[WASH_H])) < slack
    assert wash.measured and wash.output_gained_pct == pytest.approx(gain, abs=0.5)


def test_power_and_weather_give_money_and_a_wash_date(bare, full):
    (_, summary, truth), (_, informed, _) = bare, full
    costs = summary.per_running_day
    assert [part.cause for part in costs.parts] == ["unexplained"]
    assert summary.performance.heat_rate_change_pct is None
    assert costs.total.extra_fuel_pct.low < np.nanmean(truth["extra_fuel_pct"][-48:]) < costs.total.extra_fuel_pct.high
    assert costs.total.cost.value == pytest.approx(informed.per_running_day.total.cost.value, rel=0.35)
    assert abs(summary.next_wash.date - informed.next_wash.date) < timedelta(days=14)


def test_the_verdict_says_what_was_measured_where_wear_cannot_be(bare, diagnosed):
    summary = bare[1]
    assert summary.verdict.tone == "warn"
    assert f"base-load output down {-summary.performance.power_change_pct.value:.1f} %" in summary.verdict.headline
    healthy = diagnosed(replace(WEATHER_ONLY, fouling=Wear(), erosion=Wear(), washes=()))[1]
    assert (healthy.verdict.tone, healthy.upkeep) == ("unknown", ())
    assert healthy.verdict.headline.startswith("Measured base-load output is")
    assert any("To tell more, add" in line for line in healthy.verdict.details)


def test_the_end_of_a_fault_is_not_a_wash(diagnosed):
    assert diagnosed(replace(WEATHER_ONLY, washes=(), leaks=(Leak(WASH_H, 170, 2.0),)))[1].upkeep == ()


def test_output_that_has_not_been_read_for_weeks_is_no_longer_called_measured(full):
    record = full[0]
    base_load = np.where(np.arange(len(record.health)) < 3000, record.health.columns["base_load"], 0.0)
    health = replace(record.health, columns=record.health.columns | {"base_load": base_load})
    now = advise(replace(record, health=health)).summary.performance
    assert not now.power_measured
    assert now.power_last_measured == to_datetime(record.health.time[np.flatnonzero(base_load)[-1]])


def test_a_control_change_counts_only_within_its_episodes(full):
    record = full[0]
    at = [to_datetime(record.health.time[row]) for row in (1000, 1100, 1300)]
    spells = (FindingSpell(at[0], at[1]), FindingSpell(at[2], None))
    change = Finding("c", Kind.CONTROL_CHANGE, None, at[0], at[0], None, -1.5, 0.9, (), "", spells)
    record = replace(record, findings=[*record.findings, change])
    gains = by_cause(record, np.array([900, 1050, 1200, 1400]))["control_change"].condition.control_gain
    assert gains.tolist() == [0, -0.015, 0, -0.015]
    (part,) = [part for part in advise(record).summary.per_running_day.parts if part.cause == "control_change"]
    assert part.lost_output_pct.value == pytest.approx(1.5, abs=0.1)
    assert part.extra_fuel_pct.value == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("target", "size"), [("turbine_efficiency", -0.003), ("inlet_pressure", -1000.0)])
def test_a_line_in_the_table_of_causes_prices_a_fault(full, monkeypatch, target, size):
    record, summary, _ = full
    effect = Effect(target, "new_fault", scale=10)
    monkeypatch.setitem(CAUSES, "new", CauseInfo("New", "recoverable", "mend", Kind.HOT_SPOT, effect))
    assert "new" not in by_cause(record, record.diagnosed[-1:])
    columns = record.health.columns | {"new_fault": np.full(len(record.health), 10 * size)}
    costs = advise(replace(record, health=replace(record.health, columns=columns))).summary.per_running_day
    before, after = ({p.cause: p.lost_output_pct.value for p in c.parts} for c in (summary.per_running_day, costs))
    engine = record.calibration.engine
    inputs, factors = engine.conditions(288.15, 101325.0, 0.6, 0.0), size * np.equal(engine.factors, target)
    faulty = engine.base_load(inputs + size * np.equal(engine.INPUTS, target), factors) / engine.base_load(inputs)
    assert after["new"] == pytest.approx(100 * (1 - faulty[0, engine.outputs.index("power")]), abs=0.05)
    source = "erosion" if target == "turbine_efficiency" else "unexplained"
    assert after["new"] + after[source] == pytest.approx(before[source], abs=0.1)


def test_a_level_that_is_already_given_is_not_forecast(full):
    record = full[0]
    rows = len(record.health)

    def thresholds(level):
        columns = {"fouling_pct": np.full(rows, 1.96), "fouling_level": np.full(rows, LEVELS.index(level))}
        health = replace(record.health, columns=record.health.columns | columns)
        return fouling_thresholds(replace(record, health=health))

    assert (thresholds("L"), thresholds("M")) == ({"M": 2.0}, {"H": 3.0})
