"""Runs the filter over the baseline, choosing by its likelihood how fast the engine fouled and its signals wander."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.tracker import adaptation, prior
from gaspath.diagnosis.tracker.filter_state import INTEGRAL, WEAR, FilterState, NewState
from gaspath.diagnosis.tracker.filtering import without_ramps
from gaspath.diagnosis.tracker.glr import NO_INFORMATION, projections
from gaspath.diagnosis.tracker.linearisation import Linearisation, Linearised
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.state import TrackerState
from gaspath.domain.arrays import FloatArray
from gaspath.inference.kalman import NONE

_WEAR, _SENSORS = SETTINGS.wear, SETTINGS.sensors
_EXACT = 1e-4  # variance of an integral, in fraction hours squared: none to speak of, but the system stays regular


class Learnt(NamedTuple):
    state: TrackerState  # at the baseline's end
    scatter: FloatArray  # of each signal about what the others imply
    overdispersion: float


def learn(calibration: Calibration, baseline: Samples) -> Learnt:
    plant, hours = calibration.plant, float(baseline.worked.sum())
    linearisation = Linearisation.healthy(plant)
    linearised = linearisation.apply(calibration, baseline)
    wanders = dict.fromkeys(plant.restless, _SENSORS.first_own_wander)
    kf = prior.with_own_wanders(plant, prior.unworn(calibration), wanders)
    pace = _least_allowed(
        _WEAR.baseline_foulings,
        lambda pace: _at_start(calibration, kf, hours, pace),
        linearised,
        _WEAR.baseline_fouling_margin,
    )
    kf = _at_start(calibration, kf, hours, pace)
    for name in plant.restless:
        wanders[name] = _least_allowed(
            _SENSORS.own_wanders,
            lambda wander, name=name: prior.with_own_wanders(plant, kf, wanders | {name: wander}),  # type: ignore[misc]
            linearised,
            _SENSORS.own_wander_margin,
        )
    kf, trace = without_ramps(prior.with_own_wanders(plant, kf, wanders), linearised)

    # Wear is counted from its mean in the baseline, and may take any course from here on.
    kf = kf.given_zero(kf.role == INTEGRAL, _EXACT).without(INTEGRAL)
    steady_gas = wanders.get("fuel_flow", 1.0 * ("fuel_flow" not in plant.watched)) < _WEAR.steady_gas
    spreads = [prior.wear_spreads(calibration, part, steady_gas) for part in ("jitter", "rate_change", "rate")]
    kf = prior.wearing(kf, *spreads)
    state = TrackerState(kf, linearisation, own_wanders=wanders, least_wanders=wanders)
    state = state.with_filter(plant, kf).with_cycle_from(plant, int(baseline.time[-1]))

    settled = projections(trace, plant.step_directions)[int(len(baseline) * SETTINGS.adaptation.settling) :]
    information = np.percentile(settled[:, : len(plant.wiring.signals), 1], SETTINGS.adaptation.scatter_percentile, 0)
    return Learnt(state, 1 / np.sqrt(information + NO_INFORMATION), adaptation.overdispersion(settled))


def _at_start(calibration: Calibration, kf: FilterState, hours: float, fouling_pace: float) -> FilterState:
    """Wear may run through the baseline: a little of each kind at a steady rate, and fouling on any course.

    The first is zero halfway. Two more states integrate the fouling, so that its mean can be set to zero at the end.
    """
    causes, first = len(calibration.plant.causes), len(kf.role)
    steady = _WEAR.baseline_pace * prior.wear_spreads(calibration, "rate")
    kf = kf.jumping(0.0, steady @ (kf.rates(WEAR, causes) - hours / 2 * kf.levels(WEAR, causes)).T)
    rate, jitter = (prior.wear_spreads(calibration, part)[:2] for part in ("rate", "jitter"))
    kf = prior.wearing(kf, min(fouling_pace, 1.0) * jitter, fouling_pace * rate, fouling_pace * rate)
    kf = kf.jumping(0.0, hours * fouling_pace * rate @ kf.levels(WEAR, causes).T)
    kf = kf.adding([NewState(INTEGRAL, NONE, 0.0)] * 2)
    return kf.with_model(feeds=np.concatenate([[first, first + 1], kf.model.feeds[2:]]))


def _least_allowed(
    values: Sequence[float], start: Callable[[float], FilterState], linearised: Linearised, margin: float
) -> float:
    """The first of the rising values whose log likelihood is within `margin` of the peak."""
    fits: list[float] = []
    for value in values:
        fits.append(float(without_ramps(start(value), linearised)[1].log_likelihood.sum()))
        if fits[-1] < max(fits):
            break
    return next(value for value, fit in zip(values, fits, strict=False) if fit > max(fits) - margin)
