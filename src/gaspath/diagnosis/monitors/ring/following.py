"""Follows the open faults hour by hour: their size, their place, and whether they have ended."""

import math

import numpy as np

from gaspath.diagnosis.monitors.ring.geometry import TURN
from gaspath.diagnosis.monitors.ring.readings import median_of
from gaspath.diagnosis.monitors.ring.records import LIKELY_SPOT, STREAK
from gaspath.domain.arrays import FloatArray, Records, RecordView
from gaspath.domain.kernel import compiled

SIZE_HOURS = 12  # over which a fault's size is averaged
_SETTLED_HOURS, _LONGEST_WAIT = 48, 96  # from this age, a steady fault's review may wait so long
GROWN = 1.5  # a size above this many times an earlier one, plus a threshold or two, has grown
_KELVIN_HOURS = 3  # over which the unscaled size is smoothed
_SURGE_HOURS = 3  # after which a far larger size is taken as it is
_CALM_HOURS, _CALM_HOURS_IF_ERRATIC = 12, 36  # that end a fault
_CALM_PENALTY = 3.0  # calm hours that one faulty hour takes back
_SAME_LOAD = 0.15  # of the rating
_CALM_ELSEWHERE = 0.1  # what a calm hour is worth at another load than the spot's
_SHAPE_ERROR = 0.25  # of an open spot's size, which may be left over near it
_NEAR = 3.0  # widths
_FAR_ERROR = 0.03  # likewise, anywhere round the ring
_STEADY_PLACE = 3.0  # thresholds; a streak of about this size is followed half way in an hour
_SHIFT_DECAY = 0.3  # in an hour, where no streak is left to follow
_FURTHEST_SHIFT = 2.5  # widths
_IN_SIGHT = 0.3  # the least sum of squares of a streak's shape from which its size can be told


@compiled
def follow_faults(
    hour: RecordView, faults: Records, errors: FloatArray, spots: FloatArray, near: FloatArray, scratch: FloatArray
) -> bool:
    """Take the open faults out of `errors`, centre those, and say whether a fault is due for a decision.

    `spots` gets the faults' streaks, and `near` how much of them may be left over.
    """
    probes, decide = len(errors), False
    spots[:], near[:] = 0.0, 0.0
    for fault in faults:
        if fault["probe"] != STREAK:
            errors[fault["probe"]] = np.nan
        else:
            for k in range(probes):
                spots[k] += fault["size"] * _streak_at(hour, fault, k, 1.0)
    for fault in faults:
        if fault["probe"] == STREAK:
            for k in range(probes):
                spots[k] -= fault["size"] * _streak_at(hour, fault, k, 1.0)
                scratch[probes + k] = errors[k] - spots[k]
            size, in_sight = _fit_streak(hour, fault, scratch[probes:], scratch)
            for k in range(probes):
                spots[k] += size * scratch[k]
                near[k] += abs(size) * (_SHAPE_ERROR * _streak_at(hour, fault, k, _NEAR) + _FAR_ERROR)
            decide |= in_sight and _follow(hour, fault, size)
    for k in range(probes):
        errors[k] -= spots[k]
    centre = median_of(errors, scratch)
    for k in range(probes):
        errors[k] -= centre
        hour["residual"][k] -= centre
    for fault in faults:
        if fault["probe"] != STREAK:
            decide |= _follow(hour, fault, hour["residual"][fault["probe"]] - spots[fault["probe"]])
    return decide


@compiled
def has_ended(fault: RecordView) -> bool:
    return bool(fault["calm"] >= (_CALM_HOURS_IF_ERRATIC if fault["erratic"] else _CALM_HOURS))


@compiled
def is_due(fault: RecordView) -> bool:
    """For its review, which waits while its size is steady; or at once if it has fast grown worse."""
    size, reviewed, threshold = abs(fault["size"]), fault["reviewed_size"], fault["threshold"]
    steady = abs(size - reviewed) < threshold / 2 and fault["due"] > _SETTLED_HOURS
    return bool(fault["hours"] >= fault["due"] + steady * _LONGEST_WAIT or size > GROWN * reviewed + threshold)


