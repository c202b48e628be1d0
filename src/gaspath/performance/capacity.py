"""Base load in a forecast's weather, from the engine as it now is.

A forecast does not say whether the cooler, the anti-icing or the steam will be on. They are taken from analogues: the
loaded hours of the unit's own past whose weather was most alike. Where those differ, the band widens.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gaspath.advice.estimate import SIGMAS
from gaspath.advice.performance import HEAT_RATE, OUTPUT
from gaspath.advice.record import Record, spread
from gaspath.diagnosis.fold import FoldState
from gaspath.diagnosis.monitors.performance.correction import Diagnosed, log_performance, terms_of
from gaspath.diagnosis.monitors.performance.monitor import PerformanceWatch
from gaspath.diagnosis.preparation.boundary import RESISTANCE
from gaspath.diagnosis.preparation.wiring import Wiring
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import DAY, HOUR, to_datetime, to_micros
from gaspath.domain.errors import InputError
from gaspath.engine.gas import water_ratio, wet_bulb_depression
from gaspath.engine.inputs import INPUTS
from gaspath.performance.readings import as_diagnosed

OUTSIDE, INLET = "ambient_temperature", "compressor_inlet_temperature"
WEATHER = (OUTSIDE, INLET, "ambient_pressure", "relative_humidity")
_ANALOGUES, _MOST_CANDIDATES = 15, 5000
_MEMORY = 400 * DAY  # a year holds every season
# Differences that count alike: of temperature, of relative humidity, and of the logarithm of the age in days.
_KELVINS, _HUMIDITY, _AGE = 1.0, 0.2, 2.0
_SAME_AIR = 1.0  # K; two thermometers differ by this much in the same air
_LEAST_DEPRESSION = 1.0  # K, of the wet bulb, for a cooler's effectiveness to be told
_FEWEST_AT_BASE_LOAD = 12
_FIGURES = (OUTPUT, HEAT_RATE)
_RECENT = 400  # readings
_UNTESTED = 0.03  # the error of a base load that rests on the data sheet
_STALE = 14 * DAY


@dataclass(frozen=True)
class Outlook:
    """As (hours, 3): the value, and the ends of its 90 % interval. NaN where it cannot be told."""

    power: FloatArray  # W
    heat_rate: FloatArray  # the fuel's lower heating value over the power
    limited: int  # hours in which the unit file's limit of power holds
    notes: list[str]


def outlook(state: FoldState, record: Record, time: IntArray, weather: Mapping[str, FloatArray]) -> Outlook:
    """`state` is the fold's after the record's last row. `weather` has some of WEATHER, and `time` rises."""
    unit, plant = record.unit, record.calibration.plant
    engine, wiring = plant.engine, plant.wiring
    if not len(record.diagnosed) or engine.set_by != "power":
        raise InputError(f"{unit.name}: capacity needs rows at steady load with their power. Add power to [signals].")
    last, found = record.diagnosed[-1:], np.full((2, len(time), 3), np.nan)
    known = ~np.isnan([weather[name] for name in (OUTSIDE, INLET) if name in weather]).all(axis=0)
    drivers = _drivers(record, {name: values[known] for name, values in weather.items()})
    now = as_diagnosed(record, last)
    drivers[:, wiring.drivers.index(RESISTANCE)] = now.drivers[0, wiring.drivers.index(RESISTANCE)]
    inputs = Diagnosed(drivers, now.factors, now.filter_rise).inputs(plant)
    modelled = log_performance(engine, inputs[:, INPUTS.index("heating_value")], engine.base_load(inputs, now.factors))
    # The trends follow readings less the model, plus the wear that the model holds: so that wear is taken out again.
    watch = next(monitor for monitor in state.monitors if isinstance(monitor, PerformanceWatch))
    worn = np.array(now.at_reference(plant, unit.reference)) - watch.healthy.level[:, None]
    ahead = np.maximum(time[known] - record.health.time[-1], 0) / HOUR
    all_terms = terms_of(plant, drivers, np.full(len(drivers), np.inf), np.ones(len(drivers)))
    for figure, (trend, (terms, _)) in enumerate(zip(watch.trends, all_terms, strict=True)):
        terms = terms.reshape(len(ahead), -1, terms.shape[1])
        miss, sd = trend.expect(typical := terms.mean(axis=1), ahead)
        sd = np.maximum(sd, _recent_error(record, _FIGURES[figure]))
        if watch.readings[figure] < _FEWEST_AT_BASE_LOAD:
            miss, sd = worn[figure], np.full(len(ahead), np.nan if figure else _UNTESTED)
        each = modelled[figure].reshape(len(ahead), -1) + (terms - typical[:, None]) @ trend.mean[-terms.shape[2] :]
        low, middle, high = np.quantile(each, [0.05, 0.5, 0.95], axis=1)
        widths = np.hypot(SIGMAS * sd, [0 * low, middle - low, high - middle]) * np.array([[0], [-1], [1]])
        found[figure, known] = np.exp(middle + miss - worn[figure] + widths).T

    capped = found[0, :, 0] > (limit := unit.limits.power or np.inf)
    if capped.any():
        found[1, capped] *= _throttling(
            record, inputs.reshape(len(ahead), -1, len(INPUTS))[capped[known], 0], limit / found[0, capped, 0]
        )
    notes = _notes(record, time, weather, int((~known).sum()), watch.readings[0] < _FEWEST_AT_BASE_LOAD)
    return Outlook(np.minimum(found[0], limit), found[1], int(capped.sum()), notes)


def _recent_error(record: Record, figure: str) -> float:
    """How far the last readings lay from the level of a day before. The trend's own noise is that of the baseline."""
    time, columns = record.health.time, record.health.columns
    rows = np.flatnonzero(~np.isnan(columns[f"{figure}_reading_pct"]))[-_RECENT:]
    misses = columns[f"{figure}_reading_pct"][rows] - columns[f"{figure}_pct"][np.searchsorted(time, time[rows] - DAY)]
    misses = np.abs(misses[~np.isnan(misses)])
    return float(np.quantile(misses, 0.9)) / 100 / SIGMAS if len(misses) >= _FEWEST_AT_BASE_LOAD else 0.0


