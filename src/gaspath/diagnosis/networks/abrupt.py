"""Steps 4 to 6: what has changed since the engine was last free of abrupt faults."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.networks.network import Network
from gaspath.diagnosis.networks.scheme import Scheme
from gaspath.diagnosis.networks.snapshots import Snapshots
from gaspath.diagnosis.networks.verdicts import LEAK, SOUND, UNEXPLAINED, WASH
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.engine.model import Engine

_CLAIM = 0.5  # the probability from which a network claims a sample
_LEAK_GOES_ON = 0.05  # the same for a leak that the last sample showed; the static prior is that of a new one
# A cause fits if it leaves no more chi-square than noise could, plus a share for the error of its signature.
_NOISE_MISFIT, _SIGNATURE_MISFIT = 30.0, 0.1
_SECOND_CAUSE = 12.0  # the chi-square that a wash must remove beside a leak: about 3.5 standard deviations
_LEAST_INFORMATION = 1e-6  # keeps the fit defined where the engine was not solved, and so has no signatures
# A residual beyond both of these is never taken for wear, even if no network claims it.
_GROSS_RESIDUAL, _GROSS_SIGMAS = 0.025, 5.0
_WILD_FACTOR = 0.06  # a match so far off does not carry over from one operating point to another


class Expectation(NamedTuple):
    """What is known before each sample."""

    reference: FloatArray  # the last fault-free factors
    fouling: FloatArray  # the direction of the compressor's two factors that a wash would undo
    leaking: bool  # whether a leak is in force


class Judgement(NamedTuple):
    """One entry for each sample."""

    verdict: IntArray
    size: FloatArray  # of the cause, as a fraction; for a bias, in the sensor's SI unit
    probability: FloatArray
    hidden_wash: FloatArray  # the size of a wash that shows beside a leak, or 0
    beliefs: FloatArray  # of the three networks, side by side


@dataclass(frozen=True)
class AbruptNetworks:
    leak: Network
    wash: Network
    sensor: Network
    noise: FloatArray  # covariance of the sensors' relative errors

    @property
    def networks(self) -> tuple[Network, Network, Network]:
        return self.leak, self.wash, self.sensor

    def judge(self, engine: Engine, scheme: Scheme, now: Snapshots, before: Expectation) -> Judgement:
        residuals = _residuals(engine, scheme, now, before.reference)
        leak, wash, sensor = (network.infer(residuals) for network in self.networks)
        chances = np.column_stack([1 - leak[:, 0], 1 - wash[:, 0], sensor[:, 1:]])  # by cause, as in _Fit
        verdict, probability = np.full(len(residuals), SOUND), np.ones(len(residuals))
        size, hidden_wash = np.zeros((2, len(residuals)))
        gross = np.abs(residuals) > np.maximum(_GROSS_RESIDUAL, _GROSS_SIGMAS * np.sqrt(self.noise.diagonal()))
        claimed = chances > _CLAIM
        claimed[:, 0] |= before.leaking & (chances[:, 0] > _LEAK_GOES_ON)
        if len(rows := np.flatnonzero(claimed.any(axis=1) | gross.any(axis=1))):
            fit = _Fit.of(engine, scheme, now.take(rows), before.reference[rows], before.fouling[rows], self.noise)
            best, size[rows], misfit = fit.best_cause(claimed[rows])
            fits = misfit < fit.tolerance
            verdict[rows] = np.where(fits, np.array([LEAK, WASH, *range(len(scheme.sensors))])[best], UNEXPLAINED)
            probability[rows] = np.where(fits, chances[rows, best], 1.0)
            size[rows[~fits]] = fit.largest_change[~fits]
            if before.leaking:
                sizes, joint_misfit = fit.leak_and_wash()
                both = (sizes > 0).all(axis=1) & (joint_misfit < np.minimum(misfit - _SECOND_CAUSE, fit.tolerance))
                verdict[rows[both]], probability[rows[both]] = LEAK, 1.0
                size[rows[both]], hidden_wash[rows[both]] = sizes[both].T
        # A change that one network has explained is no evidence for the others.
        for network, beliefs, own in zip(
            self.networks, (leak, wash, sensor), (verdict == LEAK, verdict == WASH, verdict >= 0), strict=True
        ):
            beliefs[~own & (verdict != SOUND) & (verdict != UNEXPLAINED)] = network.chain.prior
        return Judgement(verdict, size, probability, hidden_wash, np.hstack([leak, wash, sensor]))


class _Fit(NamedTuple):
    """Weighted least squares of each sample's change on the signatures of a leak, a wash and each sensor's bias."""

    score: FloatArray  # (samples, causes): signatures @ weights @ change
    information: FloatArray  # (samples, causes, causes)
    chi_square: FloatArray  # of the whole change
    units: FloatArray  # (samples, causes): turns a fitted size into a Judgement's
    largest_change: FloatArray  # of any reading

    @classmethod
    def of(
        cls,
        engine: Engine,
        scheme: Scheme,
        now: Snapshots,
        reference: FloatArray,
        fouling: FloatArray,
        noise: FloatArray,
    ) -> Self:
        columns, sensors = scheme.columns(engine), np.eye(len(scheme.sensors))
        outputs, slopes, _ = engine.linearise(now.inputs, reference + now.model_error)
        expected, slopes = outputs[:, columns], np.nan_to_num(slopes[:, columns])
        change = now.measured[:, columns] / expected - 1
        weights = np.linalg.inv(noise + np.isnan(change)[:, :, None] * sensors)  # a missing sensor weighs nothing
        change = np.nan_to_num(change)
        leak = slopes[:, :, engine.factors.index("bleed_leak")]
        wash = -np.einsum("nif,nf->ni", slopes[:, :, :2], fouling)
        signatures = np.concatenate([leak[:, None], wash[:, None], np.tile(sensors, (len(change), 1, 1))], axis=1)
        return cls(
            score=np.einsum("nci,nij,nj->nc", signatures, weights, change),
            information=signatures @ weights @ signatures.mT + _LEAST_INFORMATION * np.eye(signatures.shape[1]),
            chi_square=np.einsum("ni,nij,nj->n", change, weights, change),
            units=np.hstack([np.ones((len(change), 2)), expected]),
            largest_change=np.abs(change).max(axis=1),
        )

    @property
    def tolerance(self) -> FloatArray:
        """The most chi-square that a cause may leave and still fit."""
        return _NOISE_MISFIT + _SIGNATURE_MISFIT * self.chi_square

    def best_cause(self, claimed: BoolArray) -> tuple[IntArray, FloatArray, FloatArray]:
        """Of the causes that a network claims, the one that fits best; its size; and the chi-square that it leaves."""
        sizes = self.score / self.information.diagonal(axis1=1, axis2=2)
        misfit = np.where(claimed, self.chi_square[:, None] - self.score * sizes, np.inf)
        rows, best = np.arange(len(sizes)), misfit.argmin(axis=1)
        return best, (sizes * self.units)[rows, best], misfit[rows, best]

    def leak_and_wash(self) -> tuple[FloatArray, FloatArray]:
        """Their sizes when fitted together, and the chi-square that they leave."""
        sizes = np.asarray(np.linalg.solve(self.information[:, :2, :2], self.score[:, :2, None]))[:, :, 0]
        return sizes, self.chi_square - (self.score[:, :2] * sizes).sum(axis=1)


def _residuals(engine: Engine, scheme: Scheme, now: Snapshots, reference: FloatArray) -> FloatArray:
    step = now.matched - reference
    residuals = scheme.residuals(engine, step)
    if len(rows := np.flatnonzero(np.isnan(residuals[:, 0]) | (np.abs(step) > _WILD_FACTOR).any(axis=1))):
        # No real engine fits a missing or wild reading, so the readings themselves are compared.
        expected = engine.predict(now.inputs[rows], reference[rows] + now.model_error[rows])
        residuals[rows] = (now.measured[rows] / expected - 1)[:, scheme.columns(engine)]
    return residuals