@compiled
def _fit_streak(hour: RecordView, fault: RecordView, errors: FloatArray, shape: FloatArray) -> tuple[float, bool]:
    """This hour's size, with a free mean, after a damped Gauss-Newton step for the place. Fills in the shape.

    The last size stands while the streak lies between thermocouples, or under missing ones.
    """
    stiffness = (_STEADY_PLACE * fault["threshold"] / fault["width"]) ** 2
    pull = -_SHIFT_DECAY * stiffness * fault["shift"]
    centre = median_of(errors, shape)
    for k in range(len(errors)):
        if not np.isnan(errors[k]):
            height = fault["size"] * _streak_at(hour, fault, k, 1.0)
            slope = height * _apart(hour, fault, k) / fault["width"] ** 2
            pull, stiffness = pull + slope * (errors[k] - centre - height), stiffness + slope**2
    furthest = _FURTHEST_SHIFT * fault["width"]
    fault["shift"] = min(max(fault["shift"] + pull / stiffness, -furthest), furthest)

    count = shapes = squares = values = products = 0.0
    for k in range(len(errors)):
        shape[k] = _streak_at(hour, fault, k, 1.0)
        if not np.isnan(errors[k]):
            count, shapes, squares = count + 1, shapes + shape[k], squares + shape[k] ** 2
            values, products = values + errors[k], products + shape[k] * errors[k]
    seen = squares - shapes**2 / count
    if seen > _IN_SIGHT:
        return float((products - shapes * values / count) / seen), True
    fault["shift"] *= 1 - _SHIFT_DECAY  # or a streak that has gone would hide there for good
    return float(fault["size"]), False


@compiled
def _apart(hour: RecordView, fault: RecordView, probe: int) -> float:
    """The angle from the streak's centre to a thermocouple, within half a turn."""
    turns = probe / len(hour["readings"]) - (fault["centre"] + fault["shift"] + hour["angle"]) / TURN
    return float(TURN * (turns - math.floor(turns + 0.5)))


@compiled
def _streak_at(hour: RecordView, fault: RecordView, probe: int, widths: float) -> float:
    return math.exp(-0.5 * (_apart(hour, fault, probe) / (widths * fault["width"])) ** 2)


@compiled
def _follow(hour: RecordView, fault: RecordView, size: float) -> bool:
    """Count the hour towards the fault's end, or take its size in. Returns whether a decision is due."""
    fault["hours"] += 1
    if (abs(size) if fault["probe"] != STREAK else size * math.copysign(1.0, fault["peak_k"])) < fault["end_level"]:
        if fault["calm"] == 0:
            fault["calm_since"] = hour["time"]
        # A combustor may fail at some loads only, and a narrow streak may have turned out of sight.
        elsewhere = fault["spot_chance"] >= LIKELY_SPOT and abs(hour["load"] - fault["load"]) > _SAME_LOAD
        fault["calm"] += _CALM_ELSEWHERE if elsewhere else 1.0
    else:
        fault["calm"] = 0.0 if fault["erratic"] else max(fault["calm"] - _CALM_PENALTY, 0.0)
        if not np.isnan(size):
            # Bounded, so that one slip does not pass for the fault's peak.
            most = max(abs(fault["size"]), fault["threshold"])
            fault["size"] += min(max(size - fault["size"], -most), most) / SIZE_HOURS
            fault["surge"] = (
                fault["surge"] + 1 if abs(size) > GROWN * abs(fault["size"]) + 2 * fault["threshold"] else 0
            )
            if fault["surge"] >= _SURGE_HOURS and not fault["erratic"]:
                fault["size"], fault["size_k"] = size, size * hour["gain"]
            fault["size_k"] += (fault["size"] * hour["gain"] - fault["size_k"]) / _KELVIN_HOURS
            fault["mean_hours"] += 1
            fault["load"] += (hour["load"] - fault["load"]) / fault["mean_hours"]
            fault["mean_k"] += (fault["size_k"] - fault["mean_k"]) / fault["mean_hours"]
            if abs(fault["size_k"]) > abs(fault["peak_k"]):
                fault["peak_k"] = fault["size_k"]
    return has_ended(fault) or is_due(fault)
