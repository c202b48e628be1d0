from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.cycle_points import METHANE, SHEETS
from gaspath.domain.errors import InputError
from gaspath.domain.sheet import DataSheet, Fuel
from gaspath.engine import gas
from gaspath.engine.components import burnt
from gaspath.engine.fuel import combustion
from gaspath.engine.inputs import DEMAND, INPUTS, VANES
from gaspath.engine.maps import draw_maps
from gaspath.engine.model import size_engine
from gaspath.io.unit_file.reader import read_unit

ISO = (288.15, 101_325.0, 0.6)
# Efficiency, pressure ratio and exhaust temperature, from old frames to the newest, and aeroderivatives.
CLASSES = [(0.26, 7.3, 803), (0.29, 10.6, 783), (0.34, 13, 642), (0.37, 15.4, 882), (0.42, 34, 713), (0.44, 23.5, 906)]
FUELS = [METHANE, Fuel(38e6), Fuel(composition={"CH4": 1, "H2": 1}), Fuel(composition={"distillate": 1})]
EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "units").glob("*.toml"))
both_layouts = pytest.mark.parametrize("sheet", SHEETS.values(), ids=SHEETS)


def envelope(engine, rows, seed=0):
    """Its eight corners, then points within it."""
    shares = np.vstack([list(np.ndindex(2, 2, 2)), np.random.default_rng(seed).random((rows - 8, 3))])
    humidity = np.random.default_rng(seed + 1).random(rows)
    inputs = engine.conditions(243.15 + 80 * shares[:, 0], 80e3 + 25e3 * shares[:, 1], humidity, 0)
    inputs[:, DEMAND] = engine.base_load(inputs)[:, 0] * (0.3 + 0.7 * shares[:, 2])
    inputs[:, VANES] = engine.scheduled_vanes(inputs)
    return inputs


def named(engine, outputs):
    return dict(zip(engine.outputs, outputs.T, strict=True))


def heat_of(mixture, temperature):
    return gas.enthalpy(mixture, temperature, gas.log_temperature(temperature))


@given(
    layout=st.sampled_from(["single-shaft", "two-shaft"]),
    power=st.floats(4e6, 350e6),
    cycle=st.sampled_from(CLASSES),
    vanes=st.booleans(),
    fuel=st.sampled_from(FUELS),
    leak=st.sampled_from([0.0, 0.02]),
    seed=st.integers(0, 1000),
)
def test_the_envelope_is_solved_with_mass_and_energy_conserved(layout, power, cycle, vanes, fuel, leak, seed):
    engine = size_engine(DataSheet(layout, power, *cycle, guide_vanes=vanes), fuel)
    inputs = envelope(engine, 40, seed)
    outputs = engine.predict(inputs, [leak * (name == "bleed_leak") for name in engine.factors])
    assert np.isfinite(outputs).all()
    for (temperature, _, _, water, _, _, heating_value, *_, demand), row in zip(inputs, outputs, strict=True):
        out, air = named(engine, row), gas.humid_air(water)
        lost, kept = leak * out["air_flow"], (1 - leak) * out["air_flow"]
        exhaust = burnt(air, combustion(fuel).products, out["fuel_flow"] / kept)
        entering = (
            out["air_flow"] * heat_of(air, temperature) + out["fuel_flow"] * heating_value * engine.design.heat_retained
        )
        leaving = out["exhaust_flow"] * heat_of(exhaust, out["exhaust_temperature"])
        leaving += (
            lost * heat_of(air, out["compressor_exit_temperature"]) + out["power"] / engine.design.drive_efficiency
        )
        assert out["power"] == pytest.approx(demand, rel=1e-8)
        assert out["exhaust_flow"] + lost == pytest.approx(out["air_flow"] + out["fuel_flow"], rel=1e-12)
        assert leaving == pytest.approx(entering, rel=1e-8)


@both_layouts
def test_base_load_at_iso_is_the_data_sheet(sheet):
    engine = size_engine(sheet, METHANE)
    inputs = engine.conditions(*ISO, np.nan)
    out = named(engine, engine.base_load(inputs)[0])
    assert out["power"] == pytest.approx(sheet.power)
    assert out["power"] / out["fuel_flow"] / 50.025e6 == pytest.approx(sheet.efficiency)
    assert out["compressor_exit_pressure"] / inputs[0, 1] == pytest.approx(sheet.pressure_ratio)
    assert out["exhaust_temperature"] == pytest.approx(sheet.exhaust_temperature)
    assert out["exhaust_flow"] == pytest.approx(sheet.exhaust_flow)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_example_units_run(path):
    unit = read_unit(path).unit
    engine = size_engine(unit.sheet, unit.fuel)
    assert np.isfinite(engine.predict(envelope(engine, 200))).all()


