"""What happens in a plant's ordinary life raises nothing false, and is not taken for wear."""

from datetime import timedelta

import numpy as np
import pytest

from gaspath.diagnosis import fold
from gaspath.domain.findings import Kind
from gaspath.domain.health import Status
from gaspath.domain.unit import Exclusion, Period, PlantUnit
from gaspath.histories import (
    AntiIcing,
    BleedHeat,
    Controller,
    Cooler,
    Cycling,
    Dropout,
    HeatSoak,
    Historian,
    Injection,
    Load,
    Recalibration,
    SensorFault,
    Shift,
    Spell,
    Stop,
    Variation,
    Wash,
    Wear,
    Weather,
)

T2, T3, P3 = "compressor_inlet_temperature", "compressor_exit_temperature", "compressor_exit_pressure"
T5, VANES = "exhaust_temperature", "guide_vane_position"
HEALTHY = {"fouling": Wear(), "erosion": Wear()}
# Each mode's part of a scenario, and the signal that shows it.
MODES = {
    "steam": ({"injection": Injection("steam")}, "steam_injection_flow"),
    "water": ({"injection": Injection("water", fuel_ratio=0.7)}, "water_injection_flow"),
    "bleed-heat": ({"bleed_heat": BleedHeat()}, T2),
    "anti-icing": ({"anti_icing": AntiIcing(), "weather": Weather(coldest_day=40)}, T2),
    "cooler": ({"cooler": Cooler(), "weather": Weather(coldest_day=150)}, T2),
    "second-fuel": ({"liquid_fuel": (Spell(900, 60), Spell(1200, 100))}, "liquid_fuel_flow"),
}


def assert_near_the_truth(run, wear=0.4, output=0.4):
    assert max(run.rms("fouling"), run.rms("erosion")) < wear
    assert run.rms("corrected_output") < output


@pytest.mark.parametrize(
    "change", [Variation(per_1000h=80), Variation(steps=(Shift(1000, 70),))], ids=["creep", "step"]
)
def test_back_pressure_is_named_and_is_not_erosion(plant, track, change):
    run = track(plant(back_pressure_pct=change, **HEALTHY))
    assert [finding.kind for finding in run.findings] == [Kind.BACK_PRESSURE]
    assert run.findings[0].size_pct == pytest.approx(run.history.truth["back_pressure_pct"][-1], rel=0.3)
    assert_near_the_truth(run)


@pytest.mark.parametrize(
    "changes",
    [
        {"heating_value_pct": Variation(sd=1.5, lasting_h=100)},
        {"heating_value_pct": Variation(sd=1.5, lasting_h=100), "controller": Controller(base_load_only=True)},
    ],
    ids=["any-load", "base-load"],
)
def test_a_wandering_heating_value_is_not_erosion(plant, track, changes):
    run = track(plant(**changes, **HEALTHY))
    assert [finding.kind for finding in run.findings] in ([], [Kind.FUEL_QUALITY])
    assert_near_the_truth(run)


def test_a_step_of_the_heating_value_names_the_meter_as_its_alternative(plant, track):
    run = track(plant(heating_value_pct=Variation(steps=(Shift(1000, -4),))))
    assert run.named == [(Kind.FUEL_QUALITY, None)]
    assert run.abrupt[0].size_pct == pytest.approx(-4, abs=1)
    assert "fuel_flow" in [cause.signal for cause in run.abrupt[0].alternatives]
    assert_near_the_truth(run)


@pytest.mark.parametrize(
    "changes",
    [
        {"heating_value_pct": Variation(steps=(Shift(1000, -4),)), "also": ("fuel_heating_value",)},
        {"fuel_temperature_k": Variation(steps=(Shift(1000, 160),))},
        {"grid_frequency_pct": Variation(sd=0.4, lasting_h=6, steps=(Shift(1000, -1.5, 300),))},
    ],
    ids=["heating-value", "fuel-temperature", "grid-frequency"],
)
def test_a_logged_boundary_condition_is_corrected_for(plant, track, changes):
    run = track(plant(**changes))
    assert run.named == []
    assert_near_the_truth(run)
    assert run.rms("corrected_heat_rate") < 0.3


