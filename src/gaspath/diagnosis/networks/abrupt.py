"""Steps 4 to 6: classes each sample by what has changed since the engine was last free of abrupt faults."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.networks.fault_codes import LEAK, NO_FAULT, UNEXPLAINED, WASH
from gaspath.diagnosis.networks.network import Network
from gaspath.diagnosis.networks.scheme import Scheme
from gaspath.diagnosis.networks.signatures import SignatureFit
from gaspath.diagnosis.networks.snapshots import Snapshots
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.engine.model import Engine

_DETECTION = 0.5  # the probability from which a network detects its fault
_LEAK_GOES_ON = 0.05  # the same for a leak that the last sample showed; the static prior is that of a new one
_SECOND_CAUSE = 12.0  # the chi-square that a wash must remove beside a leak: about 3.5 standard deviations
# A residual beyond both this fraction and so many standard deviations is never taken for wear, even if no network
# detects a fault.
_GROSS_RESIDUAL, _GROSS_SIGMAS = 0.025, 5.0
_LARGEST_STEP = 0.06  # of a factor: a match that is further off does not carry over from one operating point to another


class KnownBefore(NamedTuple):
    """What is known before each sample."""

    reference: FloatArray  # the last fault-free factors
    healthy: FloatArray  # those without wear: one row for all samples
    leaking: BoolArray  # whether the sample before was taken to leak


class Classification(NamedTuple):
    """One entry for each sample, from that sample alone."""

    fault: IntArray  # see fault_codes
    size: FloatArray  # of the fault, as a fraction; for a bias, in the sensor's SI unit
    probability: FloatArray
    wash_in_leak: FloatArray  # the size of a wash that shows beside a leak, or 0
    beliefs: FloatArray  # the probabilities of the three networks' states, side by side


@dataclass(frozen=True)
class AbruptNetworks:
    """The three static networks."""

    leak: Network
    wash: Network
    sensor: Network
    noise: FloatArray  # covariance of the sensors' relative errors

    @property
    def networks(self) -> tuple[Network, Network, Network]:
        return self.leak, self.wash, self.sensor

    def classify(self, engine: Engine, scheme: Scheme, snapshots: Snapshots, before: KnownBefore) -> Classification:
        residuals = _residuals(engine, scheme, snapshots, before.reference)
        leak, wash, sensor = (network.infer(residuals) for network in self.networks)
        chances = np.concatenate([1 - leak[:, :1], 1 - wash[:, :1], sensor[:, 1:]], axis=1)  # as SignatureFit's causes
        detected = chances > _DETECTION
        detected[:, 0] |= before.leaking & (chances[:, 0] > _LEAK_GOES_ON)
        gross = np.abs(residuals) > np.maximum(_GROSS_RESIDUAL, _GROSS_SIGMAS * np.sqrt(self.noise.diagonal()))
        fault, probability = np.full(len(residuals), NO_FAULT), np.ones(len(residuals))
        size, wash_in_leak = np.zeros((2, len(residuals)))
        if len(rows := np.flatnonzero(detected.any(axis=1) | gross.any(axis=1))):
            reference = before.reference[rows]
            fit = SignatureFit.of(engine, scheme, snapshots.take(rows), reference, before.healthy, self.noise)
            best, best_size, misfit = fit.best_cause(detected[rows])
            fits = misfit < fit.tolerance
            fault[rows] = np.where(fits, np.array([LEAK, WASH, *range(len(scheme.sensors))])[best], UNEXPLAINED)
            probability[rows] = np.where(fits, chances[rows, best], 1.0)
            size[rows] = np.where(fits, best_size, fit.largest_change)
            if before.leaking.any():
                sizes, joint_misfit = fit.leak_and_wash()
                is_better = joint_misfit < np.minimum(misfit - _SECOND_CAUSE, fit.tolerance)
                both = before.leaking[rows] & (sizes > 0).all(axis=1) & is_better
                fault[rows[both]], probability[rows[both]] = LEAK, 1.0
                size[rows[both]], wash_in_leak[rows[both]] = sizes[both].T
            # A change that one network has explained is no evidence for the others.
            explained = (fault != NO_FAULT) & (fault != UNEXPLAINED)
            leak[explained & (fault != LEAK)] = self.leak.chain.prior
            wash[explained & (fault != WASH)] = self.wash.chain.prior
            sensor[explained & (fault < 0)] = self.sensor.chain.prior
        return Classification(fault, size, probability, wash_in_leak, np.concatenate([leak, wash, sensor], axis=1))


def _residuals(engine: Engine, scheme: Scheme, snapshots: Snapshots, reference: FloatArray) -> FloatArray:
    """Step 4: those of the factors' change since the reference."""
    step = snapshots.matched - reference
    residuals = scheme.residuals(engine, step)
    if (unfit := np.isnan(residuals[:, 0]) | (np.abs(step) > _LARGEST_STEP).any(axis=1)).any():
        # No real engine fits a missing or wild reading, so the readings themselves are compared.
        expected = scheme.predict(engine, snapshots.inputs[unfit], (reference + snapshots.model_error)[unfit])
        residuals[unfit] = snapshots.readings[unfit] / expected - 1
    return residuals
