"""The filter's output equation: from its states to each sample's factors, expected readings and wear."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.estimates import Estimates
from gaspath.diagnosis.tracker.filter_state import NOISE, FilterState
from gaspath.diagnosis.tracker.linearisation import Linearised
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.health import Status
from gaspath.domain.kernel import kernel
from gaspath.inference.kalman import NONE, Trace

_TIE = 1e-3  # a severity below which the direction of its error is the usual one, not the estimate's
_FAULT, _NOISE, _OTHER = range(3)  # the parts of a cause, by the role of the states behind them


class Readout(NamedTuple):
    """What the filter says after each sample."""

    wear: FloatArray  # (samples, factors of wear): their gradual change
    wear_covariance: FloatArray
    faults: FloatArray  # (samples, Engine.factors): their abrupt change
    expected: FloatArray  # (samples, Wiring.signals), in SI units
    suspect: BoolArray  # the same shape: readings that are taken to be faulty
    missing: BoolArray  # and those that the filter was not given

    def part(self, which: slice) -> "Readout":
        return Readout._make([part[which] for part in self])

    @staticmethod
    def join(parts: Sequence["Readout"]) -> "Readout":
        return Readout._make(map(np.concatenate, zip(*parts, strict=True)))

    def estimates(self, plant: MeasurementModel) -> Estimates:
        factors = self.faults.copy()
        factors[:, : self.wear.shape[1]] += self.wear
        factors[:, -1] = np.maximum(factors[:, -1], 0.0)  # the leak
        status = np.where(np.isnan(self.expected[:, -1]), Status.NOT_SOLVED, Status.OK)
        sound = ~(self.missing | self.suspect)[:, plant.is_vital]
        status[sound.mean(axis=1) <= SETTINGS.reporting.least_sensors] = Status.BAD_INPUT
        severity, sd = _severities(plant, self.wear, self.wear_covariance)
        return Estimates(status, factors, severity, sd, self.expected, self.suspect, np.zeros(len(status), bool))


def read(plant: MeasurementModel, kf: FilterState, linearised: Linearised, trace: Trace) -> Readout:
    """With no reading marked as suspect or missing."""
    (linear, steps), count, worn = linearised, len(plant.wiring.drivers), 2 * len(plant.wear)
    parts = np.zeros((3, *steps.noise.shape))
    _add_to_causes(trace.mean, trace.weight, kf.model.cause, kf.role, parts)
    faults, causes = parts[_FAULT], parts.sum(axis=0)
    white = steps.noise * np.vecmat(trace.innovation[:, :, 0], trace.signature)

    # A driver's own reading is its best estimate unless it is missing or known to be off.
    driver_error = faults[:, plant.drivers] + white[:, plant.drivers] * linear.unknown
    driver_error = np.where(plant.is_assumed, causes[:, plant.drivers], driver_error)
    # A measured signal is expected as a sound and noiseless sensor would read it.
    causes += white
    causes[:, plant.measured] = parts[_OTHER, :, plant.measured]
    expected = linear.healthy.copy()
    expected[:, :count] -= driver_error * plant.scales[:count]
    expected[:, count:] += np.matvec(steps.jacobian, causes) * plant.scales[count:]
    wear, covariance = trace.mean[:, :worn].copy(), trace.covariance[:, :worn, :worn]
    return Readout(wear, covariance, faults[:, plant.factors], expected, *np.zeros((2, *expected.shape), bool))


@kernel
def _add_to_causes(mean: FloatArray, weight: FloatArray, cause: IntArray, role: IntArray, parts: FloatArray) -> None:
    for state in range(len(cause)):
        part = _FAULT if role[state] > 0 else _NOISE if role[state] == NOISE else _OTHER
        for now in range(len(mean) * (cause[state] != NONE)):
            parts[part, now, cause[state]] += mean[now, state] * weight[now, state]


def _severities(plant: MeasurementModel, means: FloatArray, covariances: FloatArray) -> tuple[FloatArray, FloatArray]:
    """(samples, kinds of wear): each severity, and its standard deviation."""
    severity, sd = np.empty((2, len(means), len(plant.wear)))
    for index, wear in enumerate(plant.wear):
        pair = slice(2 * index, 2 * index + 2)
        losses, covariance = wear.losses(means[:, pair]), covariances[:, pair, pair]
        severity[:, index] = np.hypot(*losses)
        towards = np.array(losses).T + _TIE * wear.direction
        variance = np.vecdot(towards, np.matvec(covariance, towards)) / np.vecdot(towards, towards)
        if index == 0:  # the covariance does not know that fouling is held near its usual direction
            across = SETTINGS.bounds.slack + SETTINGS.bounds.fouling_cone * severity[:, index]
            variance = np.minimum(variance, covariance @ wear.direction @ wear.direction + across**2)
        sd[:, index] = np.sqrt(variance + (SETTINGS.wear.sensitivity_error * severity[:, index]) ** 2)
    return severity, sd
