"""Turns a verdict for each sample into one finding for each problem."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.networks.verdicts import LEAK, NEW_REFERENCE, SOUND, UNEXPLAINED, WASH
from gaspath.domain.findings import Cause, Kind, describe

_CONFIRM, _CLEAR = 3, 6  # samples in a row that open a finding, and that close it
_LONGEST_UNEXPLAINED = 240  # samples: after ten days, such a change is the engine's new condition
_SURE = 0.99  # the probability from which a leak's size is shown before the leak is confirmed
_KINDS = {LEAK: Kind.BLEED_LEAK, WASH: Kind.WASH, UNEXPLAINED: Kind.UNEXPLAINED}
_DAMAGE_SHARE = 0.2  # no network tells sudden turbine damage from a leak; it is taken to be the rarer of the two


class SampleVerdict(NamedTuple):
    time: int
    verdict: int
    size: float
    probability: float
    hidden_wash: float  # see Judgement


@dataclass
class Run:
    """Samples with the same verdict."""

    verdict: int = SOUND
    start: int = 0
    count: int = 0
    mean_size: float = 0.0
    mean_probability: float = 0.0

    def add(self, seen: SampleVerdict) -> None:
        self.count += 1
        self.mean_size += (seen.size - self.mean_size) / self.count
        self.mean_probability += (seen.probability - self.mean_probability) / self.count


@dataclass
class Episodes:
    sensors: tuple[str, ...]
    scales: tuple[float, ...]  # each sensor's mean
    candidate: Run = field(default_factory=Run)  # the latest samples, unless they show the confirmed fault
    confirmed: Run | None = None
    hidden_wash: Run = field(default_factory=Run)  # the latest samples that show a wash beside the confirmed leak
    absent: int = 0  # samples in a row that have not shown the confirmed fault
    absent_since: int = 0
    washed: float = 0.0  # the fouling that the last NEW_REFERENCE removed, if it was a wash

    def see(self, seen: SampleVerdict, ledger: Ledger) -> int:
        """The verdict that is in force for this sample."""
        if self.confirmed and seen.verdict == self.confirmed.verdict:
            self.absent, self.candidate = 0, Run()
            self.confirmed.add(seen)
            verdict = self._report(self.confirmed, seen.time, ledger)
            return self._report(self.hidden_wash, seen.time, ledger) if self._confirms_wash(seen) else verdict
        self.hidden_wash = Run()
        if seen.verdict != self.candidate.verdict:
            self.candidate = Run(seen.verdict, seen.time)
        self.candidate.add(seen)
        if self.confirmed:
            self.absent_since = self.absent_since if self.absent else seen.time
            self.absent += 1
            if self.absent < _CLEAR:
                return self.confirmed.verdict
            self.close(self.absent_since, ledger)
        if seen.verdict == SOUND or self.candidate.count < _CONFIRM:
            return seen.verdict
        self.confirmed, self.candidate = self.candidate, Run()
        return self._report(self.confirmed, seen.time, ledger)

    def close(self, end: int, ledger: Ledger) -> None:
        if self.confirmed:
            ledger.close(self._key(self.confirmed), end)
        self.confirmed, self.absent = None, 0

    @property
    def leak(self) -> float:
        """The size of a leak that is confirmed, or sure already."""
        if self.confirmed and self.confirmed.verdict == LEAK:
            return self.confirmed.mean_size
        is_sure = self.candidate.verdict == LEAK and self.candidate.mean_probability > _SURE
        return self.candidate.mean_size if is_sure else 0.0

    def _confirms_wash(self, seen: SampleVerdict) -> bool:
        if not seen.hidden_wash or self.hidden_wash.count in (0, _CONFIRM):
            self.hidden_wash = Run(WASH, seen.time)
        if seen.hidden_wash:
            self.hidden_wash.add(seen._replace(size=seen.hidden_wash))
        return self.hidden_wash.count == _CONFIRM

    def _key(self, run: Run) -> str:
        return f"bias-{self.sensors[run.verdict]}" if run.verdict >= 0 else _KINDS[run.verdict].value

    def _report(self, run: Run, now: int, ledger: Ledger) -> int:
        kind = _KINDS.get(run.verdict, Kind.SENSOR_BIAS)
        signal, scale = (self.sensors[run.verdict], self.scales[run.verdict]) if run.verdict >= 0 else (None, 1.0)
        size_pct, probability = 100 * run.mean_size / scale, run.mean_probability
        others: tuple[Cause, ...] = ()
        if run.verdict == LEAK:
            others = (Cause(Kind.COMPONENT_STEP, None, probability * _DAMAGE_SHARE),)
            probability *= 1 - _DAMAGE_SHARE
        found = Assessment(kind, signal, size_pct, describe(kind, signal, size_pct, "%", others), probability, others)
        ledger.report(self._key(run), found, run.start, now)
        if run.verdict != WASH and (run.verdict != UNEXPLAINED or run.count < _LONGEST_UNEXPLAINED):
            return run.verdict
        ledger.close(self._key(run), run.start if run.verdict == WASH else now)
        self.confirmed = None if run is self.confirmed else self.confirmed
        self.washed = run.mean_size if run.verdict == WASH else 0.0
        return NEW_REFERENCE
