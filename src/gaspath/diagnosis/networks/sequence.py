"""Runs steps 4 to 6 over the samples in order, since each one's fault sets its match and the next one's reference."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.networks.abrupt import AbruptNetworks, Classification, KnownBefore
from gaspath.diagnosis.networks.episodes import ClassifiedSample, Episodes, FaultRun
from gaspath.diagnosis.networks.fault_codes import LEAK, NEW_REFERENCE, NO_FAULT, TOO_FEW_SENSORS, UNEXPLAINED, WASH
from gaspath.diagnosis.networks.reference import ReferenceFactors, ReferenceHistory
from gaspath.diagnosis.networks.scheme import Scheme
from gaspath.diagnosis.networks.signatures import fouling_direction
from gaspath.diagnosis.networks.snapshots import Snapshots
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.engine.model import Engine

SETTLING = 72  # samples after an overhaul whose mean is the new healthy engine
_WASH_WEIGHT = 8.0  # the first estimate of a washed compressor counts as so many samples in the reference


class SequenceTrace(NamedTuple):
    """One entry for each sample."""

    fault: IntArray  # the one in force; see fault_codes
    matched: FloatArray  # the match that counts as wear; NaN under a leak
    before: FloatArray  # the reference factors before the sample
    after: FloatArray
    sample_count: FloatArray  # of the samples behind `after`
    age: FloatArray  # samples since the last of those
    healthy: FloatArray  # the factors against which wear is measured
    leak: FloatArray  # its size, as a fraction
    beliefs: FloatArray  # see Classification

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


@dataclass
class SequentialClassifier:
    scheme: Scheme
    networks: AbruptNetworks
    episodes: Episodes
    healthy: ReferenceFactors  # the baseline's engine, or the overhauled one
    reference: ReferenceFactors
    fault: int = NO_FAULT  # in force for the last sample

    def run(self, engine: Engine, snapshots: Snapshots, ledger: Ledger) -> list[SequenceTrace]:
        """The trace of these samples, in parts.

        The engine is far quicker on many rows at once, and faults are rare. So all remaining samples are solved as if
        they had one assumed fault, usually none, and those up to the first that has another are kept.
        """
        parts = [self._settle(snapshots)] if self.healthy.count < SETTLING else []
        assumed, done = self.fault, sum(len(part.fault) for part in parts)
        while done < len(snapshots.time):
            rest = snapshots.take(slice(done, None))
            matched = self._match(engine, rest, assumed)
            classified = self._classify(engine, rest, matched, assumed)
            fault, leak = self._confirm(rest, classified, assumed, ledger)
            if kept := len(leak) - (fault != assumed):
                parts.append(self._accept(assumed, matched[:kept], leak[:kept], classified.beliefs[:kept]))
            if fault != assumed:
                # One sample alone is mostly noise, so the assumption changes only at the second in a row.
                assumed, last = fault if fault == self.fault else assumed, slice(kept, kept + 1)
                in_force = self._renew_reference() if fault == NEW_REFERENCE else fault
                matched = self._match(engine, rest.take(last), in_force)
                parts.append(self._accept(in_force, matched, leak[last], classified.beliefs[last]))
                parts[-1].fault[:] = fault
            done += len(leak)
        self.episodes.flush(ledger)
        return parts

    def restart(self, time: int, ledger: Ledger) -> None:
        """After an overhaul: close any finding, and take the next samples for the healthy engine."""
        self.episodes.close(time, ledger)
        self.episodes.candidate, self.fault = FaultRun(), NO_FAULT
        self.healthy = ReferenceFactors(self.reference.factors, 0.0)

    def _settle(self, snapshots: Snapshots) -> SequenceTrace:
        """Take the first samples into the healthy engine's mean. None is classified while that is still forming."""
        needed = int(np.searchsorted(self.healthy.count + np.cumsum(snapshots.is_matched), SETTLING)) + 1
        snapshots = snapshots.take(slice(needed))
        history = self.healthy.follow(snapshots.matched, memory=np.inf)
        self.healthy = self.reference = history.last
        priors = np.concatenate([network.chain.prior for network in self.networks.networks])
        factors, count = history.factors[1:], len(snapshots.time)
        return SequenceTrace(
            fault=np.where(snapshots.is_matched, NO_FAULT, TOO_FEW_SENSORS),
            matched=np.full_like(factors, np.nan),
            before=factors,
            after=factors,
            sample_count=history.counts[1:],
            age=history.ages[1:],
            healthy=factors,
            leak=np.zeros(count),
            beliefs=np.tile(priors, (count, 1)),
        )

    def _match(self, engine: Engine, snapshots: Snapshots, fault: int) -> FloatArray:
        """The factors that count as wear under this fault. NaN where the fault would pass for wear."""
        if fault >= 0:
            held = self.reference.factors + snapshots.model_error
            apparent = self.scheme.match_without(fault, engine, snapshots.inputs, snapshots.readings, held)
            return apparent - snapshots.model_error
        return snapshots.matched if fault in (NO_FAULT, WASH) else np.full_like(snapshots.apparent, np.nan)

    def _classify(self, engine: Engine, snapshots: Snapshots, matched: FloatArray, assumed: int) -> Classification:
        """Each sample, as if all those before it had the assumed fault."""
        leaking = np.full(len(matched), assumed == LEAK)
        leaking[0] = self.fault == LEAK
        before = KnownBefore(self._follow(matched, assumed).factors[:-1], self.healthy.factors, leaking)
        return self.networks.classify(engine, self.scheme, snapshots, before)

    def _confirm(
        self, snapshots: Snapshots, classified: Classification, assumed: int, ledger: Ledger
    ) -> tuple[int, FloatArray]:
        """Give the episodes each sample up to the first whose fault in force is not the assumed one.

        Returns the fault of the last sample given, and the size of the leak in each.
        """
        first, leak = 0, np.zeros(len(snapshots.time))
        if assumed == NO_FAULT and not self.episodes.confirmed:
            # To the episodes, any number of fault-free samples in a row is the same as the last of them.
            faulty = np.flatnonzero((classified.fault != NO_FAULT) | (snapshots.missing != NO_FAULT))
            first = max(int(faulty[0]) - 1, 0) if len(faulty) else len(leak) - 1
        columns = (snapshots.time, classified.fault, classified.size, classified.probability, classified.wash_in_leak)
        for row in range(first, len(leak)):
            fault = missing = snapshots.missing.item(row)
            if missing != TOO_FEW_SENSORS:
                sample = ClassifiedSample._make([column.item(row) for column in columns])
                fault = self._with_missing(self.episodes.add(sample, ledger), missing)
            leak[row] = self.episodes.leak
            if fault != assumed:
                break
        # A finding outlasts its leak by some samples, but their evidence is against one.
        leak[classified.beliefs[:, 0] > self.networks.leak.chain.prior[0]] = 0.0
        return fault, leak[: row + 1]

    def _with_missing(self, fault: int, missing: int) -> int:
        """The fault in force, where the sensor `missing` has no reading."""
        if missing in (NO_FAULT, fault) or fault in (LEAK, WASH, UNEXPLAINED, NEW_REFERENCE):
            return fault
        if fault == NO_FAULT:
            return missing
        # Another sensor is faulty, or only suspected so far.
        return TOO_FEW_SENSORS if self.episodes.confirmed else UNEXPLAINED

    def _follow(self, matched: FloatArray, fault: int) -> ReferenceHistory:
        """An unconfirmed wash is evidence of less wear, but must not move the reference that it is tested against."""
        return self.reference.follow(matched * np.nan if fault == WASH else matched)

    def _accept(self, fault: int, matched: FloatArray, leak: FloatArray, beliefs: FloatArray) -> SequenceTrace:
        """Move the state on over samples that have this fault."""
        history = self._follow(matched, fault)
        self.reference, self.fault = history.last, fault
        return SequenceTrace(
            fault=np.full(len(matched), fault),
            matched=matched,
            before=history.factors[:-1],
            after=history.factors[1:],
            sample_count=history.counts[1:],
            age=history.ages[1:],
            healthy=np.full_like(matched, self.healthy.factors),
            leak=leak,
            beliefs=beliefs,
        )

    def _renew_reference(self) -> int:
        """Restart the running mean after a wash or a lasting change. Returns the fault that stays in force."""
        factors, washed = self.reference.factors.copy(), self.episodes.washed
        factors[:2] -= washed * fouling_direction(self.scheme, (factors - self.healthy.factors)[None])[0]
        self.reference = ReferenceFactors(factors, _WASH_WEIGHT if washed else 0.0)
        return LEAK if self.episodes.confirmed else NO_FAULT
