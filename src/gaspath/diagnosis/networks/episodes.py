"""Persistence logic: a fault that several samples in a row show opens a finding, and several without it close it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.networks.fault_codes import LEAK, NEW_REFERENCE, NO_FAULT, UNEXPLAINED, WASH
from gaspath.domain.findings import Cause, Kind, describe

_CONFIRM, _CLEAR = 3, 6  # samples in a row that open a finding, and that close it
_LONGEST_UNEXPLAINED = 240  # samples: after ten days, such a change is the engine's new condition
_SURE = 0.99  # the probability from which a leak's size is shown before the leak is confirmed
_KINDS = {LEAK: Kind.BLEED_LEAK, WASH: Kind.WASH, UNEXPLAINED: Kind.UNEXPLAINED}
_DAMAGE_SHARE = 0.2  # no network tells sudden turbine damage from a leak; it is taken to be the rarer of the two


class ClassifiedSample(NamedTuple):
    """A sample's time, and its entry of a Classification."""

    time: int
    fault: int
    size: float
    probability: float
    wash_in_leak: float


@dataclass
class FaultRun:
    """Samples that show the same fault."""

    fault: int = NO_FAULT
    start: int = 0  # the time of the first
    end: int = 0  # and of the latest
    count: int = 0
    mean_size: float = 0.0
    mean_probability: float = 0.0

    def add(self, sample: ClassifiedSample) -> None:
        self.end, self.count = sample.time, self.count + 1
        self.mean_size += (sample.size - self.mean_size) / self.count
        self.mean_probability += (sample.probability - self.mean_probability) / self.count


@dataclass
class Episodes:
    """At most one fault is confirmed at a time. Call `add` for each sample, and `flush` after the last."""

    sensors: tuple[str, ...]
    scales: tuple[float, ...]  # each sensor's mean
    candidate: FaultRun = field(default_factory=FaultRun)  # the latest samples, unless they show the confirmed fault
    confirmed: FaultRun | None = None
    is_reported: bool = True  # whether the ledger has the confirmed fault's latest size
    wash_in_leak: FaultRun = field(default_factory=FaultRun)  # the latest samples that show one beside a confirmed leak
    absent: int = 0  # samples in a row that have not shown the confirmed fault
    absent_since: int = 0
    washed: float = 0.0  # the fouling that the last NEW_REFERENCE removed, if it was a wash

    def add(self, sample: ClassifiedSample, ledger: Ledger) -> int:
        """Returns the fault that is in force for this sample: the confirmed one, or else its own."""
        if self.confirmed and sample.fault == self.confirmed.fault:
            return self._extend(self.confirmed, sample, ledger)
        self.wash_in_leak = FaultRun()
        if sample.fault != self.candidate.fault:
            self.candidate = FaultRun(sample.fault, sample.time)
        self.candidate.add(sample)
        if self.confirmed:
            self.absent_since = self.absent_since if self.absent else sample.time
            self.absent += 1
            if self.absent < _CLEAR:
                return self.confirmed.fault
            self.close(self.absent_since, ledger)
        if sample.fault == NO_FAULT or self.candidate.count < _CONFIRM:
            return sample.fault
        run, self.candidate = self.candidate, FaultRun()
        if run.fault == WASH:
            return self._accept_wash(run, ledger)
        self.confirmed = run
        self._report(run, ledger)
        return run.fault

    def flush(self, ledger: Ledger) -> None:
        """Bring the open finding up to date. Wording it costs too much to do at every sample."""
        if self.confirmed and not self.is_reported:
            self._report(self.confirmed, ledger)
        self.is_reported = True

    def close(self, end: int, ledger: Ledger) -> None:
        """End the confirmed fault, if there is one."""
        self.flush(ledger)
        if self.confirmed:
            ledger.close(self._key(self.confirmed), end)
        self.confirmed, self.absent = None, 0

    @property
    def leak(self) -> float:
        """The size of a leak that is confirmed, or sure already."""
        if self.confirmed and self.confirmed.fault == LEAK:
            return self.confirmed.mean_size
        is_sure = self.candidate.fault == LEAK and self.candidate.mean_probability > _SURE
        return self.candidate.mean_size if is_sure else 0.0

    def _extend(self, confirmed: FaultRun, sample: ClassifiedSample, ledger: Ledger) -> int:
        """`add` for a sample that shows the confirmed fault."""
        self.absent, self.candidate, self.is_reported = 0, FaultRun(), False
        confirmed.add(sample)
        if not sample.wash_in_leak or self.wash_in_leak.count in (0, _CONFIRM):
            self.wash_in_leak = FaultRun(WASH, sample.time)
        if sample.wash_in_leak:
            self.wash_in_leak.add(sample._replace(size=sample.wash_in_leak))
        if self.wash_in_leak.count == _CONFIRM:
            return self._accept_wash(self.wash_in_leak, ledger)
        if confirmed.fault == UNEXPLAINED and confirmed.count >= _LONGEST_UNEXPLAINED:
            self.close(sample.time, ledger)
            self.washed = 0.0
            return NEW_REFERENCE
        return confirmed.fault

    def _accept_wash(self, wash: FaultRun, ledger: Ledger) -> int:
        """A wash is an event, so its finding ends as it starts."""
        self._report(wash, ledger)
        ledger.close(self._key(wash), wash.start)
        self.washed = wash.mean_size
        return NEW_REFERENCE

    def _key(self, run: FaultRun) -> str:
        return f"bias-{self.sensors[run.fault]}" if run.fault >= 0 else _KINDS[run.fault].value

    def _report(self, run: FaultRun, ledger: Ledger) -> None:
        kind = _KINDS.get(run.fault, Kind.SENSOR_BIAS)
        signal, scale = (self.sensors[run.fault], self.scales[run.fault]) if run.fault >= 0 else (None, 1.0)
        size_pct, probability = 100 * run.mean_size / scale, run.mean_probability
        others: tuple[Cause, ...] = ()
        if run.fault == LEAK:
            others = (Cause(Kind.COMPONENT_STEP, None, probability * _DAMAGE_SHARE),)
            probability *= 1 - _DAMAGE_SHARE
        found = Assessment(kind, signal, size_pct, describe(kind, signal, size_pct, "%", others), probability, others)
        ledger.report(self._key(run), found, run.start, run.end)
