"""How each open fault goes on: its size, whether it is worth reporting, and whether it has faded away."""

from dataclasses import replace

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.preparation.wiring import FIRING
from gaspath.diagnosis.tracker.faults import LEFT_OUT, Fault, measure, tolerance
from gaspath.diagnosis.tracker.glr import Recent
from gaspath.diagnosis.tracker.settings import SETTINGS, YEAR
from gaspath.diagnosis.tracker.state import TrackerState
from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import Kind

_RULES = SETTINGS.adaptation


def with_sizes(
    calibration: Calibration, state: TrackerState, now: int, since_onset: Recent | None = None
) -> TrackerState:
    """A steady fault's size is its mean; a sensor whose offset has moved on is drifting.

    Given the samples since an onset, only the faults that began or changed there are sized.
    """
    for fault in state.faults:
        if fault.kind in LEFT_OUT or (since_onset and fault.readings):
            continue
        size, sd = measure(calibration.plant, state.filter, fault)
        if not fault.reported:
            fault = _reported_if_large(calibration, state, replace(fault, readings=0), abs(size) - sd, now)
        if since_onset and fault.signal:  # a few samples cannot say what the offset would be at the usual load
            size = float(np.nanmean(since_onset.misfit[:, calibration.wiring.signals.index(fault.signal)]))
        least_growth = max(tolerance(calibration, fault), _RULES.growth * abs(fault.size), _RULES.growth_z * sd)
        if fault.kind is Kind.SENSOR_BIAS and fault.readings and abs(size) - abs(fault.size) > least_growth:
            fault = replace(fault, kind=Kind.SENSOR_DRIFT)
        if fault.kind is not Kind.SENSOR_DRIFT:
            size = fault.size + (size - fault.size) / (fault.readings + 1)
        state = state.updating(replace(fault, size=size, readings=fault.readings + 1))
    return state


def ends(calibration: Calibration, state: TrackerState, recent: Recent, scatter: FloatArray) -> dict[int, int]:
    """The faults that have faded away, by serial number, each with its end. `scatter` is the baseline's misfit."""
    found, now = {}, int(recent.time[-1])
    for fault in state.faults:
        if fault.kind in LEFT_OUT:
            signal, since = calibration.wiring.signals.index(fault.subject or ""), recent.since(fault.start)
            is_stuck = fault.kind is Kind.SENSOR_STUCK
            end = _moves_again(since, signal) if is_stuck else _calm_again(since, signal, scatter[signal])
        else:
            size, sd = measure(calibration.plant, state.filter, fault)
            least = max(
                (_RULES.faded if fault.reported else _RULES.unreported_faded) * tolerance(calibration, fault), sd
            )
            has_faded = (size if fault.kind is Kind.BLEED_LEAK else abs(size)) < least
            end = now if has_faded and fault.age(now) > _RULES.young else None
        if end is not None:
            found[fault.serial] = end
    return found


def with_lasting_scatter(
    plant: MeasurementModel, state: TrackerState, recent: Recent, scatter: FloatArray
) -> TrackerState:
    """A sensor that scatters is left out at once, and reported if it goes on. A few slips in a row are no fault."""
    for fault in state.faults:
        if fault.kind is Kind.SENSOR_ERRATIC and not fault.reported:
            signal = plant.wiring.signals.index(fault.subject or "")
            wild = np.abs(recent.since(fault.start).misfit[:, signal]) > _RULES.wild * scatter[signal]
            if wild.sum() >= _RULES.fewest_wild:
                state = state.updating(replace(fault, reported=True))
    return state


def without_small_offsets(plant: MeasurementModel, state: TrackerState, now: int) -> TrackerState:
    """An offset that has stayed too small to report for months is the sensor's level, and its reading counts again."""
    for fault in state.faults:
        if not fault.reported and fault.kind not in LEFT_OUT and fault.age(now) > _RULES.accepted:
            state = state.absorbing(plant, fault.serial)
    return state


def _reported_if_large(calibration: Calibration, state: TrackerState, fault: Fault, size: float, now: int) -> Fault:
    """An offset that took days to pass the tolerance is a drift, and wear could look the same."""
    if fault.signal == FIRING and calibration.plant.checks_formula:
        return fault  # its own monitor reports it
    least = tolerance(calibration, fault)
    habit = _RULES.habit_tolerances * least
    if fault.age(now) > _RULES.creeping or fault.kind is Kind.SENSOR_DRIFT:
        least = max(least, calibration.observability.least_drift[calibration.wiring.signals.index(fault.signal or "")])
        fault = replace(fault, kind=Kind.SENSOR_DRIFT)
    elif fault.age(now) < _RULES.young:
        least *= _RULES.young_tolerances
    like = [f for f in state.past_offsets if f.signal == fault.signal and abs(f.size) < habit and f.age(now) < YEAR]
    return replace(fault, reported=size > (max(least, habit) if len(like) >= _RULES.habit_count else least))


def _moves_again(since: Recent, signal: int) -> int | None:
    """A sensor that is known to be stuck has its readings blanked, so their count of repeats may be all there is."""
    repeats, read = since.repeats[:, signal], since.time[~np.isnan(since.misfit[:, signal])]
    if len(moved := np.flatnonzero(np.diff(repeats) < 0)):
        return int(since.time[moved[0] + 1])
    return int(read[0]) if len(read) > 1 and not repeats.any() else None


def _calm_again(since: Recent, signal: int, scatter: float) -> int | None:
    seen = ~np.isnan(since.misfit[:, signal])
    time, misfit = since.time[seen], since.misfit[seen, signal]
    last = misfit[-_RULES.calm_samples :]
    if len(last) < _RULES.calm_samples or np.std(last) >= _RULES.calm * scatter:
        return None
    wild = np.flatnonzero(np.abs(misfit - np.median(last)) > _RULES.wild * scatter)
    return int(time[min(wild[-1] + 1, len(time) - 1) if len(wild) else 0])
