"""Runs the filter over linearised samples, and reads its estimates."""

import numpy as np

from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.estimates import Estimates
from gaspath.diagnosis.tracker.filter_state import NOISE, FilterState, RampBank
from gaspath.diagnosis.tracker.linearisation import Linearised
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.arrays import FloatArray
from gaspath.domain.health import Status
from gaspath.inference import kalman

_TIE = 1e-3  # a severity below which the direction of its error is the usual one, not the estimate's


def advance(plant: MeasurementModel, kf: FilterState, linearised: Linearised) -> tuple[FilterState, kalman.Trace]:
    """Filter the data, and in further columns the trace that each ramp would leave in them."""
    steps, bank, directions = linearised.steps, kf.ramps, plant.ramp_directions
    age = np.cumsum(np.vstack([bank.age, np.repeat(steps.worked[:, None], len(bank.age), axis=1)]), axis=0)
    # Many small products: a single large one would wake BLAS's threads, which then spin in a caller's process.
    traces = (steps.jacobian @ directions.T)[:, :, None] * age[1:, None, :, None]
    measured = np.concatenate([steps.measured, traces.reshape(*traces.shape[:2], bank.score.size)], axis=2)
    belief, trace = kalman.run(kf.model, kf.belief, steps._replace(measured=measured))
    seen = trace.innovation.reshape(-1, measured.shape[2])
    ramps = seen[:, 1:].reshape(len(seen), *bank.score.shape).transpose(1, 2, 0)
    bank = RampBank(age[-1], bank.score + ramps @ seen[:, 0], bank.information + ramps @ ramps.transpose(0, 2, 1))
    return kf._replace(belief=belief, ramps=bank), trace


def without_ramps(kf: FilterState, linearised: Linearised) -> tuple[FilterState, kalman.Trace]:
    """Filter the data alone, for a state whose ramps have not begun."""
    belief, trace = kalman.run(kf.model, kf.belief._replace(mean=kf.belief.mean[:, :1]), linearised.steps)
    return kf._replace(belief=belief._replace(mean=np.hstack([belief.mean, kf.belief.mean[:, 1:]]))), trace


def read(plant: MeasurementModel, kf: FilterState, linearised: Linearised, trace: kalman.Trace) -> Estimates:
    """The estimates after each step."""
    (linear, steps), count = linearised, len(plant.wiring.drivers)
    acts, parts = (kf.model.cause[:, None] == np.arange(len(plant.causes))) * 1.0, trace.mean * trace.weight
    causes, faults, noise = parts @ acts, *(parts[:, of] @ acts[of] for of in (kf.role > 0, kf.role == NOISE))
    white = steps.noise * np.vecmat(trace.innovation[:, :, 0], trace.signature)

    # A driver's own reading is its best estimate unless it is missing or known to be off.
    driver_error = faults[:, plant.drivers] + white[:, plant.drivers] * linear.unknown
    driver_error = np.where(plant.is_assumed, causes[:, plant.drivers], driver_error)
    sound = causes + white
    sound[:, plant.measured] -= (faults + noise + white)[:, plant.measured]
    expected = linear.healthy.copy()
    expected[:, :count] -= driver_error * plant.scales[:count]
    expected[:, count:] += np.matvec(steps.jacobian, sound) * plant.scales[count:]

    severity, sd = _severities(plant, trace)
    factors = faults[:, plant.factors].copy()
    factors[:, : 2 * len(plant.wear)] += trace.mean[:, : 2 * len(plant.wear)]
    factors[:, -1] = np.maximum(factors[:, -1], 0.0)  # the leak
    status = np.where(np.isnan(expected[:, -1]), Status.NOT_SOLVED, Status.OK)
    return Estimates(status, factors, severity, sd, expected, np.zeros(expected.shape, bool), np.zeros(len(sd), bool))


def _severities(plant: MeasurementModel, trace: kalman.Trace) -> tuple[FloatArray, FloatArray]:
    """(samples, kinds of wear): each severity, and its standard deviation."""
    severity, sd = np.empty((2, len(trace.mean), len(plant.wear)))
    for index, wear in enumerate(plant.wear):
        pair = slice(2 * index, 2 * index + 2)
        changes, covariance = trace.mean[:, pair], trace.covariance[:, pair, pair]
        losses = wear.losses(changes)
        severity[:, index] = np.hypot(*losses)
        towards = np.array(losses).T + _TIE * wear.direction
        variance = np.vecdot(towards, np.matvec(covariance, towards)) / np.vecdot(towards, towards)
        if index == 0:  # the covariance does not know that fouling is held near its usual direction
            across = SETTINGS.bounds.slack + SETTINGS.bounds.fouling_cone * severity[:, index]
            variance = np.minimum(variance, covariance @ wear.direction @ wear.direction + across**2)
        sd[:, index] = np.sqrt(variance + (SETTINGS.wear.sensitivity_error * severity[:, index]) ** 2)
    return severity, sd
