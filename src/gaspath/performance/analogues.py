"""What a plant will have switched on in a forecast's weather.

A forecast does not say whether the cooler, the anti-icing or the steam will be on. They are taken from analogues: the
loaded hours of the unit's own past whose weather was most alike.
"""

from collections.abc import Mapping

import numpy as np

from gaspath.advice.record import Record, spread
from gaspath.diagnosis.preparation.wiring import Wiring
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import DAY
from gaspath.engine.gas import water_ratio, wet_bulb_depression
from gaspath.performance.readings import as_diagnosed

OUTSIDE, INLET = "ambient_temperature", "compressor_inlet_temperature"
WEATHER = (OUTSIDE, INLET, "ambient_pressure", "relative_humidity")
MEMORY = 400 * DAY  # a year holds every season
_ANALOGUES, _MOST_CANDIDATES = 15, 5000
_HIGH_LOAD_PCT = 75  # the percentile above which loads stand in for base load
# Differences that count alike: of temperature, of relative humidity, and of the logarithm of the age in days.
_KELVINS, _HUMIDITY, _AGE = 1.0, 0.2, 2.0
_SAME_AIR = 1.0  # K; two thermometers differ by this much in the same air
_LEAST_DEPRESSION = 1.0  # K, of the wet bulb, for a cooler's effectiveness to be told


def thermometer(wiring: Wiring) -> str:
    """The signal that shows the weather's temperature."""
    return OUTSIDE if OUTSIDE in wiring.drivers else INLET


def analogue_drivers(record: Record, weather: Mapping[str, FloatArray]) -> FloatArray:
    """For each hour and each of its analogues in turn: the analogue's drivers, in the forecast's weather."""
    wiring, rows = record.calibration.wiring, _candidates(record)
    past = wiring.with_open_vanes(as_diagnosed(record, rows).drivers)
    outside = thermometer(wiring)
    air = weather.get(outside, np.nan * next(iter(weather.values())))
    air = np.where(np.isnan(air), weather.get(INLET if outside == OUTSIDE else OUTSIDE, air), air)
    given, age = wiring.given(past), np.log1p((record.health.time[-1] - record.health.time[rows]) / DAY) / _AGE
    humidity = weather.get("relative_humidity", np.nan * air)
    nearest = np.empty((len(air), min(_ANALOGUES, len(rows))), np.int64)
    for hour in range(len(air)):
        damp = np.nan_to_num((given["relative_humidity"] - humidity[hour]) / _HUMIDITY)
        distance = ((given[outside] - air[hour]) / _KELVINS) ** 2 + damp**2 + age**2
        nearest[hour] = np.argpartition(distance, nearest.shape[1] - 1)[: nearest.shape[1]]
    then = past[nearest.ravel()]
    drivers = then.copy()
    for name, values in {**weather, outside: air}.items():
        if name in wiring.drivers:
            column, values = wiring.drivers.index(name), np.repeat(values, nearest.shape[1])
            drivers[:, column] = np.where(np.isnan(values), drivers[:, column], values)
    if wiring.shows_heating:
        stated = np.repeat(weather.get(INLET, np.nan * air), nearest.shape[1])
        drivers[:, wiring.drivers.index(INLET)] = np.where(np.isnan(stated), _inlet(wiring, then, drivers), stated)
    return drivers


def _candidates(record: Record) -> IntArray:
    """The last year's rows at base load, and as many of the highest loads as make up for a lack of them."""
    last = int(record.health.time[record.diagnosed[-1]])
    rows = record.between(last - MEMORY, last + 1)
    base = record.health.columns["base_load"][rows] > 0
    if base.sum() < _ANALOGUES:
        power = record.health.columns["power_expected"][rows]
        base |= power >= np.nanpercentile(power, _HIGH_LOAD_PCT)
    return spread(rows[base], _MOST_CANDIDATES)


def _inlet(wiring: Wiring, then: FloatArray, drivers: FloatArray) -> FloatArray:
    """The compressor's inlet temperature, with each analogue's heating, or its cooler's effectiveness."""
    past, coming = wiring.given(then), wiring.given(drivers)
    was, will_be = (
        wet_bulb_depression(
            air[OUTSIDE],
            air["ambient_pressure"],
            water_ratio(air[OUTSIDE], air["ambient_pressure"], air["relative_humidity"]),
        )
        for air in (past, coming)
    )
    warming = np.asarray(past[INLET] - past[OUTSIDE])
    same = np.abs(warming) < _SAME_AIR
    offset = float(np.median(warming[same])) if same.any() else 0.0
    # A chiller cools below the wet bulb, whatever the humidity.
    evaporates = (warming < 0) & (was > _LEAST_DEPRESSION) & (-warming < was + _SAME_AIR)
    cooled = offset + (warming - offset) * will_be / np.maximum(was, _LEAST_DEPRESSION)
    return np.asarray(coming[OUTSIDE] + np.select([same, evaporates], [offset, cooled], warming))
