"""Fault detection by cumulative sums (CUSUM): of sizes, of dropouts, of the spread and of the whole pattern's misfit.

Each hour adds its evidence to a sum, which never falls below zero. The evidence is clipped to ±1, so that one wrong
reading raises no alarm, and a sum is therefore in hours of full evidence.
"""

from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.monitors.ring.geometry import TURN, Geometry
from gaspath.diagnosis.monitors.ring.readings import stands_alone
from gaspath.diagnosis.monitors.ring.records import explains_spread, is_spot
from gaspath.domain.arrays import BoolArray, FloatArray, Records, RecordView
from gaspath.domain.kernel import compiled

# The sums at which each test alarms, in hours.
SIZE_ALARM, DROPOUT_ALARM, SPREAD_ALARM, MISFIT_ALARM = 4.0, 4.0, 6.0, 24.0
NEW_PATTERN_HOURS = 336  # of misfit, after which the pattern is learnt anew; a faulty load signal is mended sooner

# In thresholds, as set for a streak that has stepped away from the pattern of the last days.
HYSTERESIS = 0.65  # a fault that is smaller than this has ended
DROPOUT_SIZE = 2.5  # a reading this far off, while its neighbours are not, is a dropout
_DRIFT_SIZE = 1.45  # the threshold against the reference alone, from which the wander takes a healthy ring
_PROBE_SIZE = 1.25  # that for one thermocouple, which is noisier than a streak's mean of several

# The evidence of one hour.
_NORMAL_HOUR = -0.5  # against a misfit or a spread, so that one in more than a third of the hours adds up
_STILL_OUT = 0.5  # of each hour of a dropout after its first; it is out of the mean at once, so there is no hurry
_NO_DROPOUT = -0.06  # so little that a thermocouple that fails twice a day is named

_MISFIT_MEMORY = 12  # hours over which a misfit's scatter is averaged

# A cumulative sum, with the time at which it left zero and the hours since.
_CUSUM = np.dtype([("total", float), ("start", np.int64), ("hours", np.int64)])
# That of the whole pattern's misfit, with its last such hour and its scatter round the ring in K.
_MISFIT = np.dtype([*_CUSUM.descr, ("last", np.int64), ("scatter", float), ("is_reported", bool)], align=True)


class Detectors(NamedTuple):
    """Arrays that the loop changes in place. The first axis of a test for a size is its sign: cold, then hot."""

    streaks: Records  # a test for each centre, at every half spacing before the swirl
    probes: Records  # a test of each thermocouple's size
    dropouts: Records  # by thermocouple
    spread: Records  # one test
    misfit: Records  # one test
    previous: FloatArray  # the last hour's errors
    was_out: BoolArray  # whether each thermocouple dropped out in the last hour
    filters: FloatArray  # Geometry.matched_filters, transposed

    @classmethod
    def start(cls, geometry: Geometry) -> "Detectors":
        return cls(
            streaks=np.zeros((2, 2 * geometry.probes), _CUSUM),
            probes=np.zeros((2, geometry.probes), _CUSUM),
            dropouts=np.zeros(geometry.probes, _CUSUM),
            spread=np.zeros(1, _CUSUM),
            misfit=np.zeros(1, _MISFIT),
            previous=np.zeros(geometry.probes),
            was_out=np.zeros(geometry.probes, bool),
            filters=np.ascontiguousarray(geometry.matched_filters().T),
        )