@pytest.mark.parametrize(("signal", "size"), [(VANES, 1.0)])
def test_a_recalibration_at_an_outage_is_no_fault_of_the_engine(plant, track, signal, size):
    run = track(plant(stops=(Stop(1000, 100),), recalibrations=(Recalibration(signal, 1050, size),), **HEALTHY))
    assert {finding.kind for finding in run.findings} <= {Kind.SENSOR_BIAS, Kind.CONTROL_CHANGE}
    assert len(run.findings) <= 1
    assert max(run.outside("fouling"), run.outside("erosion")) < 0.2


@pytest.mark.parametrize("mode", MODES)
def test_a_logged_mode_raises_nothing(plant, track, mode):
    changes, signal = MODES[mode]
    run = track(plant(**changes))
    assert signal in run.history.unit.signals
    assert 0.05 < run.history.truth[next(iter(changes))][672:].mean() < 0.95
    assert run.named == []
    assert_near_the_truth(run)


@pytest.mark.parametrize("mode", ["steam", "water", "bleed-heat", "cooler"])
def test_an_unlogged_mode_is_one_finding_that_names_its_tag(plant, track, mode):
    changes, signal = MODES[mode]
    run = track(plant(**changes, without=(signal,)))
    assert run.named == [(Kind.OPERATING_MODE, None)]
    assert signal in run.abrupt[0].message
    assert_near_the_truth(run, wear=0.6, output=0.7)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("hidden", [(), (VANES,)], ids=["vanes", "hidden-vanes"])
def test_steam_that_is_seldom_off_is_found_in_the_baseline_with_its_threshold(plant, seed, hidden):
    changes = {"injection": Injection(above_load=0.66), "hours": 700, "also": (T2,)}
    history = plant(seed, **changes, without=("steam_injection_flow", *hidden))
    assert history.truth["injection"][:672].mean() > 0.8
    calibration = fold.calibrate(history.unit, history.rows).calibration
    assert calibration.modes == {
        "steam_ratio": pytest.approx(1.0, abs=0.55 if hidden else 0.3)
    }  # the vanes take up a part
    assert "steam_ratio" in calibration.schedules


@pytest.mark.parametrize("seed", [3, 10, 12])
def test_water_that_is_off_in_a_few_hours_is_sized_at_its_exact_threshold(plant, seed):
    water = Injection("water", fuel_ratio=0.5, above_load=0.6)
    history = plant(seed, injection=water, hours=700, also=(T2,), without=("water_injection_flow",))
    assert history.truth["injection"][:672].mean() > 0.95
    modes = fold.calibrate(history.unit, history.rows).calibration.modes
    assert modes == {"water_ratio": pytest.approx(0.5, abs=0.08)}


def test_with_hidden_vanes_base_load_is_found_anew_after_a_wash(plant, track):
    changes = {"fouling": Wear(4.0), "stops": (Stop(1500, 60),), "washes": (Wash(1560, declared=True),)}
    run = track(plant(2, hours=1900, without=(VANES,), **changes))
    marked, true = run.health.columns["base_load"][1560:] > 0, run.history.truth["base_load"][1560:] > 0
    assert np.abs(run.error("corrected_output")[0][-300:]).mean() < 0.3
    assert (marked & true).sum() > 0.6 * true.sum()


def test_part_hours_and_heat_soak_are_not_wear(plant, track):
    run = track(plant(cycling=Cycling(), heat_soak=HeatSoak(), historian=Historian(averaged=True), **HEALTHY))
    assert run.findings == []
    assert_near_the_truth(run)
    truth, diagnosed = run.history.truth, run.health.status == Status.OK
    assert diagnosed[truth["steady"] == 1].mean() > 0.85
    # A row that lacks only a minute of running is as good as a whole one.
    taken_for_whole = diagnosed & (truth[P3] < 0.97 * run.health.columns[f"{P3}_expected"])
    assert taken_for_whole.sum() < 0.05 * np.sum((truth["running"] == 1) & (truth["steady"] == 0))


def test_steady_running_at_low_load_is_not_a_transient(plant, track):
    history, low = plant(hours=1000), plant(hours=1000, load=Load(0.12, 0.0, 0.0, lowest=0.1))
    values = {name: np.concatenate([v[:900], low.rows.values[name][900:]]) for name, v in history.rows.values.items()}
    run = track(history, values)
    assert (run.health.status[901:] == Status.LOW_LOAD).all()
    assert run.named == []


