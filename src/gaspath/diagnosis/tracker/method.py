"""The tracker's fold: filter, watch the innovations, and go back to the onset when something has happened."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.estimates import Estimates
from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.preparation.phase import Phase
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.tracker import adaptation, drift, prior
from gaspath.diagnosis.tracker.filter_state import MODE, MODEL_ERROR, WEAR, FilterState
from gaspath.diagnosis.tracker.glr import projections, step_directions
from gaspath.diagnosis.tracker.linearisation import Lens, View, advance, read
from gaspath.diagnosis.tracker.loop import Loop
from gaspath.diagnosis.tracker.state import TrackerState
from gaspath.domain.arrays import FloatArray
from gaspath.domain.unit import Maintenance, Unit
from gaspath.inference import kalman
from gaspath.inference.kalman import Belief

_UNKNOWN_WEAR = 1500.0  # hours of wear that rows from before the baseline may show, either way


@dataclass
class Tracker:
    calibrated: TrackerState  # at the baseline's end
    scatter: FloatArray  # of each signal about what the others imply, in the baseline
    temper: float
    no_samples: Samples  # an empty window, of this unit's shape
    loop: Loop | None = None  # None within the baseline
    has_reference: bool = True  # False before the baseline until there is a sample, against which work could show

    @classmethod
    def calibrate(cls, unit: Unit, calibration: Calibration, baseline: Samples) -> Self:
        plant, signals = calibration.plant, len(calibration.wiring.signals)
        lens = Lens(np.zeros(len(plant.causes)), np.ones(signals), np.zeros(signals, bool))
        track = prior.first_track(calibration, float(baseline.worked.sum()), len(drift.probed(plant)))
        view, wanders = lens.view(calibration, baseline), {}
        for name in plant.restless:
            # The least that the baseline allows.
            fits = np.array(
                [_likelihood(prior.with_own_wander(plant, track, name, w), view) for w in prior.OWN_WANDERS]
            )
            possible = np.flatnonzero(fits > fits.max() - prior.RULED_OUT)
            wanders[name] = prior.OWN_WANDERS[possible[0]]
            track = prior.with_own_wander(plant, track, name, wanders[name])
        track, trace = advance(track, view, drift.probed(plant))
        track = prior.released(
            calibration,
            drift.restarted(track),
            wanders.get("fuel_flow", 1.0 * ("fuel_flow" not in plant.watched)) < prior.STEADY_GAS,
        )
        settled = projections(trace, step_directions(plant))[len(baseline) // 4 :]
        scatter = 1 / np.sqrt(np.percentile(settled[:, :signals, 1], 75, axis=0) + 1e-6)
        return cls(
            TrackerState(
                track, lens, own_wanders=wanders, least_wanders=wanders, cleaned=(int(baseline.time[-1]), 0.0)
            ).with_track(plant, track),
            scatter,
            adaptation.overdispersion(settled),
            baseline[:0],
        )

    def enter(self, calibration: Calibration, phase: Phase, time: int, ledger: Ledger) -> None:
        """Tracking starts afresh at the first row and at the baseline's end."""
        plant, case = calibration.plant, self.calibrated
        if self.loop is not None:
            self.loop.abandon(time, ledger)
        if phase is Phase.BEFORE:
            spreads = (
                _UNKNOWN_WEAR * prior.wear_spreads(calibration, "rate") @ case.track.levels(WEAR, len(plant.causes)).T
            )
            case = case.with_track(plant, case.track.jumping(0.0, spreads))
        self.loop, self.has_reference = None, phase is not Phase.BEFORE
        if phase is not Phase.BASELINE:
            self.loop = Loop.start(calibration, case, self.no_samples, self.scatter, self.temper, phase is Phase.AFTER)

    def maintain(self, calibration: Calibration, work: Maintenance, ledger: Ledger) -> None:
        """Work within the baseline is part of the reference."""
        if self.loop is not None and self.has_reference:
            self.loop.maintain(calibration, work, ledger)

    def step(self, calibration: Calibration, samples: Samples, ledger: Ledger) -> Estimates:
        if self.loop is None:
            return self._reference(calibration, samples)
        self.has_reference = True
        return Estimates.join(self.loop.follow(calibration, samples, ledger))

    def _reference(self, calibration: Calibration, samples: Samples) -> Estimates:
        """Within the baseline there is no wear, by definition, and the calibrated model needs no update."""
        plant, track = calibration.plant, self.calibrated.track
        model = track.model
        still = model._replace(diffusion=0 * model.diffusion, joint_diffusion=0 * model.joint_diffusion)
        mean = np.where(np.isin(track.role, (MODEL_ERROR, MODE))[:, None], track.belief.mean, 0.0)
        fixed = track._replace(model=still, belief=Belief(mean, 0 * track.belief.covariance))
        view = replace(self.calibrated.lens, anchor=np.zeros(len(plant.causes))).view(calibration, samples)
        trace = advance(fixed, view, drift.probed(plant))[1]
        trace.covariance[:] = track.belief.covariance[: trace.covariance.shape[1], : trace.covariance.shape[1]]
        return read(plant, fixed, view, trace)


def _likelihood(track: FilterState, view: View) -> float:
    belief = track.belief._replace(mean=track.belief.mean[:, :1])
    return float(kalman.run(track.model, belief, view.steps)[1].log_likelihood.sum())
