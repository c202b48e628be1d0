"""The tracker as a method of the fold: learn the baseline, then follow the samples before and after it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.estimates import Estimates
from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.preparation.phase import Phase
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.tracker import prior
from gaspath.diagnosis.tracker.filter_state import MODE, MODEL_ERROR, WEAR
from gaspath.diagnosis.tracker.filtering import without_ramps
from gaspath.diagnosis.tracker.learning import Learnt, learn
from gaspath.diagnosis.tracker.linearisation import Linearisation
from gaspath.diagnosis.tracker.loop import Loop
from gaspath.diagnosis.tracker.output import read
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.unit import Maintenance, Unit
from gaspath.inference.kalman import Belief


@dataclass
class Tracker:
    learnt: Learnt
    no_samples: Samples  # an empty window, of this unit's shape
    loop: Loop | None = None  # None within the baseline
    has_reference: bool = True  # False before the baseline until there is a sample, against which work could show

    @classmethod
    def calibrate(cls, unit: Unit, calibration: Calibration, baseline: Samples) -> Self:
        return cls(learn(calibration, baseline), baseline[:0])

    def enter(self, calibration: Calibration, phase: Phase, time: int, ledger: Ledger) -> None:
        """Tracking starts afresh at the first row and at the baseline's end."""
        plant, learnt = calibration.plant, self.learnt
        if self.loop is not None:
            self.loop.abandon(time, ledger)
        if phase is Phase.BEFORE:
            kf, spreads = learnt.state.filter, SETTINGS.wear.before_baseline * prior.wear_spreads(calibration, "rate")
            kf = kf.jumping(0.0, spreads @ kf.levels(WEAR, len(plant.causes)).T)
            learnt = learnt._replace(state=learnt.state.with_filter(plant, kf))
        self.loop, self.has_reference = None, phase is not Phase.BEFORE
        if phase is not Phase.BASELINE:
            self.loop = Loop.start(plant, learnt, self.no_samples, after_baseline=phase is Phase.AFTER)

    def maintain(self, calibration: Calibration, work: Maintenance, ledger: Ledger) -> None:
        """Work within the baseline is part of the reference."""
        if self.loop is not None and self.has_reference:
            self.loop.maintain(calibration, work, ledger)

    def step(self, calibration: Calibration, samples: Samples, ledger: Ledger) -> Estimates:
        if self.loop is None:
            return self._reference(calibration, samples)
        self.has_reference = True
        return self.loop.follow(calibration, samples, ledger)

    def _reference(self, calibration: Calibration, samples: Samples) -> Estimates:
        """Within the baseline there is no wear, by definition, and the learnt model needs no update."""
        plant, kf = calibration.plant, self.learnt.state.filter
        mean = np.where(np.isin(kf.role, (MODEL_ERROR, MODE))[:, None], kf.belief.mean, 0.0)
        fixed = kf.with_model(diffusion=0 * kf.model.diffusion, joint_diffusion=0 * kf.model.joint_diffusion)
        fixed = fixed._replace(belief=Belief(mean, 0 * kf.belief.covariance))
        linearised = Linearisation.healthy(plant).apply(calibration, samples)
        trace = without_ramps(fixed, linearised)[1]
        trace.covariance[:] = kf.belief.covariance[: trace.covariance.shape[1], : trace.covariance.shape[1]]
        return read(plant, fixed, linearised, trace).estimates(plant)
