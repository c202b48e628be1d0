"""Follows the open faults hour by hour: their size, their place, and whether they have ended."""

import math

import numpy as np

from gaspath.diagnosis.monitors.ring.geometry import TURN
from gaspath.diagnosis.monitors.ring.readings import median_of
from gaspath.diagnosis.monitors.ring.records import STREAK, is_spot
from gaspath.domain.arrays import FloatArray, Records, RecordView
from gaspath.domain.kernel import compiled, inlined

# A fault's size.
SIZE_HOURS = 12  # over which it is averaged
_KELVIN_HOURS = 3  # over which the unscaled size is smoothed further, as that also moves with load
_GROWTH = 1.5  # a size has grown if it is so many times an earlier one, plus a margin
_JUMP_MARGIN = 2.0  # that margin, in thresholds, for one hour's size
_JUMP_HOURS = 3  # in a row, after which so much larger a size is taken as it is

# Its reviews. One is put off while the size stays within so many thresholds of that at the last.
_STEADY_SIZE = 0.5
_SETTLED_HOURS, _LONGEST_WAIT = 48, 96  # but only from this age, and for so many hours

# Its end.
_END_HOURS, _END_HOURS_IF_ERRATIC = 12, 36  # normal hours that end it; an erratic one looks normal between its jumps
_FAULTY_HOUR = 3.0  # normal hours that one faulty hour takes back
_SAME_LOAD = 0.15  # share of the rating, within which a load is the spot's own
_NORMAL_ELSEWHERE = 0.1  # what a normal hour counts for at another load

# The error of a streak's fitted shape, as a share of its size: near its centre, and anywhere round the ring.
_NEAR_ERROR, _FAR_ERROR = 0.25, 0.03
_NEAR = 3.0  # the first falls off as a streak so many times as wide

# A streak's place.
_DAMPING_SIZE = 3.0  # thresholds; a streak of about this size is followed half way in an hour, and a smaller one less
_SHIFT_DECAY = 0.3  # share of the shift that is lost in an hour, where no streak is left to follow
_FURTHEST_SHIFT = 2.5  # widths; further off it would be another streak
_LEAST_VISIBLE = 0.3  # sum of squares of its shape at the thermocouples, from which its size can be told


@compiled
def follow_faults(
    hour: RecordView,
    faults: Records,
    errors: FloatArray,
    spots: FloatArray,
    spot_error: FloatArray,
    scratch: FloatArray,
) -> bool:
    """Take the open faults out of `errors`, centre those, and say whether a fault needs a decision.

    By thermocouple, `spots` gets the sum of the faults' streaks, and `spot_error` how far that may be off. `scratch`
    is twice as long.
    """
    probes, needs_decision = len(errors), False
    spots[:], spot_error[:] = 0.0, 0.0
    for fault in faults:
        if fault["probe"] != STREAK:
            errors[fault["probe"]] = np.nan
        else:
            for k in range(probes):
                spots[k] += fault["size"] * _streak_at(hour, fault, k, 1.0)
    for fault in faults:
        if fault["probe"] == STREAK:  # each is fitted to what the others leave
            shape, rest = scratch[:probes], scratch[probes:]
            for k in range(probes):
                spots[k] -= fault["size"] * _streak_at(hour, fault, k, 1.0)
                rest[k] = errors[k] - spots[k]
            _move_streak(hour, fault, rest, shape)
            size, is_visible = _fit_size(hour, fault, rest, shape)
            for k in range(probes):
                spots[k] += size * shape[k]
                spot_error[k] += abs(size) * (_NEAR_ERROR * _streak_at(hour, fault, k, _NEAR) + _FAR_ERROR)
            needs_decision |= is_visible and _add_hour(hour, fault, size)
    for k in range(probes):
        errors[k] -= spots[k]
    centre = median_of(errors, scratch)
    for k in range(probes):
        errors[k] -= centre
        hour["residual"][k] -= centre
    for fault in faults:
        if fault["probe"] != STREAK:
            needs_decision |= _add_hour(hour, fault, hour["residual"][fault["probe"]] - spots[fault["probe"]])
    return needs_decision


@compiled
def has_ended(fault: RecordView) -> bool:
    return bool(fault["normal_hours"] >= (_END_HOURS_IF_ERRATIC if fault["erratic"] else _END_HOURS))


@compiled
def needs_review(fault: RecordView) -> bool:
    """At its set time, or later while its size is steady; or at once if it has grown."""
    size, reviewed, threshold = abs(fault["size"]), fault["reviewed_size"], fault["threshold"]
    is_steady = abs(size - reviewed) < _STEADY_SIZE * threshold and fault["review_at"] > _SETTLED_HOURS
    is_due = fault["hours"] >= fault["review_at"] + is_steady * _LONGEST_WAIT
    return bool(is_due or has_grown(size, reviewed, threshold))


