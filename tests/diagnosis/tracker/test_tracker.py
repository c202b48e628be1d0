"""Faults planted in our own simulator, on an engine that is wearing meanwhile."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from gaspath.diagnosis.tracker import adaptation, decision
from gaspath.diagnosis.tracker.explanation import Change, Explanation, Nature
from gaspath.diagnosis.tracker.hypotheses import hypotheses
from gaspath.domain.findings import Kind
from gaspath.domain.health import Status
from gaspath.domain.unit import Maintenance
from gaspath.simulation.histories.scenario import (
    SINGLE_SHAFT_WITH_VANES,
    TWO_SHAFT,
    ComponentStep,
    Leak,
    Load,
    Noise,
    SensorFault,
    Stop,
    Wash,
    Wear,
)

T3, P3, T5 = "compressor_exit_temperature", "compressor_exit_pressure", "exhaust_temperature"
T2, FIRING = "compressor_inlet_temperature", "turbine_inlet_temperature"
START, END = 1200, 1400


def sensor(kind, signal, size=0.0, start=START, hours=END - START):
    return SensorFault(kind, signal, start, hours, size)


def substitute_error(run, signal, first, end):
    expected, true = run.health.columns[f"{signal}_expected"][first:end], run.history.truth[signal][first:end]
    return 100 * np.sqrt(np.nanmean((expected / true - 1) ** 2))


@pytest.mark.parametrize(
    ("signal", "size"),
    [(T3, -12.5), (P3, 2), (T5, -17), ("air_flow", -2), ("power", 3), ("ambient_temperature", -12.5)],
)
def test_a_bias_is_named_replaced_and_taken_back(worn, track, signal, size):
    run = track(worn(sensor_faults=(sensor(Kind.SENSOR_BIAS, signal, size),)))
    (found,) = run.abrupt
    assert (found.kind, found.signal) == (Kind.SENSOR_BIAS, signal)
    assert run.hour(found.start) == pytest.approx(START, abs=2)
    assert run.hour(found.raised) < START + 6
    assert run.hour(found.end) == pytest.approx(END, abs=2)
    assert found.size_pct == pytest.approx(size, rel=0.15)
    assert substitute_error(run, signal, START + 6, END) < 0.45
    assert run.wear_error() < 0.25


@pytest.mark.parametrize("signal", [T5, "fuel_flow", "power", "ambient_temperature", "ambient_pressure"])
@pytest.mark.parametrize(("kind", "size"), [(Kind.SENSOR_STUCK, 0), (Kind.SENSOR_ERRATIC, 3)])
def test_a_stuck_or_erratic_sensor_is_left_out_while_it_lasts(worn, track, kind, size, signal):
    run = track(worn(sensor_faults=(sensor(kind, signal, size),)))
    assert run.named == [(kind, signal)]
    assert run.hour(run.abrupt[0].raised) < START + (16 if kind is Kind.SENSOR_STUCK else 30)  # scatter must last
    assert run.hour(run.abrupt[0].end) == pytest.approx(END, abs=6)
    assert substitute_error(run, signal, START + 16, END) < 0.6
    assert run.wear_error() < 0.25


@pytest.mark.parametrize(("signal", "step", "seed"), [(T5, 3.0, 1), (P3, 1e4, 2)])
def test_a_coarse_sensor_is_stuck_once_the_engine_has_moved_away_from_it(worn, track, signal, step, seed):
    fault = sensor(Kind.SENSOR_STUCK, signal, start=900 + 3 * seed, hours=60)
    run = track(worn(seed, hours=1000, sensor_faults=(fault,), noise=Noise(resolution={signal: step})))
    assert run.named == [(Kind.SENSOR_STUCK, signal)]


@pytest.mark.parametrize(("signal", "size"), [(T5, 3), (P3, -3), ("power", 5)])
def test_a_slow_drift_is_not_wear(worn, track, signal, size):
    run = track(worn(sensor_faults=(sensor(Kind.SENSOR_DRIFT, signal, size, 900, 700),)))
    assert run.named == [(Kind.SENSOR_DRIFT, signal)]
    assert run.wear_error() < 0.35


@pytest.mark.parametrize(("apart", "blamed"), [(0.0, []), (5.0, [T2])])
def test_a_thermometer_is_not_blamed_for_a_drift_while_the_other_agrees(plant, track, apart, blamed):
    state = track(plant(also=("ambient_temperature", T2))).state
    model, loop = state.calibration.plant, state.method.loop
    ramps, ramp = loop.state.filter.ramps, 2 * len(model.wear) + model.watched.index(T2)
    # What the bank would hold if the gas path showed just what an error of 6 % in that reading does.
    ramps = ramps._replace(score=ramps.information[:, ramp] * 0.06 / ramps.age.max())
    suspicious = replace(loop.state, filter=loop.state.filter._replace(ramps=ramps))
    latest = replace(loop.window, readings=loop.window.readings + apart * np.equal(model.wiring.signals, T2))
    assert [
        fault.signal for fault in adaptation.with_drift(state.calibration, suspicious, latest, 1.0).faults
    ] == blamed


def test_a_leak_is_sized_and_names_turbine_damage_as_its_rival(worn, track):
    run = track(worn(leaks=(Leak(START, END - START, 1.5),)))
    (leak,) = run.abrupt
    assert (leak.kind, leak.size_pct) == (Kind.BLEED_LEAK, pytest.approx(1.5, abs=0.2))
    assert Kind.COMPONENT_STEP in [cause.kind for cause in leak.alternatives]
    assert np.sum((run.health.columns["bleed_leak_level"] > 0) != (run.history.truth["bleed_leak_pct"] > 0)) <= 3
    assert run.wear_error() < 0.25


@pytest.mark.parametrize(("share", "faults"), [(0.7, 0), (0.3, 1)])
@pytest.mark.parametrize(
    ("kind", "size", "changes"),
    [
        (Kind.BLEED_LEAK, 0.02, {"leaks": (Leak(900, 200, 2),)}),
        (Kind.SENSOR_BIAS, -0.05, {"sensor_faults": (sensor(Kind.SENSOR_BIAS, T5, -5, 900),)}),
    ],
)
def test_a_fall_of_a_leak_or_an_offset_by_over_half_is_its_end(worn, track, kind, size, changes, share, faults):
    state = track(worn(hours=1000, **changes)).state
    calibration, loop = state.calibration, state.method.loop
    rivals = hypotheses(calibration, loop.state.filter, loop.state.faults, (T5,), recurring=False)
    step = next(one for one in rivals if one.kind is kind)
    fall = Explanation(Nature.STEP, 0.0, changes=(Change(kind, step.subject),), steps=((step, -share * size),))
    assert len(decision.apply(calibration, loop.state, [(fall, 1.0)], loop.window).faults) == faults


def test_what_is_left_of_a_leak_that_falls_by_over_half_is_found_anew(worn, track):
    run = track(worn(hours=1200, leaks=(Leak(900, 100, 3), Leak(900, 200, 1.2))))
    (leak,) = run.abrupt
    assert (run.hour(leak.start), run.hour(leak.end)) == pytest.approx((900, 1100), abs=3)
    assert run.health.columns["bleed_leak_pct"][[950, 1050]] == pytest.approx([4.2, 1.2], abs=0.3)
    assert run.wear_error() < 0.3


@pytest.mark.parametrize(("component", "efficiency", "flow"), [("compressor", -1.5, -2), ("turbine", -1, -2)])
def test_sudden_damage_is_in_the_factors_but_not_in_the_wear(worn, track, component, efficiency, flow):
    run = track(worn(steps=(ComponentStep(START, component, efficiency, flow),)))
    assert run.named == [(Kind.COMPONENT_STEP, None)]
    assert component in run.abrupt[0].message
    factor = run.health.columns[f"{component}_flow_pct"]
    assert factor[START + 24] - factor[START - 1] == pytest.approx(flow, abs=0.4)
    assert run.wear_error() < 0.3


def test_a_leak_names_the_sensors_whose_error_looks_the_same(worn, track):
    run = track(worn(leaks=(Leak(START, END - START, 3),), without=("air_flow", T5, "fuel_flow")))
    twins = run.state.calibration.observability.leak_twins
    (found,) = run.abrupt
    chances = {cause.signal: cause.probability for cause in found.alternatives}
    assert found.kind is Kind.BLEED_LEAK and twins
    assert all(chances[signal] > 0.15 for signal in twins)


@pytest.mark.parametrize(("faulty", "size"), [(T5, 0.02), (FIRING, 0.015)])
def test_an_error_that_reaches_a_computed_firing_temperature_is_one_finding(plant, track, faulty, size):
    history, hours = plant(hours=1200, also=(FIRING,)), np.arange(1200)
    values, error = history.rows.values, 1 + size * (hours >= 900)
    computed = 0.93 * values[T5] * (values[P3] / values["ambient_pressure"]) ** 0.24
    run = track(history, {faulty: values[faulty] * error} | {FIRING: computed * error}, computed=frozenset([FIRING]))
    assert run.named == [(Kind.SENSOR_BIAS, faulty)]
    # The formula's own monitor reports a shift of it. The tracker only keeps that out of the wear.
    assert [fault.reported for fault in run.state.method.loop.state.faults] == [faulty != FIRING]


def test_a_leak_is_not_taken_for_bleed_heat(plant, track):
    signals = {"also": ("compressor_inlet_temperature",), "without": ("ambient_temperature",)}
    assert track(plant(hours=1100, leaks=(Leak(900, 100, 3),), **signals)).named == [(Kind.BLEED_LEAK, None)]


def test_hidden_vanes_do_not_take_up_an_inputs_offset(plant, track):
    fault = sensor(Kind.SENSOR_BIAS, "power", 5, 800, 1000)
    run = track(plant(hours=1700, load=Load(0.75), sensor_faults=(fault,), without=("guide_vane_position",)))
    assert run.named == [(Kind.SENSOR_BIAS, "power")]
    assert substitute_error(run, "power", 1400, 1700) < 1


def test_faults_may_overlap_and_begin_in_a_stop(worn, track):
    faults = (sensor(Kind.SENSOR_BIAS, P3, 3, 1490), sensor(Kind.SENSOR_BIAS, T5, 3, 1000, 150))
    run = track(worn(stops=(Stop(1470, 30),), washes=(Wash(1500),), leaks=(Leak(900, 200, 2),), sensor_faults=faults))
    assert run.named == [(Kind.BLEED_LEAK, None), (Kind.SENSOR_BIAS, P3), (Kind.SENSOR_BIAS, T5), (Kind.WASH, None)]
    assert run.wear_error() < 0.3


@pytest.mark.parametrize("changes", [{}, {"sheet": SINGLE_SHAFT_WITH_VANES}])
def test_at_base_load_lost_power_is_not_learnt_as_the_models_error(worn, track, changes):
    run = track(worn(hours=2600, load=Load(mean=1.3), leaks=(Leak(1300, 150, 2),), washes=(Wash(2400),), **changes))
    assert run.named == [(Kind.BLEED_LEAK, None), (Kind.WASH, None)]
    assert run.abrupt[0].size_pct == pytest.approx(2, abs=0.25)
    assert run.wear_error() < 0.3


def test_an_engine_that_starts_every_day_shows_only_its_true_wash(worn, track):
    run = track(worn(stops=tuple(Stop(20.0 + 24 * day, 11) for day in range(74)), washes=(Wash(1710),)))
    assert run.named == [(Kind.WASH, None)]


def test_a_fault_that_lasts_for_months_stays_one_finding(worn, track):
    run = track(worn(hours=3500, sensor_faults=(sensor(Kind.SENSOR_BIAS, T3, 3, 900, 2400),)))
    assert run.named == [(Kind.SENSOR_BIAS, T3)]
    assert run.hour(run.abrupt[0].end) == pytest.approx(3300, abs=2)
    # Without that sensor the compressor's efficiency follows the usual proportion of 2, and this engine's is another.
    assert run.wear_error() < 0.45


def test_a_shift_that_fits_nothing_is_unexplained(worn, track):
    history = worn()
    late = np.arange(len(history.rows)) >= START
    shifts = {T3: 0.02, P3: -0.03, T5: -0.02, "air_flow": 0.04, "exhaust_pressure": 0.01}
    run = track(history, {name: history.rows.values[name] * (1 + shift * late) for name, shift in shifts.items()})
    assert run.named == [(Kind.UNEXPLAINED, None)]


def test_too_many_bad_sensors_mean_no_diagnosis(worn, track):
    signals = (T5, P3, T3, "air_flow")
    faults = tuple(sensor(Kind.SENSOR_BIAS, name, 5, START + 20 * index) for index, name in enumerate(signals))
    status = track(worn(sensor_faults=faults)).health.status
    assert (status[START + 70 : END] == Status.BAD_INPUT).all()
    assert (status[END + 70 :] == Status.OK).mean() > 0.99


def test_spikes_raise_nothing(worn, track):
    history = worn()
    spiked = history.rows.values[T5].copy()
    spiked[[900, 1100, 1101, 1500]] *= [1.1, 0.95, 0.9, 1.02]
    run = track(history, {T5: spiked})
    assert run.named == []
    assert run.wear_error() < 0.2


@pytest.mark.parametrize("signal", [T3, T5, "fuel_flow", "power", "ambient_temperature"])
@pytest.mark.parametrize("gap", [slice(START - 30, START), slice(START + 3, START + 33)], ids=["before", "after"])
def test_a_few_wrong_readings_next_to_a_gap_are_only_a_dead_sensor(worn, track, signal, gap):
    history = worn(hours=1400, sensor_faults=(sensor(Kind.SENSOR_BIAS, signal, -10, hours=3),))
    values = history.rows.values[signal].copy()
    values[gap] = np.nan
    assert track(history, {signal: values}).named == [(Kind.SENSOR_DEAD, signal)]


def test_a_spike_of_the_weather_teaches_the_model_nothing(worn, track):
    run = track(worn(7, hours=1400, sensor_faults=(sensor(Kind.SENSOR_BIAS, "ambient_temperature", 10, 964, 2),)))
    assert run.named == []


@pytest.mark.parametrize(("kind", "start", "hours"), [(Kind.SENSOR_BIAS, START, 200), (Kind.SENSOR_DRIFT, 900, 700)])
def test_a_change_of_fuel_flow_alone_is_the_gas_or_else_the_meter(worn, track, kind, start, hours):
    run = track(worn(sensor_faults=(sensor(kind, "fuel_flow", 3, start, hours),)))
    (found,) = run.abrupt
    assert found.kind is Kind.FUEL_QUALITY and "less heat" in found.message
    assert (found.alternatives[0].kind, found.alternatives[0].signal) == (kind, "fuel_flow")
    assert run.wear_error() < 0.25


@pytest.mark.parametrize(
    "changes",
    [
        {"heating_value_sd_pct": 1.5},
        {"noise": Noise(resolution={T5: 5.0, P3: 2e4, "ambient_temperature": 1.0, "power": 5e5})},
        {"noise": Noise(correlated_share=0.8, correlation_h=4, wander=0.25)},
        {"step_minutes": 5, "noise": Noise(correlated_share=0.5), "stops": (Stop(1000, 10),)},
        {"sheet": SINGLE_SHAFT_WITH_VANES},
        {"sheet": SINGLE_SHAFT_WITH_VANES, "without": ("guide_vane_position",)},
        {"sheet": TWO_SHAFT},
    ],
    ids=["gas", "coarse", "correlated", "five-minute", "vanes", "hidden-vanes", "two-shaft"],
)
def test_a_healthy_engine_raises_nothing(worn, track, changes):
    assert track(worn(fouling=Wear(), erosion=Wear(), **changes)).findings == []


def test_declared_work_informs_the_tracker(worn, track):
    history = worn(washes=(Wash(1400, 1.0),))
    start = history.unit.baseline.start
    replaced = history.rows.values[T5] * np.where(np.arange(1800) >= 1200, 1.008, 1.0)
    work = (
        Maintenance(start + timedelta(hours=1400), "wash"),
        Maintenance(start + timedelta(hours=1200), "sensor_replaced", T5),
        Maintenance(start + timedelta(hours=1600), "overhaul"),
    )
    run = track(history, {T5: replaced}, maintenance=work)
    (wash,) = run.abrupt
    assert (wash.kind, run.hour(wash.start), wash.probability) == (Kind.WASH, 1400, 1.0)
    assert wash.size_pct == pytest.approx(history.truth["fouling_pct"][1399], abs=0.2)
    fouling, true = run.health.columns["fouling_pct"], history.truth["fouling_pct"]
    assert fouling[1599] == pytest.approx(true[1599], abs=0.25)
    assert fouling[1610] < 0.1
    assert fouling[-1] == pytest.approx(true[-1] - true[1600], abs=0.2)
