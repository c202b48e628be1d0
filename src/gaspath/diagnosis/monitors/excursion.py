"""Raises and ends a finding about a slow quantity, with hysteresis."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.findings import Kind, describe

PROBABILITY = 0.95  # that the quantity is beyond its limit, when a finding is raised


class ExcursionLimits(NamedTuple):
    start: float  # the excursion is dated from when the estimate passed this
    sure: FloatArray  # by sample: the estimate from which it is raised
    end: float


@dataclass
class Excursion:
    """A slow quantity's stay above a limit, reported as one finding."""

    kind: Kind
    since: int | None = None  # when the estimate last rose above the limit
    raised: bool = False
    peak: float = 0.0

    def follow(self, time: IntArray, size: FloatArray, limits: ExcursionLimits, ledger: Ledger) -> None:
        for now, value, enough in zip(time.tolist(), size.tolist(), limits.sure.tolist(), strict=True):
            if self.raised and value < limits.end:
                self.end(now, ledger)
            if self.raised:
                self.peak = max(self.peak, value)
            elif not value > limits.start:
                self.since = None
            else:
                self.since = self.since or now
                if value > enough:
                    self.raised, self.peak = True, value
                    self._report(value, now, ledger)
        if self.raised and (known := np.flatnonzero(~np.isnan(size))).size:
            self._report(float(size[known[-1]]), int(time[known[-1]]), ledger)

    def end(self, now: int, ledger: Ledger) -> None:
        """A closed finding keeps the largest size that it reached."""
        if self.raised:
            self._report(self.peak, now, ledger)
            ledger.close(self.kind, now)
        self.raised, self.since = False, None

    def _report(self, size: float, now: int, ledger: Ledger) -> None:
        seen = Assessment(self.kind, None, round(size, 2), describe(self.kind, None, size), PROBABILITY)
        ledger.report(self.kind, seen, self.since or now, now)
