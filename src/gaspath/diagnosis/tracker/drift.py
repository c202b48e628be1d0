"""The ramp bank: slow drifts that no short window shows, of a sensor or of wear at an unexpected pace."""

from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.tracker.filter_state import FilterState, RampBank
from gaspath.diagnosis.tracker.glr import NO_INFORMATION
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.inference.evidence import probabilities, weigh

_PRIOR = SETTINGS.ramps


class Drift(NamedTuple):
    generation: int
    ramp: int  # see MeasurementModel.ramp_directions
    rate: float  # in a running hour
    rate_sd: float
    signal: str | None = None  # None for wear
    probability: float = 1.0
    rivals: tuple[tuple[str, float], ...] = ()
    confirmed: bool = True  # if not, its generation is kept, to grow surer


def restarted(kf: FilterState, which: BoolArray | None = None) -> FilterState:
    """With some generations, or all, starting now."""
    age, score, information = kf.ramps
    kept = np.zeros(len(age), bool) if which is None else ~which
    mean = kf.belief.mean * np.concatenate([[True], np.repeat(kept, score.shape[1])])
    ramps = RampBank(age * kept, score * kept[:, None], information * kept[:, None, None])
    return kf._replace(belief=kf.belief._replace(mean=mean), ramps=ramps)


def oldest_if_due(kf: FilterState) -> BoolArray | None:
    """The oldest generation is restarted once the youngest is old enough."""
    ages = kf.ramps.age
    return None if ages.min() < _PRIOR.spacing else np.arange(len(ages)) == ages.argmax()


def sensors_mean_square(plant: MeasurementModel, ramps: RampBank, overdispersion: float) -> float:
    """The mean squared z-score of the sensors' drifts, beside any of the engine; 1 if they wander as thought."""
    (age, score, information), axes = ramps, 2 * len(plant.wear)
    # A restless signal has a wander of its own, and the two pressures at the exhaust only check each other.
    free = np.array([True] * axes + [name in plant.restless for name in plant.watched])
    apart = free | ([False] * axes + [name in ("ambient_pressure", "exhaust_pressure") for name in plant.watched])
    ridge = np.eye(free.sum()) * (np.maximum(age, 1.0)[:, None, None] / _PRIOR.along) ** 2
    taken = np.linalg.solve(information[:, free][:, :, free] + ridge, information[:, free])
    left = score - np.einsum("gws,gw->gs", taken, score[:, free])
    own = np.diagonal(information, axis1=1, axis2=2)
    spread = own - np.einsum("gws,gws->gs", taken, information[:, free])
    counted = (spread > _PRIOR.least_own_share * own + NO_INFORMATION) & ~apart
    return float(np.mean(left[counted] ** 2 / spread[counted])) / overdispersion if counted.any() else 1.0


def find(calibration: Calibration, kf: FilterState, overdispersion: float, sound: tuple[str, ...]) -> Drift | None:
    """The drift that the samples since its onset make likely, if there is one. The `sound` signals have none."""
    plant, age, axes = calibration.plant, kf.ramps.age, 2 * len(calibration.plant.wear)
    score, information = kf.ramps.score / overdispersion, kf.ramps.information / overdispersion
    own = np.diagonal(information, axis1=1, axis2=2)
    if np.max(score**2 / (own + NO_INFORMATION)) < _PRIOR.threshold:
        return None
    tolerance = calibration.noise.tolerance[plant.is_watched]
    least = np.maximum(tolerance, calibration.observability.least_drift[plant.is_watched])
    sizes = np.concatenate([np.tile([_PRIOR.along, _PRIOR.across], len(plant.wear)), _PRIOR.offset * tolerance])
    rates = sizes / np.maximum(age, 1.0)[:, None]
    alone = weigh(own[..., None, None], score[..., None], 0.0, rates[..., None])
    wear = alone.log_factor[:, :axes] + _wear_log_odds(calibration)

    # A sensor must also beat any mixture of changes of the engine, which is what a wrong map looks like.
    mixture = weigh(information[:, :axes, :axes], score[:, :axes], 0.0, rates[:, :axes])
    engine = max(float(mixture.log_factor.max()) + _PRIOR.fouling, float(wear.max()), 0.0)
    may_drift = (least < _PRIOR.invisible) & [name not in sound for name in plant.watched]
    sensors = np.where(may_drift, alone.log_factor[:, axes:] + _PRIOR.sensor - engine, -np.inf)
    chances = probabilities(np.append(sensors, 0.0))[:-1].reshape(sensors.shape).sum(axis=0)

    def drift(generation: int, ramp: int) -> Drift:
        return Drift(generation, ramp, float(alone.mean[generation, ramp, 0]), float(alone.sd[generation, ramp, 0]))

    if chances.sum() < _PRIOR.possible:
        may_be_none = probabilities(np.append(wear, 0.0))[-1] > _PRIOR.possible
        return None if may_be_none else drift(*divmod(int(wear.argmax()), axes))
    generation, sensor = divmod(int(sensors.argmax()), sensors.shape[1])
    found = drift(generation, axes + sensor)
    is_large = abs(found.rate * age[generation]) > _PRIOR.least_offset * least[sensor]
    if age.max() > _PRIOR.oldest and not is_large:
        return None
    is_clear = chances.sum() > _PRIOR.sure and (
        chances[sensor] > _PRIOR.sure_which or sensors.max() > _PRIOR.overwhelming
    )
    rivals, name = dict(zip(plant.watched, chances.tolist(), strict=True)), plant.watched[sensor]
    chance = rivals.pop(name)
    return found._replace(
        signal=name, probability=chance, rivals=tuple(rivals.items()), confirmed=bool(is_clear and is_large)
    )


def accepted(plant: MeasurementModel, kf: FilterState, found: Drift, role: int) -> FilterState:
    """As if the states of this role had carried the drift from its onset (Willsky and Jones's correction)."""
    age, causes, directions = kf.ramps.age[found.generation], len(plant.causes), plant.ramp_directions
    effect = (age * kf.levels(role, causes) + kf.rates(role, causes)) @ directions[found.ramp]
    effect -= kf.belief.mean[:, 1 + found.generation * len(directions) + found.ramp]
    return restarted(kf.jumping(effect * found.rate, effect[None] * found.rate_sd))


def _wear_log_odds(calibration: Calibration) -> FloatArray:
    """Along and across each kind of wear. Nothing would hold an unobservable turbine's once it was set free."""
    plant, odds = calibration.plant, [_PRIOR.fouling, _PRIOR.odd_wear]
    for wear in plant.wear[1:]:
        rarer = (
            _PRIOR.unmetered_turbine * (not plant.is_metered)
            if wear.kind in calibration.observability.determined
            else -np.inf
        )
        odds += [_PRIOR.erosion + rarer, _PRIOR.odd_wear + rarer]
    return np.array(odds)
