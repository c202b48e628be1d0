"""Finds something that goes on and off in the baseline and is not logged, such as steam injection or a cooler.

The model's error is smooth in load, weather and time, and a mode is not: it makes the residuals jump, in the
proportions that the engine model gives. So this is a regression discontinuity design, with the threshold unknown.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.calibration.measurement import Linear, MeasurementModel
from gaspath.diagnosis.preparation.base_load import load_share
from gaspath.diagnosis.preparation.boundary import COLDEST_COOLING, COOLER, RECIRCULATION, SWITCHES, compressor_rise
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.weather import soak_terms
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray

_SEPARATION = 5.0  # standard deviations between on and off; one normal cloud cut in two gives 2.7
_LEAST_JUMP, _LEAST_JUMP_Z = 1.5, 5.5  # at a threshold: in standard deviations of a sample, and of the jump itself
_FEWEST = 6  # samples on, and off
_FEWEST_SWITCHINGS = 4  # fewer are changes of the engine
_ROUNDS = 10  # of deciding each sample and fitting the size again
_OVERSIZE = 1.3  # by which maps that were tuned without a mode may overstate it
_OUTLIER = 50.0  # standard deviations; no mode is larger
_RIDGE = 0.1  # samples that hold each smooth term at zero
_KNOT_LOAD, _KNOT_HOURS = 0.12, 96.0  # spacing of the smooth terms: the vanes' range is some 0.4; weather lasts days
_SCHEDULE_ERRORS = 0.5  # a schedule must remove this share of the errors of guessing the commoner state
_MOST_LOG_ODDS = 5.0  # a mode may be off schedule for days in a year
_TINY = 1e-9  # keeps a divisor above zero
_LEAST_WARMING = 0.5  # of what recirculated air would add, that a logged inlet must show
_LOAD_BLUR, _WEATHER_BLUR = 0.01, 1.0  # share of base load, and K, in which the odds change by a factor of e


class Schedule(NamedTuple):
    """A mode is usually on where one of its coordinates is above a threshold."""

    coordinate: int  # see _coordinates
    threshold: float

    @classmethod
    def fit(cls, plant: MeasurementModel, samples: Samples, switch: str, on: BoolArray) -> Self | None:
        """None if no threshold tells when the mode is on."""
        order, thresholds = _thresholds(_coordinates(plant, samples, switch))
        errors = np.where(np.isnan(thresholds), np.inf, on.sum() + np.cumsum(np.where(on[order], -1, 1), axis=1))
        coordinate, place = divmod(int(errors.argmin()), len(on))
        is_clear = errors.min() < _SCHEDULE_ERRORS * min(on.sum(), (~on).sum())
        return cls(coordinate, float(thresholds[coordinate, place])) if is_clear else None


class Mode(NamedTuple):
    switch: str
    size: float
    on: BoolArray  # by sample


def log_odds(plant: MeasurementModel, samples: Samples, schedules: dict[str, Schedule]) -> FloatArray:
    """(samples, switches): that each is on, before the readings are seen."""
    odds = np.zeros((len(samples), len(plant.wiring.switches)))
    for place, switch in enumerate(plant.wiring.switches):
        if schedule := schedules.get(switch):
            beyond = _coordinates(plant, samples, switch)[schedule.coordinate] - schedule.threshold
            odds[:, place] = np.nan_to_num(beyond).clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        if switch == COOLER:
            odds[_temperature(plant, samples) < COLDEST_COOLING, place] = -np.inf
    return odds


def find_mode(plant: MeasurementModel, samples: Samples) -> Mode | None:
    """The switch that best explains a jump in the residuals, if there is one."""
    if not plant.wiring.has_gas_path:
        return None
    samples = replace(samples, load_share=load_share(plant.engine, plant.wiring, samples))
    linear = plant.linearise(samples)
    residual, jacobian = _whitened(plant, linear)
    terms = _smooth_terms(plant, samples, linear)
    terms = terms @ np.linalg.inv(np.linalg.cholesky(terms.T @ terms + _RIDGE * np.eye(terms.shape[1]))).T
    found = []
    for switch in plant.wiring.switches:
        regression = _Regression(terms, residual, -jacobian[:, :, plant.causes.index(switch)])
        if mode := _best_mode(plant, samples, switch, regression):
            found.append(((_fits_inlet(plant, samples, mode), regression.explained(mode.on)), mode))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def without_mode(plant: MeasurementModel, samples: Samples, mode: Mode | None) -> Samples:
    """What the sensors would have read with the switch off."""
    if mode is None:
        return samples
    jacobian, readings = plant.linearise(samples).jacobian, samples.readings.copy()
    count, effect = len(plant.wiring.drivers), jacobian[:, :, plant.causes.index(mode.switch)]
    readings[:, count:] += mode.size * mode.on[:, None] * effect * plant.scales[count:]
    return replace(samples, readings=readings)


class _Regression:
    """residual = smooth terms + size * effect * on, by least squares.

    The terms are scaled and mixed so that terms @ terms.T is their ridge regression's hat matrix.
    """

    def __init__(self, terms: FloatArray, residual: FloatArray, effect: FloatArray) -> None:
        self.terms, self.effect = terms, effect
        self.rough = residual - terms @ (terms.T @ residual)
        self.strength = np.maximum((effect**2).sum(axis=1), _TINY)
        self.score = (self.rough * effect).sum(axis=1)
        # (samples, measurements x terms): the effect along each smooth term, whose coefficients would take it up.
        self.along = (effect[:, :, None] * terms[:, None]).reshape(len(terms), -1)

    def sizes(self, total: Callable[[FloatArray], FloatArray]) -> tuple[FloatArray, FloatArray]:
        """The size and its information, given what sums over the samples in which the mode is on."""
        absorbed = total(self.along)
        information = np.maximum(total(self.strength) - np.vecdot(absorbed, absorbed), _TINY)
        return total(self.score) / information, information

    def size(self, on: BoolArray) -> tuple[float, float]:
        size, information = self.sizes(lambda values: on @ values)
        return float(size), float(information)

    def best(self, coordinates: FloatArray, least: float) -> BoolArray:
        """The samples above the threshold with the clearest jump beyond the least size.

        A kink in the model's error makes a clear one that is small. Every threshold is tried, since the smooth terms
        take up most of a jump that is sought two or three samples from its place.
        """
        order, thresholds = _thresholds(coordinates)
        size, information = self.sizes(lambda values: np.cumsum(values[order], axis=1))
        clarity = np.where((size > least) & ~np.isnan(thresholds), size * np.sqrt(information), 0.0)
        coordinate, place = divmod(int(clarity.argmax()), order.shape[1])
        return np.asarray(coordinates[coordinate] > thresholds[coordinate, place])

    def explained(self, on: BoolArray) -> float:
        """The sum of squares that the mode takes away."""
        size, information = self.size(on)
        return size**2 * information

    def shown(self, on: BoolArray, size: float) -> FloatArray:
        """The size that each sample shows by itself."""
        regressor = self.effect * on[:, None]
        left = self.rough - size * (regressor - self.terms @ (self.terms.T @ regressor))
        return np.asarray(size * on + (left * self.effect).sum(axis=1) / self.strength)

    def clustered(self, on: BoolArray) -> BoolArray:
        """Decide each sample by its own readings, starting from this guess."""
        for _ in range(_ROUNDS):
            size = self.size(on)[0]
            before, on = on, np.where(size**2 * self.strength > 1, self.shown(on, size) > size / 2, on)
            if np.array_equal(before, on):
                break
        return on

    def jump(self, on: BoolArray) -> tuple[float, float, float]:
        """The size; and the same in standard deviations of one sample, and of the size itself."""
        size, information = self.size(on)
        misfit = (self.shown(on, size) - size * on) * np.sqrt(self.strength)
        freedom = max(len(on) - np.vdot(self.terms, self.terms), 1.0)
        noise = np.sqrt(misfit @ misfit / freedom) + _TINY
        return size, size * np.sqrt(np.median(self.strength[on])) / noise, size * np.sqrt(information) / noise


def _best_mode(plant: MeasurementModel, samples: Samples, switch: str, regression: _Regression) -> Mode | None:
    """Two distinct clusters, or else a smaller jump that keeps to a threshold."""
    possible = (_temperature(plant, samples) > COLDEST_COOLING) | (switch != COOLER)
    least = INSTRUMENTS[switch].tolerance
    by_threshold = regression.best(np.where(possible, _coordinates(plant, samples, switch), np.nan), least)
    by_data = regression.best(regression.shown(by_threshold, 0.0)[None], least)
    trials = [(regression.clustered(guess), _SEPARATION) for guess in (by_threshold, by_data)]
    for on, least_separation in [*trials, (by_threshold, _LEAST_JUMP)]:
        if not (_FEWEST <= on.sum() <= len(on) - _FEWEST and np.count_nonzero(np.diff(on)) >= _FEWEST_SWITCHINGS):
            continue
        size, separation, z = regression.jump(on)
        is_plausible = least < size < _OVERSIZE * SWITCHES[switch].most
        # Injection follows the load. Two clusters that do not are more likely a habit of the log.
        is_plausible &= switch in (COOLER, RECIRCULATION) or Schedule.fit(plant, samples, switch, on) is not None
        if is_plausible and separation > least_separation and z > _LEAST_JUMP_Z:
            return Mode(switch, min(size, SWITCHES[switch].most), on)
    return None


def _thresholds(coordinates: FloatArray) -> tuple[IntArray, FloatArray]:
    """For each coordinate, the samples from its highest value down, and the threshold just below each of them.

    That is NaN where it would part equal values, or leave too few samples on one side.
    """
    order = np.argsort(-coordinates, axis=1)
    above = np.take_along_axis(coordinates, order, axis=1)
    below, count = np.roll(above, -1, axis=1), np.arange(1, order.shape[1] + 1)
    is_tried = (above > below) & (np.minimum(count, order.shape[1] - count) >= _FEWEST)
    return order, np.where(is_tried, (above + below) / 2, np.nan)


def _fits_inlet(plant: MeasurementModel, samples: Samples, mode: Mode) -> bool:
    """Recirculated air warms a logged inlet. In the other signals, its going on looks much like steam going off."""
    if mode.switch != RECIRCULATION or "compressor_inlet_temperature" not in plant.wiring.logged:
        return True
    switchings = np.diff(mode.on * 1.0)
    warming = np.median((np.diff(_temperature(plant, samples)) * switchings)[switchings != 0])
    return bool(warming > _LEAST_WARMING * mode.size * compressor_rise(plant.engine, plant.wiring.typical))


def _smooth_terms(plant: MeasurementModel, samples: Samples, linear: Linear) -> FloatArray:
    """What the model's error may follow. The vanes answer to a mode, so no term may follow them."""
    point = plant.operating_point(linear.solved)
    weather, load = point["weather"], np.nan_to_num(samples.load_share, nan=1.0)
    terms = [weather, weather**2, weather * (load - 1), point.get("water", 0 * load), point.get("on_stop", 0 * load)]
    terms += soak_terms(samples.since_start)
    splines = [_linear_splines(load, _KNOT_LOAD), _linear_splines(np.cumsum(samples.worked), _KNOT_HOURS)]
    return np.asarray(np.nan_to_num(np.column_stack([*terms, *splines])))