def _drivers(record: Record, weather: Mapping[str, FloatArray]) -> FloatArray:
    """For each hour and each of its analogues in turn: the analogue's drivers, in the forecast's weather."""
    wiring, rows = record.calibration.wiring, _candidates(record)
    past = wiring.with_open_vanes(as_diagnosed(record, rows).drivers)
    outside = OUTSIDE if OUTSIDE in wiring.drivers else INLET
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
    rows = record.between(last - _MEMORY, last + 1)
    base = record.health.columns["base_load"][rows] > 0
    if base.sum() < _ANALOGUES:
        power = record.health.columns["power_expected"][rows]
        base |= power >= np.nanpercentile(power, 75)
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


def _throttling(record: Record, inputs: FloatArray, share: FloatArray) -> FloatArray:
    """Heat rate at this share of base load, over that at base load, as a column."""
    engine, factors = record.calibration.engine, as_diagnosed(record, record.diagnosed[-1:]).factors
    most, fuel = engine.base_load(inputs, factors), engine.outputs.index("fuel_flow")
    inputs[:, INPUTS.index("demand")] = share * most[:, engine.outputs.index("power")]
    inputs[:, INPUTS.index("guide_vanes")] = engine.scheduled_vanes(inputs)
    return np.asarray(engine.predict(inputs, factors)[:, fuel] / most[:, fuel] / share)[:, None]


def _notes(record: Record, time: IntArray, weather: Mapping[str, FloatArray], blank: int, untested: bool) -> list[str]:
    unit, wiring, said = record.unit, record.calibration.wiring, []
    last = int(record.health.time[record.diagnosed[-1]])
    day = f"{unit.local(to_datetime(last)):%Y-%m-%d}"
    if untested:
        said.append("The data shows next to no base load, so the capacity rests on the data sheet, with a wide band.")
    if time[0] > last + _STALE:
        said.append(f"The engine was last seen at load on {day}, {(time[0] - last) // DAY} days before the forecast.")
    if time[-1] < last:
        said.append(f"The forecast lies in the past. The figures are for the engine as it was on {day}.")
    if any(record.health.time[-1] < to_micros(work.time) <= time[-1] for work in unit.maintenance):
        said.append("Maintenance after the data's last row is not counted: its gain is not known until it is measured.")
    if lacking := [name for name in WEATHER[2:] if name in wiring.logged and name not in weather]:
        names = " or ".join(name.replace("_", " ") for name in lacking)
        said.append(f"The forecast has no {names}, so that of like hours in the past is taken, with a wider band.")
    if blank:
        said.append(f"The forecast has no temperature in {blank:,} of its rows, which are left empty.")
    return said
