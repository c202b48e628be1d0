"""Sensors that repeat one value for longer than their baseline makes credible, and logs that stand still as a whole.

A coarse sensor, or a signal on a control limit, repeats itself for good reason. Those are left to the method,
which sees whether the engine has moved away from the reading.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.preparation.boundary import LIQUID
from gaspath.diagnosis.preparation.exclusions import is_excluded
from gaspath.diagnosis.preparation.repeats import FEWEST_REPEATS, stuck_threshold
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.wiring import INJECTIONS, VANES, Wiring
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.findings import Kind, describe
from gaspath.domain.unit import Unit

# Thresholds are counts of samples that repeat the value before them.
LONGEST_WAIT = 11  # a sensor that needs more is too coarse for this test
_MARGIN = 2  # above the baseline's own longest run
_INTERPOLATED_THRESHOLD = 30  # a historian keeps a point at least daily, and the line between two may be flat
_STRAIGHT = 0.03  # a slope that changes by less than this share is one straight line
_STRAIGHT_SHARE = 0.2  # of the samples of an interpolated signal lie on such lines
_OVERSHOOT = 6e-4  # of a limit, by the hourly mean of a signal that is controlled to it
_HISTORY = 48 + LONGEST_WAIT + 1  # samples: a run, and the two days before it that show whether it is a limit
_FEWEST_FROZEN = 3  # signals; fewer may stand still together by chance
_MAY_REST = (VANES, "relative_humidity", "shaft_speed", "power_turbine_speed", "fuel_heating_value", "fuel_temperature")


@dataclass
class StuckMonitor:
    """Arrays follow Wiring.signals."""

    thresholds: FloatArray  # infinite for a signal that is not tested
    frozen_threshold: float  # for most signals together
    stuck: BoolArray
    time: IntArray  # of the last samples
    history: FloatArray  # their readings
    is_frozen: bool = False

    @classmethod
    def calibrate(cls, wiring: Wiring, baseline: Samples) -> Self:
        together = _all_repeats(wiring, baseline)
        own = np.maximum(stuck_threshold(baseline.repeats), baseline.repeats[together == 0].max(axis=0) + _MARGIN)
        own = np.where(own <= LONGEST_WAIT, own, np.inf)
        own = np.where(_is_interpolated(baseline.readings), np.maximum(own, _INTERPOLATED_THRESHOLD), own)
        own[[name in (*_MAY_REST, *INJECTIONS, LIQUID) for name in wiring.signals]] = np.inf
        frozen, none = float(stuck_threshold(together)), np.empty((0, len(own)))
        return cls(own, frozen, np.zeros(len(own), bool), np.empty(0, np.int64), none)

    def step(self, unit: Unit, wiring: Wiring, samples: Samples, ledger: Ledger) -> tuple[Samples, BoolArray]:
        """Report stuck sensors and blank their readings. Also returns which samples only repeat the one before."""
        past = len(self.time)
        time, history = np.concatenate([self.time, samples.time]), np.vstack([self.history, samples.readings])
        self.time, self.history = time[-_HISTORY:].copy(), history[-_HISTORY:].copy()
        together, readings = _all_repeats(wiring, samples), samples.readings.copy()
        # A log that next to never stood still in the baseline is not trusted for one such sample.
        frozen = together >= (1 if self.frozen_threshold <= FEWEST_REPEATS + 1 else self.frozen_threshold)
        due = (samples.repeats >= self.thresholds) & ~np.isnan(readings) & (together == 0)[:, None]
        excluded = np.column_stack([is_excluded(unit, name, samples.time) for name in wiring.signals])
        moved = (samples.repeats == 0) | excluded
        eventful = due.any(axis=1) | (together >= self.frozen_threshold)

        is_open = self.is_frozen or self.stuck.any()
        for row, is_eventful in enumerate(eventful.tolist()):
            if not (is_eventful or is_open):
                continue
            now, seen = int(samples.time[row]), slice(max(past + row + 1 - _HISTORY, 0), past + row + 1)
            if self.is_frozen and not frozen[row]:
                self.is_frozen = False
                ledger.close(Kind.DATA_FROZEN, now)
            elif together[row] >= self.frozen_threshold and not self.is_frozen:
                self.is_frozen = True
                found = Assessment(Kind.DATA_FROZEN, None, None, describe(Kind.DATA_FROZEN, None, None))
                ledger.report(Kind.DATA_FROZEN, found, int(time[seen][-int(together[row]) :][0]), now)
            for column in np.flatnonzero(self.stuck & moved[row]):
                self.stuck[column] = False
                ledger.close(f"stuck-{wiring.signals[column]}", now)
            for column in np.flatnonzero(due[row] & ~self.stuck):
                held, known = int(samples.repeats[row, column]), np.flatnonzero(~np.isnan(history[seen, column]))
                if not _on_limit(history[seen, column][known], held):
                    self.stuck[column], name = True, wiring.signals[column]
                    found = Assessment(Kind.SENSOR_STUCK, name, None, describe(Kind.SENSOR_STUCK, name, None))
                    ledger.report(f"stuck-{name}", found, int(time[seen][known[-held:][0]]), now)
            readings[row, self.stuck], is_open = np.nan, self.is_frozen or self.stuck.any()
        readings[frozen, len(wiring.drivers) - 1 :] = np.nan
        return replace(samples, readings=readings), frozen


def _all_repeats(wiring: Wiring, samples: Samples) -> FloatArray:
    """For how many samples three quarters of the signals have repeated. Interpolation may tilt the others."""
    read = ~np.isnan(samples.readings) & [name in wiring.logged for name in wiring.signals]
    ranked, count = np.sort(np.where(read, samples.repeats, np.inf), axis=1), read.sum(axis=1)
    return np.where(count >= _FEWEST_FROZEN, ranked[np.arange(len(ranked)), count // 4], 0.0)


def _is_interpolated(readings: FloatArray) -> BoolArray:
    slopes = np.diff(readings, axis=0)
    straight = np.abs(np.diff(slopes, axis=0)) < _STRAIGHT * np.abs(slopes[1:])
    return np.asarray(straight.mean(axis=0) > _STRAIGHT_SHARE)


def _on_limit(values: FloatArray, held: int) -> bool:
    """A limit is a value that the signal has come close to, but not passed."""
    before, value = values[: -held - 1], values[-1]
    if len(before) < 2:
        return True  # it was on one when there were readings to tell
    slack = _OVERSHOOT * abs(value)
    near = np.abs(before - value).min() <= max(np.ptp(before), slack)
    return bool(near and (value >= before.max() - slack or value <= before.min() + slack))
