"""A Kalman filter for the healthy pattern round the ring, and for the swirl that turns it.

The pattern is a part that turns with the swirl, a part that stays and depends smoothly on load, and a slow wander of
each. The thermocouples are evenly spaced, so a Fourier transform round the ring splits this into one small filter for
each harmonic. Only the swirl's parameters couple those, and they are estimated apart by the two-stage filter of
Friedland (1969). The reference pattern is all but the wander. It has no process noise, so it never follows a spot.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaspath.diagnosis.monitors.ring.geometry import Geometry
from gaspath.diagnosis.monitors.ring.swirl import BUMPS, SwirlPrior
from gaspath.domain.arrays import FloatArray
from gaspath.domain.kernel import compiled
from gaspath.inference import small_matrices

ComplexArray = NDArray[np.complex128]

# Each harmonic's states. The thermocouples alias harmonic `probes - m` of the turning part to harmonic m.
_TURNING, _ALIASED, _FIXED, _BY_LOAD = range(4)
_TURNING_WANDER, _FIXED_WANDER = _BY_LOAD + BUMPS, _BY_LOAD + BUMPS + 1
_STATES = _FIXED_WANDER + 1

# Standard deviations at one thermocouple, before any reading.
_FIXED_SD = 7.0  # K, of the part that stays: the thermocouples' offsets and the shape of the duct
_BY_LOAD_SD = 3.0  # of each bump in load, in hourly noises, as a rougher ring also follows the model less well
_LEAST_BY_LOAD = 2.0  # K

_WANDER_HOURS = 250.0  # the wander's time constant: about ten days
# The swirl's errors are much the same hour after hour (noise in the load, a chart's shape), so this many count as one.
_CORRELATED_HOURS = 100.0
_SWEEPS = 8  # of Gauss-Seidel, for missing thermocouples


class Pattern(NamedTuple):
    """Arrays that the kernels change in place."""

    mean: ComplexArray  # (harmonics, states)
    covariance: ComplexArray  # (harmonics, states, states), as if the swirl were known
    sensitivity: ComplexArray  # of the mean to the swirl's parameters: (harmonics, states, parameters)
    swirl: FloatArray  # its parameters
    swirl_covariance: FloatArray
    origin: FloatArray  # see SwirlPrior
    waves: FloatArray  # (2, harmonics, probes): the cosine and the sine of each harmonic at each thermocouple
    streak_shares: FloatArray  # each harmonic's share of the turning wander


class PatternWorkspace(NamedTuple):
    """What `predict` and `linearise` leave for `update`, by harmonic."""

    regressors: ComplexArray  # the measurement matrix, H
    cross: ComplexArray  # the covariance of the states with the reading
    slopes: ComplexArray  # of the reading in the swirl's parameters
    reference: FloatArray  # by thermocouple
    wander: FloatArray  # likewise


def prior_pattern(geometry: Geometry, swirl: SwirlPrior, noise: float) -> Pattern:
    """The filter before any reading. A harmonic's mean square amplitude is twice its variance at a thermocouple."""
    harmonics = np.arange(1, geometry.probes // 2 + 1)
    variances = np.zeros((len(harmonics), _STATES))
    variances[:, :_FIXED] = geometry.turning_variances()
    variances[:, _FIXED] = 2 * _FIXED_SD**2 / len(harmonics)
    by_load = max(_BY_LOAD_SD * noise, _LEAST_BY_LOAD)
    variances[:, _BY_LOAD:_TURNING_WANDER] = (2 * by_load**2 / harmonics / np.sum(1 / harmonics))[:, None]
    streaks = np.exp(-((geometry.usual_width * harmonics) ** 2))
    phases = np.outer(harmonics, geometry.places)
    return Pattern(
        np.zeros(variances.shape, complex),
        (variances[:, :, None] * np.eye(_STATES)).astype(complex),
        np.zeros((*variances.shape, len(swirl.sd)), complex),
        swirl.parameters.copy(),
        np.diag(swirl.sd**2),
        swirl.origin.copy(),
        np.array([np.cos(phases), np.sin(phases)]),
        streaks / streaks.sum(),
    )


def forget_offsets(pattern: Pattern) -> None:
    """For new thermocouples, behind the same combustors."""
    pattern.covariance[:, _FIXED, _FIXED] += 2 * _FIXED_SD**2 / len(pattern.mean)


def workspace(pattern: Pattern) -> PatternWorkspace:
    by_probe = np.zeros(pattern.waves.shape[2])
    slopes = np.zeros((len(pattern.mean), len(pattern.swirl)), complex)
    return PatternWorkspace(np.zeros_like(pattern.mean), np.zeros_like(pattern.mean), slopes, by_probe, by_probe.copy())


@compiled
def swirl_angle(pattern: Pattern, angle: float, terms: FloatArray) -> tuple[float, float]:
    """The chart's angle corrected from the origin on; and the correction at the origin, which moves no reading."""
    correction = 0.0
    for p in range(len(terms)):
        angle += pattern.swirl[p] * (terms[p] - pattern.origin[p])
        correction += pattern.swirl[p] * pattern.origin[p]
    return angle, correction


@compiled
def predict(pattern: Pattern, angle: float, terms: FloatArray, out: PatternWorkspace) -> None:
    """Fill in this hour's regressors and pattern."""
    mean, waves, h, reference, wander = pattern.mean, pattern.waves, out.regressors, out.reference, out.wander
    probes, step = waves.shape[2], complex(math.cos(angle), -math.sin(angle))
    turn, alias = complex(1.0), complex(math.cos(probes * angle), math.sin(probes * angle))
    reference[:], wander[:] = 0.0, 0.0
    for m in range(len(mean)):
        turn *= step
        h[m, _TURNING], h[m, _ALIASED], h[m, _FIXED] = turn, alias * turn, 1.0
        h[m, _TURNING_WANDER], h[m, _FIXED_WANDER] = turn, 1.0
        for bump in range(BUMPS):
            h[m, _BY_LOAD + bump] = terms[len(terms) - BUMPS + bump]
        reference_part, wander_part = complex(0.0), turn * mean[m, _TURNING_WANDER] + mean[m, _FIXED_WANDER]
        for i in range(_TURNING_WANDER):
            reference_part += h[m, i] * mean[m, i]
        for k in range(probes):
            reference[k] += reference_part.real * waves[0, m, k] - reference_part.imag * waves[1, m, k]
            wander[k] += wander_part.real * waves[0, m, k] - wander_part.imag * waves[1, m, k]


@compiled
def linearise(pattern: Pattern, terms: FloatArray, out: PatternWorkspace) -> float:
    """After `predict`, fill in the rest. Returns the variance of the reference at one thermocouple."""
    mean, covariance, sensitivity = pattern.mean, pattern.covariance, pattern.sensitivity
    h, cross, slopes = out.regressors, out.cross, out.slopes
    probes, parameters, variance = len(out.reference), len(terms), 0.0
    for m in range(len(mean)):
        for i in range(_STATES):
            total = complex(0.0)
            for j in range(_STATES):
                if j == _TURNING_WANDER and i < j:  # the sum so far is over the reference's states alone
                    variance += (h[m, i] * total).real / 2
                total += covariance[m, i, j] * h[m, j].conjugate()
            cross[m, i] = total
        aliased, turning = h[m, _ALIASED] * mean[m, _ALIASED], h[m, _TURNING] * mean[m, _TURNING]
        by_angle = 1j * ((probes - m - 1) * aliased - (m + 1) * turning)
        for p in range(parameters):
            total = by_angle * (terms[p] - pattern.origin[p])
            for i in range(_STATES):
                total += h[m, i] * sensitivity[m, i, p]
            slopes[m, p] = total
        for p in range(parameters):
            for q in range(parameters):
                product = slopes[m, p].real * slopes[m, q].real + slopes[m, p].imag * slopes[m, q].imag
                variance += pattern.swirl_covariance[p, q] * product / 2
    return variance


@compiled
def update(
    pattern: Pattern, work: PatternWorkspace, innovation: FloatArray, noise: float, wander: float, hours: int
) -> None:
    """The measurement update for one hour, and the time update for the `hours` since the last.

    `noise` and `wander` are variances at one thermocouple.
    """
    mean, covariance, sensitivity, waves = pattern.mean, pattern.covariance, pattern.sensitivity, pattern.waves
    h, cross, slopes = work.regressors, work.cross, work.slopes
    probes, parameters = len(innovation), len(pattern.swirl)
    change, gains = np.zeros(parameters), np.empty(parameters)
    variances = np.full(len(mean), 4 * noise / probes)  # of a harmonic's complex amplitude, for white noise
    for m in range(len(mean)):
        for i in range(_STATES):
            variances[m] += (h[m, i] * cross[m, i]).real
    _fill_in(innovation, variances, waves[0])

    # Each harmonic's filter, as if the swirl were known; and then the second stage, for the swirl's `change`.
    for m in range(len(mean)):
        real, imaginary = 0.0, 0.0
        for k in range(probes):
            real += innovation[k] * waves[0, m, k]
            imaginary -= innovation[k] * waves[1, m, k]
        error = complex(real, imaginary) * ((1 if 2 * (m + 1) == probes else 2) / probes)  # the highest has no sine
        variance = variances[m]
        for i in range(_STATES):
            gain = cross[m, i] * (1 / variance)
            mean[m, i] += gain * error
            for j in range(i, _STATES):
                covariance[m, i, j] -= gain * cross[m, j].conjugate()
                covariance[m, j, i] = covariance[m, i, j].conjugate()
            covariance[m, i, i] = covariance[m, i, i].real
            for p in range(parameters):
                sensitivity[m, i, p] -= gain * slopes[m, p]
        of_each_part = _CORRELATED_HOURS / hours * variance / 2
        _update_swirl(pattern.swirl_covariance, change, gains, slopes[m].real, error.real, of_each_part)
        _update_swirl(pattern.swirl_covariance, change, gains, slopes[m].imag, error.imag, of_each_part)

    for p in range(parameters):
        pattern.swirl[p] += change[p]
    for m in range(len(mean)):
        for i in range(_STATES):
            for p in range(parameters):
                mean[m, i] += sensitivity[m, i, p] * change[p]
    _advance_wander(pattern, wander, hours)


@compiled
def _advance_wander(pattern: Pattern, wander: float, hours: int) -> None:
    """The time update of a first-order Gauss-Markov process, half of whose variance turns with the swirl."""
    mean, covariance, sensitivity = pattern.mean, pattern.covariance, pattern.sensitivity
    kept, parameters = math.exp(-hours / _WANDER_HOURS), len(pattern.swirl)
    for m in range(len(mean)):
        for i in range(_TURNING_WANDER, _STATES):
            mean[m, i] *= kept
            for j in range(_STATES):
                covariance[m, i, j] *= kept
                covariance[m, j, i] *= kept
            for p in range(parameters):
                sensitivity[m, i, p] *= kept
        covariance[m, _TURNING_WANDER, _TURNING_WANDER] += (1 - kept**2) * wander * pattern.streak_shares[m]
        covariance[m, _FIXED_WANDER, _FIXED_WANDER] += (1 - kept**2) * wander / len(mean)


@compiled
def _fill_in(innovation: FloatArray, variances: FloatArray, cosines: FloatArray) -> None:
    """Put in each NaN's place what the others lead one to expect, so that it teaches nothing. By Gauss-Seidel."""
    probes, missing = len(innovation), np.isnan(innovation)
    precision = np.zeros(probes)  # between thermocouples that are so many apart
    for k in range(probes):
        innovation[k] = 0.0 if missing[k] else innovation[k]
        for m in range(len(variances)):
            precision[k] += cosines[m, k] / variances[m] * (0.5 if 2 * (m + 1) == probes else 1.0)
    for _ in range(_SWEEPS):
        for k in range(probes):
            if missing[k]:
                total = 0.0
                for other in range(probes):
                    total += precision[k - other] * innovation[other]
                innovation[k] -= total / precision[0]


@compiled
def _update_swirl(
    covariance: FloatArray, change: FloatArray, gains: FloatArray, slopes: FloatArray, error: float, variance: float
) -> None:
    """A Kalman update of `change` and `covariance` with one real measurement. `gains` is scratch space."""
    predicted, own = small_matrices.innovate(change, covariance, slopes, gains)
    small_matrices.update(change, covariance, gains, error - predicted, own + variance)
