"""How much a healthy ring scatters about its pattern, and the detection threshold that follows from that."""

import math
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.monitors.ring.readings import median_of
from gaspath.domain.arrays import FloatArray, Records, RecordView
from gaspath.domain.kernel import compiled, inlined
from gaspath.domain.statistics import SD_PER_MAD

LEAST_NOISE = 0.2  # K; a smoothed or rounded export looks quieter than any thermocouple is
CLIP = 3.0  # standard deviations, at which an error is clipped before it is learnt from
THRESHOLD_SIGMAS = 3.6  # a threshold is at least so many standard deviations of the errors that last

_LEAST_THRESHOLD = 3.4  # K; three fifths of what 1 % of one combustor's fuel makes
_NOISE_SIGMAS = 1.6  # and so many of the hourly noise; fewer, as the cumulative sums average that away
_RING_SIGMAS = 3.0  # and so many of the scatter round the ring in the same hour, so that a poor pattern raises no spot
_CHANCE_SCATTER = 1.5  # times the noise's variance, which one hour's scatter may show by chance
_LEAST_WANDER = 0.3  # K squared; keeps the pattern filter following a ring that has been quiet
_MEMORY = 500  # hours over which the variances are averaged: twice the wander's time constant
_LOAD_BANDS, _BANDS_IN_RATING = 14, 10  # the wander's variance is learnt for each tenth of the rating, up to 140 %
_PRIOR_NOISE_HOURS, _PRIOR_WANDER_HOURS = 24.0, 6.0  # what the baseline's noise counts for, as a first guess of each

_RUNNING_MEAN = [("variance", float), ("hours", float)]  # K squared, and the hours that are in it
_NOISE = np.dtype([*_RUNNING_MEAN, ("hours_since_update", np.int64)])  # of the pattern filter
_BAND = np.dtype([*_RUNNING_MEAN, ("reference_variance", float)])  # at the filter's last update in this band


class RingScatter(NamedTuple):
    """Arrays that the loop changes in place."""

    noise: Records  # one record: the scatter from hour to hour
    bands: Records  # by band of load: the wander, which lasts for days

    @classmethod
    def start(cls, noise: float) -> "RingScatter":
        """`noise` is the standard deviation of an hourly reading."""
        bands = np.array([(noise**2, _PRIOR_WANDER_HOURS, np.inf)] * _LOAD_BANDS, _BAND)
        return cls(np.array([(noise**2, _PRIOR_NOISE_HOURS, 0)], _NOISE), bands)


class ErrorVariances(NamedTuple):
    """The parts of a healthy reading's error against the reference, in K squared."""

    noise: float
    wander: float
    reference: float  # what the filter has still to learn of the pattern at this load


@inlined
def band_at(scatter: RingScatter, load: float) -> RecordView:
    return scatter.bands[min(max(int(_BANDS_IN_RATING * load), 0), _LOAD_BANDS - 1)]


@inlined
def error_variances(noise: RecordView, band: RecordView) -> ErrorVariances:
    return ErrorVariances(
        max(noise["variance"], LEAST_NOISE**2), max(band["variance"], _LEAST_WANDER), band["reference_variance"]
    )


@compiled
def robust_sd(errors: FloatArray, scratch: FloatArray) -> float:
    """Of centred errors round the ring, from their median absolute value, so that a spot does not raise it."""
    probes = len(errors)
    for k in range(probes):
        scratch[probes + k] = abs(errors[k])
    return SD_PER_MAD * median_of(scratch[probes:], scratch) * probes / (probes - 1)


@inlined
def size_threshold(
    variances: ErrorVariances, ring_sd: float, errors: FloatArray, wander: FloatArray, scratch: FloatArray
) -> float:
    """The least size of a fault that can be told in this hour. `ring_sd` is the `robust_sd` of the errors."""
    lasting_sd, noise_sd = math.sqrt(variances.wander + variances.reference), math.sqrt(variances.noise)
    threshold = max(_LEAST_THRESHOLD, THRESHOLD_SIGMAS * lasting_sd, _NOISE_SIGMAS * noise_sd)
    if _RING_SIGMAS * ring_sd > threshold:
        # Scatter that the wander or the noise explains is allowed for already.
        excess = min(ring_sd, robust_sd(errors - wander, scratch)) ** 2 - _CHANCE_SCATTER * variances.noise
        threshold = max(threshold, _RING_SIGMAS * math.sqrt(max(excess, 0.0)))
    return threshold


@inlined
def learn_wander(band: RecordView, variances: ErrorVariances, ring_sd: float) -> None:
    """From the part of this hour's scatter that is neither noise nor the reference's error."""
    rest = ring_sd**2 - variances.noise - variances.reference
    _add_to_mean(band, min(rest, CLIP**2 * (variances.noise + variances.wander)))


@compiled
def learn_noise(noise: RecordView, variances: ErrorVariances, errors: FloatArray, previous: FloatArray) -> None:
    """From the errors' change since the hour before, which has twice the noise's variance."""
    total, count, most = 0.0, 0, 2 * CLIP**2 * variances.noise
    for k in range(len(errors)):
        change = errors[k] - previous[k]
        if not np.isnan(change):
            total, count = total + min(change**2, most), count + 1
    if count:
        _add_to_mean(noise, total / count / 2)


@inlined
def _add_to_mean(mean: RecordView, variance: float) -> None:
    mean["hours"] = min(mean["hours"] + 1, _MEMORY)
    mean["variance"] += (variance - mean["variance"]) / mean["hours"]
