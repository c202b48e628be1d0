"""Each special rule of the tracker earns its place: a history goes right with it, and wrong with it switched off.

Some rules guard against what happens only now and then, so each test's seed is one in which it does.
"""

import math
from datetime import timedelta

import numpy as np
import pytest

from benchmarks import gross_errors
from gaspath.diagnosis.tracker import loop
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.findings import Kind
from gaspath.domain.health import Status
from gaspath.domain.unit import Period
from gaspath.histories import (
    ComponentStep,
    Controller,
    Historian,
    Injection,
    Leak,
    Load,
    Noise,
    Recalibration,
    SensorFault,
    Stop,
    Variation,
    Wash,
    Wear,
)

T1, T3, P3, T5 = "ambient_temperature", "compressor_exit_temperature", "compressor_exit_pressure", "exhaust_temperature"
HEALTHY = {"fouling": Wear(), "erosion": Wear()}
BASE_LOAD = {"controller": Controller(base_load_only=True)}
NEVER = -1e3  # a log chance
RULES = []


def rule(limit, seed=1, **off):
    """The function measures what went wrong. `off` holds each group of settings that switches the rule off."""

    def add(measure):
        RULES.append(pytest.param(measure, seed, limit, off, id=measure.__name__))
        return measure

    return add


def joined(first, second, hour):
    """The first history's readings up to that hour, and the second's from then on."""
    return {name: np.concatenate([v[:hour], second.rows.values[name][hour:]]) for name, v in first.rows.values.items()}


def bias(signal, start, hours, size):
    return SensorFault(Kind.SENSOR_BIAS, signal, start, hours, size)


def scattered(history, signal, sizes, seed):
    values = history.rows.values[signal]
    return {signal: values * (1 + sizes * np.random.default_rng(seed).normal(size=len(values)))}


def in_fahrenheit(history, signal, first, end):
    values = history.rows.values[signal].copy()
    values[first:end] = 273.15 + 32 + 1.8 * (values[first:end] - 273.15)
    return {signal: values}


def wear_error(run):
    return max(run.rms("fouling"), run.rms("erosion"))


def isolations(track, history, values):
    """How often the explanations are weighed, which is most of the tracker's cost on a rough plant."""
    calls, explain = [], loop.explain
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "explain", lambda *given: calls.append(1) or explain(*given))
        track(history, values)
    return len(calls)


def spells(run):
    return sum(len(finding.episodes) for finding in run.abrupt)


@rule(0.1, seed=2, sensors={"largest_noise": 0.0})
def noise_is_taken_out_of_the_inputs(plant, worn, track, seed):
    run = track(plant(seed, hours=7000, **BASE_LOAD, **HEALTHY))
    return run.health.columns["turbine_flow_pct"][-1] + run.health.columns["compressor_flow_pct"][-1]


@rule(0.5, seed=2, model_error={"lag": 0.0})
def daily_swings_have_slopes_of_their_own(plant, worn, track, seed):
    run = track(plant(seed, hours=4000, historian=Historian(compression=3, longest_gap_h=12), **BASE_LOAD, **HEALTHY))
    return np.nanmax(np.abs(run.health.columns["compressor_flow_pct"]))


@rule(0.4, seed=2, wear={"baseline_foulings": (0.0,)})
def a_baseline_may_be_fouling_fast(plant, worn, track, seed):
    history = plant(seed, hours=1200, baseline_h=0.1, fouling=Wear(8.0, 4.0), **BASE_LOAD)
    start, truth = history.unit.baseline.start, history.truth["compressor_flow_pct"]
    run = track(history, baseline=Period(start, start + timedelta(hours=672)))
    return np.nanmean(np.abs(run.health.columns["compressor_flow_pct"] - truth + truth[:672].mean())[672:])


@rule(0, rivals={"recalibration": NEVER})
def an_outage_may_recalibrate_the_sensors(plant, worn, track, seed):
    sizes = ((P3, -0.8), (T3, 0.4), ("fuel_flow", 1), ("power", -0.8))
    steps = tuple(Recalibration(name, 1050, size) for name, size in sizes)
    return len(track(plant(seed, stops=(Stop(1000, 100),), recalibrations=steps, noise=Noise(0.5), **HEALTHY)).findings)


@rule(0.1, sensors={"disturbed": 0.0})
def declared_work_disturbs_the_sensors(plant, worn, track, seed):
    steps = tuple(Recalibration(name, 1050, size) for name, size in ((P3, 0.1), (T5, 0.1), ("fuel_flow", 0.3)))
    washes = (Wash(1100, declared=True),)
    return track(plant(seed, hours=3000, stops=(Stop(1000, 100),), washes=washes, recalibrations=steps)).rms("erosion")


