"""Signals that have no usable reading while the engine runs: missing, impossible, or so from the start."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.monitors.protocol import Batch, Columns
from gaspath.diagnosis.preparation.exclusions import exclusion_spans
from gaspath.domain.arrays import BoolArray, IntArray
from gaspath.domain.findings import Kind, describe
from gaspath.domain.unit import Maintenance

_LEAST_HOURS = 6.0  # of running; a shorter gap is a slip or a restart of the logger
_USUAL_GAPS = 3.0  # times the baseline's longest gap, for a signal that is logged now and then


@dataclass
class Gap:
    """One signal's run of rows without a reading."""

    threshold: int  # rows, from which the signal is dead
    length: int = 0
    start: int = 0

    def follow(self, signal: str, time: IntArray, missing: BoolArray, ledger: Ledger) -> None:
        if not len(time) or not (self.length or missing.any()):
            return
        lengths, before = _run_lengths(missing, self.length), self.length
        was_dead = np.concatenate([[before], lengths[:-1]]) >= self.threshold
        for row in np.flatnonzero((lengths == self.threshold) | (was_dead & ~missing)).tolist():
            if not missing[row]:
                ledger.close(f"dead-{signal}", int(time[row]))
                continue
            start = int(time[row + 1 - self.threshold]) if row + 1 >= self.threshold else self.start
            seen = Assessment(Kind.SENSOR_DEAD, signal, None, describe(Kind.SENSOR_DEAD, signal, None))
            ledger.report(f"dead-{signal}", seen, start, int(time[row]))
        self.length = int(lengths[-1])
        if 0 < self.length <= len(time):
            self.start = int(time[-self.length])


@dataclass
class DeadMonitor:
    gaps: dict[str, Gap] = field(default_factory=dict)

    @classmethod
    def calibrate(cls, baseline: Batch) -> Self:
        calibration, values = baseline.calibration, baseline.rows.values
        least = max(round(_LEAST_HOURS / calibration.usual_step), 2)
        monitor = cls({name: Gap(least) for name in calibration.dead})
        for name in (name for name in calibration.wiring.logged if name in values):
            longest = int(_run_lengths(np.isnan(values[name][baseline.steady]), 0).max())
            monitor.gaps[name] = Gap(max(least, int(_USUAL_GAPS * longest)))
        return monitor

    def step(self, batch: Batch, ledger: Ledger) -> Columns:
        for name, gap in self.gaps.items():
            missing = np.isnan(batch.rows.values[name]) | (name in batch.calibration.dead)
            for span, excluded in exclusion_spans(batch.unit, name, batch.rows.time):
                steady = batch.steady[span]
                gap.follow(name, batch.rows.time[span][steady], missing[span][steady] & (not excluded), ledger)
        return Columns()

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        """A new sensor shows itself by its readings."""


def _run_lengths(missing: BoolArray, before: int) -> IntArray:
    """How many rows in a row are missing, up to each."""
    rows = np.arange(len(missing))
    return np.asarray(rows - np.maximum.accumulate(np.where(missing, -1 - before, rows)))
