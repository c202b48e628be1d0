from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.cycle_points import METHANE, SHEETS, calibrated, read_points
from gaspath.domain.sheet import DataSheet, Fuel
from gaspath.engine.inputs import DEMAND, INPUTS, VANES
from gaspath.engine.maps import draw_maps
from gaspath.engine.model import size_engine
from gaspath.engine.tuning import tune

NOISE = 0.003


def winter_month(case, seed, vanes=False, lowest_load=0.6):
    """The generic engine, a unit with other maps and a slightly other cycle, and that unit's noisy baseline."""
    random, sheet = np.random.default_rng(seed), replace(SHEETS[case], guide_vanes=vanes)
    other = replace(sheet, power=0.98 * sheet.power, efficiency=0.99 * sheet.efficiency, exhaust_flow=None)
    unit = size_engine(other, METHANE).with_maps(draw_maps(random, sheet.layout))
    inputs = unit.conditions(random.uniform(270, 285, 672), random.normal(1e5, 600, 672), 0.7, 0)
    inputs[:, DEMAND] = unit.base_load(inputs)[:, 0] * random.uniform(lowest_load, 1, 672)
    inputs[:, VANES] = unit.scheduled_vanes(inputs)
    measured = unit.predict(inputs) * random.normal(1, NOISE, (672, len(unit.outputs)))
    return size_engine(sheet, METHANE), unit, inputs, measured


def fit(engine, inputs, measured):
    return tune(engine, inputs, measured, np.full(len(engine.outputs), NOISE))


def rms(values):
    return np.sqrt(np.nanmean(np.square(values)))


@pytest.mark.parametrize(("case", "vanes"), [("single", False), ("single", True), ("two-shaft", False)])
def test_tuning_brings_readings_and_sensitivities_nearer(case, vanes):
    before, after = [], []
    for seed in range(6):
        generic, unit, inputs, measured = winter_month(case, seed, vanes)
        tuned = fit(generic, inputs, measured)
        outputs, slopes, _ = unit.linearise(inputs[:50])
        assert rms(tuned.predict(inputs[:50]) / outputs - 1) < 0.001
        before.append(rms(generic.linearise(inputs[:50])[1] - slopes))
        after.append(rms(tuned.linearise(inputs[:50])[1] - slopes))
    assert np.mean(after) < 0.8 * np.mean(before)


@pytest.mark.parametrize("case", SHEETS)
def test_offsets_outliers_and_gaps_do_not_bend_the_engine(case):
    generic, _, inputs, measured = winter_month(case, 1)
    clean, random = fit(generic, inputs, measured), np.random.default_rng(2)
    offsets = np.array([{"air_flow": 1.015, "compressor_exit_pressure": 0.99}.get(n, 1.0) for n in generic.outputs])
    spoiled = measured * offsets * random.choice([1, 1.2, 0, np.nan], measured.shape, p=[0.87, 0.02, 0.01, 0.1])
    inputs[::50, 0] = np.nan
    tuned = fit(generic, inputs, spoiled)
    assert rms(tuned.predict(inputs) / clean.predict(inputs) / offsets - 1) < 5e-4
    assert rms(tuned.linearise(inputs)[1] - clean.linearise(inputs)[1]) < 0.02
    assert tuned == fit(generic, inputs, spoiled)


def test_unlogged_water_does_not_tune_the_turbine_into_one_without_losses():
    generic, unit, inputs, _ = winter_month("single", 3, vanes=True, lowest_load=0.5)
    fuel, wet = unit.predict(inputs)[:, unit.outputs.index("fuel_flow")], inputs.copy()
    wet[:, INPUTS.index("water_flow")] = fuel * np.interp(fuel, np.percentile(fuel, [5, 6, 100]), [0, 0.6, 1])
    measured = unit.predict(wet)
    measured[:, [name in ("air_flow", "exhaust_flow", "turbine_inlet_temperature") for name in unit.outputs]] = np.nan
    tuned = fit(generic, inputs, measured)
    assert tuned.design.turbine_efficiency < 0.96
    assert np.isfinite(tuned.predict(inputs)).all()


