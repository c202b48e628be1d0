"""The operating point of each row, from whichever signals the unit logs. Only the load is needed."""

from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.monitors.ring.readings import BEYOND_ANY_RING, allowable_spread
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.rows import Rows
from gaspath.domain.sheet import DISTILLATE_HEATING_VALUE, ISO_PRESSURE, ISO_TEMPERATURE
from gaspath.domain.unit import Ring, Unit

_HOTTER_UPSTREAM = 1.5  # the temperature rise at a ring within the turbine, over the exhaust's
_ON_LIQUID = 0.05  # of the rated heat input; a meter shows less than this with its line shut
_COMPRESSION = 0.315  # (gamma - 1) / gamma of air, over a polytropic efficiency of 0.9


class OperatingPoints(NamedTuple):
    median: FloatArray  # of the ring, K
    inlet: FloatArray  # K
    load: FloatArray  # share of the rating
    liquid: FloatArray  # 1 on liquid fuel; for an hour, the share of its rows
    limit: FloatArray  # of the spread, K

    @property
    def rise(self) -> FloatArray:
        """Of the ring's temperature over the inlet's."""
        return self.median - self.inlet

    @property
    def on_liquid(self) -> BoolArray:
        return self.liquid > 0.5

    def take(self, which: BoolArray) -> "OperatingPoints":
        return OperatingPoints._make(values[which] for values in self)


def operating_points(unit: Unit, rows: Rows) -> OperatingPoints:
    assert unit.ring is not None
    sheet, median = unit.sheet, rows.values[unit.ring.signal]
    inlet = _first_of(unit, rows, "compressor_inlet_temperature", "ambient_temperature", otherwise=ISO_TEMPERATURE)
    if "power" in rows.values:
        load = rows.values["power"] / sheet.power
    else:  # a mechanical drive; its temperature rises with its load
        rated_rise = (sheet.exhaust_temperature - ISO_TEMPERATURE) * (1 if _is_exhaust(unit.ring) else _HOTTER_UPSTREAM)
        load = (median - inlet) / rated_rise
    liquid = _first_of(unit, rows, "liquid_fuel_flow", otherwise=0.0) * DISTILLATE_HEATING_VALUE / sheet.heat_input
    limit = np.nan_to_num(allowable(unit, rows, inlet, median), nan=BEYOND_ANY_RING)
    return OperatingPoints(median, inlet, load, (liquid > _ON_LIQUID).astype(float), limit)


def allowable(unit: Unit, rows: Rows, inlet: FloatArray, mean: FloatArray) -> FloatArray:
    """GE's limit is for an exhaust. Another ring has one only if the unit file sets its constants."""
    assert unit.ring is not None
    if not _is_exhaust(unit.ring) and unit.ring.allowable_spread == Ring.allowable_spread:
        return np.full(len(rows), np.nan)
    pressure = _first_of(unit, rows, "compressor_exit_pressure", otherwise=unit.sheet.pressure_ratio * ISO_PRESSURE)
    estimate = inlet * (pressure / _first_of(unit, rows, "ambient_pressure", otherwise=ISO_PRESSURE)) ** _COMPRESSION
    return allowable_spread(unit.ring, mean, _first_of(unit, rows, "compressor_exit_temperature", otherwise=estimate))


def _is_exhaust(ring: Ring) -> bool:
    return ring.signal == "exhaust_temperature"


def _first_of(unit: Unit, rows: Rows, *signals: str, otherwise: float | FloatArray) -> FloatArray:
    """In each row, the first of these signals that has a value, logged or constant."""
    values = np.broadcast_to(otherwise, len(rows))
    for signal in reversed(signals):
        known = rows.values.get(signal, unit.constants.get(signal, np.nan))
        values = np.where(np.isnan(known), values, known)
    return values
