"""The hourly loop on one fuel: predict the pattern, follow the open faults, test for new ones, and learn.

It stops at any hour that needs a decision. Each test is a cumulative sum of how far a size exceeds a threshold, with
each hour's increment clipped, so that one wrong reading raises no alarm. The threshold follows the ring's own scatter.
"""

import math
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.monitors.ring.following import follow_faults
from gaspath.diagnosis.monitors.ring.geometry import TURN, Geometry
from gaspath.diagnosis.monitors.ring.pattern import Pattern, PatternWorkspace, linearise, predict, swirl_angle, update
from gaspath.diagnosis.monitors.ring.readings import median_of, stands_alone
from gaspath.diagnosis.monitors.ring.records import CUSUM, LIKELY_SPOT, MISFIT
from gaspath.domain.arrays import BoolArray, FloatArray, Records, RecordView
from gaspath.domain.kernel import compiled, kernel
from gaspath.domain.statistics import SD_PER_MAD

LEAST_SIZE = 3.4  # K; three fifths of what 1 % of one combustor's fuel makes
_CREEP_FACTOR = 1.45  # the threshold against the reference, over that of a step from the pattern of the last days
HYSTERESIS = 0.65  # of the threshold; a fault that is smaller than this has ended
_SIGMAS = 3.6  # of the lasting scatter, in a threshold
_NOISE_SIGMAS = 1.6  # of the hourly noise, which the sums average away
_STANDS_OUT = 3.0  # times the scatter round the ring in the same hour, so that a poor pattern raises no spot
_PROBE_FACTOR = 1.25  # one thermocouple's threshold over a streak's, which averages several
LONE_FACTOR = 2.5  # a lone reading this many thresholds off is a dropout
EXPLAINS_SPREAD = 0.25  # a spot of this share of the spread accounts for its being beyond the limit
_FREEZE_LEARNING = 0.06  # share of its alarm from which a sum stops the pattern from being learnt
_LEAST_WANDER = 0.3  # K squared
_LEAST_NOISE = 0.04  # K squared
_LEAST_MISFIT = 3.0  # K squared
_MISFIT_RATIO = 6.0  # of the variance round the ring to the expected one, in an hour that does not fit
_LEARNT_RATIO = 4.0  # of the reference's variance to the ring's own, below which the pattern counts as learnt
_CHANCE_SCATTER = 1.5  # times the noise's variance, which one hour's scatter may show by chance
_CLIP = 3.0  # standard deviations, beyond which an error teaches no more
_MEMORY = 500  # hours over which the scatter is learnt
_LOAD_BANDS, _BANDS_IN_RATING = 14, 10  # in each, the lasting scatter is learnt apart
_PRIOR_NOISE_HOURS, _PRIOR_LASTING_HOURS = 24.0, 6.0  # what the baseline's noise counts for in each scatter
_KNOWN_HOURS = 48  # hours in a band, after which its pattern should be known
_MISFIT_MEMORY = 12  # hours over which a misfit's scatter is averaged
_RECOVERY = 0.5  # what a sound hour takes off the sum for a misfit or a spread
_CAUTION = 0.25  # an innovation is halved where a spot may have left twice the noise
_STRIDE = 5  # hours between updates once the pattern is known, since its errors last; no divisor of a day

# The sums at which each test gives its alarm, in hours of full evidence.
SIZE_ALARM, DROPOUT_ALARM, SPREAD_ALARM, MISFIT_ALARM = 4.0, 4.0, 6.0, 24.0
_POOR_FIT = 2.0  # of the sum for a misfit, above which only a spot that stands out from it is looked for
NEW_PATTERN_HOURS = 336  # of misfit; a faulty load signal is mostly mended sooner
# A dropout counts in full, and each further hour of it half. One is out of the mean at once, so there is no hurry.
_STILL_OUT = 0.5
_DROPOUT_FORGIVENESS = 0.06  # for a sound hour, so that a thermocouple that fails twice a day is named

