"""Runs the filter over linearised samples."""

import numpy as np

from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.tracker.filter_state import FilterState, RampBank
from gaspath.diagnosis.tracker.linearisation import Linearised
from gaspath.domain.arrays import FloatArray
from gaspath.domain.kernel import kernel
from gaspath.inference import kalman


def advance(plant: MeasurementModel, kf: FilterState, linearised: Linearised) -> tuple[FilterState, kalman.Trace]:
    """Filter the data, and in further columns the trace that each ramp would leave in them."""
    steps, bank, age = linearised.steps, kf.ramps, kf.ramps.age.copy()
    measured = np.empty((*steps.measured.shape[:2], 1 + bank.score.size))
    measured[:, :, :1] = steps.measured
    # Many small products: a single large one would wake BLAS's threads, which then spin in a caller's process.
    _trace_ramps(steps.jacobian @ plant.ramp_directions.T, np.ascontiguousarray(steps.worked), age, measured)
    belief, trace = kalman.run(kf.model, kf.belief, steps._replace(measured=measured))
    seen = trace.innovation.reshape(-1, measured.shape[2])
    ramps = seen[:, 1:].reshape(len(seen), *bank.score.shape).transpose(1, 2, 0)
    bank = RampBank(age, bank.score + ramps @ seen[:, 0], bank.information + ramps @ ramps.transpose(0, 2, 1))
    return kf._replace(belief=belief, ramps=bank), trace


def without_ramps(kf: FilterState, linearised: Linearised) -> tuple[FilterState, kalman.Trace]:
    """Filter the data alone, for a state whose ramps have not begun."""
    belief, trace = kalman.run(kf.model, kf.belief._replace(mean=kf.belief.mean[:, :1]), linearised.steps)
    return kf._replace(belief=belief._replace(mean=np.hstack([belief.mean, kf.belief.mean[:, 1:]]))), trace


@kernel
def _trace_ramps(effects: FloatArray, worked: FloatArray, age: FloatArray, measured: FloatArray) -> None:
    """Fill in every column but the first with a ramp's effect times its generation's age, which grows in place."""
    count, measurements, ramps = effects.shape
    for now in range(count):
        for generation in range(len(age)):
            age[generation] += worked[now]
            for row in range(measurements):
                for ramp in range(ramps):
                    measured[now, row, 1 + generation * ramps + ramp] = effects[now, row, ramp] * age[generation]
