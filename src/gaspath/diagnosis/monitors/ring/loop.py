"""The compiled hourly loop on one fuel: predict the pattern, follow the open faults, test for new ones, and learn."""

import math

import numpy as np

from gaspath.diagnosis.monitors.ring.detection import Detectors, check_misfit, check_sizes, check_spread
from gaspath.diagnosis.monitors.ring.following import follow_faults
from gaspath.diagnosis.monitors.ring.pattern import Pattern, PatternWorkspace, linearise, predict, swirl_angle, update
from gaspath.diagnosis.monitors.ring.scatter import (
    CLIP,
    THRESHOLD_SIGMAS,
    ErrorVariances,
    RingScatter,
    band_at,
    error_variances,
    learn_noise,
    learn_wander,
    robust_sd,
    size_threshold,
)
from gaspath.domain.arrays import FloatArray, Records
from gaspath.domain.kernel import compiled, kernel

_KNOWN_HOURS = 48  # in a band of load, after which its pattern should be known
_UPDATE_HOURS = 5  # between the filter's updates from then on, since its errors last; no divisor of a day
_LEARNT_RATIO = 4.0  # of the reference's variance to the ring's own, below which the pattern counts as learnt
# The whole pattern misfits in an hour whose variance round the ring is so many times the expected one, and is at
# least so many K squared, which is a standard deviation of half the least threshold.
_MISFIT_RATIO, _LEAST_MISFIT = 6.0, 3.0
_POOR_FIT = 2.0  # the misfit's sum, in hours, above which only a spot that stands out from the misfit is looked for
_FREEZE_LEARNING = 0.06  # share of its alarm from which a sum stops the learning, lest a growing fault be learnt
_HALF_WEIGHT = 2.0  # an innovation is halved where an open spot may have left so many standard deviations of the noise


@kernel
def run_hours(
    hours: Records,
    first: int,
    pattern: Pattern,
    scatter: RingScatter,
    detectors: Detectors,
    faults: Records,
    work: PatternWorkspace,
) -> int:
    """Go on from hour `first` until one needs a decision, and return that hour; or else the number of hours."""
    probes = len(detectors.previous)
    errors, spots, spot_error, scratch = np.empty(probes), np.empty(probes), np.empty(probes), np.empty(2 * probes)
    for index in range(first, len(hours)):
        # Take the reference and the open faults off the readings.
        hour = hours[index]
        hour["angle"], hour["correction"] = swirl_angle(pattern, hour["chart_angle"], hour["terms"])
        predict(pattern, hour["angle"], hour["terms"], work)
        for k in range(probes):
            errors[k] = hour["residual"][k] = hour["readings"][k] / hour["relative_rise"] - work.reference[k]
        needs_decision = follow_faults(hour, faults, errors, spots, spot_error, scratch)
        spots_mean = 0.0
        for k in range(probes):
            spots_mean += spots[k] / probes
        for k in range(probes):
            hour["unexplained"][k] = errors[k]
            hour["expected"][k] = work.reference[k] + work.wander[k] + spots[k] - spots_mean

        # Find how large a healthy ring's errors may be.
        noise, band = scatter.noise[0], band_at(scatter, hour["load"])
        noise["hours_since_update"] += 1
        variances, is_known = error_variances(noise, band), band["hours"] >= _KNOWN_HOURS
        updates = noise["hours_since_update"] >= _UPDATE_HOURS or not is_known or variances.reference > variances.wander
        if updates:
            band["reference_variance"] = linearise(pattern, hour["terms"], work)
            variances = error_variances(noise, band)
        ring_sd, own_variance = robust_sd(errors, scratch), variances.noise + variances.wander
        hour["threshold"] = size_threshold(variances, ring_sd, errors, work.wander, scratch)
        hour["is_learnt"] = variances.reference < _LEARNT_RATIO * own_variance

        # Test.
        misfits = is_known and ring_sd**2 > max(_LEAST_MISFIT, _MISFIT_RATIO * (own_variance + variances.reference))
        misfit = detectors.misfit[0]
        needs_decision |= check_misfit(misfit, misfits, ring_sd, hour["time"])
        if misfit["total"] > _POOR_FIT:  # a wrong load makes the pattern wrong in some hours and not in others
            misfits, hour["threshold"] = True, max(hour["threshold"], THRESHOLD_SIGMAS * misfit["scatter"])
        share_of_alarm = check_sizes(hour, detectors, faults, errors, work.wander, spot_error)
        needs_decision |= check_spread(hour, detectors.spread[0], faults) or share_of_alarm >= 1

        # Learn, but only from an hour that is far from any alarm.
        if share_of_alarm < _FREEZE_LEARNING and not misfits and not np.isnan(ring_sd):
            learn_wander(band, variances, ring_sd)
            if variances.reference < own_variance:
                learn_noise(noise, variances, errors, detectors.previous)
            if updates:
                _to_innovations(errors, work.wander, spot_error, faults, variances)
                elapsed = min(noise["hours_since_update"], _UPDATE_HOURS)
                update(pattern, work, errors, variances.noise, variances.wander, elapsed)
                noise["hours_since_update"] = 0
        for k in range(probes):
            detectors.previous[k] = hour["unexplained"][k]
        if needs_decision:
            return index
    return len(hours)


@compiled
def _to_innovations(
    errors: FloatArray, wander: FloatArray, spot_error: FloatArray, faults: Records, variances: ErrorVariances
) -> None:
    """In place: take the wander off, clip, and give little weight to what an open spot may have left."""
    most = CLIP * math.sqrt(variances.noise + variances.wander + variances.reference)
    discount = 1 / _HALF_WEIGHT**2 / variances.noise
    for fault in faults:
        if fault["from_start"]:  # the pattern round it is still to be learnt too
            discount = 0.0
    for k in range(len(errors)):
        if not np.isnan(errors[k]):
            errors[k] = min(max(errors[k] - wander[k], -most), most) / (1 + discount * spot_error[k] ** 2)
