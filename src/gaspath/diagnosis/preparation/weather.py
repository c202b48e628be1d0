"""The regressors of the error of the model's correction curves. Each is about 1 at the edge of its range."""

import numpy as np

from gaspath.diagnosis.preparation import boundary
from gaspath.diagnosis.preparation.wiring import INJECTIONS, Wiring
from gaspath.domain.arrays import FloatArray
from gaspath.engine.gas import water_ratio, wet_bulb_depression
from gaspath.engine.model import Engine

_COOLER_STARTS = (286.0, 291.0, 296.0)  # K; the weather above which plants run a cooler
_COOLER_BLUR = 1.5  # K; it is not started at one exact temperature
SOAK_HOURS = (1.0, 3.0)  # casings warm faster than rotors
# The ranges: of inlet temperature, water ratio, barometer, share of the air recirculated and wet-bulb depression.
_KELVINS, _WATER, _PASCALS, _RECIRCULATED, _DEPRESSION = 20.0, 0.01, 3000.0, 0.03, 10.0


def correction_terms(
    engine: Engine, wiring: Wiring, drivers: FloatArray, since_start: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The terms for each sample, and the prior standard deviation of each one's effect on base-load output.

    Generic maps miss the weather's effect by about a sixth. What is not logged has a larger error than what is.
    """
    given, typical = wiring.given(drivers), wiring.typical
    (temperature, water), (usual, usual_water) = (boundary.inlet_air(engine, each) for each in (given, typical))
    warmth, pressure = (temperature - usual) / _KELVINS, given["ambient_pressure"]
    terms: list[tuple[FloatArray | float, float]] = [
        (warmth, 0.02),
        (warmth**2, 0.008),
        (warmth**3, 0.002),
        (warmth**4, 0.0003),
        ((water - usual_water) / _WATER, 0.006),
        ((pressure - typical["ambient_pressure"]) / _PASCALS, 0.002),
        (boundary.inlet_heating(engine, given) / _RECIRCULATED, 0.01 if wiring.bleed_heat else 0.06),
        *((np.exp(-since_start / hours), 0.02) for hours in SOAK_HOURS),
    ]
    for name in (*INJECTIONS, "steam_ratio", "water_ratio", boundary.LIQUID):
        if name in wiring.drivers:
            terms.append(
                ((given[name] - typical[name]) / wiring.fixed_scales[name], 0.01 if name in wiring.logged else 0.04)
            )
    if boundary.COOLER in wiring.drivers:
        outside = given["ambient_temperature"]
        depression = wet_bulb_depression(outside, pressure, water_ratio(outside, pressure, given["relative_humidity"]))
        terms.append((depression / _DEPRESSION * given[boundary.COOLER], 0.015))
        for start in _COOLER_STARTS:
            terms.append((depression / _DEPRESSION / (1 + np.exp((start - outside) / _COOLER_BLUR)), 0.025))
    table = np.column_stack([np.broadcast_to(term, len(drivers)) for term, _ in terms])
    return table, np.array([sd for _, sd in terms])
