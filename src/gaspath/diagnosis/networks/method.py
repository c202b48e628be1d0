"""The method "networks": gas path analysis under a hierarchy of Bayesian networks (Zaccaria et al. 2021)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import FEWEST_SAMPLES, Calibration
from gaspath.diagnosis.estimates import Estimates, wear_of
from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.networks.abrupt import SOUND, AbruptNetworks, Snapshots
from gaspath.diagnosis.networks.episodes import Episodes, Run
from gaspath.diagnosis.networks.learning import TrainingFleet, learn_abrupt, learn_wear
from gaspath.diagnosis.networks.network import Network
from gaspath.diagnosis.networks.reference import ReferenceFactors
from gaspath.diagnosis.networks.scheme import Scheme
from gaspath.diagnosis.networks.sequence import TOO_FEW, Sequence, SequenceTrace
from gaspath.diagnosis.networks.uncertainty import SeverityUncertainty
from gaspath.diagnosis.preparation.phase import Phase
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.domain.health import Status
from gaspath.domain.unit import Maintenance, Unit
from gaspath.engine.inputs import INPUTS
from gaspath.engine.model import Engine
from gaspath.inference.bayes_net import BayesNet

_LEAST_NOISE = 5e-4  # of any sensor; with less, rounding and the model's curvature would look like faults
_TEMPERATURE = INPUTS.index("inlet_temperature")
_SETTLING = 72  # samples after an overhaul whose mean is the new reference


@dataclass
class Networks:
    sequence: Sequence
    wear: tuple[Network, ...]  # by Scheme.wear
    beliefs: FloatArray  # of those networks, after the last sample
    doubt: SeverityUncertainty
    zero: ReferenceFactors  # the factors of the reference engine
    overhauled: bool = False  # since the last sample

    @classmethod
    def calibrate(cls, unit: Unit, calibration: Calibration, baseline: Samples) -> Self:
        engine, wiring = calibration.engine, calibration.wiring
        scheme = Scheme.choose(unit.name, engine, wiring)
        now = _snapshots(calibration, scheme, baseline)
        now = now.take(np.flatnonzero(~np.isnan(now.matched[:, 0])))
        if len(now.matched) < FEWEST_SAMPLES // 2:
            raise InputError(
                f"{unit.name}: baseline: only {len(now.matched)} hours have usable readings of all of "
                f'{", ".join(scheme.sensors)}. Move or lengthen [baseline], or use the method "tracker".'
            )
        count, columns = len(scheme.sensors), scheme.columns(engine)
        floor, inverse = _LEAST_NOISE**2 * np.eye(count), np.linalg.inv(scheme.slopes[:count])
        noise = np.cov(now.matched[:, :count].T) + inverse @ floor @ inverse.T
        errors = now.measured[:, columns] / engine.predict(now.inputs)[:, columns] - 1

        fleet = TrainingFleet(engine, scheme, now.inputs, noise, np.random.default_rng(0))
        wear = tuple(learn_wear(fleet, kind) for kind in scheme.wear)
        abrupt = AbruptNetworks(*learn_abrupt(fleet), np.cov(errors[~np.isnan(errors[:, 0])].T) + floor)
        episodes = Episodes(scheme.sensors, tuple(wiring.typical[name] for name in scheme.sensors), Run())
        healthy = ReferenceFactors(np.zeros(len(engine.factors)), float(max(len(now.matched), _SETTLING)))
        beliefs = np.array([network.chain.prior for network in wear])
        cool, warm = np.percentile(now.inputs[:, _TEMPERATURE], [25, 75]).tolist()
        doubt = SeverityUncertainty(noise.diagonal().copy(), (inverse**2).sum(axis=1), (cool, warm))
        return cls(Sequence(scheme, abrupt, episodes, healthy), wear, beliefs, doubt, healthy)

    def enter(self, calibration: Calibration, phase: Phase, time: int, ledger: Ledger) -> None:
        """Every sample is judged alike, the baseline's too."""

    def maintain(self, calibration: Calibration, work: Maintenance, ledger: Ledger) -> None:
        self.overhauled |= work.kind == "overhaul"

    def step(self, calibration: Calibration, samples: Samples, ledger: Ledger) -> Estimates:
        engine = calibration.engine
        now = _snapshots(calibration, self.sequence.scheme, samples)
        if self.overhauled:
            self._renew(int(samples.time[0]), ledger)
            self.overhauled = False

        parts, start = [], 0
        while start < len(samples) and self.zero.count < _SETTLING:
            parts.append(self._assess(engine, self._settle(now.matched[start : start + 1])))
            start += 1
        if start < len(samples):
            part = slice(start, None)
            parts.append(self._assess(engine, self.sequence.run(engine, samples.time[part], now.take(part), ledger)))
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

        expected = _expected(calibration, samples, now.inputs, found.pop("absolute"))
        status = np.where(np.isnan(expected[:, -1]), Status.NOT_SOLVED, found.pop("status")).astype(np.int64)
        factors, severity = found.pop("factors"), found.pop("severity")
        sd = np.full_like(severity, np.nan)
        wear = factors[:, : 2 * len(self.wear)]
        sd[:, : len(self.wear)] = self.doubt.severity_sd(wear, found.pop("support"), now.inputs[:, _TEMPERATURE])
        return Estimates(
            status, factors, severity, sd, expected, np.zeros(expected.shape, bool), np.zeros(len(sd), bool), found
        )

    def bayes_nets(self) -> list[BayesNet]:
        """The learnt networks. A dynamic one is given as two slices of time."""
        networks = (*self.wear, *self.sequence.networks.networks)
        return [network.as_bayes_net(self.sequence.scheme.children) for network in networks]

    def _renew(self, time: int, ledger: Ledger) -> None:
        self.sequence.episodes.close(time, ledger)
        self.sequence.episodes.latest, self.sequence.mode = Run(), SOUND
        self.zero = ReferenceFactors(self.sequence.held.factors, 0.0)
        self.beliefs = np.array([network.chain.prior for network in self.wear])

    def _settle(self, matched: FloatArray) -> SequenceTrace:
        """Take one sample into the new reference. Nothing is judged against a reference that is still forming."""
        if not np.isnan(matched[0, 0]):
            count = self.zero.count + 1
            self.zero = self.sequence.held = ReferenceFactors(
                self.zero.factors + (matched[0] - self.zero.factors) / count, count
            )
        priors = np.concatenate([network.chain.prior for network in self.sequence.networks.networks])[None]
        mode, held = np.array([TOO_FEW if np.isnan(matched[0, 0]) else SOUND]), self.zero.factors[None]
        support = np.array([[self.zero.count, 0.0]])
        return SequenceTrace(mode, np.full_like(matched, np.nan), held, held, support, np.zeros(1), priors)

    def _assess(self, engine: Engine, trace: SequenceTrace) -> dict[str, FloatArray]:
        """Steps 2 and 3, and the parts of the estimates."""
        scheme, kinds = self.sequence.scheme, len(wear_of(engine.factors))
        change = trace.after - self.zero.factors
        severity = np.full((len(change), kinds), np.nan)
        found: dict[str, FloatArray] = {}
        seen = ~np.isnan(trace.matched[:, 0])
        for i, (wear, network) in enumerate(zip(scheme.wear, self.wear, strict=True)):
            own = slice(2 * i, 2 * i + 2)
            adjusted = trace.matched - trace.before
            adjusted[:, own] = trace.matched[:, own] - self.zero.factors[own]
            # Without evidence the belief is held: left to the transitions alone, it would climb a level in time.
            inferred = network.infer(scheme.residuals(engine, adjusted[seen]), self.beliefs[i])
            beliefs = np.vstack([self.beliefs[i], inferred])[np.cumsum(seen)]
            self.beliefs[i] = beliefs[-1]
            found |= network.columns(beliefs) | {f"{wear.kind}_level": beliefs.argmax(axis=1).astype(float)}
            severity[:, i] = wear.severity(change[:, own])
        first = 0
        for network in self.sequence.networks.networks:
            found |= network.columns(trace.beliefs[:, first:])
            first += len(network.states)
        leak = np.outer(trace.leak, [name == "bleed_leak" for name in engine.factors])
        status = np.where(trace.mode == TOO_FEW, Status.BAD_INPUT, Status.OK).astype(float)
        return found | {
            "status": status,
            "factors": change + leak,
            "absolute": trace.after + leak,
            "severity": severity,
            "support": trace.support,
        }


def _snapshots(calibration: Calibration, scheme: Scheme, samples: Samples) -> Snapshots:
    engine, wiring = calibration.engine, calibration.wiring
    inputs = wiring.conditions(engine, samples.drivers)
    measured = np.full((len(samples), len(engine.outputs)), np.nan)
    readings = (samples.readings - calibration.offsets)[:, len(wiring.drivers) :]
    measured[:, [engine.outputs.index(name) for name in wiring.measured]] = readings
    # Readings say nothing of the engine's health while its load or the weather is only the last one known.
    needed = {wiring.inlet_temperature, wiring.drivers[-1], "guide_vane_position"} & set(wiring.logged)
    measured[np.isnan(samples.readings[:, [wiring.signals.index(name) for name in needed]]).any(axis=1)] = np.nan
    return Snapshots(inputs, measured, scheme.match(engine, inputs, measured))


def _expected(calibration: Calibration, samples: Samples, inputs: FloatArray, factors: FloatArray) -> FloatArray:
    engine = calibration.engine
    outputs = engine.predict(inputs, factors)[:, [engine.outputs.index(name) for name in calibration.wiring.measured]]
    expected: FloatArray = np.hstack([samples.drivers, outputs]) + calibration.offsets
    return expected
