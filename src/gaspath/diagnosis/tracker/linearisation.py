"""Turns samples into the filter's steps, by linearising the engine around the lasting changes found so far."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import DECIMALS, Linear, MeasurementModel
from gaspath.diagnosis.calibration.modes import log_odds
from gaspath.diagnosis.preparation.boundary import RESISTANCE
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.wiring import VANES
from gaspath.diagnosis.tracker.basis import SOAK_TERM, basis
from gaspath.diagnosis.tracker.filter_state import BOUNDARY, WEAR, FilterState
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.inference import kalman


class Linearised(NamedTuple):
    linear: Linear
    steps: kalman.Steps  # whose only column is the data

    def part(self, which: slice) -> "Linearised":
        return Linearised(*(type(whole)._make([part[which] for part in whole]) for whole in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Linearisation:
    """It changes only at samples that do not depend on how the rows are split into batches."""

    point: FloatArray  # the causes around which the engine is linearised
    noise_scale: FloatArray  # each signal's noise variance over the baseline's
    left_out: BoolArray  # by signal

    @classmethod
    def healthy(cls, plant: MeasurementModel) -> Self:
        signals = len(plant.wiring.signals)
        return cls(np.zeros(len(plant.causes)), np.ones(signals), np.zeros(signals, bool))

    def around(self, plant: MeasurementModel, kf: FilterState) -> Self:
        """With the filter's wear, open faults and exhaust resistance as the point."""
        lasting = (kf.role == WEAR) | (kf.role > 0)
        lasting |= (kf.role == BOUNDARY) & (kf.model.cause == plant.causes.index(RESISTANCE))
        lasting &= (kf.model.term == 0) & (kf.model.cause != kalman.NONE)
        point = np.bincount(kf.model.cause[lasting], kf.mean[lasting], len(plant.causes)).astype(float)
        point[plant.factors] = np.clip(point[plant.factors], -SETTINGS.wear.furthest, SETTINGS.wear.furthest)
        return replace(self, point=point.round(DECIMALS))

    def apply(self, calibration: Calibration, samples: Samples) -> Linearised:
        plant = calibration.plant
        if self.left_out.any():
            samples = replace(samples, readings=np.where(self.left_out, np.nan, samples.readings))
        linear = plant.linearise(samples, self.point)
        noise = self._driver_noise(calibration, linear)
        terms = basis(plant, samples, self._operating_point(plant, samples, linear, noise), self.point)
        linear = self._at_true_drivers(calibration, linear, noise)
        white, odds = self._white_noise(calibration, linear, terms), log_odds(plant, samples, calibration.schedules)
        measured = linear.residual[:, :, None]
        steps = kalman.Steps(samples.elapsed, samples.worked, terms, linear.jacobian, white, measured, odds)
        return Linearised(linear, steps)

    def _driver_noise(self, calibration: Calibration, linear: Linear) -> FloatArray:
        """(samples, drivers): the noise of each, as far as the other signals show it."""
        plant, count = calibration.plant, len(calibration.wiring.drivers)
        left = linear.residual - linear.jacobian @ self.point - (calibration.offsets / plant.scales)[count:]
        left[np.isnan(left)] = 0.0
        most = SETTINGS.sensors.largest_noise * calibration.noise.total[:count]
        return np.asarray((left @ calibration.noise.driver_gain.T).clip(-most, most) * ~linear.unknown)

    def _at_true_drivers(self, calibration: Calibration, linear: Linear, noise: FloatArray) -> Linear:
        """With the Jacobian moved to where the drivers probably were (Britt and Luecke 1973).

        A Jacobian that shares the residual's noise biases the filter a little at every sample, and that adds up in
        whatever the sensors hardly show: by 1 % a year in both flow capacities, on a healthy unit at base load.
        """
        change = (-noise @ calibration.curvature.reshape(noise.shape[1], -1)).reshape(linear.jacobian.shape)
        return linear._replace(jacobian=linear.jacobian + change, residual=linear.residual + change @ self.point)

    def _operating_point(
        self, plant: MeasurementModel, samples: Samples, linear: Linear, noise: FloatArray
    ) -> FloatArray:
        """The signals on which the model's error depends.

        Load and vanes can be steady for months, and the model's error would then learn to cancel their noise, and so
        to ignore them. The load is that of a healthy engine which works as hard, lest wear pass for that error.
        """
        drivers, signals = plant.wiring.drivers, linear.solved.copy()
        load = len(drivers) - 1
        steady = [load, *([drivers.index(VANES)] if VANES in drivers else [])]
        signals[:, steady] -= noise[:, steady] * plant.scales[steady]
        if plant.is_metered:  # a flow meter tells the two apart
            return signals
        if not plant.wiring.hidden_vanes:
            signals[:, load] /= np.exp(plant.capacity_slopes @ self.point[plant.factors])
        at_base_load = (samples.base_load > 0) & np.isfinite(samples.load_share)
        signals[at_base_load, load] = (samples.drivers[:, load] / samples.load_share)[at_base_load]
        return signals

    def _white_noise(self, calibration: Calibration, linear: Linear, terms: FloatArray) -> FloatArray:
        """(samples, causes): variances."""
        plant, noise, error = calibration.plant, calibration.noise, SETTINGS.model_error
        white, worn = np.zeros((len(terms), len(plant.causes))), slice(2 * len(plant.wear))
        white[:, plant.signals] = noise.total**2 * (self.noise_scale - noise.lasting)
        white[:, plant.drivers] = np.where(linear.unknown, plant.swings**2, white[:, plant.drivers])
        white[:, worn] = (error.soak_noise * terms[:, SOAK_TERM, None]) ** 2
        if plant.wiring.hidden_vanes:  # the maps cannot be learnt along a coordinate that is not known
            white[linear.unknown[:, plant.wiring.drivers.index(VANES)], worn] += error.hidden_vanes**2
        return white
