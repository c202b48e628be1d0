"""One fault of the ring from its opening on: its shape, its growth, and when it is next looked at."""

import numpy as np

from gaspath.diagnosis.monitors.ring.detection import HYSTERESIS, LONE_FACTOR, SIZE_ALARM
from gaspath.diagnosis.monitors.ring.following import GROWN, SIZE_HOURS
from gaspath.diagnosis.monitors.ring.geometry import Geometry, streak, wrapped
from gaspath.diagnosis.monitors.ring.isolation import Shape, isolate
from gaspath.diagnosis.monitors.ring.records import FAULT, STREAK, deviations
from gaspath.diagnosis.preparation.voting import middle
from gaspath.domain.arrays import Records, RecordView

FIT_HOURS = 48  # the most from which a fault's shape is fitted
_REVIEW_HOURS = 24  # between updates of an open finding; sooner while it is new
_REFIT_HOURS = 168  # the longest that a shape stands
_SURELY_SENSOR = 0.1  # a chance of a spot below which a fault is taken to be on every fuel
_END_SHARE = 0.5  # of its peak, below which a fault may have ended
_GRADUAL = 3.0  # thresholds; a fault that started below this and has since grown by half is growing
_FURTHEST_MOVE = 1.5  # spacings; a thermocouple further from the fault is another fault
_OTHER_FUEL_HOURS = 3  # that show a fault to be absent there


def new_fault(shape: Shape, window: Records, start: int, threshold: float) -> Records:
    """An array of one. `window` holds the hours in which the shape was seen."""
    fault = (faults := np.zeros(1, FAULT))[0]
    fault["start"], fault["threshold"], fault["hours"], fault["load"] = (
        start,
        threshold,
        len(window),
        window["load"].mean(),
    )
    fault["from_start"] = not window["is_learnt"].any()
    _take_shape(fault, shape, window)
    fault["peak_k"], fault["first_size"] = fault["size_k"], fault["size"]
    return faults


def is_due_for_a_fit(fault: RecordView) -> bool:
    """As its hours double: a change of load may since have told a streak from a sensor."""
    return bool(fault["hours"] >= fault["fitted"] + min(2 * fault["fitted"], _REFIT_HOURS) and not fault["calm"])


def refit(geometry: Geometry, fault: RecordView, others: Records, window: Records, noise: float) -> None:
    """Fit the fault's shape again to these hours, without the other faults in them."""
    if fault["erratic"] or len(window) < SIZE_ALARM:
        return
    errors = window["residual"].copy()
    for other in others:
        if other["probe"] == STREAK:
            errors -= other["size"] * streak(
                geometry.places - window["angle"][:, None] - other["centre"], other["width"]
            )
        else:
            errors[:, other["probe"]] = np.nan
    guess = place_of(geometry, fault, window["angle"][-1])
    shape = isolate(geometry, errors, window["angle"], guess, noise)
    within_reach = shape.probe == STREAK or abs(wrapped(shape.centre - guess)) < _FURTHEST_MOVE * geometry.spacing
    if within_reach and shape.sizes[-SIZE_HOURS:].mean() * fault["size"] > 0:
        _take_shape(fault, shape, window)
        if fault["hours"] <= FIT_HOURS:  # the first shapes, from a few hours, give poor sizes
            fault["peak_k"], fault["mean_hours"] = fault["size_k"], 0
        fault["peak_k"] = max(fault["peak_k"], fault["size_k"], key=abs)


def schedule(fault: RecordView) -> None:
    """Set the fault's next review, and the size below which it may have ended."""
    first, size, threshold = abs(fault["first_size"]), abs(fault["size"]), fault["threshold"]
    fault["gradual"] |= (
        first < _GRADUAL * threshold and size > GROWN * first + threshold / 2 and fault["hours"] > FIT_HOURS
    )
    fault["due"], fault["reviewed_size"] = fault["hours"] + min(fault["hours"], _REVIEW_HOURS), size
    fault["end_level"] = min(max(_END_SHARE * abs(fault["peak_k"]), HYSTERESIS * threshold), threshold)
    if fault["erratic"]:
        fault["end_level"] = LONE_FACTOR * threshold


def place_of(geometry: Geometry, fault: RecordView, angle: float) -> float:
    """Its centre before the swirl, which for one thermocouple's fault depends on the swirl."""
    return float(fault["centre"] if fault["probe"] == STREAK else geometry.places[fault["probe"]] - angle)


def is_absent_in(geometry: Geometry, fault: RecordView, hours: Records) -> bool:
    """Whether these hours, on another fuel, have an ordinary reading at the fault's place."""
    hours = hours[hours["time"] > fault["start"]][-FIT_HOURS:]
    if len(hours) < _OTHER_FUEL_HOURS or np.median(hours["threshold"]) > abs(fault["size"]) / 2:
        return False
    places = np.rint((fault["centre"] + hours["angle"]) / geometry.spacing).astype(int) % geometry.probes
    there = np.arange(len(hours)), places if fault["probe"] == STREAK else fault["probe"]
    # The other fuel's pattern may have been learnt with the fault in it, so the plain deviation must agree.
    shares = np.array([hours["residual"][there], deviations(hours)[there]]) / fault["size"]
    return bool(np.all(middle(shares) < _END_SHARE))


def _take_shape(fault: RecordView, shape: Shape, window: Records) -> None:
    fault["probe"], fault["centre"], fault["width"], fault["spot_chance"] = shape[:4]
    fault["on_all_fuels"] = shape.probe != STREAK and shape.spot_chance < _SURELY_SENSOR
    fault["size"], fault["size_k"] = middle(np.array([shape.sizes, shape.sizes * window["gain"]])[:, -SIZE_HOURS:])
    fault["fitted"], fault["shift"] = fault["hours"], 0.0
    if fault["on_all_fuels"] and len(window) > 1:
        # It is erratic if it changes from hour to hour by as much as it is off.
        fault["erratic"] |= np.abs(np.diff(shape.sizes)).mean() > max(abs(fault["size"]) / 2, fault["threshold"])