@rule(0, model_error={"unfamiliar_inflation": 1.0})
def an_unfamiliar_load_is_no_fault(plant, worn, track, seed):
    history = worn(seed, hours=900, load=Load(0.9, 0.03, 0.01), **HEALTHY)
    low = worn(
        seed, hours=900, load=Load(0.45, 0.03, 0.01, 0.3), leaks=(Leak(0, 900, 4),), **HEALTHY
    )  # a blow-off valve
    return len(track(history, joined(history, low, 800)).findings)


@rule(0, seed=7, model_error={"most_inflated": 9.0})
@rule(0, seed=7, faults={"offset_gain": 0.0})
def a_thermometer_that_goes_over_to_fahrenheit_is_blamed_alone(plant, worn, track, seed):
    history = plant(seed, hours=1300)
    run = track(history, in_fahrenheit(history, T1, 900, 1100))
    return len(set(run.named) ^ {(Kind.SENSOR_BIAS, T1)})


@rule(50, adaptation={"dispersion_memory": math.inf})
def overdispersion_is_followed(plant, worn, track, seed):
    history = worn(seed, hours=2600, **HEALTHY)
    rough = worn(seed, hours=2600, noise=Noise(1.1, 0.45, 3.0), **HEALTHY)
    return isolations(track, history, joined(history, rough, 700))


@rule(2, adaptation={"habit_count": 99})
def small_offsets_that_come_and_go_are_a_habit(plant, worn, track, seed):
    faults = tuple(bias(P3, start, 60, 1.4) for start in range(800, 1700, 150))
    return spells(track(worn(seed, sensor_faults=faults)))


@rule(0, adaptation={"young_tolerances": 1.0})
def a_small_offset_must_last_a_day(plant, worn, track, seed):
    return len(track(worn(seed, hours=1100, sensor_faults=(bias(P3, 900, 18, 1.05),))).abrupt)


@rule(0, seed=2, adaptation={"accepted": math.inf})
def a_small_offset_becomes_the_sensors_level(plant, worn, track, seed):
    run = track(worn(seed, hours=2600, sensor_faults=(bias(P3, 800, math.inf, 0.5),), noise=Noise(0.5)))
    return len(run.state.method.loop.state.faults)


@rule(0, adaptation={"creeping": math.inf})
def an_offset_that_creeps_is_a_drift(plant, worn, track, seed):
    faults = (bias(T5, 800, math.inf, 0.25), SensorFault(Kind.SENSOR_DRIFT, T5, 850, 700, 0.3))
    return sum(f.kind is Kind.SENSOR_BIAS for f in track(worn(seed, sensor_faults=faults, noise=Noise(0.4))).abrupt)


@rule(1, seed=2, modes={"recurrence": 0.0})
def a_mode_that_was_on_throughout_the_baseline_is_learnt(plant, worn, track, seed):
    changes = {"injection": Injection(), "without": ("steam_injection_flow",), "hours": 1300}
    history, varied = plant(seed, load=Load(0.9, 0.05, 0.02, 0.8), **changes), plant(seed, **changes)
    return sum(
        len(f.episodes)
        for f in track(history, joined(history, varied, 800)).abrupt
        if f.kind is not Kind.OPERATING_MODE
    )


@rule(0, hypotheses={"vanes": 0.0})
def the_vanes_feedback_seldom_shifts_while_running(plant, worn, track, seed):
    run = track(plant(seed, hours=1100, steps=(ComponentStep(1000, "compressor", -0.55, -2.5),), **BASE_LOAD))
    return sum(f.signal == "guide_vane_position" for f in run.abrupt)


@rule(0, adaptation={"most_noise_scale": 1.0})
def the_noise_scale_is_followed(plant, worn, track, seed):
    history = worn(seed, hours=3000, **HEALTHY)
    return len(track(history, scattered(history, T5, 0.004 * np.clip(np.arange(3000) / 700 - 1, 0, 1), seed)).findings)


@rule(0, adaptation={"erratic": math.inf})
def scatter_that_grows_slowly_is_found(plant, worn, track, seed):
    history = worn(seed, hours=3000)
    run = track(history, scattered(history, T5, 0.008 * np.clip((np.arange(3000) - 700) / 2000, 0, 1), seed))
    return run.named != [(Kind.SENSOR_ERRATIC, T5)]


@rule(0, adaptation={"fewest_wild": 0})
def a_few_slips_in_a_row_are_no_fault(plant, worn, track, seed):
    history = worn(seed, hours=1100)
    return len(track(history, scattered(history, T5, 0.04 * (np.abs(np.arange(1100) - 900) < 4), seed)).abrupt)


@rule(0, seed=4, adaptation={"own_wander_gain": 0.0})
def gas_that_begins_to_wander_is_followed(plant, worn, track, seed):
    history = plant(seed, hours=2500, **HEALTHY)
    wandering = plant(seed, hours=2500, heating_value_pct=Variation(sd=0.7, lasting_h=150), **HEALTHY)
    return spells(track(history, joined(history, wandering, 700)))


