"""The tracker's loop: filter, detect a change, isolate it, and filter again from its onset. Now and then, adapt."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.estimates import Estimates
from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.tracker import adaptation, decision, drift, fault_progress
from gaspath.diagnosis.tracker.constraints import constrained
from gaspath.diagnosis.tracker.explanation import Change, Nature, Ranking
from gaspath.diagnosis.tracker.filter_state import FilterState
from gaspath.diagnosis.tracker.filtering import advance
from gaspath.diagnosis.tracker.glr import Detection, Recent, first_detection, projections, thresholds
from gaspath.diagnosis.tracker.hypotheses import hypotheses, wash
from gaspath.diagnosis.tracker.isolation import explain
from gaspath.diagnosis.tracker.learning import Learnt
from gaspath.diagnosis.tracker.linearisation import Linearised
from gaspath.diagnosis.tracker.onset import partial_sample
from gaspath.diagnosis.tracker.output import Readout, read
from gaspath.diagnosis.tracker.recovery import Recovery
from gaspath.diagnosis.tracker.reporting import Reporter, close_missing
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.state import TrackerState
from gaspath.diagnosis.tracker.window import InnovationWindow
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.clock import to_micros
from gaspath.domain.findings import Kind
from gaspath.domain.unit import Maintenance

_DETECTION, _ADAPTATION = SETTINGS.detection, SETTINGS.adaptation


class _Filtered(NamedTuple):
    filter: FilterState
    readout: Readout
    recent: Recent


@dataclass
class Loop:
    state: TrackerState
    window: Samples  # those that may yet be filtered again, in the light of a change among them
    before_window: FilterState
    recent: Recent
    scatter: FloatArray  # see Learnt
    dispersion: float  # see adaptation.overdispersion
    after_baseline: bool
    within_window: tuple[FilterState, int] | None = None  # the filter at an adaptation, and its place in the window
    countdown: int = _ADAPTATION.interval  # samples until the next adaptation
    fresh: int = 0  # samples since the last one
    isolating: int = 0  # samples that the open isolation has taken; 0 if there is none
    threshold_factor: float = 1.0  # raised by a detection that came to nothing
    reporter: Reporter = field(default_factory=Reporter)
    recovery: Recovery = field(default_factory=Recovery)

    @classmethod
    def start(cls, plant: MeasurementModel, learnt: Learnt, no_samples: Samples, after_baseline: bool) -> Self:
        none = np.empty((0, len(plant.step_directions), 2))
        recent = Recent(no_samples.time, none, no_samples.readings, no_samples.repeats)
        state = learnt.state
        return cls(state, no_samples, state.filter, recent, learnt.scatter, learnt.overdispersion, after_baseline)

    @property
    def overdispersion(self) -> float:
        """By which all evidence is divided. A plant that is calmer than expected earns no credit for it."""
        return max(self.dispersion, 1.0)

    def follow(self, calibration: Calibration, samples: Samples, ledger: Ledger) -> Estimates:
        parts, provisional, done = [], np.zeros(len(samples), bool), 0
        while done < len(samples):
            block = slice(done, done + max(self.countdown, 1))
            parts.append(self._follow_block(calibration, samples[block], provisional[block], ledger))
            done += len(parts[-1].wear)
            if self.countdown <= 0 and not self.isolating:
                self._adapt(calibration, ledger)
        return replace(Readout.join(parts).estimates(calibration.plant), provisional=provisional)

    def maintain(self, calibration: Calibration, work: Maintenance, ledger: Ledger) -> None:
        """Take in declared work, just before the first sample after it."""
        plant, state, when = calibration.plant, self.state, to_micros(work.time)
        if work.kind == "wash":
            likely = wash(plant, state.filter)
            self.reporter.expect_wash(plant, state.filter, when, 1.0)
            state = state.washed(plant, likely.direction * max(likely.mean, likely.least), likely.sd, when)
            state = state.after_outage(plant)
        elif work.kind == "overhaul":
            for fault in state.faults:
                state = state.closing(plant, fault.serial)
            state = state.overhauled(calibration)
        elif work.kind == "sensor_replaced" and work.signal and work.signal in plant.wiring.signals:
            if old := state.fault_of(Kind.SENSOR_BIAS, work.signal):
                state = state.closing(plant, old.serial)
            state = state.shifted(plant, SETTINGS.sensors.replaced * plant.unit_cause(work.signal))
        else:
            return
        close_missing(self.state, state, when, ledger)
        self._restart(state.with_filter(plant, drift.restarted(state.filter)))
        self.isolating, self.countdown = 0, _ADAPTATION.short_interval
        self.recovery.forget()

    def abandon(self, now: int, ledger: Ledger) -> None:
        close_missing(self.state, replace(self.state, faults=()), now, ledger)
        ledger.close(Kind.WASH, now)

    def _follow_block(
        self, calibration: Calibration, samples: Samples, provisional: BoolArray, ledger: Ledger
    ) -> Readout:
        """Take the samples until an isolation changes the state, and mark those in which one is open.

        All are filtered first, as if nothing happened in them, since most detections come to nothing.
        """
        plant, state, taken = calibration.plant, self.state, 0
        linearised = state.linearisation.apply(calibration, samples)
        ahead = _filter(plant, state, samples, linearised)
        while taken < len(samples) and self.state is state:
            detection = None if self.isolating else self._detect(plant, ahead.recent.part(slice(taken, None)))
            count = 1 if self.isolating else detection.sample + 1 if detection else len(samples) - taken
            new, taken = slice(taken, taken + count), taken + count
            self._take(plant, samples[new], ahead.recent.part(new))
            if detection or self.isolating:
                if revised := self._isolate(calibration, detection, linearised.part(slice(taken)), ledger):
                    for whole, since_onset in zip(ahead.readout, revised, strict=True):
                        whole[taken - 1] = since_onset[-1]
                provisional[taken - 1] = self.isolating > 0
        if self.state is state:
            self.state = replace(state, filter=ahead.filter)
        return ahead.readout.part(slice(taken))

    def _take(self, plant: MeasurementModel, samples: Samples, recent: Recent) -> None:
        self.recovery.observe(plant, self.state, samples)
        self.window, self.recent = self.window.then(samples), self.recent.then(recent)
        self.countdown, self.fresh = self.countdown - len(samples), self.fresh + len(samples)

    def _detect(self, plant: MeasurementModel, new: Recent) -> Detection | None:
        history = np.concatenate([self.recent.projections, new.projections])
        return first_detection(history, len(self.recent.time), self._thresholds(plant))

    def _thresholds(self, plant: MeasurementModel) -> FloatArray:
        return thresholds(plant, self.state.faults) * (self.overdispersion * self.threshold_factor)

    def _dismiss(self, plant: MeasurementModel) -> None:
        """End an isolation that has nothing to report."""
        self.isolating, last = 0, len(self.recent.time) - 1
        if still := first_detection(self.recent.projections, last, self._thresholds(plant) / _DETECTION.headroom):
            self.threshold_factor = min(self.threshold_factor * still.strength, _DETECTION.most_raised)

    def _isolate(
        self, calibration: Calibration, detection: Detection | None, latest: Linearised, ledger: Ledger
    ) -> Readout | None:
        """Weigh the window, whose last samples are `latest`. Returns the readout under the best explanation, if any."""
        latest = self._drop_stuck_readings(calibration) or latest
        plant, linearised = calibration.plant, self._narrow(calibration, detection, latest)
        self.isolating += 1
        window, ranking = self._explain(calibration, linearised)
        if ranking[0][0].changes and (partial := partial_sample(window, ranking[0][0].onset)) is not None:
            linearised, ranking = self._drop_partial_sample(calibration, partial) or (linearised, ranking)
        ranking, settled = decision.decide(plant, ranking, self.window, self.isolating)
        if decision.is_idle(ranking):
            self._dismiss(plant)
            return None

        best = ranking[0][0]
        before = replace(self.state, filter=_after(plant, self.before_window, linearised.part(slice(best.onset))))
        changed = decision.apply(calibration, before, ranking, self.window)
        since, linearised = self.window[best.onset :], linearised.part(slice(best.onset, None))
        if best.nature is Nature.GLITCH:
            readings = since.readings.copy()
            readings[: best.length, len(plant.wiring.drivers) :] = np.nan
            since = replace(since, readings=readings)
        if settled or best.nature in (Nature.GLITCH, Nature.ERRATIC):
            linearised = changed.linearisation.apply(calibration, since)
        filtered = _filter(plant, changed, since, linearised)
        if settled:
            self.before_window, self.window, self.isolating = changed.filter, since, 0
            self.state = replace(changed, filter=filtered.filter)
            self.recent = self.recent.part(slice(-len(since))).then(filtered.recent)
            self._conclude(calibration, before, ranking, ledger)
        return filtered.readout

    def _explain(self, calibration: Calibration, linearised: Linearised) -> tuple[InnovationWindow, Ranking]:
        window = InnovationWindow(calibration, self.before_window, linearised, self.overdispersion)
        recurring = bool(self.window.time[0] < self.state.recurs_until)
        rivals = hypotheses(calibration, self.before_window, self.state.faults, window.read, recurring)
        return window, explain(window, rivals)

    def _drop_stuck_readings(self, calibration: Calibration) -> Linearised | None:
        """A sensor that has just been found stuck was stuck in the samples before, too, which the filter has taken.

        If there are such readings, the window is filtered again without them, and returned linearised.
        """
        window = self.window
        stuck = np.isnan(window.readings[-1]) & (window.repeats[-1] > 0)
        held = stuck & (np.arange(len(window))[::-1, None] <= window.repeats[-1]) & ~np.isnan(window.readings)
        if not held.any():
            return None
        window = replace(window, readings=np.where(held, np.nan, window.readings))
        linearised = self.state.linearisation.apply(calibration, window)
        self._replace_window(calibration, window, linearised)
        return linearised

    def _drop_partial_sample(self, calibration: Calibration, sample: int) -> tuple[Linearised, Ranking] | None:
        """Only if the others then show a step, since a sensor that scatters may lie between two values too."""
        window = replace(self.window, readings=self.window.readings.copy())
        window.readings[sample, len(calibration.wiring.drivers) :] = np.nan
        linearised = self.state.linearisation.apply(calibration, window)
        ranking = self._explain(calibration, linearised)[1]
        if ranking[0][0].nature not in (Nature.STEP, Nature.UNEXPLAINED):
            return None
        self._replace_window(calibration, window, linearised)
        return linearised, ranking

    def _replace_window(self, calibration: Calibration, window: Samples, linearised: Linearised) -> None:
        """With the same samples less some readings, which are filtered again."""
        self.window, self.within_window = window, None
        filtered = _filter(calibration.plant, replace(self.state, filter=self.before_window), self.window, linearised)
        self.state = replace(self.state, filter=filtered.filter)
        self.recent = self.recent.part(slice(-len(window))).then(filtered.recent)

    def _narrow(self, calibration: Calibration, detection: Detection | None, latest: Linearised) -> Linearised:
        """The window, linearised. A new detection first cuts it down to begin shortly before its own onset."""
        first = max(len(self.window) - detection.span - _DETECTION.margin, 0) if detection else 0
        kf, done = self.before_window, 0
        if detection and self.within_window and self.within_window[1] <= first:
            kf, done = self.within_window
        if (needed := len(self.window) - done) > len(latest.steps.elapsed):
            latest = self.state.linearisation.apply(calibration, self.window[done:])
        if detection:
            self.before_window = _after(calibration.plant, kf, latest.part(slice(-needed, first - len(self.window))))
            self.window, self.within_window = self.window[first:], None
        return latest.part(slice(-len(self.window), None))

    def _conclude(self, calibration: Calibration, before: TrackerState, ranking: Ranking, ledger: Ledger) -> None:
        plant, best = calibration.plant, ranking[0][0]
        onset, now = int(self.window.time[0]), int(self.window.time[-1])
        if not best.changes:
            self._dismiss(plant)
            return
        if Change(Kind.WASH) in best.changes:
            self.reporter.expect_wash(plant, before.filter, onset, decision.chance_of(ranking, best))
        self.recent = self.recent.part(slice(-len(self.window), None))  # what came before belongs to another model
        self.state = fault_progress.with_sizes(calibration, self.state, now, self.recent)
        close_missing(before, self.state, onset, ledger)
        self.recovery.weigh_faults(plant, self.state)
        self.reporter.report(calibration, self.state, now, ledger)
        if self.state.faults or self.reporter.wash:
            self.countdown = _ADAPTATION.short_interval

    def _adapt(self, calibration: Calibration, ledger: Ledger) -> None:
        if restored := self.recovery.restored(calibration, self.state, self.before_window, self.window, ledger):
            self._restart(restored)
            self.countdown, self.fresh, self.threshold_factor = _ADAPTATION.short_interval, 0, 1.0
            return
        plant, before, now = calibration.plant, self.state, int(self.window.time[-1])
        self.recent = self.recent.part(slice(-_ADAPTATION.interval, None))
        fresh = self.recent.projections[-self.fresh :]
        weight = len(fresh) / _ADAPTATION.dispersion_memory
        self.dispersion += weight * (adaptation.overdispersion(fresh) - self.dispersion)

        state = fault_progress.without_small_offsets(plant, before, now)
        for serial, end in fault_progress.ends(calibration, state, self.recent, self.scatter).items():
            closed = state.closing(plant, serial)
            close_missing(state, closed, end, ledger)
            state = closed
        state = fault_progress.with_lasting_scatter(plant, state, self.recent, self.scatter)
        state = adaptation.with_noise_scale(calibration, state, fresh, self.scatter)
        state = adaptation.with_noisy_sensor_left_out(calibration, state, self.recent, self.scatter)
        state = adaptation.with_own_wanders(plant, state, fresh, self.overdispersion)
        state = adaptation.with_drift(calibration, state, self.window, self.overdispersion)
        state = fault_progress.with_sizes(calibration, state, now)
        if self.after_baseline:
            state = state.with_filter(plant, constrained(plant, state.filter, state.cleanest))
        self.reporter.report(calibration, state, now, ledger)

        has_drifted = not state.filter.ramps.age.any()
        if has_drifted or [f.kind for f in state.faults] != [f.kind for f in before.faults]:
            self._restart(state)
        else:
            self._shorten_window(state)
        self.countdown = SETTINGS.recovery.trial if self.recovery.troubled else _ADAPTATION.interval
        if self.reporter.wash or any(fault.needs_watching(now) for fault in state.faults):
            self.countdown = _ADAPTATION.short_interval
        self.fresh, self.threshold_factor = 0, float(np.sqrt(self.threshold_factor))

    def _restart(self, state: TrackerState) -> None:
        """After a change that filtering the window again would not repeat."""
        self.state, self.before_window, self.window, self.within_window = state, state.filter, self.window[:0], None
        self.recent = self.recent.part(slice(0))

    def _shorten_window(self, state: TrackerState) -> None:
        """It stays between one and two intervals long."""
        self.state = state
        kf, place = self.within_window or (self.before_window, 0)
        if len(self.window) - place >= _ADAPTATION.interval:
            self.before_window, self.window = kf, self.window[place:]
            self.within_window = (state.filter, len(self.window))


def _filter(plant: MeasurementModel, state: TrackerState, samples: Samples, linearised: Linearised) -> _Filtered:
    kf, trace = advance(plant, state.filter, linearised)
    readout = read(plant, kf, linearised, trace)._replace(missing=np.isnan(samples.readings))
    for fault in state.faults:
        if fault.signal and fault.is_out:
            readout.suspect[:, plant.wiring.signals.index(fault.signal)] = True
    misfit = (samples.readings - readout.expected) / plant.scales
    recent = Recent(samples.time, projections(trace, plant.step_directions), misfit, samples.repeats)
    return _Filtered(kf, readout, recent)


def _after(plant: MeasurementModel, kf: FilterState, linearised: Linearised) -> FilterState:
    return advance(plant, kf, linearised)[0] if len(linearised.steps.elapsed) else kf