@inlined
def has_grown(size: float, earlier: float, margin: float) -> bool:
    return abs(size) > _GROWTH * abs(earlier) + margin


@compiled
def _move_streak(hour: RecordView, fault: RecordView, errors: FloatArray, scratch: FloatArray) -> None:
    """One damped Gauss-Newton step of its shift towards these errors."""
    curvature = (_DAMPING_SIZE * fault["threshold"] / fault["width"]) ** 2
    gradient = -_SHIFT_DECAY * curvature * fault["shift"]
    centre = median_of(errors, scratch)
    for k in range(len(errors)):
        if not np.isnan(errors[k]):
            height = fault["size"] * _streak_at(hour, fault, k, 1.0)
            slope = height * _apart(hour, fault, k) / fault["width"] ** 2
            gradient, curvature = gradient + slope * (errors[k] - centre - height), curvature + slope**2
    furthest = _FURTHEST_SHIFT * fault["width"]
    fault["shift"] = min(max(fault["shift"] + gradient / curvature, -furthest), furthest)


@compiled
def _fit_size(hour: RecordView, fault: RecordView, errors: FloatArray, shape: FloatArray) -> tuple[float, bool]:
    """A streak's size in this hour, by least squares with a free mean, and whether it is visible. Fills in `shape`.

    The last size stands while the streak lies between thermocouples, or under missing ones.
    """
    count = shapes = squares = values = products = 0.0
    for k in range(len(errors)):
        shape[k] = _streak_at(hour, fault, k, 1.0)
        if not np.isnan(errors[k]):
            count, shapes, squares = count + 1, shapes + shape[k], squares + shape[k] ** 2
            values, products = values + errors[k], products + shape[k] * errors[k]
    visible = squares - shapes**2 / count
    if visible > _LEAST_VISIBLE:
        return float((products - shapes * values / count) / visible), True
    fault["shift"] *= 1 - _SHIFT_DECAY  # or a streak that has gone would hide there for good
    return float(fault["size"]), False


@compiled
def _apart(hour: RecordView, fault: RecordView, probe: int) -> float:
    """The angle from the streak's centre to a thermocouple, within half a turn."""
    turns = probe / len(hour["readings"]) - (fault["centre"] + fault["shift"] + hour["angle"]) / TURN
    return float(TURN * (turns - math.floor(turns + 0.5)))


@compiled
def _streak_at(hour: RecordView, fault: RecordView, probe: int, widths: float) -> float:
    """`geometry.streak` at one thermocouple, for a streak so many times as wide as the fault's."""
    return math.exp(-0.5 * (_apart(hour, fault, probe) / (widths * fault["width"])) ** 2)


@compiled
def _add_hour(hour: RecordView, fault: RecordView, size: float) -> bool:
    """Count the hour towards the fault's end, or take its size in. Returns whether the fault needs a decision."""
    fault["hours"] += 1
    # A thermocouple is faulty whichever way it is off, but a streak of the other sign is not this one.
    if (abs(size) if fault["probe"] != STREAK else size * math.copysign(1.0, fault["peak_k"])) < fault["end_level"]:
        if fault["normal_hours"] == 0:
            fault["normal_since"] = hour["time"]
        # A combustor may fail at some loads only, and a narrow streak may have turned out of sight.
        elsewhere = is_spot(fault) and abs(hour["load"] - fault["load"]) > _SAME_LOAD
        fault["normal_hours"] += _NORMAL_ELSEWHERE if elsewhere else 1.0
    else:
        fault["normal_hours"] = 0.0 if fault["erratic"] else max(fault["normal_hours"] - _FAULTY_HOUR, 0.0)
        if not np.isnan(size):
            _average_size(hour, fault, size)
    return has_ended(fault) or needs_review(fault)


@inlined
def _average_size(hour: RecordView, fault: RecordView, size: float) -> None:
    most = max(abs(fault["size"]), fault["threshold"])  # so that one wrong reading does not pass for the fault's peak
    fault["size"] += min(max(size - fault["size"], -most), most) / SIZE_HOURS
    has_jumped = has_grown(size, fault["size"], _JUMP_MARGIN * fault["threshold"])
    fault["jump_hours"] = fault["jump_hours"] + 1 if has_jumped else 0
    if fault["jump_hours"] >= _JUMP_HOURS and not fault["erratic"]:
        fault["size"], fault["size_k"] = size, size * hour["relative_rise"]
    fault["size_k"] += (fault["size"] * hour["relative_rise"] - fault["size_k"]) / _KELVIN_HOURS
    fault["mean_hours"] += 1
    fault["load"] += (hour["load"] - fault["load"]) / fault["mean_hours"]
    fault["mean_k"] += (fault["size_k"] - fault["mean_k"]) / fault["mean_hours"]
    if abs(fault["size_k"]) > abs(fault["peak_k"]):
        fault["peak_k"] = fault["size_k"]
