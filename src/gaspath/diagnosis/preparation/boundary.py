"""Boundary conditions: what surrounds the engine, and how signals and assumptions become its inputs."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.sheet import ISO_TEMPERATURE
from gaspath.engine.gas import WATER_PER_KELVIN, water_ratio, wet_bulb_depression
from gaspath.engine.model import Engine

Given = Mapping[str, FloatArray | float]  # by signal

RESISTANCE, RECIRCULATION, COOLER = "exhaust_resistance", "recirculation", "cooler_effectiveness"
LIQUID = "liquid_share"  # of the fuel's mass
THERMOMETERS = ("compressor_inlet_temperature", "ambient_temperature")  # of the air, the nearer to the engine first


class Switch(NamedTuple):
    """Something that a plant turns on and off, and may not log."""

    name: str  # in prose
    tag: str  # the signal that would show it
    usual: float  # its size while it is on, in the unit of its driver
    sd: float
    most: float


SWITCHES = {
    "steam_ratio": Switch("steam injection", "steam_injection_flow", 1.0, 0.6, 4.0),  # kg for each kg of fuel
    "water_ratio": Switch("water injection", "water_injection_flow", 0.7, 0.4, 2.0),
    RECIRCULATION: Switch("inlet bleed heat or anti-icing", "compressor_inlet_temperature", 0.03, 0.015, 0.08),
    COOLER: Switch("an evaporative cooler or fogger", "compressor_inlet_temperature", 0.8, 0.15, 1.2),
}
COLDEST_COOLING = 281.0  # K; in colder weather a cooler would ice the inlet

_FUEL_CAPACITY = 2300.0  # J/(kg K), of natural gas
_NO_LOAD_FUEL = 0.25  # share of the rated fuel flow
_NO_LOAD_PRESSURE = 0.55  # share of the rated pressure ratio
_HEATING_EXPONENT = 0.31  # a compressor's temperature ratio by its pressure ratio
_HEATING_RANGE = (1.5, 3.5)  # K; two thermometers may differ by the first for no reason, and seldom by the second
_OVERSPRAY = 1.05  # relative humidity; air that is chilled further drops the excess


def with_total_fuel(values: dict[str, FloatArray]) -> dict[str, FloatArray]:
    """`fuel_flow` becomes the mass of both fuels. A blank liquid flow is none, as long as gas is burning."""
    if "liquid_fuel_flow" not in values or "fuel_flow" not in values:
        return values
    gas, liquid = values["fuel_flow"], values["liquid_fuel_flow"]
    gas, liquid = np.where(np.isnan(gas) & (liquid > 0), 0.0, gas), np.where(np.isnan(liquid) & (gas > 0), 0.0, liquid)
    total = gas + liquid
    return values | {"fuel_flow": total, LIQUID: np.clip(liquid / np.where(total > 0, total, np.nan), 0, 1)}


def rated_fuel_flow(engine: Engine) -> float:
    return engine.sheet.heat_input / engine.heating_value


def load_by_fuel(share: FloatArray | float) -> FloatArray | float:
    """Roughly, the share of the rated power that this share of the rated fuel flow gives (the Willans line)."""
    return (share - _NO_LOAD_FUEL) / (1 - _NO_LOAD_FUEL)


def inlet_heating(engine: Engine, given: Given) -> FloatArray | float:
    """The share of the air that, led back from the compressor's exit, would warm the inlet as it is warmed."""
    if "compressor_inlet_temperature" not in given or "ambient_temperature" not in given:
        return 0.0
    warming = given["compressor_inlet_temperature"] - given["ambient_temperature"]
    low, high = _HEATING_RANGE
    return np.asarray(warming * np.clip((warming - low) / (high - low), 0, 1) / compressor_rise(engine, given))


def agreeing_thermometers(read: Mapping[str, FloatArray]) -> tuple[str, ...]:
    """Those outside and at the inlet, if most of these readings agree. Neither can then be far wrong."""
    if not all(name in read for name in THERMOMETERS):
        return ()
    inlet, outside = (read[name] for name in THERMOMETERS)
    return THERMOMETERS if np.mean(np.abs(inlet - outside) < _HEATING_RANGE[0]) > 0.5 else ()


def inlet_air(engine: Engine, given: Given) -> tuple[FloatArray | float, FloatArray]:
    """Temperature and water ratio at the compressor's face. Humidity is measured outside, upstream of any cooler."""
    pressure, inlet = given["ambient_pressure"], given.get("compressor_inlet_temperature")
    outside = given["ambient_temperature" if "ambient_temperature" in given else "compressor_inlet_temperature"]
    water = water_ratio(outside, pressure, given["relative_humidity"])
    if inlet is None:
        cooling: FloatArray | float = 0.0
        if np.any(given.get(COOLER, 0.0)):
            cooling = given[COOLER] * wet_bulb_depression(outside, pressure, water)
        heating = given.get(RECIRCULATION, 0.0) * compressor_rise(engine, given)
        return outside - cooling + heating, water + WATER_PER_KELVIN * cooling
    evaporated = WATER_PER_KELVIN * np.maximum(outside - inlet, 0.0)
    return inlet, np.minimum(water + evaporated, _OVERSPRAY * water_ratio(inlet, pressure, 1.0))


def heating_value(engine: Engine, given: Given, usual_fuel_temperature: float) -> FloatArray | float:
    """Of the fuels together. The stated value is taken to hold at the baseline's fuel temperature."""
    warmer = given.get("fuel_temperature", usual_fuel_temperature) - usual_fuel_temperature
    liquid = given.get(LIQUID, 0.0)
    gas = given["fuel_heating_value"] + _FUEL_CAPACITY * warmer
    return (1 - liquid) * gas + liquid * engine.fuel.liquid_heating_value


def injection(engine: Engine, given: Given, fluid: str) -> FloatArray | float:
    """The flow of "steam" or "water"."""
    fuel = rated_fuel_flow(engine) * (_NO_LOAD_FUEL + (1 - _NO_LOAD_FUEL) * _load(engine, given))
    return given.get(f"{fluid}_injection_flow", 0.0) + given.get(f"{fluid}_ratio", 0.0) * fuel


def _load(engine: Engine, given: Given) -> FloatArray | float:
    """Roughly, as a share of the rating."""
    if engine.set_by == "fuel_flow":
        return load_by_fuel(given["fuel_flow"] / rated_fuel_flow(engine))
    return given["power"] / engine.sheet.power if engine.set_by == "power" else 1.0


def compressor_rise(engine: Engine, given: Given) -> FloatArray:
    share = _NO_LOAD_PRESSURE + (1 - _NO_LOAD_PRESSURE) * np.maximum(_load(engine, given), 0.0)
    return np.asarray(ISO_TEMPERATURE * ((share * engine.sheet.pressure_ratio) ** _HEATING_EXPONENT - 1))
