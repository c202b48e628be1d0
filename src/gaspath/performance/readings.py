"""The steady rows that a test can use, with the engine model that corrects them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gaspath.advice.record import Record
from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.monitors.performance.correction import FILTER_RISE, Diagnosed
from gaspath.diagnosis.preparation.boundary import with_total_fuel
from gaspath.diagnosis.preparation.exclusions import without_exclusions
from gaspath.diagnosis.preparation.plausibility import inconsistent, model_rows, out_of_range
from gaspath.diagnosis.preparation.screening import Screen, within
from gaspath.diagnosis.preparation.wiring import VANES, Wiring, wire
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import DAY, HOUR, LONG_AGO, to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.health import Status
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Period, Unit
from gaspath.engine.inputs import VANES as VANE_INPUT
from gaspath.engine.tuning import tune

NEIGHBOURHOOD = 21 * DAY  # on either side of a period: its rows show the scatter and the corrections' error
# How far a reading may lie from the model's, as a share. Wear moves none by more than a few per cent.
_FROM_PEERS, _FROM_SHEET = 0.08, 0.3
_FEWEST_PEERS = 3
_ON_STOP = 0.04  # of the vanes' travel
_NEAR_TOP = 0.015  # share by which a row at base load may fall short of that day's best
_LEAST_SHARE = 0.85  # of the model's base load, where no control limit has been learnt
_SUB_HOURLY = 0.9  # hours between rows
_SHORT = 3 * HOUR  # a shorter period may hold no whole hour at base load
_PEAK_FIRING = 0.018  # about 15 K of exhaust temperature above the usual curve; a retuning is less


class SetAside(NamedTuple):
    """Readings of one signal that are not used."""

    signal: str
    reason: str
    time: IntArray
    values: FloatArray


@dataclass(frozen=True)
class Readings:
    """One entry for each row, or for each hour's mean of rows."""

    plant: MeasurementModel
    time: IntArray
    table: FloatArray  # by Wiring.signals; NaN for a measured signal that is missing or set aside
    factors: FloatArray  # the engine's wear, where it has been tracked
    since_start: FloatArray  # hours
    base_load: BoolArray
    set_aside: tuple[SetAside, ...] = ()
    presumed: bool = False  # whether base load was taken from the highest loads, for want of a learnt control limit

    def __getitem__(self, which: BoolArray | IntArray) -> Self:
        names = ("time", "table", "factors", "since_start", "base_load")
        return replace(self, **{name: getattr(self, name)[which] for name in names})

    @property
    def drivers(self) -> FloatArray:
        return self.table[:, : len(self.plant.wiring.drivers)]

    def signal(self, name: str) -> FloatArray:
        signals = self.plant.wiring.signals
        return self.table[:, signals.index(name)] if name in signals else np.full(len(self.time), np.nan)

    def at_base_load(self) -> tuple[FloatArray, FloatArray]:
        """The engine's inputs with open vanes, and the model's outputs on its control curve."""
        engine, wiring = self.plant.engine, self.plant.wiring
        inputs = wiring.conditions(engine, wiring.with_open_vanes(self.drivers))
        return inputs, engine.base_load(inputs, self.factors)


