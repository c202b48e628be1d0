"""The noise of each signal, estimated from the baseline's residuals."""

from dataclasses import dataclass

import numpy as np

from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.calibration.measurement import Linear, MeasurementModel
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.weather import soak_terms
from gaspath.diagnosis.preparation.wiring import VANES
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.statistics import SD_PER_MAD

_OUTLIER, _OUTLIER_ROUNDS = 5.0, 4  # standard deviations; and passes, as outliers bend the first fits
_LEAST_SPREAD = 0.5  # of the usual noise, for finding outliers among very quiet readings
_FREE = 1e-6  # a ridge that only keeps the system regular
_RIDGE = 1.0  # the weight of one sample, holding each slope at zero
_SOAK_SCALE = 5.0  # brings the first steady hour after a start to about one
_ON_STOP = 0.005  # of their travel: how far hidden vanes may be from their stop in a sample taken for base load
_OWN_SHARE = 0.5  # of the variance that points to such vanes; the rest is the other signals' noise
_PRIOR_SAMPLES = 8  # the weight of an instrument's usual noise
_LEAST_SHARE = 0.15  # of the usual noise: no model follows an engine more closely
_EM_ROUNDS = 80  # expectation maximisation converges slowly, and a round is cheap
_LONGEST_LAG = 12  # samples, of the autocorrelation; the daily swing begins to show beyond
_MEMORIES = np.geomspace(1.0, 48.0, 12)  # samples; those that are tried
_SIGNIFICANT = 2.5  # standard errors of the autocorrelation
_MOST_LASTING = 0.9  # of the variance; the filter needs some white noise
_COARSE = 0.05  # share of the samples that repeat the one before, in a signal with a coarse resolution
_TINY = 1e-30  # keeps a divisor above zero


@dataclass(frozen=True)
class SensorNoise:
    """By Wiring.signals, as shares of each signal's scale."""

    total: FloatArray  # standard deviation of one sample
    lasting: FloatArray  # the share of its variance that is correlated in time
    memory: FloatArray  # hours over which that share fades
    tolerance: FloatArray  # offsets below this are not worth a finding
    driver_gain: FloatArray  # (drivers, measured): from a sample's residuals to the likeliest noise of each driver


def _smooth_terms(plant: MeasurementModel, linear: Linear, since_start: FloatArray) -> FloatArray:
    """A constant, a trend, and then what the model's error may follow within a baseline."""
    point = plant.operating_point(linear.solved)
    weather, load = point["weather"], point["load"]
    terms = [np.ones_like(load), np.linspace(-1, 1, len(load)), *point.values(), *(x * load for x in point.values())]
    soak = [_SOAK_SCALE * term for term in soak_terms(since_start)]
    return np.asarray(np.nan_to_num(np.column_stack([*terms, weather**2, load**3, *soak])))


def scatter(plant: MeasurementModel, linear: Linear, since_start: FloatArray) -> tuple[FloatArray, BoolArray]:
    """The residuals about a smooth function of the operating point, and which samples are no outliers."""
    design, residual = _smooth_terms(plant, linear, since_start), linear.residual
    usual = np.array([INSTRUMENTS[name].noise for name in plant.wiring.measured])
    # Where load hardly varies, a free slope would fit the noise of the power meter, and hide it.
    ridge = np.diag([_FREE, _FREE, *[_RIDGE] * (design.shape[1] - 2)])
    left = residual - np.nanmedian(residual, axis=0)
    for _ in range(_OUTLIER_ROUNDS):
        spread = np.maximum(SD_PER_MAD * np.nanmedian(np.abs(left), axis=0), _LEAST_SPREAD * usual)
        kept = ~(np.abs(left) > _OUTLIER * spread).any(axis=1)
        for column, values in enumerate(residual.T):
            use = kept & ~np.isnan(values)
            normal = design[use].T @ design[use] + ridge
            left[:, column] = values - design @ np.linalg.solve(normal, design[use].T @ values[use])
    return left, kept


