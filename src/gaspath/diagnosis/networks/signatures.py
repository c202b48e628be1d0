"""Weighted least squares of each sample's change on the fault signatures of a leak, a wash and each sensor's bias.

The networks say which causes are probable. The fit chooses among those, gives the size, and tests the goodness of fit.
"""

from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.networks.scheme import Scheme
from gaspath.diagnosis.networks.snapshots import Snapshots
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.engine.model import Engine

# A cause fits if it leaves no more chi-square than noise could, plus a share of the whole for its signature's error.
_NOISE_MISFIT, _SIGNATURE_MISFIT = 30.0, 0.1
_LEAST_INFORMATION = 1e-6  # keeps the fit defined where the engine was not solved, and so has no signatures
_USUAL_FOULING = 0.005  # so much fouling in the usual direction is added to that seen, lest noise set the direction


class SignatureFit(NamedTuple):
    """The normal equations. The causes are a leak, a wash, and then the sensors."""

    score: FloatArray  # (samples, causes): signatures @ weights @ change
    information: FloatArray  # (samples, causes, causes): signatures @ weights @ signatures.T
    chi_square: FloatArray  # of the whole change
    units: FloatArray  # (samples, causes): turns a relative bias into the sensor's SI unit; 1 for a leak or a wash
    largest_change: FloatArray  # of any reading, as a fraction

    @classmethod
    def of(
        cls,
        engine: Engine,
        scheme: Scheme,
        snapshots: Snapshots,
        reference: FloatArray,
        healthy: FloatArray,
        noise: FloatArray,
    ) -> Self:
        """The change is from an engine with the factors `reference`. `noise` is the covariance of the readings."""
        columns, sensors = scheme.full.columns, np.eye(len(scheme.sensors))
        outputs, slopes, _ = engine.linearise(snapshots.inputs, reference + snapshots.model_error, varied=())
        expected, slopes = outputs[:, columns], slopes[:, columns]
        change = snapshots.readings / expected - 1
        missing = np.isnan(change)
        change[missing] = slopes[np.isnan(slopes)] = 0.0
        weights = np.linalg.inv(noise + missing[:, :, None] * sensors)  # a missing sensor weighs next to nothing
        signatures = np.empty((len(change), 2 + len(sensors), len(sensors)))
        signatures[:, 0] = slopes[:, :, engine.factors.index("bleed_leak")]
        signatures[:, 1] = -np.vecdot(slopes[:, :, :2], fouling_direction(scheme, reference - healthy)[:, None])
        signatures[:, 2:] = sensors
        weighted = np.vecdot(weights, change[:, None])
        return cls(
            score=np.vecdot(signatures, weighted[:, None]),
            information=signatures @ weights @ signatures.mT + _LEAST_INFORMATION * np.eye(signatures.shape[1]),
            chi_square=np.vecdot(change, weighted),
            units=np.hstack([np.ones((len(change), 2)), expected]),
            largest_change=np.abs(change).max(axis=1),
        )

    @property
    def tolerance(self) -> FloatArray:
        """The most chi-square that a cause may leave and still fit."""
        return _NOISE_MISFIT + _SIGNATURE_MISFIT * self.chi_square

    def best_cause(self, detected: BoolArray) -> tuple[IntArray, FloatArray, FloatArray]:
        """Of the causes that a network detects, the one that fits best; its size; and the chi-square that it leaves."""
        sizes = self.score / self.information.diagonal(axis1=1, axis2=2)
        misfit = np.where(detected, self.chi_square[:, None] - self.score * sizes, np.inf)
        rows, best = np.arange(len(sizes)), misfit.argmin(axis=1)
        return best, (sizes * self.units)[rows, best], misfit[rows, best]

    def leak_and_wash(self) -> tuple[FloatArray, FloatArray]:
        """Their sizes when fitted together, and the chi-square that they leave."""
        sizes = np.asarray(np.linalg.solve(self.information[:, :2, :2], self.score[:, :2, None]))[:, :, 0]
        return sizes, self.chi_square - (self.score[:, :2] * sizes).sum(axis=1)


def fouling_direction(scheme: Scheme, wear: FloatArray) -> FloatArray:
    """For each row of changes in the factors, the unit vector of the compressor's two that a wash would undo.

    A wash undoes the fouling that this engine has, in its own ratio of flow to efficiency.
    """
    fouling = scheme.wear[0]
    losses = np.column_stack(fouling.losses(wear[:, :2])) + _USUAL_FOULING * fouling.direction
    return np.asarray(losses / np.hypot(losses[:, :1], losses[:, 1:]))