def test_air_flow_found_from_a_sheet_is_near_the_published_one():
    engine = size_engine(DataSheet("single-shaft", 255.6e6, 0.369, 15.4, 882.15), Fuel(48e6))  # GE's MS9001FA
    assert engine.design.air_flow == pytest.approx(624, rel=0.025)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"exhaust_flow": 291.0}, r"contradicts itself.* near 13\d\.\d kg/s"),
        ({"exhaust_flow": 90.0}, "contradicts itself"),
        ({"pressure_ratio": 8.0}, "contradicts itself.*too high"),
        ({"efficiency": 0.15, "exhaust_flow": None}, "contradicts itself.*too low"),
        ({"efficiency": 0.58}, "engine.efficiency: 58 % is outside"),
        ({"exhaust_temperature": 550.0}, "engine.exhaust_temperature"),
        ({"power": float("nan")}, "engine.power"),
    ],
)
def test_a_sheet_that_cannot_be_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        size_engine(replace(SHEETS["single"], **change), METHANE)


@both_layouts
def test_an_impossible_point_is_nan_and_spoils_no_other(sheet):
    engine = size_engine(sheet, METHANE)
    inputs = envelope(engine, 20)
    sound = engine.predict(inputs)
    inputs[0, DEMAND], inputs[1, DEMAND] = 10 * sheet.power, -sheet.power
    inputs[2, 0], inputs[3, 1], inputs[4, 5], inputs[5, 6], inputs[6, 0] = np.nan, 0.0, 0.0, 0.0, -15.0
    for result in (engine.predict(inputs), *engine.linearise(inputs)):
        assert np.isnan(result[:7]).all()
    assert np.array_equal(engine.predict(inputs)[7:], sound[7:])
    assert engine.predict(inputs[:0]).shape == (0, len(engine.outputs))


def test_tables_of_the_wrong_shape_never_reach_the_kernel():
    engine = size_engine(SHEETS["single"], METHANE)
    inputs = envelope(engine, 10)
    for wrong in ((inputs[:, :-1], None), (inputs, np.zeros(4)), (inputs, np.zeros((9, 5)))):
        with pytest.raises(ValueError, match="do not fit"):
            engine.predict(*wrong)


@both_layouts
def test_rows_are_independent_to_the_last_bit(sheet):
    engine = size_engine(sheet, METHANE)
    inputs = envelope(engine, 30)
    factors = np.random.default_rng(0).uniform(-0.03, 0.0, (30, len(engine.factors)))
    singly = [engine.linearise(inputs[[row]], factors[row]) for row in range(30)]
    for whole, parts in zip(engine.linearise(inputs, factors), zip(*singly, strict=True), strict=True):
        assert np.array_equal(whole, np.concatenate(parts))


@pytest.mark.parametrize(
    ("case", "set_by"),
    [("single", "power"), ("single", "fuel_flow"), ("two-shaft", "fuel_flow"), ("two-shaft", "gas_generator_speed")],
)
def test_any_demand_gives_the_same_point_and_true_slopes(case, set_by):
    by_power, engine = size_engine(SHEETS[case], METHANE), size_engine(SHEETS[case], METHANE, set_by)
    inputs, factors = envelope(by_power, 20), np.full(len(engine.factors), -0.01)
    expected = by_power.predict(inputs, factors)
    inputs[:, DEMAND] = named(engine, expected)[set_by]
    outputs, by_factor, by_input = engine.linearise(inputs, factors)
    np.testing.assert_allclose(outputs, expected, rtol=1e-8)
    for k, step in enumerate(1e-4 * np.eye(len(factors))):
        change = np.log(engine.predict(inputs, factors + step) / engine.predict(inputs, factors - step))
        np.testing.assert_allclose(by_factor[:, :, k], change / 2e-4, atol=2e-4, rtol=2e-4)
    for k, step in enumerate(np.diag(1e-5 * np.maximum(inputs.mean(axis=0), 1))):
        change = np.log(engine.predict(inputs + step, factors) / engine.predict(inputs - step, factors))
        np.testing.assert_allclose(by_input[:, :, k] * 2 * step[k], change, atol=1e-8, rtol=1e-3)