# `pattern_variance` is the reference's when it was last worked out, and `skipped` the hours since the last update.
_SCATTER = np.dtype([("variance", float), ("hours", float), ("pattern_variance", float), ("skipped", np.int64)])


class Detectors(NamedTuple):
    """Arrays that the loop changes in place. The first axis of a test for a size is its sign: cold, then hot."""

    streaks: Records  # by half a spacing, before the swirl
    probes: Records
    dropouts: Records
    spread: Records
    misfit: Records  # of the whole pattern
    lasting: Records  # the scatter that lasts for days, by band of load
    noise: Records  # the scatter from hour to hour
    previous: FloatArray  # the last hour's errors
    was_out: BoolArray  # in the last hour
    filters: FloatArray  # see Geometry.matched_filters

    @classmethod
    def start(cls, geometry: Geometry, noise: float) -> "Detectors":
        probes = geometry.probes
        streaks, singles, dropouts, spread = (np.zeros(n, CUSUM) for n in ((2, 2 * probes), (2, probes), probes, 1))
        misfit = np.zeros(1, MISFIT)
        lasting, hourly = np.zeros(_LOAD_BANDS, _SCATTER), np.array([(noise**2, _PRIOR_NOISE_HOURS, 0.0, 0)], _SCATTER)
        lasting["variance"], lasting["hours"], lasting["pattern_variance"] = noise**2, _PRIOR_LASTING_HOURS, np.inf
        filters = np.ascontiguousarray(geometry.matched_filters().T)
        return cls(
            streaks,
            singles,
            dropouts,
            spread,
            misfit,
            lasting,
            hourly,
            np.zeros(probes),
            np.zeros(probes, bool),
            filters,
        )


@kernel
def run(
    hours: Records, first: int, pattern: Pattern, detectors: Detectors, faults: Records, at: PatternWorkspace
) -> int:
    """Go on from hour `first` until one needs a decision, and return that hour; or the number of hours."""
    probes = len(detectors.previous)
    errors, spots, near, scratch = np.empty(probes), np.empty(probes), np.empty(probes), np.empty(2 * probes)
    for index in range(first, len(hours)):
        hour = hours[index]
        hour["angle"], hour["correction"] = swirl_angle(pattern, hour["chart_angle"], hour["terms"])
        predict(pattern, hour["angle"], hour["terms"], at)
        for k in range(probes):
            errors[k] = hour["residual"][k] = hour["readings"][k] / hour["gain"] - at.reference[k]
        decide = follow_faults(hour, faults, errors, spots, near, scratch)

        # The threshold: above the noise, the lasting scatter, and what is not yet known of the pattern.
        lasting, noise = (
            detectors.lasting[min(max(int(_BANDS_IN_RATING * hour["load"]), 0), _LOAD_BANDS - 1)],
            detectors.noise[0],
        )
        hourly, wander = max(noise["variance"], _LEAST_NOISE), max(lasting["variance"], _LEAST_WANDER)
        noise["skipped"] += 1
        is_update = (
            noise["skipped"] >= _STRIDE or lasting["hours"] < _KNOWN_HOURS or lasting["pattern_variance"] > wander
        )
        if is_update:
            lasting["pattern_variance"] = linearise(pattern, hour["terms"], at)
        unlearnt, scatter = lasting["pattern_variance"], _scatter(errors, scratch)
        threshold = max(LEAST_SIZE, _SIGMAS * math.sqrt(wander + unlearnt), _NOISE_SIGMAS * math.sqrt(hourly))
        if _STANDS_OUT * scatter > threshold:
            fresh = min(scatter, _scatter(errors - at.wander, scratch))
            threshold = max(threshold, _STANDS_OUT * math.sqrt(max(fresh**2 - _CHANCE_SCATTER * hourly, 0.0)))
        expected = hourly + wander + unlearnt
        misfit = lasting["hours"] >= _KNOWN_HOURS and scatter**2 > max(_LEAST_MISFIT, _MISFIT_RATIO * expected)
        decide |= _test_misfit(detectors.misfit[0], misfit, scatter, hour["time"])
        if (
            detectors.misfit[0]["total"] > _POOR_FIT
        ):  # a wrong load makes the pattern wrong in some hours and not in others
            misfit, threshold = True, max(threshold, _SIGMAS * detectors.misfit[0]["scatter"])
        hour["threshold"] = threshold
        hour["is_learnt"] = unlearnt < _LEARNT_RATIO * (hourly + wander)
        offset = 0.0
        for k in range(probes):
            offset += spots[k] / probes
        for k in range(probes):
            hour["unexplained"][k], hour["expected"][k] = errors[k], at.reference[k] + at.wander[k] + spots[k] - offset

        # Test, and learn only from an hour that is far from any alarm.
        nearest_alarm = _test_sizes(hour, detectors, faults, errors, at.wander, near)
        decide |= _test_spread(hour, detectors, faults) or nearest_alarm >= 1
        if nearest_alarm < _FREEZE_LEARNING and not misfit and not np.isnan(scatter):
            _average(lasting, min(scatter**2 - hourly - unlearnt, _CLIP**2 * (hourly + wander)))
            if unlearnt < hourly + wander:
                _learn_noise(detectors, errors)
            if is_update:
                _bound(errors, at.wander, near, faults, _CLIP * math.sqrt(expected), hourly)
                update(pattern, at, errors, hourly, wander, min(noise["skipped"], _STRIDE))
                noise["skipped"] = 0
        for k in range(probes):
            detectors.previous[k] = hour["unexplained"][k]
        if decide:
            return index
    return len(hours)


