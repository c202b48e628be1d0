"""Takes the tracker back to a sound state when bad readings have led it away from the engine.

Without a sound input, or with several faults at once, the filter can learn wrong wear and wrong maps, and keep them
long after the readings are good again. So the state from before such a spell is kept. Once the readings are back it
is tried on them, as if the spell had not been logged, and it takes over if the present state is no better and differs.
"""

import operator
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.wiring import VANES
from gaspath.diagnosis.tracker import drift
from gaspath.diagnosis.tracker.faults import LEFT_OUT
from gaspath.diagnosis.tracker.filter_state import FilterState
from gaspath.diagnosis.tracker.filtering import advance
from gaspath.diagnosis.tracker.output import read
from gaspath.diagnosis.tracker.reporting import close_missing
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.state import TrackerState
from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import HOUR
from gaspath.domain.findings import Kind, describe

_RULES = SETTINGS.recovery


class _SoundState(NamedTuple):
    state: TrackerState
    time: int
    worked: float  # the recovery's clock


class _Trial(NamedTuple):
    filter: FilterState
    log_likelihood: float
    severity: FloatArray  # its mean over the later half of the trial


@dataclass
class Recovery:
    checkpoints: tuple[_SoundState, ...] = ()  # the last two, oldest first; in trouble, only the one to go back to
    troubled: bool = False
    worked: float = 0.0  # running hours so far
    blind: int = 0  # samples in a row without an input
    last_blind: int = 0  # the time of the last such sample

    def observe(self, plant: MeasurementModel, before: TrackerState, samples: Samples) -> None:
        """Take every sample once, in order, with the state that they found."""
        if not self.checkpoints:
            self.checkpoints = (
                _SoundState(before, int(samples.time[0]) - round(samples.elapsed[0] * HOUR), self.worked),
            )
        # A running sum is the same for any split, where a sum of sums is not.
        self.worked = reduce(operator.add, samples.worked.tolist(), self.worked)
        if not (missing := np.isnan(samples.readings[:, _inputs(plant)])).any():
            self.blind = 0
            return
        for now, is_blind in zip(samples.time.tolist(), np.asarray(missing.any(axis=1)).tolist(), strict=True):
            self.blind = (self.blind + 1) * is_blind
            if self.blind >= _RULES.fewest_blind:
                self.last_blind = now
                self._begin_trouble()

    def forget(self) -> None:
        """Start from the present state, as after declared work, which an earlier one does not know of."""
        self.checkpoints, self.troubled = (), False

    def weigh_faults(self, plant: MeasurementModel, state: TrackerState) -> None:
        """One fault of the engine or of a gas path sensor leaves the tracker on firm ground. Others may not."""
        new = [f for f in state.faults if f.is_out and f.serial > self.checkpoints[0].state.last_serial]
        if len(new) > 1 or any(f.signal in plant.wiring.drivers or f.kind is Kind.UNEXPLAINED for f in new):
            self._begin_trouble()

    def restored(
        self, calibration: Calibration, state: TrackerState, before_window: FilterState, window: Samples, ledger: Ledger
    ) -> TrackerState | None:
        """The state to go on from, if it is not `state`. That has followed the window from `before_window`."""
        now = int(window.time[-1])
        self.weigh_faults(calibration.plant, state)
        if self.troubled and now - self.checkpoints[0].time > _RULES.longest * HOUR:
            self.forget()
            return None
        if not self.troubled:
            if now - self.checkpoints[-1].time >= _RULES.spacing * HOUR:
                self.checkpoints = (*self.checkpoints[-1:], _SoundState(state, now, self.worked))
            return None

        sound = self.checkpoints[0]
        new = [fault for fault in state.faults if fault.serial > sound.state.last_serial]
        trial = window[-_RULES.trial :]
        if (
            len(trial) < _RULES.trial
            or trial.time[0] <= self.last_blind
            or any(fault.kind in LEFT_OUT for fault in new)
        ):
            return None
        earlier = sound.state
        for serial in {fault.serial for fault in earlier.faults} - {fault.serial for fault in state.faults}:
            earlier = earlier.closing(calibration.plant, serial)
        present = _fit(calibration, replace(state, filter=before_window), window)
        former = _fit(calibration, earlier, self._after_gap(sound, trial))
        lead = former.log_likelihood - present.log_likelihood
        has_faults = any(fault.reported for fault in new)  # which are not dropped without clear evidence
        differs = bool(np.abs(former.severity - present.severity).max() > _RULES.apart)
        if not (lead > _RULES.clearly or (lead > -_RULES.clearly and differs and not has_faults)):
            if not has_faults:
                self.forget()
            return None

        self.forget()
        restored = replace(earlier, last_serial=state.last_serial).with_filter(calibration.plant, former.filter)
        close_missing(state, restored, int(trial.time[0]), ledger)
        seen = Assessment(Kind.DATA_LEFT_OUT, None, None, describe(Kind.DATA_LEFT_OUT, None, None))
        ledger.report(Kind.DATA_LEFT_OUT, seen, sound.time, now)
        ledger.close(Kind.DATA_LEFT_OUT, int(trial.time[0]))
        return restored

    def _begin_trouble(self) -> None:
        self.checkpoints, self.troubled = self.checkpoints[:1], True

    def _after_gap(self, checkpoint: _SoundState, samples: Samples) -> Samples:
        """The latest samples, as if nothing had been logged since the checkpoint."""
        elapsed, worked = samples.elapsed.copy(), samples.worked.copy()
        elapsed[0] = (samples.time[0] - checkpoint.time) / HOUR
        worked[0] = self.worked - checkpoint.worked - worked[1:].sum()
        return replace(samples, elapsed=elapsed, worked=worked)


def _inputs(plant: MeasurementModel) -> list[int]:
    """The logged signals that place the operating point. The model is linearised around a guess of a missing one."""
    wiring = plant.wiring
    names = (wiring.inlet_temperature, VANES, wiring.drivers[-1])
    return [wiring.signals.index(name) for name in names if name in wiring.logged]


def _fit(calibration: Calibration, state: TrackerState, samples: Samples) -> _Trial:
    """Follow the samples, and judge by the last of them. A state that the engine model cannot solve fits nothing."""
    plant, linearised = calibration.plant, state.linearisation.apply(calibration, samples)
    kf, trace = advance(plant, state.filter, linearised)
    estimates = read(plant, kf, linearised, trace).part(last := slice(-_RULES.trial, None)).estimates(plant)
    likelihood = float(trace.log_likelihood[last].sum())
    solved = np.isfinite(likelihood) and np.isfinite(estimates.expected[:, -1]).mean() > _RULES.least_solved
    severity = estimates.severity[-_RULES.trial // 2 :].mean(axis=0)
    return _Trial(drift.restarted(kf), likelihood if solved else -np.inf, severity)