@compiled
def check_sizes(
    hour: RecordView,
    detectors: Detectors,
    faults: Records,
    errors: FloatArray,
    wander: FloatArray,
    spot_error: FloatArray,
) -> float:
    """Test each thermocouple, and each place for a streak. Returns the largest sum as a share of its alarm.

    Dropouts are blanked in `errors`. They need not hold up the learning, so their sums count only once they alarm.
    """
    probes, time, threshold = len(errors), hour["time"], hour["threshold"]
    streaks, singles, filters = detectors.streaks, detectors.probes, detectors.filters
    was_out, previous = detectors.was_out, detectors.previous
    streak_sizes, streak_steps = np.zeros(2 * probes), np.zeros(2 * probes)
    thresholds, largest, dropouts = np.sqrt(threshold**2 + spot_error**2), 0.0, 0.0
    for k in range(probes):
        size, step = (0.0, 0.0) if np.isnan(errors[k]) else (errors[k], errors[k] - wander[k])
        largest = max(largest, _check_size(singles[0, k], singles[1, k], size, step, _PROBE_SIZE * thresholds[k], time))
        is_out = np.isnan(hour["readings"][k])
        if is_out:
            for fault in faults:
                is_out &= fault["probe"] != k
        # On a sparse ring a streak stands alone too, but it does not come within an hour.
        tolerance = DROPOUT_SIZE * threshold + spot_error[k]
        if was_out[k] or abs(errors[k] - previous[k]) > tolerance:
            is_out |= stands_alone(hour["unexplained"], k, tolerance)
        evidence = (_STILL_OUT if was_out[k] else 1.0) if is_out else _NO_DROPOUT
        dropouts, was_out[k] = max(dropouts, _add(detectors.dropouts[k], evidence, time)), is_out
        if is_out:
            errors[k] = np.nan
        elif not np.isnan(errors[k]):
            for place in range(2 * probes):
                streak_sizes[place] += filters[k, place] * size
                streak_steps[place] += filters[k, place] * step
    swirl = round(hour["angle"] * 2 * probes / TURN) % (2 * probes)  # in half spacings
    for place in range(2 * probes):
        cold, hot = streaks[0, place - swirl], streaks[1, place - swirl]  # a negative index goes round
        total = _check_size(cold, hot, streak_sizes[place], streak_steps[place], thresholds[place // 2], time)
        largest = max(largest, total)
    return 1.0 if dropouts >= DROPOUT_ALARM else largest / SIZE_ALARM


@compiled
def check_misfit(test: RecordView, misfits: bool, ring_sd: float, time: int) -> bool:
    """Whether the whole pattern has ceased to fit, fits again, or has not fitted for so long that it must be new."""
    if misfits:
        smoothed = test["scatter"] + (ring_sd - test["scatter"]) / _MISFIT_MEMORY
        test["scatter"], test["last"] = smoothed if test["total"] else ring_sd, time
    test["total"] = min(_add(test, 1.0 if misfits else _NORMAL_HOUR, time), MISFIT_ALARM)
    if test["is_reported"]:
        return bool(test["total"] == 0 or test["hours"] >= NEW_PATTERN_HOURS)
    return bool(test["total"] >= MISFIT_ALARM)


@compiled
def check_spread(hour: RecordView, test: RecordView, faults: Records) -> bool:
    """Fill in the hour's spread. Returns whether it has stayed beyond its limit, with no open spot to explain that."""
    lowest, highest = np.inf, -np.inf
    for k in range(len(hour["readings"])):
        is_valid = not np.isnan(hour["readings"][k])
        for fault in faults:
            is_valid &= fault["probe"] != k or is_spot(fault)
        if is_valid:
            lowest, highest = min(lowest, hour["readings"][k]), max(highest, hour["readings"][k])
    hour["spread"] = highest - lowest
    beyond = hour["spread"] > hour["limit"]
    for fault in faults:
        beyond &= not explains_spread(fault, fault["size_k"], hour["spread"])
    return _add(test, 1.0 if beyond else _NORMAL_HOUR, hour["time"]) >= SPREAD_ALARM


@compiled
def _check_size(cold: RecordView, hot: RecordView, size: float, step: float, threshold: float, time: int) -> float:
    """A two-sided test; returns its larger sum. `size` is against the reference, and `step` against the pattern.

    The evidence is the share by which either passes its threshold. A step counts only if it leads away from the
    reference, and only as far as it leaves a size that would not at once count as ended.
    """
    if abs(size) < HYSTERESIS * threshold and cold["total"] == 0 and hot["total"] == 0:
        return 0.0  # as nearly always
    size, step = size / threshold, step / threshold
    by_step = min(abs(step), abs(size) / HYSTERESIS) if step * size > 0 else 0.0
    evidence = max(abs(size) / _DRIFT_SIZE, by_step) - 1
    return max(_add(cold, evidence if size < 0 else -1.0, time), _add(hot, evidence if size > 0 else -1.0, time))


@compiled
def _add(cusum: RecordView, evidence: float, time: int) -> float:
    """Returns the new sum."""
    if cusum["total"] == 0:
        if evidence <= 0:
            return 0.0
        cusum["start"], cusum["hours"] = time, 0
    cusum["total"] = max(cusum["total"] + min(max(evidence, -1.0), 1.0), 0.0)
    cusum["hours"] += 1
    return float(cusum["total"])
