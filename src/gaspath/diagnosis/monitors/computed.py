"""Checks a computed firing temperature against the readings from which a controller computes it.

It says nothing of the engine. When it leaves them, its constants have changed or one of its other inputs is off.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.monitors.protocol import Batch, Columns
from gaspath.diagnosis.preparation.wiring import FIRING
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.findings import Cause, Evidence, Kind, describe
from gaspath.domain.unit import Maintenance

_SOURCES = ("exhaust_temperature", "compressor_exit_pressure")
_DAY = 24  # samples whose median is judged; the formula's unlogged inputs follow the day
_MEMORY = 500.0  # samples over which the usual level is followed
_SIGMAS = 3.5  # of the baseline's daily medians
_KEY = "computed-firing"
_RIVAL = Cause(Kind.CONTROL_CHANGE, None, 0.4)  # new constants in the controller look the same


@dataclass
class FormulaMonitor:
    """Levels are logarithms of the signal over its formula."""

    level: float
    limit: float  # of a day's median from that level; a finding ends at half of it
    time: IntArray = field(default_factory=lambda: np.zeros(_DAY - 1, np.int64))  # of the last samples
    recent: FloatArray = field(default_factory=lambda: np.full(_DAY - 1, np.nan))
    peak: float = 0.0  # of the open finding; 0 if there is none

    @classmethod
    def calibrate(cls, baseline: Batch) -> Self | None:
        if not baseline.calibration.plant.checks_formula or len(residuals := _residuals(baseline)[1]) < 2 * _DAY:
            return None
        daily = np.median(sliding_window_view(residuals, _DAY), axis=1)
        return cls(float(daily.mean()), max(_SIGMAS * float(daily.std()), INSTRUMENTS[FIRING].tolerance))

    def step(self, batch: Batch, ledger: Ledger) -> Columns:
        time, residuals = (
            np.concatenate(parts) for parts in zip((self.time, self.recent), _residuals(batch), strict=True)
        )
        self.time, self.recent = time[1 - _DAY :].copy(), residuals[1 - _DAY :].copy()
        daily = np.median(sliding_window_view(residuals, _DAY), axis=1) if len(residuals) >= _DAY else np.empty(0)
        for first, median in enumerate(daily.tolist()):
            now, middle, off = int(time[first + _DAY - 1]), int(time[first + _DAY // 2]), median - self.level
            if abs(off) > max(self.limit, abs(self.peak)):
                self.peak = off
                ledger.report(_KEY, self._assessment(batch), middle, now)
            elif self.peak and abs(off) < self.limit / 2:
                self.peak = 0.0
                ledger.close(_KEY, middle)
            elif abs(off) <= self.limit and not self.peak:
                self.level += off / _MEMORY
        return Columns()

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        """After an overhaul, or new constants, the present level is the usual one."""
        if work.kind == "overhaul" or work.signal == FIRING:
            self.level, self.peak = self.level + self.peak, 0.0
            ledger.close(_KEY, int(self.time[-1]))

    def _assessment(self, batch: Batch) -> Assessment:
        change, unit = batch.unit.in_plant_units(FIRING, self.peak * batch.calibration.wiring.typical[FIRING])
        wording = describe(Kind.SENSOR_BIAS, FIRING, change, unit, [_RIVAL])
        evidence = (Evidence(FIRING, round(change, 1), unit, round(_SIGMAS * self.peak / self.limit, 1)),)
        size = round(100 * self.peak, 2)
        return Assessment(Kind.SENSOR_BIAS, FIRING, size, wording, 1 - _RIVAL.probability, (_RIVAL,), evidence)


def _residuals(batch: Batch) -> tuple[IntArray, FloatArray]:
    """The times of the samples in which its sources are sound, and the signal against the formula there."""
    wiring, formula = batch.calibration.wiring, batch.calibration.engine.firing_formula
    assert formula is not None
    columns = [wiring.signals.index(name) for name in (FIRING, *_SOURCES)]
    firing, exhaust, pressure = np.log(batch.samples.readings[:, columns]).T
    ratio = pressure - np.log(wiring.given(batch.samples.drivers)["ambient_pressure"])
    residuals = firing - formula.by_exhaust * exhaust - formula.by_ratio * ratio
    sound = np.isfinite(residuals) & ~batch.estimates.suspect[:, columns[1:]].any(axis=1)
    return batch.samples.time[sound], residuals[sound]