def _linear_splines(coordinate: FloatArray, spacing: float) -> FloatArray:
    knots = np.arange(coordinate.max(), coordinate.min() - spacing, -spacing)
    return np.asarray(np.maximum(1 - np.abs(coordinate[:, None] - knots) / spacing, 0.0))


def _whitened(plant: MeasurementModel, linear: Linear) -> tuple[FloatArray, FloatArray]:
    """Residuals about their median, and the Jacobian, in the usual noise of the sensors."""
    noise = np.tile([INSTRUMENTS[name].noise for name in plant.wiring.signals], (len(linear.residual), 1))
    noise[:, : len(plant.wiring.drivers)] = np.where(
        linear.unknown, plant.swings, noise[:, : len(plant.wiring.drivers)]
    )
    spread = linear.jacobian[:, :, plant.signals] * noise[:, None]
    whitening = np.linalg.inv(np.linalg.cholesky(spread @ spread.transpose(0, 2, 1)))
    residual = np.einsum("smn,sn->sm", whitening, linear.residual - np.nanmedian(linear.residual, axis=0))
    sound = (np.abs(residual) < _OUTLIER).all(axis=1)[:, None]
    return np.where(sound, residual, 0.0), whitening @ linear.jacobian * sound[:, None]


def _coordinates(plant: MeasurementModel, samples: Samples, switch: str) -> FloatArray:
    """(coordinates, samples), in units of a threshold's blur. The mode is on where one of them is high.

    Injection is on at high load, a cooler in warm weather, and recirculation at low load or in the cold.
    """
    warmth, demand = _temperature(plant, samples) / _WEATHER_BLUR, plant.wiring.drivers[-1]
    loads = np.array([samples.load_share, samples.drivers[:, -1] / plant.wiring.typical[demand]]) / _LOAD_BLUR
    if switch == COOLER:
        return warmth[None]
    return -np.vstack([loads, warmth]) if switch == RECIRCULATION else loads


def _temperature(plant: MeasurementModel, samples: Samples) -> FloatArray:
    return samples.drivers[:, plant.wiring.drivers.index(plant.wiring.inlet_temperature)]
