"""Screening: which rows show a steady, loaded engine."""

from dataclasses import dataclass, field

import numpy as np

from gaspath.diagnosis.preparation.running import LEAST_LOAD, NO_LOAD, activity
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import LONG_AGO, MINUTE, to_micros
from gaspath.domain.health import Status
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Period, Unit

_WARM_UP = 30 * MINUTE  # after a start, in which casings and rotors grow fastest
_RAMP_TIME = 10 * MINUTE
_RAMP_LOAD = 0.08  # a larger change of load within the ramp time is a ramp


def within(period: Period, time: IntArray) -> BoolArray:
    return (time >= to_micros(period.start)) & (time < to_micros(period.end))


@dataclass
class Screen:
    """Remembers enough of the last rows to see a start or a ramp."""

    time: IntArray = field(default_factory=lambda: np.empty(0, np.int64))
    load: FloatArray = field(default_factory=lambda: np.empty(0))
    was_loaded: bool = True
    warm_at: int = LONG_AGO

    def step(self, unit: Unit, rows: Rows, dropped: BoolArray) -> IntArray:
        """The status of each row, by the load and its course. `dropped` are the rows that the user excludes."""
        running, load = activity(unit, rows)
        loaded = running & (load >= LEAST_LOAD)
        status = np.where(loaded, Status.OK, Status.LOW_LOAD).astype(np.int64)
        unsettled = self._ramping(rows.time, load) | self._warming(rows.time, running & (load > NO_LOAD))
        status[unsettled | rows.flagged | ~(load > NO_LOAD)] = Status.TRANSIENT
        status[dropped] = Status.BAD_INPUT
        status[~running] = Status.STOPPED
        return status

    def _ramping(self, time: IntArray, load: FloatArray) -> BoolArray:
        """Compares with the oldest row within the ramp time, so hourly averages never ramp."""
        times, loads = np.concatenate([self.time, time]), np.concatenate([self.load, load])
        recent = times >= times[-1] - _RAMP_TIME
        self.time, self.load = times[recent], loads[recent]
        ramping: BoolArray = np.abs(load - loads[np.searchsorted(times, time - _RAMP_TIME)]) > _RAMP_LOAD
        return ramping

    def _warming(self, time: IntArray, loaded: BoolArray) -> BoolArray:
        """The first loaded row after a start, which may average over it, and those soon after."""
        was_unloaded = np.concatenate([[not self.was_loaded], ~loaded[:-1]])
        warm_at = np.maximum.accumulate(np.where(loaded & was_unloaded, time + _WARM_UP, self.warm_at))
        self.was_loaded, self.warm_at = bool(loaded[-1]), int(warm_at[-1])
        return time < warm_at
