"""The inlet filter's pressure drop, corrected for flow: clogging, and changes of filter.

The drop is taken as density times a power of the volume flow. A change of filter is a fall of the last half day below
the week before it. Clogging is a rise of the week's median above the drop after the last change.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.monitors.excursion import Excursion, ExcursionLimits
from gaspath.diagnosis.monitors.performance.correction import FILTER_RISE
from gaspath.diagnosis.monitors.protocol import Batch, Columns
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import HOUR, to_micros
from gaspath.domain.findings import Kind, describe
from gaspath.domain.sheet import ISO_PRESSURE, ISO_TEMPERATURE
from gaspath.domain.unit import Maintenance
from gaspath.engine.inputs import INPUTS

_AFTER, _BEFORE = 12, 168  # samples; fog and rain raise the drop for a day or two, so "before" is a week
_DROP = "filter_pressure_drop"
_LEAST_FALL = 0.1  # share by which a new filter's drop lies below the week's low level, which is its 20th percentile
_FALL_SPREADS = 3.0  # and by so many times the distance from there to the week's median
_CLOGGED_PCT = 40.0  # rise over the clean drop; the finding ends at half of it
_DECLARED_WITHIN = 48 * HOUR  # a declared change this near a fall gives its date
_AT_ONCE = 2048  # samples, which bounds the memory of their windows
_FLOW_EXPONENT = 1.7  # between the media's linear loss and the duct's square law; refitted on the baseline
_EXPONENT_SD, _EXPONENT_RANGE = 0.1, (1.0, 2.5)
_FLOW_NOISE = 0.01  # changes of the modelled flow below this share say little of the exponent
_REFERENCE_FLOW_PCT = 95  # the percentile of the baseline's flows to which the drop is corrected: about base load


@dataclass
class FilterMonitor:
    """Drops are corrected ones, in Pa."""

    exponent: float
    reference_flow: float
    baseline_drop: float
    clean_drop: float  # after the last change, or else the baseline's
    time: IntArray = field(default_factory=lambda: np.empty(0, np.int64))  # the last samples since a change
    drop: FloatArray = field(default_factory=lambda: np.empty(0))
    declared: list[int] = field(default_factory=list)  # the last changes in the maintenance log
    clogging: Excursion = field(default_factory=lambda: Excursion(Kind.FILTER_CLOGGING))

    @classmethod
    def calibrate(cls, baseline: Batch) -> Self | None:
        if _DROP not in baseline.calibration.wiring.logged:
            return None
        drop, flow = _drop_per_density(baseline)
        use = (drop > 0) & (flow > 0)
        if use.sum() < 2 * _AFTER:
            return None
        # A ridge regression. Differences between neighbours leave out the clogging within the baseline.
        by_flow, by_drop = np.diff(np.log(flow[use])), np.diff(np.log(drop[use]))
        prior = np.var(by_drop) / _EXPONENT_SD**2 + _FLOW_NOISE**2 * use.sum()
        exponent = float(
            np.clip((by_flow @ by_drop + prior * _FLOW_EXPONENT) / (by_flow @ by_flow + prior), *_EXPONENT_RANGE)
        )
        monitor = cls(exponent, float(np.percentile(flow[use], _REFERENCE_FLOW_PCT)), 0.0, 0.0)
        monitor.baseline_drop = monitor.clean_drop = float(np.median(monitor._correct(drop[use], flow[use])))
        return monitor

    def step(self, batch: Batch, ledger: Ledger) -> Columns:
        corrected = self._correct(*_drop_per_density(batch))
        known = corrected > 0
        time, drop = batch.samples.time[known], corrected[known]
        while len(time):
            taken = self._until_change(time[:_AT_ONCE], drop[:_AT_ONCE], ledger)
            time, drop = time[taken:], drop[taken:]
        rise = corrected - self.baseline_drop
        return Columns(by_sample={"filter_drop_corrected_pa": corrected, FILTER_RISE: rise})

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        if work.kind in ("filter_change", "overhaul"):
            self.declared = [*self.declared[-1:], to_micros(work.time)]

    def _correct(self, drop: FloatArray, flow: FloatArray) -> FloatArray:
        return drop * (self.reference_flow / flow) ** self.exponent

    def _until_change(self, time: IntArray, drop: FloatArray, ledger: Ledger) -> int:
        """Take samples up to the one that confirms a change of filter, and say how many."""
        span, past = _BEFORE + _AFTER, len(self.drop)
        times, drops = np.concatenate([self.time, time]), np.concatenate([self.drop, drop])
        windows = sliding_window_view(np.concatenate([np.full(span - 1, np.inf), drops]), span)[past:]
        seen = np.clip(past + np.arange(len(drop)) + 1 - _AFTER, 0, _BEFORE)
        ranked, rows = np.sort(windows[:, :_BEFORE], axis=1), np.arange(len(drop))
        low, middle = (np.where(seen >= 2 * _AFTER, ranked[rows, seen // part], np.nan) for part in (5, 2))
        after = np.sort(windows[:, _BEFORE:], axis=1)
        # All of the half day but one sample lies below the low level, and its median far below.
        needed = np.minimum((1 - _LEAST_FALL) * low, low - _FALL_SPREADS * (middle - low))
        fell = (after[:, -2] < low) & (after[:, _AFTER // 2] < needed)
        due = [int(np.searchsorted(times, at)) + _AFTER - 1 - past for at in self.declared if at > times[0]]
        fell[[row for row in due if 0 <= row < len(drop)]] = True
        last = int(fell.argmax()) if fell.any() else len(drop) - 1

        rise, least_rise = (100 * (level[: last + 1] / self.clean_drop - 1) for level in (middle, low))
        sure = _CLOGGED_PCT + rise - least_rise
        self.clogging.follow(time[: last + 1], rise, ExcursionLimits(_CLOGGED_PCT, sure, _CLOGGED_PCT / 2), ledger)
        self.time, self.drop = times[: past + last + 1][-span:].copy(), drops[: past + last + 1][-span:].copy()
        if fell.any():
            self._note_change(ledger)
        return last + 1

    def _note_change(self, ledger: Ledger) -> None:
        now, self.clean_drop = int(self.time[-1]), float(np.median(self.drop[-_AFTER:]))
        old = float(np.median(self.drop[:-_AFTER][-4 * _AFTER :]))
        # The change is dated where a split of the last day best fits the two levels.
        recent = self.drop[-2 * _AFTER :]
        first = len(self.drop) - len(recent) + int(np.cumsum(recent[::-1] - (old + self.clean_drop) / 2)[::-1].argmin())
        start = next(
            (at for at in self.declared if abs(at - self.time[-_AFTER]) < _DECLARED_WITHIN), int(self.time[first])
        )
        size = round(100 * (1 - self.clean_drop / old), 1)
        found = Assessment(Kind.FILTER_CHANGE, None, size, describe(Kind.FILTER_CHANGE, None, size))
        ledger.report(Kind.FILTER_CHANGE, found, start, now)
        ledger.close(Kind.FILTER_CHANGE, start)
        self.clogging.end(start, ledger)
        self.time, self.drop = self.time[-_AFTER:], self.drop[-_AFTER:]


def _drop_per_density(batch: Batch) -> tuple[FloatArray, FloatArray]:
    """The drop at ISO density; and the volume of air that the model draws, in kg/s at that density."""
    engine, wiring, factors = batch.calibration.engine, batch.calibration.wiring, batch.estimates.factors
    inputs = wiring.conditions(engine, batch.estimates.expected[:, : len(wiring.drivers)])
    pressure, temperature = (inputs[:, INPUTS.index(name)] for name in ("ambient_pressure", "inlet_temperature"))
    density = pressure / ISO_PRESSURE * ISO_TEMPERATURE / temperature
    volume = engine.predict(inputs, factors)[:, engine.outputs.index("air_flow")] / density
    return batch.samples.readings[:, wiring.signals.index(_DROP)] / density, volume
