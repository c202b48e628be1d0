"""Runs steps 4 to 6 over the samples in order, since each verdict sets the next match and the reference factors."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.networks.abrupt import AbruptNetworks, Expectation, Judgement
from gaspath.diagnosis.networks.episodes import Episodes, Run, SampleVerdict
from gaspath.diagnosis.networks.reference import ReferenceCourse, ReferenceFactors
from gaspath.diagnosis.networks.scheme import Scheme
from gaspath.diagnosis.networks.snapshots import Snapshots
from gaspath.diagnosis.networks.verdicts import LEAK, NEW_REFERENCE, SOUND, TOO_FEW_SENSORS, UNEXPLAINED, WASH
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.engine.model import Engine

SETTLING = 72  # samples after an overhaul whose mean is the new healthy engine
_WASH_WORTH = 8.0  # samples: how far the first estimate of a washed compressor is trusted
_USUAL_FOULING = 0.005  # so much fouling in the usual direction is added to that seen, lest noise set the direction
_SHORTEST_BLOCK = 32  # samples that are solved at once after a change of verdict


class SequenceTrace(NamedTuple):
    """One entry for each sample."""

    verdict: IntArray  # the one in force
    matched: FloatArray  # the match that counts as wear; NaN under a leak
    before: FloatArray  # the reference factors before the sample
    after: FloatArray
    sample_count: FloatArray  # of the samples behind `after`
    age: FloatArray  # samples since the last of those
    healthy: FloatArray  # the factors against which wear is measured
    leak: FloatArray
    beliefs: FloatArray  # see Judgement

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


@dataclass
class VerdictSequence:
    scheme: Scheme
    networks: AbruptNetworks
    episodes: Episodes
    healthy: ReferenceFactors  # the baseline's engine, or the overhauled one
    reference: ReferenceFactors
    verdict: int = SOUND  # in force

    def run(self, engine: Engine, now: Snapshots, ledger: Ledger) -> SequenceTrace:
        """Faults are rare, so a block of samples is solved at once as if the verdict held, and cut where it did not."""
        parts = [self._settle(now)] if self.healthy.count < SETTLING else []
        start, length = sum(len(part.verdict) for part in parts), len(now.time)
        while start < len(now.time):
            block = self._until_change(engine, now.take(slice(start, start + length)), ledger)
            done = sum(len(part.verdict) for part in block)
            parts, start, length = parts + block, start + done, max(2 * done, _SHORTEST_BLOCK)
        return SequenceTrace.join(parts)

    def restart(self, time: int, ledger: Ledger) -> None:
        """After an overhaul: close any finding, and take the next samples for the healthy engine."""
        self.episodes.close(time, ledger)
        self.episodes.candidate, self.verdict = Run(), SOUND
        self.healthy = ReferenceFactors(self.reference.factors, 0.0)

    def _settle(self, now: Snapshots) -> SequenceTrace:
        """Take the first samples into the healthy engine's mean. Nothing is judged while that is still forming."""
        now = now.take(slice(int(np.searchsorted(self.healthy.count + np.cumsum(now.is_matched), SETTLING)) + 1))
        course = self.healthy.follow(now.matched, memory=np.inf)
        self.healthy = self.reference = course.last
        priors = np.concatenate([network.chain.prior for network in self.networks.networks])
        factors, count = course.factors[1:], len(now.time)
        return SequenceTrace(
            verdict=np.where(now.is_matched, SOUND, TOO_FEW_SENSORS),
            matched=np.full_like(factors, np.nan),
            before=factors,
            after=factors,
            sample_count=course.counts[1:],
            age=course.ages[1:],
            healthy=factors,
            leak=np.zeros(count),
            beliefs=np.tile(priors, (count, 1)),
        )

    def _until_change(self, engine: Engine, now: Snapshots, ledger: Ledger) -> list[SequenceTrace]:
        """The samples that kept the verdict, and then the one, if any, that changed it."""
        matched = self._match(engine, now)
        reference = self._follow(matched).factors[:-1]
        before = Expectation(reference, self._fouling_direction(reference), self.verdict == LEAK)
        judged = self.networks.judge(engine, self.scheme, now, before)
        verdict, leak = self._confirm(engine, now, judged, ledger)
        kept = len(leak) - (verdict != self.verdict)
        parts = [self._accept(matched[:kept], leak[:kept], judged.beliefs[:kept])]
        if verdict != self.verdict:
            self.verdict, last = verdict, slice(kept, kept + 1)
            if verdict == NEW_REFERENCE:
                self._renew_reference()
                self.verdict = LEAK if self.episodes.confirmed else SOUND
            parts.append(self._accept(self._match(engine, now.take(last)), leak[last], judged.beliefs[last]))
            parts[-1].verdict[:] = verdict
        return parts

    def _confirm(self, engine: Engine, now: Snapshots, judged: Judgement, ledger: Ledger) -> tuple[int, FloatArray]:
        """Give the episodes each sample up to the first that changes the verdict. Returns that, and their leaks."""
        missing = np.isnan(now.measured[:, self.scheme.columns(engine)])
        gaps = np.select([missing.sum(axis=1) > 1, missing.any(axis=1)], [TOO_FEW_SENSORS, missing.argmax(1)], SOUND)
        columns = (now.time, judged.verdict, judged.size, judged.probability, judged.hidden_wash)
        samples = zip(*(column.tolist() for column in columns), strict=True)
        verdict, leak = self.verdict, []
        for seen, gap in zip(map(SampleVerdict._make, samples), gaps.tolist(), strict=True):
            verdict = gap if gap == TOO_FEW_SENSORS else self._with_gap(self.episodes.see(seen, ledger), gap)
            leak.append(self.episodes.leak)
            if verdict != self.verdict:
                break
        # A finding outlasts its leak by some samples, but their evidence is against one.
        no_leak = judged.beliefs[: len(leak), 0] > self.networks.leak.chain.prior[0]
        return verdict, np.where(no_leak, 0.0, leak)

    def _with_gap(self, verdict: int, missing: int) -> int:
        if missing in (SOUND, verdict) or verdict < SOUND:
            return verdict
        if verdict == SOUND:
            return missing
        # One sensor is missing and another is faulty, or only in doubt so far.
        return TOO_FEW_SENSORS if self.episodes.confirmed else UNEXPLAINED

    def _match(self, engine: Engine, now: Snapshots) -> FloatArray:
        if self.verdict >= 0:
            fixed = self.reference.factors + now.model_error
            return self.scheme.match_without(self.verdict, engine, now.inputs, now.measured, fixed) - now.model_error
        return now.matched if self.verdict in (SOUND, WASH) else np.full_like(now.apparent, np.nan)

    def _follow(self, matched: FloatArray) -> ReferenceCourse:
        """An unconfirmed wash is evidence of less wear, but must not move what it is judged against."""
        return self.reference.follow(matched * np.nan if self.verdict == WASH else matched)

    def _accept(self, matched: FloatArray, leak: FloatArray, beliefs: FloatArray) -> SequenceTrace:
        course = self._follow(matched)
        self.reference = course.last
        return SequenceTrace(
            verdict=np.full(len(matched), self.verdict),
            matched=matched,
            before=course.factors[:-1],
            after=course.factors[1:],
            sample_count=course.counts[1:],
            age=course.ages[1:],
            healthy=np.broadcast_to(self.healthy.factors, matched.shape),
            leak=leak,
            beliefs=beliefs,
        )

    def _renew_reference(self) -> None:
        factors, washed = self.reference.factors.copy(), self.episodes.washed
        factors[:2] -= washed * self._fouling_direction(factors[None])[0]
        self.reference = ReferenceFactors(factors, _WASH_WORTH if washed else 0.0)

    def _fouling_direction(self, reference: FloatArray) -> FloatArray:
        """A wash undoes the fouling that this engine has, in its own ratio of flow to efficiency."""
        fouling = self.scheme.wear[0]
        losses = np.column_stack(fouling.losses((reference - self.healthy.factors)[:, :2]))
        losses += _USUAL_FOULING * fouling.direction
        return np.asarray(losses / np.linalg.norm(losses, axis=1, keepdims=True))
