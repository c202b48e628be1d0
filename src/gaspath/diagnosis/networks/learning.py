"""Learns the networks' tables by maximum likelihood, from single faults in a simulated fleet of the unit's engine.

One fault moves all the residuals together, and so does the noise of the power or the weather. As separate children they
would count the same evidence several times. So a fault's network has one child: the weighted sum of the residuals that
best estimates the fault's size.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gaspath.diagnosis.estimates import WearMode
from gaspath.diagnosis.networks.network import READING_EDGES, Network
from gaspath.diagnosis.networks.scheme import STATIONS, Scheme
from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import Kind
from gaspath.domain.health import LEVEL_EDGES_PCT, LEVELS
from gaspath.engine.model import Engine
from gaspath.inference.discrete import Chain, normal_table
from gaspath.simulation.histories.wear import wear_factors

# From the paper: Table 2, section 2.3 and section 3.4.
LEAK_PRIOR = np.array([0.99, 0.0025, 0.0025, 0.0025, 0.0025])
_LEAK_EDGES_PCT = (0.0, 1.0, 2.0, 3.0)
_RATIOS = (1.0, 2.0)  # of flow capacity change to efficiency change
_FACTOR_SCATTER = 0.005 / 3  # the standard deviation of a healthy engine's factors

_WASH_PRIOR = np.array([0.999, 0.00025, 0.00025, 0.00025, 0.00025])  # one sample in 1,000
_SENSOR_PRIOR = 0.01  # for each sensor, as for a leak of any size
_WORST_PCT = 4.5  # the largest fault in the training fleet
_BEYOND_WORST = 0.2  # the share of leaks and washes of level H that are larger, as that level has no upper edge
_BIASES = np.geomspace(0.015, 0.15, 20)  # of a faulty sensor, from the edge of "very high" to beyond the paper's 12.5 %
_NOISIEST = 0.0055  # with more relative noise a healthy sensor would often read "very high", so its edges widen
_SIZE_EDGES = np.arange(-20, 51) / 1000  # of a child that estimates a size: every edge of a level is among them
_ENGINES = 400  # for each level
# The least probability of a child's state. It keeps one wild sample from settling a level of wear; but a leak or a
# wash must overcome its prior with a single one.
_FLOOR, _STATIC_FLOOR = 1e-4, 1e-6

# One sample's noise is as wide as a level, so a level takes hundreds of samples to tell. A chain of five states would
# forget how near the next edge the engine was.
STEPS_PER_LEVEL = 20
# Mean growth of the severity in an hour: 1 and 0.4 points in 1,000 h, a little below the paper's Scenario 1.
_WEAR_RATES = {Kind.FOULING: 1e-5, Kind.EROSION: 4e-6, Kind.POWER_TURBINE_EROSION: 4e-6}
_RESTORATION_HOURS = 3500.0  # mean time between washes or repairs
_FULL_RESTORATIONS = 0.5  # their share; the others may end on any lower step
_JUMP = 1e-8  # the probability of any other change in an hour, so that lasting evidence wins in the end


@dataclass(frozen=True)
class TrainingFleet:
    """Engines with scattered factors, at the weather and loads of the unit's baseline, with the unit's noise."""

    engine: Engine
    scheme: Scheme
    inputs: FloatArray
    noise: FloatArray  # covariance of the matched factors
    rng: np.random.Generator

    @property
    def residual_noise(self) -> FloatArray:
        """The covariance of the residuals."""
        return self.scheme.slopes @ self.noise @ self.scheme.slopes.T

    def residuals(self, faults: dict[str, FloatArray]) -> FloatArray:
        """What steps 1 to 4 would give without noise, for these changes of the factors: one engine for each."""
        engine, scheme, count = self.engine, self.scheme, len(next(iter(faults.values())))
        healthy = np.zeros((count, len(engine.factors)))
        healthy[:, : len(self.noise)] = self.rng.normal(0, _FACTOR_SCATTER, (count, len(self.noise)))
        inputs = self.inputs[self.rng.integers(len(self.inputs), size=count)]
        change = np.column_stack([faults.get(name, np.zeros(count)) for name in engine.factors])
        if not set(faults) <= set(scheme.factors):  # otherwise the match would just give the change back
            change = scheme.match(engine, inputs, scheme.predict(engine, inputs, healthy + change)) - healthy
        return scheme.residuals(engine, change)

    def worn(self, wear: WearMode, severity: FloatArray) -> FloatArray:
        """The residuals of worn engines. Each step of a level gets the same even spread of ratios."""
        ratios = np.resize(np.linspace(*_RATIOS, _ENGINES // STEPS_PER_LEVEL), len(severity))
        return self.residuals(wear_factors(wear.kind, severity, ratios))


def learn_wear(fleet: TrainingFleet, wear: WearMode) -> Network:
    """The dynamic network for one kind of wear."""
    bounds = _bounds(LEVEL_EDGES_PCT, STEPS_PER_LEVEL)
    sizes = _sizes(fleet, bounds)
    # Only the component's own factors count. Step 2 passes on the others' quick changes alone, which sum to nothing.
    own = [fleet.scheme.factors.index(name) for name in wear.factors]
    residuals = fleet.worn(wear, sizes.ravel())
    weights = _size_weights(fleet, sizes.ravel(), residuals, np.asarray(np.linalg.inv(fleet.scheme.slopes))[own])
    transition = _transitions(np.diff(bounds), _WEAR_RATES[wear.kind])
    chain = Chain(np.eye(len(sizes))[0], transition, _size_table(fleet, weights, residuals, len(sizes), _FLOOR))
    return _size_network(wear.kind.value, weights, chain)


def learn_abrupt(fleet: TrainingFleet) -> tuple[Network, Network, Network]:
    """The static networks for a leak, a wash and a faulty sensor."""
    leaks, washes = _sizes(fleet, _bounds(_LEAK_EDGES_PCT)), _sizes(fleet, _bounds(LEVEL_EDGES_PCT))
    washes[0] = 0.0
    leak = _learn_static(fleet, "leak", LEAK_PRIOR, leaks.ravel(), fleet.residuals({"bleed_leak": leaks.ravel()}))
    wash = _learn_static(fleet, "wash", _WASH_PRIOR, washes.ravel(), fleet.worn(fleet.scheme.wear[0], -washes.ravel()))
    return leak, wash, _learn_sensors(fleet)


def _learn_static(
    fleet: TrainingFleet, name: str, prior: FloatArray, sizes: FloatArray, residuals: FloatArray
) -> Network:
    """The network for one fault, from the sizes and the residuals of the fleet's engines, in order of level."""
    weights = _size_weights(fleet, sizes, residuals, np.eye(residuals.shape[1]))
    table = _size_table(fleet, weights, residuals, len(prior), _STATIC_FLOOR)
    table[0, -1] *= 1 - _BEYOND_WORST
    table[0, -1, -1] += _BEYOND_WORST
    return _size_network(name, weights, Chain.static(prior, table))