def diagnosed_readings(record: Record, periods: Sequence[Period]) -> Readings:
    """Of a diagnosed unit, whose base load, unlogged modes and faulty sensors are known."""
    plant, time = record.calibration.plant, record.health.time
    near = np.zeros(len(time), bool)
    for period in periods:
        near[record.between(*_around(period))] = True
    rows = np.flatnonzero(near)
    sound = {name: record.trusted(name, rows) for name in record.rows.values}
    aside = []
    for name in sound.keys() & set(plant.wiring.signals):
        logged = record.rows.values[name][rows]
        lost = np.isnan(sound[name]) & ~np.isnan(logged)
        aside.append(SetAside(name, "its sensor was found faulty, or is excluded", time[rows][lost], logged[lost]))
    table, flags = plant.wiring.table(sound, len(rows)), record.health.columns["base_load"] > 0
    # A row shows the verdict on the last whole hour, so the verdict on its own hour comes later.
    later = np.searchsorted(time, time[rows] + HOUR - int(record.calibration.usual_step * HOUR / 2)).clip(1, len(time))
    base = flags[rows] | flags[np.maximum(later - 1, rows)]
    diagnosed, since_start = as_diagnosed(record, rows), hours_since_start(time, record.health.status)[rows]
    known = Readings(plant, time[rows], table, diagnosed.factors, since_start, base, tuple(aside))
    readings = _possible(known, diagnosed.drivers)
    base = readings.base_load
    if record.calibration.usual_step < _SUB_HOURLY:  # rows within an hour need a verdict of their own
        for period in periods:
            inside = within(period, readings.time)
            if to_micros(period.end) - to_micros(period.start) < _SHORT and not base[inside].any():
                base, readings = base | inside, replace(readings, presumed=True)
        base = _at_the_top(readings, base)
    return _without_peak_firing(replace(readings, base_load=base))


def as_diagnosed(record: Record, rows: IntArray) -> Diagnosed:
    """The engine and its surroundings in these rows of the health."""
    calibration, columns = record.calibration, record.health.columns
    drivers = np.column_stack([columns[f"{name}_expected"][rows] for name in calibration.wiring.drivers])
    factors = np.column_stack([columns[f"{name}_pct"][rows] for name in calibration.engine.factors]) / 100
    filter_rise = {FILTER_RISE: columns[FILTER_RISE][rows]} if FILTER_RISE in columns else {}
    return Diagnosed.of(calibration, drivers, factors, filter_rise)


def bare_readings(unit: Unit, rows: Rows) -> Readings:
    """Of rows that are too few for a diagnosis. The engine is tuned to the rows themselves."""
    rows, dropped = without_exclusions(unit, rows)
    status = Screen().step(unit, rows, dropped)
    since_start, rows = hours_since_start(rows.time, status)[status == Status.OK], rows[status == Status.OK]
    if not len(rows):
        raise InputError(f"{unit.name}: no row shows a steady, loaded engine. Check the units of power and [engine].")
    values = with_total_fuel(rows.values)
    engine, wiring = wire(unit, {n: v for n, v in values.items() if n in INSTRUMENTS and not np.isnan(v).all()})
    table, factors = wiring.table(rows.values, len(rows)), np.zeros((len(rows), len(engine.factors)))
    typical = np.array([np.nan if name == VANES else wiring.typical[name] for name in wiring.drivers])
    flag = values.get("base_load", np.full(len(rows), np.nan))
    readings = Readings(MeasurementModel(engine, wiring), rows.time, table, factors, since_start, flag != 0)
    readings = _possible(readings, np.tile(typical, (len(rows), 1)))
    if np.isnan(flag).any():
        readings = replace(readings, base_load=_at_the_top(readings, readings.base_load), presumed=True)
    return replace(readings, plant=_tuned(readings)) if len(readings.time) else readings


def _around(period: Period) -> tuple[int, int]:
    return to_micros(period.start) - NEIGHBOURHOOD, to_micros(period.end) + NEIGHBOURHOOD


def hours_since_start(time: IntArray, status: IntArray) -> FloatArray:
    return np.asarray((time - np.maximum.accumulate(np.where(status == Status.STOPPED, time, LONG_AGO))) / HOUR)


