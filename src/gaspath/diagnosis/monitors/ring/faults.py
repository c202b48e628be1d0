"""One fault of the ring from its opening on: its shape, its growth, and when it is next looked at."""

import numpy as np

from gaspath.diagnosis.monitors.ring.detection import DROPOUT_SIZE, HYSTERESIS, SIZE_ALARM
from gaspath.diagnosis.monitors.ring.following import SIZE_HOURS, has_grown
from gaspath.diagnosis.monitors.ring.geometry import Geometry, streak, wrapped
from gaspath.diagnosis.monitors.ring.isolation import Shape, isolate
from gaspath.diagnosis.monitors.ring.records import FAULT, STREAK, deviations
from gaspath.domain.arrays import Records, RecordView
from gaspath.domain.statistics import row_medians

FIT_HOURS = 48  # the most from which a fault's shape is fitted
_REVIEW_HOURS = 24  # between updates of an open finding; sooner while it is new
_REFIT_HOURS = 168  # the longest that a shape stands
_REFIT_AGE = 3  # a young fault is fitted again at so many times its age at the last fit
_SURELY_SENSOR = 0.1  # a probability of a spot below which a fault is taken to be on every fuel
_END_SHARE = 0.5  # of its peak or its size, below which a fault has ended or is absent
# A fault is gradual if it was found below so many thresholds, and has since grown, with a margin of so many.
_GRADUAL_START, _GRADUAL_MARGIN = 3.0, 0.5
_ERRATIC_SHARE = 0.5  # of its size; a thermocouple that changes by so much from hour to hour is erratic
_FURTHEST_MOVE = 1.5  # spacings; a thermocouple further from the fault is another fault
_SAME_SPOT = 1.6  # spacings or widths; an alarm this near an open spot shows that the spot's shape is wrong
_WIDEST_SPACING = 2.5  # usual widths that count there, as a sparse ring's next thermocouple is behind other combustors
_OTHER_FUEL_HOURS = 3  # the fewest that show a fault to be absent there


def new_fault(shape: Shape, window: Records, start: int, threshold: float) -> Records:
    """An array of one. `window` holds the hours in which the shape was seen."""
    fault = (faults := np.zeros(1, FAULT))[0]
    fault["start"], fault["threshold"] = start, threshold
    fault["hours"], fault["load"] = len(window), window["load"].mean()
    fault["from_start"] = not window["is_learnt"].any()
    _take_shape(fault, shape, window)
    fault["peak_k"], fault["first_size"] = fault["size_k"], fault["size"]
    return faults


def needs_refit(fault: RecordView) -> bool:
    """Ever more rarely, and not while it is fading. A change of load may since have told a streak from a sensor."""
    due = min(_REFIT_AGE * fault["fitted_at"], fault["fitted_at"] + _REFIT_HOURS)
    return bool(fault["hours"] >= due and not fault["normal_hours"])


def refit(geometry: Geometry, fault: RecordView, others: Records, window: Records, noise: float) -> None:
    """Fit the fault's shape again to these hours, without the other faults in them."""
    if fault["erratic"] or len(window) < SIZE_ALARM:
        return
    errors = window["residual"].copy()
    for other in others:
        if other["probe"] == STREAK:
            apart = geometry.places - window["angle"][:, None] - other["centre"]
            errors -= other["size"] * streak(apart, other["width"])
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
    if first < _GRADUAL_START * threshold and fault["hours"] > FIT_HOURS:
        fault["gradual"] |= has_grown(size, first, _GRADUAL_MARGIN * threshold)
    fault["review_at"], fault["reviewed_size"] = fault["hours"] + min(fault["hours"], _REVIEW_HOURS), size
    fault["end_level"] = min(max(_END_SHARE * abs(fault["peak_k"]), HYSTERESIS * threshold), threshold)
    if fault["erratic"]:
        fault["end_level"] = DROPOUT_SIZE * threshold


def place_of(geometry: Geometry, fault: RecordView, angle: float) -> float:
    """Its centre before the swirl, which for one thermocouple's fault depends on the swirl."""
    return float(fault["centre"] if fault["probe"] == STREAK else geometry.places[fault["probe"]] - angle)


def is_part_of(geometry: Geometry, new: RecordView, fault: RecordView, angle: float) -> bool:
    """Whether a new fault is only an open one again, or what its fitted shape leaves over."""
    if new["probe"] == fault["probe"] != STREAK:
        return True
    # What is surely a thermocouple's own fault does not spread to its neighbours.
    if new["erratic"] or fault["erratic"] or (fault["probe"] != STREAK and fault["on_all_fuels"]):
        return False
    if new["on_all_fuels"] and abs(new["size"]) > abs(fault["size"]):
        return False
    reach = _SAME_SPOT * max(min(geometry.spacing, _WIDEST_SPACING * geometry.usual_width), fault["width"])
    return bool(abs(wrapped(place_of(geometry, new, angle) - place_of(geometry, fault, angle))) < reach)


def is_absent_in(geometry: Geometry, fault: RecordView, hours: Records) -> bool:
    """Whether these hours, on another fuel, have an ordinary reading at the fault's place."""
    hours = hours[hours["time"] > fault["start"]][-FIT_HOURS:]
    if len(hours) < _OTHER_FUEL_HOURS or np.median(hours["threshold"]) > _END_SHARE * abs(fault["size"]):
        return False
    places = geometry.nearest_probes(fault["centre"] + hours["angle"])
    there = np.arange(len(hours)), places if fault["probe"] == STREAK else fault["probe"]
    # The other fuel's pattern may have been learnt with the fault in it, so the plain deviation must agree.
    shares = np.array([hours["residual"][there], deviations(hours)[there]]) / fault["size"]
    return bool(np.all(row_medians(shares) < _END_SHARE))


def _take_shape(fault: RecordView, shape: Shape, window: Records) -> None:
    fault["probe"], fault["centre"], fault["width"], fault["spot_chance"] = shape[:4]
    fault["on_all_fuels"] = shape.probe != STREAK and shape.spot_chance < _SURELY_SENSOR
    fault["size"], fault["size_k"] = row_medians(
        np.array([shape.sizes, shape.sizes * window["relative_rise"]])[:, -SIZE_HOURS:]
    )
    fault["fitted_at"], fault["shift"] = fault["hours"], 0.0
    if fault["on_all_fuels"] and len(window) > 1:
        jitter = np.abs(np.diff(shape.sizes)).mean()
        fault["erratic"] |= jitter > max(_ERRATIC_SHARE * abs(fault["size"]), fault["threshold"])
