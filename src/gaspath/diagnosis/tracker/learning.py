"""Runs the filter over the baseline, choosing by its likelihood how fast the engine fouled and its signals wander."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.tracker import adaptation, prior
from gaspath.diagnosis.tracker.filter_state import INTEGRAL, WEAR, FilterState, NewState
from gaspath.diagnosis.tracker.filtering import without_ramps
from gaspath.diagnosis.tracker.glr import NO_INFORMATION, projections
from gaspath.diagnosis.tracker.linearisation import Linearisation
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.state import TrackerState
from gaspath.domain.arrays import FloatArray
from gaspath.inference.kalman import NONE, Trace

_WEAR, _SENSORS = SETTINGS.wear, SETTINGS.sensors
_EXACT = 1e-4  # variance of an integral, in fraction hours squared: none to speak of, but the system stays regular
_RUNS_KEPT = 3  # the chosen run is usually one of the last; those of a long baseline are large


class Learnt(NamedTuple):
    state: TrackerState  # at the baseline's end
    scatter: FloatArray  # of each signal about what the others imply
    overdispersion: float


def learn(calibration: Calibration, baseline: Samples) -> Learnt:
    plant, hours = calibration.plant, float(baseline.worked.sum())
    linearisation = Linearisation.healthy(plant)
    linearised = linearisation.apply(calibration, baseline)
    unworn = prior.unworn(calibration)

    @lru_cache(_RUNS_KEPT)
    def run(pace: float, *wanders: float) -> tuple[FilterState, Trace]:
        kf = prior.with_own_wanders(plant, unworn, dict(zip(plant.restless, wanders, strict=True)))
        return without_ramps(_at_start(calibration, kf, hours, pace), linearised)

    # Each is chosen in turn, given the ones before it.
    chosen = [0.0, *[_SENSORS.first_own_wander] * len(plant.restless)]
    choices = [(_WEAR.baseline_foulings, _WEAR.baseline_fouling_margin)]
    choices += [(_SENSORS.own_wanders, _SENSORS.own_wander_margin)] * len(plant.restless)
    for place, (values, margin) in enumerate(choices):
        traces = (run(*chosen[:place], value, *chosen[place + 1 :])[1] for value in values)
        chosen[place] = values[_first_allowed(traces, margin)]
    (kf, trace), wanders = run(*chosen), dict(zip(plant.restless, chosen[1:], strict=True))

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


def _first_allowed(traces: Iterable[Trace], margin: float) -> int:
    """The place of the first whose log likelihood is within `margin` of the peak. None is run after the first fall."""
    fits: list[float] = []
    for trace in traces:
        fits.append(float(trace.log_likelihood.sum()))
        if fits[-1] < max(fits):
            break
    return next(place for place, fit in enumerate(fits) if fit > max(fits) - margin)
