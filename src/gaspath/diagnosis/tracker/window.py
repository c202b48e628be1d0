"""A few samples as isolation sees them.

The filter is run once from before the window, with one further column for each measurement in it. That gives the
whitened trace of any change, so each explanation costs only a small regression.
"""

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.tracker.filter_state import FilterState
from gaspath.diagnosis.tracker.inflation import inflated
from gaspath.diagnosis.tracker.linearisation import Linearised
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.inference import kalman


class InnovationWindow:
    """The whitened innovations of some samples, and what each cause would add to them."""

    def __init__(
        self, calibration: Calibration, kf: FilterState, linearised: Linearised, overdispersion: float
    ) -> None:
        self.calibration, self.plant, (linear, steps) = calibration, calibration.plant, linearised
        count, measurements = linear.residual.shape
        size = count * measurements
        measured = np.concatenate([steps.measured, np.eye(size).reshape(count, measurements, size)], axis=2)
        belief = kalman.Belief(np.zeros((len(kf.mean), 1 + size)), inflated(kf, steps))
        belief.mean[:, 0] = kf.mean
        whitened = kalman.run(kf.model, belief, steps._replace(measured=measured))[1].innovation
        whitened = whitened.reshape(size, 1 + size) / np.sqrt(overdispersion)
        self.data = whitened[:, 0]
        missing = np.hstack([linear.unknown, np.isnan(linear.residual)]) & self.plant.is_watched
        jacobian = steps.jacobian.copy()
        jacobian[:, :, self.plant.signals] *= ~missing[:, None]  # a sensor's error does nothing while it is not read
        # (onset, whitened measurement, cause): a cause that lasts for one sample, and one that lasts to the end.
        self.pulses = whitened[:, 1:].reshape(size, count, measurements).transpose(1, 0, 2) @ jacobian
        lasting = np.cumsum(self.pulses[::-1], axis=0)[::-1]
        self.information, self.score = lasting.transpose(0, 2, 1) @ lasting, self.data @ lasting
        self.surprise = (self.data.reshape(count, measurements) ** 2).sum(axis=1) / measurements
        # A sensor that fails often reads wrong and then not at all, so any reading makes it a suspect.
        self.read = [name for name in self.plant.watched if not missing[:, self.plant.wiring.signals.index(name)].all()]
        # By sample, what came just before it.
        idle = steps.elapsed - steps.worked
        self.after_gap, self.after_stop = steps.elapsed > SETTINGS.rivals.long_gap, idle > SETTINGS.rivals.long_gap
        self.after_outage = idle > SETTINGS.rivals.outage
        self.log_hours = np.log(np.maximum(steps.elapsed, 1.0))  # more can happen in a gap