@pytest.mark.parametrize("deviation", [3])
def test_a_compressed_export_raises_nothing(plant, track, deviation):
    run = track(plant(historian=Historian(compression=deviation)))
    assert run.named == []
    assert_near_the_truth(run)


def test_two_freezes_of_the_historian_are_one_finding(plant, track):
    run = track(plant(historian=Historian(freezes=(Spell(900, 30), Spell(1100, 60)))))
    assert run.named == [(Kind.DATA_FROZEN, None)]
    spells = [(run.hour(spell.start), run.hour(spell.end)) for spell in run.abrupt[0].episodes]
    np.testing.assert_allclose(spells, [(900, 930), (1100, 1160)], atol=2)
    assert (run.health.status[1105:1160] == Status.BAD_INPUT).all()
    assert_near_the_truth(run)


@pytest.mark.parametrize("kind", [Kind.SENSOR_BIAS, Kind.SENSOR_STUCK, Kind.SENSOR_ERRATIC, Kind.SENSOR_DEAD])
def test_excluding_a_signal_closes_its_finding(plant, track, kind):
    dead = {"historian": Historian(dropouts=(Dropout(T3, 900, 1000),))}
    faulty = {"sensor_faults": (SensorFault(kind, T3, 900, size_pct=4),)}
    history = plant(hours=1300, **(dead if kind is Kind.SENSOR_DEAD else faulty))
    start = history.unit.baseline.start + timedelta(hours=1100)
    run = track(history, exclusions=(Exclusion(Period(start, start + timedelta(days=99)), T3),))
    assert run.named == [(kind, T3)]
    assert run.hour(run.abrupt[0].end) == pytest.approx(1100, abs=2)


def test_a_wash_just_before_the_baseline_keeps_its_own_finding(plant, track):
    history = plant(hours=2600, baseline_h=0.1, fouling=Wear(3.0), washes=(Wash(790, 1, True), Wash(2300, 1, True)))
    start = history.unit.baseline.start + timedelta(hours=800)
    run = track(history, baseline=Period(start, start + timedelta(hours=400)))
    washes = [finding for finding in run.findings if finding.kind is Kind.WASH]
    assert [run.hour(wash.start) for wash in washes] == [790, 2300]
    assert washes[0].id != washes[1].id


def test_a_sensors_error_is_given_in_the_unit_that_the_plant_logs(plant, track):
    history = plant(hours=1100)
    values = {T5: history.rows.values[T5] + 30.0 * (np.arange(1100) >= 900)}
    [found] = track(history, values, plant_units={T5: PlantUnit("degF", 1 / 1.8)}).abrupt
    assert (found.evidence[0].signal, found.evidence[0].unit) == (T5, "degF")
    assert found.evidence[0].change == pytest.approx(54, abs=4)
    assert f"{found.evidence[0].change:.0f} degF too high" in found.message


BUSY = {
    "controller": Controller(retunes=(Shift(1100, -10),), peak_firing_k=20, peak_above=299.15),
    "weather": Weather(coldest_day=150),
    "back_pressure_pct": Variation(steps=(Shift(900, 70),)),
    "heating_value_pct": Variation(sd=0.5),
    "grid_frequency_pct": Variation(sd=0.2, lasting_h=3),
    "cooler": Cooler(),
    "injection": Injection(),
    "liquid_fuel": (Spell(1000, 40),),
    "stops": (Stop(1300, 50),),
    "washes": (Wash(1350, declared=True),),
    "heat_soak": HeatSoak(),
    "historian": Historian(freezes=(Spell(800, 20),), dropouts=(Dropout(T3, 1200, 12), Dropout("power", 1450, 12))),
}


@pytest.mark.parametrize(
    "changes",
    [
        {"also": ("base_load",), "step_minutes": 20},
        {"without": (T2, "steam_injection_flow"), "cycling": Cycling()},
        {"without": (VANES,)},
    ],
    ids=["all-logged", "unlogged-modes", "hidden-vanes"],
)
def test_any_split_of_the_rows_gives_the_same_answer(plant, track, same_in_pieces, changes):
    history = plant(**BUSY, **changes)
    whole, count = track(history), len(history.rows)
    assert len(whole.abrupt) >= 3
    cuts = np.random.default_rng(0).integers(count * 672 // 1600, count - 1, 15)
    same_in_pieces(whole, history.rows, np.sort([*cuts, *cuts[:5] + 1]))
