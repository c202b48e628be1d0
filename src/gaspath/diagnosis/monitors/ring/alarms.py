"""Turns the alarm of a cumulative sum into a new fault, with its shape fitted to the hours in that sum."""

import numpy as np

from gaspath.diagnosis.monitors.ring.detection import DROPOUT_ALARM, SIZE_ALARM, SPREAD_ALARM
from gaspath.diagnosis.monitors.ring.faults import FIT_HOURS, new_fault
from gaspath.diagnosis.monitors.ring.fuel_state import FuelState
from gaspath.diagnosis.monitors.ring.geometry import Geometry
from gaspath.diagnosis.monitors.ring.isolation import Shape, isolate
from gaspath.diagnosis.monitors.ring.records import STREAK, deviations
from gaspath.domain.arrays import Records
from gaspath.domain.statistics import row_medians

_SPREAD_THRESHOLD = 0.5  # of its size: the threshold of a fault that has no healthy pattern to be measured against


def take_alarm(geometry: Geometry, state: FuelState, open_faults: Records) -> Records | None:
    """The fault behind the first test that has alarmed, as an array of one. That test starts again."""
    detectors = state.detectors
    sizes = max(detectors.streaks, detectors.probes, key=lambda sums: sums["total"].max())
    if sizes["total"].max() >= SIZE_ALARM:
        return _size_fault(geometry, state, sizes)
    if detectors.dropouts["total"].max() >= DROPOUT_ALARM:
        return _dropout_fault(state)
    if detectors.spread["total"].max() >= SPREAD_ALARM:
        return _spread_fault(geometry, state, open_faults)
    return None


def _size_fault(geometry: Geometry, state: FuelState, sums: Records) -> Records:
    """`sums` are those of the streaks, or those of the thermocouples."""
    # Near a large spot many sums rise as fast as they may. Of those within an hour of the largest, the one is taken
    # at whose place the errors are largest.
    is_hot, places = np.nonzero(sums["total"] >= sums["total"].max() - 1)
    window, spacing = state.recent[-min(int(sums["hours"][is_hot, places].min()), FIT_HOURS) :], geometry.spacing
    centres = places * spacing / 2 if sums is state.detectors.streaks else places * spacing - window["angle"][-1]
    probes = geometry.nearest_probes(centres[:, None] + window["angle"])
    errors = np.nan_to_num(window["unexplained"][np.arange(len(window)), probes])
    best = int(np.argmax(row_medians(errors) * np.where(is_hot, 1, -1)))
    shape = isolate(geometry, window["unexplained"], window["angle"], float(centres[best]), state.noise)
    state.detectors.streaks["total"] = state.detectors.probes["total"] = 0.0
    return new_fault(shape, window, int(sums["start"][is_hot[best], places[best]]), np.median(window["threshold"]))


def _dropout_fault(state: FuelState) -> Records:
    probe = int(np.argmax(state.detectors.dropouts["total"]))
    cusum = state.detectors.dropouts[probe]
    window, cusum["total"] = state.recent[-cusum["hours"] :], 0.0
    shape = Shape(probe, centre=0.0, width=0.0, spot_chance=0.0, sizes=np.nan_to_num(window["unexplained"][:, probe]))
    new = new_fault(shape, window, int(cusum["start"]), np.median(window["threshold"]))
    new["erratic"] = True
    return new


def _spread_fault(geometry: Geometry, state: FuelState, open_faults: Records) -> Records:
    """No change explains this spread, so the pattern that was learnt is not a healthy one, and is forgotten."""
    cusum = state.detectors.spread[0]
    window = state.recent[-min(cusum["hours"], FIT_HOURS) :]
    errors = deviations(window)
    errors[:, open_faults["probe"][open_faults["probe"] != STREAK]] = np.nan
    guess = geometry.places[np.argmax(np.nan_to_num(np.abs(row_medians(errors.T))))] - window["angle"][-1]
    shape = isolate(geometry, errors, window["angle"], guess, state.noise)
    new = new_fault(shape, window, int(cusum["start"]), _SPREAD_THRESHOLD * abs(np.median(shape.sizes)))
    new["from_start"] = True
    state.forget(geometry)
    return new