@compiled
def _bound(
    errors: FloatArray, wander: FloatArray, near: FloatArray, faults: Records, most: float, noise: float
) -> None:
    """Turn the errors into innovations that are safe to learn from."""
    # What is left of a spot is not learnt, unless the pattern round it is still to be learnt too.
    caution = _CAUTION / noise
    for fault in faults:
        caution *= not fault["from_start"]
    for k in range(len(errors)):
        if not np.isnan(errors[k]):
            errors[k] = min(max(errors[k] - wander[k], -most), most) / (1 + caution * near[k] ** 2)


@compiled
def _test_sizes(
    hour: RecordView, detectors: Detectors, faults: Records, errors: FloatArray, wander: FloatArray, near: FloatArray
) -> float:
    """Blank the dropouts in `errors`, and return the largest sum as a share of its alarm."""
    probes, time, threshold, largest = len(errors), hour["time"], hour["threshold"], 0.0
    streaks, singles, filters, was_out, previous = (
        detectors.streaks,
        detectors.probes,
        detectors.filters,
        detectors.was_out,
        detectors.previous,
    )
    sizes, steps, dropouts = np.zeros(2 * probes), np.zeros(2 * probes), 0.0
    least = np.sqrt(threshold**2 + near**2)
    for k in range(probes):
        size, step = (0.0, 0.0) if np.isnan(errors[k]) else (errors[k], errors[k] - wander[k])
        largest = max(largest, _test_size(singles[0, k], singles[1, k], size, step, _PROBE_FACTOR * least[k], time))
        failed = np.isnan(hour["readings"][k])
        if failed:
            for fault in faults:
                failed &= fault["probe"] != k
        # On a sparse ring a streak stands alone too, but it does not come within an hour.
        tolerance = LONE_FACTOR * threshold + near[k]
        if was_out[k] or abs(errors[k] - previous[k]) > tolerance:
            failed |= stands_alone(hour["unexplained"], k, tolerance)
        evidence = (_STILL_OUT if was_out[k] else 1.0) if failed else -_DROPOUT_FORGIVENESS
        dropouts, was_out[k] = max(dropouts, _add(detectors.dropouts[k], evidence, time)), failed
        if failed:
            errors[k] = np.nan
        elif not np.isnan(errors[k]):
            for place in range(2 * probes):
                sizes[place] += filters[k, place] * size
                steps[place] += filters[k, place] * step
    shift = round(hour["angle"] * 2 * probes / TURN) % (2 * probes)
    for place in range(2 * probes):
        cold, hot = streaks[0, place - shift], streaks[1, place - shift]  # a negative index goes round
        largest = max(largest, _test_size(cold, hot, sizes[place], steps[place], least[place // 2], time))
    # Dropouts are blanked, so they need not hold up the learning.
    return 1.0 if dropouts >= DROPOUT_ALARM else largest / SIZE_ALARM


@compiled
def _test_size(cold: RecordView, hot: RecordView, size: float, step: float, threshold: float, time: int) -> float:
    """`size` is against the reference, and `step` against the reference with its wander."""
    if abs(size) < HYSTERESIS * threshold and cold["total"] == 0 and hot["total"] == 0:
        return 0.0  # as nearly always
    size, step = size / threshold, step / threshold
    # A step back towards the reference is no fault.
    evidence = max(abs(size) / _CREEP_FACTOR, min(abs(step), abs(size) / HYSTERESIS) if step * size > 0 else 0.0) - 1
    return max(_add(cold, evidence if size < 0 else -1.0, time), _add(hot, evidence if size > 0 else -1.0, time))


@compiled
def _test_misfit(test: RecordView, misfit: bool, scatter: float, time: int) -> bool:
    """Whether the whole pattern has ceased to fit, fits again, or has not fitted for so long that it must be new."""
    if misfit:
        test["scatter"] = (
            scatter if test["total"] == 0 else test["scatter"] + (scatter - test["scatter"]) / _MISFIT_MEMORY
        )
        test["last"] = time
    test["total"] = min(_add(test, 1.0 if misfit else -_RECOVERY, time), MISFIT_ALARM)
    if test["is_reported"]:
        return bool(test["total"] == 0 or test["hours"] >= NEW_PATTERN_HOURS)
    return bool(test["total"] >= MISFIT_ALARM)


@compiled
def _test_spread(hour: RecordView, detectors: Detectors, faults: Records) -> bool:
    lowest, highest = np.inf, -np.inf
    for k in range(len(hour["readings"])):
        sound = not np.isnan(hour["readings"][k])
        for fault in faults:
            sound &= fault["probe"] != k or fault["spot_chance"] >= LIKELY_SPOT
        if sound:
            lowest, highest = min(lowest, hour["readings"][k]), max(highest, hour["readings"][k])
    hour["spread"] = highest - lowest
    beyond = hour["spread"] > hour["limit"]
    for fault in faults:
        explains = fault["from_start"] or abs(fault["size_k"]) > EXPLAINS_SPREAD * hour["spread"]
        beyond &= not (explains and fault["spot_chance"] >= LIKELY_SPOT)
    return _add(detectors.spread[0], 1.0 if beyond else -_RECOVERY, hour["time"]) >= SPREAD_ALARM


@compiled
def _add(cusum: RecordView, evidence: float, time: int) -> float:
    if cusum["total"] == 0:
        if evidence <= 0:
            return 0.0
        cusum["start"], cusum["hours"] = time, 0
    cusum["total"] = max(cusum["total"] + min(max(evidence, -1.0), 1.0), 0.0)
    cusum["hours"] += 1
    return float(cusum["total"])


@compiled
def _scatter(errors: FloatArray, scratch: FloatArray) -> float:
    """A standard deviation that a spot does not raise."""
    probes = len(errors)
    for k in range(probes):
        scratch[probes + k] = abs(errors[k])
    return SD_PER_MAD * median_of(scratch[probes:], scratch) * probes / (probes - 1)


@compiled
def _learn_noise(detectors: Detectors, errors: FloatArray) -> None:
    total, count, most = 0.0, 0, 2 * _CLIP**2 * max(detectors.noise[0]["variance"], _LEAST_NOISE)
    for k in range(len(errors)):
        change = errors[k] - detectors.previous[k]
        if not np.isnan(change):
            total, count = total + min(change**2, most), count + 1
    if count:
        _average(detectors.noise[0], total / count / 2)


@compiled
def _average(scatter: RecordView, variance: float) -> None:
    scatter["hours"] = min(scatter["hours"] + 1, _MEMORY)
    scatter["variance"] += (variance - scatter["variance"]) / scatter["hours"]
