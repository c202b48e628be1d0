"""Faults planted in simulated rings, and the validator alone."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.monitors.ring.monitor import RingMonitor
from gaspath.diagnosis.monitors.ring.readings import allowable_spread
from gaspath.diagnosis.preparation.phase import phase_at
from gaspath.domain.clock import HOUR, to_datetime, to_micros
from gaspath.domain.findings import Kind
from gaspath.domain.health import Status
from gaspath.domain.rows import Rows
from gaspath.domain.statistics import row_medians
from gaspath.domain.unit import Exclusion, Maintenance, Period, Ring, Unit
from gaspath.live.store.trees import pack, unpack
from gaspath.simulation.histories.ring import ring_readings
from gaspath.simulation.histories.scenario import HEAVY_DUTY
from gaspath.simulation.histories.thermocouples import SIGNAL, Spot, ThermocoupleFault, Thermocouples

HOURS, BASELINE, START, LASTING = 1600, 500, 800, 240


class Plant:
    """A ring behind a daily load, with no gas path signal."""

    def __init__(self, ring=None, seed=0, per_hour=1, load=None, liquid=None, **changes):
        ring = replace(ring or Thermocouples(), **changes)
        hours = self.hours = np.arange(HOURS * per_hour) / per_hour
        load = (load or (lambda h: 0.78 + 0.15 * np.sin(h * np.pi / 12) + 0.07 * np.sin(h / 37)))(hours)
        inlet, self.mean = 288 + 8 * np.sin(hours / 150), 740 + 100 * load
        on_liquid = liquid(hours) if liquid else np.zeros(len(hours), bool)
        self.readings = np.column_stack(
            list(ring_readings(ring, hours, self.mean, inlet, load, on_liquid, seed).values())
        )
        self.names = [ring.column(number + 1) for number in range(ring.count)]
        self.values = {"power": load * HEAVY_DUTY.power, "ambient_temperature": inlet}
        self.values |= {"liquid_fuel_flow": 8.0 * on_liquid} if liquid else {}
        baseline, declared = Period(at(0), at(BASELINE)), ring.declared(HEAVY_DUTY.power)
        self.unit = Unit("GT", HEAVY_DUTY, None, baseline, (*self.values, SIGNAL), ring=declared)

    def rows(self):
        channels = {SIGNAL: dict(zip(self.names, self.readings.T, strict=True))}
        time, values = np.round(self.hours * HOUR).astype(np.int64), self.values | {SIGNAL: row_medians(self.readings)}
        return Rows(time, values, np.zeros(len(time), bool), channels)

    def watch(self, cuts=(), work=None, saved=False, **changes):
        unit, rows, ledger, parts = replace(self.unit, **changes), self.rows(), Ledger(), []
        status = np.full(len(rows), Status.OK)
        within = (rows.time >= to_micros(unit.baseline.start)) & (rows.time < to_micros(unit.baseline.end))
        validator = RingMonitor.calibrate(unit, rows[within], status[within])
        due = np.searchsorted(rows.time, to_micros(work.time)) if work else 0
        for first, end in pairwise(sorted({0, due, int(within.argmax()), *cuts, len(rows)})):
            validator.enter(phase_at(unit.baseline, now := int(rows.time[first])), now, ledger)
            if work and first == due:
                validator.maintain(work, ledger)
            parts.append(validator.step(unit, rows[first:end], status[first:end], ledger))
            validator = unpack(pack(validator), RingMonitor) if saved else validator
        self.columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return ledger.drain()

    def mean_error(self):
        return (self.columns[f"{SIGNAL}_voted"] - self.mean)[(self.hours >= START) & (self.hours < START + LASTING)]


def at(hour):
    return to_datetime(hour * HOUR)


def hour(moment):
    return to_micros(moment) / HOUR


RINGS = {
    "usual": Thermocouples(),
    "odd count": Thermocouples(13, 10),
    "one for each combustor": Thermocouples(16, 16),
    "wide": Thermocouples(31, 18, streak_width=1.8),
    "narrow": Thermocouples(27, 14, streak_width=0.8),
    "turning the other way": Thermocouples(swirl_degrees=(-130.0, -5.0)),
}


@pytest.mark.parametrize("name", RINGS)
def test_a_healthy_ring_is_quiet_and_gives_its_mean(name):
    plant = Plant(RINGS[name], seed=1)
    assert plant.watch() == []
    np.testing.assert_allclose(plant.columns[f"{SIGNAL}_voted"], plant.readings.mean(axis=1), atol=1e-6)


@pytest.mark.parametrize("size", [-6.0, 12.0, -68.0, -200.0])
@pytest.mark.parametrize("name", RINGS)
def test_a_spot_is_found_within_a_day_with_its_combustor_size_and_end(name, size):
    plant = Plant(RINGS[name], spots=(Spot(7, START, size, LASTING),))
    (found,) = plant.watch()
    assert (found.kind, found.combustor) == (Kind.COLD_SPOT if size < 0 else Kind.HOT_SPOT, 7)
    assert found.size_k == pytest.approx(size, abs=2, rel=0.2)
    assert START < hour(found.raised) <= START + 24
    assert (hour(found.start), hour(found.end)) == pytest.approx((START, START + LASTING), abs=24)
    assert " was " in found.message and "Inspect" not in found.message
    assert abs(plant.mean_error().mean()) < 0.02 * abs(size)


def test_a_growing_spot_is_not_learnt_as_healthy():
    (found,) = Plant(spots=(Spot(3, 600, -40.0, growth_h=40 * 24),)).watch()
    assert (found.kind, found.combustor, found.end) == (Kind.COLD_SPOT, 3, None)
    assert hour(found.raised) < 600 + 9 * 24
    assert found.size_k == pytest.approx(-40, rel=0.15)
    assert "growing" in found.message and "Inspect the fuel nozzles" in found.message


def test_without_a_chart_the_turning_is_learnt_and_no_combustor_is_named():
    plant = Plant(chart_error=None, spots=(Spot(7, START, -8.0, LASTING),))
    (found,) = plant.watch()
    assert (found.kind, found.combustor) == (Kind.COLD_SPOT, None)
    error = plant.columns["swirl_deg"] - Thermocouples().swirl(plant.values["power"] / HEAVY_DUTY.power)
    assert np.std(error[BASELINE:]) < 2  # of a swirl that moves by 55 degrees


def test_a_chart_that_is_off_is_refined():
    plant = Plant(chart_error=0.25)
    plant.watch()
    error = plant.columns["swirl_deg"] - Thermocouples().swirl(plant.values["power"] / HEAVY_DUTY.power)
    assert np.abs(error[BASELINE:]).max() < 6  # the chart is up to 18 degrees off


def test_columns_listed_the_wrong_way_round_name_no_combustor():
    plant = Plant(spots=(Spot(7, START, -15.0),))
    plant.readings = plant.readings[:, ::-1]
    (found,) = plant.watch()
    assert found.combustor is None and "check the order of the columns" in found.message


@pytest.mark.parametrize("chart_error", [0.1, None])
@pytest.mark.parametrize("seed", range(3))
def test_loads_that_the_baseline_lacked_are_learnt(chart_error, seed):
    def load(hours):
        return 1 - (hours > 600) * (0.25 + 0.25 * np.sin(hours * np.pi / 12)) + 0.01 * np.sin(hours / 9)

    plant = Plant(seed=seed, load=load, chart_error=chart_error, spots=(Spot(2, 1300, -8.0),))
    assert [(found.kind, hour(found.raised) // 50) for found in plant.watch()] == [(Kind.COLD_SPOT, 26)]


FAULTS = {
    Kind.SENSOR_BIAS: -10.0,
    Kind.SENSOR_DRIFT: 25.0,
    Kind.SENSOR_ERRATIC: -150.0,
    Kind.SENSOR_STUCK: 0.0,
}


@pytest.mark.parametrize("per_hour", [1, 6])
@pytest.mark.parametrize("kind", FAULTS)
def test_a_thermocouples_own_fault_is_named_and_does_not_move_the_mean(kind, per_hour):
    plant = Plant(per_hour=per_hour, faults=(ThermocoupleFault(kind, 5, START, LASTING, FAULTS[kind]),))
    (found,) = plant.watch()
    assert (found.kind, found.column, found.combustor) == (kind, "exhaust_temperature_5", None)
    if kind in (Kind.SENSOR_BIAS, Kind.SENSOR_DRIFT):
        assert found.size_k == pytest.approx(FAULTS[kind], rel=0.15)
    assert hour(found.end) == pytest.approx(START + LASTING, abs=24)
    # Until a drift is found it is in the mean. Left in, these faults would move it by 0.4 to 6 K.
    assert abs(plant.mean_error()[len(plant.mean_error()) // 2 :].mean()) < 0.15
    assert np.abs(plant.mean_error()).max() < 0.8


@pytest.mark.parametrize("reading", [np.nan, 290.0])
def test_dead_neighbours_from_the_start_are_named_and_a_spot_is_still_found(reading):
    plant = Plant(spots=(Spot(12, START, -10.0),))
    plant.readings[:, 3:5] = reading
    seen = {(found.kind, found.combustor or found.column) for found in plant.watch()}
    assert seen == {
        (Kind.SENSOR_STUCK, "exhaust_temperature_4"),
        (Kind.SENSOR_STUCK, "exhaust_temperature_5"),
        (Kind.COLD_SPOT, 12),
    }
    assert np.nanmax(plant.columns["spread_1_k"]) < 70


def test_open_circuits_for_minutes_at_a_time_are_named():
    plant = Plant(per_hour=6)
    rows = np.random.default_rng(0).choice(np.arange(6 * START, 6 * (START + LASTING)), LASTING // 3)
    plant.readings[rows, 7] = 255.0
    (found,) = plant.watch()
    assert (found.kind, found.column) == (Kind.SENSOR_ERRATIC, plant.names[7])
    assert np.abs(plant.mean_error()).max() < 0.5


def test_most_of_a_ring_going_dead_is_not_passed_over():
    plant = Plant()
    plant.readings[START:, :15] = np.nan
    assert sorted((found.kind, found.column) for found in plant.watch()) == sorted(
        (Kind.SENSOR_STUCK, name) for name in plant.names[:15]
    )
    assert np.abs(plant.mean_error()[1:]).mean() < 1


def test_a_small_spot_does_not_hide_a_spread_beyond_the_limit():
    plant = Plant(spots=(Spot(4, 0, -45.0), Spot(11, 600, 6.0)))
    plant.values["compressor_exit_temperature"] = np.where(plant.hours < START, 400.0, 900.0)  # lowers the limit
    findings = plant.watch()
    assert [found.combustor for found in findings] == [11, 4]
    assert "beyond its limit" in findings[1].message


def test_faults_at_once_are_told_apart():
    spots = (Spot(2, START, -30.0), Spot(9, START, 12.0))
    plant = Plant(spots=spots, faults=(ThermocoupleFault(Kind.SENSOR_BIAS, 23, START + 100, size_k=15.0),))
    seen = {(found.kind, found.combustor or found.column) for found in plant.watch()}
    assert seen == {(Kind.COLD_SPOT, 2), (Kind.HOT_SPOT, 9), (Kind.SENSOR_BIAS, "exhaust_temperature_23")}


def test_a_small_spot_that_suddenly_worsens_says_so_within_hours():
    plant = Plant(spots=(Spot(2, START, -8.0), Spot(2, HOURS - 8, -60.0)))
    (found,) = plant.watch()
    assert found.size_k < -40


def test_a_sparse_ring_names_both_causes():
    plant = Plant(Thermocouples(6, 12, chart_error=None))
    plant.readings[START:, 2] -= 30
    (found,) = plant.watch()
    assert {found.kind, *(cause.kind for cause in found.alternatives)} == {Kind.COLD_SPOT, Kind.SENSOR_BIAS}
    assert found.column == "exhaust_temperature_3" and "rule out" in found.message


@pytest.mark.parametrize("fuel", ["liquid", None])
def test_a_spot_on_one_fuel_says_so_and_stays_open_on_the_other(fuel):
    plant = Plant(liquid=lambda hours: (hours % 200 < 50) & (hours < 1300), spots=(Spot(4, START, -25.0, fuel=fuel),))
    (found,) = plant.watch()
    assert (found.kind, found.combustor, found.end) == (Kind.COLD_SPOT, 4, None)
    assert (", on " in found.message) == ("on liquid fuel only" in found.message) == bool(fuel)


@pytest.mark.parametrize("size", [-70.0, -150.0])
def test_a_spread_beyond_the_allowable_is_found_in_the_baseline_and_its_repair_is_no_fault(size):
    (found,) = Plant(spots=(Spot(4, 0, size, START),)).watch()
    assert (found.kind, found.combustor) == (Kind.COLD_SPOT, 4)
    assert hour(found.raised) < 24 and hour(found.end) == pytest.approx(START, abs=12)
    assert "beyond its limit" in found.message


@pytest.mark.parametrize(("kind", "signal"), [("overhaul", None), ("sensor_replaced", SIGNAL)])
def test_new_thermocouples_at_declared_work_raise_nothing_and_are_still_watched(kind, signal):
    plant = Plant(
        faults=(ThermocoupleFault(Kind.SENSOR_BIAS, 5, 600, START - 600, 15.0),), spots=(Spot(9, 1100, -7.0),)
    )
    plant.readings[START:, ::2] += np.random.default_rng(0).normal(0, 8, 12)
    bias, spot = plant.watch(work=Maintenance(at(START), kind, signal))
    assert (bias.column, bias.end, spot.combustor) == ("exhaust_temperature_5", at(START), 9)


def test_a_change_all_round_the_ring_is_reported_and_then_learnt():
    plant = Plant(spots=(Spot(9, 1300, -7.0),))
    plant.readings[START:] = Plant(seed=5, spots=(Spot(9, 1300, -7.0),)).readings[START:]
    *worst, change, spot = plant.watch()
    assert len(worst) <= 1  # the combustor that changed most may stand out
    assert (change.kind, hour(change.start), spot.combustor) == (Kind.UNEXPLAINED, START, 9)
    assert hour(change.end) == pytest.approx(START + 336, abs=2) and "then learnt" in change.message


@pytest.mark.parametrize("failure", [lambda power: power[0], lambda power: 1.15 * power])
@pytest.mark.parametrize("seed", range(3))
def test_a_wrong_load_blames_no_combustor_and_spoils_nothing(failure, seed):
    plant = Plant(seed=seed, spots=(Spot(9, 1200, -7.0),))
    plant.values["power"][START : START + LASTING] = failure(plant.values["power"][START : START + LASTING])
    change, spot = plant.watch()
    assert (change.kind, spot.combustor) == (Kind.UNEXPLAINED, 9)
    assert hour(change.end) == pytest.approx(START + LASTING, abs=24)


def test_a_frozen_ring_is_no_change_of_its_pattern():
    plant = Plant()
    plant.readings[START : START + LASTING] = plant.readings[START]
    assert plant.watch() == []


def test_excluding_the_signal_closes_its_findings():
    plant = Plant(spots=(Spot(4, START, -25.0),))
    plant.readings[1000:] = np.nan
    (found,) = plant.watch(exclusions=(Exclusion(Period(at(1000), at(HOURS)), SIGNAL),))
    assert found.end == at(1000)


def test_the_pattern_is_the_baselines_and_not_that_of_earlier_rows():
    plant = Plant(spots=(Spot(4, 0, -20.0, 400),))
    assert plant.watch(baseline=Period(at(400), at(900))) == []


def test_a_ring_that_the_baseline_lacks_is_learnt_later():
    plant = Plant(spots=(Spot(4, 1200, -12.0),))
    plant.readings[:600] = np.nan
    assert [found.combustor for found in plant.watch()] == [4]


def test_any_split_of_the_rows_and_a_saved_state_give_the_same():
    spots = (Spot(4, 700, -25.0, 300, 200), Spot(9, 1100, 9.0, fuel="liquid"))
    faults = (ThermocoupleFault(Kind.SENSOR_ERRATIC, 5, 900, 100, -90.0),)
    plant = Plant(per_hour=3, liquid=lambda hours: hours % 100 < 30, spots=spots, faults=faults)
    whole, columns = plant.watch(), plant.columns
    assert len(whole) == 3
    cuts = np.r_[np.random.default_rng(0).integers(1, 3 * HOURS, 60), 2700:2760].tolist()
    assert plant.watch(cuts, saved=True) == whole
    for name, values in columns.items():
        np.testing.assert_array_equal(plant.columns[name], values, name)


def test_the_three_spreads():
    plant = Plant()
    plant.watch()
    ordered = np.sort(plant.readings, axis=1)
    for number in range(3):
        np.testing.assert_allclose(
            plant.columns[f"spread_{number + 1}_k"], ordered[:, -1] - ordered[:, number], atol=0.01
        )


def test_the_allowable_spread_is_that_of_a_real_controller(shared_data):
    table = pl.read_csv(shared_data / "snapshots" / "frame-9f.csv").drop_nulls("TTXSPL [K]")
    exhaust, discharge = (table[name].to_numpy() + 273.15 for name in ("TTXM [degC]", "CTD [degC]"))
    np.testing.assert_allclose(allowable_spread(Ring(SIGNAL), exhaust, discharge), table["TTXSPL [K]"], atol=0.1)


def test_the_allowable_spreads_constants_can_be_set():
    plant = Plant()
    (found,) = plant.watch(ring=replace(plant.unit.ring, allowable_spread=(0.0, 0.0, 27.0)))
    np.testing.assert_allclose(plant.columns["allowable_spread_k"], 15.0)
    assert "beyond its limit of 15 K" in found.message