def estimate_noise(plant: MeasurementModel, samples: Samples, linear: Linear, left: FloatArray) -> SensorNoise:
    """`left` is the scatter, with NaN for what must not count."""
    instruments, count = [INSTRUMENTS[name] for name in plant.wiring.signals], len(plant.wiring.drivers)
    usual = np.array([instrument.noise for instrument in instruments])
    slopes = np.median(linear.jacobian[:, :, plant.signals], axis=0)
    # A driver that is mostly unknown may be anywhere within its swing.
    hidden = np.array([name == VANES and plant.wiring.hidden_vanes for name in plant.wiring.signals])
    hidden[:count] |= linear.unknown.mean(axis=0) > 0.5
    usual[hidden] = plant.swings[hidden[:count]]
    variance = _split_variance(_covariance(left), slopes, usual**2, hidden, len(left))

    gain = _gain(slopes, variance)
    for driver in np.flatnonzero(hidden):  # its noise is that of the samples in which it is known after all
        weights = slopes[:, driver] / variance[count:]
        shown = left[~linear.unknown[:, driver]] @ weights / (slopes[:, driver] @ weights + _TINY)
        seen = shown[~np.isnan(shown)]
        variance[driver] = max(_OWN_SHARE * float(np.mean(seen**2)) if len(seen) else 0.0, _ON_STOP**2)
        usual[driver] = _ON_STOP
    own = np.where(np.isnan(left), np.nan, np.nan_to_num(left) @ gain[count:].T)
    lasting, memory = _persistence(own, float(np.median(samples.elapsed)))
    # The drivers' noise shows too faintly for its own persistence, so it gets that of the others.
    lasting = np.concatenate([np.full(count, lasting.mean() if lasting.size else 0.0), lasting])
    memory = np.concatenate([np.full(count, np.median(memory) if memory.size else 1.0), memory])
    return SensorNoise(
        total=np.sqrt(np.maximum(variance, (_LEAST_SHARE * usual) ** 2)),
        lasting=lasting * (plant.is_watched & ~hidden),
        memory=memory,
        tolerance=np.maximum([each.tolerance for each in instruments], _resolutions(samples) / plant.scales),
        driver_gain=(gain * ~hidden[:, None])[:count],
    )


def _gain(slopes: FloatArray, variance: FloatArray) -> FloatArray:
    """(signals, measured): from a sample's residuals to the likeliest noise of each signal."""
    return np.asarray(variance[:, None] * np.linalg.solve((slopes * variance) @ slopes.T, slopes).T)


def _covariance(left: FloatArray, lag: int = 0) -> FloatArray:
    seen, values, end = ~np.isnan(left) * 1.0, np.nan_to_num(left), len(left) - lag
    covariance: FloatArray = values[lag:].T @ values[:end] / np.maximum(seen[lag:].T @ seen[:end], 1)
    return covariance


def _split_variance(
    covariance: FloatArray, slopes: FloatArray, usual: FloatArray, fixed: BoolArray, count: int
) -> FloatArray:
    """Share a covariance among independent sources, since noise in a driver reaches all signals together.

    This is expectation maximisation for factor analysis with known loadings.
    """
    variance = usual.copy()
    for _ in range(_EM_ROUNDS):
        gain = _gain(slopes, variance)
        seen = np.vecdot(gain @ covariance, gain) + variance * (1 - np.vecdot(gain, slopes.T))
        variance = np.where(fixed, usual, (count * np.abs(seen) + _PRIOR_SAMPLES * usual) / (count + _PRIOR_SAMPLES))
    return variance


def _persistence(left: FloatArray, step: float) -> tuple[FloatArray, FloatArray]:
    """Fit white plus exponentially fading noise to each signal's autocorrelation."""
    lags = np.arange(1, _LONGEST_LAG + 1)
    total = np.maximum(np.diag(_covariance(left)), _TINY)
    correlation = np.array([np.diag(_covariance(left, lag)) for lag in lags.tolist()]) / total
    shapes = np.exp(-lags / _MEMORIES[:, None])
    lengths = np.linalg.norm(shapes, axis=1)
    matches = shapes @ correlation / lengths[:, None]
    best, match = matches.argmax(axis=0), matches.max(axis=0)
    significant = match * np.sqrt(len(left)) > _SIGNIFICANT
    return np.where(significant, np.minimum(match / lengths[best], _MOST_LASTING), 0.0), _MEMORIES[best] * step


def _resolutions(samples: Samples) -> FloatArray:
    """The resolution of each signal that is coarse enough to repeat itself."""
    changes = np.abs(np.diff(samples.readings, axis=0))
    smallest = np.where(changes > 0, changes, np.inf).min(axis=0)
    return np.where(((changes == 0).mean(axis=0) > _COARSE) & np.isfinite(smallest), smallest, 0.0)