def _possible(readings: Readings, fallback: FloatArray) -> Readings:
    """Without readings that cannot be right, or rows that lack their load or their weather.

    `fallback` stands in for the other drivers where they are missing.
    """
    engine, wiring, table = readings.plant.engine, readings.plant.wiring, readings.table.copy()
    if not len(table):
        return readings
    count, wrong = len(wiring.drivers), out_of_range(engine, wiring, table)
    table[wrong] = np.nan
    drivers = np.where(np.isnan(table[:, :count]), fallback, table[:, :count])
    modelled = model_rows(engine, wiring, drivers)
    # If the fuel flow fits the gas path and the power does not, it is the power that is wrong.
    wrong[:, count - 1] |= inconsistent(engine, wiring, table, modelled)[:, count - 1]
    for column in range(count, table.shape[1]):
        miss = table[:, column] / modelled[:, column] - 1
        peers = miss[np.abs(miss) < _FROM_SHEET]
        apart = np.abs(miss - np.median(peers)) > _FROM_PEERS if len(peers) >= _FEWEST_PEERS else False
        wrong[:, column] |= apart | (np.abs(miss) >= _FROM_SHEET)
    table[wrong] = np.nan
    vital = [wiring.signals.index(name) for name in (wiring.inlet_temperature, engine.set_by) if name in wiring.logged]
    usable = np.flatnonzero(~np.isnan(table[:, vital]).any(axis=1))
    table[:, :count] = drivers
    reason = "no engine could show this beside the other readings"
    aside = [
        SetAside(name, reason, readings.time[lost], logged[lost])
        for name, lost, logged in zip(wiring.signals, wrong.T, readings.table.T, strict=True)
    ]
    return replace(readings, table=table, set_aside=(*readings.set_aside, *aside))[usable]


def _at_the_top(readings: Readings, candidates: BoolArray) -> BoolArray:
    """Rows with the vanes on their stop, at about the highest load of their day for the weather."""
    engine, wiring = readings.plant.engine, readings.plant.wiring
    share, most = np.full(len(candidates), np.nan), readings[candidates].at_base_load()[1]
    share[candidates] = readings.drivers[candidates, -1] / most[:, engine.outputs.index(engine.set_by)]
    found = candidates & (share > _LEAST_SHARE) & ~(_closure(wiring, readings.signal(VANES)) > _ON_STOP)
    days = readings.time // DAY
    for day in np.unique(days[found]):
        rows = np.flatnonzero(found & (days == day))
        found[rows] = share[rows] > (1 - _NEAR_TOP) * np.percentile(share[rows], 80, method="higher")
    return np.asarray(found)


def _closure(wiring: Wiring, position: FloatArray) -> FloatArray:
    return (wiring.open_vanes - position) / wiring.vane_travel * (VANES in wiring.logged)


def _curve_temperature(readings: Readings) -> FloatArray:
    """The level of the control curve on which each row lies."""
    engine = readings.plant.engine
    inputs, outputs = readings.at_base_load()
    read = np.column_stack([readings.signal(name) for name in engine.outputs])
    return engine.curve_temperature(np.where(np.isnan(read), outputs, read), inputs)


def _without_peak_firing(readings: Readings) -> Readings:
    limited = readings.plant.engine.control.output
    if not readings.base_load.any():
        return readings
    level, peak = np.log(_curve_temperature(readings[readings.base_load])), readings.base_load.copy()
    peak[readings.base_load] = level > np.nanpercentile(level, 20) + _PEAK_FIRING
    reason = "the engine was fired above its usual control curve, as in peak firing"
    aside = SetAside(limited, reason, readings.time[peak], readings.signal(limited)[peak])
    return replace(readings, set_aside=(*readings.set_aside, aside))[~peak]


def _tuned(readings: Readings) -> MeasurementModel:
    """The engine that fits these rows, on the control curve through those at base load."""
    engine, wiring, base = readings.plant.engine, readings.plant.wiring, readings.base_load
    inputs = wiring.conditions(engine, readings.drivers)
    if wiring.hidden_vanes:
        inputs[:, VANE_INPUT] = np.where(base, 1.0, np.nan)
    measured = np.column_stack([readings.signal(name if name in wiring.measured else "") for name in engine.outputs])
    engine = tune(engine, inputs, measured, np.array([INSTRUMENTS[name].noise for name in engine.outputs]))
    levels = engine.curve_temperature(engine.predict(inputs[base]), inputs[base])
    if np.isfinite(levels).any():
        engine = replace(engine, control=engine.control._replace(temperature=float(np.nanmedian(levels))))
    return MeasurementModel(engine, wiring)
