"""The method "networks": gas path analysis under a hierarchy of Bayesian networks (Zaccaria et al. 2021).

The steps are numbered as in the paper:

1. Match the engine's factors to each sample's readings (`snapshots`).
2. Run the engine at reference conditions with each component's deviation, which gives residuals.
3. A dynamic network for each component turns those into a level of wear.
4. Run it with the factors' change since the last fault-free samples (`reference`).
5. and 6. Static networks test those residuals for a leak, a wash or a faulty sensor (`abrupt`). The match then leaves
   that sensor out (`sequence`).
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import FEWEST_SAMPLES, Calibration
from gaspath.diagnosis.estimates import Estimates, wear_of
from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.networks.abrupt import AbruptNetworks
from gaspath.diagnosis.networks.episodes import Episodes
from gaspath.diagnosis.networks.fault_codes import LEAK, NEW_REFERENCE, NO_FAULT, TOO_FEW_SENSORS
from gaspath.diagnosis.networks.learning import TrainingFleet, learn_abrupt, learn_wear
from gaspath.diagnosis.networks.model_error import WEEK, ModelError
from gaspath.diagnosis.networks.network import Network
from gaspath.diagnosis.networks.reference import ReferenceFactors
from gaspath.diagnosis.networks.scheme import Scheme
from gaspath.diagnosis.networks.sequence import SETTLING, SequenceTrace, SequentialClassifier
from gaspath.diagnosis.networks.snapshots import Snapshots
from gaspath.diagnosis.networks.uncertainty import error_covariance, estimate_wear
from gaspath.diagnosis.preparation.phase import Phase
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.domain.health import Status
from gaspath.domain.unit import Maintenance, Unit
from gaspath.engine.model import Engine

_MODEL_NOISE = 5e-4  # added to each sensor's, relative, or rounding and the model's curvature would look like faults
# The reference stands still during a fault, while a week's wear moves the readings by about this share. Means of
# one-minute rows are much quieter, so that wear would pass for the fault going on.
_LEAST_NOISE = 2e-3  # of the sensors' geometric mean; each keeps its weight against the others
_LONGEST_FORECAST = 168  # samples without evidence; left to its transitions for longer, a network would climb a level


@dataclass
class Networks:
    sequence: SequentialClassifier
    wear_networks: tuple[Network, ...]  # by Scheme.wear
    beliefs: FloatArray  # of those networks, after the last sample
    model_error: ModelError
    noise: FloatArray  # covariance of one sample's matched factors
    healthy_time: int  # the middle of the baseline, or the last overhaul
    overhauled: bool = False  # since the last sample

    @classmethod
    def calibrate(cls, unit: Unit, calibration: Calibration, baseline: Samples) -> Self:
        engine, wiring = calibration.engine, calibration.wiring
        scheme = Scheme.choose(unit.name, engine, wiring)
        snapshots = Snapshots.of(calibration, scheme, baseline)
        snapshots = snapshots.take(snapshots.is_matched)
        if len(snapshots.time) < FEWEST_SAMPLES // 2:
            raise InputError(
                f"{unit.name}: baseline: only {len(snapshots.time)} hours have usable readings of all of "
                f'{", ".join(scheme.sensors)}. Move or lengthen [baseline], or use the method "tracker".'
            )
        count = len(scheme.sensors)
        errors = snapshots.readings / scheme.predict(engine, snapshots.inputs) - 1
        floor, inverse = _MODEL_NOISE**2 * np.eye(count), np.linalg.inv(scheme.slopes)
        scatter = np.cov(errors[~np.isnan(errors[:, 0])].T) + floor
        inflation = max(_LEAST_NOISE**2 / np.exp(np.log(scatter.diagonal()).mean()), 1.0)
        noise = inflation * (np.cov(snapshots.matched[:, :count].T) + inverse @ floor @ inverse.T)

        fleet = TrainingFleet(engine, scheme, snapshots.inputs, noise, np.random.default_rng(0))
        wear = tuple(learn_wear(fleet, kind) for kind in scheme.wear)
        abrupt = AbruptNetworks(*learn_abrupt(fleet), inflation * scatter)
        episodes = Episodes(scheme.sensors, tuple(wiring.typical[name] for name in scheme.sensors))
        healthy = ReferenceFactors(np.zeros(len(engine.factors)), float(max(len(snapshots.time), SETTLING)))
        return cls(
            sequence=SequentialClassifier(scheme, abrupt, episodes, healthy, healthy),
            wear_networks=wear,
            beliefs=np.array([network.chain.prior for network in wear]),
            model_error=ModelError.start(snapshots.temperature, noise),
            noise=noise,
            healthy_time=int(snapshots.time[len(snapshots.time) // 2]),
        )

    @property
    def networks(self) -> tuple[Network, ...]:
        return (*self.wear_networks, *self.sequence.networks.networks)

    def enter(self, calibration: Calibration, phase: Phase, time: int, ledger: Ledger) -> None:
        """Every sample is treated alike, the baseline's too."""

    def maintain(self, calibration: Calibration, work: Maintenance, ledger: Ledger) -> None:
        self.overhauled |= work.kind == "overhaul"

    def step(self, calibration: Calibration, samples: Samples, ledger: Ledger) -> Estimates:
        engine, scheme = calibration.engine, self.sequence.scheme
        if self.overhauled:
            self._restart(int(samples.time[0]), ledger)
        snapshots = Snapshots.of(calibration, scheme, samples)
        trace, model_covariance = self._find_abrupt_faults(engine, snapshots, ledger)

        matched = slice(len(scheme.factors))
        seen = (trace.after - trace.healthy)[:, matched]
        error = model_covariance + error_covariance(self.noise, trace.sample_count, snapshots.time - self.healthy_time)
        wear = estimate_wear(scheme.wear, seen, error, trace.age)
        columns = self._wear_levels(engine, snapshots, trace, seen - wear.change) | self._abrupt_columns(trace)

        leak = np.outer(trace.leak, [name == "bleed_leak" for name in engine.factors])
        factors = leak.copy()
        factors[:, matched] = wear.change
        severity, sd = np.full((2, len(samples), len(wear_of(engine.factors))), np.nan)
        sd[:, : len(scheme.wear)] = wear.severity_sd
        for i, kind in enumerate(scheme.wear):
            severity[:, i] = kind.severity(wear.change[:, 2 * i : 2 * i + 2])
        expected = _expected(calibration, samples, snapshots.inputs, trace.after + snapshots.model_error + leak)
        unusable = [np.isnan(expected[:, -1]), trace.fault == TOO_FEW_SENSORS]
        status = np.select(unusable, [Status.NOT_SOLVED, Status.BAD_INPUT], Status.OK).astype(np.int64)
        suspect, provisional = np.zeros(expected.shape, bool), np.zeros(len(samples), bool)
        return Estimates(status, factors, severity, sd, expected, suspect, provisional, columns)

    def _restart(self, time: int, ledger: Ledger) -> None:
        self.sequence.restart(time, ledger)
        self.model_error.forget_week()
        self.beliefs = np.array([network.chain.prior for network in self.wear_networks])
        self.healthy_time, self.overhauled = time, False

    def _find_abrupt_faults(
        self, engine: Engine, snapshots: Snapshots, ledger: Ledger
    ) -> tuple[SequenceTrace, FloatArray]:
        """Steps 4 to 6, week by week. Fills in `snapshots.model_error`, and also returns the covariance of that."""
        weeks, traces, covariances = snapshots.time // WEEK, [], []
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(weeks)) + 1).tolist(), len(weeks)]):
            week = snapshots.take(slice(start, end))
            self.model_error.enter_week(int(weeks[start]))
            week.model_error[:, : len(self.noise)], covariance = self.model_error.predict(week.temperature)
            parts = self.sequence.run(engine, week, ledger)
            faults = np.concatenate([part.fault for part in parts])
            usable = (faults == NO_FAULT) & week.is_matched
            if len(steps := np.flatnonzero(faults == NEW_REFERENCE)):
                self.model_error.forget_week()
                usable[: steps[-1]] = False
            self.model_error.add(week.time[usable], week.temperature[usable], week.apparent[usable])
            traces += parts
            covariances.append(covariance)
        return SequenceTrace.join(traces), np.concatenate(covariances)

    def _wear_levels(
        self, engine: Engine, snapshots: Snapshots, trace: SequenceTrace, lasting_error: FloatArray
    ) -> dict[str, FloatArray]:
        """Steps 2 and 3: each component's whole deviation, and only the change of the others, go to its network.

        `lasting_error` is the part of the deviation that `estimate_wear` puts down to the sensors.
        """
        scheme, columns = self.sequence.scheme, dict[str, FloatArray]()
        # A leak passes for a change of the turbines, but hardly hides the compressor.
        leakless = snapshots.matched - np.outer(trace.leak, scheme.leak_signature)
        for_compressor = np.where((trace.fault == LEAK)[:, None] & (trace.leak > 0)[:, None], leakless, trace.matched)
        for i, network in enumerate(self.wear_networks):
            own, matched = slice(2 * i, 2 * i + 2), trace.matched if i else for_compressor
            adjusted = matched - trace.before
            adjusted[:, own] = (matched - trace.healthy)[:, own] - lasting_error[:, own]
            advances = ~np.isnan(matched[:, 0]) | (trace.age <= _LONGEST_FORECAST)
            inferred = network.infer(scheme.residuals(engine, adjusted[advances]), self.beliefs[i])
            levels = np.vstack([network.by_state(self.beliefs[i]), network.by_state(inferred)])[np.cumsum(advances)]
            self.beliefs[i] = inferred[-1] if len(inferred) else self.beliefs[i]
            columns |= network.columns(levels) | {f"{network.name}_level": levels.argmax(axis=1).astype(float)}
        return columns

    def _abrupt_columns(self, trace: SequenceTrace) -> dict[str, FloatArray]:
        """The probabilities of the static networks' states."""
        networks = self.sequence.networks.networks
        parts = np.split(trace.beliefs, np.cumsum([len(network.states) for network in networks[:-1]]), axis=1)
        return {name: p for one, part in zip(networks, parts, strict=True) for name, p in one.columns(part).items()}


def _expected(calibration: Calibration, samples: Samples, inputs: FloatArray, factors: FloatArray) -> FloatArray:
    """What each of Wiring.signals should read on an engine with these factors."""
    engine = calibration.engine
    outputs = engine.predict(inputs, factors)[:, [engine.outputs.index(name) for name in calibration.wiring.measured]]
    expected: FloatArray = np.hstack([samples.drivers, outputs]) + calibration.offsets
    return expected
