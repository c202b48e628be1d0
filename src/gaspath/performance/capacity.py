"""Base load in a forecast's weather, from the engine as it now is.

The engine model gives the effect of the weather, in each of an hour's `analogues`; where those differ, the band widens.
The performance monitor's trend gives the level. What those two left unexplained in the past is forecast by `kriging`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaspath.advice.estimate import SIGMAS
from gaspath.advice.performance import HEAT_RATE, OUTPUT
from gaspath.advice.record import Record, spread
from gaspath.diagnosis.fold import FoldState
from gaspath.diagnosis.monitors.performance.correction import log_performance, residuals, terms_of
from gaspath.diagnosis.monitors.performance.monitor import PerformanceMonitor
from gaspath.diagnosis.preparation.boundary import RESISTANCE, with_total_fuel
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import DAY, HOUR, to_datetime, to_micros
from gaspath.domain.errors import InputError
from gaspath.engine.inputs import HEATING_VALUE, INPUTS
from gaspath.performance.analogues import INLET, MEMORY, OUTSIDE, WEATHER, analogue_drivers, thermometer
from gaspath.performance.kriging import PastResiduals, ResidualModel
from gaspath.performance.readings import as_diagnosed, hours_since_start
from gaspath.performance.uncertainty import USUAL_SCATTER

_FIGURES = (OUTPUT, HEAT_RATE)
_FEWEST_READINGS = 12
_RECENT, _OLDER = 300, 300  # readings: the last ones show the level, and a sample of the year before them the seasons
_UNTESTED = 0.03  # the standard deviation of a base load that rests on the data sheet
_STALE = 14 * DAY
# The prior standard deviations of terms that the trend lacks, as it must keep wear out of its corrections.
_FURTHER_SPREADS = np.array(
    [
        0.1,  # a constant: the data sheet against the meter
        0.01,  # a step at the last overhaul, when the trend starts anew
        0.003,  # for a kelvin an hour: the thermometer may lag or lead the air at the inlet by half an hour
        0.01 / 3000,  # for a pascal: wind and sun come with the barometer, and warm the inlet or its thermometer
    ]
)


@dataclass(frozen=True)
class CapacityOutlook:
    """As (hours, 3): the value, and the ends of its 90 % interval. NaN where it cannot be told."""

    power: FloatArray  # W
    heat_rate: FloatArray  # the fuel's lower heating value over the power
    limited: int  # hours in which the unit file's limit of power holds
    notes: list[str]


class _Level(NamedTuple):
    """Where a figure stands now. Values are logarithms."""

    residuals: ResidualModel  # of the readings, less the engine model and the trend
    change: float  # the trend's, since the baseline
    variance: float  # how much less sure the trend is than when readings come, as after a wash or a long time without


def outlook(state: FoldState, record: Record, time: IntArray, weather: Mapping[str, FloatArray]) -> CapacityOutlook:
    """`state` is the fold's after the record's last row. `weather` has some of WEATHER, and `time` rises."""
    unit, plant = record.unit, record.calibration.plant
    engine, wiring = plant.engine, plant.wiring
    if not len(record.diagnosed) or engine.set_by != "power":
        raise InputError(f"{unit.name}: capacity needs rows at steady load with their power. Add power to [signals].")
    known = ~np.isnan([weather[name] for name in (OUTSIDE, INLET) if name in weather]).all(axis=0)
    drivers = analogue_drivers(record, {name: values[known] for name, values in weather.items()})
    now, resistance = as_diagnosed(record, record.diagnosed[-1:]), wiring.drivers.index(RESISTANCE)
    drivers[:, resistance] = now.drivers[0, resistance]
    inputs, hours = now._replace(drivers=drivers).inputs(plant), int(known.sum())
    modelled = log_performance(engine, inputs[:, HEATING_VALUE], engine.base_load(inputs, now.factors))

    monitor = next(each for each in state.monitors if isinstance(each, PerformanceMonitor))
    worn = np.array(now.at_reference(plant, unit.reference))[:, 0] - monitor.healthy.level
    ahead = np.maximum(time[known] - record.health.time[-1], 0) / HOUR
    air = wiring.given(drivers)[thermometer(wiring)]
    warming = _warming(time[known], np.median(np.reshape(air, (hours, -1)), axis=1), time[known])
    further = _further_terms(record, drivers, np.zeros(len(drivers)), np.repeat(warming, len(drivers) // hours))
    all_terms = terms_of(plant, drivers, np.full(len(drivers), np.inf), np.ones(len(drivers)))
    found, levels = np.full((2, len(time), 3), np.nan), [_level(record, monitor, figure) for figure in range(2)]
    for figure, level in enumerate(levels):
        each = modelled[figure].reshape(hours, -1)  # by hour and analogue
        if level is None:
            shift, sd = np.zeros(hours), np.full(hours, _UNTESTED if _FIGURES[figure] == OUTPUT else np.nan)
        else:
            terms = np.hstack([all_terms[figure][0], further]).reshape(*each.shape, -1)
            residual, sd = level.residuals.predict(time[known], typical := terms.mean(axis=1))
            each = each + (terms - typical[:, None]) @ level.residuals.coefficients
            drift, growth = monitor.trends[figure].project(ahead)
            # The measured change takes the place of the modelled one.
            shift, sd = residual + level.change + drift - worn[figure], np.sqrt(sd**2 + level.variance + growth)
        low, middle, high = np.quantile(each, [0.05, 0.5, 0.95], axis=1)
        widths = np.hypot(SIGMAS * sd, [0 * low, middle - low, high - middle]) * np.array([[0], [-1], [1]])
        found[figure, known] = np.exp(middle + shift + widths).T

    capped = found[0, :, 0] > (limit := unit.limits.power or np.inf)
    if capped.any():
        first_analogues = inputs.reshape(hours, -1, len(INPUTS))[capped[known], 0]
        found[1, capped] *= _throttling(record, first_analogues, limit / found[0, capped, 0])
    notes = _notes(record, time, weather, len(time) - hours, levels[0] is None)
    return CapacityOutlook(np.minimum(found[0], limit), found[1], int(capped.sum()), notes)


def _level(record: Record, monitor: PerformanceMonitor, figure: int) -> _Level | None:
    """From the rows that the trend took as readings; None if those are too few."""
    plant, time, columns, name = record.calibration.plant, record.health.time, record.health.columns, _FIGURES[figure]
    rows = np.flatnonzero(~np.isnan(columns[f"{name}_reading_pct"]) & record.ok)
    if len(rows) < _FEWEST_READINGS:
        return None
    older = rows[:-_RECENT]
    rows = np.union1d(spread(older[time[older] > time[rows[-1]] - MEMORY], _OLDER), rows[-_RECENT:])

    then, read = as_diagnosed(record, rows), with_total_fuel(record.rows[rows].values)
    fuel = read.get("fuel_flow", np.full(len(rows), np.nan))
    misses, share = residuals(plant, then, read["power"], fuel, columns["base_load"][rows] > 0)
    worn = then.at_reference(plant, record.unit.reference)[figure] - monitor.healthy.level[figure]
    change, sd = (np.nan_to_num(columns[f"{name}_{part}"][[*rows, -1]]) / 100 for part in ("pct", "sd_pct"))
    unexplained = misses[figure] + worn - np.log1p(change[:-1])

    overhauls = [to_micros(work.time) for work in record.unit.maintenance if work.kind == "overhaul"]
    before_overhaul = time[rows] < max((at for at in overhauls if at <= time[-1]), default=time[0])
    warming = _warming(time, columns[f"{thermometer(plant.wiring)}_expected"], time[rows])
    terms, spreads = terms_of(plant, then.drivers, hours_since_start(time, record.health.status)[rows], share)[figure]
    terms = np.hstack([terms, _further_terms(record, then.drivers, before_overhaul.astype(float), warming)])
    use = np.isfinite(unexplained + terms.sum(axis=1))
    if use.sum() < _FEWEST_READINGS:
        return None
    day_before = np.nan_to_num(columns[f"{name}_pct"][np.searchsorted(time, time[rows] - DAY)]) / 100
    past = PastResiduals._make(part[use] for part in (time[rows], unexplained, terms, change[:-1] - day_before))
    model = ResidualModel.fit(past, np.append(spreads, _FURTHER_SPREADS), USUAL_SCATTER[figure])
    return _Level(model, float(np.log1p(change[-1])), max(sd[-1] ** 2 - np.median(sd[-_RECENT:]) ** 2, 0.0))


def _warming(time: IntArray, temperature: FloatArray, at: IntArray) -> FloatArray:
    """Kelvins an hour, over the hour on either side of each of some times, as far as the series reaches."""
    time, temperature = time[~np.isnan(temperature)], temperature[~np.isnan(temperature)]
    start, end = (np.clip(at + side * HOUR, time[0], time[-1]) for side in (-1, 1))
    return (np.interp(end, time, temperature) - np.interp(start, time, temperature)) / np.maximum(
        (end - start) / HOUR, 1
    )


def _further_terms(record: Record, drivers: FloatArray, before_overhaul: FloatArray, warming: FloatArray) -> FloatArray:
    """By _FURTHER_SPREADS."""
    wiring = record.calibration.wiring
    barometer = wiring.given(drivers)["ambient_pressure"] - wiring.typical["ambient_pressure"]
    return np.column_stack([np.ones(len(drivers)), before_overhaul, warming, np.broadcast_to(barometer, len(drivers))])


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
