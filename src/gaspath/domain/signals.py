"""The signals that gaspath knows, in SI units with absolute pressures."""

import math
from typing import NamedTuple


class Signal(NamedTuple):
    label: str
    quantity: str
    lowest: float  # below or above these no sensor on any engine, running or stopped, can be right
    highest: float


SIGNALS: dict[str, Signal] = {
    "ambient_temperature": Signal("ambient temperature", "temperature", 210, 340),
    "ambient_pressure": Signal("ambient pressure", "pressure", 50e3, 110e3),
    "relative_humidity": Signal("relative humidity", "fraction", -0.02, 1.1),
    "compressor_inlet_temperature": Signal("compressor inlet temperature", "temperature", 210, 380),
    "compressor_inlet_pressure": Signal("compressor inlet pressure", "pressure", 45e3, 115e3),
    "filter_pressure_drop": Signal("inlet filter pressure drop", "pressure_difference", -200, 8e3),
    # An angle in degrees or an opening in per cent, as logged; a larger number is more open.
    "guide_vane_position": Signal("guide vane position", "position", -100, 130),
    "power": Signal("power", "power", -50e6, 800e6),
    "shaft_speed": Signal("shaft speed", "speed", -1, 2000),  # revolutions a second, like all speeds
    "air_flow": Signal("air flow", "mass_flow", -20, 1500),
    "compressor_exit_temperature": Signal("compressor exit temperature", "temperature", 210, 1100),
    "compressor_exit_pressure": Signal("compressor exit pressure", "pressure", 40e3, 7e6),
    "turbine_inlet_temperature": Signal("turbine inlet temperature", "temperature", 210, 2200),
    "exhaust_temperature": Signal("exhaust temperature", "temperature", 210, 1200),
    "exhaust_pressure": Signal("exhaust pressure", "pressure", 45e3, 135e3),
    "exhaust_flow": Signal("exhaust flow", "mass_flow", -20, 1500),
    "fuel_flow": Signal("fuel flow", "mass_flow", -1, 200),
    "fuel_heating_value": Signal("fuel heating value", "heating_value", 2e6, 125e6),  # lower, J/kg
    "fuel_temperature": Signal("fuel temperature", "temperature", 210, 650),
    "liquid_fuel_flow": Signal("liquid fuel flow", "mass_flow", -1, 200),  # of a second fuel
    "steam_injection_flow": Signal("steam injection flow", "mass_flow", -2, 150),
    "water_injection_flow": Signal("water injection flow", "mass_flow", -2, 100),
    "base_load": Signal("base-load flag", "flag", -1, 1),  # the controller's own; anything but zero is on
    "gas_generator_speed": Signal("gas generator speed", "speed", -1, 2000),
    "power_turbine_speed": Signal("power turbine speed", "speed", -1, 2000),
    "interturbine_temperature": Signal("inter-turbine temperature", "temperature", 210, 1600),
    "interturbine_pressure": Signal("inter-turbine pressure", "pressure", 40e3, 2e6),
}


class Instrument(NamedTuple):
    """What a plant's instrument is like before any data is seen. Figures are shares of the signal's scale."""

    noise: float  # a usual standard deviation of hourly values
    tolerance: float  # an offset smaller than this is not worth a finding
    swing: float = 0.0  # for an input: how far from its last known value it may be while it is not known
    furthest: float = math.inf  # for an input: how far from its typical value it can be on a loaded engine


# Of the signals that drive the engine model or are compared with it.
LOGGED_INSTRUMENTS: dict[str, Instrument] = {
    "ambient_temperature": Instrument(0.0007, 0.005, 0.03, 0.25),
    "compressor_inlet_temperature": Instrument(0.0007, 0.005, 0.03, 0.25),
    "ambient_pressure": Instrument(0.0003, 0.005, 0.008, 0.08),  # furthest in the deepest storms
    "compressor_inlet_pressure": Instrument(0.0003, 0.005, 0.008, 0.08),
    "relative_humidity": Instrument(0.02, 0.2, 0.25),
    "filter_pressure_drop": Instrument(0.02, 0.5, 0.3, 20.0),
    "guide_vane_position": Instrument(0.005, 0.03, 0.5, 1.6),
    "shaft_speed": Instrument(0.0003, 0.003, 0.003, 0.08),  # a generator trips before it is further off
    "power_turbine_speed": Instrument(0.001, 0.01, 0.1, 0.8),
    "fuel_heating_value": Instrument(0.001, 0.01, 0.015, 0.6),
    "fuel_temperature": Instrument(0.002, 0.1, 0.1),
    "steam_injection_flow": Instrument(0.01, 0.1, 0.5, 6.0),  # as shares of the rated fuel flow
    "water_injection_flow": Instrument(0.01, 0.1, 0.5, 6.0),
    "power": Instrument(0.003, 0.008, 0.3),
    "fuel_flow": Instrument(0.0045, 0.008, 0.3),
    "gas_generator_speed": Instrument(0.001, 0.003, 0.05),
    "air_flow": Instrument(0.005, 0.008),
    "exhaust_flow": Instrument(0.005, 0.008),
    "compressor_exit_temperature": Instrument(0.002, 0.003),
    "compressor_exit_pressure": Instrument(0.003, 0.006),
    "turbine_inlet_temperature": Instrument(0.002, 0.002),
    "interturbine_temperature": Instrument(0.003, 0.0025),
    "interturbine_pressure": Instrument(0.004, 0.006),
    "exhaust_temperature": Instrument(0.0025, 0.003),
    "exhaust_pressure": Instrument(0.001, 0.003),
}


def label(signal: str) -> str:
    """A signal's name in prose. Signals outside the gas path keep the name that the user gave."""
    return SIGNALS[signal].label if signal in SIGNALS else signal
