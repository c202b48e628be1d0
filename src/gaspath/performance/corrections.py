"""Takes readings to stated conditions, one condition at a time, by the engine model or by the maker's curves.

Each step multiplies a reading by what the model gives after it, over what it gives before. The model's own level
cancels, so only its slopes matter.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gaspath.diagnosis.monitors.performance.correction import inlet_recovery, log_performance, reference_terms, terms_of
from gaspath.diagnosis.preparation.wiring import INJECTIONS
from gaspath.domain.arrays import FloatArray
from gaspath.domain.unit import Curve, Guarantee
from gaspath.engine.components import compress, stream
from gaspath.engine.gas import humid_air, water_ratio
from gaspath.engine.inputs import INPUTS, input_table
from gaspath.engine.model import ControlCurve, Engine
from gaspath.performance.readings import Readings

FIGURES = ("output", "heat_rate", "exhaust_temperature", "compressor_efficiency")
_SIGNALS = ("power", "fuel_flow", "exhaust_temperature", "compressor_exit_temperature", "compressor_exit_pressure")
_TEMPERATURE_SHARE = 0.15  # the weather moves the last two figures by about this share of what it moves output
_TRUST_IN_MAKER = 0.5  # the error of a maker's temperature curve, over that of generic maps
_Inputs = dict[str, FloatArray]


class CorrectionStep(NamedTuple):
    condition: str
    effect: FloatArray  # (rows, FIGURES), logarithms; compressor efficiency is corrected as a whole
    by_maker: tuple[bool, bool] = (False, False)  # for output and for heat rate
    beyond_curve: bool = False


@dataclass(frozen=True)
class CorrectedReadings:
    """Logarithms of SI values, as (rows, FIGURES); NaN for what was not measured."""

    measured: FloatArray
    values: FloatArray
    steps: list[CorrectionStep]
    # For each figure: the terms of the corrections' error, less those at the stated conditions, and their spreads.
    terms: list[tuple[FloatArray, FloatArray]]

    def by_maker(self, figure: int) -> bool:
        return any(step.by_maker[figure] for step in self.steps) if figure < 2 else False


def correct(
    readings: Readings, stated: Guarantee, curves: Mapping[str, Curve], part_load: bool = False
) -> CorrectedReadings:
    """To base load in the stated conditions. From `part_load`, only heat rate can be told."""
    engine, (table, most) = readings.plant.engine, readings.at_base_load()
    inputs = dict(zip(INPUTS, table.T, strict=True))
    logged = readings.plant.wiring.logged
    if "ambient_pressure" not in logged and "compressor_inlet_pressure" in logged:
        # the inlet's gauge then shows the weather
        inputs["ambient_pressure"] = inputs["inlet_pressure"] / inlet_recovery(readings.plant)
        most = engine.base_load(input_table(**inputs), readings.factors)
    read = np.log(np.column_stack([readings.signal(name) for name in _SIGNALS]))
    read[:, 1] += np.log(inputs["heating_value"]) - read[:, 0]
    measured = np.column_stack([read[:, :3], _efficiency(inputs, read)])
    before, steps = _logs(engine, inputs, most), []
    if part_load:
        as_run = engine.predict(readings.plant.wiring.conditions(engine, readings.drivers), readings.factors)
        steps.append(CorrectionStep("load", before - _logs(engine, inputs, as_run)))
    for condition, changes, values in _changes(readings, inputs, most, stated):
        if all(np.allclose(inputs[name], value, rtol=1e-7) for name, value in changes.items()):
            continue
        earlier = dict(inputs)
        inputs |= {name: np.broadcast_to(value, len(read)) for name, value in changes.items()}
        after = _logs(engine, inputs, engine.base_load(input_table(**inputs), readings.factors))
        step, before = CorrectionStep(condition, after - before), after
        if condition.endswith("_loss"):
            step = CorrectionStep(condition, _at_rated_firing(readings, inputs) - _at_rated_firing(readings, earlier))
        steps.append(_by_maker(step, curves[condition], *values) if condition in curves and values else step)
    read = read + sum(step.effect for step in steps)
    corrected = np.column_stack([read[:, :3], _efficiency(inputs, read)])
    if part_load:
        corrected[:, [figure != "heat_rate" for figure in FIGURES]] = np.nan
    share = readings.drivers[:, -1] / most[:, engine.outputs.index(engine.set_by)] if part_load else np.ones(len(read))
    steps = [step._replace(effect=step.effect[:, :3]) for step in steps]
    return CorrectedReadings(measured, corrected, steps, _terms(readings, stated, curves, share, part_load))


def measured_losses(readings: Readings) -> dict[str, FloatArray]:
    """In pascals, those that are logged. The filter's drop stands in for the whole loss at the inlet."""
    wiring = readings.plant.wiring
    given, losses = wiring.given(readings.drivers), dict[str, FloatArray]()
    if {"compressor_inlet_pressure", "ambient_pressure"} <= set(wiring.logged):
        losses["inlet_loss"] = given["ambient_pressure"] - readings.signal("compressor_inlet_pressure")
    elif "filter_pressure_drop" in wiring.logged:
        losses["inlet_loss"] = readings.signal("filter_pressure_drop")
    if np.isfinite(loss := readings.signal("exhaust_pressure") - given["ambient_pressure"]).any():
        losses["exhaust_loss"] = np.where(np.isnan(loss), np.nanmedian(loss), loss)
    return losses