def test_noise_on_a_steady_load_is_not_taken_for_a_change_of_load():
    before, after = [], []
    for seed in range(6):
        generic, unit, inputs, measured = winter_month("single", seed, lowest_load=0.995)
        inputs[:, DEMAND] = measured[:, 0]
        slopes = unit.linearise(inputs[:20])[1]
        before.append(rms(generic.linearise(inputs[:20])[1] - slopes))
        after.append(rms(fit(generic, inputs, measured).linearise(inputs[:20])[1] - slopes))
    assert np.mean(after) < np.mean(before)


def test_logged_vanes_of_another_scale_are_learnt():
    generic, unit, inputs, measured = winter_month("single", 3, vanes=True)
    part = inputs[:, VANES] > 0.6
    inputs, measured = inputs[part], measured[part]
    truth = unit.predict(inputs)
    inputs[:, VANES] = (inputs[:, VANES] - 0.6) / 0.4
    assert rms(fit(generic, inputs, measured).predict(inputs) / truth - 1) < 0.001


def test_a_gas_generator_speed_missing_from_the_sheet_is_learnt():
    generic, _, inputs, measured = winter_month("two-shaft", 0)
    measured[:, generic.outputs.index("gas_generator_speed")] *= 1.6
    tuned = fit(size_engine(replace(generic.sheet, gas_generator_speed=None), METHANE), inputs, measured)
    assert rms(tuned.predict(inputs) / measured - 1) < 1.1 * NOISE


@pytest.mark.parametrize("set_by", ["fuel_flow", "gas_generator_speed"])
def test_power_need_not_be_metered(set_by):
    generic, unit, inputs, measured = winter_month("two-shaft", 0)
    truth = unit.predict(inputs)
    inputs[:, DEMAND], measured[:, 0] = truth[:, unit.outputs.index(set_by)], np.nan
    predicted = fit(size_engine(generic.sheet, METHANE, set_by), inputs, measured).predict(inputs)
    assert rms(predicted[:, 1:] / truth[:, 1:] - 1) < 0.001
    assert rms(predicted[:, 0] / truth[:, 0] - 1) < 0.02


def test_base_load_stays_at_the_sheets_and_no_readings_change_nothing():
    generic, _, inputs, measured = winter_month("single", 0)
    tuned = fit(generic, inputs, measured)
    assert tuned.base_load(tuned.conditions(288.15, 101_325, 0.6, 0))[0, 0] == pytest.approx(50e6)
    assert fit(generic, inputs, measured * np.nan) == generic
    assert fit(generic, inputs[:0], measured[:0]) == generic


def test_humid_points_are_predicted_from_dry_ones(shared_data):
    engine = calibrated(shared_data / "cycle-points", "single")
    humid = read_points(engine, shared_data / "cycle-points" / "single-humid.csv")
    errors = np.abs(engine.predict(humid.inputs) / humid.measured - 1)[np.isfinite(humid.measured)]
    assert errors.max() < 0.003


def test_the_real_plant_is_explained_by_vanes_that_it_does_not_log(shared_data):
    files = sorted((shared_data / "plant").glob("gt_*.csv"))
    plant = pl.concat([pl.read_csv(file, infer_schema_length=None) for file in files])[::5]
    at, ap, ah, tey, cdp, tit, tat = plant.select("AT", "AP", "AH", "TEY", "CDP", "TIT", "TAT").to_numpy().T
    engine = size_engine(DataSheet("single-shaft", 160e6, 0.355, 14.9, 801.15, guide_vanes=True), Fuel(48e6))
    inputs = engine.conditions(at + 273.15, ap * 100, ah / 100, tey * 1e6, np.nan)
    measured = np.full((len(plant), len(engine.outputs)), np.nan)
    measured[:, 4:7] = np.column_stack([cdp * 1e5 + ap * 100, tit + 273.15, tat + 273.15])
    engine = fit(engine, inputs[:288], measured[:288])  # the first 60 days

    inputs[:, VANES] = engine.scheduled_vanes(inputs)
    for _ in range(2):
        outputs, _, by_input = engine.linearise(inputs)
        inputs[:, VANES] += np.log(measured[:, 6] / outputs[:, 6]) / by_input[:, 6, VANES]
    assert -0.1 < inputs[:, VANES].min() < inputs[:, VANES].max() < 1.15
    assert rms(engine.predict(inputs)[:, 4] / measured[:, 4] - 1) < 0.01