def _learn_sensors(fleet: TrainingFleet) -> Network:
    """The network for a faulty sensor.

    The square match reproduces each reading, so a bias comes back in its own sensor's residual alone.
    """
    sensors, noise = fleet.scheme.sensors, np.sqrt(fleet.residual_noise.diagonal())
    widths = np.maximum(noise / _NOISIEST, 1.0)
    edges = np.outer(widths, READING_EDGES)
    faulty = np.eye(len(sensors), len(sensors) + 1, k=1)  # (sensor, state of the parent)
    biases = (widths[:, None] * faulty)[:, :, None] * np.concatenate([-_BIASES, _BIASES])
    emission = np.array([normal_table(*child, _FLOOR) for child in zip(biases, noise, edges, strict=True)])
    prior = np.array([1 - _SENSOR_PRIOR * len(sensors), *[_SENSOR_PRIOR] * len(sensors)])
    states = (LEVELS[0], *(STATIONS[name] for name in sensors))
    return Network("sensor", states, sensors, np.eye(len(sensors)), edges, Chain.static(prior, emission))


def _bounds(edges_pct: tuple[float, ...], steps: int = 1) -> FloatArray:
    """The bounds of the states, as fractions, where each level is divided into equal steps."""
    levels = np.array([0.0, *edges_pct, _WORST_PCT]) / 100
    return np.concatenate([*(np.linspace(*level, steps, endpoint=False) for level in pairwise(levels)), levels[-1:]])


def _sizes(fleet: TrainingFleet, bounds: FloatArray) -> FloatArray:
    """(states, engines): faults that are spread evenly between each state's bounds, in a random order."""
    engines = _ENGINES * len(LEVELS) // (len(bounds) - 1)
    shares = fleet.rng.permutation((np.arange(engines) + 0.5) / engines)
    return np.asarray(bounds[:-1, None] + np.outer(np.diff(bounds), shares))


def _size_weights(fleet: TrainingFleet, sizes: FloatArray, residuals: FloatArray, basis: FloatArray) -> FloatArray:
    """The weights of the residuals in the best linear unbiased estimate of the size, among sums of the rows of `basis`.

    Noise counts against a residual, and so does the scatter of its response from engine to engine.
    """
    solved = ~np.isnan(residuals[:, 0])
    sizes, seen = sizes[solved], residuals[solved] @ basis.T
    signature = sizes @ seen / (sizes @ sizes)
    scatter = np.cov((seen - np.outer(sizes, signature)).T)
    weights = np.linalg.solve(scatter + basis @ fleet.residual_noise @ basis.T, signature)
    return np.asarray(weights @ basis / (weights @ signature))


def _size_table(
    fleet: TrainingFleet, weights: FloatArray, residuals: FloatArray, states: int, floor: float
) -> FloatArray:
    """P(apparent size | state), as the emission table of a chain with that one child."""
    sd = float(np.sqrt(weights @ fleet.residual_noise @ weights))
    return normal_table((residuals @ weights).reshape(states, -1), sd, _SIZE_EDGES, floor)[None]


def _size_network(name: str, weights: FloatArray, chain: Chain) -> Network:
    return Network(name, LEVELS, ("apparent_size",), weights[None], _SIZE_EDGES[None].copy(), chain)


def _transitions(widths: FloatArray, rate: float) -> FloatArray:
    """The transition table for an hour, between steps of these widths: wear moves up one, and a restoration down."""
    count = len(widths)
    lower = np.tri(count, k=-1)
    restored = (1 - _FULL_RESTORATIONS) * lower / np.maximum(lower.sum(axis=1, keepdims=True), 1)
    restored[:, 0] += _FULL_RESTORATIONS
    table = np.diag(rate / widths[:-1], k=1) + restored / _RESTORATION_HOURS + _JUMP
    return np.asarray(table + np.diag(1 - table.sum(axis=1)))