@both_layouts
def test_engines_with_other_maps_differ_and_still_solve(sheet):
    engine, random = size_engine(sheet, METHANE), np.random.default_rng(0)
    inputs = engine.conditions([258.15, 288.15, 313.15], 101_325, 0.6, 0.7 * sheet.power)
    others = np.array([engine.with_maps(draw_maps(random, sheet.layout)).predict(inputs) for _ in range(100)])
    assert 0.005 < np.std(others / engine.predict(inputs), axis=0)[:, engine.outputs.index("air_flow")].max() < 0.05


def test_scheduled_vanes_keep_the_exhaust_hot():
    engine = size_engine(replace(SHEETS["single"], guide_vanes=True), METHANE)
    inputs = engine.conditions(*ISO, [50e6, 35e6, 15e6])
    open_wide = named(engine, engine.predict(inputs))["exhaust_temperature"]
    inputs[:, VANES] = engine.scheduled_vanes(inputs)
    np.testing.assert_allclose(inputs[[0, 2], VANES], [1, 0], atol=1e-8)
    assert named(engine, engine.predict(inputs))["exhaust_temperature"][1] == pytest.approx(823, abs=25)
    assert open_wide[1] < 740


def test_a_slow_power_turbine_needs_more_fuel():
    engine = size_engine(SHEETS["two-shaft"], METHANE)
    inputs = engine.conditions(*ISO, 18e6, speed=[1.0, 0.8, 0.6])
    assert inputs[:, INPUTS.index("speed")].tolist() == [1.0, 0.8, 0.6]
    assert (np.diff(named(engine, engine.predict(inputs))["fuel_flow"]) > 0).all()


def _change_pct(engine, **changes):
    """Of base-load output and heat rate, at ISO conditions."""
    inputs = np.repeat(engine.conditions(288.15, 101_325, 0.6, 0.0), 2, axis=0)
    for name, value in changes.items():
        inputs[1, INPUTS.index(name)] = value
    power, fuel = engine.base_load(inputs).T[:2]
    return 100 * (power[1] / power[0] - 1), 100 * (fuel[1] / power[1] * power[0] / fuel[0] - 1)


FRAME_7EA = DataSheet("single-shaft", 85.4e6, 0.327, 12.6, 809.0, guide_vanes=True)


def test_back_pressure_costs_the_work_of_the_last_part_of_the_expansion():
    engine = size_engine(FRAME_7EA, Fuel(48e6))
    design, sizes = engine.design, engine.machine.sizes
    output, heat_rate = _change_pct(engine, exhaust_resistance=1 + 1000 / (design.exhaust_loss * 101_325))
    ideal_end = 809 - (1 - design.turbine_efficiency) * sizes.last_drop / 1150  # K
    work = design.turbine_efficiency * 292 * ideal_end * 1000 / 103_350  # R T dp / p
    by_hand = 100 * sizes.exhaust_flow * work / sizes.power
    assert (output, heat_rate) == pytest.approx((-by_hand, by_hand), rel=0.15)


def test_steam_lowers_the_heat_rate_and_water_raises_it():
    engine = size_engine(FRAME_7EA, Fuel(48e6))
    flow = 0.01 * engine.design.air_flow
    steam, water = _change_pct(engine, steam_flow=flow), _change_pct(engine, water_flow=flow)
    assert 2.5 < steam[0] < 5 and steam[1] < -0.5
    assert water[0] == pytest.approx(steam[0], abs=0.6) and water[1] > 1


@pytest.mark.parametrize("output", ["turbine_inlet_temperature", "exhaust_temperature"])
def test_base_load_lies_on_the_control_curve(output):
    generic = size_engine(FRAME_7EA, Fuel(48e6))
    engine = generic.rated_at(generic.conditions(288.15, 101_325, 0.6, 80e6), output, -0.2)
    inputs = engine.conditions([258.0, 288.15, 313.0], 101_325, 0.6, 0.0)
    out = dict(zip(engine.outputs, engine.base_load(inputs).T, strict=True))
    assert out["power"][1] == pytest.approx(80e6)
    slopes = np.diff(np.log(out[output])) / np.diff(np.log(out["compressor_exit_pressure"]))
    assert slopes == pytest.approx([-0.2, -0.2])
