"""The regressors of the error of the model's correction curves. Each is about 1 at the edge of its range."""

import operator
from itertools import accumulate

import numpy as np

from gaspath.diagnosis.preparation import boundary
from gaspath.diagnosis.preparation.wiring import INJECTIONS, Wiring
from gaspath.domain.arrays import FloatArray
from gaspath.engine.gas import water_ratio, wet_bulb_depression
from gaspath.engine.model import Engine

# From the baseline's weather to the edge of the usual range: in K, in Pa, and in kg of water for each of dry air.
WEATHER_SPAN, PRESSURE_SPAN, WATER_SPAN = 20.0, 3000.0, 0.01
COOLING_SPAN = 10.0  # K by which a cooler can lower the inlet's temperature
_HEATING_SPAN = 0.03  # share of the air that is recirculated
_SOAK_HOURS = (1.0, 3.0)  # time constants after a start; casings warm faster than rotors
_COOLER_STARTS = (286.0, 291.0, 296.0)  # K; the weather above which plants run a cooler
_COOLER_BLUR = 1.5  # K; it is not started at one exact temperature

# Prior standard deviations of each term's effect, as shares of base-load output. Generic maps miss the weather's
# effect by about a sixth. What is not logged has a larger error than what is.
_WARMTH_SDS = (0.02, 0.008, 0.002, 0.0003)  # of its first four powers
_WATER_SD, _PRESSURE_SD, _SOAK_SD = 0.006, 0.002, 0.02
_KNOWN_HEATING_SD, _UNKNOWN_HEATING_SD = 0.01, 0.06  # by whether the baseline has shown what warms the inlet
_LOGGED_FLOW_SD, _UNLOGGED_FLOW_SD = 0.01, 0.04  # of steam, water and liquid fuel
_COOLER_SD, _COOLER_START_SD = 0.015, 0.025


def soak_terms(since_start: FloatArray) -> list[FloatArray]:
    """How far the metal still is from its steady temperatures, so many hours after a start."""
    return [np.exp(-since_start / hours) for hours in _SOAK_HOURS]


def correction_terms(
    engine: Engine, wiring: Wiring, drivers: FloatArray, since_start: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The terms for each sample, and the prior standard deviation of each one's effect on base-load output."""
    given, typical = wiring.given(drivers), wiring.typical
    (temperature, water), (usual, usual_water) = (boundary.inlet_air(engine, each) for each in (given, typical))
    warmth, pressure = (temperature - usual) / WEATHER_SPAN, given["ambient_pressure"]
    heating_sd = _KNOWN_HEATING_SD if wiring.bleed_heat else _UNKNOWN_HEATING_SD
    terms: list[tuple[FloatArray | float, float]] = [
        *zip(accumulate([warmth] * len(_WARMTH_SDS), operator.mul), _WARMTH_SDS, strict=True),
        ((water - usual_water) / WATER_SPAN, _WATER_SD),
        ((pressure - typical["ambient_pressure"]) / PRESSURE_SPAN, _PRESSURE_SD),
        (boundary.inlet_heating(engine, given) / _HEATING_SPAN, heating_sd),
        *((soak, _SOAK_SD) for soak in soak_terms(since_start)),
    ]
    for name in (*INJECTIONS, "steam_ratio", "water_ratio", boundary.LIQUID):
        if name in wiring.drivers:
            sd = _LOGGED_FLOW_SD if name in wiring.logged else _UNLOGGED_FLOW_SD
            terms.append(((given[name] - typical[name]) / wiring.fixed_scales[name], sd))
    if boundary.COOLER in wiring.drivers:
        outside = given["ambient_temperature"]
        water = water_ratio(outside, pressure, given["relative_humidity"])
        dryness = wet_bulb_depression(outside, pressure, water) / COOLING_SPAN
        terms.append((dryness * given[boundary.COOLER], _COOLER_SD))
        for start in _COOLER_STARTS:
            terms.append((dryness / (1 + np.exp((start - outside) / _COOLER_BLUR)), _COOLER_START_SD))
    table = np.empty((len(terms), len(drivers)))
    for row, (term, _) in zip(table, terms, strict=True):
        row[:] = term
    return table.T, np.array([sd for _, sd in terms])