@rule(0, adaptation={"most_wander": 1.0})
def the_sensors_wander_is_followed(plant, worn, track, seed):
    history = worn(seed, hours=4000, noise=Noise(0.5), **HEALTHY)
    hours = np.maximum(np.arange(4000) - 700, 0)
    waves = {
        name: history.rows.values[name] * (1 + size * np.sin(2 * np.pi * hours / period))
        for name, size, period in (
            (T3, 0.0015, 1100),
            (P3, 0.003, 1500),
            ("air_flow", 0.004, 1900),
            ("power", 0.003, 1300),
        )
    }
    return len(track(history, waves).findings)


@rule(0.25, bounds={"rounds": 0})
def wear_stays_within_what_engines_do(plant, worn, track, seed):
    drifting = SensorFault(Kind.SENSOR_DRIFT, "power", 700, 3300, 1.0)
    run = track(plant(seed, hours=4000, sensor_faults=(drifting,), **HEALTHY))
    return np.nanmax(run.health.columns["turbine_efficiency_pct"])


@rule(0.3, seed=1958, recovery={"longest": 0.0})
def a_misled_filter_goes_back(plant, worn, track, seed):
    return gross_errors.case(seed).error


@rule(0, rivals={"glitch": NEVER})
def a_glitch_is_dropped(plant, worn, track, seed):
    history, hours = worn(seed, hours=1300), np.arange(1300)
    slips = {
        name: scattered(history, name, 0.04 * (hours > 800) * (hours % 7 == 3 * i), seed + i)[name]
        for i, name in enumerate((T5, P3))
    }
    return len(track(history, slips).abrupt)


@rule(0, rivals={"shift": NEVER})
def a_small_shift_of_everything_is_no_fault(plant, worn, track, seed):
    sizes = ((T3, -0.12), (P3, 0.25), (T5, -0.12), ("air_flow", 0.3))
    faults = tuple(bias(name, 800, math.inf, size) for name, size in sizes)
    return len(track(worn(seed, hours=1200, sensor_faults=faults, noise=Noise(0.25), **HEALTHY)).findings)


@rule(0.18, seed=2, wash={"first_pace": 0.0})
def fouling_is_fast_again_after_a_wash(plant, worn, track, seed):
    run = track(worn(seed, hours=3100, fouling=Wear(4.0, 3.0), washes=(Wash(2700, declared=True),)))
    return np.abs(run.error("fouling")[0][-350:]).max()


@rule(4, seed=3, detection={"end_threshold": 17.0})
def the_end_of_a_fault_is_looked_for_more_keenly(plant, worn, track, seed):
    starts = range(800, 1700, 100)
    run = track(worn(seed, leaks=tuple(Leak(start, 50, 0.7) for start in starts)))
    return np.sum((run.health.columns["bleed_leak_level"] > 0) & (run.history.truth["bleed_leak_pct"] == 0))


@rule(0, reporting={"least_sensors": -1.0})
def half_of_the_sensors_are_too_few(plant, worn, track, seed):
    history = worn(seed, hours=1000)
    gone = {
        name: np.where(np.arange(1000) < 900, history.rows.values[name], np.nan) for name in (T3, P3, T5, "air_flow")
    }
    return np.sum(track(history, gone).health.status[900:] == Status.OK)


@rule(40, detection={"most_raised": 1.0})
def a_detection_that_came_to_nothing_is_not_repeated(plant, worn, track, seed):
    history = worn(seed, hours=1200, **HEALTHY)
    rough = worn(seed, hours=1200, noise=Noise(1.1, 0.45, 3.0), **HEALTHY)
    return isolations(track, history, joined(history, rough, 700))


@rule(0, rivals={"partial_z": math.inf})
def an_offset_that_begins_within_an_hour_is_no_scatter(plant, worn, track, seed):
    faults = (bias(T5, 750.5, 48, 5), bias(P3, 850.5, 48, -12.5))
    run = track(worn(seed, hours=950, step_minutes=10, sensor_faults=faults))
    return len({*run.named} ^ {(Kind.SENSOR_BIAS, T5), (Kind.SENSOR_BIAS, P3)})


@pytest.mark.parametrize(("measure", "seed", "limit", "off"), RULES)
def test_a_rule_earns_its_place(plant, worn, track, monkeypatch, measure, seed, limit, off):
    assert measure(plant, worn, track, seed) <= limit
    for group, values in off.items():
        for name, value in values.items():
            assert hasattr(getattr(SETTINGS, group), name)
            monkeypatch.setitem(vars(getattr(SETTINGS, group)), name, value)
    assert measure(plant, worn, track, seed) > limit
