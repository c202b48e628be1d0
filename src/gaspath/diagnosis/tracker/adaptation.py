"""Adapts the filter to its unit: how noisy the sensors are, how much they wander, and whether anything drifts."""

import math
from dataclasses import replace

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.preparation.boundary import agreeing_thermometers
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.tracker import drift, prior
from gaspath.diagnosis.tracker.faults import Fault, states_for, tolerance
from gaspath.diagnosis.tracker.filter_state import WANDER, WEAR
from gaspath.diagnosis.tracker.glr import NO_INFORMATION, Recent
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.state import TrackerState
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.clock import HOUR
from gaspath.domain.findings import Cause, Kind
from gaspath.domain.statistics import SD_PER_MAD, row_medians

_RULES = SETTINGS.adaptation


def overdispersion(projections: FloatArray) -> float:
    """How much wider than the model says the innovations' short sums are. Real plants are never quite Gaussian."""
    span = _RULES.dispersion_span
    sums = projections[len(projections) % span :].reshape(-1, span, *projections.shape[1:]).sum(axis=1)
    scores, seen = _z_scores(sums)
    count = np.count_nonzero(seen)
    return float(np.minimum(scores**2, _RULES.most_excess).sum() / count) if count else 1.0


def with_noise_scale(
    calibration: Calibration, state: TrackerState, fresh: FloatArray, scatter: FloatArray
) -> TrackerState:
    """Follow each sensor's noise. `fresh` are the projections since the last adaptation."""
    scores, seen = _z_scores(fresh[:, : len(scatter)])
    excess = (np.minimum(scores**2, _RULES.largest_square) - seen).sum(axis=0) / _RULES.noise_memory
    scale = state.linearisation.noise_scale * np.exp(excess * _own_share(calibration, scatter))
    return replace(
        state, linearisation=replace(state.linearisation, noise_scale=scale.clip(1, _RULES.most_noise_scale))
    )


def with_noisy_sensor_left_out(
    calibration: Calibration, state: TrackerState, recent: Recent, scatter: FloatArray
) -> TrackerState:
    """For a sensor whose noise grew too slowly for isolation to see."""
    plant, (scores, seen) = calibration.plant, _z_scores(recent.projections[:, : len(scatter)])
    if seen.sum(axis=0).max() < _RULES.fewest_for_erratic:
        return state
    # Differences between neighbours, and their median, tell scatter from steps and from single spikes.
    rough = SD_PER_MAD / np.sqrt(2) * row_medians(np.abs(scores[1:] - scores[:-1]).T) * plant.is_watched
    ratio = rough * np.sqrt(1 + (state.linearisation.noise_scale - 1) * _own_share(calibration, scatter))
    worst = int(ratio.argmax())
    if ratio[worst] < _RULES.erratic or ratio[worst] * scatter[worst] < calibration.noise.tolerance[worst]:
        return state
    start = int(recent.time[np.cumsum((scores[:, worst] ** 2 - _RULES.erratic)[::-1])[::-1].argmax()])
    fault = Fault(Kind.SENSOR_ERRATIC, plant.wiring.signals[worst], start, _RULES.erratic_probability)
    return state.opening(plant, fault, np.zeros(0))


def with_own_wanders(
    plant: MeasurementModel, state: TrackerState, fresh: FloatArray, overdispersion: float
) -> TrackerState:
    """Follow how much each restless signal wanders, by how far it has led or lagged the filter."""
    (scores, seen), wanders = _z_scores(fresh.sum(axis=0)), {}
    excesses = np.minimum(scores**2 / overdispersion, _RULES.most_excess) - seen
    for name, wander in state.own_wanders.items():
        excess = excesses[plant.wiring.signals.index(name)]
        wander *= math.exp(_RULES.own_wander_gain * excess * len(fresh) / _RULES.interval)
        wanders[name] = min(max(wander, state.least_wanders[name]), SETTINGS.sensors.own_wanders[-1])
    return replace(state, own_wanders=wanders, filter=prior.with_own_wanders(plant, state.filter, wanders))


def with_drift(calibration: Calibration, state: TrackerState, latest: Samples, overdispersion: float) -> TrackerState:
    """Take in a drift that the ramp bank has confirmed; without one in sight, restart its oldest generation."""
    plant, kf, now = calibration.plant, state.filter, int(latest.time[-1])
    # Fouling in weather that the baseline lacked can look just like a drift of the inlet's thermometer.
    sound = agreeing_thermometers(dict(zip(plant.wiring.signals, latest.readings.T, strict=True)))
    found = drift.find(calibration, kf, overdispersion, sound)
    if found is None or (found.signal and state.fault_of(Kind.SENSOR_DRIFT, found.signal)):
        oldest = drift.oldest_if_due(kf)
        return state.with_filter(plant, kf) if oldest is None else _with_wander(plant, state, oldest, overdispersion)
    if not found.confirmed:
        return state.with_filter(plant, kf)
    if found.signal is None:
        return state.with_filter(plant, drift.accepted(plant, kf, found, WEAR))
    probable = [(name, chance) for name, chance in found.rivals if chance > SETTINGS.decision.probable]
    rivals = tuple(Cause(Kind.SENSOR_DRIFT, name, round(chance, 3)) for name, chance in probable)
    start, serial = now - int(kf.ramps.age[found.generation] * HOUR), state.last_serial + 1
    fault = Fault(Kind.SENSOR_DRIFT, found.signal, start, found.probability, rivals, serial, reported=False)
    states = states_for(plant, fault, tolerance(calibration, fault) * plant.unit_cause(found.signal))
    kf = drift.accepted(plant, kf.adding([new._replace(mean=0.0) for new in states]), found, serial)
    return replace(state, faults=(*state.faults, fault), last_serial=serial).with_filter(plant, kf)


def _with_wander(
    plant: MeasurementModel, state: TrackerState, oldest: BoolArray, overdispersion: float
) -> TrackerState:
    """Follow how much the sensors wander, as a generation of ramps ends."""
    kf = state.filter
    seen = np.clip(drift.sensors_mean_square(plant, kf.ramps, overdispersion), *_RULES.wander_seen)
    wander = float(np.clip(state.wander * seen**_RULES.wander_gain, 1.0, _RULES.most_wander))
    kf = kf.with_model(diffusion=kf.model.diffusion * np.where(kf.role == WANDER, wander / state.wander, 1.0))
    return replace(state, wander=wander).with_filter(plant, drift.restarted(kf, oldest))


def _z_scores(projections: FloatArray) -> tuple[FloatArray, BoolArray]:
    """The scores, and whether each direction was seen. Where it was not, the score is 0."""
    score, information = projections[..., 0], projections[..., 1]
    seen = information > NO_INFORMATION
    return score / np.sqrt(np.where(seen, information, np.inf)), seen


def _own_share(calibration: Calibration, scatter: FloatArray) -> FloatArray:
    """Of the variance of each signal's misfit. Only that share says how noisy its sensor is."""
    return np.asarray(np.minimum(calibration.noise.total / scatter, 1.0) ** 2)
