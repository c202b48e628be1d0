"""The terms of the operating point by which the filter's states are multiplied."""

import numpy as np

from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.preparation.boundary import RESISTANCE, inlet_heating
from gaspath.diagnosis.preparation.lag import LAG_HOURS
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.weather import WEATHER_SPAN
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.arrays import FloatArray

_PRIOR = SETTINGS.model_error
# The first columns are powers of (weather, load), beginning with the constant.
POWERS = [(0, 0), *((weather, load) for weather, load, _ in _PRIOR.maps)]
_EXPONENTS = np.array(POWERS).T
WEATHER_TERM, LOAD_TERM = POWERS.index((1, 0)), POWERS.index((0, 1))
# The last ones are counted from the end, as the number of those between depends on the unit's signals.
RESISTANCE_TERM, SOAK_TERM, HEATING_TERM, WATER_TERM = range(-4, 0)
LAG_TERMS = range(RESISTANCE_TERM - len(LAG_HOURS), RESISTANCE_TERM)
_STRAIGHT = {"water": _PRIOR.water, "ambient_pressure": _PRIOR.ambient_pressure}  # coordinates with only a slope


def basis(plant: MeasurementModel, samples: Samples, signals: FloatArray, causes: FloatArray) -> FloatArray:
    """(samples, terms), at the operating points given by `signals`, for an engine with these lasting changes."""
    severities = [causes[2 * index : 2 * index + 2] @ wear.direction for index, wear in enumerate(plant.wear)]
    point = plant.operating_point(signals)
    weather, load = point.pop("weather"), point.pop("load")
    powers = np.ones((_EXPONENTS.max() + 1, 2, len(load)))
    powers[1:] = weather, load
    powers = powers.cumprod(axis=0)
    terms = list(powers[_EXPONENTS[0], 0] * powers[_EXPONENTS[1], 1])
    for name, coordinate in point.items():
        terms += [coordinate] if name in _STRAIGHT else [coordinate * by for by in (1, coordinate, weather, load)]
    heating = inlet_heating(plant.engine, plant.wiring.given(signals[:, : len(plant.wiring.drivers)]))
    terms += [*np.multiply.outer(severities, np.ones(len(load))), *(samples.warming.T / WEATHER_SPAN)]
    terms.append(np.full(len(load), causes[plant.causes.index(RESISTANCE)]))
    terms += [np.exp(-samples.since_start / _PRIOR.soak_hours), heating + 0 * load, point.get("water", 0 * load)]
    table: FloatArray = np.array(terms).T.copy()
    table[np.isnan(table)] = 0.0
    return table


def map_spreads(plant: MeasurementModel) -> list[float]:
    """The prior spread of a factor's error along each term, up to the severities."""
    spreads = [0.0, *(spread for _, _, spread in _PRIOR.maps)]
    for name in plant.operating_point(np.empty((0, len(plant.wiring.signals)))):
        if name not in ("weather", "load"):
            spreads += [_STRAIGHT[name]] if name in _STRAIGHT else [_PRIOR.others_slope, *[_PRIOR.others] * 3]
    return spreads