def _changes(
    readings: Readings, inputs: _Inputs, most: FloatArray, stated: Guarantee
) -> Iterator[tuple[str, Mapping[str, FloatArray | float], tuple[FloatArray, float] | None]]:
    """Each condition, the inputs that it changes, and its measured and stated values. `inputs` change meanwhile."""
    engine, weather, losses = readings.plant.engine, stated.weather, measured_losses(readings)
    if stated.inlet_loss is not None and "inlet_loss" in losses:
        pressure = inputs["inlet_pressure"] + losses["inlet_loss"] - stated.inlet_loss
        yield "inlet_loss", {"inlet_pressure": pressure}, (losses["inlet_loss"], stated.inlet_loss)
    if stated.exhaust_loss is not None and "exhaust_loss" in losses:
        place = engine.outputs.index("exhaust_pressure")
        modelled = most[:, place] / engine.scales[place] - inputs["ambient_pressure"]
        resistance = inputs["exhaust_resistance"] * (1 + (stated.exhaust_loss - losses["exhaust_loss"]) / modelled)
        yield "exhaust_loss", {"exhaust_resistance": resistance}, (losses["exhaust_loss"], stated.exhaust_loss)
    yield "bleed_heat", {"recirculation": 0.0}, None
    yield "injection", {"steam_flow": stated.steam_injection_flow, "water_flow": stated.water_injection_flow}, None
    yield "fuel", {"heating_value": engine.heating_value}, None
    yield "speed", {"speed": 1.0}, (inputs["speed"], 1.0)
    # Makers draw their curves of temperature and pressure at the rated relative humidity, so that comes first.
    temperature, pressure, humidity = inputs["inlet_temperature"], inputs["ambient_pressure"], weather.relative_humidity
    damp = inputs["water_ratio"] / water_ratio(temperature, pressure, 1.0)
    yield "relative_humidity", {"water_ratio": water_ratio(temperature, pressure, humidity)}, (damp, humidity)
    air: dict[str, FloatArray | float] = {
        "inlet_temperature": weather.temperature,
        "water_ratio": water_ratio(weather.temperature, pressure, humidity),
    }
    yield "temperature", air, (temperature, weather.temperature)
    air = {
        "ambient_pressure": weather.pressure,
        "inlet_pressure": inputs["inlet_pressure"] * weather.pressure / pressure,
        "water_ratio": water_ratio(weather.temperature, weather.pressure, humidity),
    }
    yield "pressure", air, (pressure, weather.pressure)


def _logs(engine: Engine, inputs: _Inputs, outputs: FloatArray) -> FloatArray:
    """Of _SIGNALS, with heat rate in the place of the fuel flow."""
    logs: FloatArray = np.log(outputs[:, [engine.outputs.index(name) for name in _SIGNALS]])
    logs[:, 1] = log_performance(engine, inputs["heating_value"], outputs).heat_rate
    return logs


def _at_rated_firing(readings: Readings, inputs: _Inputs) -> FloatArray:
    """A maker sets the control curve to suit the ducts, so their losses are corrected at one firing temperature."""
    engine = readings.plant.engine
    control = ControlCurve("turbine_inlet_temperature", engine.design.firing_temperature)
    engine = replace(engine, control=control, firing_formula=None)
    return _logs(engine, inputs, engine.base_load(input_table(**inputs), readings.factors))


def _efficiency(inputs: _Inputs, logs: FloatArray) -> FloatArray:
    """The logarithm of the compressor's isentropic efficiency."""
    given: Any = inputs  # the engine's functions are typed for one number, and take arrays too
    hot, high = np.exp(logs[:, 3:]).T
    inlet = stream(humid_air(given["water_ratio"]), 1.0, given["inlet_pressure"], given["inlet_temperature"])
    ideal = compress(inlet, np.log(high / inlet.pressure), 1.0)
    return np.asarray(np.log(ideal / (stream(inlet.gas, 1.0, high, hot).enthalpy - inlet.enthalpy)))


def _by_maker(step: CorrectionStep, curve: Curve, measured: FloatArray, stated: float) -> CorrectionStep:
    effect, at = step.effect.copy(), np.array(curve.at)
    points = np.append(measured, stated)
    piece = np.searchsorted(at, points).clip(1, len(at) - 1)  # the end pieces run on
    along = (points - at[piece - 1]) / (at[piece] - at[piece - 1])
    for figure, factors in enumerate(map(np.array, (curve.output, curve.heat_rate))):
        if len(factors):
            logs = np.log(factors[piece - 1] + along * (factors[piece] - factors[piece - 1]))
            effect[:, figure] = logs[-1] - logs[:-1]
    beyond = bool(np.median(np.abs(along[:-1] - 0.5)) > 0.501 or abs(along[-1] - 0.5) > 0.501)
    return CorrectionStep(step.condition, effect, (bool(curve.output), bool(curve.heat_rate)), beyond)


def _terms(
    readings: Readings, stated: Guarantee, curves: Mapping[str, Curve], share: FloatArray, part_load: bool
) -> list[tuple[FloatArray, FloatArray]]:
    plant, wiring = readings.plant, readings.plant.wiring
    drivers = readings.drivers if part_load else wiring.with_open_vanes(readings.drivers)
    here = terms_of(plant, drivers, readings.since_start, share)
    origin = reference_terms(plant, stated.weather, {name: getattr(stated, name) for name in INJECTIONS})
    found = [(np.nan_to_num(terms - zero), spreads) for (terms, spreads), (zero, _) in zip(here, origin, strict=True)]
    found += 2 * [(found[0][0], _TEMPERATURE_SHARE * found[0][1])]
    if curve := curves.get("temperature"):
        for figure in np.flatnonzero([bool(curve.output), bool(curve.heat_rate)]):
            found[figure] = found[figure][0], _TRUST_IN_MAKER * found[figure][1]
    return found
